import numpy as np
import pytest
import soundfile

from fsm3.errors import UserError
from fsm3cal.training.manifest import read_manifest


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.full(1000, 0.25), 1000)
    return path


@pytest.fixture
def manifest(tmp_path):
    write(tmp_path / "a.wav")
    write(tmp_path / "b é.wav")
    return tmp_path / "manifest.csv"


def test_full_scale_and_unit_give_samples_in_g(manifest):
    manifest.write_text("path,label,full_scale,unit\na.wav,healthy,98.0665,m/s2\nb é.wav,chip,8,\n", "utf-8")
    assert [entry.read().samples[0, 0] for entry in read_manifest(manifest.parent)] == pytest.approx([2.5, 2])


def test_a_manifest_saved_by_a_spreadsheet_reads_as_a_clean_one(manifest):
    manifest.write_text("path,label,speed_rpm\na.wav,healthy,1800\nb é.wav,chip,\n", "utf-8")
    clean = read_manifest(manifest)
    saved = (
        '\ufeffPath, Label ,speed_rpm,note\r\n"a.wav", Healthy,1800.0,"x, y"\r\n,,,\r\nb é.wav,chip\r\n\r\n'
    )
    manifest.write_bytes(saved.encode())
    assert read_manifest(manifest) == clean


@pytest.mark.parametrize(
    "content",
    [
        b"Path,Label,Full Scale,Speed (rpm)\na.wav,chip,500.5,1800",
        b"path;label;fullScale;RPM\na.wav;chip;500,5;1800",
        b"sep=;\rPump 3;;;\rpath;label;Full-scale [mg];speed_rpm\r.\\a.wav;chip;500500;1800",
        "path\tlabel\tFULL_SCALE\tspeed_rpm\r\na.wav\tchip\t500.5\t1800".encode("utf-16"),
    ],
)
def test_headings_and_separators_may_be_written_in_any_usual_way(manifest, content):
    manifest.write_bytes(content)
    [entry] = read_manifest(manifest)
    assert (entry.speed_rpm, entry.read().samples[0, 0]) == (1800, pytest.approx(500.5 / 4))


def test_folders_name_the_labels_and_clutter_is_passed_over(tmp_path):
    for name in ("Healthy/1.wav", "Healthy/may/2.wav", "Chipped Tooth/1.wav", "chipped_tooth/2.wav"):
        write(tmp_path / name)
    for name in ("notes.txt", "Healthy/.DS_Store", "Healthy/Thumbs.db"):
        (tmp_path / name).touch()
    assert [entry.label for entry in read_manifest(tmp_path)] == [
        "Chipped Tooth",
        "healthy",
        "healthy",
        "Chipped Tooth",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "columns path and label"),
        (b"file,state\na.wav,healthy", "its first line is 'file,state'"),
        (b"path,label,fulscale\na.wav,chip,500", "'fulscale': call it full_scale"),
        (b"path,label,full_scale,Full Scale\na.wav,chip,5,500", "two columns for full_scale"),
        (b"path;label;speed_rpm\na.wav;chip;1.800", "'1.800', which may have a thousands separator"),
        ("path,label\nb é.wav,chip".encode("cp1252"), "UTF-8"),
        (b"path,label\n", "no recordings"),
        (b"path,label\na.wav,", "line 2 needs both"),
        (b"path,label\nc.wav,chip", "c.wav is not a file"),
        (b"path,label\na.wav,chip\n./a.wav,healthy", "line 3 lists a.wav again"),
        (b"path,label\na.wav,unknown", "name of a state"),
        (b"path,label,full_scale\na.wav,chip,1,5", "more cells"),
        (b"path,label,full_scale\na.wav,chip,0", "full_scale is 0"),
        (b"path,label,speed_rpm\na.wav,chip,nan", "speed_rpm is 'nan'"),
    ],
)
def test_a_bad_manifest_is_refused_with_the_cause(manifest, content, cause):
    manifest.write_bytes(content)
    with pytest.raises(UserError, match=cause):
        read_manifest(manifest)
