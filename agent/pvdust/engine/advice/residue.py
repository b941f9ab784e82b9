"""Two losses that the soiling ratio gets wrong: what rain leaves, and what a wash leaves."""

import numpy as np

from pvdust.engine.series import Days, FloatArray
from pvdust.engine.sun import YEAR_DAYS

_BLOCK_DAYS = 20
_MOST_BLOCKS = 90
_BLOCK_NOISE = 0.012  # a model's error lasts for weeks, so more days do not average it out
# Beliefs about the log of the clean level, as (mean, standard deviation): its height, its ageing
# per year, two seasonal terms, and the share of all settled dust that stays on through rain.
_PRIOR = np.array([(0, 1), (0.008, 0.007), (0, 0.02), (0, 0.02), (0, 0.04)])
_CAUTION = 0.5  # standard errors that are taken off that share

_AFTER_WASH = slice(2, 7)  # the days that show what a wash has left
_FAILED_SHARE = 0.6  # of the loss before it


def left_by_rain(past: Days) -> float:
    """Dirt that only a wash removes. The soiling ratio takes it for ageing.

    Ageing goes on through a wash. This grows with the dust that has settled since the last wash,
    and is gone after the next. `past` has log_clean_level, rate_per_day and washed.
    """
    if len(past) < YEAR_DAYS:
        return 0.0
    settled = np.nancumsum(past["rate_per_day"])
    settled -= np.maximum.accumulate(settled * (past["washed"] > 0))
    years = (past.day - past.day[0]) / YEAR_DAYS
    turn = 2 * np.pi * years
    columns = past["log_clean_level"], turn**0, -years, np.sin(turn), np.cos(turn), -settled
    means = _block_means(np.column_stack(columns))
    if not len(means):
        return 0.0
    level, terms = means[:, 0], means[:, 1:] / _BLOCK_NOISE
    mean, weight = _PRIOR[:, 0], _PRIOR[:, 1] ** -2
    covariance = np.linalg.inv(terms.T @ terms + np.diag(weight))
    fit = covariance @ (terms.T @ level / _BLOCK_NOISE + weight * mean)
    sure_share = fit[-1] - _CAUTION * np.sqrt(covariance[-1, -1])
    # After a wash that nobody logged, the level is back up, whatever the fit says.
    return max(float(min(sure_share * settled[-1], level.max() - level[-1])), 0.0)


def left_by_wash(loss: FloatArray, washed: FloatArray, rate_per_day: float) -> float:
    """The part of the last day's loss that outlived a logged wash, and so would outlive another."""
    washes = np.flatnonzero(washed[1:] > 0)
    if not len(washes):
        return 0.0
    before, since = loss[washes[-1]], loss[washes[-1] + 1 :]
    after = since[_AFTER_WASH][np.isfinite(since[_AFTER_WASH])]
    if not len(after):
        return 0.0
    left = float(np.median(after)) - _AFTER_WASH.stop * rate_per_day
    if not left > _FAILED_SHARE * before:
        return 0.0
    return max(float(np.nanmin([left, since[-1], *since[_AFTER_WASH.stop :]])), 0.0)


def _block_means(table: FloatArray) -> FloatArray:
    """The latest blocks of days, each as the mean of its whole rows if it has a few."""
    count = min(len(table) // _BLOCK_DAYS, _MOST_BLOCKS)
    blocks = table[-count * _BLOCK_DAYS :].reshape(count, _BLOCK_DAYS, -1)
    whole = np.isfinite(blocks).all(axis=2, keepdims=True)
    rows = whole.sum(axis=1)
    means = np.where(whole, blocks, 0).sum(axis=1) / np.maximum(rows, 1)
    return np.asarray(means[rows[:, 0] >= _BLOCK_DAYS / 4])
