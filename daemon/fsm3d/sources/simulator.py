"""A simulated gearbox. It shows how the monitor behaves, and is no evidence of how accurate it is."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, cycle, repeat

import numpy as np

from fsm3cal.signal.recording import Floats
from fsm3d.config.sources import Condition, Scene, SimulatorSettings
from fsm3d.sources.block import Block
from fsm3d.sources.pacing import paced
from fsm3d.sources.schedule import Schedule

# A whole number of turns a second, so that one second of the tones repeats without a seam.
SHAFT_HZ = 29
TEETH = 23
NOISE_G = 0.04
STOPPED_NOISE_G = 0.001
WHEEL_HZ = 23
"""The gear on the shaft drives a wheel of 29 teeth."""
# For each damage: the speed of its gear, the knock's peak in g, the mode that it rings (as a share of the
# rate), and how deeply it modulates the mesh.
_DAMAGE = {"chipped_tooth": (WHEEL_HZ, 0.9, 0.27, 0.15), "broken_tooth": (SHAFT_HZ, 2.2, 0.11, 0.6)}


def simulate(
    condition: Condition, seconds: float, rate_hz: int = 12_800, seed: int = 0, channels: int = 1
) -> Floats:
    """(n, channels) in g."""
    noise = np.random.default_rng(seed)
    return _signal(condition, 0, round(seconds * rate_hz), rate_hz, channels, noise)


def stream(settings: SimulatorSettings, schedule: Schedule) -> Iterator[Block]:
    yield from paced(_blocks(settings), settings.speed, schedule)


def _blocks(settings: SimulatorSettings) -> Iterator[Block]:
    script, rate_hz = settings.script, settings.rate_hz
    encore = Scene(condition=script[-1].condition, seconds=1)
    noise = np.random.default_rng(settings.seed)
    position = 0
    for scene in cycle(script) if settings.loop else chain(script, repeat(encore)):
        end = position + round(scene.seconds * rate_hz)
        for start in range(position, end, rate_hz):
            count = min(rate_hz, end - start)
            samples = _signal(scene.condition, start, count, rate_hz, settings.channels, noise)
            yield Block(samples, float(rate_hz), (1.0,) * settings.channels, gap=False)
        position = end


def _signal(
    condition: Condition, start: int, count: int, rate_hz: int, channels: int, noise: np.random.Generator
) -> Floats:
    samples = noise.standard_normal((count, channels), dtype=np.float32)
    if condition == "off":
        return samples * np.float32(STOPPED_NOISE_G)
    samples *= NOISE_G
    samples += np.resize(np.roll(_one_second(condition, rate_hz), -start), count)[:, None]
    return samples


@lru_cache(maxsize=8)
def _one_second(condition: Condition, rate_hz: int) -> Floats:
    time = np.arange(rate_hz) / rate_hz
    gear_hz, knock_g, mode, modulation = _DAMAGE.get(condition, (SHAFT_HZ, 0, 0, 0))

    def tones(base_hz: int, amplitudes: tuple[float, ...]) -> np.ndarray:
        audible = [(k * base_hz, g) for k, g in enumerate(amplitudes, 1) if k * base_hz < rate_hz / 2]
        return sum((g * np.sin(2 * np.pi * hz * time + hz) for hz, g in audible), np.zeros(rate_hz))

    shaft = tones(SHAFT_HZ, (0.02, 0.008))
    mesh = tones(SHAFT_HZ * TEETH, (0.12, 0.06, 0.03)) * (1 + modulation * np.cos(2 * np.pi * gear_hz * time))
    since_knock = time % (1 / gear_hz)
    knocks = knock_g * np.exp(-since_knock / 0.002) * np.sin(2 * np.pi * mode * rate_hz * since_knock)
    return (shaft + mesh + knocks).astype(np.float32)
