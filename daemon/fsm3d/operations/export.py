"""An alert's signal as a file that an analyst's own tools open."""

from datetime import datetime, timezone
from pathlib import Path
from typing import Final

import numpy as np

from fsm3.errors import UserError
from fsm3cal.files.sound import create_wav
from fsm3cal.storage.folders import written_whole
from fsm3d.operations.alerts import KeptSignal

_TIME_RESPONSE: Final = 1
_TIME: Final = 17
_ACCELERATION: Final = 12


def export_signal(kept: KeptSignal, path: Path) -> None:
    write = {".wav": _write_wav, ".uff": _write_uff, ".unv": _write_uff}.get(path.suffix.lower())
    if write is None:
        raise UserError(f"the signal is saved as WAV or UFF 58: name it {path.stem}.wav or {path.stem}.uff")
    if path.exists():
        raise UserError(f"{path} exists: give another name, or remove it")
    with written_whole(path, replace=False) as draft:
        write(kept, draft)


def _write_wav(kept: KeptSignal, path: Path) -> None:
    with create_wav(path, kept.signal.rate_hz, kept.signal.channels) as wav:
        wav.title = f"{_title(kept)}: {', '.join(kept.channel_names)}"
        if start := _start(kept):
            wav.date = start.isoformat(timespec="seconds")
        wav.write(kept.signal.arrays()[0])


def _write_uff(kept: KeptSignal, path: Path) -> None:
    try:
        import pyuff
    except ImportError:
        raise UserError("UFF files need an extra: pip install 'fsm3d[formats]'") from None
    samples, start = kept.signal.arrays()[0], _start(kept)
    step_s = 1 / kept.signal.rate_hz
    functions = [
        pyuff.prepare_58(
            binary=1,
            id1=_as_field(name),
            id2=_as_field(_title(kept)),
            id3=f"{start:%d-%b-%y %H:%M:%S} UTC" if start else "NONE",
            func_type=_TIME_RESPONSE,
            rsp_node=channel + 1,
            rsp_dir=0,
            ref_node=0,
            ref_dir=0,
            data=samples[:, channel].astype(float),
            x=step_s * np.arange(len(samples)),
            abscissa_spacing=1,
            abscissa_spec_data_type=_TIME,
            abscissa_axis_units_lab="s",
            ordinate_spec_data_type=_ACCELERATION,
            ordinate_axis_units_lab="g",
            orddenom_spec_data_type=0,
        )
        for channel, name in enumerate(kept.channel_names)
    ]
    # The file is new. In its other mode, pyuff truncates a binary file as it goes.
    pyuff.UFF(str(path)).write_sets(functions, mode="add")


def _title(kept: KeptSignal) -> str:
    speed_rpm = kept.stretch.speed_rpm
    return f"{kept.asset} at {speed_rpm:.0f} rpm" if speed_rpm else kept.asset


def _start(kept: KeptSignal) -> datetime | None:
    return datetime.fromtimestamp(kept.stretch.time, timezone.utc) if kept.stretch.time else None


def _as_field(text: str) -> str:
    """The format's lines hold 80 characters of ASCII."""
    return text.encode("ascii", "replace").decode()[-80:]
