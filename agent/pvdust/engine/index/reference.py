"""What the irradiance sensor is held against: a clear sky, or a second sensor.

One robust Kalman filter (Masreliez, 1975) follows the log of the sensor over its reference for
many stories at once. Each story has its own mean, and all share one covariance.
"""

from dataclasses import dataclass
from math import cos, inf, isnan, pi, sin

import numpy as np

from pvdust.engine.index.evidence import Evidence
from pvdust.engine.series import FloatArray
from pvdust.engine.sun import YEAR_DAYS

# reading = GAIN + SPELL + terms of the weather and the season + the day's error
GAIN, SPELL, WARMTH, SEASON, SEASON_AHEAD = range(5)
SIZE = 5
_TURN_PER_DAY = 2 * pi / YEAR_DAYS
_UNKNOWN_GAIN = 0.1
_NONSENSE = 0.02  # the density of readings that tell nothing, as from a covered sensor
_USUAL_WEIGHT_DAYS = 15.0


@dataclass(frozen=True, slots=True)
class Habits:
    """Sizes are of a logarithm, and spreads are standard deviations."""

    column: str
    errors: tuple[tuple[float, float], ...]  # each kind of day: its mean and spread
    shares: tuple[tuple[float, ...], ...]  # of those kinds, on broken and on cloudless days
    spell: float  # of weather that lasts for weeks
    spell_days: float
    wander: float  # a day
    per_10_c: tuple[float, float]  # and its spread among sites
    season: float
    least_jump: float = inf  # of the reference itself


# Days are clear, hazy, cloudy or freaks. Warm air holds more water, which dims the sun.
CLEAR_SKY = Habits(
    "over_clear",
    errors=((0.0, 0.014), (-0.04, 0.03), (-0.15, 0.09), (0.02, 0.07)),
    shares=((0.22, 0.28, 0.42, 0.08), (0.62, 0.28, 0.08, 0.02)),
    spell=0.012,
    spell_days=12.0,
    wander=0.0005,
    per_10_c=(-0.02, 0.015),
    season=0.012,
)
OTHER_SENSOR = Habits(
    "over_other",
    errors=((0.0, 0.005), (0.0, 0.015), (0.0, 0.06)),
    shares=((0.4, 0.5, 0.1), (0.7, 0.27, 0.03)),
    spell=0.006,
    spell_days=20.0,
    wander=0.0006,
    per_10_c=(0.0, 0.003),
    season=0.015,
    least_jump=0.03,
)


class Reference:
    """The means, [story, entry], are the caller's and are changed in place. Nothing else is, so
    a shallow copy can be used for a trial."""

    def __init__(self, habits: Habits) -> None:
        self._habits = habits
        spreads = _UNKNOWN_GAIN, habits.spell, habits.per_10_c[1], habits.season, habits.season
        self._covariance = np.diag(np.square(spreads))
        self._counts = _USUAL_WEIGHT_DAYS * np.array(habits.shares)
        self._bias, self._spread = np.array(habits.errors).T[..., None]
        self._miss = 0.0

    def wait(self, means: FloatArray, days: int) -> None:
        kept = np.ones(SIZE)
        kept[SPELL] = np.exp(-days / self._habits.spell_days)
        means[:, SPELL] *= kept[SPELL]
        added = np.zeros(SIZE)
        added[GAIN] = days * self._habits.wander**2
        added[SPELL] = (1 - kept[SPELL] ** 2) * self._habits.spell**2
        self._covariance = self._covariance * np.outer(kept, kept) + np.diag(added)

    def unsettle(self, size: float) -> None:
        """The gain may have jumped by about this much."""
        self._covariance = self._covariance + np.diag(size**2 * (np.arange(SIZE) == GAIN))

    def observe(
        self, means: FloatArray, chance: FloatArray, today: Evidence, *, calm: bool
    ) -> FloatArray:
        """How likely each story makes the day's reading. `calm`: the index has made no step."""
        if isnan(reading := getattr(today, self._habits.column)):
            return np.ones(len(means))
        warmth, turn = (today.dawn_c - 10) / 10, _TURN_PER_DAY * today.day
        terms = np.array([1, 1, warmth, cos(turn), sin(turn)])
        miss = reading - self._habits.per_10_c[0] * warmth - means @ terms
        if calm:
            self._note_miss(float(chance @ miss))
        pull, sort = self._covariance @ terms, int(today.cloudless)
        precision = 1 / (terms @ pull + self._spread**2)
        error = miss - self._bias
        slope = error * precision  # [kind of day, story]
        shares = self._counts[sort, :, None] / self._counts[sort].sum()
        density = shares * np.sqrt(precision) * np.exp(-error * slope / 2)
        likelihood = density.sum(axis=0) + _NONSENSE
        density /= likelihood
        score = (density * slope).sum(axis=0)
        after = chance * likelihood / (chance @ likelihood)
        information = ((density * (precision - slope**2)).sum(axis=0) + score**2) @ after
        means += np.outer(score, pull)
        information = max(information, -0.5 / (terms @ pull))
        self._covariance = self._covariance - information * np.outer(pull, pull)
        self._counts = self._counts + np.outer(np.arange(2) == sort, density @ after)
        return np.asarray(likelihood)

    def _note_miss(self, miss: float) -> None:
        """A jump that lasts while the index is calm is the reference's own."""
        last, self._miss = self._miss, miss
        if min(abs(last), abs(miss)) > self._habits.least_jump and last * miss > 0:
            self.unsettle(miss)
