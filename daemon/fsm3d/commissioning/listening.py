"""An asset's live windows and their verdicts, with or without a daemon."""

import time
from collections.abc import Generator
from contextlib import closing

from fsm3.errors import UserError
from fsm3cal.verdict import Verdict
from fsm3d.config.settings import Settings
from fsm3d.node import open_asset
from fsm3d.operations import Operations
from fsm3d.pipeline.windows import Window, Windower
from fsm3d.sources.block import Block
from fsm3d.sources.delivery import STEADY_LOSS, wrong_rate

# For a whole second of signal to arrive.
PATIENCE_S = 12


def live_windows(ops: Operations, asset: str) -> Generator[Window, None, None]:
    """As the daemon cuts them: none spans a gap."""
    windower, since, arrived_s = Windower(), None, 0.0
    with closing(ops.live.listen(asset)) as chunks:
        for chunk in chunks:
            signal, since = chunk.signal, since or time.monotonic()
            scale = tuple(scale for _, scale in signal.wiring)
            arrived_s += signal.seconds
            for window in windower.push(Block(signal.arrays()[0], signal.rate_hz, scale, chunk.gap)):
                yield window._replace(wiring=signal.wiring, point=signal.point, troubles=chunk.input_troubles)
                since, arrived_s = time.monotonic(), 0
            if (waited_s := time.monotonic() - since) > PATIENCE_S:
                slow = wrong_rate(signal.rate_hz * arrived_s / waited_s, signal.rate_hz)
                raise UserError(slow if slow and arrived_s < 2 else STEADY_LOSS)


class Judge:
    """The daemon's latest verdict; or, with no daemon, the verdict that it would give."""

    def __init__(self, ops: Operations, settings: Settings, asset: str) -> None:
        self._ops, self._name = ops, asset
        self._asset = None if ops.live.status().running else open_asset(settings, asset)

    @property
    def is_daemon(self) -> bool:
        return self._asset is None

    def __call__(self, window: Window) -> Verdict:
        if self._asset is None:
            status = self._ops.live.asset_status(self._name)
            if status.verdict is None or status.state in ("no_data", "sensor_fault"):
                return Verdict(status.state, status.label, reason=status.reason)
            return status.verdict
        if mismatch := self._asset.profile(window.rate_hz).mismatch(len(window.samples), window.wiring):
            return Verdict("sensor_fault", reason=mismatch)
        return self._asset.diagnose(window.samples.T, window.rate_hz, *window.point)[0]
