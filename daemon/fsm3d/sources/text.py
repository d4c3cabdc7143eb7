"""Lines of numbers, as microcontrollers print them.

Nothing about the lines is configured. Once `LINES_TO_LEARN` in a row share a shape (the same words around the
same count of numbers), that shape is a sample, and any other line is a gap. Lines are checked and parsed in
bulk; only a batch that fails is gone through line by line.
"""

import re
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsm3.errors import UserError
from fsm3cal.signal.decimal_comma import PAIR, commas_are_decimal
from fsm3cal.signal.recording import MAX_CHANNELS
from fsm3d.sources.block import Run

MAX_LINE_BYTES = 4096
LINES_TO_LEARN = 16
_BATCH_LINES = 64
# One decimal in ten begins with 0, so this many lines of 2,815 will show whether they are decimals.
_LINES_TO_PROVE = 100
_MOST_LINES_A_SAMPLE = 16

_TOKEN = re.compile(
    rb"(?P<time_of_day>(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:\.\d+)?(?:,\d{3}(?=\]))?)"
    rb"|(?P<number>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf)\b(?!>)))"
    # a1, m/s^2, x[0] and X-axis are words, but X0.12 is a word and a number.
    rb"|(?P<word>[A-Za-z_\x80-\xff](?:[A-Za-z_/^*\x80-\xff]|[-.](?=[A-Za-z])|\d+(?!\.?\d))*(?:\[\d+\])?)"
    rb"|(?P<mark>[^ \t])"
)
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_DECIMAL_COMMAS = re.compile(rb"^(?: *[-+]?\d+(?:,\d+)? *[;\t])+ *[-+]?\d+(?:,\d+)?[;\t ]*$", re.MULTILINE)
_PAIR = re.compile(rb"(?<![\d.,])" + PAIR.encode() + rb"(?![\d.]|,[-+\d])")
_STAND_INS = {"number": None, "time_of_day": b"hh:mm:ss"}
_NUMERIC = b"0123456789.+-eE \t"
_MARKS = b",;:=|()[]{}<>\"'$#"
_MARKS_TO_SPACES = bytes.maketrans(_MARKS, b" " * len(_MARKS))


@dataclass(frozen=True)
class Shape:
    """The tokens of a line, with None for each number."""

    tokens: tuple[bytes | None, ...]
    decimal_comma: bool = False

    @cached_property
    def words(self) -> list[bytes]:
        found = {token for token in self.tokens if token and token not in _MARKS}
        return sorted(found, key=len, reverse=True)

    @cached_property
    def skeleton(self) -> bytes:
        return b"".join(filter(None, self.tokens)).translate(None, _NUMERIC) + b"\n"

    def parse(self, text: bytes) -> np.ndarray | None:
        """(lines, numbers) if it can be seen in bulk that every line of `text` has this shape."""
        count, text = text.count(b"\n"), _with_points(text) if self.decimal_comma else text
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


def _with_points(text: bytes) -> bytes:
    return _PAIR.sub(lambda pair: pair[0].replace(b",", b"."), text)


def _read_line(line: bytes, decimal_comma: bool = False) -> tuple[Shape, list[float]]:
    """A line's shape and its numbers. It has none if it is too long to be a sample."""
    if len(line) > MAX_LINE_BYTES:
        return Shape(()), []
    matches = list(_TOKEN.finditer(_with_points(line) if decimal_comma else line))
    numbers = [float(match[0]) for match in matches if match.lastgroup == "number"]
    shape = Shape(tuple(_STAND_INS.get(str(match.lastgroup), match[0]) for match in matches), decimal_comma)
    return shape, numbers if len(numbers) <= MAX_CHANNELS + 1 else []


def _has_decimal_commas(lines: list[bytes]) -> bool | None:
    """Whether 2,815 in these lines is one number. None while more lines may yet tell."""
    found = [_PAIR.findall(line) for line in lines]
    if len(set(map(len, found))) > 1 or not found[0] or re.search(rb"\d\.\d|^[\d,]+;", lines[0]):
        return False
    pairs = [pair.decode() for pairs in found for pair in pairs]
    if (proven := commas_are_decimal(pairs)) is not None or len(lines) < _LINES_TO_PROVE:
        return proven
    # A board prints a fixed count of decimals, after fewer digits than two like sensors would give.
    wholes, decimals = zip(*(pair.lstrip("+-").split(",") for pair in pairs), strict=True)
    if len(set(map(len, decimals))) == 1 and max(map(len, wholes)) < max(len(decimals[0]), 2):
        raise UserError(
            f"{pairs[0]!r} may be one number with a decimal comma, or two: "
            "have the board print decimal points, or a space after each comma between channels"
        )
    return False


class TextDecoder:
    """Any split of the same bytes gives the same samples and the same gaps."""

    def __init__(self) -> None:
        self.shape: Shape | None = None
        self.last_stray = b""
        """The latest line that was no sample, to show the user."""
        self._unfinished = b""
        self._at_first_line = True
        self._candidate: Shape | None = None
        self._candidate_lines: list[bytes] = []
        self._strays = 0
        self._stray_shapes: deque[Shape] = deque(maxlen=3 * _MOST_LINES_A_SAMPLE)

    @property
    def is_steady(self) -> bool:
        """Whether the latest lines were samples, or look set to be."""
        return len(self._candidate_lines) > 2 or (self.shape is not None and not self._strays)

    @property
    def lines_a_sample(self) -> int:
        """How many kinds of line take turns, as where rotation and temperature have lines of their own."""
        recent = list(self._stray_shapes)
        for count in range(2, min(_MOST_LINES_A_SAMPLE, len(recent) // 3) + 1):
            turn = recent[-count:]
            if (
                recent[-3 * count :] == 3 * turn
                and len(set(turn)) > 1
                and any(None in s.tokens for s in turn)
            ):
                return count
        return 1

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
        shape, numbers = _read_line(line, bool(self.shape and self.shape.decimal_comma))
        if numbers and shape == self.shape:
            return self._run(np.array([numbers]))  # Such as a line with nan in it.
        shape, numbers = _read_line(line) if shape.decimal_comma else (shape, numbers)
        self._strays += 1
        self._stray_shapes.append(shape)
        self.last_stray = line
        if shape != self._candidate:
            self._candidate, self._candidate_lines = shape, []
        if numbers:
            self._candidate_lines.append(line)
        return self._learn() if len(self._candidate_lines) >= LINES_TO_LEARN else None

    def _learn(self) -> Run | None:
        decimal_comma = _has_decimal_commas(self._candidate_lines)
        if decimal_comma is None:
            return None
        shapes, rows = zip(*(_read_line(line, decimal_comma) for line in self._candidate_lines), strict=True)
        self.shape, self._strays = shapes[0], 0
        return self._run(np.array(rows))._replace(gap=True)

    def _run(self, rows: np.ndarray) -> Run:
        run = Run(rows, gap=self._strays > 0, lost=self._strays)
        self._strays, self._candidate, self._candidate_lines = 0, None, []
        self._stray_shapes.clear()
        return run
