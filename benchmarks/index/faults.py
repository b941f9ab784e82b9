"""Inject each fault into healthy plants, and compare with the same plant left alone."""

from dataclasses import dataclass

import numpy as np

from benchmarks.index.injected import DRIFTS, DUSTS, FAULTS, STEADY_DUST, Fault, Scene
from benchmarks.index.plants import Outcome, aged, outcome_of, real, run_days, simulated
from benchmarks.index.typical import typical
from benchmarks.markdown import print_table
from pvdust.engine.advice.verdict import FAULT_STATES
from pvdust.engine.sun import day_at

WATCHED_DAYS = 75
ALARMING = list(FAULT_STATES)
# Days after each site's first at which a fault begins.
_REAL_ONSETS = {"eugene": (100, 165, 250), "golden": (50, 160, 235), "hebei-01": (60, 130, 290)}


@dataclass(frozen=True)
class Trial:
    named_after: float  # days from the onset; NaN if the right state never came
    alarmed: bool  # a state that raises a fault alert, where the healthy twin has another
    washed_after: float  # days from the onset to the first wash advice; NaN if none came
    false_wash: bool  # advised while the twin has no such advice and a loss under 3%
    false_alert: bool  # on such a day the advice begins; else it only outlasts a cleaning
    shift_pct: float  # mean distance from the twin's loss


def trial(fault: Fault, scene: Scene, twin: Outcome) -> Trial:
    faulty = fault.inject(scene)
    outcome = outcome_of(faulty)
    day, rows, twin_rows = np.intersect1d(
        outcome.dust.days.day, twin.dust.days.day, return_indices=True
    )
    since = day - (day[0] if fault.from_the_start else scene.onset)
    rows, twin_rows, since = rows[since >= 0], twin_rows[since >= 0], since[since >= 0]
    states, wash = np.array(outcome.dust.state)[rows], outcome.wash[rows]
    new = states != np.array(twin.dust.state)[twin_rows]
    named = since[new & np.isin(states, fault.states)]
    false = wash & ~twin.wash[twin_rows] & (twin.loss[twin_rows] < 0.03)
    return Trial(
        named_after=named[0] if len(named) else np.nan,
        alarmed=bool((new & np.isin(states, ALARMING)).any()),
        washed_after=since[wash][0] if wash.any() else np.nan,
        false_wash=bool(false.any()),
        false_alert=bool((false & ~outcome.wash[rows - 1]).any()),
        shift_pct=100 * np.abs(outcome.loss[rows] - twin.loss[twin_rows]).mean(),
    )


def _real_scenes() -> list[Scene]:
    scenes = []
    for name, onsets in _REAL_ONSETS.items():
        site, array, samples = real(name)
        first = day_at(site, samples.time_s[:1])[0]
        scenes += [Scene(site, array, samples, int(first + onset)) for onset in onsets]
    return scenes


def faults() -> None:
    groups = {
        "our simulator": [simulated(seed) for seed in range(4000, 4008)],
        "pvlib": [typical(seed) for seed in range(4000, 4010)],
        "real": _real_scenes(),
    }
    _inject(groups, FAULTS, DUSTS)


def drift() -> None:
    """The hardest fault and the dust that is most like it, on many more plants."""
    groups = {
        "our simulator": [simulated(seed) for seed in range(13_000, 13_050)],
        "pvlib": [typical(seed) for seed in range(13_000, 13_100)],
    }
    _inject(groups, {name: FAULTS[name] for name in DRIFTS}, {STEADY_DUST: DUSTS[STEADY_DUST]})


def _inject(groups: dict[str, list[Scene]], faults: dict[str, Fault], dusts: dict) -> None:
    print(", ".join(f"{len(scenes)} of {name}" for name, scenes in groups.items()), "\n")
    cut = [[scene.until(WATCHED_DAYS) for scene in scenes] for scenes in groups.values()]
    pairs = [[(s, outcome_of(s)) for s in scenes] for scenes in cut]

    def tried(fault: Fault) -> list[list[Trial]]:
        return [[trial(fault, *pair) for pair in group] for group in pairs]

    def counts(trials: list[list[Trial]], test) -> str:
        return " / ".join(str(sum(map(test, group))) for group in trials)

    rows = []
    for name, fault in faults.items():
        trials = tried(fault)
        every = [one for group in trials for one in group]
        delays = [one.named_after for one in every if one.named_after >= 0]
        rows.append(
            [
                name,
                counts(trials, lambda one: bool(one.named_after >= 0)) if fault.states else "",
                f"{np.median(delays):g}" if delays else "",
                counts(trials, lambda one: one.false_wash),
                counts(trials, lambda one: one.false_alert),
                np.mean([one.shift_pct for one in every]),
            ]
        )
    false = "False wash", "Of which new alerts"
    print_table(["Fault", "Named", "Median days", *false, "Loss moved, points"], rows, 1)
    rows = []
    for name, inject in dusts.items():
        trials = tried(Fault(inject, ()))
        washed = counts(trials, lambda one: bool(one.washed_after >= 0))
        days = np.nanmean([one.washed_after for group in trials for one in group])
        rows.append([name, washed, days, counts(trials, lambda one: one.alarmed)])
    print_table(["Added dust", "Wash advised", "Mean days", "Fault alert"], rows, 1)


def healthy() -> None:
    """What is said of plants that have nothing but dust."""
    groups = {"our simulator": [simulated(seed, 730) for seed in range(5000, 5016)]}
    for seed in range(5000, 5030):
        scene = typical(seed)
        sensors = {"poa_w_m2", "air_temp_c", "module_temp_c"} & scene.samples.columns.keys()
        kind = "in-plane sensor" if "poa_w_m2" in sensors else "horizontal sensor"
        kind += ", no thermometer" * (sensors == {"poa_w_m2"})
        groups.setdefault(f"pvlib, {kind}", []).append(scene)
    rows = []
    for name, scenes in groups.items():
        outcomes = [outcome_of(scene) for scene in scenes]
        states = np.concatenate([outcome.dust.state[30:] for outcome in outcomes])
        loss, truth, wash = (
            np.concatenate([getattr(outcome, column)[30:] for outcome in outcomes])
            for column in ("loss", "true_loss", "wash")
        )
        alarms = np.diff(np.isin(states, ALARMING).astype(int), prepend=0) > 0
        shares = (
            (wash & (truth < 0.03)).mean(),
            wash[truth > 0.05].mean(),
            wash[truth > 0.07].mean(),
        )
        rows.append(
            [
                f"{name} ({len(scenes)})",
                *(100 * np.nanmean(np.abs(said - truth)) for said in (0, loss)),
                365 * alarms.mean(),
                *(100 * share for share in shares),
            ]
        )
    errors = ["Always clean, MAE", "pvdust, MAE"]
    days = ["False wash, % of days", "Wash, % of days over 5%", "over 7%"]
    print_table(["Plants", *errors, "Fault alerts a year", *days], rows)


def ageing() -> None:
    """Five years of a bare daily index, from 30 plants with no dust at all."""
    rows = []
    for per_year in 0.02, 0.03:
        outcomes = [run_days(None, None, aged(seed, per_year)) for seed in range(6000, 6030)]
        wash = np.array([outcome.wash for outcome in outcomes])
        worst = np.nanmax([outcome.loss for outcome in outcomes])
        rows.append([f"{per_year:.0%}", wash.any(axis=1).sum(), 100 * wash.mean(), 100 * worst])
    print_table(
        ["Ageing a year", "Plants with a false wash", "% of days", "Most dust said, %"], rows
    )
