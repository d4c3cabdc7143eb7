"""Reads the user's file for `enroll --from`, so that only samples go to the daemon, never a path."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files import open_recording
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import SURVEY_BEYOND_S, Signal, longest_enrolment_s
from fsm3cal.verdict import HEALTHY
from fsm3d.cli.output import progress, warn
from fsm3d.config.settings import Settings
from fsm3d.node import open_asset


def signals_of_file(
    settings: Settings,
    asset: str | None,
    label: str,
    path: Path,
    rate_hz: float | None,
    unit: str | None,
    channels: list[str] | None,
    seconds: float | None,
    point: OperatingPoint,
) -> list[Signal]:
    name = settings.pick_asset(asset)
    with open_recording(path, rate_hz, unit, channels) as file:
        count = min(file.samples, round(seconds * file.rate_hz)) if seconds else file.samples
        length_s, limit_s = count / file.rate_hz, longest_enrolment_s(file.rate_hz, len(file.names))
        if label != HEALTHY and length_s >= limit_s + 1:
            raise UserError(
                f"{path} holds {length_s:.0f} s, too much for one fault: pass --seconds {limit_s}"
            )
        with progress(f"Reading {path.name}") as advance:
            blocks = first_samples(file.blocks(), count, advance)
            if label == HEALTHY and length_s > min(SURVEY_BEYOND_S, limit_s):
                signals, left_out = open_asset(settings, name).survey(blocks, file.rate_hz, point)
                for doubt in left_out:
                    warn(doubt.sentence())
                return signals
            return [Signal.of([np.concatenate(list(blocks))], file.rate_hz, point=point)]


def first_samples(
    blocks: Iterable[Floats], count: int, advance: Callable[[float, float], None]
) -> Iterator[Floats]:
    done = 0
    for block in blocks:
        yield block[: count - done]
        done = min(count, done + len(block))
        advance(done, count)
        if done == count:
            return
