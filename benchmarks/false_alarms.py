"""False warnings from the real daemon on healthy machines that start, stop and change speed.

The steady running is real signal that enrolment never saw, looped. No rig recorded a change of speed, so the
ramps between are simulated, by warping the real signal in time. A rig has only seconds of distinct signal:
the rate for a day says that these seconds raise nothing, not what a real day would bring.
No fault is enrolled, so the weights play no part.
"""

from benchmarks.rig import box_and_broker  # isort: skip

import csv
import time
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import harness
from fsm3cal.signal.resampling import resample
from fsm3cal.signal.windows import window_length
from fsm3d.node import open_asset

RIGS = ("phm_helical", "cwru", "hit_mfs", "uestc", "oedi")
STEADY_S, RAMP_S, STOP_S = 45, 8, 10
FINER = 8
Regime = tuple[int, np.ndarray, np.ndarray]
"""The speed in rpm, signal to enrol, and signal to play."""


def healthy_regimes(rig: Path) -> tuple[int, list[Regime]]:
    takes: dict[tuple[int, str], list[np.ndarray]] = {}
    for row in csv.DictReader((rig / "manifest.csv").read_text().splitlines()):
        if row["label"] == "healthy":
            samples, rate_hz = soundfile.read(rig / row["path"], dtype="float32", always_2d=True)
            samples = (samples - samples.mean(axis=0)) * float(row["full_scale"])
            parts = [samples] if row["take"] else np.array_split(samples, 2)
            takes.setdefault((int(row["speed_rpm"]), row["load"]), []).extend(parts)
    return rate_hz, [(rpm, *parts) for (rpm, _), parts in sorted(takes.items())]


def warped(regime: Regime, rpm: np.ndarray) -> np.ndarray:
    """The regime's signal as if it ran at these speeds, louder with speed."""
    ratio = rpm / regime[0]
    fine = resample(regime[2].T, 1, FINER).T
    places = FINER * np.cumsum(ratio)
    before, after = (fine[(places.astype(int) + step) % len(fine)] for step in (0, 1))
    return (before + (after - before) * (places % 1)[:, None]) * ratio[:, None]


def shift(regimes: list[Regime], rate_hz: int) -> Iterator[np.ndarray]:
    """Every regime twice, in a shuffled order, with a stop before every third."""
    random = np.random.default_rng(0)
    order = [regimes[index] for index in random.permutation(2 * len(regimes)) % len(regimes)]
    second = window_length(rate_hz)  # So that each loop's seam falls between windows.
    rise = np.linspace(0, 1, RAMP_S * second)
    hiss = 0.01 * min(regime[2].std() for regime in regimes)
    for turn, (now, then) in enumerate(pairwise([*order, order[0]])):
        yield np.resize(now[2][: len(now[2]) // second * second], (STEADY_S * second, now[2].shape[1]))
        if turn % 3 == 2:
            down, up = warped(now, now[0] * rise[::-1]), warped(then, then[0] * rise)
            stop = np.concatenate([down, np.zeros((STOP_S * second, down.shape[1])), up])
            yield stop + random.normal(0, hiss, stop.shape)
        else:
            rpm = now[0] + (then[0] - now[0]) * rise
            yield warped(now, rpm) * np.sqrt(1 - rise)[:, None] + warped(then, rpm) * np.sqrt(rise)[:, None]


def measure(rig: str) -> None:
    rate_hz, regimes = healthy_regimes(harness.DATA / rig)
    banks = {"everything-0": regimes}
    banks |= {f"one_speed-{rpm}": [each for each in regimes if each[0] == rpm] for rpm, _, _ in regimes}
    banks |= {f"one_speed_and_load-{index}": [regime] for index, regime in enumerate(regimes)}
    with box_and_broker() as (box, broker):
        with soundfile.SoundFile(
            box.folder / "shift.wav", "w", rate_hz, regimes[0][1].shape[1], "FLOAT"
        ) as file:
            for part in shift(regimes, rate_hz):
                file.write(part)
            seconds = file.frames / rate_hz
        source = {"kind": "replay", "path": "shift.wav", "unit": "g", "speed": 1e6}
        box.configure(source, broker=broker, assets={name: {"source": "daq"} for name in banks})
        for name, known in banks.items():
            for _, samples, _ in known:
                open_asset(box.settings, name).enroll("healthy", samples, rate_hz)
        heard = broker.subscribe("fsm3d/+/+/alert")
        box.start()
        while len(heard.events(state="no_data")) < len(banks):  # The recording has ended.
            time.sleep(0.5)
    raised = [event for event in heard.events(event="raised") if event["state"] != "no_data"]
    for kind, group in groupby(banks, lambda name: name.partition("-")[0]):
        names = list(group)
        severities = [event["severity"] for event in raised if event["asset"] in names]
        warnings, days = len(severities) - severities.count("advisory"), len(names) * seconds / 86400
        print(
            f"{rig}, {kind.replace('_', ' ')} enrolled: {warnings} warnings "
            f"in {24 * days:.2f} h ({warnings / days:.0f} a day), "
            f"{severities.count('advisory')} advisories",
            flush=True,
        )


if __name__ == "__main__":
    for rig in RIGS:
        measure(rig)
