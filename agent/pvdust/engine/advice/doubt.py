"""How much of a loss may be something other than dust, short of the proof that names a state.

A wash is first advised only if the rest warrants it. The soiling ratio is left as it is.
"""

from math import hypot
from typing import NamedTuple

import numpy as np

from pvdust.engine.advice.record import season_of
from pvdust.engine.day_state import Doubts
from pvdust.engine.series import Days, FloatArray
from pvdust.engine.sun import YEAR_DAYS

DOUBT_COLUMNS = *Doubts._fields, "cloudless", "in_plane", "from_thermometer"
_STEP_DAYS = 365
_LEAST_STEP = 0.025
_STEP_SETTLING_DAYS = 10
_SKY_DAYS = 25
_ENOUGH_FINE_DAYS = 8
_FASTEST_AGEING = 0.03 / YEAR_DAYS
_AGEING_SHARE = 1 / 3  # of the loss; less is what any dry spell holds
_WARM_SPELL_DAYS = 14
_WARM_SPELL_LOSS = 0.07  # some 18 degrees
_DUST_PER_DAY = 0.002
_UNPROVEN_PLANE_DAYS = 30, 90  # with frequent fine days, and without
_NEARLY_CLEAN = 0.015


class Doubt(NamedTuple):
    loss: float
    rival: str  # what else it may be


def total_doubt(past: Days, tilt_gain: FloatArray) -> Doubt:
    """On the last day, with its chief rival.

    `past` has loss, rate_per_day, maybe_cleaned and DOUBT_COLUMNS. `tilt_gain` is, by season, the
    log of what the array makes over what it would make lying flat.
    """
    drift, fall = (float(np.fmax(past[name][-1], 0)) for name in ("sensor_doubt", "fall_doubt"))
    doubts = (
        Doubt(drift, "an irradiance sensor that has come to read high"),
        Doubt(fall, "a fault, as it came so suddenly"),
        Doubt(_left_of_a_step(past), "what is left of an earlier fault"),
        Doubt(_wrong_plane(past, tilt_gain), "a sensor that is not mounted as declared"),
        Doubt(_warm_spell(past), "warm weather, as there is no thermometer"),
        Doubt(_ageing(past["loss"]), "ageing, as it has come so slowly"),
    )
    # Each is a high guess, and they are seldom all right at once.
    return Doubt(hypot(*(doubt.loss for doubt in doubts)), max(doubts).rival)


def _left_of_a_step(past: Days) -> float:
    """A step is sized against the dust of its day, which a cleaning about then makes unsure.

    So if there may have been one, only the dust that has settled since is counted.
    """
    moves = np.abs(np.diff(past["divided_out"][-_STEP_DAYS:]))[::-1]
    steps = np.flatnonzero(moves > _LEAST_STEP)
    if not len(steps):
        return 0.0
    age = steps[0]
    if not past["maybe_cleaned"][::-1][max(age - 1, 0) : age + _STEP_SETTLING_DAYS].any():
        return 0.0
    left = least_carried(past["loss"][-max(age + 1 - _STEP_SETTLING_DAYS, 1) :], 0)
    left -= min(age, _STEP_SETTLING_DAYS) * past["rate_per_day"][-1]
    return float(np.clip(left, 0, 2 * moves[age]))


def _wrong_plane(past: Days, tilt_gain: FloatArray) -> float:
    """What the sun's course would have done to the index of a sensor in the other plane.

    That takes weeks to recognise at a new site.
    """
    fine_days = (past["cloudless"][-_SKY_DAYS:] > 0).sum()
    if len(past) > _UNPROVEN_PLANE_DAYS[int(fine_days < _ENOUGH_FINE_DAYS)]:
        return 0.0
    planes = past["in_plane"][np.isfinite(past["in_plane"])]
    if not len(planes):
        return 0.0
    last_clean = np.flatnonzero(past["loss"] < _NEARLY_CLEAN).max(initial=0)
    then, now = tilt_gain[season_of(past.day[[last_clean, -1]])]
    return float(np.fmax(then - now if planes[-1] else now - then, 0))


def _warm_spell(past: Days) -> float:
    """Without a thermometer, a loss counts in full once it has outlasted the weather."""
    recent = past.take(slice(-_WARM_SPELL_DAYS, None))
    if not (recent["from_thermometer"] == 0).sum() > (recent["from_thermometer"] == 1).sum():
        return 0.0
    lasting = least_carried(recent["loss"], _DUST_PER_DAY)
    return min(float(recent["loss"][-1]) - lasting, _WARM_SPELL_LOSS)


def _ageing(loss: FloatArray) -> float:
    """The part that has grown no faster than modules can age, and that no cleaning has lifted."""
    slow = min(least_carried(loss, _FASTEST_AGEING), _FASTEST_AGEING * len(loss))
    return slow if slow > _AGEING_SHARE * loss[-1] else 0.0


def least_carried(loss: FloatArray, rate_per_day: float) -> float:
    """The least of these days' losses, each grown at this rate until the last day."""
    return float(np.nanmin(loss[::-1] + rate_per_day * np.arange(len(loss))))
