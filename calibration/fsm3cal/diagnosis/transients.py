"""Whether a machine is changing speed, which no window can tell alone."""

from collections import deque

import numpy as np

from fsm3cal.signal.recording import Floats
from fsm3cal.site import speed
from fsm3cal.site.view import lens_for

LOOK_BACK_WINDOWS = 2
MOVED = 0.25
START_WINDOWS = 3
"""A machine that has only just started has no tones yet by which to see it speed up."""


class SpeedWatch:
    def __init__(self, features_hz: float) -> None:
        self._lens = lens_for(features_hz)
        self._recent: deque[Floats] = deque(maxlen=LOOK_BACK_WINDOWS + 1)
        self._stops: deque[bool] = deque(maxlen=START_WINDOWS + 1)

    def add(self, features: Floats, stopped: bool) -> None:
        """The next window's (channels, F)."""
        self._recent.append(features)
        self._stops.append(stopped)

    def is_changing(self) -> bool:
        """Whether the latest window's tones have left where they were. A fault's new tones do not count."""
        if any(self._stops):
            return True
        tones = self._lens.view(np.stack(self._recent)).tones
        return any(speed.change(tones[-1:], before).novelty[0] > MOVED for before in tones[:-1])
