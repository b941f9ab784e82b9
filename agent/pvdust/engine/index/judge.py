"""Each day's state and reason, and its index with all that is not dust divided out."""

from math import expm1, isnan, nan

from pvdust.engine.day_state import Doubts, State
from pvdust.engine.index.ageing import AgeingWatch
from pvdust.engine.index.evidence import GIVEN, Evidence, Verdict
from pvdust.engine.index.flaws import FlawWatch
from pvdust.engine.index.level import Level, Noise
from pvdust.engine.index.sensor import SensorWitness
from pvdust.engine.index.slips import SlipWatch
from pvdust.engine.index.steps import Step, StepWatch
from pvdust.engine.index.usual import UsualDust
from pvdust.engine.index.weather import RecentWeather
from pvdust.engine.series import date_of
from pvdust.engine.site import Array

_MOST_LIMITED = 0.6  # of the day's light
_SOURCE_DAYS = 3
_REMINDED_DAYS = 30


def _leaves_an_index(flawed: Verdict, today: Evidence) -> bool:
    if flawed.state in (State.CLIPPED, State.CURTAILED):
        return not (today.capped_share >= _MOST_LIMITED or today.curtailed_share >= _MOST_LIMITED)
    return flawed.state in (State.OK, State.OUTPUT_FAULT)


class Judge:
    def __init__(self, array: Array | None) -> None:
        self._weather, self._witness = RecentWeather(), SensorWitness()
        self._steps = StepWatch(self._weather, self._witness)
        self._flaws = FlawWatch(array, self._weather)
        self.noise = Noise()
        self._source_offsets: dict[float, float] = {}
        self._new_source: dict[float, list[float]] = {}
        self._last_index, self._repeats, self._repeat_share = nan, 0, 0.5
        self._ageing, self._usual = AgeingWatch(), UsualDust()
        self._slips = SlipWatch(self._usual)
        self._relearned: tuple[int, Step] | None = None

    @property
    def log_soiling_ratio(self) -> float:
        """A rough one: how far the index stands below its recent best."""
        level = self._steps.level
        return -level.loss if level else nan

    @property
    def doubts(self) -> Doubts:
        return Doubts(self._witness.doubt, self._slips.doubt, self._steps.offset)

    def shift_level(self, shift: float) -> None:
        """A new fit has moved the index by this much, which is no event on the array."""
        self._steps.shift_level(shift)

    def judge(self, today: Evidence) -> Verdict:
        self._weather.add(today)
        self._steps.note_weather(today)
        self._ageing.note_cleaning(today, self._weather.rain_chance(), self._steps.level)
        self._usual.add(today, self._steps.level)
        flawed = self._flaws.judge(today)
        if isnan(today.log_index) and not flawed.reason:
            verdict = self._steps.unresolved(today.day, self.noise.scale)
        elif isnan(today.log_index) or not _leaves_an_index(flawed, today):
            verdict = flawed
        elif self._is_stuck(today.log_index):
            verdict = Verdict(
                State.SENSOR_FAULT, "The index repeats one value: its source is stuck."
            )
        else:
            verdict = self._follow(today)
            if verdict.state == State.OK and (flawed.state != State.OK or not verdict.reason):
                verdict = verdict._replace(state=flawed.state, reason=flawed.reason)
        if level := self._steps.level:
            self._witness.limit_doubt(level.loss)
            self._slips.add(today, verdict, level, self.noise.scale)
        return self._with_recent_steps(today.day, verdict) if verdict.state == State.OK else verdict

    def _is_stuck(self, log_index: float) -> bool:
        """A run of equal values that is too long for chance, however they are rounded."""
        if log_index != self._last_index:
            runs = min(self._repeats, 3)
            self._repeat_share += (runs - self._repeat_share * (runs + 1)) / 20
            self._last_index, self._repeats = log_index, 0
            return False
        self._repeats += 1
        noisy = self.noise.scale > 0.002 and self._repeat_share < 0.3
        return noisy and max(self._repeat_share, 0.02) ** self._repeats < 1e-4

    def _follow(self, today: Evidence) -> Verdict:
        offset, level = self._source_offsets.get(today.source), self._steps.level
        level_noise = 0.0
        if level is None:
            offset = self._source_offsets[today.source] = 0.0
        elif offset is None:
            moves = self._new_source.setdefault(today.source, [])
            moves.append(today.log_index - self._steps.offset - level.predict(today.day)[0])
            if len(moves) < _SOURCE_DAYS:
                return Verdict(
                    reason="The day rests on other sensors, whose level is being learned."
                )
            offset = self._source_offsets[today.source] = sorted(moves)[_SOURCE_DAYS // 2]
            level_noise = self.noise.scale + 0.005
        today = today._replace(log_index=today.log_index - offset)
        verdict = self._steps.judge(today, self.noise.scale)
        if not self._repeats or self._repeat_share > 0.3:
            self.noise.add(today.day, today.log_index, today.variance)
        if level_noise:
            verdict = verdict._replace(level_noise=level_noise)
        if isnan(verdict.log_dust_index) or not self._steps.is_calm or level is None:
            return verdict
        index = verdict.log_dust_index
        step = self._drift(today, level) or self._ageing.check(index, level, self.noise.scale)
        if step is None:
            return verdict
        self._steps.correct(step)
        # A rise must reach the dust model as dust that has gone, not as a new clean level.
        rise = max(step.size, 0)
        return Verdict(step.state, step.reason, index - step.size, rise, explained=rise > 0)

    def _drift(self, today: Evidence, level: Level) -> Step | None:
        if today.source == GIVEN:
            return None
        if not (rise := self._witness.follow(today, level, self._usual.dust)):
            return None
        if rise < 0:
            level.forget_ceiling()
        reason = (
            f"The irradiance sensor has drifted {expm1(self._witness.last_drift):+.0%} against the "
            f"sky and the array: it {'is dirty or ' if rise < 0 else ''}needs calibrating."
        )
        return Step(today.day, -rise, State.SENSOR_FAULT, reason)

    def _with_recent_steps(self, day: int, verdict: Verdict) -> Verdict:
        if step := self._steps.relearning:
            self._relearned = day, step
            return verdict._replace(state=step.state, reason=step.reason)
        if self._relearned and not verdict.reason:
            since, step = self._relearned
            if day - since <= _REMINDED_DAYS and self._steps.holds(step):
                reason = (
                    f"The change of {expm1(step.size):+.0%} on {date_of(step.day)} has lasted, "
                    "and the clean level was learned again."
                )
                return verdict._replace(reason=reason)
        return verdict
