"""The stored hourly profiles, laid beside the physical model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Self

import numpy as np

from pvdust.engine.day_summary import HOURS, PROFILE_COLUMNS
from pvdust.engine.groups import Groups, only
from pvdust.engine.physics import INVERTER_EFFICIENCY, expose, fill, glass_transmission
from pvdust.engine.series import BoolArray, Days, FloatArray, IntArray, Samples
from pvdust.engine.site import Array, Site
from pvdust.engine.sun import air_mass, noon_s, sun_position

# What biases the index, with the usual size of each coefficient and its spread among sites.
TERMS = {
    "light": (0.01, 0.03),
    "low_light": (-0.015, 0.02),
    "heat": (0.0, 0.01),  # per 10 degrees
    "beam": (-0.01, 0.04),
    "angle": (0.0, 0.15),
    # Silicon likes the red light of a low sun. Within a day that is hard to tell from the angle,
    # yet only this term follows the seasons, so it is held close.
    "air_mass": (0.02, 0.003),
    "afternoon": (0.0, 0.05),
}
_CLOUDLESS_RANGE = 0.035
_OVERCAST = -0.35


class Source(IntEnum):
    POA = 1
    AC = 2
    MODULE_TEMP = 4
    THERMOMETER = 8  # of the modules or of the air


@dataclass(frozen=True, slots=True)
class Table:
    """Arrays that share their first axis, the day."""

    def __getitem__(self, rows: slice | BoolArray | IntArray) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    def in_precision(self, kind: type[np.floating]) -> Self:
        arrays = (getattr(self, f.name) for f in fields(self))
        return type(self)(*(a.astype(kind) if a.dtype.kind == "f" else a.copy() for a in arrays))

    def __add__(self, later: Self) -> Self:
        return self.concat([self, later])

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True, slots=True)
class Profiles(Table):
    """What was measured, as [day, hour]; NaN for an hour without trustworthy samples."""

    time_s: IntArray
    weight_h: FloatArray
    power_w: FloatArray
    poa_w_m2: FloatArray  # NaN all day if it was missing for most of it
    ghi_w_m2: FloatArray
    module_temp_c: FloatArray
    day: IntArray
    midday_h: FloatArray
    lit_h: FloatArray
    step_h: FloatArray
    roughness: FloatArray
    humidity_pct: FloatArray
    maybe_cleaned: BoolArray
    source: IntArray  # which sensors the day's index rests on, as a sum of Source

    @property
    def has_poa(self) -> BoolArray:
        return np.asarray(self.source & Source.POA > 0)


def read_profiles(site: Site, days: Days) -> Profiles:
    weight_h, at_h, power_w, poa, ghi, temp_c = (
        np.stack([days[column] for column in columns], axis=1)
        for columns in PROFILE_COLUMNS.values()
    )
    has_poa = 2 * (poa > 0).sum(axis=1) > (power_w > 0).sum(axis=1)
    return Profiles(
        time_s=np.rint(noon_s(site, days.day)[:, None] + 3600 * fill(at_h, 0)).astype(np.int64),
        weight_h=weight_h,
        power_w=power_w,
        poa_w_m2=only(has_poa[:, None], poa),
        ghi_w_m2=ghi,
        module_temp_c=temp_c,
        day=days.day,
        midday_h=days["midday_h"],
        lit_h=days["lit_h"],
        step_h=days["step_h"],
        roughness=days["roughness"],
        humidity_pct=days["humidity_pct"],
        maybe_cleaned=(days["rain_mm"] >= 1) | (days["washed"] > 0),
        source=Source.POA * has_poa
        + Source.AC * (days["from_ac"] > 0)
        + Source.MODULE_TEMP * (days["from_module_temp"] > 0)
        + Source.THERMOMETER * (days["from_thermometer"] > 0),
    )


@dataclass(frozen=True, slots=True)
class Layout:
    """How the array and its sensor are taken to stand."""

    array: Array
    ghi_is_tilted: bool = False
    poa_is_level: bool = False
    clock_ahead_s: int = 0


@dataclass(frozen=True, slots=True)
class Hours(Table):
    """As [day, hour]; zero where the weight is."""

    weight: FloatArray  # 1 for an hour of steady full sun
    log_ratio: FloatArray  # measured over expected power
    expected_wh: FloatArray
    beam_share: FloatArray
    terms: FloatArray  # [day, hour, term]
    over_clear: FloatArray  # [day]: log of the irradiance over a clear sky's, at its brightest
    cloudless: BoolArray  # [day]: the three brightest hours agree, as clouds would not
    over_other: FloatArray  # [day]: the same over the second sensor's, on sunny days


def model_hours(site: Site, layout: Layout, profiles: Profiles) -> Hours:
    poa, ghi = profiles.poa_w_m2, profiles.ghi_w_m2
    has_poa, absent = profiles.has_poa[:, None], np.full_like(poa, np.nan)
    if layout.ghi_is_tilted:
        poa, ghi = np.where(has_poa, poa, ghi), only(has_poa, ghi)
    if layout.poa_is_level:
        poa, ghi = absent, np.where(has_poa, poa, ghi)
    in_plane = np.asarray((poa > 0).any(axis=1))
    read = np.where(in_plane[:, None], poa, ghi)
    there = (read > 0) & (profiles.power_w > 0) & (profiles.weight_h > 0)

    def spread(values: FloatArray) -> FloatArray:
        table = np.zeros((len(there), HOURS, *values.shape[1:]))
        table[there] = values
        return table

    time_s = profiles.time_s[there] - layout.clock_ahead_s
    sun = sun_position(site, time_s)
    columns = {"poa_w_m2": poa, "ghi_w_m2": ghi, "module_temp_c": profiles.module_temp_c}
    samples = Samples(time_s, {name: c[there] for name, c in columns.items()})
    seen = expose(site, layout.array, samples, sun)
    light, beam = np.log(seen.poa_w_m2 / 1000), seen.beam_share
    expected_w = seen.dc_w * INVERTER_EFFICIENCY
    terms = {
        "light": light,
        "low_light": light**2,
        "heat": (seen.cell_temp_c - 40) / 10,
        "beam": beam - 0.8,
        "angle": beam * (1 - glass_transmission(seen.cos_incidence, 0.25)),
        "air_mass": np.log(np.minimum(air_mass(sun), 10) / 1.5),
        "afternoon": beam * np.sin(np.radians(sun.hour_angle_deg)),
    }
    # Models and sensors are at their worst in weak light, and with the sun low or grazing.
    facing = 1 - beam * np.clip((0.7 - seen.cos_incidence) / 0.4, 0, 1)
    high = np.clip((sun.elevation_deg - 6) / 14, 0, 1)
    bright = np.clip((seen.poa_w_m2 - 60) / 740, 0, 1)
    weight = spread(np.sqrt(np.minimum(profiles.weight_h[there], 1)) * bright * facing * high)

    # The sensor is held against the clear sky in its own plane, in the hours around its peak.
    clear_w_m2 = np.where(np.isnan(samples["poa_w_m2"]), seen.clear_ghi_w_m2, seen.clear_poa_w_m2)
    clear = spread(clear_w_m2 * (sun.elevation_deg > 12))
    core = (clear > 0.7 * clear.max(axis=1, keepdims=True)) & (profiles.weight_h > 0.4)
    high, middle, low = -np.sort(-np.log(read / only(core, clear)), axis=1)[:, :3].T
    cloudless = high - low < _CLOUDLESS_RANGE
    over_clear = np.where(cloudless, middle, high - _CLOUDLESS_RANGE / 3)
    other = spread(seen.transposed_w_m2)
    over_other = np.log(poa / only(core & (read > 0.8 * clear) & (other > 0), other))

    return Hours(
        weight=weight,
        log_ratio=spread(np.log(profiles.power_w[there] / expected_w)),
        expected_wh=spread(expected_w * profiles.weight_h[there]) * (weight > 0),
        beam_share=spread(beam),
        terms=spread(np.stack([terms[name] for name in TERMS], axis=1)),
        over_clear=only(over_clear > _OVERCAST, over_clear),
        cloudless=cloudless & (over_clear > _OVERCAST),
        over_other=_if_agreed(over_other),
    )


def _if_agreed(over_other: FloatArray) -> FloatArray:
    """The median of each day's hours, if there are three."""
    days = Groups(np.arange(over_other.size) // HOURS, len(over_other))
    values = over_other.ravel()
    return only(days.count(~np.isnan(values)) >= 3, days.median(values))


def performance_index(hours: Hours) -> FloatArray:
    """Measured over expected energy in each day's trustworthy hours."""
    expected_wh = hours.expected_wh.sum(axis=1)
    measured_wh = (hours.expected_wh * np.exp(hours.log_ratio)).sum(axis=1)
    return np.asarray(measured_wh / only(expected_wh > 0, expected_wh))
