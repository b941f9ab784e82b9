"""Wash or wait, at each dusk."""

from functools import cached_property

import numpy as np
from msgspec import structs

from pvdust.engine.advice.decision import decide
from pvdust.engine.advice.doubt import DOUBT_COLUMNS, least_carried, total_doubt
from pvdust.engine.advice.outlook import RECENT_DAYS, REPLAN_DAYS, Almanac, Dusk, Outlook
from pvdust.engine.advice.record import clear_sky_wh, learn_record, removed_by_nature
from pvdust.engine.advice.residue import left_by_rain, left_by_wash
from pvdust.engine.advice.verdict import FAULT_STATES, WASH_CAUSES, Advice, Cause
from pvdust.engine.advice.wording import describe, without_estimate
from pvdust.engine.day_state import FORECAST_DAYS, RAIN_FORECAST_COLUMNS, SoilingDays, State
from pvdust.engine.economics import Economics, WashPolicy
from pvdust.engine.groups import only
from pvdust.engine.rain import CLEANING_MM
from pvdust.engine.series import Days, FloatArray
from pvdust.engine.site import Array, Site

_CONFIRMING_DAYS = 3  # a jump in the estimate counts once it has lasted this long
_JITTER = 0.005  # of the estimate from day to day, which is no jump
_RATE_DAYS = 7
_CLEANED_DAYS = 7  # the estimate may take this long to show what a cleaning has left
_SETTLING_DAYS = 3  # after a wash, the estimate may still show the dust that it took off


class WashAdvisor:
    """The advice on a day depends only on the days up to it, however they were handed in."""

    def __init__(
        self,
        economics: Economics | None,
        policy: WashPolicy,
        site: Site | None = None,
        array: Array | None = None,
    ) -> None:
        self._economics, self._policy = economics, policy
        self._site, self._array = site, array
        self._past = Days()
        self._almanac: Almanac | None = None
        self._left_by_rain = 0.0  # on the almanac's first day
        self._last_word = -1, False  # a row, and whether a wash was advised on it

    def extend(self, soiling: SoilingDays, last: int | None = None) -> list[Advice]:
        """Take in days; advise on each, or only on the `last` few."""
        known, count = len(self._past), len(soiling.days)
        self._past = Days.concat([self._past, self._columns(soiling)])
        advice = []
        for new in range(0 if last is None else max(count - last, 0), count):
            row = known + new
            if self._just_washed(row):
                advice.append(without_estimate(Cause.JUST_WASHED, self._economics))
            elif not self._past["trusted"][row]:
                advice.append(
                    without_estimate(Cause.NO_ESTIMATE, self._economics, soiling.reason[new])
                )
            else:
                dusk, outlook = self._look(row)
                cause = self._cause(dusk, outlook, holding=False)
                if cause not in WASH_CAUSES:
                    held = self._cause(dusk, outlook, holding=True)
                    cause = held if held in WASH_CAUSES and self._was_washing(row - 1) else cause
                self._last_word = row, cause in WASH_CAUSES
                advice.append(describe(cause, dusk, outlook, self._economics, self._policy))
        return advice

    def _columns(self, soiling: SoilingDays) -> Days:
        days = soiling.days
        loss = 1 - soiling.ratio[:, :, ::-1]
        trusted = np.array([state == State.OK for state in soiling.state], bool)
        trusted &= np.isfinite(loss[:, 0]).all(axis=1)
        stale = np.array([state == State.STALE for state in soiling.state], bool)
        washed = days["washed"] > 0
        ahead = min(self._policy.lead_days, FORECAST_DAYS)
        growth = np.maximum(loss[:, ahead, 1] - loss[:, 0, 1], 0) * self._policy.lead_days / ahead
        level = days["dust_index"] / soiling.ratio[:, 0, 1]
        kept = "clean_wh", "rain_mm", "washed", *RAIN_FORECAST_COLUMNS, *DOUBT_COLUMNS
        return Days(
            days.day,
            {
                "trusted": trusted.astype(np.float64),
                "faulty": np.array([state in FAULT_STATES for state in soiling.state], np.float64),
                "maybe_cleaned": 1.0 * (soiling.cleaned | (days["rain_mm"] >= CLEANING_MM) | stale),
                "loss_low": loss[:, 0, 0],
                "loss": loss[:, 0, 1],
                "loss_high": loss[:, 0, 2],
                "growth": growth,
                "log_clean_level": np.log(only(trusted & (level > 0), level)),
                "rate_per_day": np.clip(soiling.rate_per_day, 0, 0.1),
                "cleaned": np.where(np.isnan(loss[:, 0, 1]), np.nan, soiling.cleaned & ~washed),
                **{name: days[name] for name in kept if name in days.columns},
            },
        )

    def _just_washed(self, row: int) -> bool:
        return bool((self._past["washed"][max(row + 1 - _SETTLING_DAYS, 0) : row + 1] > 0).any())

    def _was_washing(self, row: int) -> bool:
        """Walks back only as far as hysteresis leaves the answer open."""
        for earlier in range(row, -1, -1):
            if earlier == self._last_word[0]:
                return self._last_word[1]
            if self._just_washed(earlier) or self._past["faulty"][earlier]:
                return False
            if self._past["trusted"][earlier]:
                dusk, outlook = self._look(earlier)
                if self._cause(dusk, outlook, holding=False) in WASH_CAUSES:
                    return True
                if self._cause(dusk, outlook, holding=True) not in WASH_CAUSES:
                    return False
        return False

    @cached_property
    def _clear_wh(self) -> FloatArray:
        return clear_sky_wh(self._site, self._array)

    @cached_property
    def _tilt_gain(self) -> FloatArray:
        flat = self._array and structs.replace(self._array, tilt_deg=0)
        return np.asarray(np.log(self._clear_wh / clear_sky_wh(self._site, flat)))

    def _look(self, row: int) -> tuple[Dusk, Outlook]:
        past, economics = self._past, self._economics
        start = row - row % REPLAN_DAYS
        almanac = self._almanac
        if almanac is None or almanac.start_day != past.day[start]:
            known = past.take(slice(start + 1))
            record, self._left_by_rain = learn_record(known, self._clear_wh), left_by_rain(known)
            wash_wh = economics.wash_cost / economics.worth(1) if economics else None
            almanac = self._almanac = Almanac(record, int(past.day[start]), wash_wh)
        today = {name: column[row] for name, column in past.columns.items()}
        recent = slice(max(row + 1 - RECENT_DAYS, 0), row + 1)
        rate_per_day = float(past["rate_per_day"][recent][-_RATE_DAYS:].mean())
        rate_per_day = almanac.record.rate_per_day if np.isnan(rate_per_day) else rate_per_day
        carried = least_carried(past["loss"][recent][-_CONFIRMING_DAYS:], rate_per_day)
        washed = past["washed"][: row + 1]
        not_dust = left_by_wash(past["loss"][: row + 1], washed, rate_per_day)
        loss = np.array([today["loss_low"], today["loss"], today["loss_high"]])
        loss = np.maximum(loss - not_dust, 0)
        # It is only inferred, so it may at most double the loss that is seen.
        stuck = 0.0 if (washed[start:] > 0).any() else min(self._left_by_rain, float(loss[1]))
        doubt = total_doubt(past.take(slice(row + 1)), self._tilt_gain)
        dusk = Dusk(
            day=int(past.day[row]),
            loss=loss,
            left_by_wash=not_dust,
            left_by_rain=stuck,
            unconfirmed=max(float(loss[1]) - carried - _JITTER, 0.0),
            doubt=doubt._replace(loss=float(np.clip(doubt.loss - not_dust, 0, loss[1]))),
            maybe_cleaned=bool(past["maybe_cleaned"][recent][-_CLEANED_DAYS:].any()),
            growth=today["growth"],
            rate_per_day=rate_per_day,
            recently_removed=removed_by_nature(
                past["rain_mm"][recent], past["cleaned"][recent], almanac.record.half_clean_mm
            ),
            rain_forecast_mm=np.array([today.get(name, np.nan) for name in RAIN_FORECAST_COLUMNS]),
        )
        policy = self._policy
        return dusk, almanac.look_ahead(dusk, policy.lead_days, policy.loss_threshold_pct / 100)

    def _cause(self, dusk: Dusk, outlook: Outlook, holding: bool) -> Cause:
        return decide(dusk, outlook, self._economics, self._policy, holding)
