"""How much dust the array would have by now, had it settled as it usually does there."""

from math import nan

import numpy as np

from pvdust.engine.index.evidence import Evidence
from pvdust.engine.index.level import Level
from pvdust.engine.rain import share_removed

_LEAST_DUST = 0.005
_FIRST_RATE = 0.001  # a day, in the log index
_FIRST_WEIGHT_DAYS = 20
_MEMORY_DAYS = 365
_HALF_CLEAN_MM = 5.0


class UsualDust:
    def __init__(self) -> None:
        self._settled, self.rate, self._days = 0.0, _FIRST_RATE, _FIRST_WEIGHT_DAYS
        self._value = nan

    @property
    def dust(self) -> float:
        return self._settled + _LEAST_DUST

    def add(self, today: Evidence, level: Level | None) -> None:
        if level is None:
            return
        self._days = min(self._days + 1, _MEMORY_DAYS)
        self.rate += (level.rate - self.rate) / self._days
        left = 1 - float(share_removed(np.fmax(today.rain_mm, 0), _HALF_CLEAN_MM))
        rise, self._value = level.value - self._value, level.value
        settled = (self._settled + self.rate) * left * (not today.washed > 0)
        settled -= rise if rise > 0.01 else 0
        self._settled = max(min(settled, level.loss + 0.01), 0)
