"""Scores verdicts against labelled recordings. No recording is both enrolled and judged by one bank."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from fsm3.errors import UserError
from fsm3cal.asset import Asset
from fsm3cal.bank.labels import resolve_label
from fsm3cal.files import RecordingFile
from fsm3cal.files.formats import naming
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.recording import Floats, Recording
from fsm3cal.signal.stored import BYTES_PER_SAMPLE, longest_enrolment_s
from fsm3cal.snapshot import snapshot
from fsm3cal.training.manifest import Entry
from fsm3cal.training.rigs import load_rig, operating_points
from fsm3cal.training.scoring import Scorer
from fsm3cal.verdict import HEALTHY, UNFAMILIAR

Opener = Callable[[Entry], AbstractContextManager[RecordingFile]]
Progress = Callable[[int, int], None]

UNKNOWN = "unknown"
_NO_ALARM = (HEALTHY, UNFAMILIAR, "off", "sensor_fault", "untrained")
_FINGERPRINT_BYTES = 64 * BYTES_PER_SAMPLE


class Judged(NamedTuple):
    path: Path
    label: str
    expected: str
    """The label, or `unknown` for a fault that the bank does not hold."""
    outcomes: Counter[str]
    """Verdicts, counted by the fault that they name or else by their state."""


@dataclass
class Evaluation:
    """Shares are in percent of verdicts, and None where no recording bears on them."""

    judged: list[Judged] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)
    """Recordings that were not judged, and why."""

    @property
    def confusion(self) -> dict[str, Counter[str]]:
        rows: dict[str, Counter[str]] = defaultdict(Counter)
        for each in sorted(self.judged, key=lambda each: (each.label != HEALTHY, each.label)):
            rows[each.label] += each.outcomes
        return dict(rows)

    @property
    def accuracy(self) -> float | None:
        return share(self.judged)

    @property
    def false_alarms(self) -> float | None:
        """Healthy signal that was called a fault or `unknown`."""
        healthy = [each for each in self.judged if each.label == HEALTHY]
        return share(healthy, lambda _, outcome: _is_alarm(outcome))

    @property
    def missed(self) -> float | None:
        """Faulty signal that was called neither."""
        faulty = [each for each in self.judged if each.label != HEALTHY]
        return share(faulty, lambda _, outcome: not _is_alarm(outcome))


def share(judged: Sequence[Judged], counts: Callable[[str, str], bool] = str.__eq__) -> float | None:
    """The percentage of verdicts for which `counts(expected, outcome)`: by default, the right ones."""
    total = sum(each.outcomes.total() for each in judged)
    hits = sum(n for each in judged for outcome, n in each.outcomes.items() if counts(each.expected, outcome))
    return round(100 * hits / total, 2) if total else None


def _is_alarm(outcome: str) -> bool:
    return outcome not in _NO_ALARM


def score_bank(
    folder: Path,
    model: Path | None,
    device: str,
    entries: Sequence[Entry],
    open_entry: Opener,
    progress: Progress,
) -> Evaluation:
    """Judge the recordings with the bank in `folder` as it stands."""
    evaluation, steps = Evaluation(), count(1)
    with snapshot(folder, model, device) as asset:
        _judge(
            asset,
            operating_points(entries, number_words=False),
            open_entry,
            evaluation,
            lambda: progress(next(steps), len(entries)),
        )
    return _checked(evaluation)


def score_model(
    model: Path | None, device: str, entries: Sequence[Entry], open_entry: Opener, progress: Progress
) -> Evaluation:
    """Enrol half of each label's recordings in a scratch bank and judge the others, then swap the halves."""
    halves, lone = split(entries)
    evaluation = Evaluation(
        left_out={entry.path: "the only one of its label, so only enrolled" for entry in lone}
    )
    steps, points = count(1), operating_points(entries)
    for enrolled, judged in (halves, halves[::-1]):
        with TemporaryDirectory() as folder:
            asset = Asset(folder, model, device)
            for entry in sorted([*enrolled, *lone], key=lambda entry: entry.label != HEALTHY):
                start = read_start(entry, open_entry)
                with naming(entry.path):
                    asset.enroll(entry.label, start.samples, start.rate_hz, *points[entry], confirm=True)
                progress(next(steps), 2 * len(entries))
            _judge(
                asset,
                {entry: points[entry] for entry in judged},
                open_entry,
                evaluation,
                lambda: progress(next(steps), 2 * len(entries)),
            )
    return _checked(evaluation)


def split(entries: Sequence[Entry]) -> tuple[list[list[Entry]], list[Entry]]:
    """Deal each label's recordings into two halves, so that both get every condition recorded twice.

    Also returns the recordings that are alone in their label.
    """
    by_label = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.speed_rpm or 0, entry.load, entry.take)):
        by_label[entry.label].append(entry)
    if HEALTHY not in by_label:
        raise UserError(
            f"no recording is labelled {HEALTHY}: give that label to the machine's normal running"
        )
    several = [own for own in by_label.values() if own[1:]]
    halves = [[entry for own in several for entry in own[first::2]] for first in (0, 1)]
    return halves, [own[0] for own in by_label.values() if not own[1:]]


def score_columns(
    scorer: Scorer, entries: Sequence[Entry], open_entry: Opener, progress: Progress
) -> dict[str, float | None]:
    """The columns of the model card, in percent, by its own protocol."""
    rig = load_rig(entries, lambda entry, seconds: read_start(entry, open_entry, seconds))
    return scorer.score_rig(rig, progress).percentages()


def read_start(entry: Entry, open_entry: Opener, seconds: float = math.inf) -> Recording:
    """So many seconds, and no more than one enrolment holds."""
    with open_entry(entry) as file:
        wanted = int(file.rate_hz * min(seconds, longest_enrolment_s(file.rate_hz, len(file.names))))
        blocks: list[Floats] = []
        for block in file.blocks():
            blocks.append(block[:wanted])
            if (wanted := wanted - len(block)) <= 0:
                break
    return Recording(np.concatenate(blocks), file.rate_hz)


def _judge(
    asset: Asset,
    entries: Mapping[Entry, OperatingPoint],
    open_entry: Opener,
    evaluation: Evaluation,
    step: Callable[[], None],
) -> None:
    faults = asset.bank.faults()
    fingerprints = {
        asset.bank.signal(each).pieces[0][:_FINGERPRINT_BYTES] for each in asset.bank.enrolments()
    }
    for entry, point in entries.items():
        label = resolve_label(entry.label, faults)
        with open_entry(entry) as file:
            if _holds_any(file.blocks(), fingerprints):
                evaluation.left_out[entry.path] = "the bank holds signal from it"
            else:
                with naming(entry.path):
                    verdicts = asset.diagnose_blocks(file.blocks(), file.rate_hz, point)
                    outcomes = Counter(verdict.label or verdict.state for verdict in verdicts)
                expected = label if label in (HEALTHY, *faults) else UNKNOWN
                evaluation.judged.append(Judged(entry.path, label, expected, outcomes))
        step()


def _holds_any(blocks: Iterable[Floats], fingerprints: set[bytes]) -> bool:
    """Whether an enrolment starts somewhere in this signal, whatever its file was called."""
    # Only places whose first two samples fit are compared, so that a large bank costs little more.
    openings = np.frombuffer(b"".join(each[:8] for each in fingerprints), np.uint64)
    data = b""
    for block in blocks:
        data = data[-_FINGERPRINT_BYTES:] + block.tobytes()
        pairs = np.ndarray(len(data) // BYTES_PER_SAMPLE - 1, np.uint64, data, strides=[BYTES_PER_SAMPLE])
        places = BYTES_PER_SAMPLE * np.flatnonzero(np.isin(pairs, openings))
        if any(data[place : place + _FINGERPRINT_BYTES] in fingerprints for place in places):
            return True
    return False


def _checked(evaluation: Evaluation) -> Evaluation:
    if not evaluation.judged:
        raise UserError(
            "every recording is enrolled, so none is left to judge: add a second one for each label"
        )
    return evaluation
