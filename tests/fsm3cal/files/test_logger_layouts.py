"""Small files in the layouts of real loggers, against the values that were published with them."""

import json

import pytest

from fsm3.errors import UserError
from fsm3cal.files import open_recording

PHONE = ["Acceleration x", "Acceleration y", "Acceleration z"]
MS2 = 1 / 9.80665


@pytest.fixture
def cases(data):
    return data.parent / "cases"


@pytest.mark.parametrize(
    ("name", "options", "names", "g_per_unit"),
    [
        ("phone_gap_at_start.csv", {}, PHONE, MS2),
        ("phone_with_magnitude.csv", {}, PHONE, MS2),
        ("sensor_logger.csv", {"unit": "m/s2"}, ["z", "y", "x"], MS2),
        ("gcdc_no_trailer.csv", {"unit": "2048counts/g"}, ["Ax", "Ay", "Az"], 1 / 2048),
        ("lvm_no_x_column.lvm", {}, ["a1", "a2"], [1, MS2]),
        ("lvm_comment.lvm", {}, ["a1", "a2"], 1),
        ("rigol_sequence.csv", {"unit": "100mV/g", "channels": ["all"]}, ["CH1", "CH2"], 10),
        ("catman.asc", {}, ["Acc_DE", "Acc_NDE"], 1),
        ("whole_second_clock.csv", {}, ["X"], 1),
        ("edge_impulse.json", {}, ["accX", "accY", "accZ"], MS2),
        ("workbook.xlsx", {}, ["X", "Y", "Z"], MS2),
        ("table.parquet", {}, ["X", "Y", "Z"], MS2),
        ("array.h5", {"rate_hz": 500, "unit": "m/s2"}, [f"vibration_data[{n}]" for n in range(3)], MS2),
        ("paderborn_struct_array.mat", {"unit": "g", "channels": ["vibration_1"]}, ["vibration_1"], 1),
    ],
)
def test_a_logger_s_file_is_read_rightly(cases, name, options, names, g_per_unit):
    expected = json.loads((cases / "expected.json").read_text())[name]
    with open_recording(cases / name, **options) as file:
        assert (file.names, file.rate_hz, file.samples) == (names, expected["rate_hz"], expected["samples"])
        assert file.read().samples.std(axis=0) / g_per_unit == pytest.approx(expected["rms"], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("phone_dropped_samples.csv", r"8\.\d% of the samples were lost"),
        ("nanoedge_buffers.csv", "384 numbers, so it seems to be a buffer"),
        ("tdms_unknown_scale.tdms", "raw counts, and its scale .* cannot be applied"),
    ],
)
def test_one_that_cannot_be_is_refused_with_the_cause(cases, name, cause):
    with pytest.raises(UserError, match=cause), open_recording(cases / name) as file:
        file.read()
