"""Real recordings, in g."""

import csv

import numpy as np
import soundfile

IMS_RATE_HZ = 20_480


def recording(data, rig, name):
    """Its samples and its rate."""
    rows = csv.DictReader((data / rig / "manifest.csv").read_text().splitlines())
    [row] = [row for row in rows if row["path"] == f"{name}.flac"]
    samples, rate_hz = soundfile.read(data / rig / row["path"], dtype="float32")
    return samples * float(row["full_scale"]), rate_hz


def ims(data, start_s, end_s):
    """A bearing run to failure, one second for each ten minutes. It is sound until second 520."""
    span = {"start": start_s * IMS_RATE_HZ, "stop": end_s * IMS_RATE_HZ}
    return 80 * soundfile.read(data / "ims/bearing_1.flac", dtype="float32", **span)[0]


def first_alert_s(asset, data):
    """The second of that run by which five of twenty were abnormal."""
    abnormal = [
        each.state in ("fault", "unknown") for each in asset.diagnose(ims(data, 500, 760), IMS_RATE_HZ)
    ]
    return 500 + np.flatnonzero(np.convolve(abnormal, np.ones(20)) >= 5)[0]
