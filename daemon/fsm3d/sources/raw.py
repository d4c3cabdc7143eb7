"""Interleaved samples with no framing, as pipes, sound cards and DATAQ devices send them."""

import numpy as np

from fsm3d.config.sources import IIO_TYPE, NAMED_SAMPLE_TYPES


class RawDecoder:
    """Any split of the same bytes gives the same samples."""

    def __init__(self, sample_type: str, channels: int) -> None:
        match = IIO_TYPE.fullmatch(NAMED_SAMPLE_TYPES.get(sample_type, sample_type))
        assert match is not None, "the settings check the sample type"
        order, kind, bits, storage, shift = match.groups(default="0")
        self._order = "<" if order == "le" else ">"
        self._kind = "i" if kind == "s" else kind
        self._bits, self._width, self._shift = int(bits), int(storage) // 8, int(shift)
        self._channels = channels
        self.row_bytes = self._width * channels
        self._unfinished = b""

    def feed(self, data: bytes) -> np.ndarray:
        """(n, channels); a row that is not yet whole waits for the next call."""
        data = self._unfinished + data
        end = len(data) - len(data) % self.row_bytes
        self._unfinished = data[end:]
        return self._values(np.frombuffer(data, np.uint8, end)).reshape(-1, self._channels)

    def _values(self, octets: np.ndarray) -> np.ndarray:
        width = self._width
        if width == 3:
            width = 4
            octets = np.pad(octets.reshape(-1, 3), ((0, 0), (0, 1) if self._order == "<" else (1, 0)))
        values = octets.view(f"{self._order}{self._kind}{width}")
        spare = 8 * width - self._bits
        # Up against the top of the word, then down again: that masks, and extends the sign.
        return (values << (spare - self._shift)) >> spare if spare else values
