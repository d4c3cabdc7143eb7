from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from fsm3 import engine as engine_module
from fsm3.embedder import Embedder
from fsm3.engine import Engine
from fsm3.errors import UserError
from fsm3.features import layout
from fsm3.model import SHIPPED, load_model, save_model
from fsm3cal.asset import Asset
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.signal.windows import cut, window_length
from support.rotor import RATE_HZ, engine, rotor

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
WINDOWS = cut(rotor(seconds=6), RATE_HZ)[:, 0]


def whole(windows, rate_hz, own_engine=None):
    return [part[:, 0] for part in embed(own_engine or engine(), windows[:, None], rate_hz, rate_hz)]


def assert_same(first, second):
    for a, b in zip(first, second, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-3, atol=2e-3)


def test_the_compiled_module_computes_what_the_source_says():
    with torch.no_grad():
        eager = Embedder(load_model(SHIPPED))(torch.tensor(WINDOWS), float(RATE_HZ))
    assert_same(whole(WINDOWS, RATE_HZ), eager)


def test_a_window_is_embedded_alike_alone_in_chunks_and_from_threads(monkeypatch):
    together = whole(WINDOWS, RATE_HZ)
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda window: whole(window[None], RATE_HZ), WINDOWS))
    assert_same(map(np.concatenate, zip(*alone, strict=True)), together)
    monkeypatch.setitem(engine_module.CHUNK_SAMPLES, engine().device, 2 * RATE_HZ)
    assert_same(whole(WINDOWS, RATE_HZ), together)


def test_the_callers_samples_may_be_read_only_and_are_left_alone():
    windows = WINDOWS.copy()
    first = whole(windows, RATE_HZ)
    windows.flags.writeable = False
    assert_same(whole(windows, RATE_HZ), first)
    np.testing.assert_array_equal(windows, WINDOWS)


@pytest.mark.parametrize("rate_hz", [200, 333.3, 12_000, 66_666.67, 200_000])
def test_features_are_finite_and_of_one_size_at_any_rate(rate_hz):
    windows = np.random.default_rng(0).normal(size=(3, window_length(rate_hz))) * [[0], [1e-6], [1e4]]
    features, _ = whole(windows.astype(np.float32), rate_hz)
    assert features.shape == (3, layout.EMBEDDING.start + 4 * layout.BANDS)
    assert np.isfinite(features).all()


@pytest.mark.parametrize("rate_hz", [1000, 66_670])
def test_a_tone_lands_on_the_line_of_its_frequency(rate_hz):
    time = np.arange(window_length(rate_hz)) / rate_hz
    window = np.sin(2 * np.pi * 256 * time) + np.random.default_rng(0).normal(0, 0.1, len(time))
    features, _ = whole(window[None].astype(np.float32), rate_hz)
    assert features[0, layout.LEVELS].argmax() == 6 * layout.LINES_PER_OCTAVE


@pytest.mark.parametrize("rate_hz", [12_000, 66_670])
def test_blows_land_on_the_envelopes_line_of_their_rate(rate_hz):
    window = np.random.default_rng(0).normal(0, 1, window_length(rate_hz)).astype(np.float32)
    window[(np.arange(0, 0.98, 1 / 128) * rate_hz).astype(int)] += 8
    features, _ = whole(window[None], rate_hz)
    below_the_harmonic = features[0, layout.ENVELOPE][: 6 * layout.LINES_PER_OCTAVE - 9]
    assert below_the_harmonic.argmax() == 5 * layout.LINES_PER_OCTAVE
    assert below_the_harmonic.max() > 2


def test_gain_raises_the_floor_and_gravity_changes_nothing():
    plain, louder = (whole(windows, RATE_HZ)[0] for windows in (WINDOWS, 10 * WINDOWS + 1))
    np.testing.assert_allclose(louder[:, layout.FLOOR] - plain[:, layout.FLOOR], np.log(100), atol=0.01)
    np.testing.assert_allclose(louder[:, layout.TONAL], plain[:, layout.TONAL], atol=0.01)


def test_the_model_id_follows_the_weights_and_not_the_path(tmp_path):
    model = load_model(SHIPPED)
    save_model(model, tmp_path / "copy")
    model.lines.emphasis.data += 1e-3
    save_model(model, tmp_path / "changed")
    assert Engine(tmp_path / "copy").model_id == engine().model_id != Engine(tmp_path / "changed").model_id


def test_no_tensor_is_left_behind_on_the_cpu():
    # Like a GPU, the meta device refuses to mix its tensors with the CPU's.
    module = engine_module._compile(load_model(SHIPPED), "meta")
    plan = module.plan(RATE_HZ, float(RATE_HZ), torch.device("meta"))
    windows, lines = torch.empty(2, RATE_HZ, device="meta"), torch.empty(2, 1, 3, 768, device="meta")
    results = [*module.measure(windows, plan), module.detail(windows, plan), module.embed_lines(lines, lines)]
    assert all(each.is_meta for each in results)


def test_cuda_without_a_gpu_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="finds no GPU: choose auto or cpu"):
        Engine(device="cuda")


def test_a_gpu_that_fails_hands_over_to_the_cpu_and_says_so(monkeypatch):
    compile_on, run_on = engine_module._compile, engine_module._run

    def run(step, module, device, *arguments):
        if device == "cuda":
            raise RuntimeError("CUDA error: device lost\nCompile with TORCH_USE_CUDA_DSA")
        return run_on(step, module, device, *arguments)

    expected = whole(WINDOWS, RATE_HZ)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(engine_module, "_compile", lambda network, _: compile_on(network, "cpu"))
    monkeypatch.setattr(engine_module, "_run", run)
    failing = Engine()
    assert (failing.device, failing.fallback_reason) == ("cuda", None)
    assert_same(whole(WINDOWS, RATE_HZ, failing), expected)
    assert failing.describe()["device"] == "cpu"
    assert failing.fallback_reason.endswith("CUDA error: device lost")


@needs_gpu
def test_the_gpu_gives_the_verdicts_of_the_cpu(tmp_path):
    labels = "healthy", "imbalance", "looseness"
    signal, gpu = np.concatenate([rotor(label, seed=2) for label in labels]), Engine(device="cuda")
    assert_same(*(whole(cut(signal, RATE_HZ)[:, 0], RATE_HZ, each) for each in (gpu, Engine(device="cpu"))))
    said = {}
    for device in ("cuda", "cpu"):
        asset = Asset(tmp_path / device, device=device)
        for seed, label in enumerate(labels[:2]):
            asset.enroll(label, rotor(label, seed=seed), RATE_HZ)
        said[device] = [each.label or each.state for each in asset.diagnose(signal, RATE_HZ)]
        assert (asset.engine.device, asset.engine.fallback_reason) == (device, None)
    assert said["cuda"] == said["cpu"]
    assert set(said["cuda"]) == {"healthy", "imbalance", "unknown"}
