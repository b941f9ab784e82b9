"""Healthy plants, simulated and real, and the engine's word on each of their days."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.data import shared
from benchmarks.index.injected import Scene
from pvdust.config import load_config
from pvdust.engine.day_state import SoilingDays
from pvdust.engine.day_summary import summarize_days
from pvdust.engine.economics import Economics
from pvdust.engine.pipeline import ArrayTracker
from pvdust.engine.plant import Plant
from pvdust.engine.series import BoolArray, Days, FloatArray, Samples
from pvdust.engine.site import Array, Site
from pvdust.engine.sun import day_at
from pvdust.history.files import read_history
from pvdust.models.loading import load_models
from pvdust.simulator.climate import CLIMATES
from pvdust.simulator.days import FIRST_DAY, Dust, Sensing, simulate_array
from pvdust.simulator.plant import Quirks, simulate_plant

SIMULATED_DAYS = 240
_MISSING = (
    (),
    ("ghi_w_m2", "module_temp_c"),
    ("poa_w_m2", "ac_power_w"),
    ("poa_w_m2", "module_temp_c", "rain_mm", "washed"),
)


def simulated(seed: int, count: int = SIMULATED_DAYS) -> Scene:
    """The climate, season, step, sensors and small errors of the settings vary with the seed."""
    rng = np.random.default_rng(seed)
    climate = list(CLIMATES)[seed % len(CLIMATES)]
    site = Site("simulated", CLIMATES[climate].latitude, 10.0, "Etc/GMT-1")
    array = Array("main", 100_000, round(0.8 * site.latitude), rng.choice([165.0, 180, 200]))
    first_day = FIRST_DAY + int(rng.integers(365))
    washed = np.arange(count) % 45 == 44 if climate == "desert" else None
    days = simulate_array(climate, count, seed, first_day=first_day).advance(washed)
    quirks = Quirks(rng.uniform(0.92, 1.03), *rng.normal(0, 2, 2), horizon_deg=rng.uniform(0, 10))
    step_s = int(rng.choice([300, 900, 900, 3600]))
    samples = simulate_plant(site, array, days, step_s=step_s, seed=seed, quirks=quirks)
    onset = first_day + int(rng.integers(count // 3, count * 2 // 3))
    return Scene(site, array, samples.without(*_MISSING[seed % len(_MISSING)]), onset)


def aged(seed: int, per_year: float) -> Days:
    """Five years of the index alone. Its noise and season vary with the seed."""
    rng = np.random.default_rng(seed)
    sensing = Sensing(
        noise=rng.uniform(0.004, 0.012),
        season=rng.uniform(0, 0.015),
        season_peak_day=rng.uniform(0, 365),
        ageing_per_year=per_year,
    )
    climate = list(CLIMATES)[seed % len(CLIMATES)]
    days = simulate_array(climate, 5 * 365, seed, dust=Dust(0.0), sensing=sensing).advance()
    return Days(days.day, {"performance_index": days["performance_index"]})


@cache
def real(name: str) -> tuple[Site, Array, Samples]:
    folder = next(shared().glob(f"data/*/{name}"))
    config = load_config(folder / "site.toml")
    history, _ = read_history([folder / "samples.csv.gz"], config)
    return config.site, config.arrays[0], history.arrays["main"]


@dataclass(frozen=True)
class Outcome:
    dust: SoilingDays
    wash: BoolArray  # advised on the day
    true_loss: FloatArray

    @property
    def loss(self):
        return 1 - self.dust.ratio[:, 0, 1]


def summarize(site: Site, array: Array, samples: Samples) -> Days:
    first, last = day_at(site, samples.time_s[[0, -1]])
    return summarize_days(site, array, samples, np.arange(first, last + 1))


_models = cache(lambda: load_models().models)


def run_days(
    site: Site | None, array: Array | None, days: Days, economics: Economics | None = None
) -> Outcome:
    """The starter model. Without economics, washes are advised at the default loss threshold."""
    plant = Plant(site, {"main": array}, {}, economics)
    dust, results = ArrayTracker(plant, "main", _models()).extend(days)
    wash = np.array([result.advice.action == "wash" for result in results])
    return Outcome(dust, wash, 1 - days["soiling_ratio"])


def run(site: Site, array: Array, samples: Samples) -> Outcome:
    return run_days(site, array, summarize(site, array, samples))


def outcome_of(scene: Scene) -> Outcome:
    return run(scene.site, scene.array, scene.samples)
