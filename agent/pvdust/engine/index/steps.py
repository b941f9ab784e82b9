"""Sudden moves of the index: a cleaning, a dust storm, snow, a fault, or another sensor.

Days that leave the level's track form a run. A run that ends is forgotten. One that lasts is
either dust, and moves the level, or a step, which is booked and divided out from then on.
"""

from collections import deque
from dataclasses import dataclass, replace
from math import expm1, isnan, log, sqrt
from statistics import median

from pvdust.engine.day_state import State
from pvdust.engine.index.evidence import Evidence, Verdict
from pvdust.engine.index.level import Level
from pvdust.engine.index.ramp import shape_of_fall
from pvdust.engine.index.run import DEEPEST_DUST, LEAST_FIRMNESS, SETTLE_DAYS, Run
from pvdust.engine.index.sensor import SensorWitness
from pvdust.engine.index.weather import RecentWeather
from pvdust.engine.series import date_of

# Sizes are differences of the log index.
LEAST_STEP = 0.035
_LEAST_RUN = 0.022
_LEAST_EXCESS = 0.05  # over the clean level
_PLAIN_AT_ONCE = 0.12
_DEEPEST_STORM = 0.35
_DEAD = log(0.05)
_RUN_SIGMAS = 2.0
_DOUBT_SIGMAS = 3.0  # days are held back, and a fall that has settled is named
_STEP_SIGMAS = 4.5
_CREEP_NOISE = 8  # lets the clean level follow a creep, which would else be negative dust
RELEARN_DAYS = 14
_TOO_SUDDEN = "Output for the light is down {}, too suddenly for dust."


@dataclass(frozen=True, slots=True)
class Step:
    day: int
    size: float
    state: State
    reason: str


class StepWatch:
    def __init__(self, weather: RecentWeather, witness: SensorWitness) -> None:
        self._weather, self._witness = weather, witness
        self.level: Level | None = None
        self.offset = 0.0  # all that is divided out
        self._steps: list[Step] = []
        self._corrected: Step | None = None
        self._run: Run | None = None
        self._recent: deque[tuple[int, float, float]] = deque(maxlen=16)  # day, value, variance
        self._cleaned_day = self._storm_day = self._firm_day = -(2**40)
        self._seen_clean = False  # else the array may have been dirty all along

    @property
    def relearning(self) -> Step | None:
        """The latest step, if it is recent."""
        recent = self.level and self._steps and self.level.day - self._steps[-1].day < RELEARN_DAYS
        return self._steps[-1] if recent else None

    @property
    def is_calm(self) -> bool:
        return self._run is None

    @property
    def _least_fall(self) -> float:
        """Where dust settles fast, it also comes in gusts."""
        return LEAST_STEP + min(7 * self.level.rate, 0.012) if self.level else LEAST_STEP

    def holds(self, step: Step) -> bool:
        """Whether the step is still divided out."""
        return step in self._steps

    def shift_level(self, shift: float) -> None:
        if shift and self.level:
            self.level.value += shift
            self.level.variance += shift**2 / 4
            shifted = [(day, value + shift, variance) for day, value, variance in self._recent]
            self._recent = deque(shifted, self._recent.maxlen)

    def note_weather(self, today: Evidence) -> None:
        if self._weather.dust_storm():
            self._storm_day = today.day
        if today.cleaned:
            self._cleaned_day = today.day
        self._seen_clean |= today.washed > 0 or today.rain_mm >= 10

    def judge(self, today: Evidence, noise: float) -> Verdict:
        """`noise` is the standard error of a day of variance 1."""
        value, variance = today.log_index - self.offset, noise**2 * today.variance
        self._recent.append((today.day, value, variance))
        if self.level is None:
            self.level = Level(today.day, value, variance)
            return Verdict(log_dust_index=value)
        level, run = self.level, self._run
        if run is None and today.firmness > LEAST_FIRMNESS / 2:
            level.retract(value, 0.015 + 2 * sqrt(variance))
        expected, doubt = level.predict(today.day)
        move = value - expected
        gate = max(_LEAST_RUN, _RUN_SIGMAS * sqrt((run.doubt if run else doubt) + variance))
        if run and run.sign * move < min(abs(run.size()[0]) / 2, gate):
            # One day ends a run only if noise cannot have put it there.
            by_chance = abs(run.size()[0] - move) < 4 * sqrt(variance) + noise
            if run.plain and by_chance and not run.wavered:
                run.wavered = True
                return self._name(run, noise)
            if run.named:
                self._recent.clear()
            run = self._run = None
        if run is None:
            if abs(move) < gate:
                level.update(today.day, value, variance, today.firmness)
                if today.firmness > LEAST_FIRMNESS:
                    self._firm_day = today.day
                return self._missed_fall(noise) or Verdict(
                    log_dust_index=value, level_noise=_CREEP_NOISE * level.creep(noise)
                )
            falls = move < 0
            # Dull days after a storm may not have shown what it left.
            after_storm = self._storm_day > max(self._firm_day, today.day - 3)
            run = self._run = Run(
                sign=-1.0 if falls else 1.0,
                doubt=doubt,
                snowy=self._weather.could_snow(),
                stormy=falls and after_storm,
            )
        run.wavered = False
        run.days.append(today)
        run.moves.append(move)
        run.variances.append(variance)
        run.thawed_days = 0 if self._weather.could_snow() else run.thawed_days + 1
        return self._undo(level, run, value, noise) or (
            self._fall(level, run, value, noise)
            if run.sign < 0
            else self._rise(level, run, value, noise)
        )

    def unresolved(self, day: int, noise: float) -> Verdict:
        """On a day with no index, a fall of the last few days is taken to go on."""
        run = self._run
        if run and run.sign < 0 and day - run.days[-1].day <= 3:
            named = self._name(run, noise)
            if named.state != State.OK and not run.stormy:
                return named
        return Verdict()

    def correct(self, step: Step) -> None:
        """Divide out a slow change that the level has already followed, or more of the last."""
        if self.level:
            self.level.value -= step.size
        last = self._corrected if self._corrected in self._steps[-1:] else None
        if last and last.state == step.state and last.size * step.size > 0:
            self.offset -= self._steps.pop().size
            step = replace(step, size=step.size + last.size)
        self._book(step)
        self._corrected = step

    def _book(self, step: Step) -> None:
        self.offset += step.size
        self._recent.clear()
        self._steps = [*self._steps[-7:], step]

    def _error(self, run: Run, noise: float) -> float:
        """Of a run's size. Part of the noise lasts for days, and so does not average out."""
        return sqrt(run.doubt + run.size()[1] + (0.6 * noise) ** 2)

    def _name(self, run: Run, noise: float) -> Verdict:
        """What a fall is taken for, while it lasts."""
        size, error = run.size()[0], self._error(run, noise)
        fell = f"{-expm1(size):.0%} since {date_of(run.days[0].day)}"
        if size > -max(self._least_fall, _DOUBT_SIGMAS * error) * (0.7 if run.named else 1):
            return Verdict()
        # Snow slides and melts; a loss that holds steady for a week is something else.
        lying = run.snowy and run.thawed_days < 3 and not (size > -1 and run.is_steady(7))
        if lying and size < -2 * LEAST_STEP:
            return Verdict(State.SNOW, f"Output is down {fell}, in frost: snow or ice.")
        least = max(_PLAIN_AT_ONCE, 6 * error) if len(run.days) == 1 else _STEP_SIGMAS * error
        settled = len(run.days) >= SETTLE_DAYS and size < -(_DOUBT_SIGMAS + 0.5) * error
        unclear = run.is_dim or ((size > -least or not run.sudden) and not settled)
        if unclear and not run.named:
            return Verdict(reason="Low days are left out until it is clear whether they last.")
        if self._witness.explains(run.days, size):
            return Verdict(
                State.SENSOR_FAULT,
                f"The irradiance sensor reads {expm1(-size):.0%} higher since "
                f"{date_of(run.days[0].day)}: it was cleaned or replaced.",
            )
        return Verdict(State.OUTPUT_FAULT, _TOO_SUDDEN.format(fell))

    def _missed_fall(self, noise: float) -> Verdict | None:
        """A step so near the noise that the level followed it, and that shows only in hindsight."""
        recent, values = self._recent, [value for _, value, _ in self._recent]
        if len(recent) < 10 or median(values[:5]) - max(values[-3:]) < _LEAST_RUN:
            return None
        fall = shape_of_fall(recent, self.level.rate / 2 if self.level else 0)
        error, first = sqrt(fall.variance + (0.7 * noise) ** 2), recent[fall.first_row][0]
        inside = 4 <= fall.first_row <= len(recent) - SETTLE_DAYS
        plain = fall.sudden and fall.size < -max(self._least_fall, _STEP_SIGMAS * error)
        if not (plain and inside) or self._storm_day >= first - 1:
            return None
        reason = _TOO_SUDDEN.format(f"{-expm1(fall.size):.0%} since {date_of(first)}")
        self.correct(Step(first, fall.size, State.OUTPUT_FAULT, reason))
        self._witness.note_jump(0, fall.size)
        return Verdict(State.OUTPUT_FAULT, reason, values[-1] - fall.size)

    def _fall(self, level: Level, run: Run, value: float, noise: float) -> Verdict:
        if len(run.days) >= 2 and len(self._recent) >= len(run.days) + 2:
            fall = shape_of_fall(self._recent, level.rate)
            run.sudden, run.fitted_size = fall.sudden, fall.size
            if fall.gradual:
                level.jump(run.days[-1].day, value, run.variances[-1], run.firmness)
                level.rate, self._run = fall.rate_per_day, None
                return Verdict(log_dust_index=value)
        size, named = run.size()[0], self._name(run, noise)
        overdue = named.state == State.OK and len(run.days) >= SETTLE_DAYS + 2 and not run.is_dim
        if not named.reason or overdue:
            if len(run.days) >= SETTLE_DAYS or (len(run.days) >= 2 and size > -_LEAST_RUN):
                self._follow(level, run)
            return Verdict(log_dust_index=value)
        run.plain = len(run.days) >= 2
        run.named = run.plain and named.state != State.OK
        if (
            run.stormy
            and size > -_DEEPEST_STORM
            and named.state != State.SENSOR_FAULT
            and not run.snowy
        ):
            if len(run.days) == 1:
                return Verdict(reason="A fall after a dry gale: a dust storm, if it lasts.")
            self._follow(level, run)
            self._recent.clear()
            return Verdict(
                State.OK,
                f"A dust storm cost {-expm1(size):.0%} of the output.",
                value,
                explained=True,
            )
        settled = run.is_steady(SETTLE_DAYS) or len(run.days) >= 2 * SETTLE_DAYS
        if not settled or named.state in (State.OK, State.SNOW) or size < _DEAD:
            return named
        # If the dust went meanwhile, the fault is deeper than it now looks.
        dust = level.ceiling - level.predict(run.days[-1].day)[0]
        gone = dust if self._cleaned_day > level.day else min(run.regained(), dust)
        size = min(size - gone, run.fitted_size)
        return self._settle(
            level, run, Step(run.days[0].day, size, named.state, named.reason), value, noise
        )

    def _rise(self, level: Level, run: Run, value: float, noise: float) -> Verdict:
        """A cleaning, unless it lifts the index above what a clean array makes."""
        size, error, first = run.size()[0], self._error(run, noise), run.days[0].day
        excess = level.predict(run.days[-1].day)[0] + size - level.ceiling
        cleaned = self._cleaned_day >= level.day
        likely_cleaning = cleaned or excess < size / 2
        by_sensor = self._witness.explains(run.days, size, likely_otherwise=likely_cleaning)
        known_clean = self._seen_clean or level.days_seen > 365
        least = max(_LEAST_EXCESS, _STEP_SIGMAS * error)
        too_high = (by_sensor and size > least) or (
            excess > least and (excess > DEEPEST_DUST or (known_clean and not cleaned))
        )
        if not too_high:
            if len(run.days) >= (2 if size > 3 * error else 3) and not run.is_dim:
                self._follow(level, run)
            return Verdict(log_dust_index=value)
        if len(run.days) == 1 or run.is_dim:
            return Verdict(reason="High days are left out until it is clear whether they last.")
        if run.snowy and run.thawed_days < 1 and len(run.days) < SETTLE_DAYS:
            return Verdict(State.SNOW, "The irradiance reads too low, in frost: snow or ice.")
        gain = size if by_sensor else excess
        reason = f"Output for the light is {expm1(gain):.0%} too high since {date_of(first)}: "
        if by_sensor is False:
            state, reason = State.LEARNING, reason + "the array was repaired or enlarged."
        else:
            state = State.SENSOR_FAULT
            reason += "the irradiance sensor is dirty, moved or replaced."
        if not run.is_steady(SETTLE_DAYS) and len(run.days) < 2 * SETTLE_DAYS:
            return Verdict(state, reason)
        step = Step(first, gain, state, reason)
        return self._settle(level, run, step, value, noise)

    def _undo(self, level: Level, run: Run, value: float, noise: float) -> Verdict | None:
        """Take back the booked steps that this run reverses: a repair, or rain on storm dust."""
        size, error = run.size()[0], self._error(run, noise)
        against = [step for step in self._steps if step.size * size < 0]
        if not against or abs(size) < 3 * error:
            return None
        today = run.days[-1]
        excess = level.predict(today.day)[0] + size - level.ceiling
        # A rise is measured from the clean level, as it may hold a cleaning too.
        cleaned = self._cleaned_day >= level.day
        dry = not cleaned and not isnan(today.rain_mm)
        wanted = [size] if size < 0 else [excess, size] if dry else [excess]
        choices = [[step] for step in against] + [against[i:] for i in range(len(against) - 1)]
        miss, undone = min(
            (
                (abs(want + sum(s.size for s in steps)), steps)
                for want in wanted
                for steps in choices
            ),
            key=lambda pair: pair[0],
        )
        total = sum(step.size for step in undone)
        whole = size > 0 and excess > -total  # more than undone
        if abs(size) < 0.6 * abs(total) or (
            miss > 0.02 + min(0.6 * abs(total), 0.25) and not whole
        ):
            return None
        if (
            miss > 0.01 + 0.25 * abs(total) + error
            and not whole
            and (size < 0 or excess < -0.6 * total)
        ):
            return None
        if len(run.days) < (3 if abs(total) < 8 * error else 1 if cleaned else 2):
            return Verdict(reason="The index is back at an earlier level, if this lasts.")
        self._steps = [step for step in self._steps if step not in undone]
        self.offset -= total
        self._recent.clear()
        self._check_sensor(run)
        self._follow(level, run, total)
        since = date_of(undone[0].day)
        reason = f"The change that began on {since} is undone."
        if cleaned and size > 0 and undone[0].state == State.OUTPUT_FAULT:
            reason = f"A cleaning undid the fall of {since}, so that was dust."
        return Verdict(State.OK, reason, value + total, error)

    def _settle(self, level: Level, run: Run, step: Step, value: float, noise: float) -> Verdict:
        self._book(step)
        self._check_sensor(run)
        self._follow(level, run, -step.size)
        return Verdict(step.state, step.reason, value - step.size, self._error(run, noise))

    def _check_sensor(self, run: Run) -> None:
        size = run.size()[0]
        if by_sensor := self._witness.explains(run.days, size):
            self._witness.note_jump(-size, size / 2)
        elif by_sensor is None:
            self._witness.note_jump(0, size)

    def _follow(self, level: Level, run: Run, shift: float = 0.0) -> None:
        """End the run with the level where it led."""
        size, variance = run.size()
        day = run.days[-1].day
        if size > 0:
            self._recent.clear()
        level.jump(day, level.predict(day)[0] + size + shift, variance, run.proof)
        self._seen_clean |= size > _LEAST_EXCESS and level.days_seen > 180
        self._run = None
