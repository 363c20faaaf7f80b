"""Finds the peers that are C libraries."""

import ctypes
import sys
from pathlib import Path


def load(soname: str) -> ctypes.CDLL:
    """From this Python's own packages if it is among them, and otherwise from the system."""
    own = sorted((Path(sys.prefix) / "lib").glob(f"{soname}*"))
    return ctypes.CDLL(str(own[0]) if own else soname)
