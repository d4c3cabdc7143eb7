import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from fsm3.engine import Engine
from fsm3.parameters import Tuning
from fsm3cal.diagnosis.gate import Gate
from fsm3cal.signal.quality import Screening, screen
from fsm3cal.signal.windows import cut

RATE_HZ = 12_000


@pytest.fixture(scope="module")
def measure():
    engine = Engine(device="cpu")

    def indicators(windows, rate_hz):
        windows = np.asarray(windows, np.float32)
        return engine.measure(windows.reshape(-1, windows.shape[-1]), rate_hz)[1].reshape(
            *windows.shape[:2], -1
        )

    return indicators


def noise(rate_hz=RATE_HZ, seed=0):
    return np.random.default_rng(seed).normal(size=rate_hz)


def tone(hz, rate_hz=RATE_HZ):
    return np.sin(2 * np.pi * hz * np.arange(rate_hz) / rate_hz)


def ringing(seed=0):
    """Noise through a machine's resonance."""
    return lfilter([0.2], [1, 0, 0.96], noise(seed=seed))


def outcome(measure, healthy, *channels):
    rate_hz = len(channels[0])
    gate = Gate([] if healthy is None else [measure([healthy], rate_hz)], rate_hz, Tuning())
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


@pytest.mark.parametrize(
    "rig", ["phm_helical", "cwru", "hit_mfs", "uestc", "oedi", "adi_mems", "paderborn", "nxp_fan"]
)
def test_no_real_recording_is_a_sensor_fault_or_off(measure, data, rig):
    recordings = {path.name: windows_of(path) for path in sorted((data / rig).glob("*.flac"))}
    indicators = {name: measure(*recording) for name, recording in recordings.items()}
    healthy = [found for name, found in indicators.items() if name.startswith("healthy")]
    for name, (windows, rate_hz) in recordings.items():
        assert not any(each.reason for each in screen(windows, rate_hz)), name
        assert [each for each in Gate(healthy, rate_hz, Tuning()).judge(indicators[name]) if each] == [], name


def test_the_ims_bearing_clips_lightly_and_then_stops(measure, data):
    windows, rate_hz = windows_of(data / "ims" / "bearing_1.flac")
    screenings = {index: each for index, each in enumerate(screen(windows, rate_hz)) if each != Screening()}
    assert screenings == {975: Screening(None, clipped=True), 979: Screening(None, clipped=True)}
    indicators = np.concatenate([measure(part, rate_hz) for part in np.array_split(windows, 10)])
    verdicts = Gate([indicators[:100]], rate_hz, Tuning()).judge(indicators)
    assert {index: each.state for index, each in enumerate(verdicts) if each} == {982: "off", 983: "off"}


@pytest.mark.parametrize("healthy", [None, [ringing(1) + 0.1 * tone(50)]], ids=["untrained", "trained"])
def test_a_shaft_at_the_very_frequency_of_the_mains_is_no_hum_while_it_rings_its_machine(measure, healthy):
    assert outcome(measure, healthy, ringing() + 10 * tone(50)) == "judged"


def test_mere_noise_is_a_stop_if_it_was_there_all_along_and_else_a_dead_sensor(measure):
    healthy = [ringing(1) + tone(30) + 0.2 * noise(seed=2)]
    assert outcome(measure, healthy, 0.2 * noise()) == "off"
    assert "only noise" in outcome(measure, [ringing(1) + tone(30)], 0.4 * noise())
    assert "channel 1: the signal is only noise" in outcome(measure, 2 * healthy, healthy[0], 0.6 * noise())
