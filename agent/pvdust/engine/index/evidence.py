"""What one day tells, and the word on it."""

from math import nan
from typing import NamedTuple

from pvdust.engine.day_state import State
from pvdust.engine.rain import CLEANING_MM

GIVEN = -1  # the source of an index that came as such, with no samples


class Evidence(NamedTuple):
    """NaN is unknown, and every comparison with it is false."""

    day: int
    log_index: float
    variance: float  # of log_index, up to a factor that is learned
    source: float  # which sensors it rests on
    sensor: float  # a number for the irradiance sensor, and for how it is taken to stand
    over_clear: float  # the log of the irradiance over a clear sky's, at its brightest
    cloudless: float  # 1 if the brightest hours agree
    over_other: float  # the log of the irradiance over the second sensor's
    dawn_c: float  # the day's lowest temperature, or else what the season usually has
    shade_share: float
    # From here on, columns of the day's summary.
    rain_mm: float
    washed: float
    air_temp_c: float
    coldest_c: float
    humidity_pct: float
    wind_m_s: float
    strongest_wind_m_s: float
    insolation_wh_m2: float
    coverage: float
    sensor_share: float
    curtailed_share: float
    outage_share: float
    stopped_share: float
    capped_share: float
    cap_w: float

    @property
    def firmness(self) -> float:
        """About 1 on a clear day, and far less on a dull one."""
        return 1 if self.source == GIVEN else 1 / self.variance

    @property
    def cleaned(self) -> bool:
        """A wash was logged, or enough rain fell to move dust."""
        return self.washed > 0 or self.rain_mm >= CLEANING_MM


SUMMARY_FIELDS = Evidence._fields[Evidence._fields.index("rain_mm") :]


class Verdict(NamedTuple):
    state: State = State.OK
    reason: str = ""
    log_dust_index: float = nan  # NaN keeps the day from the dust model
    level_noise: float = 0.0  # the standard error of a shift that was divided out today
    explained: bool = False  # any sudden fall up to today is a storm's, or a correction's
