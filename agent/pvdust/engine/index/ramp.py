"""Whether the index fell at a stroke, as in a fault, or day by day, as under heavy dust."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pvdust.engine.series import FloatArray

FASTEST_DUST = 0.02  # a day, in the log index
_UNSEEN_DUST = 0.003  # a day, beyond the usual rate
_LONGEST_GAP_DAYS = 4
_DECISIVE = 4.0  # a difference of chi-squares
_WORST_FIT = 4.0  # chi-square a day


class Fall(NamedTuple):
    """It is neither gradual nor sudden while the days fit both."""

    gradual: bool
    sudden: bool
    rate_per_day: float  # if it is gradual
    size: float  # if it is sudden; negative
    variance: float  # of the size
    first_row: int  # after the step


def shape_of_fall(days: Sequence[tuple[int, float, float]], usual_rate: float) -> Fall:
    """Fit a step and a ramp to days, each given as its number, log index and variance."""
    day, value, variance = np.array(days).T
    value = value + usual_rate * (day - day[0])
    weight = 1 / (variance + 0.003**2)
    since = day - day[:-1, None]  # [start, day]
    # Fast dust has to be seen falling. Across a gap, any fault would fit it.
    gap_follows = np.maximum.accumulate(np.diff(day)[::-1])[::-1] > _LONGEST_GAP_DAYS
    steepest = np.where(gap_follows, _UNSEEN_DUST, FASTEST_DUST - usual_rate)
    sizes, step_misfit = _fit(1.0 * (since > 0), value, weight, np.inf)
    rates, ramp_misfit = _fit(np.maximum(since, 0), value, weight, steepest)
    best = ramp_misfit.argmin()
    first_row = int(step_misfit.argmin()) + 1
    step, ramp = float(step_misfit.min()), float(ramp_misfit[best])
    return Fall(
        gradual=ramp < min(step - _DECISIVE, 0.7 * step, _WORST_FIT * len(day)),
        sudden=step < ramp - _DECISIVE,
        rate_per_day=usual_rate + float(rates[best]),
        size=-float(sizes[first_row - 1]),
        variance=float(1 / weight[:first_row].sum() + 1 / weight[first_row:].sum()),
        first_row=first_row,
    )


def _fit(
    shapes: FloatArray, value: FloatArray, weight: FloatArray, steepest: FloatArray | float
) -> tuple[FloatArray, FloatArray]:
    """How far the values fall with each shape, and the misfit, in which outliers count less."""
    share = weight / weight.sum()
    shapes, value = shapes - (shapes @ share)[:, None], value - value @ share
    fall = np.clip(-(shapes * value) @ weight / (shapes**2 @ weight), 0, steepest)
    squares = (value + fall[:, None] * shapes) ** 2 * weight
    return fall, (8 * (np.sqrt(1 + squares / 4) - 1)).sum(axis=1)
