"""Real sites, through `pvdust replay`, beside RdTools and pvlib."""

import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pvlib

from benchmarks.data import shared
from benchmarks.dust import peers
from benchmarks.index.plants import real, summarize
from benchmarks.markdown import print_table
from benchmarks.programs import command
from pvdust.engine.index import IndexTracker
from pvdust.engine.series import date_of
from pvdust.engine.sun import day_at
from pvdust_training.metrics import coverage, rmse

MEASURED = "eugene", "golden"
UNMEASURED = "bangkok", "hebei-01", "hebei-04", "hebei-08"
_REPORTED_AS_CLEAN = 0.995  # NREL's ratios hold no value between this and 1


@cache
def replayed(name):
    """The days, the alerts that were raised, and the command's CPU time."""
    folder = next(shared().glob(f"data/*/{name}"))
    with tempfile.TemporaryDirectory() as out:
        site = folder / "samples.csv.gz", "--config", folder / "site.toml"
        _, cpu_s = command("pvdust", "replay", *site, "--out", out)
        days = pd.read_csv(Path(out, "days.csv"), index_col="date")
        events = pd.read_json(Path(out, "alerts.jsonl"), lines=True)
    raised = [(e.kind, e.time[:10]) for e in events.itertuples() if e.state == "raised"]
    return days, raised, cpu_s


def plain_index(site, array, samples):
    """The usual temperature-corrected daily index, from pvlib, between 200 and 1200 W/m²."""
    table = pd.DataFrame(samples.columns, pd.to_datetime(samples.time_s, unit="s", utc=True))
    if "poa_w_m2" not in table:
        sun = pvlib.solarposition.ephemeris(table.index, site.latitude, site.longitude)
        sky = pvlib.irradiance.erbs(table.ghi_w_m2, sun.zenith, table.index)
        table["poa_w_m2"] = pvlib.irradiance.get_total_irradiance(
            *(array.tilt_deg, array.azimuth_deg, sun.zenith, sun.azimuth),
            *(sky.dni, table.ghi_w_m2, sky.dhi),
            dni_extra=pvlib.irradiance.get_extra_radiation(table.index),
            model="haydavies",
        ).poa_global
    if "module_temp_c" not in table:
        wind_m_s = table.get("wind_m_s", 1.5)
        table["module_temp_c"] = pvlib.temperature.faiman(
            table.poa_w_m2, table.air_temp_c, wind_m_s
        )
    expected = pvlib.pvsystem.pvwatts_dc(
        table.poa_w_m2, table.module_temp_c, array.rated_dc_w, array.temp_coeff_pct_per_c / 100
    )
    power = table.get("ac_power_w", table.get("dc_power_w"))
    good = table.poa_w_m2.between(200, 1200) & (power > 0) & (expected > 0)
    day = day_at(site, samples.time_s)[good]
    return power[good].groupby(day).sum() / expected[good].groupby(day).sum()


def measured_sites():
    rows = []
    for name in MEASURED:
        given = summarize(*real(name))
        days = replayed(name)[0].reindex([str(date_of(day)) for day in given.day])
        truth, index = given["soiling_ratio"], plain_index(*real(name)).reindex(given.day)
        said = days.soiling_ratio.to_numpy()
        rivals = [
            np.ones(len(given)),
            peers.srr(given.day, index.to_numpy()),
            peers.srr(given.day, days.performance_index.to_numpy()),
            peers.kimber(given.day, given["rain_mm"]),
            said,
        ]
        worst = np.nanargmin(truth)
        low, high = days.soiling_ratio_low.to_numpy(), days.soiling_ratio_high.to_numpy()
        rows.append(
            [
                name,
                *(100 * rmse(truth, ratio) for ratio in rivals),
                f"{100 * coverage(truth, low, high):.0f}%",
                f"{100 * coverage(truth, low, np.where(high > _REPORTED_AS_CLEAN, 1, high)):.0f}%",
                f"{days.index[worst]}: {truth[worst]:.3f}, said {said[worst]:.3f}",
            ]
        )
    print("RMSE in points, on the days that have a measured ratio.\n")
    rivals = ["Always clean", "SRR, plain index", "SRR, our index", "Kimber", "pvdust"]
    inside = "In the 80% interval", "The same, rounded as NREL does"
    print_table(["Site", *rivals, *inside, "Dirtiest day"], rows)


def alerts():
    kinds, rows = ("wash", "output_fault", "sensor_fault"), []
    for name in MEASURED + UNMEASURED:
        days, raised, _ = replayed(name)
        dates = [", ".join(date for kind, date in raised if kind == wanted) for wanted in kinds]
        rows.append([name, *dates, (days.state == "snow").sum()])
    print_table(["Site", *kinds, "Days of snow"], rows)


def noise():
    """How much the index jumps from one day to the next, which dust hardly does."""

    def scatter(*indices):
        changes = np.abs(np.diff(np.log(indices)))
        shared_days = np.isfinite(changes).all(axis=0)
        return 100 * 1.4826 / np.sqrt(2) * np.median(changes[:, shared_days], axis=1)

    rows = []
    for name in MEASURED + UNMEASURED:
        site, array, samples = real(name)
        days = IndexTracker(site, array).extend(summarize(site, array, samples)).days
        plain = plain_index(site, array, samples).reindex(days.day).to_numpy()
        rows.append([name, *scatter(plain, days["dust_index"])])
    print("Robust standard deviation of a day's index, in points, on the same days.\n")
    print_table(["Site", "Plain index", "pvdust"], rows)


def speed():
    rows = []
    for name in "hebei-01", "bangkok":
        site, array, samples = real(name)
        start_s = time.process_time()
        plain_index(site, array, samples)
        between_s = time.process_time()
        IndexTracker(site, array).extend(summarize(site, array, samples))
        times_s = between_s - start_s, time.process_time() - between_s, replayed(name)[2]
        rows.append([name, len(samples), *times_s])
    print("CPU seconds.\n")
    print_table(["Site", "Samples", "Plain index", "Index and causes", "All of replay"], rows)
