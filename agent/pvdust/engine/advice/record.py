"""What an array's own past says of the year ahead: rain, dust and yield, by season."""

from dataclasses import dataclass

import numpy as np

from pvdust.engine.day_state import RAIN_FORECAST_COLUMNS
from pvdust.engine.physics import ac_power_w, dc_power_w, fill, transpose
from pvdust.engine.rain import share_removed
from pvdust.engine.series import DAY_S, Days, FloatArray, IntArray
from pvdust.engine.site import Array, Site
from pvdust.engine.sun import YEAR_DAYS, clear_sky, sun_position

# A day's weather leaves all, half or none of the dust. Chances come in this order.
DUST_LEFT = np.array([1.0, 0.5, 0.0])

_SEASONS = 73
_SEASON_DAYS = YEAR_DAYS / _SEASONS
_SEASON_WIDTH_DAYS = 18.0
_APART = np.abs(np.subtract.outer(np.arange(_SEASONS), np.arange(_SEASONS)))
_APART_DAYS = np.minimum(_APART, _SEASONS - _APART) * _SEASON_DAYS

# What is assumed of a site before it has a record, and how many days of record that is worth.
_USUAL_CHANCES = np.array([0.96, 0.02, 0.02])
_USUAL_RATE_PER_DAY = 0.001
_USUAL_SHARE_OF_CLEAR_SKY = 0.7
_USUAL_WEIGHT_DAYS = 20.0
_SEASON_WEIGHT_DAYS = 10.0
_RATE_WEIGHT_DAYS = 5.0
_RATE_DAYS = 730
_PLAIN_LOSS = 0.04
# The trust in a rain forecast, by its lead, and how many forecast rains that is worth.
_USUAL_TRUST = 0.9 ** np.arange(1, len(RAIN_FORECAST_COLUMNS) + 1)
_TRUST_WEIGHT_RAINS = 5.0

# The rain that takes off half the dust differs widely between sites, so it is learned.
_HALF_CLEAN_MM = np.array([1.0, 2.0, 3.0, 5.0, 8.0, 13.0, 21.0, 55.0])
USUAL_HALF_CLEAN_MM = 3.0
_LOSS_NOISE = 0.01


@dataclass(frozen=True, slots=True)
class SiteRecord:
    """Index the tables over seasons with `season_of`."""

    chances: FloatArray  # [season, outcome], as in DUST_LEFT
    clean_wh: FloatArray  # [season]; NaN where the yield is not known
    rate_per_day: float
    half_clean_mm: float
    forecast_trust: FloatArray  # [days ahead - 1]: the weight of a rain forecast against `chances`


def season_of(days: IntArray) -> IntArray:
    return (days % YEAR_DAYS / _SEASON_DAYS).astype(np.int64)


def chances_of(removed: FloatArray) -> FloatArray:
    """Each share as a mix of the outcomes in DUST_LEFT, with the same mean."""
    return np.asarray(np.maximum(1 - 2 * np.abs(1 - removed[:, None] - DUST_LEFT), 0))


def removed_by_nature(rain_mm: FloatArray, cleaned: FloatArray, half_clean_mm: float) -> FloatArray:
    """From the gauge, or without one from the cleanings that nobody logged. NaN if unknown."""
    return fill(share_removed(rain_mm, half_clean_mm), cleaned)


def clear_sky_wh(site: Site | None, array: Array | None) -> FloatArray:
    """What the array makes on a cloudless day of each season; NaN if it is not described."""
    if site is None or array is None:
        return np.full(_SEASONS, np.nan)
    days = np.rint((np.arange(_SEASONS) + 0.5) * _SEASON_DAYS)
    sun = sun_position(site, np.add.outer(days * DAY_S, np.arange(0.0, DAY_S, 3600)))
    poa_w_m2 = transpose(sun, clear_sky(site, sun), array.tilt_deg, array.azimuth_deg).poa_w_m2
    hourly_w = ac_power_w(array, dc_power_w(array, poa_w_m2, np.array(40.0)))
    return np.asarray(np.maximum(hourly_w.sum(axis=1), array.rated_dc_w / 100))  # polar night


def learn_record(past: Days, clear_wh: FloatArray) -> SiteRecord:
    """`past` has loss, rate_per_day, clean_wh, rain_mm, washed, cleaned and rain forecasts."""
    season = season_of(past.day)
    half_clean_mm = _half_clean_mm(past)
    removed = removed_by_nature(past["rain_mm"], past["cleaned"], half_clean_mm)
    chances = np.column_stack(
        [
            _by_season(season, seen, _shrunk_mean(seen, usual))
            for seen, usual in zip(chances_of(removed).T, _USUAL_CHANCES, strict=True)
        ]
    )
    # The sun's course is known beforehand; only the share of it that arrives has to be learned.
    shape = fill(clear_wh, 1.0)
    share = past["clean_wh"] / shape[season]
    overall = _USUAL_SHARE_OF_CLEAR_SKY if np.isfinite(clear_wh[0]) else np.nan
    if np.isfinite(share).any():
        overall = float(np.nanmean(share))
    return SiteRecord(
        chances=chances,
        clean_wh=shape * _by_season(season, share, overall),
        rate_per_day=_rate_per_day(past.take(slice(-_RATE_DAYS, None))),
        half_clean_mm=half_clean_mm,
        forecast_trust=_trust(past, half_clean_mm, (chances @ (1 - DUST_LEFT))[season]),
    )


def _shrunk_mean(values: FloatArray, usual: float) -> float:
    known = values[np.isfinite(values)]
    return float((known.sum() + usual * _USUAL_WEIGHT_DAYS) / (len(known) + _USUAL_WEIGHT_DAYS))


def _rate_per_day(past: Days) -> float:
    """Days with dust on the glass count most: between showers its rate can hardly be seen."""
    weight = np.clip(past["loss"] / _PLAIN_LOSS, 0.1, 1)
    known = np.isfinite(weight + past["rate_per_day"])
    total = weight[known] @ past["rate_per_day"][known] + _USUAL_RATE_PER_DAY * _RATE_WEIGHT_DAYS
    return float(total / (weight[known].sum() + _RATE_WEIGHT_DAYS))


def _by_season(season: IntArray, values: FloatArray, overall: float) -> FloatArray:
    """The mean around each season, which falls back on `overall` where few days were seen."""
    known = np.isfinite(values)
    nearness = np.exp(-0.5 * (_APART_DAYS / _SEASON_WIDTH_DAYS) ** 2)
    total = nearness @ np.bincount(season[known], values[known], _SEASONS)
    count = nearness @ np.bincount(season[known], minlength=_SEASONS)
    return np.asarray((total + overall * _SEASON_WEIGHT_DAYS) / (count + _SEASON_WEIGHT_DAYS))


def _half_clean_mm(past: Days) -> float:
    """The rain scale that best explains how the loss fell across each wet day and the next two."""
    rain_mm, loss, washed = fill(past["rain_mm"], 0.0), past["loss"], past["washed"] > 0
    wet = np.flatnonzero(rain_mm[1:-2] > 0.2) + 1
    span = wet[:, None] + np.arange(3)
    left = (1 - share_removed(rain_mm[span], _HALF_CLEAN_MM[:, None, None])).prod(axis=2)
    miss = (loss[wet + 2] - loss[wet - 1] * left)[:, ~washed[span].any(axis=1)]
    surprise = np.nansum(np.log1p((miss / _LOSS_NOISE) ** 2), axis=1)
    surprise += np.log(_HALF_CLEAN_MM / USUAL_HALF_CLEAN_MM) ** 2
    return float(_HALF_CLEAN_MM[surprise.argmin()])


def _trust(past: Days, half_clean_mm: float, usual: FloatArray) -> FloatArray:
    """For each lead, the slope of the rain that fell on the rain that was forecast."""
    trust = _USUAL_TRUST.copy()
    fell = share_removed(past["rain_mm"], half_clean_mm) - usual
    for ahead, name in enumerate(RAIN_FORECAST_COLUMNS, 1):
        if name in past.columns:
            told = share_removed(past[name][:-ahead], half_clean_mm) - usual[ahead:]
            known = np.isfinite(told + fell[ahead:])
            agreement = told[known] @ fell[ahead:][known] + _TRUST_WEIGHT_RAINS * trust[ahead - 1]
            trust[ahead - 1] = agreement / (told[known] @ told[known] + _TRUST_WEIGHT_RAINS)
    return np.clip(trust, 0, 1)
