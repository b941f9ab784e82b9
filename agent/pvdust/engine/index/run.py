"""Days in a row on which the index has left its track."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import inf, sqrt
from statistics import median

from pvdust.engine.index.evidence import Evidence

SETTLE_DAYS = 5
LEAST_FIRMNESS = 0.4
DEEPEST_DUST = 0.5  # in the log index


@dataclass(slots=True)
class Run:
    sign: float
    doubt: float  # the level's variance when the run began
    snowy: bool
    stormy: bool
    days: list[Evidence] = field(default_factory=list)
    moves: list[float] = field(default_factory=list)  # from the level's track
    variances: list[float] = field(default_factory=list)
    thawed_days: int = 0
    plain: bool = False  # it has stood clear of the noise on two days
    named: bool = False
    fitted_size: float = 0.0  # with the days before, of which the level may have followed some
    sudden: bool = True  # else it may yet turn out to be fast dust
    wavered: bool = False  # the last day was back at the old level

    def size(self) -> tuple[float, float]:
        """The move of the latest days and its variance. No single day can decide it."""
        moves, weights = self.moves[-SETTLE_DAYS:], [1 / v for v in self.variances[-SETTLE_DAYS:]]
        mean = sum(m * w for m, w in zip(moves, weights, strict=True)) / sum(weights)
        return median([mean, median(moves), moves[-1]]), 1 / sum(weights)

    def is_steady(self, days: int) -> bool:
        moves, noise = self.moves[-days:], sqrt(median(self.variances[-days:]))
        return len(moves) == days and max(moves) - min(moves) < 0.02 + 4 * noise

    def regained(self) -> float:
        """How far a fall has come back from two days in a row at its deepest, beyond the noise."""
        size, variance = self.size()
        lows = [
            move + sqrt(v + variance) for move, v in zip(self.moves, self.variances, strict=True)
        ]
        return max(size - min(map(max, pairwise(lows)), default=size), 0)

    @property
    def firmness(self) -> float:
        return sum(day.firmness for day in self.days)

    @property
    def proof(self) -> float:
        """The firmness of a rise. One far beyond the noise, or by a logged wash, needs few days."""
        if any(day.washed > 0 for day in self.days):
            return inf
        size, variance = self.size()
        return self.firmness * (3 if size > 10 * sqrt(variance) else 1)

    @property
    def is_dim(self) -> bool:
        """It rests on dull days alone, whose errors have long tails, and is no collapse."""
        return self.firmness < LEAST_FIRMNESS and abs(self.size()[0]) < DEEPEST_DUST
