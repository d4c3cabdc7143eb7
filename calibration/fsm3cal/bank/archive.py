"""A bank as one portable file: a zip of a JSON manifest and raw samples, so opening it runs no code."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fsm3.errors import UserError
from fsm3cal.bank.labels import check_note, resolve_label
from fsm3cal.bank.store import MAX_FAULTS, Bank, Baseline, Enrolment
from fsm3cal.signal.stored import BYTES_PER_SAMPLE, MAX_ENROLMENT_SAMPLES, Signal
from fsm3cal.storage.database import NewerFormatError
from fsm3cal.storage.folders import written_whole
from fsm3cal.verdict import HEALTHY

VERSION = 2
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 8_000_000
MAX_ARCHIVE_BYTES = 8_000_000_000
MAX_ENROLMENT_BYTES = 2 * MAX_ENROLMENT_SAMPLES * BYTES_PER_SAMPLE


class _Versioned(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    fsm3d_bank: int


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    enrolment: Enrolment
    piece_bytes: Annotated[list[Annotated[int, Field(gt=0)]], Field(min_length=1)]


class _Manifest(_Versioned):
    machine: str
    baseline: int
    baselines: list[Baseline]
    entries: list[_Entry]


def export_bank(bank: Bank, path: Path, machine: str) -> list[Enrolment]:
    if path.exists():
        raise UserError(f"{path} already exists: choose another name, or delete it first")
    if not (enrolments := bank.enrolments()):
        raise UserError("the bank is empty, so there is nothing to export")
    entries = []
    with written_whole(path, replace=True) as draft, zipfile.ZipFile(draft, "w") as archive:
        for enrolment in enrolments:
            pieces = bank.signal(enrolment).pieces
            archive.writestr(_member(enrolment), b"".join(pieces))
            entries.append(_Entry(enrolment=enrolment, piece_bytes=list(map(len, pieces))))
        baselines = list(bank.baselines().values())
        manifest = _Manifest(
            fsm3d_bank=VERSION, machine=machine, baseline=bank.baseline, baselines=baselines, entries=entries
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return enrolments


def import_bank(bank: Bank, path: Path, *, restore: bool) -> list[Enrolment]:
    """Add what the bank lacks, all of it or none, and return that.

    A fault comes with the healthy signal of its own baseline, which serves only to measure that fault.
    With `restore` everything comes, the archive's baseline becomes today's, and what the archive lacks is
    set aside, so that it can be brought back.
    """
    try:
        with zipfile.ZipFile(path) as archive, bank.change():
            manifest = _read_manifest(archive, path)
            entries = manifest.entries if restore else _faults_of(manifest, bank)
            baselines = _match_baselines(bank, manifest, entries, restore=restore)
            if restore:
                kept = {(entry.enrolment.uid, entry.enrolment.label) for entry in entries}
                bank.set_aside([each.id for each in bank.enrolments() if (each.uid, each.label) not in kept])
                bank.switch_baseline(baselines[manifest.baseline])
            added = list(_add(bank, archive, entries, baselines))
            if len(bank.faults()) > MAX_FAULTS:
                raise UserError(f"nothing was imported: a bank holds at most {MAX_FAULTS} faults")
            return added
    except (zipfile.BadZipFile, zlib.error, ValidationError, KeyError, EOFError, RuntimeError):
        raise UserError(f"{path} is damaged, or was not made by `fsm3d bank export`") from None


def _read_manifest(archive: zipfile.ZipFile, path: Path) -> _Manifest:
    text = _read(archive, MANIFEST, MAX_MANIFEST_BYTES)
    if (version := _Versioned.model_validate_json(text).fsm3d_bank) > VERSION:
        raise NewerFormatError(
            f"{path} has format {version}, and this release reads {VERSION}: upgrade fsm3d"
        )
    manifest = _Manifest.model_validate_json(text)
    if sum(sum(entry.piece_bytes) for entry in manifest.entries) > MAX_ARCHIVE_BYTES:
        raise UserError(f"{path} unpacks to more than the limit of {MAX_ARCHIVE_BYTES:,} bytes")
    return manifest


def _read(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    with archive.open(name) as member:
        if archive.getinfo(name).file_size > limit:
            raise UserError(f"{name} in {archive.filename} is over the limit of {limit:,} bytes")
        return member.read(limit)


def _faults_of(manifest: _Manifest, bank: Bank) -> list[_Entry]:
    faults = [entry.enrolment for entry in manifest.entries if entry.enrolment.label != HEALTHY]
    if not faults:
        raise UserError(
            "the archive holds no fault; to bring back this machine's healthy signal, add --restore"
        )
    healthy = bank.healthy()
    if healthy and all(fault.channels != healthy[0].channels for fault in faults):
        raise UserError(
            f"the archive has {faults[0].channels} channels, and this asset {healthy[0].channels}"
        )
    baselines = {fault.baseline for fault in faults}
    return [entry for entry in manifest.entries if entry.enrolment.baseline in baselines]


def _match_baselines(
    bank: Bank, manifest: _Manifest, entries: list[_Entry], *, restore: bool
) -> dict[int, int]:
    """From the archive's baseline ids to the bank's, adding those that it lacks."""
    known = {baseline.uid: baseline.id for baseline in bank.baselines().values()}
    wanted = {entry.enrolment.baseline for entry in entries} | ({manifest.baseline} if restore else set())
    matched = {}
    for baseline in manifest.baselines:
        if baseline.id in wanted:
            lender = baseline.borrowed_from or (None if restore else manifest.machine)
            ours = replace(
                baseline,
                reason=check_note(baseline.reason),
                borrowed_from=lender and check_note(lender),
                replaces=None,
            )
            matched[baseline.id] = known.get(baseline.uid) or bank.add_baseline(ours)
    return matched


def _add(
    bank: Bank, archive: zipfile.ZipFile, entries: list[_Entry], baselines: dict[int, int]
) -> Iterator[Enrolment]:
    present = {enrolment.uid for enrolment in bank.enrolments()}
    removed = {enrolment.uid: enrolment.id for enrolment in bank.enrolments(removed=True)}
    for entry in entries:
        theirs = entry.enrolment
        if theirs.uid in present:
            continue
        present.add(theirs.uid)
        if theirs.uid in removed:
            bank.discard([removed[theirs.uid]])
        signal = _signal(archive, entry)
        label = resolve_label(theirs.label, [*bank.faults(), theirs.label])
        ours = replace(
            theirs,
            label=label,
            baseline=baselines[theirs.baseline],
            seconds=signal.seconds,
            origin=check_note(theirs.origin),
        )
        yield replace(ours, id=bank.add(ours, signal.pieces))


def _signal(archive: zipfile.ZipFile, entry: _Entry) -> Signal:
    import numpy as np

    from fsm3cal.signal.windows import window_length

    enrolment = entry.enrolment
    samples = _read(archive, _member(enrolment), MAX_ENROLMENT_BYTES)
    ends = np.cumsum(entry.piece_bytes).tolist()
    pieces = tuple(samples[end - size : end] for end, size in zip(ends, entry.piece_bytes, strict=True))
    signal = Signal(pieces, enrolment.rate_hz, enrolment.channels, point=enrolment.point)
    sound = all(
        len(array) >= window_length(signal.rate_hz) and np.isfinite(array).all() for array in signal.arrays()
    )
    if ends[-1] != len(samples) or not sound:
        raise zipfile.BadZipFile
    return signal


def _member(enrolment: Enrolment) -> str:
    return f"{enrolment.id}.f32"
