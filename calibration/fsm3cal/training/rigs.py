"""A test rig's recordings as the scoring protocol uses them: one take to enrol, and one to judge."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly

from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats, Recording
from fsm3cal.signal.resampling import resample
from fsm3cal.signal.stored import SURVEY_BEYOND_S
from fsm3cal.training.manifest import MANIFEST, Entry, read_manifest
from fsm3cal.verdict import HEALTHY

TAKE_S = SURVEY_BEYOND_S
CLOCK_DRIFT_PER_MILLE = 3
GAIN_DRIFT_DB = 1.0


class Takes(NamedTuple):
    """Both are (n, channels), in g."""

    enrolled: Floats
    judged: Floats


@dataclass(frozen=True)
class RigRecordings:
    rate_hz: float
    kinds: dict[str, str]
    """By the label of each fault."""
    takes: dict[tuple[str, OperatingPoint], Takes]

    @property
    def points(self) -> list[OperatingPoint]:
        """Those with healthy recordings, slowest and lightest first."""
        points = (point for label, point in self.takes if label == HEALTHY)
        return sorted(points, key=lambda point: (point.speed_rpm or 0, point.load or 0))


def load_rig(entries: Sequence[Entry], read: Callable[[Entry, float], Recording]) -> RigRecordings:
    """`read` gives at most so many seconds of a recording. A lone take is cut in two."""
    groups: dict[tuple[str, OperatingPoint], list[Entry]] = defaultdict(list)
    points = operating_points(entries)
    for entry in sorted(entries, key=lambda each: (each.take, each.path)):
        groups[entry.label, points[entry]].append(entry)
    recordings = {
        key: [read(entry, TAKE_S if own[1:] else 2 * TAKE_S) for entry in own[:2]]
        for key, own in groups.items()
    }
    rate_hz = min(each.rate_hz for own in recordings.values() for each in own)
    takes = {}
    for key, own in recordings.items():
        signals = [resample(each.samples.T, each.rate_hz, rate_hz).T for each in own]
        enrolled, judged = signals if signals[1:] else np.array_split(signals[0], 2)
        if min(len(enrolled), len(judged)) >= int(rate_hz):
            takes[key] = Takes(enrolled, on_another_day(judged, repr(key)))
    kinds = {entry.label: entry.kind or entry.label for entry in entries if entry.label != HEALTHY}
    return RigRecordings(rate_hz, dict(sorted(kinds.items())), takes)


def operating_points(entries: Iterable[Entry], number_words: bool = True) -> dict[Entry, OperatingPoint]:
    """A load is the first number in its text. Loads that are only words are numbered in turn, or not told."""
    words: dict[str, int] = {}
    points = {}
    for entry in entries:
        load: float | None = None
        if number := re.search(r"-?\d+(\.\d+)?", entry.load):
            load = float(number[0])
        elif entry.load and number_words:
            load = words.setdefault(entry.load.lower(), len(words))
        points[entry] = OperatingPoint.checked(entry.speed_rpm or None, load)
    return points


def on_another_day(samples: Floats, seed: str) -> Floats:
    """With the clock and the gain off, to either side, by about as much as temperature leaves them."""
    faster, louder = np.random.default_rng(zlib.crc32(seed.encode())).choice([-1, 1], 2)
    longer = np.pad(samples, ((0, len(samples) // 100 + 1), (0, 0)), mode="reflect")
    stretched = resample_poly(longer, 1000 - CLOCK_DRIFT_PER_MILLE * faster, 1000, padtype="mean")
    return (stretched[: len(samples)] * 10 ** (louder * GAIN_DRIFT_DB / 20)).astype(np.float32)


@dataclass(frozen=True)
class Life:
    """A run to failure, one snapshot to a second. The ranges count those seconds."""

    recording: Recording
    point: OperatingPoint
    enrolled: range
    sound: range
    damaged: range

    def second(self, index: int) -> Floats:
        rate = int(self.recording.rate_hz)
        return self.recording.samples[index * rate : (index + 1) * rate]


def family_of(name: str) -> str:
    """Rigs of one family share a test stand, so they are left out of a fit together."""
    return name.partition("_")[0]


def find_rigs(data: Path) -> dict[str, RigRecordings]:
    folders = sorted(each.parent for each in data.glob(f"*/{MANIFEST}"))
    return {each.name: load_rig(read_manifest(each), lambda entry, _: entry.read()) for each in folders}


def find_lives(data: Path) -> dict[str, Life]:
    """The folders that hold an `info.json`."""
    lives = {}
    for path in sorted(data.glob("*/info.json")):
        info = json.loads(path.read_text())
        recording = Entry(path.with_name(info["path"]), HEALTHY, full_scale=info["full_scale"]).read()
        enrolled = range(*info["enrol"])
        lives[path.parent.name] = Life(
            recording,
            OperatingPoint(info["speed_rpm"]),
            enrolled,
            range(enrolled.stop, info["sound_until"]),
            range(*info["damaged"]),
        )
    return lives
