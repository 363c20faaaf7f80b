"""Files larger than --memory: the right bytes, a bounded resident size, and few passes."""

import os
import random
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from command import RESTRIDE, numbers, refusal, restride, same, sample

MIB = 2**20


def measure(*arguments):
    """The peak resident size, and the bytes that system calls read and wrote."""
    # A small parent, since a child's peak starts at its parent's size.
    script = '/usr/bin/time -f %M -o peak "$@" && cat /proc/$$/io'
    done = subprocess.run(
        ["sh", "-c", script, "-", RESTRIDE, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    counts = dict(line.split(": ") for line in done.stdout.splitlines())
    return int(Path("peak").read_text()) * 1024, int(counts["rchar"]), int(counts["wchar"])


def evaluate(text, **arrays):
    return eval(text, {name: getattr(np, name) for name in np.__all__} | arrays)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "x.npy"
    x = np.arange(4100 * 6001, dtype="u4").reshape(4100, 6001)
    np.save(path, x)
    yield path, x
    path.unlink()


@pytest.mark.parametrize(
    "text, passes",
    [
        ("x[::-1, ::-1]", 1),
        ("roll(x, (7, 1000), (0, 1))", 1),
        ("pad(x, 3, 'reflect')", 1),
        ("stack([x[:, :-1:2], x[:, 1::2]], -1)", 1),
        ("tile(x[:2050], (2, 1))", 1),
        ("(x[1:] - x[:-1]).astype(float32) * 0.5", 1),
        ("x.reshape(-1, 4).T", 1),
        ("x[i]", 1),
        ("pad(x.reshape(41, 10, 10, 17, 353), 1, 'edge')", 1),
        ("x[:, 1:].reshape(8200, -1)[:, ::-1].reshape(3000, -1).T", 2),
        ("x[:, :5999].reshape(857, -1)[:, 1:]", 1),
        ("x.T", 2),
        ("x.reshape(41, 100, 17, 353).transpose(3, 1, 2, 0).reshape(-1)", 2),
    ],
)
def test_memory_is_bounded_and_each_byte_moves_once_or_twice(large, text, passes):
    path, x = large
    i = np.random.default_rng(0).permutation(len(x))
    np.save("i.npy", i)
    peak, read, written = measure(
        "run", text, f"x={path}", "i=i.npy", "-o", "o.npy", "--memory", "40M"
    )
    wanted = evaluate(text, x=x, i=i)
    same(np.load("o.npy"), wanted)
    assert peak <= 40 * MIB
    assert wanted.nbytes <= written <= passes * wanted.nbytes + MIB
    assert x.nbytes / 2 <= read <= 1.1 * passes * (x.nbytes / 2 if "tile" in text else x.nbytes)
    os.remove("o.npy")
    assert sorted(os.listdir()) == ["i.npy", "peak"]


def test_outputs_of_one_shape_share_what_they_read(large):
    path, x = large
    _, read, _ = measure(
        "run", "x[:, :-1:2], x[:, 1::2]", f"x={path}", "-oa.raw", "-ob.raw", "--memory=40M"
    )
    assert read < 1.05 * x.nbytes
    same(np.fromfile("b.raw", "u4"), x[:, 1::2].ravel())


def test_a_column_and_an_element_read_only_themselves(large):
    path, x = large
    line = "run", "x[:, 5], x[7, 8]", f"x={path}", "-oa.npy", "-ob.npy", "--memory=40M"
    peak, read, _ = measure(*line)
    assert peak <= 40 * MIB and read < MIB
    same(np.load("a.npy"), x[:, 5])
    assert np.load("b.npy") == x[7, 8]


def test_packed_formats_are_bounded_too(large):
    _, x = large
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(100, 500))
    for line in ("x.T", "x=f.h5", "-o", "f.npz"), ("x.T[::-1]", "x=f.npz", "-o", "f.h5"):
        assert measure("run", *line, "--memory", "40M")[0] <= 40 * MIB
    same(h5py.File("f.h5")["x"][...], x[::-1])


def test_an_archive_that_is_not_compressed_is_read_where_it_lies(large):
    _, x = large
    np.savez("f.npz", a=x[0, :3], x=x)
    peak, _, written = measure("run", "x[::-1]", "x=f.npz:x", "-o", "o.npy", "--memory=40M")
    assert peak <= 40 * MIB and written < x.nbytes + MIB
    same(np.load("o.npy"), x[::-1])


def test_a_chunk_that_is_larger_than_memory_is_read_in_parts_unless_it_is_packed(large):
    x = large[1][:2000]
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("plain", data=x, chunks=x.shape)
        file.create_dataset("packed", x.shape, x.dtype, chunks=x.shape, compression="gzip")
    assert measure("run", "-x", "x=f.h5:plain", "-o", "f.h5:plain", "--memory=40M")[0] <= 40 * MIB
    same(h5py.File("f.h5")["plain"][...], -x)
    assert "137 MiB" in refusal("run", "x", "x=f.h5:packed", "-o", "o.npy", "--memory=40M")


def test_a_temporary_beyond_the_free_memory_is_refused_by_default():
    np.save("x.npy", sample("u1", 3))
    text = f"x[tile(x, {2**42}) % 3][::{2**40}]"
    assert "half of what is free" in refusal("run", text, "x=x.npy", "-o", "o.npy")


def random_step(rng, shape):
    axis, rank = rng.randrange(len(shape)), len(shape)
    length = shape[axis]
    factor = rng.choice([k for k in range(1, min(length, 40) + 1) if length % k == 0])
    return rng.choice(
        [
            f"y.transpose({rng.sample(range(rank), rank)})",
            f"y.transpose({rng.sample(range(rank), rank)})",
            f"y[{':, ' * axis}{rng.choice(['::-1', '::2', f'{length // 5}:'])}]",
            f"y.reshape({(*shape[:axis], factor, -1, *shape[axis + 1 :])})",
            f"y.reshape({(*shape[:axis], -1, *shape[axis + 2 :])})",
            f"y.reshape({rng.sample(shape, rank)})",
            f"pad(y, 1, {rng.choice(['edge', 'wrap', 'reflect', 'symmetric'])!r})",
            f"roll(y, {rng.randrange(length)}, {axis})",
            f"pad(y, {[(2 * (d == axis), d == axis and 1 or 0) for d in range(rank)]})",
            f"concatenate([y, flip(y, 0)], {axis})",
            f"take(y, {[rng.randrange(length) for _ in range(min(length, 60))]}, {axis})",
            f"y.astype({rng.choice(['int16', 'uint32', 'int64'])}) + flip(y, {axis}).astype(int8)",
        ]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("CHAINS", 60))))
def test_a_random_chain_in_very_little_memory_gives_numpys_result(seed):
    rng = random.Random(seed)
    shape = rng.choice([(300007,), (601, 530), (60, 70, 90), (3, 40000, 3), (12, 11, 30, 64)])
    y = x = sample(rng.choice(["u1", "i2", ">u4", "i8"]), *shape)
    np.save("x.npy", np.asfortranarray(x) if rng.random() < 0.3 else x)
    text = "y = x"
    for _ in range(rng.randint(1, 4)):
        step = random_step(rng, y.shape)
        y = evaluate(step, y=y)
        text += f"; y = {step}"
    order = rng.choice("CCF")
    restride(
        "run",
        f"{text}; y, flip(y)",
        "x=x.npy",
        "-oa.npy",
        "-ob.npy",
        "--order",
        order,
        "--memory=1M",
    )
    same(np.load("a.npy").astype(y.dtype), y)
    same(np.load("b.npy").astype(y.dtype), np.flip(y))


def test_indices_as_large_as_the_array_are_read_in_tiles_too():
    x, i = numbers("f4", 1000, 250), sample("u1", 1000, 250) % 250
    np.save("x.npy", x)
    line = "run", "take_along_axis(x, i, 1)", "x=x.npy", "i=i.npy", "-o", "o.npy", "--memory=1M"
    np.save("i.npy", i)
    assert measure(*line)[1] > x.nbytes
    same(np.load("o.npy"), np.take_along_axis(x, i, 1))
    i[999, 3] = 255
    np.save("i.npy", i)
    assert "index 255 at position (999, 3)" in refusal(*line)
    assert "--memory is too small" in refusal("run", "x[0][i // 2]", *line[2:])


def test_what_cannot_be_cut_is_still_right():
    x = numbers("f4", 1000, 1000)
    np.save("x.npy", x)
    np.save("i.npy", [5, 1000, 7] * 300)
    restride("run", "at(x)[:, 3].set(-1)", "x=x.npy", "-o", "x.npy", "--memory", "1M")
    x[:, 3] = -1
    same(np.load("x.npy"), x)
    message = refusal("run", "x[i]", "x=x.npy", "i=i.npy", "-o", "x.npy", "--memory", "1M")
    assert "index 1000 at position 1" in message
    for size in "0", "100", "-1G", "1X", "1Mx", "nan":
        assert "256M" in refusal("run", "x", "x=x.npy", "-o", "o.npy", "--memory", size, status=2)
