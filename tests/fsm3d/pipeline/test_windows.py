import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fsm3cal.signal.windows import cut, windows_of
from fsm3d.config.settings import AssetSettings
from fsm3d.pipeline.feed import QUEUED_WINDOWS, Inbox
from fsm3d.pipeline.inputs import Inputs
from fsm3d.pipeline.windows import Windower, joined
from fsm3d.sources.block import Block

RATE = 200.0
RAMP = np.arange(2 * 1090, dtype=np.float32).reshape(-1, 2)
SPLITS = st.lists(st.integers(0, len(RAMP)), max_size=12).map(sorted)


def block(samples, gap=False):
    return Block(samples, RATE, (1.0, 1.0), gap)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(SPLITS)
def test_a_stream_gives_a_recordings_windows_however_it_is_split(splits):
    windower = Windower()
    windows = [window for part in np.split(RAMP, splits) for window in windower.push(block(part))]
    np.testing.assert_array_equal([window.samples for window in windows], cut(RAMP, RATE))
    np.testing.assert_array_equal(joined(windows), [RAMP[:1000]])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(SPLITS)
def test_every_sample_of_a_recording_is_in_a_window_however_it_is_read(splits):
    batches = list(windows_of(np.split(RAMP, splits), RATE))
    assert all(windows[0, 0, 0] == RAMP[start, 0] for start, windows in batches)
    starts = np.concatenate([windows[:, 0, 0] for _, windows in batches]) / 2
    assert starts.tolist() == [0, 200, 400, 600, 800, 890]


def test_a_long_recording_comes_in_bounded_batches():
    ramp = np.arange(2 * 300 * RATE, dtype=np.float32).reshape(-1, 2)
    batches = list(windows_of([ramp], RATE))
    assert [(start // RATE, len(windows)) for start, windows in batches] == [(0, 128), (128, 128), (256, 44)]
    np.testing.assert_array_equal(np.concatenate([windows for _, windows in batches]), cut(ramp, RATE))


def test_no_window_spans_a_gap():
    windower = Windower()
    windows = windower.push(block(RAMP[:350])) + windower.push(block(RAMP[500:700], gap=True))
    np.testing.assert_array_equal(joined(windows), [RAMP[:200], RAMP[500:700]])


def test_a_full_inbox_drops_its_oldest_windows_and_counts_them():
    inbox = Inbox(Inputs(AssetSettings(source="daq", channels=[1])))
    samples = np.arange(2 * 200 * (QUEUED_WINDOWS + 3), dtype=np.float32).reshape(-1, 2)
    for window in Windower().push(block(samples)):
        inbox.put(window)
    assert (len(inbox), inbox.dropped) == (QUEUED_WINDOWS, 3)
    np.testing.assert_array_equal(joined(inbox.take()), [samples[600:, [1]]])


def test_a_channel_that_the_source_lacks_is_named():
    inbox = Inbox(Inputs(AssetSettings(source="daq", channels=[2])))
    inbox.put(Windower().push(block(RAMP))[0])
    assert (len(inbox), "needs channel 2" in inbox.problem) == (0, True)
