"""TDMS, as LabVIEW and NI-DAQmx write it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling

from fsm3.errors import UserError
from fsm3cal.files.clock import Clock
from fsm3cal.files.contents import CUT_OFF, Channel, Contents, from_columns, spans
from fsm3cal.files.headings import Heading
from fsm3cal.files.rate import Rate, agreed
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
    clocks = [each for each in numeric if not _is_waveform(each) and counts_up(each[:CLOCK_SAMPLES])]
    kept = [channel for channel in numeric if channel not in clocks]
    rates = [(clock, _clock_rate(clock)) for clock in clocks]
    several_groups = len({channel.group_name for channel in kept}) > 1
    contents = from_columns([_describe(channel, several_groups, rates) for channel in kept], kept)

    def read(indices: list[int]) -> Iterator[np.ndarray]:
        for index in indices:
            _refuse_unscaled(kept[index], tdms)
        return contents.read(indices)

    return replace(contents, read=read)


def _is_waveform(channel: Any) -> bool:
    # LabVIEW writes 1 where it does not know the step.
    return channel.properties.get("wf_increment", 1) != 1


def _unit(channel: Any) -> str:
    return str(channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription") or "")


def _clock_rate(times: Any) -> Rate:
    tick_s = Heading(unit=_unit(times) or Heading.parse(times.name).unit).seconds_per_tick
    return Clock((times[span] for span in spans(len(times), 1)), tick_s).rate


def _describe(channel: Any, with_group: bool, clocks: list[tuple[Any, Rate]]) -> Channel:
    if _is_waveform(channel):
        rate = Rate.from_step(channel.properties["wf_increment"])
    else:
        beside = (channel.group_name, len(channel))
        rate = agreed(
            [r for each, r in clocks if (each.group_name, len(each)) == beside], "the time channels"
        )
    name = f"{channel.group_name}/{channel.name}" if with_group else channel.name
    return Channel(name, len(channel), rate, Unit(_unit(channel)) if _unit(channel) else None)


def _refuse_unscaled(channel: Any, tdms: TdmsFile) -> None:
    """Where npTDMS does not know a scale, it returns the raw counts under the scaled unit."""
    levels = (channel.properties, tdms[channel.group_name].properties, tdms.properties)
    scales = [
        value
        for properties in levels
        if properties.get("NI_Scaling_Status") != "scaled"
        for key, value in properties.items()
        if key.endswith("]_Scale_Type")
    ]
    if scales and get_scaling(*levels) is None:
        raise UserError(
            f"{channel.name!r} holds raw counts, and its scale ({str(scales[-1])[:40]!r}) cannot be applied: "
            "export scaled data from LabVIEW or DIAdem, or choose another channel"
        )
