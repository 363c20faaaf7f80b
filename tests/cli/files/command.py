"""Runs restride, and makes and compares arrays."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

RESTRIDE = os.environ["RESTRIDE"]


def restride(*arguments, **settings):
    done = subprocess.run([RESTRIDE, *arguments], capture_output=True, text=True, **settings)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def contents():
    return {p: p.read_bytes() for p in Path().rglob("*") if p.is_file()}


def refusal(*arguments, status=1, **settings):
    """The message of a command that fails, and leaves every file as it was."""
    before = contents()
    done = subprocess.run(
        [RESTRIDE, *arguments], capture_output=True, text=True, errors="replace", **settings
    )
    assert done.returncode == status, done.stderr
    assert done.stderr.startswith("restride: ")
    assert contents() == before
    return done.stderr


def listing(path):
    arrays = json.loads(restride("list", path, "--json"))["arrays"]
    return {a["name"]: (a["dtype"], tuple(a["shape"])) for a in arrays}


def sample(dtype, *shape, seed=0):
    """Random bytes, so that a wrong element or a changed bit shows."""
    dtype = np.dtype(dtype)
    data = np.random.default_rng(seed).integers(0, 256, (*shape, dtype.itemsize), np.uint8)
    return (data & 1 if dtype.kind == "b" else data).view(dtype).reshape(shape)


def numbers(dtype, *shape):
    return (np.arange(np.prod(shape, dtype=int)) % 251).astype(dtype).reshape(shape)


def same(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if got.dtype.names:
        for name in got.dtype.names:
            same(got[name], wanted[name])
    else:
        equal = got.tobytes() == wanted.tobytes()
        assert equal
