"""How often the range of a growth estimate held, on the runs to failure: python -m benchmarks.growth

Every second of a run is taken for an estimate. The true rate is that of the straight line through the
logarithm of the level, from then until the estimate would have it grow by half, or until the run ends.
"""

import json
import math

from benchmarks.harness import DATA  # isort: skip

import numpy as np

from benchmarks.causes import windows_of
from fsm3.engine import Engine
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.evidence.analyst import Analyst
from fsm3cal.evidence.growth import LevelTrend
from fsm3cal.evidence.machine import Machine

LEAST_AHEAD = 5
"""Seconds of a run that must follow an estimate for it to be checked."""


def score(run: str, engine: Engine) -> np.ndarray:
    info = json.loads((DATA / run / "info.json").read_text())
    windows, rate_hz = windows_of(DATA / run / info["path"], info["full_scale"])
    indicators = embed(engine, windows[: info["damaged"][1]], rate_hz, rate_hz).indicators
    analyst = Analyst(Machine(), indicators[slice(*info["enrol"])], rate_hz)
    levels = [analyst.excess_over_healthy(row).times for row in indicators]
    trend, (sound, damaged, given, faster, slower) = LevelTrend(), [0] * 5
    for second, level in enumerate(levels):
        trend.add(level, info["interval_s"])
        growth = trend.growth()
        sound += bool(growth) and second < info["sound_until"]
        if not info["sound_until"] <= second < len(levels) - LEAST_AHEAD:
            continue
        damaged += 1
        if growth:
            step_h = info["interval_s"] / 3600
            ahead = np.log(
                levels[second:][: 1 + max(LEAST_AHEAD, round(math.log2(1.5) * growth.doubling_h / step_h))]
            )
            doublings_per_h = np.polyfit(step_h * np.arange(len(ahead)), ahead, 1)[0] / math.log(2)
            given += 1
            faster += doublings_per_h > 1 / growth.fastest_h
            slower += doublings_per_h < 1 / growth.slowest_h
    held = given - faster - slower
    return np.array([sound, damaged, given, held, faster, slower])


def main() -> None:
    engine = Engine()
    scores = {run.parent.name: score(run.parent.name, engine) for run in sorted(DATA.glob("*/info.json"))}
    print("| Run | Rates while sound | Seconds after that | Rates given | Held | Faster | Slower |")
    print("|---" * 7 + "|")
    for run, counts in (scores | {"all": sum(scores.values())}).items():
        print(f"| {run} | {' | '.join(map(str, counts))} |")


if __name__ == "__main__":
    main()
