"""Where the sun stands, when a day ends, and what a cloudless sky gives."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from pvdust.engine.series import DAY_S, FloatArray, IntArray
from pvdust.engine.site import Site

Angle = float | FloatArray

YEAR_DAYS = 365.2425
SOLAR_CONSTANT_W_M2 = 1366.1
DUSK_ELEVATION_DEG = -3.0
_COLDEST_DAY = 15  # of the northern year
_J2000_S = 946_728_000
_S_PER_DEG = DAY_S / 360


@dataclass(frozen=True, slots=True)
class Sun:
    """The sun at a number of times. The elevation is geometric: without refraction."""

    elevation_deg: FloatArray
    azimuth_deg: FloatArray  # clockwise from north
    hour_angle_deg: FloatArray  # 0 at solar noon, negative before it
    extra_w_m2: FloatArray  # above the air, facing the sun
    east: FloatArray  # the unit vector toward the sun
    north: FloatArray
    up: FloatArray  # the cosine of the zenith angle

    def cos_incidence(self, tilt_deg: Angle, azimuth_deg: Angle) -> FloatArray:
        """Cosine of the angle between the sun and a plane's normal; negative behind the plane."""
        tilt, azimuth = np.radians(tilt_deg), np.radians(azimuth_deg)
        level = np.sin(azimuth) * self.east + np.cos(azimuth) * self.north
        return np.asarray(np.sin(tilt) * level + np.cos(tilt) * self.up)


@dataclass(frozen=True, slots=True)
class Sky:
    """Global horizontal, direct normal and diffuse horizontal irradiance."""

    ghi_w_m2: FloatArray
    dni_w_m2: FloatArray
    dhi_w_m2: FloatArray


def _orbit(time_s: FloatArray | IntArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Declination in radians, the equation of time in degrees, and the distance in AU.

    The Astronomical Almanac's series, after Michalsky (1988), doi:10.1016/0038-092X(88)90045-X.
    Good to 0.01 degrees from 1950 to 2050, and degrades slowly outside.
    """
    days = (time_s - _J2000_S) / DAY_S
    mean_longitude = 280.460 + 0.9856474 * days
    anomaly = np.radians(357.528 + 0.9856003 * days)
    sin_anomaly, cos_anomaly = np.sin(anomaly), np.cos(anomaly)
    longitude = np.radians(mean_longitude + sin_anomaly * (1.915 + 0.040 * cos_anomaly))
    obliquity = np.radians(23.439 - 4e-7 * days)
    sin_longitude = np.sin(longitude)
    ascension = np.degrees(np.arctan2(np.cos(obliquity) * sin_longitude, np.cos(longitude)))
    equation_deg = (mean_longitude - ascension + 180) % 360 - 180
    distance = 1.00014 - 0.01671 * cos_anomaly - 0.00014 * (2 * cos_anomaly**2 - 1)
    return np.arcsin(np.sin(obliquity) * sin_longitude), equation_deg, distance


def sun_position(site: Site, time_s: FloatArray | IntArray) -> Sun:
    declination, equation_deg, distance = _orbit(time_s)
    hour_angle_deg = (time_s % DAY_S / _S_PER_DEG + site.longitude + equation_deg) % 360 - 180
    hour_angle, latitude = np.radians(hour_angle_deg), np.radians(site.latitude)
    polar, cos_declination = np.sin(declination), np.cos(declination)
    meridian = cos_declination * np.cos(hour_angle)
    east = -cos_declination * np.sin(hour_angle)
    north = np.cos(latitude) * polar - np.sin(latitude) * meridian
    up = np.clip(np.sin(latitude) * polar + np.cos(latitude) * meridian, -1, 1)
    return Sun(
        elevation_deg=np.degrees(np.arcsin(up)),
        azimuth_deg=np.degrees(np.arctan2(east, north)) % 360,
        hour_angle_deg=hour_angle_deg,
        extra_w_m2=SOLAR_CONSTANT_W_M2 / distance**2,
        east=east,
        north=north,
        up=up,
    )


def _mean_noon_s(site: Site) -> float:
    """Mean solar noon of day 0. Near the date line the calendar runs a day off the longitude."""
    offset = site.zone.utcoffset(datetime(2025, 1, 1, tzinfo=site.zone)) or timedelta()
    solar_s = site.longitude * _S_PER_DEG
    return DAY_S / 2 - solar_s + DAY_S * round((solar_s - offset.total_seconds()) / DAY_S)


def noon_s(site: Site, days: IntArray) -> FloatArray:
    """Solar noon of each local date."""
    mean_s = days * float(DAY_S) + _mean_noon_s(site)
    return mean_s - _orbit(mean_s)[1] * _S_PER_DEG


def dusk_s(site: Site, days: IntArray) -> IntArray:
    """When each day ends and the next begins: as the sun sinks below DUSK_ELEVATION_DEG.

    In polar night that is an hour after noon, and under the midnight sun it is solar midnight.
    """
    noon = noon_s(site, days)
    declination, latitude = _orbit(noon + DAY_S / 4)[0], np.radians(site.latitude)
    cosine = (np.sin(np.radians(DUSK_ELEVATION_DEG)) - np.sin(latitude) * np.sin(declination)) / (
        np.cos(latitude) * np.cos(declination)
    )
    half_day_s = np.degrees(np.arccos(np.clip(cosine, -1, 1))) * _S_PER_DEG
    return np.asarray(np.rint(noon + np.maximum(half_day_s, 3600)), np.int64)


def day_at(site: Site, time_s: FloatArray | IntArray) -> IntArray:
    """The day that holds each time: dusk_s(day - 1) <= time_s < dusk_s(day)."""
    last_noon = np.floor((time_s - _mean_noon_s(site)) / DAY_S).astype(np.int64)
    days, rows = np.unique(last_noon, return_inverse=True)
    return np.asarray(last_noon + (time_s >= dusk_s(site, days)[rows]), np.int64)


def winter(site: Site, time_s: FloatArray | IntArray) -> FloatArray:
    """1 in the site's coldest weeks and -1 in its warmest, fading out below 40° of latitude."""
    years = (time_s / DAY_S - _COLDEST_DAY) / YEAR_DAYS
    return np.asarray(np.cos(2 * np.pi * years) * np.clip(site.latitude / 40, -1, 1))


def air_mass(sun: Sun) -> FloatArray:
    """Relative air mass, held at its horizon value at night.

    Kasten and Young (1989), doi:10.1364/AO.28.004735.
    """
    elevation_deg = np.maximum(sun.elevation_deg, 0)
    return np.asarray(1 / (np.maximum(sun.up, 0) + 0.50572 * (6.07995 + elevation_deg) ** -1.6364))


def clear_sky(site: Site, sun: Sun, turbidity: float = 3.0) -> Sky:
    """A cloudless sky of this Linke turbidity; zero at night.

    Ineichen and Perez (2002), doi:10.1016/S0038-092X(02)00045-2. Its altitude terms were fitted
    on lower ground, so they are held above 2,500 m, past which they would outshine space.
    """
    height_m = min(site.altitude_m, 2500.0)
    mass = air_mass(sun) * (1 - 2.25577e-5 * site.altitude_m) ** 5.25588
    thin_air, thin_haze = np.exp(-height_m / 8000), np.exp(-height_m / 1250)
    up = np.maximum(sun.up, 0)
    depth = (3.92e-5 * height_m + 0.0387) * (thin_air + thin_haze * (turbidity - 1))
    facing_w_m2 = (5.09e-5 * height_m + 0.868) * sun.extra_w_m2 * np.exp(-depth * mass)
    beam_w_m2 = (0.664 + 0.163 / thin_air) * sun.extra_w_m2 * np.exp(-0.09 * mass * (turbidity - 1))
    beam_share = 1 - (0.1 - 0.2 * np.exp(-turbidity)) / (0.1 + 0.882 / thin_air)
    dni_w_m2 = np.minimum(beam_w_m2, facing_w_m2 * beam_share) * (up > 0)
    return Sky(facing_w_m2 * up, dni_w_m2, (facing_w_m2 - dni_w_m2) * up)
