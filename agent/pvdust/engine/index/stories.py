"""The ways in which an irradiance sensor may have drifted, each with its chance.

A story is a drift that begins, keeps its pace and ends, any number of times. Sizes are of a
logarithm.
"""

import numpy as np

from pvdust.engine.index.reference import GAIN, SIZE
from pvdust.engine.series import FloatArray, IntArray

# A day's drift of this sensor and of the second one. That one counts only as it dirties, which
# makes this one seem to rise.
_RISES = 0.0005, 0.001, 0.0016, 0.0025, 0.004
_FALLS = -0.001, -0.002, -0.004
_PACES = np.array([(0, 0), *((p, 0) for p in _RISES + _FALLS), *((0, p) for p in _FALLS)])
_MOVES = _PACES @ np.array([[1, 1], [0, -1]])  # of the reading over each reference
_END_PER_DAY = 1 / 100
_FADING_DAYS = 365  # after which a drift has become the clean level
_CELL = 0.006
_LEAST_CHANCE = 1e-7


class Stories:
    """At first there is one, in which nothing has drifted."""

    def __init__(self, references: int) -> None:
        self.chance: FloatArray = np.ones(1)
        self.drift: FloatArray = np.zeros(1)  # that is still in the index
        self.means: FloatArray = np.zeros((1, references, SIZE))  # of the references' filters
        self._pace: IntArray = np.zeros(1, np.int64)  # a row of _PACES

    @property
    def usual_means(self) -> FloatArray:
        return np.tensordot(self.chance, self.means, 1)

    def weigh(self, likelihood: FloatArray) -> None:
        self.chance = self.chance * likelihood / (self.chance @ likelihood)

    def go_on(self, days: int) -> None:
        self.drift = self.drift * np.exp(-days / _FADING_DAYS) + days * _PACES[self._pace, 0]
        self.means[:, :, GAIN] += days * _MOVES[self._pace]

    def branch(self, days: int, onset_per_day: float) -> None:
        """Let drifts begin and end. Of stories that have come to the same, the likeliest stays."""
        turn = np.zeros((len(_PACES), len(_PACES)))
        turn[0, 1:] = min(days * onset_per_day, 0.5 / len(_PACES))
        turn[1:, 0] = min(days * _END_PER_DAY, 0.5)
        chances = self.chance[:, None] * (turn + np.diag(1 - turn.sum(axis=1)))[self._pace]
        parent, pace = np.nonzero(chances > _LEAST_CHANCE)
        chance = chances[parent, pace]
        order = np.argsort(-chance, kind="stable")
        cell = np.rint(self.drift[parent] / _CELL).astype(np.int64) * len(_PACES) + pace
        _, best, same = np.unique(cell[order], return_index=True, return_inverse=True)
        kept = order[best]
        self.chance, self._pace = np.asarray(np.bincount(same, chance[order])), pace[kept]
        self.drift, self.means = self.drift[parent[kept]], self.means[parent[kept]]
