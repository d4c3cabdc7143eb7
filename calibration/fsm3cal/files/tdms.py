"""TDMS, as LabVIEW and NI-DAQmx write it."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from nptdms import TdmsFile
from nptdms.log import log_manager

from fsm3.errors import UserError
from fsm3cal.files.contents import CUT_OFF, Channel, Contents, from_columns, rate_from_step
from fsm3cal.signal.time_column import CLOCK_SAMPLES, counts_up
from fsm3cal.signal.units import Unit


def open_tdms(path: Path, stack: ExitStack) -> Contents:
    # It would print warnings of what is reported here as an error.
    log_manager.set_level(logging.ERROR)
    # Given a path, it would trust a .tdms_index file beside it, which may be stale.
    tdms = TdmsFile.open(stack.enter_context(path.open("rb")))
    if tdms.file_status.incomplete_final_segment:
        raise UserError(CUT_OFF)
    numeric = [
        channel
        for group in tdms.groups()
        for channel in group.channels()
        if len(channel) > 1 and channel.dtype.kind in "iuf"
    ]
    kept = [channel for channel in numeric if _is_waveform(channel) or not counts_up(channel[:CLOCK_SAMPLES])]
    several_groups = len({channel.group_name for channel in kept}) > 1
    return from_columns([_describe(channel, several_groups) for channel in kept], kept)


def _is_waveform(channel: Any) -> bool:
    # LabVIEW writes 1 where it does not know the step.
    return channel.properties.get("wf_increment", 1) != 1


def _describe(channel: Any, with_group: bool) -> Channel:
    unit = channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription")
    return Channel(
        name=f"{channel.group_name}/{channel.name}" if with_group else channel.name,
        samples=len(channel),
        rate_hz=rate_from_step(channel.properties["wf_increment"]) if _is_waveform(channel) else None,
        unit=Unit(str(unit)) if unit else None,
    )
