import numpy as np
import pytest
import soundfile

from fsm3.engine import Engine
from fsm3cal.signal.quality import Gate, Screening, screen
from fsm3cal.signal.windows import cut

RATE_HZ = 12_000


@pytest.fixture(scope="module")
def measure():
    engine = Engine(device="cpu")

    def indicators(windows, rate_hz):
        windows = np.asarray(windows, np.float32)
        return engine.embed(windows.reshape(-1, windows.shape[-1]), rate_hz)[1].reshape(
            *windows.shape[:2], -1
        )

    return indicators


def noise(rate_hz=RATE_HZ, seed=0):
    return np.random.default_rng(seed).normal(size=rate_hz)


def tone(hz, rate_hz=RATE_HZ):
    return np.sin(2 * np.pi * hz * np.arange(rate_hz) / rate_hz)


def screening(*channels):
    return screen(np.array([channels], np.float32), len(channels[0]))[0]


def spoilt(value, start, count=1):
    samples = noise()
    samples[start : start + count] = value
    return samples


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (spoilt(np.nan, 5), "NaN"),
        (spoilt(-np.inf, 5), "infinite"),
        (spoilt(1e30, 5), "absurdly large"),
        (np.zeros(RATE_HZ), "flat"),
        (np.ones(200), "flat"),
        (spoilt(0.3, 1234, 600), "stuck"),
        (spoilt(0.3, RATE_HZ - 600, 600), "stuck"),
        (noise().clip(-2.3, 2.3), "2% of samples are clipped"),
        ((1 + noise()).clip(None, 2), "clipped"),
        ((tone(29.3) + 0.01 * noise()).clip(-0.9, 0.9), "clipped"),
        ((20 * noise(200)).round().clip(-25, 25), "clipped"),
    ],
)
def test_bad_signal_is_named(samples, words):
    assert words in screening(samples).reason


def test_the_bad_channel_is_named():
    assert screening(noise(), np.zeros(RATE_HZ)).reason.startswith("channel 1: ")


def test_light_clipping_is_flagged_and_still_judged():
    assert screening(noise().clip(-2.8, 2.8)) == Screening(None, clipped=True)


@pytest.mark.parametrize(
    "samples",
    [
        noise() * 5,
        spoilt(0.3, 1234, 599),
        tone(1000),
        (tone(159.2) * 100).round(),
        (noise() * 0.4).round(),
        1 + noise() * 1e-3,
    ],
    ids=["beyond ±1", "short plateau", "pure tone", "coarse tone", "quiet coarse sensor", "gravity"],
)
def test_good_signal_passes(samples):
    assert screening(samples) == Screening()


@pytest.mark.parametrize("steps", [0.7, 2, 5, 20])
def test_a_slow_coarse_sensor_is_not_taken_for_stuck_or_clipped(steps):
    windows = (np.random.default_rng(0).normal(size=(1000, 3, 200)) * steps).round().astype(np.float32)
    assert not any(each.reason for each in screen(windows, 200))


def outcome(measure, healthy, *channels):
    rate_hz = len(channels[0])
    gate = Gate(None if healthy is None else measure([healthy], rate_hz), rate_hz)
    [verdict] = gate.judge(measure([channels], rate_hz))
    return "judged" if verdict is None else verdict.reason or verdict.state


@pytest.mark.parametrize("healthy", [None, [noise(seed=1)]], ids=["untrained", "trained"])
@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (noise() + 4 * tone(2), "swell"),
        (tone(50) + 0.3 * tone(150) + 0.05 * noise(), "hum"),
        (0.01 * tone(60) + 0.001 * noise(), "hum"),
        (noise() + tone(50), "judged"),
        (noise() + 100, "judged"),
    ],
)
def test_swell_and_hum_are_found_and_gravity_is_neither(measure, healthy, samples, words):
    assert words in outcome(measure, healthy, samples)


@pytest.mark.parametrize("healthy", [None, [noise(seed=1)]], ids=["untrained", "trained"])
@pytest.mark.parametrize(
    ("hz", "words"),
    [
        (49.2, "judged"),
        (49.6, "judged"),
        (59.2, "judged"),
        (99.2, "judged"),
        (51, "judged"),
        (49.85, "hum"),
        (50.2, "hum"),
    ],
)
def test_an_unbalanced_induction_motor_is_no_mains_hum(measure, healthy, hz, words):
    assert words in outcome(measure, healthy, noise() + 10 * tone(hz))


def test_hum_under_a_fast_clock_is_found_by_the_lack_of_all_else(measure):
    assert "hum" in outcome(measure, [noise(seed=1)], 10 * tone(49.5) + 0.01 * noise())


def test_a_machine_is_off_when_all_its_channels_are_quiet(measure):
    healthy = [noise(seed=1), noise(seed=2)]
    assert outcome(measure, healthy, 0.016 * noise(), 1 + 0.016 * tone(1)) == "off"
    assert outcome(measure, healthy, 0.36 * noise(), 0.36 * noise()) == "judged"
    assert "channel 1: it is quiet" in outcome(measure, healthy, noise(), 0.016 * noise())


@pytest.mark.parametrize("shaft_hz", [3, 50])
def test_at_a_low_rate_swell_and_hum_are_judged_against_healthy(measure, shaft_hz):
    def running(unbalance, seed):
        return unbalance * tone(shaft_hz, 200) + 0.2 * noise(200, seed)

    healthy = [running(1, seed=1)]
    assert outcome(measure, None, running(1, seed=2)) == "judged"
    assert outcome(measure, healthy, running(2, seed=2)) == "judged"
    assert "swell" in outcome(measure, healthy, running(1, seed=2) + 10 * tone(2, 200))
    assert "hum" in outcome(measure, healthy, tone(60, 200) + 0.01 * noise(200))


def windows_of(path):
    samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    return cut(samples, rate_hz), rate_hz


@pytest.mark.parametrize("rig", ["phm_helical", "cwru", "hit_mfs", "uestc", "oedi"])
def test_no_real_recording_is_a_sensor_fault_or_off(measure, data, rig):
    recordings = {path.name: windows_of(path) for path in sorted((data / rig).glob("*.flac"))}
    indicators = {name: measure(*recording) for name, recording in recordings.items()}
    healthy = np.concatenate([found for name, found in indicators.items() if name.startswith("healthy")])
    for name, (windows, rate_hz) in recordings.items():
        assert not any(each.reason for each in screen(windows, rate_hz)), name
        assert not any(Gate(healthy, rate_hz).judge(indicators[name])), name


def test_the_ims_bearing_clips_lightly_and_then_stops(measure, data):
    windows, rate_hz = windows_of(data / "ims" / "bearing_1.flac")
    screenings = {index: each for index, each in enumerate(screen(windows, rate_hz)) if each != Screening()}
    assert screenings == {975: Screening(None, clipped=True), 979: Screening(None, clipped=True)}
    indicators = np.concatenate([measure(part, rate_hz) for part in np.array_split(windows, 10)])
    verdicts = Gate(indicators[:100], rate_hz).judge(indicators)
    assert {index: each.state for index, each in enumerate(verdicts) if each} == {982: "off", 983: "off"}
