"""Each day's index, with what the site's past has taught about its bias and its settings."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from pvdust.engine.index.bias import Bias, Levels
from pvdust.engine.index.hours import (
    Hours,
    Layout,
    Profiles,
    Source,
    Table,
    model_hours,
    performance_index,
    read_profiles,
)
from pvdust.engine.index.layout import check_layout, layout_reason, rating_reason
from pvdust.engine.series import Days, FloatArray
from pvdust.engine.site import Array, Site

_MEMORY_DAYS = 365
_WITHOUT_SENSOR = 2.5  # times the noise


@dataclass(frozen=True, slots=True)
class Measured(Table):
    performance_index: FloatArray
    log_index: FloatArray
    variance: FloatArray
    source: FloatArray
    sensor: FloatArray
    over_clear: FloatArray
    cloudless: FloatArray
    over_other: FloatArray
    shade_share: FloatArray
    level_shift: FloatArray  # how far a new fit moved the level
    mismatch: NDArray[np.object_]  # the setting to change, in words

    @classmethod
    def unknown(cls, count: int) -> "Measured":
        blank = {field.name: np.full(count, np.nan) for field in fields(cls)[:-2]}
        return cls(**blank, level_shift=np.zeros(count), mismatch=np.full(count, "", object))


class Learner:
    """Learns anew every day at first, and every three weeks once the site is well known."""

    def __init__(self, site: Site, array: Array) -> None:
        self._site, self._declared = site, array
        self._layout, self._bias = Layout(array), Bias()
        self._offset = 0.0  # keeps the past level in place as the fit changes
        self._past: tuple[Profiles, Hours] | None = None
        self._age = 0  # days with samples
        self._due = 1
        self._fits = self._layouts = 0
        self._sources_seen = 0
        self._rating_reason: str | None = None
        self._mismatch = ""

    def extend(self, days: Days) -> Measured:
        profiles = read_profiles(self._site, days)
        hours = model_hours(self._site, self._layout, profiles)
        ages = self._age + np.cumsum(~np.isnan(profiles.lit_h))
        parts, start = [Measured.unknown(0)], 0
        while start < len(days):
            layout, moved = self._layout, 0.0
            if self._past and self._age >= self._due:
                moved = self._learn(
                    self._past[0].in_precision(np.float64), self._past[1].in_precision(np.float64)
                )
            if layout != self._layout:
                hours = model_hours(self._site, self._layout, profiles)
            stop = min(int(np.searchsorted(ages, self._due)) + 1, len(days))
            block = profiles[start:stop], hours[start:stop]
            parts.append(self._measure(*block, moved))
            if self._past:
                block = self._past[0] + block[0], self._past[1] + block[1]
            self._remember(*block)
            self._age, start = int(ages[stop - 1]), stop
        return Measured.concat(parts)

    def _remember(self, profiles: Profiles, hours: Hours) -> None:
        """In single precision, as this is most of the memory that an array takes."""
        kept = slice(-_MEMORY_DAYS, None)
        self._past = profiles[kept].in_precision(np.float32), hours[kept].in_precision(np.float32)

    def _measure(self, profiles: Profiles, hours: Hours, moved: float) -> Measured:
        levels = self._bias.levels(profiles, hours)
        count = len(profiles.day)
        seen = np.bitwise_or.accumulate(profiles.source) | self._sources_seen
        self._sources_seen = int(seen[-1])
        # The noise is learned with the sensors that the site usually has.
        lost = (seen & ~profiles.source & (Source.POA | Source.THERMOMETER)) > 0
        return Measured(
            performance_index=performance_index(hours),
            log_index=levels.log_index + self._offset,
            variance=levels.variance * np.where(lost, _WITHOUT_SENSOR**2, 1),
            source=profiles.source.astype(np.float64),
            sensor=(2 * self._layouts + profiles.has_poa).astype(np.float64),
            over_clear=hours.over_clear,
            cloudless=hours.cloudless.astype(np.float64),
            over_other=hours.over_other,
            shade_share=self._bias.shade_share(hours, levels),
            level_shift=moved * (np.arange(count) == 0),
            mismatch=np.full(count, self._mismatch, object),
        )

    def _learn(self, profiles: Profiles, hours: Hours) -> float:
        """Fit again, and say how far that moves the level of the latest days."""
        self._due, self._fits = self._age + min(max(self._age // 10, 1), 21), self._fits + 1
        before, layout = self._bias.levels(profiles, hours), self._layout
        if self._age < 2 * _MEMORY_DAYS or self._fits % 3 == 0:
            self._layout = check_layout(self._site, self._declared, layout, profiles)
        if self._layout == layout:
            self._bias = self._bias.refit(profiles, hours, before)
        else:
            hours = model_hours(self._site, self._layout, profiles)
            self._remember(profiles, hours)
            self._bias, self._layouts = Bias(), self._layouts + 1
            for _ in range(3):
                self._bias = self._bias.refit(profiles, hours, self._bias.levels(profiles, hours))
        if self._rating_reason != "":  # once the rating has fitted, a change is a fault
            self._rating_reason = rating_reason(self._declared, hours)
        has_poa = profiles.has_poa[~np.isnan(before.log_index)][-3:].any()
        self._mismatch = (
            layout_reason(self._declared, self._layout, bool(has_poa)) or self._rating_reason or ""
        )

        after = self._bias.levels(profiles, hours)
        if self._layout == layout:
            overall = _mean_change(before, after, _MEMORY_DAYS)
        else:  # the clean level stays, so what the wrong setting took for dust comes back
            overall = _clean_level(after[-90:]) - _clean_level(before[-90:])
        self._offset -= overall
        return _mean_change(before, after, 10) - overall


def _clean_level(levels: Levels) -> float:
    known = ~np.isnan(levels.log_index)
    if not known.any():
        return 0.0
    sure = known & (levels.variance <= np.quantile(levels.variance[known], 0.7))
    return float(np.quantile(levels.log_index[sure], 0.9))


def _mean_change(before: Levels, after: Levels, days: int) -> float:
    """Over the latest days that have an index."""
    change = after.log_index - before.log_index
    rows = np.flatnonzero(~np.isnan(change))[-days:]
    return float(np.average(change[rows], weights=1 / after.variance[rows])) if len(rows) else 0.0
