"""A change in the irradiance sensor is told from dust, by a second sensor or by the sky."""

import numpy as np
import pytest

from benchmarks.index import injected
from benchmarks.index.injected import DRIFTS, FAULTS, Scene
from benchmarks.index.plants import outcome_of, run_days, summarize
from benchmarks.index.typical import typical
from pvdust.engine.index.evidence import Evidence
from pvdust.engine.index.reference import CLEAR_SKY, OTHER_SENSOR, SIZE, Reference
from pvdust.engine.series import Days

SENSOR_SETS = [(), ("ghi_w_m2",), ("poa_w_m2",)]


@pytest.mark.parametrize("lacking", SENSOR_SETS)
@pytest.mark.parametrize("fault", ["dirty sensor cleaned, +10%", *DRIFTS])
def test_it_is_named_and_divided_out(clean, fault, lacking):
    outcome = outcome_of(FAULTS[fault].inject(clean.without(*lacking)))
    assert "sensor_fault" in outcome.dust.state
    assert not outcome.wash.any()
    assert outcome.loss[-1] == pytest.approx(outcome.true_loss[-1], abs=0.025)


@pytest.mark.parametrize("lacking", SENSOR_SETS)
def test_a_drift_too_small_to_prove_is_doubted_and_dust_is_not(clean, lacking):
    drifted, dusty = (
        outcome_of(inject(clean.without(*lacking)).until(55))
        for inject in (injected.drifting(0.03, 15), injected.dust(0.002, 80))
    )
    moved = drifted.loss[-1] - drifted.true_loss[-1]
    assert drifted.dust.days["sensor_doubt"][-1] > moved - 0.005
    assert dusty.dust.days["sensor_doubt"][-1] < dusty.loss[-1] / 4


@pytest.mark.parametrize("seed", [4000, 4001, 4005, 4006, 4008])
@pytest.mark.parametrize("fault", DRIFTS)
def test_under_a_hazy_sky_a_lone_sensors_drift_starts_no_advice(seed, fault):
    outcome = outcome_of(FAULTS[fault].inject(typical(seed).until(75)))
    starts = np.diff(outcome.wash.astype(int), prepend=0) > 0
    assert not (outcome.true_loss[starts] < 0.03).any()


def test_a_second_sensor_that_dirties_does_not_hide_the_dust(clean):
    dirt = 1 - 0.002 * np.maximum(clean.since, 0)
    outcome = outcome_of(clean.power(dirt).having(ghi_w_m2=clean.samples["ghi_w_m2"] * dirt))
    assert "sensor_fault" not in outcome.dust.state
    assert outcome.wash[-1] and outcome.loss[-1] > 0.13


def test_a_sensor_that_stands_in_for_a_dead_one_has_not_drifted(plant):
    scene = plant(170, 0.0015)
    scene = injected.dead("poa_w_m2")(scene.having(ghi_w_m2=1.08 * scene.samples["ghi_w_m2"]))
    outcome = outcome_of(scene)
    assert "sensor_fault" not in outcome.dust.state
    assert outcome.loss[-1] == pytest.approx(outcome.true_loss[-1], abs=0.04)


def test_a_drift_is_still_seen_after_a_year_without_data(plant):
    scene = plant(560)
    lit = (scene.since < -400) | (scene.since > -35)
    scene = Scene(scene.site, scene.array, scene.samples.take(lit), scene.onset)
    outcome = outcome_of(injected.drifting(0.15, 60)(scene))
    assert "sensor_fault" in outcome.dust.state[-60:]
    assert not outcome.wash[-80:].any()


@pytest.mark.parametrize("seed", [4002, 4007, 4012])
def test_a_second_sensor_that_is_replaced_is_not_blamed_on_the_first(seed):
    scene = injected.dust(0.002, 200)(typical(seed).until(60))
    spoiled = scene.samples["ghi_w_m2"] * np.where(scene.since >= 20, 0.93, 1)
    outcome = outcome_of(scene.having(ghi_w_m2=spoiled))
    assert "sensor_fault" not in outcome.dust.state[-60:]


def test_a_fault_does_not_lift_the_doubt_about_an_earlier_drift(clean):
    scene = injected.drifting(0.035, 20)(clean.without("ghi_w_m2"))
    scene = injected.dimmed(scene, 0.65, 29, 38)  # so the sky cannot clear the sensor
    scene = scene.power(1 - 0.1 * (scene.since >= 30))
    outcome = outcome_of(scene.until(40))
    assert outcome.dust.state[-1] == "output_fault"
    assert outcome.dust.days["sensor_doubt"][-1] > 0.025


def test_a_cleaning_lifts_the_doubt_when_only_an_index_is_given(clean):
    scene = injected.drifting(0.035, 20)(clean.without("ghi_w_m2")).until(25)
    sampled = summarize(scene.site, scene.array, scene.samples)
    later = np.arange(1, 41)
    index = 0.9 * np.where(later > 20, 1.05, 1) * np.random.default_rng(0).normal(1, 0.003, 40)
    days = Days.concat([sampled, Days(sampled.day[-1] + later, {"performance_index": index})])
    doubt = run_days(scene.site, scene.array, days).dust.days["sensor_doubt"]
    assert doubt[-30] > 0.025 and doubt[-1] < 0.01


@pytest.mark.parametrize("habits", [CLEAR_SKY, OTHER_SENSOR], ids=lambda habits: habits.column)
@pytest.mark.parametrize("wild", [-3, -0.7, 0.3, 0.45, 0.7, 3])
def test_a_wild_reading_hardly_moves_a_reference(habits, wild):
    reference, means = Reference(habits), np.zeros((1, SIZE))
    blank = Evidence._make([np.nan] * len(Evidence._fields))._replace(dawn_c=10.0, cloudless=1.0)
    for day, reading in enumerate([0.0] * 100 + [wild]):
        before = means.copy()
        today = blank._replace(day=day, **{habits.column: reading})
        reference.observe(means, np.ones(1), today, calm=True)
        reference.wait(means, 1)
    assert np.abs(means - before).sum() < 0.002
