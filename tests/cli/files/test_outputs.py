"""What replacing a file keeps, and the inputs that are not plain arrays."""

import os
import resource
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import RESTRIDE, numbers, refusal, restride, same, sample

ACL = "system.posix_acl_access"


def acl(user_rights):
    """user::rw-, user:12345, group::---, mask::rw-, other::---, as the kernel stores it."""
    entries = (1, 6, -1), (2, user_rights, 12345), (4, 0, -1), (16, 6, -1), (32, 0, -1)
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def rights(path):
    about = os.stat(path)
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return about.st_uid, about.st_gid, about.st_mode, attributes


@pytest.mark.parametrize("path", ["o.npy", "o.raw", "o.npz", "o.h5", "o.safetensors"])
@pytest.mark.parametrize("has_acl", [True, False])
def test_a_replaced_file_keeps_its_owner_acl_and_attributes_and_gains_none(path, has_acl):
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
