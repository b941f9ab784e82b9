"""Falls that reach the dust model although they look sudden, being too near the noise to name."""

from collections import deque
from math import isnan, sqrt
from statistics import median

from pvdust.engine.index.evidence import Evidence, Verdict
from pvdust.engine.index.level import Level
from pvdust.engine.index.ramp import shape_of_fall
from pvdust.engine.index.run import LEAST_FIRMNESS
from pvdust.engine.index.steps import LEAST_STEP
from pvdust.engine.index.usual import UsualDust

_WINDOW_DAYS = 16
_DAYS_BEFORE = 5
_DAYS_AFTER = 3
_SIGMAS = 2.5
# Where dust settles faster than this, a gust can bring that many days of it.
_CALM_RATE = 0.001
_GUST_DAYS = 15


class SlipWatch:
    """Such a fall is in doubt until a cleaning shows that it was dust."""

    def __init__(self, usual: UsualDust) -> None:
        self._usual = usual
        self._days: deque[tuple[int, float, float]] = deque(maxlen=_WINDOW_DAYS)
        self._lasting = self._fresh = 0.0

    @property
    def doubt(self) -> float:
        return self._lasting + self._fresh

    def add(self, today: Evidence, verdict: Verdict, level: Level, noise: float) -> None:
        days, value = self._days, verdict.log_dust_index
        self._lasting = min(self._lasting, level.loss)
        if verdict.explained:
            days.clear()
            self._fresh = 0.0
        if isnan(value) or today.firmness < LEAST_FIRMNESS / 2:
            return
        if days and value > max(earlier for _, earlier, _ in days) + LEAST_STEP:
            if today.firmness < LEAST_FIRMNESS:
                return
            days.clear()  # a cleaning
        days.append((today.day, value, noise**2 * today.variance))
        self._fresh = 0.0
        values = [value for _, value, _ in days]
        before = values[: max(min(_DAYS_BEFORE, len(values) - _DAYS_AFTER), 1)]
        if median(before) - median(values[-_DAYS_AFTER:]) < LEAST_STEP:
            return
        fall = shape_of_fall(days, level.rate / 2)
        error, gust = sqrt(fall.variance), _GUST_DAYS * max(self._usual.rate - _CALM_RATE, 0)
        if fall.gradual or -fall.size < max(LEAST_STEP + gust, _SIGMAS * error):
            return
        if fall.sudden and len(days) - fall.first_row >= _WINDOW_DAYS - _DAYS_BEFORE:
            self._lasting += error - fall.size
            days.clear()
        else:
            self._fresh = error - fall.size
