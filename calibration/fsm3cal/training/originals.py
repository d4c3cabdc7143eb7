"""Turns the public recordings, as their publishers wrote them, into rig folders with a manifest."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from fsm3.errors import UserError
from fsm3cal.files import open_recording
from fsm3cal.files.formats import open_contents
from fsm3cal.signal.recording import Floats
from fsm3cal.training.manifest import COLUMNS, MANIFEST, Entry

# The number of each CWRU file at 0 hp; 1, 2 and 3 hp follow it. Outer-race faults are at 6 o'clock.
_CWRU_FILES = {
    **{"healthy": 97, "inner_007": 105, "ball_007": 118, "outer_007": 130},
    **{"inner_014": 169, "ball_014": 185, "outer_014": 197},
    **{"inner_021": 209, "ball_021": 222, "outer_021": 234},
}
_CWRU = {first + load: (label, load) for label, first in _CWRU_FILES.items() for load in range(4)}
_CWRU_RPM = (1797, 1772, 1750, 1730)
_HELICAL_CASES = (
    "healthy",
    "chipped_tooth",
    "broken_tooth_bearings_bent_shaft",
    "bearings_imbalance",
    "broken_tooth",
    "bent_shaft",
)


@dataclass(frozen=True)
class Original:
    """A publisher's file, how to read it, and what it becomes."""

    path: Path
    channels: list[str]
    rate_hz: int
    rig: str
    entry: Entry
    """Its path is relative to the rig's folder. Without a label, it is one snapshot of a run to failure."""
    unit: str = "g"


def _cwru(path: Path) -> Original | None:
    if path.suffix.lower() != ".mat":
        return None
    with open_contents(path) as contents:
        names = [re.fullmatch(r"X(\d+)_DE_time", channel.name) for channel in contents.channels]
    # Mirrors rename these files, but the variables keep the number. File 99 holds a copy of 98 as well.
    number = max((int(name[1]) for name in names if name), default=0)
    if number not in _CWRU:
        return None
    label, load = _CWRU[number]
    entry = Entry(Path(f"{label}_{load}hp.flac"), label, _CWRU_RPM[load], str(load), "", 13.1072, "g")
    channels = [f"X{number:03}_{end}_time" for end in ("DE", "FE")]
    return Original(path, channels, 48_000 if label == "healthy" else 12_000, "cwru", entry)


def _helical(path: Path) -> Original | None:
    if not (name := re.fullmatch(r"helical[ _]([1-6])_(\d\d)hz_(high|low)_([12])\.txt", path.name.lower())):
        return None
    case, speed, load, take = name.groups()
    label = _HELICAL_CASES[int(case) - 1]
    entry = Entry(Path(f"{label}_{speed}hz_{load}_{take}.flac"), label, 60 * int(speed), load, take, 500, "g")
    # The true rate is 200 kHz / 3, but FLAC holds only multiples of 10 Hz up here.
    return Original(path, ["1"], 66_670, "phm_helical", entry, unit="10mV/g")


def _oedi(path: Path) -> Original | None:
    if not (name := re.search(r"([hb])30hz(\d+)\.(?:txt|csv)$", path.name.lower())):
        return None
    label = "healthy" if name[1] == "h" else "broken_tooth"
    entry = Entry(Path(f"{label}_load{name[2]}.flac"), label, 1800, name[2], "", 655.36)
    return Original(path, ["0", "1", "2", "3"], 12_800, "oedi", entry)


def _ims(path: Path) -> Original | None:
    if not re.fullmatch(r"2004\.02\.1[2-9](?:\.\d\d){3}", path.name):  # the days of test 2
        return None
    return Original(path, ["0"], 20_480, "ims", Entry(Path("bearing_1.flac"), "", full_scale=80))


def find_originals(folder: Path) -> dict[str, list[Original]]:
    """The files that are known, at any depth, by rig and in order of name."""
    rigs = defaultdict(list)
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    for path in sorted(files, key=lambda path: path.name):
        if original := _helical(path) or _oedi(path) or _ims(path) or _cwru(path):
            rigs[original.rig].append(original)
    if not rigs:
        raise UserError(
            f"{folder} holds no CWRU, PHM 2009 helical, OEDI or IMS file: unpack the downloads there"
        )
    for originals in rigs.values():
        seen: dict[str, Path] = {}
        for each in originals:
            twin = seen.setdefault(each.entry.path.name if each.entry.label else each.path.name, each.path)
            if twin != each.path:
                raise UserError(f"{twin} and {each.path} are the same recording: keep one")
    return rigs


def write_rig(originals: list[Original], folder: Path, step: Callable[[], None]) -> None:
    """Make `folder` whole or not at all. `step` is called after each original."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    parts = defaultdict(list)
    for original in originals:
        parts[original.entry].append(original)
    with TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir()
        for entry, pieces in parts.items():
            shape = pieces[0].rate_hz, len(pieces[0].channels)
            with soundfile.SoundFile(draft / entry.path, "w", *shape, "PCM_24") as flac:
                for piece in pieces:
                    flac.write(_scaled(piece))
                    step()
        if labelled := [entry for entry in parts if entry.label]:
            with (draft / MANIFEST).open("w", newline="", encoding="utf-8") as manifest:
                csv.writer(manifest).writerows(
                    [COLUMNS, *([getattr(e, c) for c in COLUMNS] for e in labelled)]
                )
        draft.rename(folder)


def _scaled(original: Original) -> Floats:
    with open_recording(original.path, original.rate_hz, original.unit, original.channels) as file:
        samples = file.read().samples / np.float32(original.entry.full_scale)
    if not (np.abs(samples) < 1).all():
        raise UserError(
            f"{original.path} has samples that the publisher's file cannot hold: download it again"
        )
    return samples
