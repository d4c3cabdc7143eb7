"""Excel and OpenDocument spreadsheets. A sheet is read as its text export would be, by the same rules."""

import zipfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum

from fsm3.errors import UserError
from fsm3cal.files.contents import Contents, check_loadable, from_columns
from fsm3cal.files.text import plain, read_lines
from fsm3cal.signal.recording import MIN_RATE_HZ

_PIECE_LINES = 20_000


def open_workbook(path: Path, _stack: ExitStack) -> Contents:
    check_loadable(_unpacked_size(path), "save the sheet as CSV, which is read in pieces")
    sheets = _sheets(path)
    # Beside a recording, a sheet of under a second at any rate holds notes or settings.
    enough = min(MIN_RATE_HZ, max(map(len, sheets.values()), default=0))
    tables = {name: _read_sheet(name, lines) for name, lines in sheets.items() if len(lines) >= enough}
    if len(tables) == 1:
        return next(iter(tables.values()))
    channels, columns = [], []
    for name, table in tables.items():
        channels += [replace(channel, name=f"{name}/{channel.name}") for channel in table.channels]
        columns += list(np.concatenate(list(table.read(list(range(len(table.channels)))))).T)
    # Two sheets are more likely two recordings than one.
    return from_columns(channels, columns, usual=[])


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        if not any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist()):
            raise UserError("this is a zip archive, and no spreadsheet: unpack it, and give the recording")
        return sum(member.file_size for member in archive.infolist())


def _sheets(path: Path) -> dict[str, list[str]]:
    """Each sheet's rows as lines with tabs between the cells."""
    with path.open("rb") as file:
        try:
            workbook = CalamineWorkbook.from_filelike(file)
        except PasswordError:
            raise UserError("the workbook has a password: save a copy without one") from None
    return {
        sheet.name: ["\t".join(map(_text, row)) for row in workbook.get_sheet_by_name(sheet.name).iter_rows()]
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    }


def _text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(plain(str(cell)).split())


def _read_sheet(name: str, lines: list[str]) -> Contents:
    starts = range(0, len(lines), _PIECE_LINES)
    try:
        return read_lines(lambda: (lines[start : start + _PIECE_LINES] for start in starts))
    except UserError as error:
        raise UserError(f"sheet {name!r}: {error}") from error
