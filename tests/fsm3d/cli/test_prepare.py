import shutil

import numpy as np
import pytest
import scipy.io
import soundfile

from fsm3.errors import UserError
from fsm3cal.training.manifest import read_manifest
from support.command import invoke


@pytest.fixture(scope="module")
def prepared(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rigs")
    invoke("prepare", data / "originals", folder)
    return folder


@pytest.mark.parametrize("rig", ["cwru", "phm_helical"])
def test_an_original_becomes_the_recording_that_the_results_rest_on(rig, prepared, data):
    [made] = read_manifest(prepared / rig)
    [known] = [entry for entry in read_manifest(data / rig) if entry.path.name == made.path.name]
    assert (made.label, made.condition, made.take) == (known.label, known.condition, known.take)
    ours, theirs = made.read(), known.read()
    assert ours.rate_hz == theirs.rate_hz
    np.testing.assert_allclose(
        ours.samples, theirs.samples[: len(ours.samples)], atol=made.full_scale / 2**15
    )


def test_oedi_keeps_its_four_channels(prepared):
    [made] = read_manifest(prepared / "oedi")
    assert (made.label, made.load) == ("broken_tooth", "50")
    assert made.read().samples.std(axis=0) == pytest.approx([4.676, 4.323, 3.892, 4.531], rel=1e-3)


def test_ims_snapshots_become_one_recording_of_bearing_1(prepared):
    samples, rate_hz = soundfile.read(prepared / "ims" / "bearing_1.flac")
    assert (len(samples), rate_hz, 80 * samples.std()) == (20_480, 20_480, pytest.approx(0.1725, rel=1e-3))


def test_cwru_file_99_is_not_taken_for_the_copy_of_98_inside_it(tmp_path):
    variables = {f"X0{n}_{end}_time": np.full((500, 1), n / 100) for n in (98, 99) for end in ("DE", "FE")}
    scipy.io.savemat(tmp_path / "Normal_2.mat", variables)
    invoke("prepare", tmp_path, tmp_path / "data")
    [entry] = read_manifest(tmp_path / "data" / "cwru")
    recording = entry.read()
    assert (entry.label, entry.load, recording.rate_hz) == ("healthy", "2", 48_000)
    assert recording.samples == pytest.approx(0.99, abs=1e-5)


def test_an_existing_rig_is_never_overwritten(prepared, data):
    with pytest.raises(UserError, match="exists already"):
        invoke("prepare", data / "originals", prepared)


def test_a_damaged_download_leaves_no_half_made_rig(data, tmp_path):
    shutil.copy(data / "originals" / "helical 2_30hz_High_1.txt", tmp_path)
    (tmp_path / "helical 2_30hz_High_2.txt").write_text("<html>Not found</html>")
    with pytest.raises(UserError, match="High_2"):
        invoke("prepare", tmp_path, tmp_path / "data")
    assert not list((tmp_path / "data").iterdir())


def test_two_copies_of_one_recording_are_refused(data, tmp_path):
    for name in ("105.mat", "IR007_0.mat"):
        shutil.copy(data / "originals" / "cwru_105.mat", tmp_path / name)
    with pytest.raises(UserError, match="the same recording"):
        invoke("prepare", tmp_path, tmp_path / "data")
