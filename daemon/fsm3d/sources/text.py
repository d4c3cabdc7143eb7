"""Lines of numbers, as microcontrollers print them.

Nothing about the lines is configured. Once `LINES_TO_LEARN` in a row share a shape (the same words around the
same count of numbers), that shape is a sample, and any other line is a gap. Lines are checked and parsed in
bulk; only a batch that fails is gone through line by line.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsm3cal.signal.recording import MAX_CHANNELS
from fsm3cal.signal.units import Unit
from fsm3d.sources.block import Run

MAX_LINE_BYTES = 4096
LINES_TO_LEARN = 16
_BATCH_LINES = 64

_TOKEN = re.compile(
    rb"(?P<time_of_day>(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:\.\d+)?(?:,\d{3}(?=\]))?)"
    rb"|(?P<number>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf)\b(?!>)))"
    # a1, m/s^2, x[0] and X-axis are words, but X0.12 is a word and a number.
    rb"|(?P<word>[A-Za-z_\x80-\xff](?:[A-Za-z_/^*\x80-\xff]|[-.](?=[A-Za-z])|\d+(?!\.?\d))*(?:\[\d+\])?)"
    rb"|(?P<mark>[^ \t])"
)
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_DECIMAL_COMMAS = re.compile(rb"^(?: *[-+]?\d+(?:,\d+)? *[;\t])+ *[-+]?\d+(?:,\d+)?[;\t ]*$", re.MULTILINE)
_STAND_INS = {"number": None, "time_of_day": b"hh:mm:ss"}
_NUMERIC = b"0123456789.+-eE \t"
_MARKS = b",;:=|()[]{}<>\"'$#"
_MARKS_TO_SPACES = bytes.maketrans(_MARKS, b" " * len(_MARKS))


@dataclass(frozen=True)
class Shape:
    """The tokens of a line, with None for each number."""

    tokens: tuple[bytes | None, ...]

    @cached_property
    def words(self) -> list[bytes]:
        found = {token for token in self.tokens if token and token not in _MARKS}
        return sorted(found, key=len, reverse=True)

    @cached_property
    def skeleton(self) -> bytes:
        return b"".join(filter(None, self.tokens)).translate(None, _NUMERIC) + b"\n"

    @cached_property
    def unit(self) -> Unit | None:
        """The acceleration that the lines name, as in `Z: 9.81 m/s^2`. A word before `:` is a label."""
        pairs = zip(self.tokens, (*self.tokens[1:], None), strict=True)
        units = {
            Unit(word.decode(errors="replace")) for word, after in pairs if word and after not in (b":", b"=")
        }
        accelerations = [unit for unit in units if unit.g]
        return accelerations[0] if len(accelerations) == 1 else None

    def parse(self, text: bytes) -> np.ndarray | None:
        """(lines, numbers) if it can be seen in bulk that every line of `text` has this shape."""
        count = text.count(b"\n")
        if text.translate(None, _NUMERIC) != self.skeleton * count:
            return None
        for word in self.words:
            if not word.translate(None, _NUMERIC):
                return None  # Taking out a lone "-" or "e" would take it out of the numbers too.
            text = text.replace(word, b" ")
        lines = text.translate(_MARKS_TO_SPACES).decode("latin-1").split("\n")
        if not lines[0].strip() or max(map(len, lines)) > MAX_LINE_BYTES:
            return None
        try:
            numbers = np.loadtxt(lines, comments=None, ndmin=2)
        except ValueError:
            return None
        return numbers if numbers.shape == (count, self.tokens.count(None)) else None


def _plain(text: bytes) -> bytes:
    """Whole lines without a log's colours, and with points for what can only be decimal commas."""
    if b"\x1b" in text:
        text = _COLOUR.sub(b"", text)
    if b"," in text and (b";" in text or b"\t" in text):
        text = _DECIMAL_COMMAS.sub(lambda line: line[0].replace(b",", b"."), text)
    return text


def _read_line(line: bytes) -> tuple[Shape, np.ndarray] | None:
    """The shape and (1, numbers) of a line that could be a sample."""
    if len(line) > MAX_LINE_BYTES:
        return None
    matches = list(_TOKEN.finditer(line))
    numbers = [float(match[0]) for match in matches if match.lastgroup == "number"]
    if not 0 < len(numbers) <= MAX_CHANNELS + 1:
        return None
    shape = Shape(tuple(_STAND_INS.get(str(match.lastgroup), match[0]) for match in matches))
    return shape, np.array([numbers])


class TextDecoder:
    """Any split of the same bytes gives the same samples and the same gaps."""

    def __init__(self) -> None:
        self.shape: Shape | None = None
        self.last_stray = b""
        """The latest line that was no sample, to show the user."""
        self._unfinished = b""
        self._at_first_line = True
        self._candidate: Shape | None = None
        self._candidate_rows: list[np.ndarray] = []
        self._strays = 0

    @property
    def is_steady(self) -> bool:
        """Whether the latest lines were samples, or look set to be."""
        return len(self._candidate_rows) > 2 or (self.shape is not None and not self._strays)

    def feed(self, data: bytes) -> list[Run]:
        # Every line ending becomes \n, and blank lines mean nothing.
        text = (self._unfinished + data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = text.rfind(b"\n") + 1
        text, self._unfinished = text[:end], text[end : end + MAX_LINE_BYTES + 1]
        if len(self._unfinished) > MAX_LINE_BYTES:
            self.last_stray = self._unfinished
        if text and self._at_first_line:
            # The port may have been opened in the middle of a line, even of a number.
            text, self._at_first_line = text.partition(b"\n")[2], False
        text = _plain(text).lstrip(b"\n")
        if not text:
            return []
        if (run := self._read_bulk(text)) is not None:
            return [run]
        lines = [line for line in text.split(b"\n") if line.strip(b" \t") or len(line) > MAX_LINE_BYTES]
        runs: list[Run] = []
        for start in range(0, len(lines), _BATCH_LINES):
            batch = lines[start : start + _BATCH_LINES]
            run = self._read_bulk(b"\n".join(batch) + b"\n")
            runs += [run] if run else filter(None, map(self._read_one, batch))
        return runs

    def _read_bulk(self, text: bytes) -> Run | None:
        rows = self.shape.parse(text) if self.shape else None
        return None if rows is None else self._run(rows)

    def _read_one(self, line: bytes) -> Run | None:
        if run := self._read_bulk(line + b"\n"):
            return run
        shape, row = _read_line(line) or (None, None)
        if row is not None and shape == self.shape:
            return self._run(row)  # Such as a line with nan in it.
        self._strays += 1
        self.last_stray = line
        if shape != self._candidate:
            self._candidate, self._candidate_rows = shape, []
        if row is not None:
            self._candidate_rows.append(row)
        if len(self._candidate_rows) < LINES_TO_LEARN:
            return None
        self.shape, self._strays = shape, 0
        return self._run(np.concatenate(self._candidate_rows))._replace(gap=True)

    def _run(self, rows: np.ndarray) -> Run:
        run = Run(rows, gap=self._strays > 0, lost=self._strays)
        self._strays, self._candidate, self._candidate_rows = 0, None, []
        return run
