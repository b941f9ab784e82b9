"""The numbers behind one dusk's advice: the chance of rain, and what a wash would bring."""

from dataclasses import dataclass

import numpy as np

from pvdust.engine.advice.doubt import Doubt
from pvdust.engine.advice.plan import LEFT_BY_WASH, LOSSES, Planner, dry_loss, due_losses
from pvdust.engine.advice.record import DUST_LEFT, SiteRecord, chances_of, season_of
from pvdust.engine.day_state import FORECAST_DAYS
from pvdust.engine.rain import share_removed
from pvdust.engine.series import BoolArray, FloatArray

REPLAN_DAYS = 20
LOOK_DAYS = 365
RECENT_DAYS = 30
_PLAN_DAYS = 540
_RESIDUE_DAYS = 180  # how long a wash that rain has made needless is taken to be put off
_RAIN_AFTER_DAYS = 3  # a rain this soon after a wash wastes it
_FAR_FETCHED = 0.1  # no date is named that a dry spell is less likely than this to reach
_USUAL_WEIGHT_RAINS = 3.0
_SPELL_RAINS = 2.0  # so many missed rains in a row halve the chance of the next
_QUANTILE_WEIGHTS = np.array([0.3, 0.4, 0.3])  # Swanson's rule: a mean from the 10, 50, 90% points
# In steady dust the best loss to wash at goes as the root of the rate; an estimate earns less.
_PACE_POWER = 0.3
# Each day of waiting also brings a new forecast, which a plan cannot foresee. Taken at face value,
# a dry week would make today look like the last safe day to wash.
_DRY_FORECAST_WEIGHT = 0.3
_AHEAD = np.arange(1.0, LOOK_DAYS + 1)


@dataclass(frozen=True, slots=True)
class Dusk:
    """What is known at one dusk."""

    day: int
    loss: FloatArray  # its low, middle and high quantile
    left_by_wash: float  # taken out of that loss
    left_by_rain: float  # on top of that loss; it moves the day, and is no part of the gain
    unconfirmed: float  # the part of that loss which the days before do not bear out
    doubt: Doubt  # the part that may not be dust
    maybe_cleaned: bool  # lately, so that the part in doubt may be all that is left
    growth: float  # of the loss, as forecast until the earliest day that the crew can come
    rate_per_day: float
    recently_removed: FloatArray  # by nature, on each day up to this one
    rain_forecast_mm: FloatArray

    @property
    def unproven(self) -> float:
        return max(self.unconfirmed, self.doubt.loss)

    @property
    def lapsed(self) -> float:
        """The part of the loss on which yesterday's advice to wash can no longer rest."""
        return self.doubt.loss * self.maybe_cleaned


@dataclass(frozen=True, slots=True)
class Prospect:
    """What a wash on one day would win back, before its cost."""

    gain_wh: float
    payback_days: int | None


@dataclass(frozen=True, slots=True)
class Pricing:
    """An edge is what the earliest wash saves against the best later choice."""

    edge_wh: float  # expected, from the confirmed loss
    best_edge_wh: float  # at the high end of the estimate
    earliest: Prospect
    due: Prospect


@dataclass(frozen=True, slots=True)
class Outlook:
    rain_chance: float  # of a cleaning rain, up to just after the earliest wash
    rain_in_days: int | None  # the likeliest day of that rain, if a weather forecast names it
    due_in_days: int | None  # when a wash falls due if it stays dry; None if that is far-fetched
    pricing: Pricing | None = None


class Almanac:
    """The site's record laid over the days after `start_day`, and the plan that follows from it.

    It serves the next REPLAN_DAYS dusks, each of which only replans its own first two weeks.
    """

    def __init__(self, record: SiteRecord, start_day: int, wash_wh: float | None) -> None:
        self.record, self.start_day = record, start_day
        season = season_of(start_day + 1 + np.arange(-RECENT_DAYS, _PLAN_DAYS))
        self._usually_removed = record.chances[season] @ (1 - DUST_LEFT)
        self._chances = record.chances[season[RECENT_DAYS:]]
        self._clean_wh = record.clean_wh[season[RECENT_DAYS:]]
        self._planner = None
        if wash_wh is not None and np.isfinite(self._clean_wh).all():
            self._planner = Planner(record.rate_per_day, wash_wh)
            plan = self._planner.solve(self._chances, self._clean_wh, np.zeros(len(LOSSES)))
            self._cost_wh, self._due_loss = plan.cost_wh, due_losses(plan.edge_wh)

    def look_ahead(self, dusk: Dusk, lead_days: int, threshold: float) -> Outlook:
        """Arrays here start with tomorrow, so the earliest wash is at `lead_days - 1`."""
        first, wash = dusk.day - self.start_day, lead_days - 1
        chances = self._chances_ahead(dusk)
        kept = chances[:LOOK_DAYS] @ DUST_LEFT
        left = np.cumprod(np.append(1, kept[:-1]))  # of today's dust, on each morning
        rain_chance = 1 - float(left[lead_days + _RAIN_AFTER_DAYS])
        wettest = int(kept[: lead_days + _RAIN_AFTER_DAYS].argmin())
        foreseen = wettest < FORECAST_DAYS and dusk.rain_forecast_mm[wettest] > 0
        rain_in_days = wettest + 1 if foreseen else None
        dry_path = dry_loss(float(dusk.loss[1]), dusk.rate_per_day, _AHEAD)
        dry_path[left < _FAR_FETCHED] = np.nan
        if self._planner is None:
            return Outlook(rain_chance, rain_in_days, _first(dry_path >= threshold, wash))

        clean_wh = self._clean_wh[first:]
        end = wash + FORECAST_DAYS
        near = self._planner.solve(
            chances[wash:end], clean_wh[wash:end], self._cost_wh[first + end]
        )
        # The crew is booked now, and finds what the rain has left until then.
        found = left[wash] * (dusk.loss + dusk.growth)
        pace = np.clip(dusk.rate_per_day / self.record.rate_per_day, 0.25, 4) ** _PACE_POWER
        confirmed = found - left[wash] * dusk.unproven
        edge_wh = float(np.interp(confirmed / pace, LOSSES, near.edge_wh[0]) @ _QUANTILE_WEIGHTS)
        best_edge_wh = float(np.interp(found[-1] / pace, LOSSES, near.edge_wh[0]))

        due_loss = self._due_loss[first:].copy()
        due_loss[wash:end] = due_losses(near.edge_wh)
        wash_wh = self._planner.wash_wh

        def prospect(loss: float, at: int) -> Prospect:
            return self._prospect(loss, wash_wh, chances[at:], clean_wh[at:], due_loss[at:])

        earliest = prospect(float(found @ _QUANTILE_WEIGHTS), wash)
        due = _first(dry_path >= pace * due_loss[:LOOK_DAYS], lead_days)
        later = prospect(float(dry_path[due - 1]), due - 1) if due else earliest
        # To wait is to keep what rain leaves: until the wash falls due, or longer if rain comes.
        unwashed = 1 - (due <= _AHEAD) * left[due - 1] if due else np.ones(LOOK_DAYS)
        kept_days = slice(wash, wash + _RESIDUE_DAYS)
        residue_wh = dusk.left_by_rain * float(unwashed[kept_days] @ clean_wh[kept_days])
        pricing = Pricing(edge_wh + residue_wh, best_edge_wh + residue_wh, earliest, later)
        return Outlook(rain_chance, rain_in_days, due, pricing)

    def _chances_ahead(self, dusk: Dusk) -> FloatArray:
        """The season's chances, bent by a spell wetter or drier than usual and by the forecast."""
        first = dusk.day - self.start_day
        chances = self._chances[first:].copy()
        recent = dusk.recently_removed
        usual = self._usually_removed[first : first + RECENT_DAYS][-len(recent) :]
        known = np.isfinite(recent)
        wetness = (recent[known].sum() + _USUAL_WEIGHT_RAINS) / (
            usual[known].sum() + _USUAL_WEIGHT_RAINS
        )
        # Each rain that was due and has not come since the last one is a sign of a dry spell.
        dry = known & (np.nancumsum(recent[::-1])[::-1] < 0.5)
        wetness /= 1 + (usual[dry].sum() / _SPELL_RAINS) ** 2
        near = chances[:FORECAST_DAYS]
        near[:, 1:] *= wetness / np.maximum(wetness * (1 - near[:, :1]), 1)
        near[:, 0] = 1 - near[:, 1] - near[:, 2]
        told = np.flatnonzero(np.isfinite(dusk.rain_forecast_mm))
        if len(told):
            removed = share_removed(dusk.rain_forecast_mm[told], self.record.half_clean_mm)
            change = chances_of(removed) - near[told]
            trust = self.record.forecast_trust[told]
            trust[change[:, 0] > 0] *= _DRY_FORECAST_WEIGHT
            near[told] += trust[:, None] * change
        return chances

    def _prospect(
        self,
        loss: float,
        wash_wh: float,
        chances: FloatArray,
        clean_wh: FloatArray,
        due_loss: FloatArray,
    ) -> Prospect:
        """The dust taken off would have stayed until rain or the next wash removed it."""
        days = min(len(clean_wh), LOOK_DAYS)
        left = np.cumprod(np.append(1, chances[: days - 1] @ DUST_LEFT))
        won_wh = np.cumsum(loss * (1 - LEFT_BY_WASH) * left * clean_wh[:days])
        regrown = dry_loss(0.0, self.record.rate_per_day, _AHEAD[:days])
        paid = _first(won_wh >= wash_wh, 0)
        lasts = _first(regrown >= due_loss[:days], (paid or 1) - 1) or days
        return Prospect(float(won_wh[lasts - 1]), paid)


def _first(reached: BoolArray, start: int) -> int | None:
    """The first true entry from `start` on, counted from 1."""
    position = start + int(reached[start:].argmax())
    return position + 1 if reached[position] else None
