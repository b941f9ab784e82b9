"""The shipped starter, through ONNX Runtime."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pvdust.engine.day_state import State
from pvdust.engine.index import IndexTracker
from pvdust.engine.pipeline import ArrayTracker
from pvdust.engine.plant import Plant
from pvdust.engine.series import Days
from pvdust.engine.soiling import SoilingTracker
from pvdust.engine.soiling.features import MEMORY_DAYS, MEMORY_LAG_DAYS
from pvdust.errors import InputError
from pvdust.history.files import read_history
from pvdust.simulator.days import simulate_array
from pvdust_training.metrics import coverage, mae
from pvdust_training.soiling.runnable import estimate, indexed
from tests.dust.sites import blind, observed, saw_tooth


def simulated(climate, count, seed=11, **options):
    days = simulate_array(climate, count, seed, **options).advance()
    return days.with_columns(dust_index=days["performance_index"])


def today(model, days):
    return estimate(model, days).ratio[:, 0, 1]


def width(said, row):
    return said.ratio[row, 0, 2] - said.ratio[row, 0, 0]


def test_published_series_beat_the_best_hindsight(model, shared):
    errors, covered = [], []
    for path in sorted((shared / "data/soiling-synthetic").glob("*.csv")):
        days = read_history([path], None)[0].days["main"]
        ratio = estimate(model, days.with_columns(dust_index=days["performance_index"])).ratio[365:]
        truth = days["soiling_ratio"][365:]
        guesses = ((truth, ratio[:, 0, 1]), *((truth[7:], ratio[:-7, n, 1]) for n in (7, 0)))
        errors.append([100 * mae(*pair) for pair in guesses])
        covered.append(coverage(truth, ratio[:, 0, 0], ratio[:, 0, 2]))
    same_day, in_7d, held = np.mean(errors, axis=0)
    assert same_day < 0.31
    assert in_7d < held
    assert 0.72 < np.mean(covered) < 0.88


def test_any_division_into_chunks_gives_the_same_days(model):
    days = simulated("seasonal", 600, rain_forecast=True)
    whole, tracker = estimate(model, days), SoilingTracker(model)
    edges = [0, 0, 1, 2, 17, 300, *range(570, 601)]
    parts = [tracker.extend(indexed(days.take(slice(*e)))) for e in pairwise(edges)]
    for name in ("ratio", "rate_per_day", "cleaned"):
        joined = np.concatenate([getattr(part, name) for part in parts])
        np.testing.assert_allclose(joined, getattr(whole, name), atol=1e-6)
    assert [state for part in parts for state in part.state] == whole.state


@pytest.mark.parametrize("count", [2, 100, 256, 257, 258])
def test_cutting_the_days_short_changes_no_earlier_day(model, count):
    days = simulated("seasonal", 300)
    cut, whole = estimate(model, days.take(slice(count))), estimate(model, days)
    np.testing.assert_array_equal(cut.ratio, whole.ratio[:count])


@pytest.mark.parametrize("level", [0.3, 0.75, 100])
def test_a_wrong_rating_or_an_index_in_percent_is_not_dust(model, level):
    ratio = saw_tooth(40, 30, 50)
    usual, other = (today(model, observed(ratio, level=each)) for each in (1, level))
    np.testing.assert_allclose(other, usual, atol=1e-5)


def test_learning_then_ok_then_stale_with_a_wider_interval(model):
    said = estimate(model, blind(observed(saw_tooth(30, 40, 50)), slice(100, 115)))
    assert said.state[:14] == [State.LEARNING] * 13 + [State.OK]
    assert said.state[102:104] == [State.OK, State.STALE]
    assert said.reason[109] == "No trustworthy sample for 10 days."
    assert said.state[115] is State.OK
    assert width(said, 114) > 2 * width(said, 99)
    assert width(said, 0) > 2 * width(said, 75)


def test_no_number_is_published_for_an_array_that_never_had_an_index(starter):
    days = blind(observed(saw_tooth(60)), slice(30))
    days = Days(days.day, {"performance_index": days["dust_index"]})
    _, results = ArrayTracker(Plant(None, {"main": None}), "main", starter.models).extend(days)
    for result in results[3:30]:
        assert result.soiling.state is State.STALE
        assert result.soiling.soiling_ratio is result.soiling.rate_pct_per_day is None
        assert result.forecast[6].soiling_ratio is None
        assert "nan" not in repr(result).lower()
    assert 0.87 < results[-1].soiling.soiling_ratio < 0.95  # 0.88 is true, and 0.94 was seen


def test_a_fault_keeps_its_state_and_reason(model):
    index = indexed(blind(observed(saw_tooth(30)), slice(20, None)))
    snowed = replace(index, state=[State.SNOW] * 30, reason=["Snow."] * 30)
    said = SoilingTracker(model).extend(snowed)
    assert (said.state, said.reason) == (snowed.state, snowed.reason)


def test_unlogged_cleanings_are_seen_once_each(model):
    said = estimate(model, observed(saw_tooth(40, 30, 50, 35)))
    seen = np.flatnonzero(said.cleaned)
    assert len(seen) == 3
    assert set(seen - [40, 70, 120]) <= {0, 1}
    assert said.rate_per_day[-1] == pytest.approx(0.002, rel=0.25)


def test_an_array_that_starts_dirty_is_right_after_its_first_cleaning(model):
    ratio = saw_tooth(100, 40)[75:]
    assert mae(ratio[28:], today(model, observed(ratio))[28:]) < 0.008


def test_an_outlier_moves_nothing(model):
    days = observed(saw_tooth(40, 30, 50))
    wild = days.with_columns(
        dust_index=days["dust_index"] * np.where(np.arange(120) == 100, 0.5, 1)
    )
    assert np.abs(today(model, wild) - today(model, days)).max() < 0.01


def test_a_step_that_the_index_reports_is_not_dust(model):
    day = np.arange(200)
    days = observed(
        np.ones(200), level=np.where(day < 150, 1, 0.93), level_noise=0.05 * (day == 150)
    )
    assert today(model, days)[150:].min() > 0.985


@pytest.mark.parametrize(("season", "ageing"), [(0.03, 0.005), (0.0, 0.02)])
def test_season_and_ageing_on_a_clean_array_are_not_dust(model, season, ageing):
    years = np.arange(3650) / 365.25
    level = np.exp(season * np.cos(2 * np.pi * years) - ageing * years)
    ratio = today(model, observed(np.ones(3650), 0.008, level=level))
    assert ratio[365:].min() > 0.975
    assert ratio[365:].mean() > 0.996


@pytest.mark.parametrize(("logged", "days_to_see"), [(True, 0), (False, 3)])
def test_a_wash_that_lifts_a_hidden_crust_leaves_a_clean_array(model, logged, days_to_see):
    day = np.arange(1130)
    loose = saw_tooth(*[30, 45, 25] * 10, 100, 30, rate=0.0012)
    ratio = loose * np.where(day < 1100, 1 - 0.1 * day / 1100, 1)
    days = observed(ratio, 0.006, washed=1.0 * (day == 1100) * logged)
    assert np.abs(today(model, days) - ratio)[1100 + days_to_see :].max() < 0.025


def test_outliers_and_a_stuck_index_widen_the_interval(model):
    days, late = observed(saw_tooth(40, 30, 50, 30)), np.arange(150) >= 140
    index = days["performance_index"]
    wild = index * (1 + late * np.random.default_rng(1).normal(0, 0.04, 150))
    sound, *spoiled = (
        SoilingTracker(model).extend(
            IndexTracker(None, None).extend(Days(days.day, {"performance_index": values}))
        )
        for values in (index, wild, np.where(late, index[139], index))
    )
    for said in spoiled:
        assert width(said, -1) > 1.3 * width(sound, -1)
    assert spoiled[1].state[-1] is not State.OK


def test_forecast_rain_lifts_the_forecast(model):
    days = simulated("seasonal", 570, rain_forecast=True)
    soaked = {f"rain_in_{n}d_mm": np.append(days[f"rain_in_{n}d_mm"][:-1], 20) for n in (1, 2)}
    dry, wet = (estimate(model, d).ratio[-1, :, 1] for d in (days, days.with_columns(**soaked)))
    assert dry[7] < dry[0] < 0.95
    assert wet[7] > dry[7] + 0.03


def test_the_memory_grows_to_its_limit_and_twenty_years_stay_accurate(model):
    sizes = []

    def run(inputs):
        sizes.append(len(inputs["memory"]))
        return model.run(inputs)

    ratio = saw_tooth(*[20, 45, 33, 48] * 50)
    said = today(SimpleNamespace(params=model.params, run=run), observed(ratio))
    assert sizes[0] == 256 - MEMORY_LAG_DAYS
    assert MEMORY_DAYS <= sizes[-1] <= max(sizes) <= MEMORY_DAYS + 256
    assert mae(ratio[-730:], said[-730:]) < 0.003


def test_a_model_for_other_features_is_refused():
    with pytest.raises(InputError, match="Train and export it again"):
        SoilingTracker(SimpleNamespace(params={"features": 0}))


NAMES = (
    "dust_index",
    "index_noise",
    "level_noise",
    "rain_mm",
    "washed",
    "air_temp_c",
    "rain_in_1d_mm",
)


@settings(max_examples=40)
@given(st.lists(st.dictionaries(st.sampled_from(NAMES), st.floats()), min_size=1, max_size=30))
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_ordered_ratios(model, rows):
    said = estimate(model, Days.from_rows(range(len(rows)), rows))
    seen = np.cumsum([0 < row.get("dust_index", 0) < np.inf for row in rows]) > 0
    ratio = said.ratio[seen]
    assert ((ratio > 0) & (ratio <= 1)).all()
    assert (np.diff(ratio, axis=2) >= 0).all()
    assert (said.rate_per_day[seen] >= 0).all()
