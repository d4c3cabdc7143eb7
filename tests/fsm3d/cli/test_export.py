import subprocess
import sys

import numpy as np
import pytest

from fsm3.engine import Engine
from fsm3.errors import UserError
from fsm3cal.diagnosis.embedding import embed
from support.command import invoke

STRANGER = """
import sys
sys.modules.update(fsm3=None, fsm3cal=None, fsm3d=None)  # Importing any of them now fails.
import numpy, torch
features, _ = torch.jit.load("fsm3.pt")(torch.from_numpy(numpy.load("windows.npy")), 12000.0)
numpy.save("features.npy", features.detach().numpy())
"""


def test_the_archive_gives_the_same_embeddings_without_this_project(tmp_path):
    windows = np.random.default_rng(0).standard_normal((3, 12_000), np.float32)
    np.save(tmp_path / "windows.npy", windows)
    invoke("export", tmp_path / "fsm3.pt")
    subprocess.run([sys.executable, "-c", STRANGER], cwd=tmp_path, check=True)
    expected = embed(Engine(device="cpu"), windows[:, None], 12_000, 12_000).features[:, 0]
    np.testing.assert_allclose(np.load(tmp_path / "features.npy"), expected, atol=1e-4)


def test_an_existing_file_is_kept(tmp_path):
    (path := tmp_path / "model.safetensors").write_text("weights")
    with pytest.raises(UserError, match="exists already"):
        invoke("export", path)
    assert path.read_text() == "weights"
