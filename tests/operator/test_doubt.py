"""A loss that something else may explain starts no wash advice, and dust still does."""

import numpy as np
import pytest

from pvdust.engine.advice import Cause, WashAdvisor
from pvdust.engine.day_state import State
from pvdust.engine.economics import Economics, WashPolicy
from pvdust.engine.site import Array, Site

SITE = Site(name="s", latitude=37, longitude=0, timezone="UTC")
ARRAY = Array(name="a", rated_dc_w=1e6, tilt_deg=33, azimuth_deg=180)
DAY = np.arange(60)
LOSS = 0.0015 * DAY


def advise(days, economics=None):
    return WashAdvisor(economics, WashPolicy(), SITE, ARRAY).extend(days)


def washes(advice):
    return [row for row, word in enumerate(advice) if word.action == "wash"]


POLICIES = [None, Economics(price_per_kwh=0.1, wash_cost=200)]


@pytest.mark.parametrize("economics", POLICIES)
@pytest.mark.parametrize(("column", "rival"), [("sensor_doubt", "sensor"), ("fall_doubt", "fault")])
def test_a_loss_that_the_index_doubts_is_not_washed(soiling, economics, column, rival):
    assert washes(advise(soiling(LOSS, **{column: LOSS / 10}), economics))
    advice = advise(soiling(LOSS, **{column: LOSS}), economics)
    assert not washes(advice)
    assert advice[-1].cause == Cause.UNCERTAIN and rival in advice[-1].reason


def test_two_doubts_weigh_more_than_either(soiling):
    assert washes(advise(soiling(LOSS, sensor_doubt=0.03)))
    assert not washes(advise(soiling(LOSS, sensor_doubt=0.03, fall_doubt=0.03)))


@pytest.mark.parametrize("economics", POLICIES)
@pytest.mark.parametrize(("removed", "goes_on"), [(0, True), (0.02, False)])
def test_doubt_ends_advice_only_after_a_cleaning(soiling, economics, removed, goes_on):
    loss = LOSS - removed * (DAY > 55)
    advice = advise(soiling(loss, sensor_doubt=loss * (DAY > 50)), economics)
    assert 55 in washes(advice)
    assert (DAY[-1] in washes(advice)) == goes_on


@pytest.mark.parametrize(("rain_day", "washed"), [(40, True), (68, False), (85, True)])
def test_after_a_step_amid_rain_only_new_dust_counts(soiling, rain_day, washed):
    day = np.arange(130)
    step = {"divided_out": -0.2 * (day >= 70), "rain_mm": 3.0 * (day == rain_day)}
    states = [State.OUTPUT_FAULT if 66 <= one < 80 else State.OK for one in day]
    advice = advise(
        soiling(0.001 * day + 0.0005 * np.maximum(day - 80, 0), rate=0.001, states=states, **step)
    )
    assert (advice[90].action == "wash") == washed
    assert ("earlier fault" in advice[90].reason) != washed
    assert advice[-1].action == "wash"


def test_dust_since_a_cleaning_that_undid_a_step_counts_in_full(soiling):
    loss = 0.0021 * (np.arange(80) % 40)
    undone = soiling(loss, rate=0.0021, divided_out=-0.1 * (np.arange(80) < 40))
    assert washes(advise(undone)) == washes(advise(soiling(loss, rate=0.0021))) != []


def test_without_a_thermometer_a_loss_has_to_outlast_a_warm_spell(soiling):
    spell = 0.07 * (np.abs(DAY - 40) < 5)
    assert washes(advise(soiling(spell, from_thermometer=1.0)))
    advice = advise(soiling(spell, from_thermometer=0.0))
    assert not washes(advice) and "no thermometer" in advice[44].reason
    assert washes(advise(soiling(LOSS, from_thermometer=0.0))) == washes(advise(soiling(LOSS)))


@pytest.mark.parametrize(("per_year", "washed"), [(0.025, False), (0.1, True)])
def test_a_loss_no_faster_than_ageing_is_not_washed(soiling, per_year, washed):
    advice = advise(soiling(per_year * np.arange(900) / 365, rate=per_year / 365))
    assert bool(washes(advice)) == washed
    assert ("ageing" in advice[-1].reason) != washed


@pytest.mark.parametrize(
    ("first", "in_plane", "cloudless", "washed"),
    [
        (200, 0.0, 0.0, False),  # from July on, a tilted sensor gains on a level one
        (200, 0.0, 1.0, True),  # fine days show that this one has not
        (200, 1.0, 0.0, True),
        (40, 1.0, 0.0, False),
        (40, 0.0, 0.0, True),
    ],
)
def test_at_a_new_site_the_sensor_may_be_in_the_other_plane(
    soiling, first, in_plane, cloudless, washed
):
    advice = advise(soiling(LOSS, first=first, in_plane=in_plane, cloudless=cloudless))
    assert bool(washes(advice)) == washed
    assert ("not mounted as declared" in advice[-1].reason) != washed
