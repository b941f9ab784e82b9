"""Accuracy on published data, through the engine that `pvdust replay` runs."""

import numpy as np
import pandas as pd

from benchmarks.data import shared
from benchmarks.dust import peers
from benchmarks.markdown import print_table
from pvdust.engine.plant import Plant
from pvdust.engine.replay import replay
from pvdust.engine.series import Days
from pvdust.history.files import read_history
from pvdust_training.metrics import coverage, mae

AFTER_YEAR_1 = slice(365, None)


def replayed(path, bundle):
    """What was published each day, beside the day's own columns."""
    history, _ = read_history([path], None)
    outcome = replay(Plant(None, dict.fromkeys(history.days)), history, bundle.models)
    rows = [
        {
            "index": result.soiling.performance_index,
            "today": result.soiling.soiling_ratio,
            "low": result.soiling.soiling_ratio_low,
            "high": result.soiling.soiling_ratio_high,
            "in_7d": result.forecast[6].soiling_ratio,
        }
        for day in outcome.days
        for result in day.results
    ]
    said = Days.from_rows([day.day for day in outcome.days], rows)
    (given,) = outcome.summaries.arrays.values()
    return given.reindex(said.day).with_columns(**said.columns)


def synthetic(bundle):
    today, ahead = [], []
    for path in sorted((shared() / "data/soiling-synthetic").glob("*.csv")):
        days = replayed(path, bundle)
        day, index, truth = days.day, days["performance_index"], days["soiling_ratio"]
        later = np.append(truth[7:], np.full(7, np.nan))
        cods, cods_rate = peers.cods_same_day(day, index)
        hindsight = [np.ones(len(day)), peers.srr(day, index), peers.cods(day, index)[0]]
        year, asked = AFTER_YEAR_1, peers.CODS_DAYS
        today.append(
            [
                path.stem,
                *(100 * mae(truth[year], ratio[year]) for ratio in (*hindsight, days["today"])),
                *(100 * mae(truth[asked], ratio) for ratio in (cods, days["today"][asked])),
                100 * coverage(truth[year], days["low"][year], days["high"][year]),
            ]
        )
        extended = np.minimum(cods + 7 * cods_rate, 1)
        step = np.diff(truth, prepend=np.nan)
        dry_step = pd.Series(step).where(step < 0).ffill().to_numpy()
        forecasts = truth + 7 * dry_step, truth, days["today"], days["in_7d"]
        ahead.append(
            [
                path.stem,
                *(100 * mae(later[year], r[year]) for r in forecasts),
                *(100 * mae(later[asked], r) for r in (cods, extended, days["in_7d"][asked])),
            ]
        )
    print("Mean absolute error after year 1, in points. * is every 15th day from day 735.\n")
    same_day = ["Always clean", "SRR, hindsight", "CODS, hindsight", "pvdust", "CODS, same day *"]
    _with_mean(["Today", *same_day, "pvdust *", "In the 80% interval, %"], today)
    held = ["The true ratio and rate", "The true ratio, held", "pvdust's today, held"]
    week = ["pvdust", "CODS, held *", "CODS with its rate *", "pvdust *"]
    _with_mean(["7 days ahead", *held, *week], ahead)


def _with_mean(header, rows):
    print_table(header, [*rows, ["mean", *np.mean([row[1:] for row in rows], axis=0)]], 3)
