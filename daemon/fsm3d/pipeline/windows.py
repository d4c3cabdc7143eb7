"""Cuts a source's blocks into windows, and picks out each asset's channels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fsm3.errors import UserError
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import Wiring
from fsm3cal.signal.windows import Cutter
from fsm3d.config.inputs import InputName
from fsm3d.config.settings import AssetSettings
from fsm3d.messages import InputTrouble
from fsm3d.sources.block import Block


class Window(NamedTuple):
    samples: Floats
    """(channels, samples), in g."""
    rate_hz: float
    wiring: Wiring
    follows: bool
    """It carries on from the window before, with nothing lost between."""
    running: bool | None = None
    """What the asset's `running` says, if it has one."""
    point: OperatingPoint = NOT_TOLD
    troubles: Mapping[InputName, InputTrouble] = {}
    tracked: Floats | None = None
    """The samples at even steps of the shaft's angle, if a tachometer shows that the speed changed."""

    @property
    def seconds(self) -> float:
        """The stream time that it adds."""
        return self.samples.shape[1] / self.rate_hz


def channels_of(asset: AssetSettings, available: int) -> list[int]:
    """The source's channels that carry this asset's vibration."""
    inputs = [each.channel for each in asset.inputs.values() if each.channel is not None]
    channels = asset.channels or [channel for channel in range(available) if channel not in inputs]
    wanted = max(channels + inputs) if channels else available
    if wanted >= available:
        raise UserError(
            f"the asset needs channel {wanted}, but source {asset.source} has only 0 to {available - 1}: "
            "correct `channels`, or the `channel` of its running, speed or load"
        )
    return channels


class Windower:
    """No window spans a gap, or a change of rate or scale."""

    def __init__(self) -> None:
        self._cutter: Cutter | None = None
        self._form: tuple[float, tuple[float, ...]] | None = None
        self._follows = False

    def push(self, block: Block) -> list[Window]:
        if block.gap or not self._cutter or self._form != (block.rate_hz, block.scale):
            self._cutter, self._follows = Cutter(block.rate_hz), False
            self._form = block.rate_hz, block.scale
        windows = []
        for samples in self._cutter.push(block.samples):
            windows.append(Window(samples, block.rate_hz, tuple(enumerate(block.scale)), self._follows))
            self._follows = True
        return windows


def joined(windows: Sequence[Window]) -> list[Floats]:
    """The unbroken (n, channels) runs that these windows cover."""
    runs: list[list[Floats]] = []
    for window in windows:
        if runs and window.follows:
            runs[-1].append(window.samples)
        else:
            runs.append([window.samples])
    return [np.concatenate(run, axis=1).T for run in runs]
