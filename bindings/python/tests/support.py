"""What the tests share."""

import importlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import restride

ROOT = Path(__file__).resolve().parents[3]


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        missing(f"{module} is needed: {error}")


def numbers(*shape, dtype="f4"):
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


def assert_same(got, wanted):
    """Equal to the bit, in a plain NumPy array."""
    assert type(got) is np.ndarray
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    assert got.tobytes() == wanted.tobytes(), f"got {got!r}, wanted {wanted!r}"


def plans_made():
    return restride._core.cache_info()[1]


def run_python(script, *arguments):
    """In a process of its own, which must also exit cleanly. Returns what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout
