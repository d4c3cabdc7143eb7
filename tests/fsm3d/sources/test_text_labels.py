import pytest

from fsm3d.sources.text import TextDecoder
from fsm3d.sources.text_labels import choose_columns

XYZ = [0, 1, 2]


@pytest.mark.parametrize(
    ("line", "columns", "unit"),
    [
        ("#,#,#", XYZ, None),
        ("X: #  Y: #  Z: #  m/s^2", XYZ, "m/s^2"),
        ("Acceleration [mg]:#\t#\t#", XYZ, "mg"),
        ("Accelerations: X: # g, Y: # g, Z: # g", XYZ, "g"),
        ("AccX: # AccY: # AccZ: # g", XYZ, "g"),
        ("a # b # c #", XYZ, None),
        ("DE: # NDE: # high speed shaft: #", XYZ, None),
        ("Vibration DE: # NDE: # fan: #", XYZ, None),
        ("I (#) accel: x=# y=# z=#", [1, 2, 3], None),
        ("total: #", [0], None),
        ("gx:# gy:# gz:#", XYZ, None),
        ("AccelX:#,AccelY:#,AccelZ:#, GyroX:#,GyroY:#,GyroZ:#", XYZ, None),
        ("Temperature:#,AccelX:#,AccelY:#,AccelZ:#", [1, 2, 3], None),
        ("Temp: # X: # Y: # Z: #", [1, 2, 3], None),
        ("X: # Y: # Z: # # deg C", XYZ, None),
        ("X:  #\tY:  #\tZ:  #\t\tX: # \tY: # \tZ: # m/s^2", [3, 4, 5], "m/s^2"),
        ("raw: # # # scaled: # # # g", [3, 4, 5], "g"),
        ("raw: # # #", XYZ, None),
        ("AcX = # | AcY = # | AcZ = # | Tmp = # | GyX = # | GyY = # | GyZ = #", XYZ, None),
        ("a/g:\t#\t#\t#\t#\t#\t#", XYZ, None),
        ("G: #, #, # A: #, #, # M: #, #, #", [3, 4, 5], None),
        ("ax=# ay=# az=# gx=# gy=# gz=# q0=#", XYZ, None),
        (
            "Scaled. Acc (mg) [ #, #, # ], Gyr (DPS) [ #, #, # ], Mag (uT) [ #, #, # ], Tmp (C) [ # ]",
            XYZ,
            "mg",
        ),
        ('{"t":#,"gyro":{"x":#,"y":#,"z":#},"accel":{"x":#,"y":#,"z":#}}', [4, 5, 6], None),
        ("t=# # # #", [1, 2, 3], None),
        ("# ms: x # y # z #", [0, 1, 2, 3], None),
        ("x:# y:# z:# total:# rpm:#", XYZ, None),
        ("X: # Y: # Z: # rad/s", [], None),
    ],
)
def test_only_accelerations_are_chosen_with_the_unit_that_is_printed(line, columns, unit):
    decoder = TextDecoder()
    decoder.feed(f"\n{line.replace('#', '-1.25')}".encode() * 20)
    units = choose_columns(decoder.shape.tokens).units
    assert {column: each and each.symbol for column, each in units.items()} == dict.fromkeys(columns, unit)
