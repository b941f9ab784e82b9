"""Things that are not dust, and one that is, written into a healthy plant's samples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from pvdust.engine import physics
from pvdust.engine.day_state import State
from pvdust.engine.series import FloatArray, Samples
from pvdust.engine.site import Array, Site
from pvdust.engine.sun import day_at


@dataclass(frozen=True)
class Scene:
    """A plant, and the day on which something happens to it."""

    site: Site
    array: Array
    samples: Samples
    onset: int

    @property
    def since(self) -> FloatArray:
        """Each sample's days since the onset."""
        return (day_at(self.site, self.samples.time_s) - self.onset).astype(float)

    def during(self, days: float = np.inf):
        return (self.since >= 0) & (self.since < days)

    def until(self, days: int) -> "Scene":
        return Scene(self.site, self.array, self.samples.take(self.since < days), self.onset)

    def having(self, **columns: FloatArray) -> "Scene":
        return Scene(self.site, self.array, self.samples.with_columns(**columns), self.onset)

    def without(self, *names: str) -> "Scene":
        return Scene(self.site, self.array, self.samples.without(*names), self.onset)

    def power(self, factor: FloatArray) -> "Scene":
        names = {"ac_power_w", "dc_power_w", "dc_current_a"} & self.samples.columns.keys()
        return self.having(**{name: self.samples[name] * factor for name in names})

    @property
    def sensor(self) -> str:
        return "poa_w_m2" if "poa_w_m2" in self.samples.columns else "ghi_w_m2"

    def reading(self, factor: FloatArray) -> "Scene":
        return self.having(**{self.sensor: self.samples[self.sensor] * factor})

    def declared(self, **keys: float) -> "Scene":
        return Scene(self.site, structs.replace(self.array, **keys), self.samples, self.onset)


def lost(share: float, days: float = np.inf):
    return lambda scene: scene.power(1 - share * scene.during(days))


def limited(share: float, days: float):
    """Power held to a share of what the array usually peaks at."""

    def inject(scene: Scene) -> Scene:
        power_w = physics.output_w(scene.samples)
        limit_w = share * np.nanquantile(power_w[scene.during(30)], 0.99)
        return scene.power(np.where(scene.during(days), limit_w / np.fmax(power_w, limit_w), 1))

    return inject


def snow(scene: Scene) -> Scene:
    cover = np.interp(scene.since, [-1, 0, 2, 3, 5, 6], [0, 0.95, 0.9, 0.5, 0.15, 0])
    cold = (scene.since >= -1) & (scene.since < 6)
    return scene.power(1 - cover).having(
        air_temp_c=np.where(cold, -3.0, scene.samples["air_temp_c"])
    )


def shade(scene: Scene) -> Scene:
    """A new building that takes 40% of the beam for three hours of every morning."""
    light = physics.expose(scene.site, scene.array, scene.samples)
    behind = (light.sun.hour_angle_deg > -55) & (light.sun.hour_angle_deg < -10)
    return scene.power(1 - 0.4 * physics.fill(light.beam_share, 0) * behind * scene.during())


def replaced(gain: float):
    return lambda scene: scene.reading(1 + gain * scene.during())


def drifting(gain: float, days: int):
    return lambda scene: scene.reading(1 + gain * np.clip(scene.since / days, 0, 1))


def both_cleaned(scene: Scene) -> Scene:
    names = {"poa_w_m2", "ghi_w_m2"} & scene.samples.columns.keys()
    return scene.having(**{n: scene.samples[n] * (1 - 0.1 * (scene.since < 0)) for n in names})


def cleaned_sensor(scene: Scene) -> Scene:
    return scene.reading(1 - 0.1 * np.clip(1 + scene.since / 60, 0, 1) * (scene.since < 0))


def stuck(scene: Scene) -> Scene:
    names = {"poa_w_m2", "ghi_w_m2"} & scene.samples.columns.keys()
    return scene.having(**{n: np.where(scene.during(6), 612.0, scene.samples[n]) for n in names})


def frozen_meter(scene: Scene) -> Scene:
    names = {"ac_power_w", "dc_power_w"} & scene.samples.columns.keys()
    held_w = 0.47 * scene.array.rated_dc_w
    return scene.having(**{n: np.where(scene.during(6), held_w, scene.samples[n]) for n in names})


def dead(*names: str):
    def inject(scene: Scene) -> Scene:
        return scene.having(
            **{n: np.where(scene.during(), np.nan, scene.samples[n]) for n in names}
        )

    return inject


def gap(scene: Scene, days: int = 15) -> Scene:
    return Scene(scene.site, scene.array, scene.samples.take(~scene.during(days)), scene.onset)


def loose_contact(scene: Scene) -> Scene:
    """A string of 15% that is out on half of the days."""
    out = np.random.default_rng(scene.onset).random(64) < 0.5
    return scene.power(1 - 0.15 * scene.during() * out[scene.since.astype(int) % 64])


def dust(rate_per_day: float, days: int):
    """It builds up whatever the weather, and is then removed without a word."""
    return lambda scene: scene.power(1 - rate_per_day * scene.since * scene.during(days))


def spikes(scene: Scene) -> Scene:
    rng = np.random.default_rng(scene.onset)
    wild = rng.random((2, len(scene.samples))) < 0.02
    factors = np.where(wild & scene.during(), rng.choice([0.0, 0.3, 3, 50], wild.shape), 1)
    return scene.power(factors[0]).reading(factors[1])


def dimmed(scene: Scene, share: float, first: int, stop: int) -> Scene:
    """Less light on the array and its sensors, on these days since the onset."""
    light = np.where((scene.since >= first) & (scene.since < stop), share, 1)
    names = {"poa_w_m2", "ghi_w_m2"} & scene.samples.columns.keys()
    return scene.power(light).having(**{name: scene.samples[name] * light for name in names})


def dust_storm(scene: Scene) -> Scene:
    """A dry gale under a brown sky leaves 10% of dust."""
    blowing = scene.since == -1
    wind_m_s = physics.fill(scene.samples["wind_m_s"], 3.0)
    return dimmed(lost(0.1)(scene), 0.6, -1, 0).having(
        wind_m_s=np.where(blowing, wind_m_s + 9, wind_m_s),
        humidity_pct=np.where(blowing, 20.0, scene.samples["humidity_pct"]),
        rain_mm=np.where(np.abs(scene.since) < 8, 0, scene.samples["rain_mm"]),
    )


def late_clock(scene: Scene) -> Scene:
    samples = Samples(scene.samples.time_s + 3600, scene.samples.columns)
    return Scene(scene.site, scene.array, samples, scene.onset)


def other_plane(scene: Scene) -> Scene:
    """The one irradiance sensor, under the other one's name."""
    other = "ghi_w_m2" if scene.sensor == "poa_w_m2" else "poa_w_m2"
    return scene.having(**{other: scene.samples[scene.sensor]}).without(scene.sensor)


@dataclass(frozen=True)
class Fault:
    inject: Callable[[Scene], Scene]
    states: tuple[State, ...]  # that name it rightly
    from_the_start: bool = False


_OUTPUT, _SENSOR = (State.OUTPUT_FAULT,), (State.SENSOR_FAULT,)
_LIMIT, _SETTING = (State.CURTAILED, State.CLIPPED), (State.CONFIG_MISMATCH,)
FAULTS = {
    "half the array lost": Fault(lost(0.5), _OUTPUT),
    "a string of 10% lost": Fault(lost(0.1), _OUTPUT),
    "a string of 6% lost": Fault(lost(0.06), _OUTPUT),
    "20% lost, repaired after 30 days": Fault(lost(0.2, 30), _OUTPUT),
    "a loose contact on 15%": Fault(loose_contact, _OUTPUT),
    "25% lost during a gap of 15 days": Fault(lambda s: gap(lost(0.25)(s)), _OUTPUT),
    "no output for 4 days": Fault(lost(1, 4), _OUTPUT),
    "curtailed to 40% for 20 days": Fault(limited(0.4, 20), _LIMIT),
    "clipped at 80%": Fault(limited(0.8, np.inf), ()),
    "snow for 6 days": Fault(snow, (State.SNOW,)),
    "new morning shade": Fault(shade, (State.SHADE,)),
    "sensor replaced, +12%": Fault(replaced(0.12), _SENSOR),
    "sensor replaced, −12%": Fault(replaced(-0.12), _SENSOR),
    "sensor drifts +15% in 60 days": Fault(drifting(0.15, 60), _SENSOR),
    "sensor drifts +8% in 75 days": Fault(drifting(0.08, 75), _SENSOR),
    "sensor dirties −15% in 60 days": Fault(drifting(-0.15, 60), _SENSOR),
    "dirty sensor cleaned, +10%": Fault(cleaned_sensor, _SENSOR),
    "all sensors cleaned, +10%": Fault(both_cleaned, _SENSOR),
    "sensor stuck for 6 days": Fault(stuck, _SENSOR),
    "power reading frozen for 6 days": Fault(frozen_meter, _SENSOR),
    "thermometers die": Fault(dead("module_temp_c", "air_temp_c"), ()),
    "2% wild readings": Fault(spikes, ()),
    "clock an hour off": Fault(late_clock, _SETTING, True),
    "azimuth 45° off": Fault(
        lambda s: s.declared(azimuth_deg=s.array.azimuth_deg + 45), _SETTING, True
    ),
    "rating twice too high": Fault(
        lambda s: s.declared(rated_dc_w=2 * s.array.rated_dc_w), _SETTING, True
    ),
    "sensor in the other plane": Fault(other_plane, _SETTING, True),
}
DRIFTS = [name for name in FAULTS if name.startswith("sensor drifts")]
STEADY_DUST = "0.25% a day for 50 days"
DUSTS = {
    STEADY_DUST: dust(0.0025, 50),
    "1% a day for 20 days": dust(0.01, 20),
    "a storm of 10%": dust_storm,
}
