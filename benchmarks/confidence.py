"""Whether a verdict's confidence means what it says.

Healthy is enrolled in every condition and the faults from 2 s of one; later takes of every condition are
judged. Each fault in turn is also left out, to come as a stranger. The calibration error is the mean gap
between confidence and the share of right verdicts, over ten bins of confidence weighted by their counts.

    python -m benchmarks.confidence [FOLDER]    # of weights trained without each rig, as RIG.safetensors
"""

from benchmarks import harness  # isort: skip

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fsm3.engine import Engine
from fsm3cal.diagnosis.profile import embed
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import cut, cut_support
from fsm3cal.site import Site, Support
from fsm3cal.verdict import HEALTHY

RIGS = ("phm_helical", "cwru", "hit_mfs", "uestc", "oedi")
Features = dict[tuple[str, object], Floats]


def read(rig: str, engine: Engine) -> tuple[float, Features, Features]:
    """The rate, and by label and condition the features to enrol and those to judge."""
    entries = sorted(harness.read_manifest(harness.DATA / rig), key=lambda entry: entry.take)
    recordings = [entry.read() for entry in entries]
    rate_hz = min(each.rate_hz for each in recordings)
    takes = defaultdict(list)
    for entry, each in zip(entries, recordings, strict=True):
        samples = harness.resample(each.samples.T, each.rate_hz, rate_hz).T
        takes[entry.label, entry.condition] += [samples] if entry.take else np.array_split(samples, 2)
    enrolled, judged = {}, {}
    for key, (first, second) in takes.items():
        first = first if key[0] == HEALTHY else first[: int(2 * rate_hz)]
        enrolled[key] = embed(engine, cut_support(first, rate_hz), rate_hz, rate_hz).features
        judged[key] = embed(engine, cut(second, rate_hz), rate_hz, rate_hz).features
    return rate_hz, enrolled, judged


def trials(rate_hz: float, enrolled: Features, judged: Features) -> Iterator[tuple[float, bool]]:
    """The confidence of each verdict, and whether its state and label were right."""
    faults = sorted({label for label, _ in enrolled} - {HEALTHY})
    for turn, caught in enumerate(dict.fromkeys(condition for _, condition in enrolled)):
        for stranger in (None, faults[turn % len(faults)]):
            known = [
                key for key in enrolled if key[0] == HEALTHY or (key[1] == caught and key[0] != stranger)
            ]
            site = Site([Support(n, key[0], 1, enrolled[key]) for n, key in enumerate(known)], 1, rate_hz)
            for (label, _), features in judged.items():
                truth = "unknown" if label == stranger else label
                yield from (
                    (v.confidence or 0.0, (v.label or v.state) == truth) for v in site.judge(features)
                )


def main(weights: Path | None) -> None:
    for rig in RIGS:
        engine = Engine(weights and weights / f"{rig}.safetensors")
        confidence, right = np.array(list(trials(*read(rig, engine)))).T
        gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), weights=confidence - right)
        print(
            f"{rig}: calibration error {abs(gaps).sum() / len(right):.3f} over {len(right)} verdicts; "
            f"mean confidence {confidence.mean():.3f}, right {right.mean():.3f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
