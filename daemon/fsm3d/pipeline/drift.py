"""Keeps an asset's followed drift across restarts, or it would then look like a sudden change."""

import logging
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.storage.folders import written_whole

log = logging.getLogger(__name__)

DRIFT_FILE = "drift.npz"


def save_drift(folder: Path, profile: Profile, memory: Memory) -> None:
    if not memory.drift:
        return
    try:
        with written_whole(folder / DRIFT_FILE, replace=True) as draft, draft.open("wb") as file:
            np.savez(file, key=_key(profile), **dict(memory.drift))  # type: ignore[arg-type]
    except OSError as error:
        log.warning("%s could not be written: %s", folder / DRIFT_FILE, error)


def load_drift(folder: Path, profile: Profile) -> Memory:
    """A file that is missing, damaged or out of date leaves the bank alone to judge by."""
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(folder / DRIFT_FILE) as saved:
        if profile.site and saved["key"] == _key(profile):
            return Memory({each.id: saved[each.id] for each in profile.site.regimes if each.id in saved})
    return Memory()


def _key(profile: Profile) -> str:
    """Drift means something only under one model and rate, and from one first enrolment."""
    first = next((each.uid for each in profile.healthy()), "")
    return f"{profile.engine.model_id} {profile.rate_hz} {first}"
