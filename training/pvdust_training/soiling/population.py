"""Widely randomised simulated sites: all that the starter ever learns from."""

from dataclasses import replace

import numpy as np

from pvdust.engine.day_state import FORECAST_DAYS
from pvdust.engine.series import BoolArray, Days
from pvdust.simulator.climate import YEAR_DAYS, Climate, forecast_rain, simulate_weather
from pvdust.simulator.days import Dust, Sensing, SimulatedArray

_TEXTBOOK_SHARE = 0.3
_WEATHER = ("insolation_wh_m2", "sunshine_h", "humidity_pct", "air_temp_c", "wind_m_s")


class Dice:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def flat(self, low: float, high: float, share: float = 1.0) -> float:
        """Uniform at `share` of the sites, and zero at the others."""
        return self.rng.uniform(low, high) * self.chance(share)

    def log(self, low: float, high: float, share: float = 1.0) -> float:
        """The same, uniform in the logarithm."""
        return float(np.exp(self.flat(np.log(low), np.log(high)))) * self.chance(share)


def random_site(rng: np.random.Generator, count: int, textbook: bool | None = None) -> Days:
    """Days as the index stage gives them, with the truth in `soiling_ratio` and `rate_per_day`.

    A textbook site is the saw-tooth of the soiling literature: straight falls, complete cleanings
    and white noise. The others have every nuisance that the simulator knows, each by chance.
    """
    dice = Dice(rng)
    if textbook is None:
        textbook = dice.chance(_TEXTBOOK_SHARE)
    climate, dust, sensing = _textbook(dice) if textbook else _field(dice)
    weather = simulate_weather(climate, rng.integers(15_000, 20_000) + np.arange(count), rng)
    array = SimulatedArray(weather, dust, sensing, rng)
    # Dust that nothing removes cannot be told from ageing, and few owners put up with it.
    must_wash = dust.cemented_share > 0 or dust.rate_per_day > 0.03 * np.mean(climate.wet_share)
    days = array.advance(_washes(dice, count, 0.15 if textbook else 0.9 if must_wash else 0.4))
    room = 1 - ((1 - days["soiling_ratio"]) / dust.max_loss) ** 2
    days = days.with_columns(
        dust_index=days["performance_index"], rate_per_day=array.rate_per_day * room
    ).without("clearness")
    if dice.chance(0.75 if textbook else 0.15):
        kept = ("dust_index", "performance_index", "soiling_ratio", "rate_per_day")
        return Days(days.day, {name: days[name] for name in kept})
    return _as_recorded(dice, days if textbook else _with_faults(dice, days))


def random_sensing(dice: Dice) -> Sensing:
    bias = dice.log(0.001, 0.015, 0.8) * dice.rng.standard_normal(3) * (1.3, 0.4, 0.4)
    noise = dice.log(0.0015, 0.025)
    return Sensing(
        level=dice.flat(0.75, 1.1),
        noise=noise,
        cloud_noise=dice.flat(0, 2.5, 0.85),
        noise_season=dice.flat(0, 0.6, 0.6),
        red_noise=noise * dice.log(0.15, 1.4, 0.85),
        red_days=dice.log(1, 15),
        wander=dice.log(0.0007, 0.005 + 1.6 * noise, 0.75),
        wander_days=dice.log(25, 200),
        season=dice.log(0.002, 0.035 + 2 * noise),
        half_year_season=dice.log(0.0007, 0.005 + noise / 2, 0.5),
        season_peak_day=dice.flat(0, YEAR_DAYS),
        ageing_per_year=dice.flat(-0.003, 0.014) + dice.flat(0, 0.03, 0.1),
        weather_bias=(bias[0], bias[1], bias[2]),
        outlier_share=dice.log(0.002, 0.05, 0.8),
        gap_share=dice.log(0.005, 0.4, 0.8),
        outages_per_year=dice.log(0.3, 5, 0.6),
        darkest_clearness=dice.flat(0.05, 0.55),
    )


def _climate(dice: Dice, wettest: float, driest: float) -> Climate:
    latitude = dice.flat(5, 55) * (-1 if dice.chance(0.25) else 1)
    return Climate(
        latitude=latitude,
        wet_share=(driest, wettest),
        wettest_day=dice.flat(0, YEAR_DAYS),
        rain_mm=dice.log(2.5, 12),
        dry_clearness=float(np.clip(0.95 - 0.4 * wettest + dice.flat(-0.1, 0.05), 0.55, 0.97)),
        air_temp_c=36 - 0.5 * abs(latitude) + dice.flat(-5, 3),
        humidity_pct=35 + 65 * wettest + dice.flat(-12, 20),
        wind_m_s=dice.flat(1.5, 5),
        wet_persistence=dice.flat(0.1, 0.5),
        dry_season_shape=dice.log(0.5, 3),
    )


def _textbook(dice: Dice) -> tuple[Climate, Dust, Sensing]:
    wettest = dice.log(0.012, 0.13)
    driest = wettest * (1 if dice.chance(0.55) else dice.flat(0, 0.5, 0.5))
    climate = replace(_climate(dice, wettest, driest), wet_persistence=0.0)
    rate = dice.log(0.00004, 0.004)
    dust = Dust(
        rate_per_day=rate,
        first_loss=rate * dice.log(3, 80, 0.4),
        max_loss=0.9,
        season_spread=dice.flat(0, 0.4, 0.2),
        dustiest_day=dice.flat(0, YEAR_DAYS),
        spell_spread=dice.flat(0.15, 0.8, 0.9),
        drift_spread=0.0,
        daily_spread=dice.flat(0, 1, 0.3),
        weather_spread=0.0,
        rain_threshold_mm=0.01,
        rain_leaves=dice.flat(0, 0.15, 0.2),
    )
    sensing = Sensing(
        level=dice.flat(0.75, 1.1),
        noise=dice.log(0.003, 0.03),
        cloud_noise=0.0,
        red_noise=0.0,
        wander=dice.log(0.0005, 0.003, 0.25),
        season=dice.flat(0, 0.03, 0.92),
        half_year_season=dice.log(0.0005, 0.004, 0.2),
        season_peak_day=dice.flat(0, YEAR_DAYS),
        ageing_per_year=dice.flat(-0.001, 0.013),
        outlier_share=dice.log(0.002, 0.03, 0.3),
        gap_share=dice.log(0.005, 0.3, 0.3),
        outages_per_year=dice.log(0.3, 3, 0.2),
        darkest_clearness=0.0,
    )
    return climate, dust, sensing


def _field(dice: Dice) -> tuple[Climate, Dust, Sensing]:
    wettest = dice.log(0.015, 0.2) if dice.chance(0.4) else dice.flat(0.15, 0.7)
    climate = _climate(dice, wettest, wettest * dice.flat(0, 1, 0.75) ** 2)
    # Wet places are less dusty.
    rate = dice.log(0.0002, 0.007) if dice.chance(1 - wettest) else dice.log(0.00003, 0.0015)
    dust = Dust(
        rate_per_day=rate,
        first_loss=min(0.35, rate * dice.log(3, 150, 0.7)),
        max_loss=dice.flat(0.25, 0.8),
        season_spread=dice.flat(0, 0.8),
        dustiest_day=climate.wettest_day + 182 + dice.flat(-100, 100),
        spell_spread=dice.flat(0, 0.7),
        drift_spread=dice.flat(0, 0.7),
        daily_spread=dice.flat(0.1, 1),
        weather_spread=dice.flat(0, 0.7),
        storms_per_year=dice.log(0.5, 8, 0.4 if rate > 0.0005 else 0.1),
        storm_loss=dice.log(0.008, 0.06),
        rain_threshold_mm=dice.log(0.3, 8),
        rain_sharpness=dice.log(1, 6),
        rain_leaves=dice.flat(0, 0.4, 0.7),
        mud_loss=rate * dice.flat(0, 5, 0.4),
        grace_days=int(dice.flat(1, 15, 0.35)),
        cemented_share=dice.log(0.005, 0.1, 0.22),
        dry_cleanings_per_year=dice.log(0.5, 15, 0.4),
        wash_leaves=dice.flat(0, 0.15, 0.4),
        late_share=dice.flat(0, 0.6, 0.7),
    )
    return climate, dust, random_sensing(dice)


def _washes(dice: Dice, count: int, share: float) -> BoolArray:
    every_days, jitter = dice.log(10, 300), dice.flat(0, 0.6, 0.8)
    gaps = np.round(every_days * dice.rng.lognormal(0, jitter, count // 4 + 1))
    when = np.cumsum(gaps) - int(dice.flat(0, gaps[0]))
    when += int(dice.flat(0, count, 0.2))  # some owners take up washing only after years
    return np.isin(np.arange(count), when) & dice.chance(share)


def _with_faults(dice: Dice, days: Days) -> Days:
    """What the index stage leaves behind: small steps, told or not, dips, and wild spells.

    It also refits its own model, ever less often, and each refit moves the level a little.
    """
    rng, count = dice.rng, len(days)
    told = (rng.random(count) < dice.log(0.3, 4, 0.35) / YEAR_DAYS) * dice.log(0.003, 0.08)
    refits = rng.random(count) < 1 / (1 + np.sqrt(np.arange(count)) * dice.flat(0.3, 1.2))
    told += refits * rng.lognormal(0, 1.1, count) * dice.log(0.00005, 0.0015, 0.8)
    untold = (rng.random(count) < dice.log(0.2, 1, 0.25) / YEAR_DAYS) * dice.log(0.005, 0.05)
    error = np.cumsum((told + untold) * rng.standard_t(5, count))
    for start in np.flatnonzero(rng.random(count) < dice.log(0.5, 6, 0.35) / YEAR_DAYS):
        error[start : start + rng.integers(2, 6)] -= rng.exponential(0.035)
    for start in np.flatnonzero(rng.random(count) < dice.log(0.3, 4, 0.4) / YEAR_DAYS):
        spell = error[start : start + int(dice.log(4, 40))]
        wild = rng.random(len(spell)) < dice.flat(0.2, 1)
        spell += wild * rng.normal(0, dice.log(0.015, 0.1), len(spell))
    return days.with_columns(
        dust_index=days["dust_index"] * np.exp(error), level_noise=np.asarray(told, np.float64)
    )


def _as_recorded(dice: Dice, days: Days) -> Days:
    """Sensors are absent, dead or off, and washes go unlogged."""
    rng, count = dice.rng, len(days)
    if dice.chance(0.3):
        days = forecast_rain(days, rng, int(rng.choice([2, 3, 7, 7, FORECAST_DAYS])))
    rain_mm = days["rain_mm"] * dice.log(0.6, 1.3)
    if dice.chance(0.15):
        rain_mm = rain_mm * (rng.random(count) < dice.flat(0.1, 0.9, 0.8))
    offline = np.where(np.isnan(days["dust_index"]) & dice.chance(0.3), np.nan, 1.0)
    stated_error = rng.lognormal(dice.flat(-0.6, 0.6), dice.flat(0.05, 0.5), count)
    days = days.with_columns(
        rain_mm=rain_mm * offline,
        index_noise=days["index_noise"] * stated_error,
        washed=days["washed"] * (rng.random(count) < min(1, dice.flat(0.3, 2.5, 0.7))),
        **{name: days[name] * offline for name in _WEATHER},
    )
    absent = {"rain_mm": 0.3, "index_noise": 0.15, "humidity_pct": 0.35, "wind_m_s": 0.35}
    return days.without(*(n for n in (*_WEATHER, *absent) if dice.chance(absent.get(n, 0.07))))
