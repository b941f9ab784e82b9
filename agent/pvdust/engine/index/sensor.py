"""Whether the irradiance sensor has changed.

Haze moves the reading but not the index, and dust moves the index but not the reading. Only a
change in the sensor moves both. So each story of a drift is weighed by how well it fits the clear
sky, a second sensor and the index. Sizes are of a logarithm.
"""

from collections import deque
from collections.abc import Sequence
from copy import copy
from math import inf, log, nan

import numpy as np

from pvdust.engine.index.evidence import Evidence
from pvdust.engine.index.level import Level
from pvdust.engine.index.reference import CLEAR_SKY, GAIN, OTHER_SENSOR, Reference
from pvdust.engine.index.stories import Stories
from pvdust.engine.series import FloatArray

_ONSET_PER_DAY = 1 / 3000  # at each pace
_RELAPSE = 20  # times as likely, while a proven drift goes on
_DRIFT_DAYS = 35  # for which it is taken to
_BRANCH_DAYS = 4
_SLACK = 0.005
_MISFIT = 0.006  # so much drift that the index does not show makes a story e times less likely
_LIFT_DAYS = 75
_DUST_TAIL = 2.0  # the shape of a Lomax distribution: a dry spell may be far dustier than usual
_LEAST_DRIFT = 0.025
_LEAST_CORRECTION = 0.01
_PROOF = 0.97
_DOUBT_QUANTILE = 0.98
_DECISIVE = 1.5  # a log likelihood ratio
_STAND_IN_DAYS = 7  # after which a sensor that stands in for another has replaced it
_BETWEEN_SENSORS = 0.1


class SensorWitness:
    def __init__(self) -> None:
        self._references = Reference(CLEAR_SKY), Reference(OTHER_SENSOR)
        self._stories = Stories(len(self._references))
        self._sensor, self._stand_in_days = nan, _STAND_IN_DAYS
        self._day: int | None = None
        self._unbranched_days = 0
        self._ceilings: deque[float] = deque(maxlen=_LIFT_DAYS)
        self.last_drift, self._drift_day = 0.0, -inf
        self.doubt = 0.0  # the most of the loss that a drift, not yet proven, may have made

    def note_jump(self, jump: float, error: float) -> None:
        """The reading has jumped, by about this much. An earlier drift is still in the index."""
        self._stories.means[:, :, GAIN] += jump
        for reference in self._references:
            reference.unsettle(error)
        self._ceilings.clear()
        self._drift_day = -inf

    def limit_doubt(self, loss: float) -> None:
        """A cleaning lifts it even on a day that tells nothing of the sensor."""
        self.doubt = min(self.doubt, loss + _SLACK)

    def explains(
        self, days: Sequence[Evidence], index_step: float, *, likely_otherwise: bool = False
    ) -> bool | None:
        """Whether the sensor made this step of the index; None if the sunny days do not tell."""
        days = [today for today in days[-10:] if today.sensor == self._sensor]
        if self._day is None or not days:
            return None
        odds = -_DECISIVE * (len(days) == 1)  # one day may be a freak
        for reference, mean in zip(self._references, self._stories.usual_means, strict=True):
            trial, last = copy(reference), self._day
            means, chance = np.stack([mean, mean]), np.full(2, 0.5)
            means[1, GAIN] -= index_step
            for today in days:
                trial.wait(means, today.day - last)
                chance, last = chance * trial.observe(means, chance, today, calm=False), today.day
            odds += max(log(chance[1] / chance[0]), -2 * _DECISIVE)
        if odds > _DECISIVE * (4 if likely_otherwise else 1):
            return True
        return False if odds < -_DECISIVE else None

    def follow(self, today: Evidence, level: Level, usual_dust: float) -> float:
        """Take in a calm day, and say how far the sensor is newly proven to have drifted.

        That is taken to be divided out of the index from now on.
        """
        if today.sensor != self._sensor:
            self._stand_in_days += 1
            if self._stand_in_days < _STAND_IN_DAYS:
                return 0.0
            self.note_jump(0, _BETWEEN_SENSORS)
        self._sensor, self._stand_in_days = today.sensor, 0
        self._observe(today)

        # A higher reading must show as a loss, and a lower one must lift the index above its best.
        stories, loss = self._stories, level.loss
        self._ceilings.append(level.ceiling)
        lift = max(level.value - self._ceilings[0], 0)
        shown = np.clip(stories.drift, -lift - _SLACK, loss + _SLACK)
        stories.weigh(np.exp(-np.abs(stories.drift - shown) / _MISFIT))

        # The dust that a story leaves is held against the site's usual. Each day would tell the
        # same again, so this evidence is not kept.
        dust = np.maximum(loss - np.maximum(shown, 0), 0)
        chance = stories.chance * (1 + dust / (_DUST_TAIL * usual_dust)) ** -(_DUST_TAIL + 1)
        chance /= chance.sum()
        proven = self._prove(today.day, shown, chance)
        stories.drift = shown - proven
        order = np.argsort(shown)
        most = order[np.searchsorted(np.cumsum(chance[order]), _DOUBT_QUANTILE)]
        self.doubt = max(float(stories.drift[most]), 0.0)
        return proven

    def _observe(self, today: Evidence) -> None:
        stories, gap = self._stories, 1 if self._day is None else today.day - self._day
        self._day = today.day
        self._unbranched_days += gap
        if self._unbranched_days >= _BRANCH_DAYS:
            onset_per_day = _ONSET_PER_DAY * (_RELAPSE if self._is_drifting(today.day) else 1)
            stories.branch(self._unbranched_days, onset_per_day)
            self._unbranched_days = 0
        stories.go_on(gap)
        for reference, means in zip(self._references, stories.means.swapaxes(0, 1), strict=True):
            reference.wait(means, gap)
            stories.weigh(reference.observe(means, stories.chance, today, calm=True))

    def _is_drifting(self, day: int) -> bool:
        return day - self._drift_day < _DRIFT_DAYS

    def _prove(self, day: int, drift: FloatArray, chance: FloatArray) -> float:
        """Once a drift is proven, it is followed closely."""
        size = float(chance @ drift)
        more = self._is_drifting(day) and size * self.last_drift > 0
        plain = chance @ (drift * np.sign(size) > _LEAST_DRIFT) > _PROOF
        if not (plain or (more and abs(size) > _LEAST_CORRECTION)):
            return 0.0
        self.last_drift, self._drift_day = self.last_drift * more + size, day
        if size < 0:  # the later ceilings were the drift's
            self._ceilings.extend([self._ceilings[0]] * _LIFT_DAYS)
        return size
