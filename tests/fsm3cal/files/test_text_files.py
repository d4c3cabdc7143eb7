import numpy as np
import pytest

from fsm3.errors import UserError
from fsm3cal.files import open_recording
from fsm3cal.files import text as text_file

SIGNAL = np.random.default_rng(0).normal(size=(300, 2)).round(4)


def rows(template, rate_hz=1000):
    return "".join(
        template.format(
            n=n, t=n / rate_hz, ms=1000 * n // rate_hz, minutes=n / rate_hz / 60, slow=n // 90, a=a, b=b
        )
        for n, (a, b) in enumerate(SIGNAL)
    )


def commas(text):
    return text.replace(".", ",")


@pytest.fixture
def read(tmp_path, monkeypatch):
    # Small pieces put many lines, and line endings, across a boundary.
    monkeypatch.setattr(text_file, "_PIECE_BYTES", 1999)

    def read(text, *options, **keywords):
        (tmp_path / "signal.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        with open_recording(tmp_path / "signal.csv", *options, **keywords) as file:
            return file.read()

    return read


CLEAN = "Time (s),X (g),Y (g)\n" + rows("{t},{a},{b}\n")
SELF_DESCRIBING = {
    "clean": CLEAN,
    "Windows": ("\ufeff" + CLEAN.replace("\n", "\r\n")),
    "old Mac, no last newline": CLEAN.replace("\n", "\r")[:-1],
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252 title": ("Prüfstand\n" + CLEAN).encode("cp1252"),
    "decimal commas": "Zeit [s];X [g];Y [g]\n" + commas(rows("{t};{a};{b}\n")),
    "quoted decimal commas": '"t","x_g","y_g"\n' + commas(rows('"{t}","{a}","{b}"\n')),
    "spaces": "time (s)  a (g)  b (g)\n" + commas(rows("  {t}   {a}  {b}\n")),
    "titles and empty rows": "Pump 3,,\nRun,17,\n,,\n" + CLEAN.replace("\n0.1,", "\n,,\n\n0.1,") + ",,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "row of units": "Time|Drive end|Fan end\nms|g|g\n" + rows("{ms}|{a}|{b}\n"),
    "pandas index": ",time,x (g),y (g)\n" + rows("{n},{t},{a},{b}\n"),
    "time last": "x (g),y (g),Time in s\n" + rows("{a},{b},{t}\n"),
    "time of day": "when,x (g),y (g),note\n" + rows("01/02/2024 10:59:{t:06.3f}+01:00,{a},{b},ok\n"),
    "rate in a title": "# Sample rate: 1 kHz\n# Unit: g\n# x y\n" + rows("{a} {b}\n"),
    "tachometer beside": "t,a (g),speed (rpm),b (g)\n" + rows("{t},{a},1800,{b}\n"),
    "bare units": "s,g,g\n" + rows("{t},{a},{b}\n"),
    "full scale in a title": "FS: 16 g\n" + CLEAN,
    "velocity beside": "t,a (g),mm/s,b (g)\n" + rows("{t},{a},{a},{b}\n"),
    "a word before the headings": ";Rate, 1000,Hz\n;Legend, time,x (g),y (g)\n" + rows("{t},{a},{b}\n"),
    "a label before the headings": "# Columns: t a_g b_g\n" + rows("{t} {a} {b}\n"),
    "a word before each row": "t,x (g),y (g)\n" + rows("ACC,{t},{a},{b}\n"),
    "a remark on the first row": CLEAN.replace("\n0.001,", ",first run\n0.001,"),
    "comments on rows": CLEAN.replace("\n0.001,", " # start\n0.001,").replace("\n0.2,", ",hit\n;cool\n0.2,"),
    "a comment at the end": CLEAN + ";shutdown: switched off\n-----\nEnd of data\n",
    "a summary at the end": CLEAN + "\nMean,0.01,0.02\nTotal samples: 300\nstart,min,max\n0,-3,3\n",
    "rows after the units": "Time,DE,NDE\ns,g,g\nSerial,A17,A18\nGain,100,100\n" + rows("{t},{a},{b}\n"),
    "units after other rows": "Time,DE,NDE\nSerial,A17,A18\ns,g,g\n" + rows("{t},{a},{b}\n"),
    "a gap at the start": CLEAN.replace("\n0.0,", "\n-0.5,"),
    "magnitude": "t,x (g),y (g),Total (g)\n" + rows("{t},{a},{b},1\n"),
    "gyro beside": "Unit: g\nt,ax,ay,gx,gy,Temp\n" + rows("{t},{a},{b},{b},{a},25\n"),
    "a gyro's full scale": "Gyro FS: 2000 dps\nFS,500,dps\nGyro sample rate: 400 Hz\n" + CLEAN,
    "minutes": "Time (min),x (g),y (g)\n" + rows("{minutes:.9f},{a},{b}\n"),
    "Unix time": "time,x (g),y (g)\n" + rows("1700000000{ms:03}000000,{a},{b}\n"),
    "exact time beside a coarse one": "Date,ms,x (g),y (g)\n" + rows("09:00:0{slow},{ms},{a},{b}\n"),
    "stated rate beside a coarse time": "ODR = 1 kHz\nTime,x (g),y (g)\n" + rows("09:00:0{slow},{a},{b}\n"),
    "a rate for each channel": "Sample rate,1000,1000\nx (g),y (g)\n" + rows("{a},{b}\n"),
    "a unit run into a name": "timeMs,x (g),y (g)\n" + rows("{ms},{a},{b}\n"),
    "step in a title": "Sample Interval,1.0e-03\nVertical Units,g,g\nCH1,CH2\n" + rows("{a},{b}\n"),
    "typeset minus": CLEAN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("name", SELF_DESCRIBING)
def test_a_file_as_people_save_it_needs_no_options(read, name):
    recording = read(SELF_DESCRIBING[name])
    assert recording.rate_hz == 1000
    np.testing.assert_allclose(recording.samples, SIGNAL, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (rows("{a}\t{b}\n"), 2),
        (rows("{n},{a},{b}\n"), 2),
        ("0,1\n" + rows("{a},{b}\n"), 2),
        (commas(rows("{a}\n")), 1),
        ("1\n300\n" + rows("{a} {b}\n"), 2),
    ],
    ids=["bare", "counter", "pandas heading", "one column of decimal commas", "counts above"],
)
def test_a_file_without_headings_takes_options(read, text, columns):
    recording = read(text, 500, "10g", ["all"])
    np.testing.assert_allclose(recording.samples, 10 * SIGNAL[:, :columns], rtol=1e-6)


@pytest.mark.parametrize(("rate_hz", "time"), [(12_000, "{t:.6f}"), (3200, "{t:.3f}"), (25_600, "{t:.5e}")])
def test_rounded_times_give_the_rate(read, rate_hz, time):
    assert read("t,g\n" + rows(time + ",{a}\n", rate_hz), unit="g").rate_hz == pytest.approx(
        rate_hz, rel=0.01 if rate_hz == 3200 else 0
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (rows("{a}\n"), "pass --rate HZ; and no unit is stated: .*--unit g"),
        ("timestamp,x (g)\n" + rows("{ms},{a}\n"), "names no unit: pass --rate"),
        ("Sample rate: 12,800 Hz\nx (g)\n" + rows("{a}\n"), "pass --rate"),
        ("t,x (g)\n" + rows("{t},{a}\n") + "9.0,1.0\n", "jumps at sample 301"),
        ("t (s),x (g)\n" + rows("{t},{a}\n", 100), "100 Hz is outside the limits"),
        ("Sample rate: 2 kHz\n" + CLEAN, "title says 2000 Hz and the time column 1000 Hz: pass --rate"),
        ("t,x (V)\n" + rows("{t},{a}\n"), "--unit 100mV/g"),
        ("t,in,out\n" + rows("{t},{a},{b}\n"), "'in', 'out': choose with --channel"),
        (CLEAN + "0.3,0.1", "line 302 .* cut off"),
        (CLEAN + "0.3,1,2,3\n", "line 302 .* 4 columns, not 3"),
        (CLEAN.replace("\n0.2,", "\n#N/A,"), "line 202 has '#N/A'"),
        (",1.5\n" + rows("{a},{b}\n"), "line 1 has ''"),
        ("n/a\n" + rows("{a}\n"), "line 1 has 'n/a'"),
        ("when,x\n" + 2 * (rows("10:00:{t:06.3f},{a}\n") + "Total,12\n"), "'Total', which is no time"),
        (CLEAN.replace("\n0.29,", "\noverflow\n0.29,"), "line 292 .*'overflow'"),
        ("time,axis,value\n" + rows("{t},x,{a}\n{t},y,{b}\n"), "'x' and 'y' in the column 'axis'"),
        ("time,axis,value\n" + rows("{t},x,{a}\n") + rows("{t},y,{b}\n"), "different channels"),
        ("Zeit;Achse;Wert\n" + rows("{t};1;{a}\n{t};2;{b}\n"), "different channels"),
        ("time,channel,value\n" + rows("{t},0,{a}\n{t},1,{b}\n"), "different channels"),
        (rows("{t},ACC,{a}\n{t},GYR,{b}\n"), "different channels"),
        ("t,x,y\n" + rows("{t},{a} g,{b}\n"), "the column 'x' has '0.1257 g'"),
        ("Delta_X\t0.000020\nx (g)\n" + rows("{a}\n"), "too rounded to give the rate: pass --rate"),
        ("t;x (g)\n" + commas(rows("{t};{a}\n")) + "0,3;1.234\n", "line 302 has '1.234'.*thousands"),
        ("a;b\n" + "251;12\n1.071;-3\n" * 9, "'1.071', in a column with '251'"),
        ("12,345\n7,5\n" * 9, "one number with a decimal comma, or two"),
        ("x,y,z\n", "no rows of numbers"),
        (b"PK\3\4\0\0", "this is not text"),
    ],
    ids=lambda value: value[:24] if len(value) < 70 else "",
)
def test_what_is_missing_or_ambiguous_is_named(read, text, words):
    with pytest.raises(UserError, match=rf"signal\.csv: .*{words}"):
        read(text)


def test_padded_whole_numbers_under_two_headings_are_two_channels(read):
    for text in ("x,y\n0512,0498\n0510,0503\n", "x,y\n1512,0498\n1510,0503\n", "0512,0498\n0510,0503\n"):
        assert read(text, 1000, "g", ["all"]).samples[:, 1].tolist() == [498, 503]


def test_a_remark_on_the_first_of_a_lone_column_is_no_heading(read):
    recording = read("x (g)\n" + rows("{a}\n").replace("\n", ",first run\n", 1), 1000)
    np.testing.assert_allclose(recording.samples, SIGNAL[:, :1], rtol=1e-6)


def test_a_row_of_settings_is_not_taken_for_the_names(read):
    text = "Clock;DE;NDE\ns;g;g\ndt = 1 ms;range = 5 g;range = 50 g\n" + rows("{t};{a};{b}\n")
    np.testing.assert_allclose(read(text, channels=["NDE"]).samples, SIGNAL[:, 1:], rtol=1e-6)


def test_a_magnitude_is_told_by_its_values_in_any_language(read):
    axes = np.column_stack([SIGNAL, SIGNAL[::-1, 0] + 9])
    lines = [",".join(f"{value:.3f}" for value in (*row, np.linalg.norm(row))) for row in axes]
    recording = read("\n".join(["x (g),y (g),z (g),Gesamt (g)", *lines]), 1000)
    np.testing.assert_allclose(recording.samples, axes, atol=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        "Time,x (g)\n" + rows("09:00:0{slow},{a}\n"),
        "Time,x (g)\n" + rows("01/02/2024 09:0{slow},{a}\n"),
        "time,x (g)\n" + rows("{minutes:.9f},{a}\n"),
        "FS=2000\nx (g)\n" + rows("{a}\n"),
    ],
    ids=["whole seconds", "whole minutes", "no unit", "a bare FS"],
)
def test_weak_evidence_never_refuses_the_rate_given(read, text):
    assert read(text, 1000).rate_hz == 1000


def test_a_rate_given_over_gaps_is_taken_with_a_warning(read, caplog):
    assert read(CLEAN + "9.0,1,1\n", 1000).rate_hz == 1000
    assert "jumps at sample 301" in caplog.text


def test_a_windows_1252_heading_keeps_its_unit(read):
    recording = read(CLEAN.replace("(g)", "(m/s²)").encode("cp1252"))
    np.testing.assert_allclose(recording.samples, SIGNAL / 9.80665, rtol=1e-6)


def test_an_option_may_refine_the_file_but_not_contradict_it(read):
    assert read(CLEAN, 1000.5, "g").rate_hz == 1000.5
    with pytest.raises(UserError, match="1000 Hz, which contradicts --rate 2000"):
        read(CLEAN, 2000)


def test_channels_go_by_name_or_number_and_time_is_none(read):
    np.testing.assert_allclose(read(CLEAN, channels=["y", "0"]).samples, SIGNAL[:, ::-1], rtol=1e-6)
    with pytest.raises(UserError, match="'time' names no channel: pass one of 'X', 'Y'"):
        read(CLEAN, channels=["Time"])
