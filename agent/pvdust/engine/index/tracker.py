"""From day summaries to the index that the dust model reads."""

from math import exp, isnan, nan, sqrt

import numpy as np

from pvdust.engine.day_state import Doubts, IndexDays, State
from pvdust.engine.day_summary import PROFILE_COLUMNS
from pvdust.engine.groups import only
from pvdust.engine.index.evidence import GIVEN, SUMMARY_FIELDS, Evidence, Verdict
from pvdust.engine.index.hours import Source
from pvdust.engine.index.judge import Judge
from pvdust.engine.index.learner import Learner, Measured
from pvdust.engine.physics import fill, usual_air_temp_c
from pvdust.engine.series import DAY_S, Days
from pvdust.engine.site import Array, Site

_PROFILE = [name for names in PROFILE_COLUMNS.values() for name in names]
_GIVEN_NOISE = 0.005  # a given index_noise of this size counts as a variance of 1
_MOST_REFIT_NOISE = 0.03
_LEAST_COVERAGE = 0.5
_DAWN_BELOW_DAY_C = 6.0


class IndexTracker:
    """Causal: a day's row depends on that day and those before it, however they are chunked.

    A day has either a summary of samples, which needs the site and the array, or a given
    `performance_index`. Beside the columns that IndexDays names, it adds `level_noise`: the
    standard error of any shift of the clean level on that day.
    """

    def __init__(self, site: Site | None, array: Array | None) -> None:
        self._site = site
        self._learner = Learner(site, array) if site and array else None
        self._judge = Judge(array)
        self._clean_over_expected = nan
        self._level_variance = 0.0

    def extend(self, days: Days) -> IndexDays:
        measured = self._learner.extend(days) if self._learner else Measured.unknown(len(days))
        given = days["performance_index"]
        is_given = np.isnan(measured.performance_index) & np.isfinite(given)
        given_noise = only(days["index_noise"] > 0, days["index_noise"])
        usual_c = usual_air_temp_c(self._site, days.day * DAY_S) if self._site else nan
        columns = {name: days[name] for name in SUMMARY_FIELDS} | {
            "day": days.day,
            "log_index": np.where(is_given, np.log(only(given > 0, given)), measured.log_index),
            "variance": np.where(
                is_given, fill(given_noise / _GIVEN_NOISE, 1) ** 2, measured.variance
            ),
            "source": np.where(is_given, GIVEN, measured.source),
            "sensor": measured.sensor,
            "over_clear": measured.over_clear,
            "over_other": measured.over_other,
            "cloudless": measured.cloudless,
            "dawn_c": fill(days["coldest_c"], usual_c - _DAWN_BELOW_DAY_C),
            "shade_share": measured.shade_share,
            "outage_share": np.where(is_given & (given <= 0), 1, days["outage_share"]),
        }
        whole = only(~(days["coverage"] < _LEAST_COVERAGE), fill(days["coverage"], 1))
        rows = zip(
            map(
                Evidence._make,
                zip(*(columns[name].tolist() for name in Evidence._fields), strict=True),
            ),
            measured.level_shift.tolist(),
            measured.mismatch.tolist(),
            (days["energy_wh"] / whole).tolist(),
            (days["expected_wh"] / whole).tolist(),
            strict=True,
        )
        results = [(*self._close(*row), *self._judge.doubts) for row in rows]
        verdicts = [result[0] for result in results]
        numbers = np.array([result[1:] for result in results]).reshape(-1, 2 + len(Doubts._fields))
        noise, clean_wh, *doubts = numbers.T
        dust_index = np.exp([verdict.log_dust_index for verdict in verdicts])
        in_plane = fill(measured.source, 0).astype(np.int64) & Source.POA > 0
        alone = ~in_plane | np.isnan([days[name] for name in PROFILE_COLUMNS["ghi"]]).all(axis=0)
        out = days.without(*_PROFILE).with_columns(
            performance_index=np.where(is_given, given, measured.performance_index),
            dust_index=dust_index,
            index_noise=only(dust_index > 0, np.where(is_given, given_noise, noise)),
            level_noise=np.array([verdict.level_noise for verdict in verdicts]),
            clean_wh=clean_wh,
            cloudless=measured.cloudless,
            in_plane=only(np.isfinite(measured.log_index) & alone, in_plane.astype(np.float64)),
            **dict(zip(Doubts._fields, doubts, strict=True)),
        )
        return IndexDays(out, [v.state for v in verdicts], [v.reason for v in verdicts])

    def _close(
        self,
        today: Evidence,
        shift: float,
        mismatch: str,
        energy_wh: float,
        expected_wh: float,
    ) -> tuple[Verdict, float, float]:
        """The verdict, the index's standard error, and the energy of a clean array."""
        self._judge.shift_level(shift)
        verdict = self._judge.judge(today)
        # A shift is told with the first index that shows it.
        self._level_variance += verdict.level_noise**2 + min(abs(shift), _MOST_REFIT_NOISE) ** 2
        has_index = not isnan(verdict.log_dust_index)
        verdict = verdict._replace(level_noise=sqrt(self._level_variance) * has_index)
        self._level_variance *= not has_index
        if mismatch and verdict.state not in (State.OUTPUT_FAULT, State.SENSOR_FAULT, State.SNOW):
            verdict = verdict._replace(state=State.CONFIG_MISMATCH, reason=mismatch)

        clean_wh = energy_wh / exp(self._judge.log_soiling_ratio) if has_index else nan
        if clean_wh > 0 and expected_wh > 0 and not today.outage_share > 0.1:
            known, share = self._clean_over_expected, clean_wh / expected_wh
            jumped = isnan(known) or verdict.level_noise > 0.01
            self._clean_over_expected = share if jumped else known + 0.15 * (share - known)
        if not isnan(expected_wh):
            clean_wh = expected_wh * (
                1 if isnan(self._clean_over_expected) else self._clean_over_expected
            )
        return verdict, self._judge.noise.scale * sqrt(today.variance), clean_wh
