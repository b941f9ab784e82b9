"""Slow losses that cleaning does not bring back."""

from collections import deque
from math import expm1, inf
from statistics import median

from pvdust.engine.day_state import State
from pvdust.engine.index.evidence import Evidence
from pvdust.engine.index.level import Level
from pvdust.engine.index.steps import Step

_DAYS_AFTER_WASH = 4
_LEAST_LEFT = 0.03
_SEASON_DAYS = 90
_LEAST_RAINS = 2
_WORTH_NAMING = 0.045  # a smaller loss leads to no wash
_FASTEST_AGEING = 0.0008  # a day; above this, dust that sticks is the likelier cause


class AgeingWatch:
    def __init__(self) -> None:
        self._after_wash: list[float] | None = None
        self._ceiling_at_wash = self._last_washed = inf
        self._levels: deque[tuple[int, float]] = deque()
        self._wet_days: deque[tuple[int, float]] = deque()  # the fewest that hold enough rains

    def note_cleaning(self, today: Evidence, rain_chance: float, level: Level | None) -> None:
        if rain_chance:
            self._wet_days.append((today.day, rain_chance))
            while self._rains() - self._wet_days[0][1] >= _LEAST_RAINS:
                self._wet_days.popleft()
        if today.washed > 0 and level:
            self._after_wash, self._ceiling_at_wash = [], level.ceiling

    def check(self, log_dust_index: float, level: Level, noise: float) -> Step | None:
        """The loss to divide out from today on, if there is one."""
        step = self._left_by_wash(log_dust_index, level, noise) or self._left_by_rain(level)
        if step:
            self._levels.clear()
        return step

    def _rains(self) -> float:
        return round(sum(chance for _, chance in self._wet_days), 6)

    def _left_by_wash(self, log_dust_index: float, level: Level, noise: float) -> Step | None:
        if (days := self._after_wash) is None:
            return None
        days.append(log_dust_index)
        if len(days) < _DAYS_AFTER_WASH:
            return None
        self._after_wash = None
        washed = max(days[0], median(days[1:]))  # the wash may have come late on its day
        left = min(self._ceiling_at_wash, self._last_washed) - washed
        if left < _LEAST_LEFT + 2 * noise:
            self._last_washed = washed
            return None
        reason = (
            f"The wash left the output {-expm1(-left):.0%} below its earlier best. That is ageing "
            "or a hidden fault, and is not counted as dust."
        )
        return Step(level.day, -left, State.AGEING, reason)

    def _left_by_rain(self, level: Level) -> Step | None:
        levels, first_day = self._levels, level.day - _SEASON_DAYS
        levels.append((level.day, level.value))
        while len(levels) > 1 and levels[1][0] <= first_day:
            levels.popleft()
        rainy = self._rains() >= _LEAST_RAINS and self._wet_days[0][0] > first_day
        if not rainy or levels[0][0] > first_day or level.loss < _WORTH_NAMING:
            return None
        best, worst = max(value for _, value in levels), min(value for _, value in levels)
        if level.ceiling - best < 0.02 or best - worst > _FASTEST_AGEING * _SEASON_DAYS:
            return None
        left = level.ceiling - max(value for day, value in levels if day >= self._wet_days[0][0])
        reason = (
            f"Output has slowly sunk {-expm1(-left):.0%}, and rain has not brought it back. That "
            "is taken for ageing, not dust. Wash a few modules to rule out dirt that sticks."
        )
        return Step(level.day, -left, State.AGEING, reason) if left >= _LEAST_LEFT else None
