"""Cuts a source's blocks into windows, and picks out each asset's channels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsm3.errors import UserError
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import Wiring
from fsm3cal.signal.windows import hop_length, window_length
from fsm3d.config.settings import AssetSettings
from fsm3d.sources.block import Block


class Window(NamedTuple):
    samples: Floats
    """(channels, samples), in g."""
    rate_hz: float
    wiring: Wiring
    follows: bool
    """It carries on from the window before, with nothing lost between."""
    running: bool | None = None
    """What the asset's running channel says, if it has one."""

    @property
    def seconds(self) -> float:
        """The stream time that it adds."""
        return hop_length(self.rate_hz) / self.rate_hz

    def for_asset(self, asset: AssetSettings) -> "Window":
        channels = channels_of(asset, len(self.wiring))
        running = None
        if asset.running and asset.running.channel is not None:
            level = np.linalg.norm(self.samples[asset.running.channel]) / np.sqrt(self.samples.shape[1])
            running = bool(level > asset.running.above)
        wiring = tuple(self.wiring[channel] for channel in channels)
        return Window(self.samples[channels], self.rate_hz, wiring, self.follows, running)


def channels_of(asset: AssetSettings, available: int) -> list[int]:
    """The source's channels that carry this asset's vibration."""
    running = [asset.running.channel] if asset.running and asset.running.channel is not None else []
    channels = asset.channels or [channel for channel in range(available) if channel not in running]
    wanted = max(channels + running) if channels else available
    if wanted >= available:
        raise UserError(
            f"the asset needs channel {wanted}, but source {asset.source} has only 0 to {available - 1}: "
            "correct `channels`"
        )
    return channels


class Windower:
    """No window spans a gap, or a change of rate or scale."""

    def __init__(self) -> None:
        self._held: list[Floats] = []
        self._held_count = 0
        self._form: tuple[float, tuple[float, ...]] | None = None
        self._follows = False

    def push(self, block: Block) -> list[Window]:
        if block.gap or self._form != (block.rate_hz, block.scale):
            self._held, self._held_count, self._follows = [], 0, False
            self._form = block.rate_hz, block.scale
        self._held.append(block.samples)
        self._held_count += len(block.samples)
        length, hop = window_length(block.rate_hz), hop_length(block.rate_hz)
        if self._held_count < length:
            return []
        # Turning each block as it is joined keeps the transposition within the cache.
        samples = np.empty((len(block.scale), self._held_count), np.float32)
        np.concatenate([held.T for held in self._held], axis=1, out=samples)
        wiring, windows = tuple(enumerate(block.scale)), []
        for start in range(0, self._held_count - length + 1, hop):
            windows.append(Window(samples[:, start : start + length], block.rate_hz, wiring, self._follows))
            self._follows = True
        self._held = [samples[:, hop * len(windows) :].T]
        self._held_count = len(self._held[0])
        return windows


def joined(windows: Sequence[Window]) -> list[Floats]:
    """The unbroken (n, channels) runs that these windows cover."""
    runs: list[list[Floats]] = []
    for window in windows:
        if runs and window.follows:
            runs[-1].append(window.samples[:, -hop_length(window.rate_hz) :])
        else:
            runs.append([window.samples])
    return [np.concatenate(run, axis=1).T for run in runs]
