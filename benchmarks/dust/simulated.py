"""Accuracy on simulated sites, from seeds that training never uses."""

from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter1d

from benchmarks.dust import peers
from benchmarks.dust.oracle import told_the_truth
from benchmarks.markdown import print_table
from pvdust.engine.day_state import RAIN_FORECAST_COLUMNS, State
from pvdust.engine.index import IndexTracker
from pvdust.engine.soiling import MODEL_NAME, SoilingTracker
from pvdust.engine.soiling.features import FeatureMaker
from pvdust.simulator.climate import CLIMATES
from pvdust.simulator.days import Sensing, simulate_array
from pvdust_training.metrics import coverage, mae
from pvdust_training.soiling.examples import true_cleanings
from pvdust_training.soiling.population import random_site
from pvdust_training.soiling.runnable import estimate

SEED = 70_000
YEAR = 365


class WithoutMemory:
    """Training hides the memory at some sites, so the network knows how to do without it."""

    def __init__(self, model):
        self._model, self.params = model, model.params

    def run(self, inputs):
        return self._model.run({**inputs, "memory": inputs["memory"][:0]})


def _errors(sites, ratios):
    """[site, day] in points: today, and 7 days ahead where nobody washed in between."""
    truth = np.array([days["soiling_ratio"] for days in sites])
    washes = np.cumsum([days["washed"] > 0 for days in sites], axis=1)
    later = np.where(washes[:, 7:] == washes[:, :-7], truth[:, 7:], np.nan)
    return 100 * np.abs(ratios[:, :, 0, 1] - truth), 100 * np.abs(ratios[:, :-7, 7, 1] - later)


@cache
def _field_sites():
    """Sites that have both a rain gauge and a wash log."""
    rng, sites = np.random.default_rng(SEED), []
    while len(sites) < 100:
        days = random_site(rng, 3 * YEAR, textbook=False)
        if (days["rain_mm"] > 0).any() and (days["washed"] > 0).any():
            sites.append(days)
    return sites


def ablation(bundle):
    model, sites = bundle.models[MODEL_NAME], _field_sites()
    rain = ("rain_mm", *RAIN_FORECAST_COLUMNS)
    variants = {
        "Everything": (model, ()),
        "No KNN stage": (WithoutMemory(model), ()),
        "No rain": (model, rain),
        "No wash log": (model, ("washed",)),
        "No rain and no wash log": (model, (*rain, "washed")),
    }
    said = {
        name: [estimate(variant, days.without(*hidden)) for days in sites]
        for name, (variant, hidden) in variants.items()
    }
    ratios = {name: np.array([one.ratio for one in results]) for name, results in said.items()}
    anchors = FeatureMaker(len(sites)).extend(sites).anchors.swapaxes(0, 1)
    loss = anchors[..., :1] + np.arange(8) * anchors[..., -1:]
    ratios["The filters alone"] = np.repeat(np.minimum(1 - loss, 1)[..., None], 3, axis=-1)
    ratios["Today's estimate, held"] = np.repeat(ratios["Everything"][:, :, :1], 8, axis=2)
    errors = {
        name: [np.nanmean(e, axis=1) for e in _errors(sites, r)] for name, r in ratios.items()
    }
    rows = []
    for name, pair in errors.items():
        rows.append([name])
        for error, best in zip(pair, errors["Everything"], strict=True):
            doubt = 2 * np.std(error - best) / np.sqrt(len(sites))
            rows[-1] += [
                error.mean(),
                f"{np.mean(error - best):+.3f} ± {doubt:.3f}" if doubt else "",
            ]
    print(f"Mean absolute error in points, {len(sites)} random sites of 3 years; ± is 2 SE.\n")
    print_table(["", "Today", "Change", "7 days ahead", "Change"], rows, 3)

    ratio = np.array([days["soiling_ratio"] for days in sites])
    gain = np.diff(ratio, prepend=np.nan)
    real = np.array([true_cleanings(row) == 1 for row in ratio])
    rows = []
    for name in ("No wash log", "No rain and no wash log"):
        seen = np.array([one.cleaned for one in said[name]])
        found, right = (maximum_filter1d(days, 7, axis=1) for days in (seen, real))
        shares = [found[real & (gain > least)].mean() for least in (0.01, 0.03, 0.1)]
        rows.append([name, *(100 * share for share in (*shares, right[seen].mean()))])
    sizes = ["Found, % of those over 1 point", "over 3", "over 10"]
    print_table(["Cleanings, within 3 days", *sizes, "Real, % of those reported"], rows, 0)


def neighbours(bundle):
    """The KNN stage where it can help most, beside the same sites with no bias to find."""
    model, seeds, rows = bundle.models[MODEL_NAME], range(SEED, SEED + 30), []
    biased = Sensing(noise=0.004, weather_bias=(0.03, 0.008, 0.008))
    for name, variant, sensing in (
        ("No KNN stage", WithoutMemory(model), biased),
        ("With the KNN stage", model, biased),
        ("The same sites with no bias", model, Sensing(noise=0.004)),
    ):
        arrays = [simulate_array("seasonal", 3 * YEAR, seed, sensing=sensing) for seed in seeds]
        sites = [array.advance() for array in arrays]
        sites = [days.with_columns(dust_index=days["performance_index"]) for days in sites]
        errors = _errors(sites, np.array([estimate(variant, days).ratio for days in sites]))
        rows.append([name, *map(np.nanmean, errors)])
    print(f"Mean absolute error in points, {len(seeds)} sites whose index follows the weather.\n")
    print_table(["", "Today", "7 days ahead"], rows, 3)


def age(bundle):
    rng = np.random.default_rng(SEED + 1)
    sites = [random_site(rng, 2 * YEAR + 4) for _ in range(300)]
    ratios = np.array([estimate(bundle.models[MODEL_NAME], days).ratio for days in sites])
    truth = np.array([days["soiling_ratio"] for days in sites])
    error, _ = _errors(sites, ratios)
    dirty = truth[:, 0] < 0.95
    rows = []
    for days in (14, 30, 90, YEAR, 2 * YEAR):
        week = slice(days - 4, days + 3)
        low, _, high = np.moveaxis(ratios[:, week, 0], -1, 0)
        rows.append(
            [
                days,
                100 * (1 - truth[:, week]).mean(),
                np.nanmean(error[:, week]),
                np.nanmedian(error[:, week]),
                np.nanmean(error[dirty, week]),
                100 * np.nanmean(high - low),
                f"{100 * coverage(truth[:, week], low, high):.0f}",
            ]
        )
    print(f"Points, {len(sites)} random sites, of which {dirty.sum()} start over 5% dirty.\n")
    names = ["Always clean", "Mean error", "Median error", "Dirty on day one", "Interval's width"]
    print_table(["Age, days", *names, "In the interval, %"], rows)


def gaps(bundle):
    """The same sites with their last days spoiled, through the index stage and the dust model."""
    rng, count = np.random.default_rng(SEED + 3), 200
    sites = [random_site(rng, count).without("dust_index", "level_noise") for _ in range(150)]
    sites = [days for days in sites if np.isfinite(days["performance_index"][[-8, -1]]).all()]
    left = np.arange(count)[::-1]

    def outliers(index):
        wild = (left < 14) & (rng.random(count) < 0.5)
        return index * np.exp(wild * rng.normal(0, 0.05, count))

    spoilers = {
        "Nothing": lambda index: index,
        **{
            f"No index for {n} days": lambda index, n=n: np.where(left < n, np.nan, index)
            for n in (3, 7, 14, 30)
        },
        "Stuck for 7 days": lambda index: np.where(left < 7, index[-8], index),
        "Half of 14 days off by about 5%": outliers,
    }
    truth, rows = np.array([days["soiling_ratio"][-1] for days in sites]), []
    for name, spoil in spoilers.items():
        said = []
        for days in sites:
            spoiled = days.with_columns(performance_index=spoil(days["performance_index"]))
            index = IndexTracker(None, None).extend(spoiled.without("soiling_ratio"))
            said.append(SoilingTracker(bundle.models[MODEL_NAME]).extend(index))
        low, middle, high = np.transpose([one.ratio[-1, 0] for one in said])
        shares = coverage(truth, low, high), np.mean([one.state[-1] is State.OK for one in said])
        errors = 100 * mae(truth, middle), 100 * (high - low).mean()
        rows.append([name, *errors, *(f"{100 * share:.0f}" for share in shares)])
    print(f"Points, on day {count} of {len(sites)} random sites.\n")
    names = ["Mean error", "Interval's width", "In the interval, %", "State `ok`, %"]
    print_table(["What is wrong", *names], rows)


def oracle(bundle):
    rows = []
    for climate in CLIMATES:
        errors = []
        for seed in range(SEED, SEED + 4):
            array = simulate_array(climate, 3 * YEAR, seed)
            days = array.advance((np.arange(3 * YEAR) % 45 == 44) & (climate == "desert"))
            days = days.with_columns(dust_index=days["performance_index"])
            rivals = [
                np.ones(len(days)),
                peers.kimber(days.day, days["rain_mm"]),
                peers.cods(days.day, days["performance_index"])[0],
                estimate(bundle.models[MODEL_NAME], days).ratio[:, 0, 1],
                told_the_truth(array, days, np.random.default_rng(seed + 100)),
            ]
            errors.append([100 * mae(days["soiling_ratio"][YEAR:], r[YEAR:]) for r in rivals])
        rows.append([climate, *np.mean(errors, axis=0)])
    print("Mean absolute error in points, years 2 and 3, four seeds.\n")
    print_table(["Climate", "Always clean", "Kimber", "CODS, hindsight", "pvdust", "Oracle"], rows)
