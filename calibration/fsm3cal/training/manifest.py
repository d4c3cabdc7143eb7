"""Labelled recordings, listed in a `manifest.csv` or sorted into one folder for each label."""

import csv
import io
import math
import re
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import webencodings

from fsm3.errors import UserError
from fsm3cal.bank.labels import resolve_label
from fsm3cal.files import RecordingFile, open_recording
from fsm3cal.files.headings import Heading
from fsm3cal.signal.recording import Recording

MANIFEST = "manifest.csv"
COLUMNS = ("path", "label", "speed_rpm", "load", "take", "full_scale", "unit", "kind")
_SPELLINGS = {column.replace("_", ""): column for column in COLUMNS} | {"rpm": "speed_rpm", "units": "unit"}
_LIKE_FULL_SCALE = re.compile(r"^ful+[\W_]*s[ck]|(?<![a-z])scal(?:e|ing)", re.IGNORECASE)
_SEPARATORS = ",;\t|"
_MOST_TITLES = 20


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
    header, rows, separator = _table(manifest)
    entries: dict[Path, Entry] = {}
    for line, cells in rows:
        where = f"{manifest}, line {line}"
        if any(cells[len(header) :]):
            raise UserError(
                f"{where} has more cells than the header: quote any cell that holds {separator!r}"
            )
        entry = _entry(manifest.parent, _named_cells(header, cells), where)
        # A file listed twice could be enrolled and then tested on.
        if entries.setdefault(entry.path.resolve(), entry) is not entry:
            raise UserError(f"{where} lists {entry.path.name} again: keep one line for each file")
    return list(entries.values())


def _table(manifest: Path) -> tuple[list[Heading], list[tuple[int, list[str]]], str]:
    """The header, the numbered rows under it, and the separator: whichever shows `path` and `label`."""
    try:
        text, _ = webencodings.decode(manifest.read_bytes(), "utf-8", errors="strict")
    except UnicodeDecodeError:
        raise UserError(f"{manifest} is not a UTF-8 CSV file: save it as one") from None
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        stripped = ([cell.strip() for cell in row] for row in reader)
        rows = ((reader.line_num, cells) for cells in stripped if any(cells))
        with suppress(csv.Error):
            for _, cells in islice(rows, _MOST_TITLES):
                header = list(map(_column, cells))
                if {"path", "label"} <= {heading.name for heading in header}:
                    _check_header(manifest, header)
                    return header, list(rows), separator
    first = text.strip().partition("\n")[0].strip()[:80]
    raise UserError(f"{manifest} needs the columns path and label; its first line is {first!r}")


def _column(cell: str) -> Heading:
    """`Full Scale`, `fullScale` and `Full-scale (g)` all head the column full_scale."""
    heading = Heading.parse(cell) if cell.endswith((")", "]")) else Heading(cell)
    for spelling in (cell, heading.name):
        if column := _SPELLINGS.get(re.sub(r"[\W_]", "", spelling.casefold())):
            return Heading(column, heading.unit)
    return Heading(cell)


def _check_header(manifest: Path, header: list[Heading]) -> None:
    """Other columns are ignored, which must not be the fate of a misspelt scale."""
    names = [heading.name for heading in header]
    for column in COLUMNS:
        if names.count(column) > 1:
            raise UserError(f"{manifest} has two columns for {column}: keep one")
    if "full_scale" not in names and (name := next(filter(_LIKE_FULL_SCALE.search, names), None)):
        raise UserError(
            f"{manifest} has a column {name!r}: call it full_scale if that is what it is, or remove it"
        )


def _named_cells(header: list[Heading], cells: list[str]) -> dict[str, str]:
    row = {heading.name: cell for heading, cell in zip(header, cells, strict=False)}
    scale_unit = next((heading.unit for heading in header if heading.name == "full_scale"), "")
    return row | {"unit": row.get("unit") or (scale_unit if row.get("full_scale") else "")}


def _entry(folder: Path, row: dict[str, str], where: str) -> Entry:
    if not (row.get("path") and row.get("label")):
        raise UserError(f"{where} needs both a path and a label")
    path = folder / row["path"]
    if not path.is_file():
        path = folder / row["path"].replace("\\", "/")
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
    # No shaft turns at 1.8 rpm, but a full scale may be 9.807.
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", row[column]) and ("," in row[column] or column == "speed_rpm"):
        raise UserError(
            f"{where}: {column} is {row[column]!r}, which may have a thousands separator: "
            "write it like 1800 or 1.8"
        )
    try:
        value = float(row[column].replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise UserError(f"{where}: {column} is {row[column]!r}; write a number such as 1.5, or nothing")
    return value
