"""What is not dust gets its own state and reason, and leads to no wash."""

import numpy as np
import pytest

from benchmarks.index import injected
from benchmarks.index.injected import FAULTS
from benchmarks.index.plants import outcome_of, run, run_days
from pvdust.engine.series import Days, Samples, date_of


def first(outcome, state):
    """The day and the reason."""
    row = outcome.dust.state.index(state)
    return outcome.dust.days.day[row], outcome.dust.reason[row]


def test_a_healthy_plant_is_left_in_peace(clean):
    outcome = outcome_of(clean)
    assert set(outcome.dust.state[15:]) == {"ok"}
    assert not outcome.wash.any()


@pytest.mark.parametrize(
    ("fault", "state", "within_days", "words"),
    [
        ("half the array lost", "output_fault", 0, "down 50%"),
        ("a string of 6% lost", "output_fault", 2, "too suddenly for dust"),
        ("20% lost, repaired after 30 days", "output_fault", 0, "down 20%"),
        ("a loose contact on 15%", "output_fault", 5, "too suddenly"),
        ("25% lost during a gap of 15 days", "output_fault", 16, "down 25%"),
        ("no output for 4 days", "output_fault", 0, "made no power"),
        ("curtailed to 40% for 20 days", "curtailed", 1, "held at a limit"),
        ("snow for 6 days", "snow", 0, "frost"),
        ("new morning shade", "shade", 14, "Shade fell"),
        ("sensor replaced, +12%", "sensor_fault", 2, "12% higher"),
        ("sensor replaced, −12%", "sensor_fault", 2, "dirty, moved or replaced"),
        ("sensor drifts +15% in 60 days", "sensor_fault", 25, "needs calibrating"),
        ("sensor dirties −15% in 60 days", "sensor_fault", 30, "is dirty"),
        ("sensor stuck for 6 days", "sensor_fault", 0, "stuck"),
        ("power reading frozen for 6 days", "sensor_fault", 0, "stuck"),
    ],
)
def test_a_fault_is_named_and_kept_out_of_the_ratio(clean, fault, state, within_days, words):
    outcome = outcome_of(FAULTS[fault].inject(clean))
    day, reason = first(outcome, state)
    assert -1 <= day - clean.onset <= within_days
    assert words in reason
    assert not outcome.wash.any()
    assert outcome.loss[-5:].max() < 0.04


@pytest.mark.parametrize("fault", ["2% wild readings", "thermometers die", "clipped at 80%"])
def test_a_blemish_raises_no_alarm(clean, fault):
    outcome = outcome_of(FAULTS[fault].inject(clean))
    assert set(outcome.dust.state) <= {"ok", "learning", "clipped"}
    assert not outcome.wash.any()


def test_a_plant_that_clips_daily_is_told_so_and_still_shows_its_dust(plant):
    scene = plant(90, 0.002)
    outcome = outcome_of(scene.power(28e3 / np.maximum(scene.samples["ac_power_w"], 28e3)))
    assert "held at a limit" in first(outcome, "clipped")[1]
    assert outcome.dust.state[-1] == "ok" and outcome.wash[-1]
    # The first weeks have no index, so the dust of that time is a guess.
    said, true = (loss[-1] - loss[30] for loss in (outcome.loss, outcome.true_loss))
    assert said == pytest.approx(true, abs=0.015)


def test_after_a_lasting_step_the_clean_level_is_learned_again_and_dust_is_seen(plant):
    scene = injected.lost(0.5)(plant(170, 0.002, washed_on=(40, 85)))
    outcome = outcome_of(scene)
    later = np.flatnonzero(outcome.dust.days.day == scene.onset + 17)[0]
    assert outcome.dust.state[later] == "ok"
    assert f"-50% on {date_of(scene.onset)} has lasted" in outcome.dust.reason[later]
    assert outcome.loss[-1] == pytest.approx(outcome.true_loss[-1], abs=0.02)
    assert outcome.wash[-1]


@pytest.mark.parametrize("wash_day", [86, 92])
def test_a_fault_beside_an_unlogged_cleaning_leaves_no_dust_behind(plant, wash_day):
    scene = injected.lost(0.15)(plant(170, 0.002, washed_on=(30, wash_day))).until(18)
    outcome = run(scene.site, scene.array, scene.samples.without("washed", "rain_mm"))
    assert first(outcome, "output_fault")[0] == scene.onset
    assert outcome.loss[-1] == pytest.approx(outcome.true_loss[-1], abs=0.03)


@pytest.mark.parametrize(("share", "gap_days"), [(0.15, 15), (0.25, 15), (0.25, 30)])
def test_a_fault_during_a_gap_is_not_taken_for_fast_dust(clean, share, gap_days):
    scene = injected.dimmed(injected.lost(share)(clean), 0.4, gap_days, gap_days + 3)
    outcome = outcome_of(injected.gap(scene, gap_days))
    assert "output_fault" in outcome.dust.state
    assert not outcome.wash.any() and outcome.loss[-1] < 0.03


@pytest.mark.parametrize("rate_per_day", [0.002, 0.003])
def test_dust_that_settles_during_a_gap_is_no_fault(clean, rate_per_day):
    scene = clean.power(1 - rate_per_day * np.maximum(clean.since + 12, 0))
    outcome = outcome_of(injected.gap(scene, 30))
    assert "output_fault" not in outcome.dust.state
    assert outcome.wash[-30:].all()


def test_a_fall_just_after_a_logged_wash_is_a_fault(plant):
    scene = injected.lost(0.1)(plant(170, 0.002, 3600, washed_on=(87,)))
    outcome = outcome_of(injected.dimmed(scene, 0.7, -3, 0).until(15))
    assert first(outcome, "output_fault")[0] <= scene.onset + 2
    assert not outcome.wash[87:].any()


@pytest.mark.parametrize("dust", injected.DUSTS)
def test_dust_is_no_fault_however_fast_it_comes(clean, dust):
    outcome = outcome_of(injected.DUSTS[dust](clean))
    assert set(outcome.dust.state) <= {"ok", "learning"}
    assert outcome.loss.max() > 0.08 and outcome.wash.any()


def test_a_fall_with_no_gale_is_a_fault_until_rain_undoes_it(clean):
    rain_mm = np.where(clean.since == 25, 0.2, 0)
    outcome = outcome_of(injected.lost(0.1, 25)(clean).having(rain_mm=rain_mm))
    assert first(outcome, "output_fault")[0] <= clean.onset + 1
    assert any("so that was dust" in reason for reason in outcome.dust.reason)


def test_what_a_wash_does_not_bring_back_is_ageing(plant):
    scene = plant(170, washed_on=(140,))
    outcome = outcome_of(scene.power(1 - 0.06 * np.clip(scene.since / 45, 0, 1)))
    assert "The wash left the output" in first(outcome, "ageing")[1]
    assert outcome.loss[-10:].max() < 0.025 and not outcome.wash[-25:].any()


@pytest.mark.parametrize("wet", [True, False])
def test_a_slow_loss_is_ageing_only_if_rain_has_failed_to_remove_it(plant, wet):
    scene = plant(300, 0.0)
    rain_mm = np.where(wet & (scene.since % 20 == 0), 0.1, 0)
    outcome = outcome_of(scene.power(0.9996 ** (scene.since + 220)).having(rain_mm=rain_mm))
    assert ("ageing" in outcome.dust.state) == wet
    assert outcome.wash.any() != wet


def test_a_gap_is_stale_and_widens_the_interval(plant):
    scene = injected.gap(plant(120, 0.002, washed_on=(30,)))
    dust = outcome_of(scene).dust
    row = np.flatnonzero(dust.days.day == scene.onset)[0]
    assert set(dust.state[row + 4 : row + 15]) == {"stale"}
    width = dust.ratio[:, 0, 2] - dust.ratio[:, 0, 0]
    assert width[row + 14] > 1.5 * width[row - 1]
    assert dust.state[row + 15] != "stale"


def daily(change):
    index = change(np.random.default_rng(0).normal(0.9, 0.007, 200), np.arange(200) >= 120)
    return run_days(None, None, Days(np.arange(20_000, 20_200), {"performance_index": index}))


@pytest.mark.parametrize(
    ("change", "state", "within_days"),
    [
        (lambda index, after: index * (1 - 0.5 * after), "output_fault", 0),
        (lambda index, after: index * (1 - 0.05 * after), "output_fault", 7),
        (lambda index, after: index * ~after, "output_fault", 0),
        (lambda index, after: np.where(after, index[119], index), "sensor_fault", 6),
        (lambda index, after: np.where(after, np.nan, index), "stale", 4),
    ],
)
def test_a_file_of_daily_indices_is_judged_too(change, state, within_days):
    outcome = daily(change)
    assert 0 <= outcome.dust.state.index(state) - 120 <= within_days
    assert not outcome.wash.any()


@pytest.mark.parametrize("seed", range(6))
def test_a_fall_too_near_the_noise_to_name_starts_no_advice(seed):
    noise = np.random.default_rng(seed).normal(1, 0.018, 200)
    outcome = daily(lambda _, after: 0.9 * noise * (1 - 0.065 * after))
    assert not outcome.wash.any()


@pytest.mark.parametrize("lacking", [(), ("ghi_w_m2",), ("poa_w_m2",)])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("clock an hour off", "1 h later than the sun does here. Check site.timezone"),
        ("azimuth 45° off", "azimuth_deg from 225 to about 18"),
        ("rating twice too high", "rated_dc_w from 100000 to about 50000"),
    ],
)
def test_a_setting_that_the_data_contradicts_is_named(clean, fault, words, lacking):
    scene = clean.without(*lacking)
    outcome = outcome_of(FAULTS[fault].inject(scene.until(-30)))
    assert outcome.dust.state[-1] == "config_mismatch"
    assert words in outcome.dust.reason[-1]
    assert not outcome.wash.any()


@pytest.mark.parametrize(
    ("lacking", "words"),
    [("ghi_w_m2", 'mounting = "in-plane"'), ("poa_w_m2", 'mounting = "horizontal"')],
)
def test_a_sensor_in_the_other_plane_is_named(clean, lacking, words):
    scene = clean.without(lacking)
    outcome = outcome_of(injected.other_plane(scene))
    assert words in outcome.dust.reason[-1]
    assert not outcome.wash.any()


def test_a_wrong_tilt_is_named(clean):
    samples = clean.samples.without("poa_w_m2")
    outcome = run(clean.site, clean.declared(tilt_deg=65).array, samples)
    assert "tilt_deg from 65 to about " in outcome.dust.reason[-1]


@pytest.mark.parametrize("shift_s", [-1800, 1800])
@pytest.mark.parametrize("lacking", ["ghi_w_m2", "poa_w_m2"])
def test_stamps_at_either_end_of_an_hour_are_no_fault(plant, shift_s, lacking):
    scene = plant(120, 0.002, 3600, washed_on=(45,))
    samples = Samples(scene.samples.time_s + shift_s, scene.samples.without(lacking).columns)
    outcome = run(scene.site, scene.array, samples)
    assert set(outcome.dust.state) <= {"ok", "learning"}
    assert outcome.loss[-1] == pytest.approx(outcome.true_loss[-1], abs=0.025)
