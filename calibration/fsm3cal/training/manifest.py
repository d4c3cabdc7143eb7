"""Labelled recordings, listed in a `manifest.csv` or sorted into one folder for each label."""

import csv
import io
import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from fsm3.errors import UserError
from fsm3cal.bank.labels import resolve_label
from fsm3cal.files import RecordingFile, open_recording
from fsm3cal.signal.recording import Recording

MANIFEST = "manifest.csv"
COLUMNS = ("path", "label", "speed_rpm", "load", "take", "full_scale", "unit", "kind")


@dataclass(frozen=True)
class Entry:
    """One labelled file. Only `path` and `label` are always known."""

    path: Path
    label: str
    speed_rpm: float | None = None
    load: str = ""
    take: str = ""
    full_scale: float | None = None
    """A sample read as 1.0 stands for this many of `unit`."""
    unit: str | None = None
    kind: str = ""
    """What is wrong, where several labels are different parts with the same damage."""

    @property
    def condition(self) -> tuple[float | None, str]:
        return self.speed_rpm, self.load

    def open(
        self, rate_hz: float | None = None, unit: str | None = None, channels: list[str] | None = None
    ) -> AbstractContextManager[RecordingFile]:
        """`unit` serves where the manifest gives none. A full scale with no unit at all is taken as g."""
        unit = self.unit or unit
        if self.full_scale:
            unit = f"{self.full_scale} {unit or 'g'}"
        return open_recording(self.path, rate_hz, unit, channels)

    def read(
        self, rate_hz: float | None = None, unit: str | None = None, channels: list[str] | None = None
    ) -> Recording:
        with self.open(rate_hz, unit, channels) as file:
            return file.read()


def read_manifest(source: Path) -> list[Entry]:
    """List the recordings of a manifest, of a folder that holds one, or of a folder for each label."""
    if (source / MANIFEST).is_file():
        source /= MANIFEST
    if not source.exists():
        raise UserError(
            f"{source} does not exist: give a {MANIFEST}, or a folder with a folder for each label"
        )
    entries = _read_folders(source) if source.is_dir() else _read_rows(source)
    if not entries:
        raise UserError(
            f"{source} has no recordings: list them in a {MANIFEST}, or make a folder for each label"
        )
    # `Chipped Tooth` and `chipped_tooth` are one label, as they are in a bank.
    labels: dict[str, str] = {}
    for written in dict.fromkeys(entry.label for entry in entries):
        labels[written] = resolve_label(written, labels.values())
    return [replace(entry, label=labels[entry.label]) for entry in entries]


def _read_folders(root: Path) -> list[Entry]:
    return [
        Entry(path, path.relative_to(root).parts[0])
        for path in sorted(root.glob("*/**/*"))
        if path.is_file() and not _is_clutter(path.relative_to(root))
    ]


def _is_clutter(path: Path) -> bool:
    """Whether this is what file managers leave in a folder."""
    return path.name in ("Thumbs.db", "desktop.ini") or any(
        p.startswith((".", "__MACOSX")) for p in path.parts
    )


def _read_rows(manifest: Path) -> list[Entry]:
    try:
        reader = csv.reader(io.StringIO(manifest.read_text(encoding="utf-8-sig")))
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except (UnicodeDecodeError, csv.Error):
        raise UserError(f"{manifest} is not a UTF-8 CSV file: save it as one") from None
    header = [name.lower() for name in rows[0][1]] if rows else []
    if not {"path", "label"} <= set(header):
        raise UserError(
            f"{manifest} needs the comma-separated columns path and label; its first line has {header}"
        )
    entries: dict[Path, Entry] = {}
    for line, cells in rows[1:]:
        where = f"{manifest}, line {line}"
        if any(cells[len(header) :]):
            raise UserError(f"{where} has more cells than the header: quote any cell that holds a comma")
        entry = _entry(manifest.parent, dict(zip(header, cells, strict=False)), where)
        # A file listed twice could be enrolled and then tested on.
        if entries.setdefault(entry.path.resolve(), entry) is not entry:
            raise UserError(f"{where} lists {entry.path.name} again: keep one line for each file")
    return list(entries.values())


def _entry(folder: Path, row: dict[str, str], where: str) -> Entry:
    if not (row.get("path") and row.get("label")):
        raise UserError(f"{where} needs both a path and a label")
    path = folder / row["path"]
    if not path.is_file():
        raise UserError(f"{where}: {path} is not a file; paths are relative to the manifest")
    full_scale = _number(row, "full_scale", where)
    if full_scale == 0:
        raise UserError(f"{where}: full_scale is 0; leave it empty if the samples need no scaling")
    return Entry(
        path,
        row["label"],
        _number(row, "speed_rpm", where),
        row.get("load", ""),
        row.get("take", ""),
        full_scale,
        row.get("unit") or None,
        row.get("kind", ""),
    )


def _number(row: dict[str, str], column: str, where: str) -> float | None:
    if not row.get(column):
        return None
    try:
        value = float(row[column])
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise UserError(f"{where}: {column} is {row[column]!r}; write a number such as 1.5, or nothing")
    return value
