"""A recording, played as if it were live."""

import time
from collections.abc import Iterator

from fsm3.errors import UserError
from fsm3cal.files import open_recording
from fsm3cal.files.choice import ALL_CHANNELS, usual_channels
from fsm3cal.files.formats import open_contents
from fsm3d.config.sources import ReplaySettings
from fsm3d.sources.block import UNIT_SETTING, Block
from fsm3d.sources.pacing import paced
from fsm3d.sources.schedule import Schedule

_SETTING_FOR_OPTION = {"--unit": UNIT_SETTING, "--rate": "rate_hz =", "--channel": "channels ="}


def stream(settings: ReplaySettings, schedule: Schedule) -> Iterator[Block | str]:
    try:
        yield from paced(_blocks(settings), settings.speed, schedule)
    except UserError as error:
        message = str(error)
        for option, setting in _SETTING_FOR_OPTION.items():
            message = message.replace(option, setting)
        raise UserError(message) from error
    while True:
        yield f"{settings.path} has been played to its end: set loop = true to repeat it"
        time.sleep(0.25)


def _blocks(settings: ReplaySettings) -> Iterator[Block]:
    # Where the file leaves it open, it is the assets that choose among the channels, as with any source.
    with open_contents(settings.path) as contents:
        channels = settings.channels or (None if usual_channels(contents) else [ALL_CHANNELS])
    with open_recording(settings.path, settings.rate_hz, settings.unit, channels) as recording:
        while True:
            for index, samples in enumerate(recording.blocks()):
                # The end of a recording does not join its start.
                yield Block(samples, recording.rate_hz, recording.scale, gap=index == 0)
            if not settings.loop:
                return
