"""What each logged wash recovered, measured from the days before and after it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from msgspec import Struct

from pvdust.engine.advice.record import USUAL_HALF_CLEAN_MM
from pvdust.engine.day_state import SoilingDays
from pvdust.engine.economics import Economics, money_text
from pvdust.engine.rain import share_removed
from pvdust.engine.series import date_of

FIRST_RESULT_DAYS = 5
_UPDATE_DAYS = 7
_COMPARED_DAYS = 7  # on each side of the wash
_LONGEST_DAYS = 365
_SPENT = 0.1  # the account closes when rain would have left less than this of the dust


class WashResult(Struct, frozen=True, kw_only=True):
    """A wash's account. It is issued five days after the wash, then weekly until `final`."""

    wash_date: date
    as_of: date
    final: bool  # rain or the next wash would have cleaned the array by now
    recovered_pct: float | None  # of the clean output; None if too few days could be measured
    recovered_kwh: float | None
    recovered_money: float | None
    wash_cost: float | None
    currency: str | None
    paid_back_on: date | None
    message: str


def latest_accounts(results: Iterable[WashResult]) -> dict[date, WashResult]:
    """The last word on each wash, from results in the order of their issue."""
    return {result.wash_date: result for result in results}


@dataclass(slots=True)
class _Account:
    day: int
    before: list[float]  # the index, carried forward to the morning of the wash
    after: list[float] = field(default_factory=list)  # the index, carried back to that morning
    left: float = 1.0  # the share of the removed dust that would still be there
    exposed_wh: list[float] = field(default_factory=list)  # each day's clean yield, times `left`


class RecoveryTracker:
    """Compares the index on both sides of a wash, so a wash that did nothing shows nothing."""

    def __init__(self, economics: Economics | None) -> None:
        self._economics = economics
        self._recent: list[float] = []
        self._washed_yesterday = False
        self._account: _Account | None = None

    def extend(self, soiling: SoilingDays) -> list[WashResult]:
        """The results issued on these days, in order. `as_of` tells the day."""
        days = soiling.days
        results = []
        for day, washed, index, clean_wh, removed, cleaned, rate in zip(
            days.day.tolist(),
            (days["washed"] > 0).tolist(),
            days["dust_index"].tolist(),
            days["clean_wh"].tolist(),
            share_removed(days["rain_mm"], USUAL_HALF_CLEAN_MM).tolist(),
            soiling.cleaned.tolist(),
            np.nan_to_num(soiling.rate_per_day).tolist(),
            strict=True,
        ):
            account = self._account
            # A crew that works on into the next day is still doing the same wash.
            if washed and not self._washed_yesterday:
                if account:
                    results.append(self._result(account, day, final=True))
                account = self._account = _Account(day, self._recent)
            if account:
                age = day - account.day
                if math.isnan(removed):  # no gauge: the model sees a wash for a few days more
                    removed = float(cleaned and age > 3)
                account.left *= 1 - removed
                account.exposed_wh.append(clean_wh * account.left)
                if washed:
                    account.after.clear()
                elif age <= _COMPARED_DAYS:
                    account.after.append(index + rate * age)
                final = account.left < _SPENT or age >= _LONGEST_DAYS
                since_first = age - FIRST_RESULT_DAYS
                if since_first >= 0 and (final or since_first % _UPDATE_DAYS == 0):
                    results.append(self._result(account, day, final))
                    self._account = None if final else account
            self._washed_yesterday = washed
            recent = [] if washed or removed > 0.5 else [*self._recent, index]
            self._recent = [value - rate for value in recent[-_COMPARED_DAYS:]]
        return results

    def _result(self, account: _Account, day: int, final: bool) -> WashResult:
        economics = self._economics
        share = _step(account)
        energy_wh = money = paid_back_on = None
        wash_date = date_of(account.day)
        message = f"The wash of {wash_date} cannot be judged: too few days around it were measured."
        if share is not None:
            message = f"The wash of {wash_date} won back {share:.1%} of the output"
            if np.isfinite(account.exposed_wh).any():
                running_wh = share * np.nancumsum(account.exposed_wh)
                energy_wh = float(running_wh[-1])
                message += f": {energy_wh / 1000:,.1f} kWh {'in all' if final else 'so far'}"
                if economics:
                    money = economics.worth(energy_wh)
                    message += (
                        f", worth {money_text(money, economics.currency)} against a cost of"
                        f" {money_text(economics.wash_cost, economics.currency)}"
                    )
                    paid = np.flatnonzero(economics.worth(1) * running_wh >= economics.wash_cost)
                    paid_back_on = date_of(account.day + paid[0]) if len(paid) else None
            message += "."
        return WashResult(
            wash_date=wash_date,
            as_of=date_of(day),
            final=final,
            recovered_pct=None if share is None else round(100 * share, 2),
            recovered_kwh=None if energy_wh is None else round(energy_wh / 1000, 2),
            recovered_money=None if money is None else round(money, 2),
            wash_cost=economics.wash_cost if economics else None,
            currency=economics.currency if economics else None,
            paid_back_on=paid_back_on,
            message=message,
        )


def _step(account: _Account) -> float | None:
    """The rise of the index across the wash, as a share of the output after it."""
    before, after = (np.array(side)[np.isfinite(side)] for side in (account.before, account.after))
    if min(len(before), len(after)) < 2 or np.median(after) <= 0:
        return None
    return max(float(1 - np.median(before) / np.median(after)), 0.0)
