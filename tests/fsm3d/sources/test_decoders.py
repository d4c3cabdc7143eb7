import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsm3.errors import UserError
from fsm3d.sources.block import Run
from fsm3d.sources.dataq import MODELS, ScanDecoder
from fsm3d.sources.frames import FrameDecoder
from fsm3d.sources.raw import RawDecoder
from fsm3d.sources.text import TextDecoder
from fsm3d.sources.timestamps import TimestampFilter
from support.frames import frame, frames, header
from support.limits import run_capped

seeded = settings(derandomize=True, deadline=None, max_examples=80, database=None)
cuts = st.lists(st.floats(0, 1), max_size=12)
VALUES = np.random.default_rng(0).normal(size=(200, 3)).round(3)
COUNTS = (VALUES * 1000).astype(np.int16)


def pieces(data, cuts):
    edges = [0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]


def stretches(runs):
    """[(rows lost before it, its rows)] for each unbroken stretch."""
    found = []
    for run in runs:
        if run.gap or not found:
            found.append((run.lost, []))
        found[-1][1].extend(run.raw.tolist())
    return found


def decode(decoder, *chunks):
    return stretches(run for chunk in chunks for run in decoder.feed(chunk))


def lines(template, rows=VALUES):
    return b"".join(template % tuple(row) for row in rows)


TEMPLATES = [
    b"%.3f,%.3f,%.3f\n",
    b"%.3f\t%.3f\t%.3f\r\n",
    b"%8.3f %8.3f %8.3f\r",
    b"%+.3e; %+.3e; %+.3e;\n\n",
    b"X: %.3f  Y: %.3f  Z: %.3f  m/s^2 \r\n",
    b"Accelerations: X: %.3f g, Y: %.3f g, Z: %.3f g\r\n",
    b"Acceleration [mg]:%.3f\t%.3f\t%.3f\r\n",
    b"a1=%.3f,a2=%.3f,a3=%.3f\n",
    b'{"x":%.3f,"y":%.3f,"z":%.3f}\n',
    b"ch[0]: %.3fg ch[1]: %.3fg ch[2]: %.3fg\n",
    "x %.3f y %.3f z %.3f m/s²\n".encode(),
    b"X-axis: %.3f Y-axis: %.3f Z-axis: %.3f\n",
    b"X%.3f Y%.3f Z%.3f\n",
    b"Accel. - %.3f - %.3f - %.3f\n",
    b"12:34:56.789 -> %.3f %.3f %.3f\n",
    b"\x1b[0;32mI accel: x=%.3f y=%.3f z=%.3f\x1b[0m\r\n",
    b"[00:00:01.234,658] <inf> main: %.3f %.3f %.3f\r\n",
]
BANNER = b"\xff\x00ets Jun  8 2016\r\nADXL345 test\r\nMax value: 156.91 m/s^2\r\n------\r\n"


@pytest.mark.parametrize("template", TEMPLATES)
def test_lines_are_read_as_boards_print_them(template):
    text = lines(template)
    assert decode(TextDecoder(), BANNER + text) == [(0, VALUES.tolist())]


@pytest.mark.parametrize("template", [b"%.3f;%.3f;%.3f\r\n", b"%.3f\t%.3f\t%.3f\n", b"%.3f; %.3f; %.3f;\n"])
def test_decimal_commas_are_read_between_semicolons_and_tabs(template):
    assert decode(TextDecoder(), b"\n" + lines(template).replace(b".", b",")) == [(0, VALUES.tolist())]


@pytest.mark.parametrize(
    ("template", "rows"),
    [
        (b"%.3f\r\n", VALUES[:, :1]),
        (b"%.3f\n", VALUES[:, :1] + 9),
        (b"X: %.3f  Y: %.3f  Z: %.3f m/s^2\n", VALUES),
        (b"%.3f %.3f %.3f\n", VALUES),
    ],
)
def test_a_decimal_comma_is_read_where_the_digits_prove_it(template, rows):
    text = b"\n" + lines(template, rows).replace(b".", b",")
    [(_, read)] = decode(TextDecoder(), text[:999], text[999:])
    np.testing.assert_allclose(read, rows)


@pytest.mark.parametrize(
    ("template", "rows"),
    [
        (b"%d,%d\n", COUNTS[:, :2]),
        (b"%d,%d\n", 512 + COUNTS[:, :2] // 50),
        (b"%04d,%04d\n", 512 + COUNTS[:, :2] // 50),
    ],
)
def test_a_comma_between_whole_numbers_parts_channels(template, rows):
    assert decode(TextDecoder(), b"\n" + lines(template, rows)) == [(0, rows.tolist())]


def test_a_comma_that_may_be_either_is_refused():
    with pytest.raises(UserError, match="'2,815' may be one number with a decimal comma, or two"):
        decode(TextDecoder(), b"\n" + b"2,815\n2,790\n" * 60)


def test_commas_before_a_closing_semicolon_part_channels():
    assert decode(TextDecoder(), b"\n" + b"1,200;\n" * 20) == [(0, [[1, 200]] * 20)]


def test_half_a_number_at_the_start_is_no_sample():
    assert decode(TextDecoder(), b"234\n" + b"0.5\n" * 20) == [(0, [[0.5]] * 20)]


@pytest.mark.parametrize(
    "stray", [b"1,2\n", b"1,2,3,4\n", b"1,,3\n", b"1,2.0.1,3\n", b"1,\xfe2,3\n", b"ovf\n"]
)
def test_a_stray_line_is_a_gap(stray):
    text = b"\n" + lines(TEMPLATES[0], VALUES[:100]) + stray + lines(TEMPLATES[0], VALUES[100:])
    assert decode(TextDecoder(), text) == [(0, VALUES[:100].tolist()), (1, VALUES[100:].tolist())]


def test_a_short_line_and_a_long_one_do_not_make_two_good_ones():
    decoder = TextDecoder()
    decoder.feed(lines(b"%.3f %.3f %.3f\n"))
    assert decode(decoder, b"1 2\n3 4 5 6\n7 8 9\n") == [(2, [[7, 8, 9]])]


def test_nan_is_passed_on_for_the_quality_gate_to_report():
    [(_, rows)] = decode(TextDecoder(), lines(TEMPLATES[0]) + b"1,nan,3\n")
    assert np.isnan(rows[-1][1])


def test_new_firmware_with_other_lines_is_learnt_again():
    text = b"\n" + lines(TEMPLATES[0]) + lines(b"z=%.3f\n", VALUES[:, :1])
    assert decode(TextDecoder(), text) == [(0, VALUES.tolist()), (0, VALUES[:, :1].tolist())]


scraps = st.binary(max_size=12) | st.text("0123456789.,-e \t\r\nXgan:", max_size=12).map(str.encode)


def damaged(data, damage):
    for where, removed, inserted in damage:
        at = int(where * len(data))
        data = data[:at] + inserted + data[at + removed :]
    return data


damages = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 20), scraps | st.just(b"7" * 4090)), max_size=5)


@seeded
@given(st.sampled_from(TEMPLATES), damages, cuts)
def test_any_split_of_text_gives_the_same_samples(template, damage, cuts):
    data = damaged(lines(template, VALUES[:60]), damage)
    assert repr(decode(TextDecoder(), *pieces(data, cuts))) == repr(decode(TextDecoder(), data))


labels = st.text("eEgX1-+.:/[]# ", max_size=5).map(
    lambda label: f" {label}x {label[-1:].strip('1')} ".encode()
)


@seeded
@given(labels, labels, st.sampled_from([b"%.3f", b"%.3e"]))
def test_no_label_changes_the_numbers_beside_it(first, second, number):
    [(_, rows)] = decode(
        TextDecoder(), b"\n" + lines(first + number + second + number + b"\n", VALUES[:, :2])
    )
    assert [row[-1] for row in rows] == VALUES[:, 1].tolist()


@seeded
@given(st.integers(1, 40), damages, cuts)
def test_any_split_of_frames_gives_the_same_samples_and_invents_none(rows, damage, cuts):
    data = damaged(b"".join(frames(COUNTS, rows)), damage)
    whole = decode(FrameDecoder(), data)
    assert decode(FrameDecoder(), *pieces(data, cuts)) == whole
    for _, stretch in whole:
        start = COUNTS.tolist().index(stretch[0])
        assert stretch == COUNTS[start : start + len(stretch)].tolist()


@seeded
@given(st.sampled_from(["int16", "int24", "int32", "be:s20/32>>4"]), st.binary(max_size=200), cuts)
def test_any_split_of_raw_bytes_gives_the_same_samples(sample_type, data, cuts):
    decoder = RawDecoder(sample_type, 3)
    split = np.concatenate([decoder.feed(piece) for piece in pieces(data, cuts)])
    assert split.tolist() == RawDecoder(sample_type, 3).feed(data).tolist()


@seeded
@given(st.lists(st.sampled_from([b"st", b"op", b"\x01\x02", b" 1"]), max_size=30).map(b"".join), cuts)
def test_any_split_of_dataq_scans_stops_short_of_the_overflow_text(scans, cuts):
    decoder = ScanDecoder(MODELS["2108"], 1)
    raw = np.concatenate([decoder.feed(piece).raw for piece in pieces(scans + b"stop 01", cuts)])
    assert (raw.tobytes(), decoder.overflowed) == (scans, True)


@pytest.mark.parametrize(
    ("sample_type", "data", "values"),
    [
        ("int24", "ffffff 000080 010000", [-1, -(2**23), 1]),
        ("be:s24/24", "fffffe 000100", [-2, 256]),
        ("uint16", "ffff", [65535]),
        ("le:s12/16>>4", "f5ff 1500", [-1, 1]),
        ("be:s20/32>>4", "00ffffe0 aa000013", [-2, 1]),
        ("le:u10/16>>2", "ffff", [1023]),
        ("float32", "0000c0bf", [-1.5]),
    ],
)
def test_raw_samples_are_shifted_masked_and_sign_extended(sample_type, data, values):
    assert RawDecoder(sample_type, 1).feed(bytes.fromhex(data)).ravel().tolist() == values


def without_timestamps(times):
    values = np.resize(VALUES, (len(times), 3))
    stage = TimestampFilter([0, 1, 2, 3], [], rate_hz=400)
    parts = np.array_split(np.column_stack([times, values]), 7)
    return [
        (lost, len(rows), len(rows[0]))
        for lost, rows in stretches(r for p in parts for r in stage.feed(Run(p)))
    ]


TICKS = np.arange(1000)


@pytest.mark.parametrize(
    "times",
    [
        TICKS / 400 + 1.7e9,
        TICKS * 0.3 // 1,
        TICKS * 2500 + np.resize([0, 400, -300], 1000),
        (TICKS * 2500 - 1e6) % 2**32,
        TICKS % 256,
        (TICKS + 600) % 1000,
        TICKS // 400 + 17,
        (TICKS // 400 + 59) % 60,
        TICKS // 400 + 1.7e9,
        TICKS // 40 / 10,
    ],
    ids=[
        "seconds",
        "coarse milliseconds",
        "jitter",
        "micros() wraps",
        "byte counter",
        "three digits",
        "whole seconds",
        "seconds of the minute",
        "Unix time",
        "tenths",
    ],
)
def test_a_timestamp_is_never_a_channel(times):
    assert without_timestamps(times) == [(0, 1000, 3)]


def test_a_timestamp_shows_missing_lines_and_a_restart():
    assert without_timestamps(np.r_[0:300, 305:600, 0:100]) == [(0, 300, 3), (5, 295, 3), (1, 100, 3)]


def test_a_dead_axis_is_no_timestamp():
    assert without_timestamps(np.ones(1000)) == [(0, 1000, 4)]


def test_a_slow_tone_is_no_timestamp():
    assert without_timestamps(np.sin(2 * np.pi * 5 * TICKS / 400)) == [(0, 1000, 4)]


def test_frames_resynchronise_after_noise_and_count_what_was_lost():
    sent = frames(COUNTS, 20, first_row=2**32 - 50)
    sent[3] = sent[3][:30] + b"\xf5\x3d" + sent[3][32:]
    sent[4] = sent[4][:4] + b"\xff\x03" + sent[4][6:]  # A length that would swallow the rest.
    sent[7] = sent[7][:-9]
    expected = [(0, COUNTS[:60].tolist()), (40, COUNTS[100:140].tolist()), (20, COUNTS[160:].tolist())]
    assert decode(FrameDecoder(), b"booting\r\n" + b"".join(sent)) == expected


def test_a_board_that_restarts_is_a_gap_but_no_great_loss():
    assert [lost for lost, _ in decode(FrameDecoder(), frame(COUNTS, 5000), frame(COUNTS, 0))] == [0, 0]


def test_frames_at_the_limits_pass_and_those_beyond_do_not():
    most = np.zeros((128, 64), np.int16)
    assert len(decode(FrameDecoder(), frame(most, 0))) == 1
    assert (
        decode(FrameDecoder(), frame(np.zeros((129, 64), np.int16), 0), frame(np.zeros((1, 65), "i2"), 0))
        == []
    )


def test_endless_lines_and_oversized_frames_are_refused_in_bounded_memory_and_time():
    imports = "from fsm3d.sources.frames import FrameDecoder; from fsm3d.sources.text import TextDecoder"
    code = """
        oversized = bytes.fromhex(sys.argv[1])
        for decoder, junk, times in [
            (TextDecoder(), b"1" * 2**18, 400),
            (TextDecoder(), b"1," * 2000 + b"\\n", 100),
            (FrameDecoder(), oversized + bytes(2**18), 400),
            (FrameDecoder(), b"\\xf5\\x3d" * 2**16, 2),
        ]:
            print(sum(len(decoder.feed(junk)) for _ in range(times)))
    """
    assert run_capped(imports, code, header(3, 64, 65535, 0).hex(), megabytes=30) == ["0"] * 4


ENCODER = r"""
#include <stdio.h>
#include "fsm3_frame.h"
int main(void) {
    fsm3_stream stream = {TYPE, 3, 0xFFFFFFF0u};
    SAMPLE samples[20][3];
    uint8_t frame[FSM3_FRAME_BYTES(sizeof samples)];
    for (int count = 1; fread(samples, sizeof samples, 1, stdin); count++) {
        if (fsm3_encode(&stream, samples, 21, frame, sizeof frame)) return 1;
        fwrite(frame, 1, fsm3_encode(&stream, samples, 20, frame, sizeof frame), stdout);
        if (count == 4) stream.next_row += 7;
    }
    return 0;
}
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler: sudo apt install gcc")
@pytest.mark.parametrize(
    ("code", "c_type", "rows"),
    [
        ("FSM3_INT16", "int16_t", COUNTS),
        ("FSM3_INT32", "int32_t", COUNTS.astype(np.int32) * 1000),
        ("FSM3_FLOAT32", "float", VALUES.astype(np.float32)),
    ],
)
def test_the_c_encoder_writes_what_the_decoder_reads(tmp_path, code, c_type, rows):
    firmware = Path(__file__).parents[3] / "firmware"
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", f"-DTYPE={code}", f"-DSAMPLE={c_type}"]
    program = tmp_path / "encode"
    subprocess.run(
        ["cc", *flags, "-I", firmware, "-xc", "-", "-o", program], input=ENCODER.encode(), check=True
    )
    sent = subprocess.run([program], input=rows.tobytes(), capture_output=True, check=True).stdout
    assert decode(FrameDecoder(), sent) == [(0, rows[:80].tolist()), (7, rows[80:].tolist())]
