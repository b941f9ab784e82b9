"""What doubt costs and saves in money: every priced advice is followed, for a year of samples."""

import numpy as np

from benchmarks.index.injected import DRIFTS, FAULTS, Scene
from benchmarks.index.plants import run_days, summarize
from benchmarks.index.typical import typical
from benchmarks.markdown import print_table
from pvdust.engine.economics import Economics, WashPolicy
from pvdust.engine.series import BoolArray, FloatArray

_WASH_COST_DAYS = 1.5  # of revenue
_WASTED_BELOW = 0.015


class Year:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        days = summarize(scene.site, scene.array, scene.samples)
        self._row = (scene.since + scene.onset - days.day[0]).astype(int)
        self._unwashed = 1 - days["soiling_ratio"]
        self._clean_wh = np.nan_to_num(days["energy_wh"] / days["soiling_ratio"])
        self._wash_wh = _WASH_COST_DAYS * self._clean_wh.mean()

    def loss(self, washed: BoolArray) -> FloatArray:
        """Dust settles at a steady rate, and each rain removes all of it."""
        day = np.arange(len(washed))
        restart = np.maximum.accumulate(day * (washed | (np.diff(self._unwashed, prepend=0) < 0)))
        return self._unwashed - (self._unwashed * washed)[restart]

    def cost_pct(self, washed: BoolArray) -> float:
        lost_wh = self.loss(washed) @ self._clean_wh + washed.sum() * self._wash_wh
        return 100 * lost_wh / self._clean_wh.sum()

    def every(self, days: int) -> BoolArray:
        return np.arange(len(self._unwashed)) % days == days - 1

    def advised(self) -> BoolArray:
        washed, row = np.zeros(len(self._unwashed), bool), 0
        economics = Economics(price_per_kwh=1.0, wash_cost=self._wash_wh / 1000)
        while True:
            scene = self._scene.power(((1 - self.loss(washed)) / (1 - self._unwashed))[self._row])
            days = summarize(scene.site, scene.array, scene.samples)
            days = days.with_columns(washed=1.0 * washed)
            wash = run_days(scene.site, scene.array, days, economics).wash[row:]
            row += int(wash.argmax()) + WashPolicy().lead_days
            if not wash.any() or row >= len(washed):
                return washed
            washed[row] = True


def priced() -> None:
    scenes, rows = [typical(seed) for seed in range(8000, 8030)], []
    healthy = [Year(scene) for scene in scenes]

    def score(name: str, schedules: list[BoolArray]) -> None:
        pairs = list(zip(healthy, schedules, strict=True))
        found = np.concatenate([year.loss(washed)[:-1][washed[1:]] for year, washed in pairs])
        cost_pct = np.mean([year.cost_pct(washed) for year, washed in pairs])
        rows.append([name, len(found), int((found < _WASTED_BELOW).sum()), cost_pct])

    score("Never wash", [year.every(1000) for year in healthy])
    score("Every 90 days", [year.every(90) for year in healthy])
    score("pvdust, sound sensor", [year.advised() for year in healthy])
    for name in DRIFTS:
        score(f"pvdust, {name}", [Year(FAULTS[name].inject(scene)).advised() for scene in scenes])
    print(f"{len(scenes)} pvlib plants; a wash costs {_WASH_COST_DAYS:g} days of revenue.\n")
    print_table(["", "Washes", "Of under 1.5% dust", "Dust and washes, % of revenue"], rows)
