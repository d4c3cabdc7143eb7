import json
import struct
import sys
import zipfile
import zlib

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
import soundfile
from nptdms import ChannelObject, TdmsWriter

from fsm3.errors import UserError
from fsm3cal.files import contents, open_recording
from fsm3cal.files.sound import create_wav
from fsm3cal.files.summary import summarise
from support.limits import run_capped

SIGNAL = np.random.default_rng(0).uniform(-0.9, 0.9, size=(3000, 2))
TIME = np.arange(3000) / 2000
SHEET = [
    ["Pump 3"],
    ["Time (s)", "X (g)", "Y (g)"],
    *np.column_stack([TIME, SIGNAL]).tolist(),
    ["Mean", 0, 0],
]
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(contents, "BLOCK_VALUES", 1400)


def read(path, *options, **keywords):
    with open_recording(path, *options, **keywords) as file:
        return file.read()


def write_mat_73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            text = isinstance(value, str)
            array = np.array([list(map(ord, value))], "u2") if text else np.atleast_2d(value)
            file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.bytes_(
                "char" if text else "double"
            )
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_tdms(path):
    properties = {"wf_increment": 1 / 2000, "unit_string": "m/s^2"}
    with TdmsWriter(path) as writer:
        for rows in np.split(np.arange(3000), 3):
            channels = [
                ChannelObject("run", name, SIGNAL[rows, n] * 9.80665, properties)
                for n, name in enumerate("ab")
            ]
            writer.write_segment([ChannelObject("run", "Time", TIME[rows]), *channels])


def write_uff(path, binary=False):
    with path.open("wb") as file:
        for name, column in zip("ab", SIGNAL.T, strict=True):
            data = column.astype("<f4").tobytes()
            lines = [
                "    -1",
                f"    58b{1:6}{2:6}{11:12}{len(data):12}{0:6}{0:6}{0:12}{0:12}" if binary else "    58",
                name,
                *["NONE"] * 4,
                f"{1:5}{0:10}{0:5}{0:10} {'NONE':10}{0:10}{0:4} {'NONE':10}{0:10}{0:4}",
                f"{2:10}{len(column):10}{1:10}{0:13.5e}{1 / 2000:13.5e}{0:13.5e}",
                *(
                    f"{kind:10}{0:5}{0:5}{0:5} {'NONE':20} {unit:20}"
                    for kind, unit in [(17, "s"), (12, "g"), (0, "NONE"), (0, "NONE")]
                ),
            ]
            text = "".join(("%13.5e" * 6 + "\n") % tuple(row) for row in column.reshape(-1, 6))
            file.write("".join(f"{line:80}\n" for line in lines).encode())
            file.write((data if binary else text.encode()) + b"    -1\n")


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.attrs["sampling_rate"] = 2000
        dataset = file.create_dataset("run/data", data=np.column_stack([SIGNAL, np.full(3000, 25)]))
        dataset.attrs.update(columns=["DE", "NDE", "oil"], units=["g", "g", "degC"])


def write_hdf5_records(path):
    with h5py.File(path, "w") as file:
        file["log"] = np.rec.fromarrays([TIME, *SIGNAL.T], names="time,x,y")


def write_parquet(path):
    stamps = pa.array((1.7e15 + TIME * 1e6).round().astype(int), pa.timestamp("us", "UTC"))
    table = pa.table({"x (g)": SIGNAL[:, 0], "y_g": SIGNAL[:, 1], "site": ["north"] * 3000, "when": stamps})
    pyarrow.parquet.write_table(table, path, row_group_size=1000)


def write_edge_impulse(path):
    sensors = [{"name": name, "units": "g"} for name in ("accX", "accY")]
    path.write_text(
        json.dumps({"payload": {"interval_ms": 0.5, "sensors": sensors, "values": SIGNAL.tolist()}})
    )


def write_workbook(path, **sheets):
    def cell(value):
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f"<c><v>{value}</v></c>"
        )

    with zipfile.ZipFile(path, "w") as archive:
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            archive.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>"
            )
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>'
        )
        links = "".join(
            f'<Relationship Id="{name}" Type="{RELATIONS}/worksheet" Target="worksheets/{name}.xml"/>'
            for name in sheets
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        main = f'<Relationship Id="main" Type="{RELATIONS}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")


def write_ours(path):
    with create_wav(path, 2000, 2) as wav:
        wav.write(SIGNAL)


def sound(subtype):
    return lambda path: soundfile.write(path, SIGNAL, 2000, subtype)


def mat(variables, **options):
    return lambda path: scipy.io.savemat(path, variables, **options)


RUN = {"accel": SIGNAL, "Fs": 2000, "unit": "g"}
# For each file: what writes it, and the options that it needs.
FILES = {
    "16.wav": (sound("PCM_16"), {"unit": "g"}),
    "24.wav": (sound("PCM_24"), {"unit": "g"}),
    "32.wav": (sound("PCM_32"), {"unit": "g"}),
    "float.wav": (sound("FLOAT"), {"unit": "g"}),
    "ours.wav": (write_ours, {}),
    "24.flac": (sound("PCM_24"), {"unit": "g"}),
    "rows.npy": (lambda path: np.save(path, SIGNAL), {"rate_hz": 2000, "unit": "g"}),
    "timed columns.npy": (
        lambda path: np.save(path, np.vstack([TIME, SIGNAL.T])),
        {"rate_hz": 2000, "unit": "g"},
    ),
    "struct.mat": (mat({"run": RUN, "fs": 5, "rpm": 1800}, do_compression=True), {}),
    "timed.mat": (mat({"t": TIME, "x": SIGNAL[:, 0], "y": SIGNAL[:, 1]}), {"unit": "g"}),
    "version 4.mat": (mat({"accel": SIGNAL, "fs": 2000}, format="4"), {"unit": "g"}),
    "version 7.3.mat": (lambda path: write_mat_73(path, {f"run/{k}": v for k, v in RUN.items()}), {}),
    "segments.tdms": (write_tdms, {}),
    "named.h5": (write_hdf5, {}),
    "records.hdf5": (write_hdf5_records, {"unit": "g", "channels": ["x", "y"]}),
    "dated.parquet": (write_parquet, {}),
    "edge impulse.json": (write_edge_impulse, {}),
    "with notes.xlsx": (lambda path: write_workbook(path, Notes=[["Speed", 1800]], Data=SHEET), {}),
    "text.uff": (write_uff, {}),
    "binary.unv": (lambda path: write_uff(path, binary=True), {}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_signal(tmp_path, name):
    write, options = FILES[name]
    write(tmp_path / name)
    recording = read(tmp_path / name, **options)
    assert (recording.rate_hz, recording.samples.dtype) == (2000, np.float32)
    np.testing.assert_allclose(recording.samples, SIGNAL, atol=4e-5)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("share", "words"), [(0, "is empty"), (0.001, "cut off"), (0.8, "cut off")])
def test_an_empty_or_cut_off_file_is_refused_on_opening(tmp_path, name, share, words):
    write, options = FILES[name]
    write(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match=words), open_recording(path, **options):
        pass


def test_our_wav_keeps_a_fractional_rate_and_values_beyond_one(tmp_path):
    with create_wav(tmp_path / "a.wav", 66_666.67, 2) as wav:
        wav.write(SIGNAL * 100)
    recording = read(tmp_path / "a.wav")
    assert recording.rate_hz == 66_666.67
    np.testing.assert_allclose(recording.samples, SIGNAL * 100, rtol=1e-6)


def test_variables_of_different_lengths_are_not_joined(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"x": SIGNAL[:, 0], "y": SIGNAL[:99, 1]})
    with pytest.raises(UserError, match="differ in length"):
        read(tmp_path / "a.mat", 2000, "g")


def test_two_sheets_of_signal_are_not_taken_for_one_recording(tmp_path):
    write_workbook(path := tmp_path / "a.xlsx", Before=SHEET[:300], After=SHEET[:300])
    with pytest.raises(UserError, match="'Before/X', 'Before/Y', 'After/X', 'After/Y': choose"):
        read(path)
    np.testing.assert_allclose(read(path, channels=["After/Y"]).samples, SIGNAL[:298, 1:], rtol=1e-6)


def test_a_struct_array_of_version_7_3_names_its_channels(tmp_path):
    write_mat_73(path := tmp_path / "a.mat", {"#refs#/a": "force", "#refs#/b": "vib", "t": TIME})
    with h5py.File(path, "r+") as file:
        file["#refs#/c"], file["#refs#/d"] = SIGNAL.T
        for field, items in {"Name": "ab", "Data": "cd"}.items():
            references = [[file[f"#refs#/{item}"].ref] for item in items]
            file.create_dataset(f"Y/{field}", data=references, dtype=h5py.ref_dtype)
    recording = read(path, unit="g", channels=["vib"])
    assert recording.rate_hz == 2000
    np.testing.assert_allclose(recording.samples, SIGNAL[:, 1:], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "module", "package"),
    [("dated.parquet", "parquet", "pyarrow"), ("with notes.xlsx", "workbook", "python_calamine")],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module, package):
    FILES[name][0](tmp_path / name)
    monkeypatch.delitem(sys.modules, f"fsm3cal.files.{module}", raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(UserError, match=rf"needs {package}: pip install 'fsm3d\[formats\]'$"):
        read(tmp_path / name)


def test_a_mat_file_that_crashes_scipy_is_only_refused(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"x": SIGNAL})
    doubles, no_such_type = (struct.pack("<II", code, SIGNAL.nbytes) for code in (9, 8))
    path.write_bytes(path.read_bytes().replace(doubles, no_such_type))
    with pytest.raises(UserError, match="damaged"):
        read(path, 2000, "g")


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(UserError, match="holds object"):
        read(tmp_path / "a.npy", 2000, "g")


@pytest.mark.parametrize(
    ("name", "rate_hz", "samples", "rms"),
    [
        ("cwru_105.mat", None, 121_265, [0.2912, 0.2434, 0.0904]),
        ("helical 2_30hz_High_1.txt", None, 20_000, [0.003704, 0.003229, 2.430]),
        ("2004.02.17.08.52.39", None, 20_480, [0.1725, 0.0976, 0.1014, 0.0644]),
        ("oedi_b30hz50.csv", None, 20_000, [4.676, 4.323, 3.892, 4.531]),
        ("digiducer_333d01.wav", 8000, 170_325, [0.750, 0.752]),
        ("uff58b_binary.uff", 65_536, 79_292, [0.01434]),
        ("uff58_short_last_row.uff", 20_000, 13, [0.7250]),
        ("labview_big_endian.tdms", 1000, 3500, [2.558, 0.7078]),
    ],
)
def test_files_as_their_makers_wrote_them(data, name, rate_hz, samples, rms):
    channels = summarise(data / "originals" / name, None, None, None, lambda *_: None)
    assert {(each.rate_hz, each.samples) for each in channels} == {(rate_hz, samples)}
    assert [each.rms for each in channels] == pytest.approx(rms, rel=1e-3)


def test_a_digiducer_file_is_one_calibrated_axis(data):
    recording = read(data / "originals" / "digiducer_333d01.wav")
    assert recording.samples.std(axis=0) == pytest.approx([0.750], rel=1e-3)


def test_an_original_that_is_ambiguous_or_no_acceleration_is_refused(data):
    with pytest.raises(UserError, match="--channel"):
        read(data / "originals" / "cwru_105.mat", 12_000, "g")
    assert read(data / "originals" / "cwru_105.mat", 12_000, "g", ["FE"]).samples.std() == pytest.approx(
        0.2434, 1e-3
    )
    with pytest.raises(UserError, match="Pa, which is not an acceleration"):
        read(data / "originals" / "uff58b_binary.uff")


IMPORTS = """
    import h5py, nptdms, scipy.io, soundfile
    from fsm3.errors import UserError
    from fsm3cal.files import open_recording
"""
COUNT_SAMPLES = """
    for path in sys.argv[1:]:
        try:
            with open_recording(path, 8000, "g", ["all"]) as file:
                print(sum(map(len, file.blocks())))
        except UserError as error:
            print(error)
"""


def test_an_hour_is_read_in_less_memory_than_it_fills(tmp_path):
    hour = 3600 * 8000
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 8000, 1, "PCM_16") as wav:
        wav.truncate(hour)
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (hour,)})
        file.truncate(file.tell() + 8 * hour)
    write_mat_73(tmp_path / "a.mat", {})
    with h5py.File(tmp_path / "a.mat", "r+") as file:
        file.create_dataset("x", (1, hour), "f8", chunks=(1, 65536))
    assert run_capped(IMPORTS, COUNT_SAMPLES, *tmp_path.iterdir(), megabytes=60) == [str(hour)] * 3


def test_files_beyond_the_limits_are_refused_in_bounded_memory_and_time(tmp_path):
    (tmp_path / "1.txt").write_bytes(b"1," * 20_000_000)
    (tmp_path / "2.txt").write_text(("1," * 5000 + "1\n") * 400)
    soundfile.write(tmp_path / "3.wav", np.zeros((9, 65)), 8000)
    np.save(tmp_path / "4.npy", np.zeros((1025, 1025), "i1"))
    bomb = zlib.compress(struct.pack("<II", 14, 2**31) + bytes(1000))
    (tmp_path / "5.mat").write_bytes(
        b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(bomb)) + bomb
    )
    refusals = run_capped(IMPORTS, COUNT_SAMPLES, *sorted(tmp_path.iterdir()), megabytes=60, seconds=4)
    limits = ["32768 characters", "1024 numbers", "limit of 64", "1024 channels", "512 MB"]
    assert [limit for limit, refusal in zip(limits, refusals, strict=True) if limit in refusal] == limits, (
        refusals
    )
