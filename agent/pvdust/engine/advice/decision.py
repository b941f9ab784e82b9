"""From the numbers to wash or wait.

It takes more to start advising a wash than to go on advising it. Starting needs a loss that
several days confirm and that nothing but dust explains; going on ends only when even the high end
of the estimate is too low, or when a cleaning leaves little but what is in doubt.
"""

from pvdust.engine.advice.outlook import Dusk, Outlook, Pricing
from pvdust.engine.advice.verdict import Cause
from pvdust.engine.economics import Economics, WashPolicy

_LIKELY_RAIN = 0.4
_LIKELY_RAIN_HOLDING = 0.5
_LEAST_LOSS = 0.01  # what an index can tell from no dust at all
_LOW_END_SHARE = 0.5  # of the threshold, which the low end of the estimate has to reach
_THRESHOLD_SHARE_HOLDING = 0.7
_EDGE_SHARE_HOLDING = -0.2  # of the cost of a wash


def decide(
    dusk: Dusk, outlook: Outlook, economics: Economics | None, policy: WashPolicy, holding: bool
) -> Cause:
    """`holding`: a wash was advised the day before."""
    if economics and outlook.pricing:
        cause = _by_price(dusk, outlook, outlook.pricing, economics, holding)
    else:
        cause = _by_threshold(dusk, policy.loss_threshold_pct / 100, holding)
    if outlook.rain_chance > (_LIKELY_RAIN_HOLDING if holding else _LIKELY_RAIN):
        if cause in (Cause.PAYS, Cause.OVER_THRESHOLD, Cause.UNCERTAIN):
            return Cause.RAIN_LIKELY
        # The plan has already weighed a forecast rain, and it is the better reason to give.
        if outlook.pricing and outlook.rain_in_days and dusk.loss[0] >= _LEAST_LOSS:
            return Cause.RAIN_LIKELY
    return cause


def _by_threshold(dusk: Dusk, threshold: float, holding: bool) -> Cause:
    low, loss, high = dusk.loss.tolist()
    still_high = high - dusk.lapsed >= threshold * _THRESHOLD_SHARE_HOLDING
    if holding and still_high and loss - dusk.lapsed >= threshold / 3:
        return Cause.OVER_THRESHOLD
    if loss < threshold:
        return Cause.UNDER_THRESHOLD
    sure = min(loss, low / _LOW_END_SHARE) - dusk.unconfirmed >= threshold
    sure &= loss - dusk.doubt.loss >= threshold
    return Cause.OVER_THRESHOLD if sure else Cause.UNCERTAIN


def _by_price(
    dusk: Dusk, outlook: Outlook, pricing: Pricing, economics: Economics, holding: bool
) -> Cause:
    low, loss, _ = dusk.loss.tolist()
    if economics.worth(pricing.earliest.gain_wh) > economics.wash_cost:
        close = economics.worth(pricing.best_edge_wh) > _EDGE_SHARE_HOLDING * economics.wash_cost
        if holding and close and loss - dusk.lapsed >= _LEAST_LOSS:
            return Cause.PAYS
        if pricing.edge_wh > 0:
            proven = min(low - dusk.unconfirmed, loss - dusk.doubt.loss)
            return Cause.PAYS if proven >= _LEAST_LOSS else Cause.UNCERTAIN
        if dusk.unproven > _LEAST_LOSS and pricing.best_edge_wh > 0:
            return Cause.UNCERTAIN
    elif not outlook.due_in_days or economics.worth(pricing.due.gain_wh) <= economics.wash_cost:
        return Cause.DOES_NOT_PAY
    return Cause.TOO_EARLY
