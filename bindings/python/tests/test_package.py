"""What the package carries beside its modules, and the example."""

import subprocess
import sys

import numpy as np
from support import ROOT, assert_same, need, numbers


def test_the_command_works_on_files(tmp_path):
    np.save(tmp_path / "x.npy", numbers(2, 3))
    command = [sys.executable, "-m", "restride", "run", "x.T", "x=x.npy", "-o", "out.npy"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert_same(np.load(tmp_path / "out.npy"), numbers(2, 3).T)


def test_the_example_agrees_with_pytorch():
    need("torch")
    subprocess.run([sys.executable, ROOT / "examples/image_batches.py"], check=True)
