"""Which words may name a fault, and when two spellings are the same name."""

import re
import unicodedata
from collections.abc import Collection
from typing import get_args

from fsm3.errors import UserError
from fsm3cal.verdict import HEALTHY, State

MAX_LABEL_LENGTH = 64
MAX_NOTE_LENGTH = 500

_INVISIBLE_SPELLING = dict.fromkeys(map(ord, "\u00ad\u061c\u180e\u200b\u200c\u200d\u200e\u200f\u2060"))
"""Joiners, word breaks and direction marks, which scripts such as Persian, Sinhala and Khmer are typed with.
Controls that reorder the text around them are not among these."""


def _visible(text: str) -> str:
    """NFKC also turns wide and no-break spaces into plain ones."""
    return unicodedata.normalize("NFKC", text).translate(_INVISIBLE_SPELLING)


def spelling_key(label: str) -> str:
    """Equal for `Chipped Tooth`, `chipped-tooth` and `chipped_tooth`."""
    return re.sub(r"[\s_-]+", "_", _visible(label).strip().casefold())


def resolve_label(text: str, known: Collection[str] = ()) -> str:
    """Return the spelling that `known` already has for this name, or else the checked name itself."""
    label = text.strip()
    # A leading letter or digit keeps the name from being a spreadsheet formula or a command option.
    if not (label[:1].isalnum() and _visible(label).isprintable() and len(label) <= MAX_LABEL_LENGTH):
        raise UserError(
            f"{text[: MAX_LABEL_LENGTH + 1]!r} cannot name a fault: start with a letter or digit, "
            f"and use at most {MAX_LABEL_LENGTH} printable characters"
        )
    key = spelling_key(label)
    # A fault that a bank already holds under such a name stays a fault, so that it can be renamed.
    if re.sub(r"[\W_]+", "", key) == HEALTHY and label not in known:
        return HEALTHY
    if key != HEALTHY and key in get_args(State):
        raise UserError(f"{label!r} is the name of a state: call the fault something else")
    return next((name for name in (HEALTHY, *known) if spelling_key(name) == key), label)


def resolve_fault(text: str, known: Collection[str] = ()) -> str:
    label = resolve_label(text, known)
    if label == HEALTHY:
        raise UserError(f"{text!r} cannot name a fault: enrol it as healthy instead")
    return label


def check_note(text: str) -> str:
    """Free text that is safe to show on a terminal."""
    note = " ".join(text.split())
    if not _visible(note).isprintable() or len(note) > MAX_NOTE_LENGTH:
        raise UserError(f"{text[:40]!r} is refused: use at most {MAX_NOTE_LENGTH} printable characters")
    return note
