"""A day's row depends on no later day, nor on how the days are handed in."""

import numpy as np
import pytest

from benchmarks.index.injected import DUSTS, FAULTS
from benchmarks.index.plants import simulated, summarize
from pvdust.engine.day_state import Doubts
from pvdust.engine.index import IndexTracker
from pvdust.engine.series import Days, Samples
from pvdust.engine.site import Site

pytestmark = pytest.mark.filterwarnings("error")
MISHAPS = [fault.inject for fault in FAULTS.values()] + list(DUSTS.values())


def assert_same_in_pieces(site, array, days, cuts):
    whole, tracker = IndexTracker(site, array).extend(days), IndexTracker(site, array)
    parts = [tracker.extend(days.take(rows)) for rows in np.split(np.arange(len(days)), cuts)]
    assert [state for part in parts for state in part.state] == whole.state
    assert [reason for part in parts for reason in part.reason] == whole.reason
    joined = Days.concat([part.days for part in parts])
    indices = "performance_index", "dust_index", "index_noise", "level_noise"
    for name in *indices, "clean_wh", "in_plane", *Doubts._fields:
        assert not np.isinf(whole.days[name]).any()
        np.testing.assert_allclose(joined[name], whole.days[name], rtol=1e-7, atol=1e-9)
    assert all(
        reason for state, reason in zip(whole.state, whole.reason, strict=True) if state != "ok"
    )
    assert not any("nan" in reason.split() or "nan%" in reason for reason in whole.reason)


@pytest.mark.parametrize("seed", range(16))
def test_any_three_mishaps_give_the_same_rows_in_pieces(seed):
    rng, scene = np.random.default_rng(seed), simulated(seed, 150)
    for pick in rng.choice(len(MISHAPS), 3, replace=False):
        scene = MISHAPS[pick](scene)
        scene = type(scene)(scene.site, scene.array, scene.samples, scene.onset + 17)
    days = summarize(scene.site, scene.array, scene.samples)
    cuts = np.arange(1, len(days)) if seed < 2 else np.sort(rng.choice(len(days), 6))
    assert_same_in_pieces(scene.site, scene.array, days, cuts)


@pytest.mark.parametrize("seed", range(24))
def test_nonsense_gives_rows_and_no_warning(clean, seed):
    rng = np.random.default_rng(seed)
    site = Site("odd", rng.choice([30.0, 30.0, 78, -90]), 31.0, "UTC")
    samples = clean.until(-50).samples
    samples = samples.take(rng.random(len(samples)) < rng.choice([0.02, 0.5, 1]))
    columns = {}
    for name, values in samples.columns.items():
        odd = rng.choice([0, -1, 1e-9, 1e9, np.nan, 500], rng.choice([1, len(values)]))
        columns[name] = np.where(rng.random(len(values)) < rng.choice([0, 0, 0.1, 1]), odd, values)
    days = summarize(site, clean.array, Samples(samples.time_s, columns))
    assert_same_in_pieces(site, clean.array, days, [7])
