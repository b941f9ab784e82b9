"""What passes between the daily stages: summary, index, soiling, advice."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from pvdust.engine.series import BoolArray, Days, FloatArray

FORECAST_DAYS = 14
QUANTILES = (0.1, 0.5, 0.9)
# Columns of a day: the rain that was forecast, at its dusk, for each following day.
RAIN_FORECAST_COLUMNS = tuple(f"rain_in_{ahead}d_mm" for ahead in range(1, FORECAST_DAYS + 1))


class State(StrEnum):
    """How far a day's soiling ratio can be trusted. Only `ok` may lead to a wash alert."""

    OK = "ok"
    LEARNING = "learning"
    STALE = "stale"
    SNOW = "snow"
    SHADE = "shade"
    CURTAILED = "curtailed"
    CLIPPED = "clipped"
    AGEING = "ageing"
    OUTPUT_FAULT = "output_fault"
    SENSOR_FAULT = "sensor_fault"
    CONFIG_MISMATCH = "config_mismatch"


class Doubts(NamedTuple):
    """What the index cannot prove, and the advice allows for. All are of a logarithm."""

    sensor_doubt: float  # the most loss that a drift of the irradiance sensor may have made
    fall_doubt: float  # the loss that came as suddenly as a fault, but too near the noise to name
    divided_out: float  # of `dust_index`: the faults, drifts and ageing so far


@dataclass(frozen=True, slots=True)
class IndexDays:
    """Consecutive days with their performance index.

    `days` holds the summary's columns, those of Doubts, and:
    performance_index  measured over expected, as published
    dust_index         the same with all that is not dust divided out; NaN if it cannot be
    index_noise        the standard error of `dust_index`, NaN where it is not known
    clean_wh           what a clean, healthy array would have made that day
    cloudless          1 if the day's brightest hours had no cloud
    in_plane           where there is only one such sensor: 1 if declared in-plane, 0 if level
    """

    days: Days
    state: list[State]
    reason: list[str]


@dataclass(frozen=True, slots=True)
class SoilingDays:
    """The dust model's word on each day, from that day and the ones before it."""

    days: Days  # as in IndexDays
    state: list[State]
    reason: list[str]
    ratio: FloatArray  # [day, 0 to FORECAST_DAYS ahead, quantile], if nobody washes
    rate_per_day: FloatArray  # ratio lost per dry day, positive
    cleaned: BoolArray  # a cleaning was seen, logged or not
