"""Where the index stands, how noisy it is, and the highest it has lately been."""

from collections import deque
from math import exp, inf, sqrt

from pvdust.engine.index.ramp import FASTEST_DUST

_DRIFT_PER_DAY = 0.003  # the part of a day's change in the log index that no trend foretells
_USUAL_NOISE = 0.015
_LEAST_NOISE = 0.001
_CEILING_DAYS = 400
_LEAST_CLIMB = 0.0007  # a day; the seasons are slower
_PROOF_OF_RISE = 3.5


class Noise:
    """The standard error of a day of variance 1, from the changes between neighbouring days."""

    def __init__(self) -> None:
        self.scale = _USUAL_NOISE
        self._count = 0
        self._last: tuple[int, float, float] | None = None

    def add(self, day: int, value: float, variance: float) -> None:
        last, self._last = self._last, (day, value, variance)
        if last is None or day - last[0] > 4:
            return
        size = abs(value - last[1]) / sqrt(variance + last[2])
        self._count += 1
        # Cut at 2.5 deviations, so that cleanings and faults barely count, a normal error's
        # mean size is 0.79 deviations.
        surprise = min(size / self.scale, 2.5) / 0.79 - 1
        gain = max(1.5 / (self._count + 4), 0.025)
        self.scale = max(self.scale * exp(gain * surprise), _LEAST_NOISE)


class Level:
    """A Kalman filter of the log index, which sinks at the rate that dust has lately shown."""

    def __init__(self, day: int, value: float, variance: float) -> None:
        self.day, self.value, self.variance = day, value, variance
        self.days_seen = 1
        self.rate = self._climb = 0.0
        self._before_rise = value
        self._doubted = 3.0  # sure days that must yet pass before the level counts as a high
        self._unproven = 0.0  # the firmness of days that must yet bear out the last rise
        self._highs: deque[tuple[int, float]] = deque()  # falling from left to right

    def predict(self, day: int) -> tuple[float, float]:
        """The value and its variance. Dust goes on over a gap, but not for certain."""
        gap = day - self.day
        fall = self.rate * min(gap, 30)
        unknown_rate = (0.0007 + 0.004 / self.days_seen) * gap
        return self.value - fall, self.variance + _DRIFT_PER_DAY**2 * gap + (
            fall**2 / 4 + unknown_rate**2
        )

    def update(self, day: int, value: float, variance: float, firmness: float) -> None:
        self._unproven -= firmness
        expected, doubt = self.predict(day)
        change = doubt / (doubt + variance) * (value - expected)
        rate = self.rate - 0.12 * min(change, 0.004) / max(day - self.day, 1)
        self.rate = min(max(rate, 0), FASTEST_DUST)
        self._climb += 0.07 * (expected + change - self.value - self._climb)
        self.day, self.value = day, expected + change
        self.variance = doubt * variance / (doubt + variance)
        self.days_seen += 1
        self._doubted -= min(_DRIFT_PER_DAY**2 / variance + 0.3, 1)
        if self._doubted > 0:
            return
        high = self.value - sqrt(self.variance)
        while self._highs and self._highs[-1][1] <= high:
            self._highs.pop()
        self._highs.append((day, high))
        while self._highs[0][0] < day - _CEILING_DAYS:
            self._highs.popleft()

    def jump(self, day: int, value: float, variance: float, proof: float) -> None:
        if value > self.value:
            self._before_rise, self._doubted = self.predict(day)[0], 2.0
            self._unproven = _PROOF_OF_RISE - proof
        self.day, self.value, self.variance = day, value, variance

    def retract(self, value: float, within: float) -> None:
        """Take back as much of a fresh rise as the index has: wet glass or dull days made it."""
        if self._unproven <= 0:
            return
        if abs(value - self._before_rise) < min(within, self.value - value):
            self.value, self._doubted, self._unproven = self._before_rise, 0.0, 0.0
        elif self._before_rise < value < self.value - within:
            self.value = value

    @property
    def ceiling(self) -> float:
        """The best guess at the clean level."""
        return max(self._highs[0][1] if self._highs else -inf, self.value)

    @property
    def loss(self) -> float:
        """How far the index stands below the clean level."""
        return self.ceiling - self.value

    def creep(self, noise: float) -> float:
        """The daily gain while the index creeps past its best, as under a sensor that dirties."""
        plain = self._climb > max(_LEAST_CLIMB, 0.2 * noise)
        return self._climb if plain and self.value >= self.ceiling else 0.0

    def forget_ceiling(self) -> None:
        self._highs.clear()
