"""Times the transposition of a large file with a cold cache, beside cp and NumPy's memmap.

Each contender starts with the input out of the page cache, and ends when its output is on the disk.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

MEMMAP = """
import sys, numpy as np
x = np.load(sys.argv[1], "r")
np.lib.format.open_memmap(sys.argv[2], "w+", x.dtype, x.shape[::-1])[...] = x.T
"""
ROWS_AT_ONCE = 256


def write_input(path: Path, side: int) -> None:
    header = repr({"descr": "<u4", "fortran_order": False, "shape": (side, side)})
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\1\0\x76\0" + f"{header:117}\n".encode())
        for row in range(0, side, ROWS_AT_ONCE):
            end = min(row + ROWS_AT_ONCE, side)
            np.arange(row * side, end * side, dtype="<u4").tofile(file)


def flush_and_forget(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(command: list[str], given: Path, made: Path) -> tuple[float, float, int]:
    """The seconds until it ends and until its output is on the disk, and its peak resident MiB."""
    flush_and_forget(given)
    start = time.monotonic()
    done = subprocess.run(["time", "-f", "%M", *command], check=True, stderr=subprocess.PIPE)
    ended = time.monotonic()
    with made.open("rb") as file:
        os.fsync(file.fileno())
    return ended - start, time.monotonic() - start, int(done.stderr) // 1024


def check_transposed(path: Path, side: int) -> None:
    made = np.load(path, "r")
    for row in 0, side // 3, side - 1:
        assert np.array_equal(made[row], np.arange(side, dtype="u4") * side + row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("restride")
    parser.add_argument("--folder", default="build", help="where the files go")
    parser.add_argument("--side", type=int, default=32768, help="of the uint32 square: 4 GiB")
    parser.add_argument("--memory", default="256M")
    parser.add_argument("--only", nargs="+", default=["cp", "restride", "memmap"])
    line = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=line.folder) as folder:
        given, made = Path(folder, "x.npy"), Path(folder, "out.npy")
        write_input(given, line.side)
        commands = {
            "cp": ["cp", "--reflink=never", f"{given}", f"{made}"],
            "restride": [
                line.restride,
                "run",
                "x.T",
                f"x={given}",
                f"-o{made}",
                f"--memory={line.memory}",
            ],
            "memmap": [sys.executable, "-c", MEMMAP, f"{given}", f"{made}"],
        }
        print(f"{'':10}{'ends, s':>10}{'on disk, s':>12}{'of the first':>14}{'resident, MiB':>15}")
        first = 0.0
        for name in line.only:
            ended, stored, resident = measure(commands[name], given, made)
            first = first or stored
            print(
                f"{name:10}{ended:10.2f}{stored:12.2f}{stored / first:14.2f}{resident:15}",
                flush=True,
            )
            if name != "cp":
                check_transposed(made, line.side)
            made.unlink()


if __name__ == "__main__":
    main()
