"""Lets pip drive the project's own build. `make python` makes the whole package.

CC, CFLAGS and the like work as for ./configure, whose arguments go in RESTRIDE_CONFIGURE_ARGS.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.sdist import sdist

ROOT = Path(__file__).resolve().parent
UNUSED_PARTS = ["--without-fortran", "--without-cmocka"]


def version() -> str:
    text = (ROOT / "configure.ac").read_text(encoding="utf-8")
    return str(re.findall(r"AC_INIT\(\[restride\], \[(.+?)\]", text)[0])


def run(folder: Path, *command: str) -> None:
    if not shutil.which(command[0]):
        sys.exit(f"restride's build needs {command[0]}: see docs/install.md")
    if subprocess.run(command, cwd=folder, check=False).returncode:
        sys.exit(f"restride's build failed in: {shlex.join(command)}")


@contextmanager
def made(target: str) -> Iterator[Path]:
    """The build folder in which a target of the Makefile has been made."""
    if not (ROOT / "configure").exists():
        run(ROOT, "autoreconf", "--install")
    with tempfile.TemporaryDirectory() as scratch:
        # Autoconf allows no other build of sources that are configured in place.
        folder = ROOT if (ROOT / "config.status").exists() else Path(scratch)
        if folder != ROOT:
            (folder / "source").symlink_to(ROOT)  # whose own path may have spaces
            arguments = shlex.split(os.environ.get("RESTRIDE_CONFIGURE_ARGS", ""))
            quick = "--disable-dependency-tracking"
            run(folder, "sh", "source/configure", quick, *UNUSED_PARTS, *arguments)
        jobs = len(os.sched_getaffinity(0))
        run(folder, "make", f"-j{jobs}", target, f"PYTHON={sys.executable}")
        yield folder


class BuildPackage(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        if self.editable_mode:
            sys.exit("restride has no editable install: use `make python` and PYTHONPATH")
        package = Path(self.get_ext_fullpath("restride._core")).parent
        with made("python") as folder:
            shutil.rmtree(package, ignore_errors=True)
            shutil.copytree(folder / "python/restride", package)


class SourceRelease(sdist):  # type: ignore[misc]
    """The project's own tarball, which needs neither autotools nor a SPIR-V compiler."""

    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        with made("distdir") as folder:
            shutil.move(folder / f"restride-{version()}", base_dir)
        super().make_release_tree(base_dir, [])


setup(
    version=version(),
    packages=[],
    ext_modules=[Extension("restride._core", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildPackage, "sdist": SourceRelease},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
