"""Scores the likely cause on every rig whose faults are named: python -m benchmarks.causes"""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import DATA  # isort: skip

import numpy as np
import soundfile

from fsm3.engine import Engine
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.evidence.causes import WINDOWS_AVERAGED, likely_cause
from fsm3cal.evidence.machine import Machine
from fsm3cal.signal.windows import cut

WRONG_SPEEDS = (0.5, 0.66, 0.8, 0.9, 1.1, 1.25, 1.5, 2.0)

EIGHT_BALLS = {"bpfo": 3.05, "bpfi": 4.95}
MACHINES = {
    "cwru": {"bearing": {"bpfo": 3.585, "bpfi": 5.415}},
    "hit_mfs": {"bearing": {"bpfo": 3.572, "bpfi": 5.428}},
    "paderborn": {"bearing": EIGHT_BALLS},
    "adi_mems": {"bearing": EIGHT_BALLS},
    "uestc": {"bearing": EIGHT_BALLS},
    "phm_helical": {"bearing": EIGHT_BALLS, "gears": [(16, 48), (24, 40)]},
    "ims": {
        "bearing": {
            "elements": 16,
            "element_diameter": 0.331,
            "pitch_diameter": 2.815,
            "contact_angle_deg": 15.17,
        }
    },
}
RIGHT = {
    "inner": {"inner race"},
    "outer": {"outer race"},
    "imbalance": {"imbalance"},
    # The gearbox's cases hold several faults each. A "combination" bearing has damage on both races.
    "broken_tooth": {"inner race"},
    "broken_tooth_bearings_bent_shaft": {"inner race", "outer race"},
    "bearings_imbalance": {"inner race", "outer race", "imbalance"},
}


class Sample(NamedTuple):
    kind: str
    windows: np.ndarray
    rate_hz: float
    speed_rpm: float
    healthy_indicators: np.ndarray


def windows_of(path: Path, full_scale: float) -> tuple[np.ndarray, float]:
    samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    return cut(samples * full_scale, rate_hz), rate_hz


def typical(engine: Engine, windows: np.ndarray, rate_hz: float) -> np.ndarray:
    return np.median(embed(engine, windows, rate_hz, rate_hz).indicators, axis=0)


def samples_of(rig: str, engine: Engine) -> Iterator[Sample]:
    """Healthy levels come from the first second of the first healthy take in the same condition."""
    if rig == "ims":
        windows, rate_hz = windows_of(DATA / "ims" / "bearing_1.flac", 80)
        healthy = typical(engine, windows[0:144:6], rate_hz)
        for kind, first, last in (("healthy", 144, 520), ("outer", 545, 982)):
            for start in range(first, last - WINDOWS_AVERAGED + 1, WINDOWS_AVERAGED):
                yield Sample(kind, windows[start : start + WINDOWS_AVERAGED], rate_hz, 2000, healthy)
        return
    with (DATA / rig / "manifest.csv").open() as manifest:
        rows = sorted(csv.DictReader(manifest), key=lambda row: (row["kind"] != "healthy", row["take"]))
    by_condition = {}
    for row in rows:
        windows, rate_hz = windows_of(DATA / rig / row["path"], float(row["full_scale"]))
        if (condition := (row["speed_rpm"], row["load"])) not in by_condition:
            by_condition[condition], windows = typical(engine, windows[:1], rate_hz), windows[1:]
        for part in np.array_split(windows, -(-len(windows) // WINDOWS_AVERAGED)):
            yield Sample(row["kind"], part, rate_hz, float(row["speed_rpm"]), by_condition[condition])


def outcome(rig: str, sample: Sample, nominal_factor: float, told: bool) -> str:
    machine = Machine(speed_rpm=sample.speed_rpm * nominal_factor, **MACHINES[rig])
    told_rpm = sample.speed_rpm if told else None
    found = likely_cause(machine, sample.windows, sample.rate_hz, told_rpm, sample.healthy_indicators)
    if found is None:
        return "silent"
    return "right" if found.cause.name in RIGHT.get(sample.kind, ()) else "wrong"


def shares(tally: Counter[str], *outcomes: str) -> str:
    return " / ".join(f"{100 * tally[each] / tally.total():.1f}".removesuffix(".0") for each in outcomes)


def main() -> None:
    engine = Engine()
    tallies: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for rig in MACHINES:
        for number, sample in enumerate(samples_of(rig, engine)):
            wrong_speed = WRONG_SPEEDS[number % len(WRONG_SPEEDS)]
            for trial, factor, told in (
                ("told", 1, True),
                ("nominal", 1, False),
                ("off", wrong_speed, False),
            ):
                result = outcome(rig, sample, factor, told)
                for row in (rig, "all"):
                    tallies[row]["healthy" if sample.kind == "healthy" else trial][result] += 1
    print(
        "| Rig | Faulty samples | Speed told: right / wrong / silent, % | Nominal speed only "
        "| Wrong nominal speed | Causes given on healthy signal |\n|---|---|---|---|---|---|"
    )
    for row in (*MACHINES, "all"):
        found = tallies[row]
        cells = [shares(found[trial], "right", "wrong", "silent") for trial in ("told", "nominal", "off")]
        healthy = f"{found['healthy']['wrong']} of {found['healthy'].total()}"
        print(f"| {row} | {found['told'].total()} | {' | '.join(cells)} | {healthy} |")


if __name__ == "__main__":
    main()
