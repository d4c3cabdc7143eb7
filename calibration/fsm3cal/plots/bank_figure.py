"""A bank drawn with t-SNE, as the paper draws its features, with a recording laid over it."""

from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from fsm3.errors import UserError
from fsm3.features.layout import EMBEDDING
from fsm3cal.asset import Asset
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.files import RecordingFile
from fsm3cal.plots.feature_map import POINTS_PER_LABEL, new_figure, scatter, thin, tsne
from fsm3cal.signal.quality import screen
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import windows_of

FORMATS = (".png", ".svg", ".pdf")
# No fault's name can start with a bracket.
RECORDING = "(the recording)"


def draw_bank(
    asset: Asset, title: str, picture: Path, recording: RecordingFile | None = None
) -> dict[str, int]:
    """Write the picture, and return the number of points that each label has in it."""
    if picture.suffix.lower() not in FORMATS:
        raise UserError(f"{picture} is no picture's name: end it with one of {', '.join(FORMATS)}")
    figure = new_figure(9, 6)
    profile = asset.profile(recording.rate_hz if recording else None)
    parts = [
        (each.label if each.baseline == profile.baseline else f"{each.label}, other baseline", features)
        for each, (features, _) in profile.supports.items()
    ]
    if recording:
        parts.append((RECORDING, _embed_recording(asset, profile, recording)))
    labels = [label for label, features in parts for _ in features]
    shown = thin(labels)
    if len(shown) < 2:
        raise UserError("one window makes no picture: enrol a few more seconds")
    features = np.concatenate([features for _, features in parts])[shown][:, :, EMBEDDING]
    labels = [labels[index] for index in shown]
    axes = figure.subplots()
    scatter(axes, tsne(features.reshape(len(shown), -1), "euclidean"), labels, overlay=RECORDING)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("Each point is one second. Neighbours are alike; long distances mean little.")
    figure.savefig(picture)
    return dict(Counter(labels))


def _embed_recording(asset: Asset, profile: Profile, recording: RecordingFile) -> Floats:
    """Sound windows from all along the recording, in bounded memory: (windows, channels, F)."""
    if mismatch := profile.mismatch(len(recording.names)):
        raise UserError(mismatch)
    rate_hz = recording.rate_hz
    stride = max(1, int(recording.samples / rate_hz) // POINTS_PER_LABEL)
    every = (window for _, windows in windows_of(recording.blocks(), rate_hz) for window in windows)
    features = [
        embed(asset.engine, window[None], rate_hz, profile.rate_hz).features
        for window in islice(every, 0, None, stride)
        if not screen(window[None], rate_hz)[0].reason
    ]
    if not features:
        raise UserError("the recording has no whole second of sound signal: `fsm3d diagnose` says why")
    return np.concatenate(features)
