import numpy as np
import pytest
from msgspec import structs

from benchmarks.index.plants import outcome_of, run, summarize
from benchmarks.index.typical import typical
from pvdust.engine import physics
from pvdust.engine.index import IndexTracker
from pvdust.engine.series import Samples
from pvdust.engine.site import Site

WEATHER = "wind_m_s", "humidity_pct", "pressure_hpa", "rain_mm", "washed"
DC = "dc_power_w", "dc_voltage_v", "dc_current_a"


def index_of(scene):
    days = summarize(scene.site, scene.array, scene.samples)
    return IndexTracker(scene.site, scene.array).extend(days).days


def spread(days, column):
    """Of the index about the true soiling ratio, after the first month, in points."""
    error = np.log(days[column] / days["soiling_ratio"])[30:]
    return 100 * np.nanmean(np.abs(error - np.nanmedian(error)))


def assert_dust_is_followed(scene, within):
    outcome = outcome_of(scene)
    assert {"ok"} <= set(outcome.dust.state) <= {"ok", "learning"}
    assert outcome.true_loss.max() > 0.06
    assert np.abs(outcome.loss - outcome.true_loss)[50:].mean() < within


@pytest.mark.parametrize(
    "lacking",
    [
        DC,
        ("ac_power_w",),
        ("ac_power_w", "dc_power_w"),
        ("poa_w_m2",),
        ("ghi_w_m2",),
        ("poa_w_m2", "module_temp_c"),
        ("ghi_w_m2", "air_temp_c", *WEATHER),
    ],
    ids="-".join,
)
def test_dust_is_followed_with_any_sensor_missing(plant, lacking):
    scene = plant(140, 0.002, washed_on=(45, 100))
    blind = scene.having(**{name: np.full(len(scene.samples), np.nan) for name in lacking})
    assert_dust_is_followed(blind, 0.012)


@pytest.mark.parametrize("light", ["poa_w_m2", "ghi_w_m2"])
def test_power_and_light_alone_give_a_rough_estimate(plant, light):
    scene = plant(140, 0.002, washed_on=(45, 100))
    columns = {name: scene.samples[name] for name in ("ac_power_w", light, "soiling_ratio")}
    outcome = run(scene.site, scene.array, Samples(scene.samples.time_s, columns))
    assert np.abs(outcome.loss - outcome.true_loss).mean() < 0.5 * outcome.true_loss.mean()


@pytest.mark.parametrize("step_s", [60, 420, 1800, 3600])
def test_dust_is_followed_at_any_step(plant, step_s):
    assert_dust_is_followed(plant(100, 0.002, step_s, washed_on=(45,)), 0.012)


@pytest.mark.parametrize(("tilt_deg", "azimuth_deg"), [(25, 0), (20, 80), (0, 0)])
def test_dust_is_followed_south_of_the_equator(plant, clean, tilt_deg, azimuth_deg):
    site = Site("south", -23.7, 133.9, "Australia/Darwin")
    array = structs.replace(clean.array, tilt_deg=tilt_deg, azimuth_deg=azimuth_deg)
    assert_dust_is_followed(plant(100, 0.002, site=site, array=array, washed_on=(45,)), 0.012)


@pytest.mark.parametrize("seed", [0, 2, 5, 7])
def test_dust_is_followed_on_plants_made_by_pvlib(seed):
    scene = typical(seed)
    outcome = outcome_of(scene)
    assert np.nanmean(np.abs(outcome.loss - outcome.true_loss)[30:]) < 0.015
    assert not (outcome.wash & (outcome.true_loss < 0.03)).any()


def test_bias_is_learned_and_the_dust_is_not(plant):
    scene = plant(170, 0.001)
    light = physics.expose(scene.site, scene.array, scene.samples)
    weak_light = 1 + 0.08 * np.log(np.maximum(light.poa_w_m2, 20) / 1000)
    biased = scene.power(weak_light * (1 - 0.003 * (light.cell_temp_c - 40)))
    days = index_of(biased)
    assert spread(days, "dust_index") < 0.5 * spread(days, "performance_index")
    seen, true = (np.log(days[name][30:]) for name in ("dust_index", "soiling_ratio"))
    known = ~np.isnan(seen)
    assert np.polyfit(true[known], seen[known], 1)[0] == pytest.approx(1, abs=0.1)


def test_dull_days_are_said_to_be_less_certain(clean):
    days = index_of(clean)
    dull = days["sunshine_h"] < np.quantile(days["sunshine_h"], 0.05)
    assert np.nanmean(days["index_noise"][dull]) > 1.5 * np.nanmedian(days["index_noise"])


@pytest.mark.parametrize("latitude", [40, -40])
def test_the_stand_in_for_a_thermometer_has_the_sites_seasons(latitude):
    july_and_january = np.array([1_752_500_000, 1_768_400_000])
    site = Site("a", latitude, 0, "UTC")
    summer_c, winter_c = physics.module_temp_at(site, Samples(july_and_january), np.zeros(2))[
        :: np.sign(latitude)
    ]
    assert 22 < summer_c < 30 and 2 < winter_c < 10
