"""Binary frames, as firmware/fsm3_frame.h writes them. Everything is little-endian.

    bytes   field
    2       F5 3D
    1       sample type: 1 int16, 2 int32, 3 float32
    1       channels
    2       rows
    4       the number of the first row, counted since the start; it wraps
    2       the low half of the CRC-32 of the ten bytes so far
    ...     rows × channels samples, row by row
    4       the CRC-32 of all the bytes so far

The header has a check of its own, so that a damaged length never leaves the decoder waiting for a frame that
is not coming.
"""

import struct
from zlib import crc32

import numpy as np

from fsm3cal.signal.recording import MAX_CHANNELS
from fsm3d.sources.block import Run

SYNC = b"\xf5\x3d"
HEADER = struct.Struct("<2sBBHIH")
SAMPLE_TYPES: dict[int, np.dtype] = {1: np.dtype("<i2"), 2: np.dtype("<i4"), 3: np.dtype("<f4")}
MAX_PAYLOAD_BYTES = 16_384
_CRC_BYTES = 4
# The CRC-32 of any bytes followed by their own CRC-32.
_CRC_RESIDUE = 0x2144DF1C
# A counter further ahead than this has started again; that many rows were not lost.
_MAX_LOST_ROWS = 1 << 24


class FrameDecoder:
    """Any split of the same bytes gives the same samples and the same gaps."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._layout: tuple[int, int] | None = None
        self._next_row: int | None = None

    def feed(self, data: bytes) -> list[Run]:
        data = self._unfinished + data
        groups: list[tuple[int, int, bool, int, list[bytes]]] = []
        position = 0
        while (start := data.find(SYNC, position)) >= 0 and start + HEADER.size <= len(data):
            _, kind, channels, rows, first_row, check = HEADER.unpack_from(data, start)
            body = start + HEADER.size
            size = rows * channels * SAMPLE_TYPES[kind].itemsize if kind in SAMPLE_TYPES else 0
            position = start + 1
            if not 0 < size <= MAX_PAYLOAD_BYTES or channels > MAX_CHANNELS:
                continue
            if crc32(data[start : body - 2]) & 0xFFFF != check:
                continue
            end = body + size + _CRC_BYTES
            if end > len(data):
                break
            if crc32(data[start:end]) != _CRC_RESIDUE:
                continue
            gap = first_row != self._next_row or (kind, channels) != self._layout
            if gap or not groups:
                groups.append((kind, channels, gap, self._lost_before(first_row), []))
            groups[-1][-1].append(data[body : body + size])
            self._layout, self._next_row = (kind, channels), (first_row + rows) % 2**32
            position = end
        # With no frame begun, the last byte may still be the first of one.
        self._unfinished = data[start if start >= 0 else max(position, len(data) - 1) :]
        return [
            Run(np.frombuffer(b"".join(payloads), SAMPLE_TYPES[kind]).reshape(-1, channels), gap, lost)
            for kind, channels, gap, lost, payloads in groups
        ]

    def _lost_before(self, first_row: int) -> int:
        ahead = 0 if self._next_row is None else (first_row - self._next_row) % 2**32
        return ahead if ahead < _MAX_LOST_ROWS else 0
