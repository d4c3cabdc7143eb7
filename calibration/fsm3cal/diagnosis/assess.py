"""The one path from windows to verdicts: quality gate, features, and then the site."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fsm3.engine import Engine
from fsm3.errors import UserError
from fsm3cal.diagnosis.arrays import Indices
from fsm3cal.diagnosis.embedding import Embedded, at_common_rate, measure, with_detail
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.rate_groups import merge
from fsm3cal.diagnosis.site import Passage
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.quality import Screening, screen
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import windows_of
from fsm3cal.verdict import Verdict


class Batch(NamedTuple):
    """One stream's next windows, (windows, channels, samples), cut at `rate_hz`."""

    profile: Profile
    windows: Floats
    rate_hz: float
    points: Sequence[OperatingPoint]
    """What was told of each window."""
    memory: Memory


class Assessment(NamedTuple):
    verdicts: list[Verdict]
    embedded: Embedded
    """With the spectral features alone."""


def assess(engine: Engine, batches: Sequence[Batch]) -> list[Assessment]:
    """Judge several assets' windows. Those of one rate go through the engine together."""
    alike: dict[tuple[float, float, int], list[int]] = defaultdict(list)
    for index, batch in enumerate(batches):
        alike[batch.rate_hz, batch.profile.rate_hz, batch.windows.shape[1]].append(index)
    assessments: dict[int, Assessment] = {}
    for (rate_hz, common_hz, _), indices in alike.items():
        parts = [batches[index].windows for index in indices]
        windows = np.concatenate(parts) if parts[1:] else parts[0]
        screenings = screen(windows, rate_hz)
        windows = at_common_rate(windows, rate_hz, common_hz)
        features, indicators = measure(engine, windows, common_hz)
        start = 0
        for index, part in zip(indices, parts, strict=True):
            own = slice(start, start := start + len(part))
            embedded = Embedded(features[own], indicators[own])
            verdicts = _judge(
                engine, batches[index]._replace(windows=windows[own]), screenings[own], embedded
            )
            assessments[index] = Assessment(_with_slow_faults(engine, batches[index], verdicts), embedded)
    return [assessments[index] for index in range(len(batches))]


def assess_recording(
    profile: Profile, blocks: Iterable[Floats], rate_hz: float, point: OperatingPoint
) -> Iterator[tuple[int, Floats, Assessment]]:
    """Consecutive (n, channels) blocks, a batch of windows at a time, each with its first sample's index."""
    memory = Memory()
    for start, windows in windows_of(blocks, rate_hz):
        if mismatch := profile.mismatch(windows.shape[1]):
            raise UserError(mismatch)
        [assessment] = assess(
            profile.engine, [Batch(profile, windows, rate_hz, [point] * len(windows), memory)]
        )
        yield start, windows, assessment


def _with_slow_faults(engine: Engine, batch: Batch, verdicts: list[Verdict]) -> list[Verdict]:
    if batch.profile.narrower is None:
        return verdicts
    memory = batch.memory.narrower = batch.memory.narrower or Memory()
    [(narrow, _)] = assess(engine, [batch._replace(profile=batch.profile.narrower, memory=memory)])
    slow_faults = batch.profile.slow_faults
    return [merge(*pair, slow_faults) for pair in zip(verdicts, narrow, strict=True)]


def _judge(
    engine: Engine, batch: Batch, screenings: Sequence[Screening], embedded: Embedded
) -> list[Verdict]:
    """`batch` holds its windows at the common rate."""
    profile, verdicts = batch.profile, list[Verdict]()
    gated = [
        screening.verdict or verdict or (None if profile.site else Verdict("untrained"))
        for screening, verdict in zip(screenings, profile.gate.judge(embedded.indicators), strict=True)
    ]
    for running, group in groupby(gated, lambda each: each is None):
        rows = slice(len(verdicts), len(verdicts) + len(list(group)))
        if running and profile.site:
            verdicts += profile.site.judge(_passage(engine, batch, embedded.features, rows), batch.memory)
            continue
        for verdict, point in zip(filter(None, gated[rows]), batch.points[rows], strict=True):
            verdicts.append(replace(verdict, speed_rpm=point.speed_rpm, load=point.load))
            batch.memory.interrupt(stopped=verdict.state == "off")
    return [
        replace(verdict, clipped=True) if screening.clipped else verdict
        for screening, verdict in zip(screenings, verdicts, strict=True)
    ]


def _passage(engine: Engine, batch: Batch, features: Floats, rows: slice) -> Passage:
    def whole(chosen: Indices) -> Floats:
        return with_detail(engine, batch.windows[rows][chosen], features[rows][chosen], batch.profile.rate_hz)

    return Passage(features[rows], batch.points[rows], whole)
