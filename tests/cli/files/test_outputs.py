"""What replacing a file keeps, and the inputs that are not plain arrays."""

import os
import resource
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import RESTRIDE, contents, numbers, refusal, restride, same, sample

ACL = "system.posix_acl_access"

SUFFIXES = pytest.mark.parametrize("kind", ["npy", "raw", "npz", "h5", "safetensors"])


def acl(user_rights):
    """user::rw-, user:12345, group::---, mask::rw-, other::---, as the kernel stores it."""
    entries = (1, 6, -1), (2, user_rights, 12345), (4, 0, -1), (16, 6, -1), (32, 0, -1)
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def rights(path):
    about = os.stat(path)
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return about.st_uid, about.st_gid, about.st_mode, attributes


@SUFFIXES
@pytest.mark.parametrize("has_acl", [True, False])
def test_a_replaced_file_keeps_its_owner_acl_and_attributes_and_gains_none(kind, has_acl):
    path = f"o.{kind}"
    np.save("x.npy", sample("u1", 2, 3))
    restride("run", "x", "x=x.npy", "-o", path)
    os.chmod(path, 0o660)
    os.setxattr(path, "user.origin", b"run 7")
    if has_acl:
        os.setxattr(path, ACL, acl(6))
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    os.setxattr(".", "system.posix_acl_default", acl(4))
    before = rights(path)
    restride("run", "x.T", "x=x.npy", "-o", path)
    assert rights(path) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_a_file_whose_owner_cannot_be_kept_is_not_replaced():
    np.save("x.npy", sample("u1", 2, 3))
    os.chown("x.npy", 1234, 5678)
    unable = ["setpriv", "--bounding-set=-chown", RESTRIDE, "run", "x.T", "x=x.npy", "-o", "x.npy"]
    done = subprocess.run(unable, capture_output=True, text=True)
    assert done.returncode == 1 and "keep its owner" in done.stderr
    same(np.load("x.npy"), sample("u1", 2, 3))


@SUFFIXES
def test_symbolic_links_are_followed_and_hard_links_keep_the_old_data(kind):
    np.save("x.npy", sample("u1", 2, 3))
    restride("run", "x, x.T", "x=x.npy", "-o", f"real.{kind}", "-o", f"wanted.{kind}")
    old = Path(f"real.{kind}").read_bytes()
    os.link(f"real.{kind}", "backup")
    os.symlink(f"real.{kind}", f"link.{kind}")
    restride("run", "x.T", "x=x.npy", "-o", f"link.{kind}")
    assert os.path.islink(f"link.{kind}") and Path("backup").read_bytes() == old
    restride("run", "x", f"x=real.{kind}" + ":u1[3,2]" * (kind == "raw"), "-o", "got.npy")
    same(np.load("got.npy"), sample("u1", 2, 3).T)
    both = "-o", f"link.{kind}", "-o", f"real.{kind}"
    assert "same file" in refusal("run", "x, x", "x=x.npy", *both, status=2)


STOPPER = """
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>
ssize_t pwrite64(int file, const void *data, size_t bytes, off_t offset) {
    static _Atomic int count;
    if (++count == 4)
        raise(SIGSTOP);
    return syscall(SYS_pwrite64, file, data, bytes, offset);
}
ssize_t pwrite(int, const void *, size_t, off_t) __attribute__((alias("pwrite64")));
"""


@pytest.fixture(scope="module")
def stopped_in_mid_run(tmp_path_factory):
    """Starts a run, which stops by itself after its first few writes."""
    library = tmp_path_factory.mktemp("stopper") / "stopper.so"
    build = "cc", "-shared", "-fPIC", "-xc", "-", "-o", library
    subprocess.run(build, input=STOPPER, text=True, check=True)

    def start(given, path):
        line = RESTRIDE, "run", "x[::-1]", f"x={given}", "-o", path, "--memory=1M"
        settings = os.environ | {"LD_PRELOAD": str(library)}
        run = subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=settings)
        assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1])
        return run

    return start


@pytest.fixture
def files(kind):
    """An input and an old output of that kind."""
    np.save("x.npy", numbers("u1", 600, 600))
    restride("run", "x, x[:2]", "x=x.npy", "-o", f"in.{kind}", "-o", f"old.{kind}")
    os.remove("x.npy")
    return f"in.{kind}" + ":u1[600,600]" * (kind == "raw"), f"old.{kind}"


@SUFFIXES
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_only_what_was_there(stopped_in_mid_run, files, number):
    before = contents()
    run = stopped_in_mid_run(*files)
    run.send_signal(number)
    run.send_signal(signal.SIGCONT)
    run.communicate()
    assert run.returncode == -number and contents() == before


@SUFFIXES
def test_an_input_that_is_truncated_during_the_run_fails_it(stopped_in_mid_run, files, kind):
    old = Path(files[1]).read_bytes()
    run = stopped_in_mid_run(*files)
    os.truncate(f"in.{kind}", os.path.getsize(f"in.{kind}") - 100)
    run.send_signal(signal.SIGCONT)
    message = run.communicate()[1]
    assert f"in.{kind}: it was truncated" in message
    assert run.returncode == 1 and Path(files[1]).read_bytes() == old


@pytest.mark.parametrize("kind", ["npz", "h5", "safetensors"])
def test_what_another_run_adds_to_a_file_meanwhile_is_not_lost(stopped_in_mid_run, files):
    run = stopped_in_mid_run(files[0], f"{files[1]}:slow")
    restride("run", "x[0]", f"x={files[0]}", "-o", f"{files[1]}:quick")
    run.send_signal(signal.SIGCONT)
    assert "run this again" in run.communicate()[1]
    assert "quick" in restride("list", files[1])


def test_a_file_with_more_arrays_than_its_name_says_loses_none():
    with open("two.npy", "wb") as file:
        np.save(file, sample("u1", 2))
        np.save(file, sample("u1", 3))
    assert "more arrays" in refusal("convert", "two.npy", "-o", "f.npz")
    with open("archive.npy", "wb") as file:
        np.savez(file, a=sample("u1", 2), b=sample("u1", 3))
    assert "in npz format" in refusal("run", "x", "x=archive.npy:a", "-o", "archive.npy")
    assert "in raw format" in refusal("run", "x", "x=archive.npy:u1[2]:offset=0", "-oarchive.npy")


def test_numbers_are_weak_as_in_numpy():
    x = numbers("f2", 2, 3)
    np.save("x.npy", x)
    for value in 3, -0.5, 1e-3, True, -np.inf:
        restride("run", "x * a + a", f"a={value}", "x=x.npy", "-o", "o.npy")
        with np.errstate(invalid="ignore"):
            wanted = x * value + value
        got = np.load("o.npy")
        assert got.dtype == "f2" and np.array_equal(got, wanted, equal_nan=True)
    restride("run", "-roll(x, k, 1)[i]", "x=x.npy", "k=-1", "i=[1,1,0]", "-o", "o.npy")
    same(np.load("o.npy"), -np.roll(x, -1, 1)[[1, 1, 0]])
    restride("run", "x - m", "x=x.npy", "m=[0.485, -4e-1, 2]", "-o", "o.npy")
    same(np.load("o.npy"), x - [0.485, -0.4, 2])
    assert "a number" in refusal("run", "x - m", "x=x.npy", "m=[0.5,,]", "-o", "o.npy")
    restride("run", "y=x.T; y==1", "x=x.npy", "-o", "o.npy")
    same(np.load("o.npy"), x.T == 1)
    restride("run", "x.astype(uint64) + a", "x=x.npy", f"a={2**63}", "-o", "o.npy")
    same(np.load("o.npy"), x.astype("u8") + 2**63)
    assert "300" in refusal("run", "x.astype(uint8) + a", "x=x.npy", "a=300", "-o", "o.npy")
    assert "64 bits" in refusal("run", "x + a", "x=x.npy", f"a={2**64}", "-o", "o.npy")


def test_fields_are_picked_by_name_and_keep_their_types():
    inner = [("when", "M8[ms]"), ("it's\\\x85", ">i2")]
    x = sample(
        np.dtype([("id", "u1"), (("title", "at"), "f4", (2, 3)), ("log", inner)], align=True), 5
    )
    np.save("x.npy", x)
    for text in (
        "x['at'][:, 1].T",
        "x['log']",
        "x['log']['when']",
        "x['log'][\"it's\\\\\x85\"]",
        "x['id'] + 1",
    ):
        restride("run", text, "x=x.npy", "-o", "o.npy")
        same(np.load("o.npy"), eval(text))
    assert "no field 'no'" in refusal("run", "x['no']", "x=x.npy", "-o", "o.npy")


def test_more_outputs_than_the_soft_limit_of_open_files():
    def limit():
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )

    Path("x.raw").write_bytes(numbers("u1", 1100).tobytes())
    outputs = (f"-o{k}.raw" for k in range(1100))
    restride("run", "split(x, 1100)", "x=x.raw:u1[1100]", *outputs, preexec_fn=limit)
    assert (
        b"".join(Path(f"{k}.raw").read_bytes() for k in range(1100)) == Path("x.raw").read_bytes()
    )
