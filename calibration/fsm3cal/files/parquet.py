"""Parquet: a table whose columns are named as a text table's are."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet, types

from fsm3.errors import UserError
from fsm3cal.files.contents import BLOCK_VALUES, Contents
from fsm3cal.files.headings import Heading
from fsm3cal.files.table import Table, table_contents


def open_parquet(path: Path, stack: ExitStack) -> Contents:
    file = parquet.ParquetFile(stack.enter_context(path.open("rb")), pre_buffer=False, buffer_size=1 << 20)
    fields = [field for field in file.schema_arrow if not types.is_nested(field.type)]
    if not any(types.is_floating(field.type) or types.is_integer(field.type) for field in fields):
        raise UserError("no column holds plain numbers: save one sample a row, one channel a column")

    def read(places: list[int]) -> Iterator[list[np.ndarray]]:
        names = [fields[place].name for place in places]
        rows = max(BLOCK_VALUES // max(len(names), 16), 1)
        for batch in file.iter_batches(rows, columns=list(dict.fromkeys(names))):
            if len(batch):
                yield [_values(batch.column(name)) for name in names]

    return table_contents(Table(list(map(_heading, fields)), read))


def _heading(field: pa.Field) -> Heading:
    heading = Heading.parse(field.name)
    if unit := getattr(field.type, "unit", None):
        return replace(heading, unit=unit)
    metadata = field.metadata or {}
    return replace(heading, unit=metadata.get(b"unit", metadata.get(b"units", b"")).decode() or heading.unit)


def _values(column: pa.Array) -> np.ndarray:
    """An empty cell becomes NaN, which the quality gate reports."""
    if hasattr(column.type, "unit"):
        column = column.view(pa.int64() if column.type.bit_width == 64 else pa.int32())
    elif types.is_decimal(column.type):
        column = column.cast(pa.float64())
    elif types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return column.to_numpy(zero_copy_only=False)
