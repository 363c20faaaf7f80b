"""Files as NumPy, safetensors, h5py, netCDF4 and gfortran write them, and read back by those."""

import json
import subprocess
import zipfile
from pathlib import Path

import h5py
import ml_dtypes
import netCDF4
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from command import listing, numbers, refusal, restride, same, sample
from safetensors import safe_open

PLAIN = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8".split()
RECORD = np.dtype([("id", ">i2"), ("at", "f4", (2, 3)), ("it's", [("é", "u1")])], align=True)


def save(path, arrays):
    if path.endswith(".npz"):
        np.savez(path, **arrays)
    elif path.endswith(".safetensors"):
        safetensors.numpy.save_file(arrays, path)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)


def load(path):
    if path.endswith(".npz"):
        assert zipfile.ZipFile(path).testzip() is None
        return dict(np.load(path))
    if path.endswith(".safetensors"):
        return safetensors.numpy.load_file(path)
    arrays = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, o: arrays.update({name: o[...]}) if isinstance(o, h5py.Dataset) else None
        )
    return arrays


def same_arrays(got, wanted):
    assert sorted(got) == sorted(wanted)
    for name in wanted:
        same(got[name], wanted[name])


CONTAINERS = pytest.mark.parametrize("kind", ["npz", "safetensors", "h5"])


@CONTAINERS
@pytest.mark.parametrize("to", ["npz", "safetensors", "h5"])
def test_convert_takes_every_dtype_and_shape_between_formats(kind, to):
    arrays = {f"t.{k}": sample(dtype, 3, 5) for k, dtype in enumerate(PLAIN)}
    arrays |= {"g/scalar": sample("f8"), "g/h/empty": sample("i2", 0, 3), 'é "q"': sample("u1", 7)}
    save(f"in.{kind}", arrays)
    restride("convert", f"in.{kind}", "-o", f"copy.{to}")
    same_arrays(load(f"copy.{to}"), arrays)
    restride("convert", f"in.{kind}", "-o", f"out.{to}", "--map", "t.1*=x", "--map", "t.*=x.T")
    moved = {n: a.T for n, a in arrays.items() if n[:2] == "t." and n[:3] != "t.1"}
    same_arrays(load(f"out.{to}"), arrays | moved)
    assert listing(f"copy.{to}") == {
        "/" * (to == "h5") + name: (a.dtype.name, a.shape) for name, a in arrays.items()
    }


@CONTAINERS
def test_writing_into_a_file_keeps_its_other_arrays(kind):
    path, a, b = f"f.{kind}", sample("f4", 3, 4), sample("u1", 5)
    save(path, {"a": a, "b": b})
    restride(
        "run", "x.T, y[::-1]", f"x={path}:a", f"y={path}:b", "-o", f"{path}:a", "-o", f"{path}:c"
    )
    same_arrays(load(path), {"a": a.T, "b": b, "c": b[::-1]})
    restride("run", "x[::-1]", f"x={path}:a", "-o", f"{path}:a")
    restride("convert", path, "-o", path, "--map", "b=x[1:]")
    same_arrays(load(path), {"a": a.T[::-1], "b": b[1:], "c": b[::-1]})
    save(f"more.{kind}", {"d": a, "c": a})
    restride("convert", f"more.{kind}", "-o", path)
    same_arrays(load(path), {"a": a.T[::-1], "b": b[1:], "c": a, "d": a})
    assert "several arrays" in refusal("run", "x", f"x={path}:a", "-o", path)
    assert "index 9" in refusal("run", "x[i]", f"x={path}:b", "i=[9]", "-o", f"{path}:e")
    assert "two outputs" in refusal(
        "run", "x, x", f"x={path}:b", *["-o", f"{path}:e"] * 2, status=2
    )


@CONTAINERS
def test_a_name_may_be_left_out_where_there_is_one_array(kind):
    x = sample("i4", 2, 3)
    np.save("x.npy", x)
    restride("run", "x", "x=x.npy", "-o", f"new.{kind}")
    same_arrays(load(f"new.{kind}"), {"arr_0" if kind == "npz" else "data": x})
    save(f"one.{kind}", {"w": x})
    restride("run", "x.T", f"x=one.{kind}", "-o", f"one.{kind}")
    same_arrays(load(f"one.{kind}"), {"w": x.T})
    assert restride("explain", "x.T", f"x=one.{kind}") == restride("explain", "x.T", "x=int32[3,2]")
    assert (
        json.loads(restride("bench", "x", f"x=one.{kind}", "--time=0", "--device=cpu", "--json"))[
            "bytes"
        ]
        == 24
    )


@CONTAINERS
@pytest.mark.parametrize("name", ["w", "other"])
def test_convert_gives_an_only_array_any_name(kind, name):
    save(f"f.{kind}", {"w": sample("i4", 2, 3)})
    restride("convert", f"f.{kind}", "-o", f"g.{kind}:{name}")
    same_arrays(load(f"g.{kind}"), {name: sample("i4", 2, 3)})


@CONTAINERS
def test_a_wrong_name_lists_the_nearest(kind):
    save(
        f"f.{kind}",
        {f"h.{k}.{part}": sample("u1", 1) for k in range(20) for part in ("weight", "bias")},
    )
    message = refusal("run", "x", f"x=f.{kind}:h.17.wieght", "-o", "o.npy")
    assert message.split("nearest: ")[1].replace("/", "").startswith("'h.17.weight'")
    assert "bias" not in message and "all 40" in message
    assert "FILE:NAME" in refusal("run", "x", f"x=f.{kind}", "-o", "o.npy")
    assert f"g.{kind}: No such file" in refusal("run", "x", f"x=g.{kind}:a", "-o", "o.npy")


def test_a_file_under_the_whole_name_wins():
    save("f.npz", {"a": sample("u1", 2), "b:c": sample("u1", 4)})
    for name in "f.npz:a", "3", "f.npz:u1[2]":
        with open(name, "wb") as file:
            np.save(file, sample("u1", 3))
        restride("run", "x[1:]", f"x={name}", "-o", name)
        same(np.load(name), sample("u1", 3)[1:])
    restride("run", "x", "x=f.npz:b:c", "-o", "12:30.npy")
    same(np.load("12:30.npy"), sample("u1", 4))


@pytest.mark.parametrize("dtype", [">i4", ">f2", ">c16", "c16", "g", "S5", "V3", RECORD])
@pytest.mark.parametrize("kind", ["npz", "h5"])
def test_other_dtypes_keep_their_bytes(kind, dtype):
    x = sample(dtype, 4, 3)
    save(f"f.{kind}", {"x": x})
    restride("run", "x.T, x", f"x=f.{kind}", "-o", f"g.{kind}:y", "-o", "o.npy")
    same(load(f"g.{kind}")["y"], x.T)
    same(np.load("o.npy"), x)


def test_order_f_is_written_where_the_format_has_it():
    x = sample("i2", 2, 3, 4)
    np.save("x.npy", x)
    names = "o.npy o.npz o.raw o.h5 o.safetensors".split()
    restride("run", "x, x, x, x, x", "x=x.npy", "--order", "F", *(f"-o{name}" for name in names))
    for got in np.load("o.npy"), np.load("o.npz")["arr_0"]:
        same(got, x)
        assert got.flags.f_contiguous
    assert Path("o.raw").read_bytes() == x.tobytes("F")
    same(load("o.h5")["data"], x)
    same(load("o.safetensors")["data"], x)
    restride("convert", "o.npz", "-o", "c.bin")
    assert Path("c.bin").read_bytes() == x.tobytes()


def test_rules_that_do_nothing_or_fail_are_refused():
    save("f.npz", {"a": sample("u1", 2, 2), "b": sample("u1", 2)})
    convert = "convert", "f.npz", "-o", "g.npz", "--map"
    assert "'c*' matches nothing" in refusal(*convert, "c*=x")
    assert "earlier rule" in refusal(*convert, "*=x", "--map", "a=x.T")
    assert "f.npz:b: " in refusal(*convert, "*=x[0, 0]")
    assert "2 arrays" in refusal(*convert, "a=x, x")
    assert "GLOB=EXPR" in refusal(*convert, "x.T", status=2)
    assert "takes one array" in refusal("convert", "f.npz", "-o", "g.npy")


# ---- .npz


def test_an_archive_keeps_its_compression_comment_and_other_members():
    x = numbers("f8", 100, 100)
    np.savez_compressed("f.npz", x=x, y=np.asfortranarray(x), z=np.array([None]))
    with zipfile.ZipFile("f.npz", "a") as archive:
        archive.writestr("notes.txt", "kept " * 50)
        archive.comment = b"a comment"
    restride("run", "y.T", "y=f.npz:y", "-o", "f.npz:x")
    restride("convert", "f.npz", "-o", "g.npz", "--map", "y=x[::-1]")
    archive = zipfile.ZipFile("g.npz")
    assert archive.namelist() == ["x.npy", "y.npy", "z.npy", "notes.txt"]
    assert [entry.compress_type for entry in archive.infolist()] == [8, 8, 8, 0]
    assert (archive.comment, archive.read("notes.txt")) == (b"a comment", b"kept " * 50)
    got = np.load("g.npz", allow_pickle=True)
    same(got["x"], x.T)
    same(got["y"], x[::-1])
    assert got["z"][0] is None
    assert "f.npz:z: " in refusal("convert", "f.npz", "-o", "g.h5")
    assert "Python objects" in refusal("run", "x", "x=f.npz:z", "-o", "o.npy")


def test_a_damaged_archive_is_refused():
    np.savez("f.npz", x=np.zeros(1000))
    data = Path("f.npz").read_bytes()
    Path("f.npz").write_bytes(data[:4000] + b"\1" + data[4001:])
    assert "CRC" in refusal("run", "x[:1]", "x=f.npz", "-o", "o.npy")
    Path("f.npz").write_bytes(data[:4000])
    assert "truncated" in refusal("list", "f.npz")


# ---- safetensors


def test_bfloat16_and_float8_survive_where_the_format_has_them():
    kinds = torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu
    tensors = {str(k): torch.from_numpy(sample("u1", 4, 6)).view(k) for k in kinds}
    safetensors.torch.save_file(tensors, "f.safetensors", {"format": "pt", "é": '"\n'})
    restride("convert", "f.safetensors", "-o", "g.safetensors", "--map", "*=x[::-1]")
    with safe_open("g.safetensors", "pt") as file:
        assert file.metadata() == {"format": "pt", "é": '"\n'}
        for name, tensor in tensors.items():
            assert file.get_tensor(name).dtype == tensor.dtype
            same(file.get_tensor(name).view(torch.uint8).numpy(), sample("u1", 4, 6)[::-1])
    assert listing("g.safetensors")["torch.bfloat16"] == ("bfloat16", (4, 3))
    for name in "bfloat16", "float8_e4m3fn":
        x = f"x=f.safetensors:torch.{name}"
        for to in "o.npy", "o.npz", "o.h5":
            assert name in refusal("run", "x", x, "-o", to)
        restride("run", "x", x, "-o", "o.raw")
        assert Path("o.raw").read_bytes() == sample("u1", 4, 6).tobytes()
        wanted = numbers("f4", 5).astype(getattr(ml_dtypes, name))
        wanted.tofile("n.raw")
        restride("run", "x.astype(float32)", f"x=n.raw:{name}[5]", "-o", "wide.npy")
        same(np.load("wide.npy"), wanted.astype("f4"))


def test_safetensors_gets_little_endian_numbers_and_nothing_that_it_lacks():
    np.save("x.npy", numbers(">f4", 2, 3))
    restride("convert", "x.npy", "-o", "f.safetensors:x")
    same(load("f.safetensors")["x"], numbers("<f4", 2, 3))
    assert "UTF-8" in refusal("run", "x", "x=x.npy", "-o", b"f.safetensors:\xff")
    assert "own" in refusal("run", "x", "x=x.npy", "-o", "f.safetensors:__metadata__")
    np.save("x.npy", sample("c16", 2))
    assert "cannot hold" in refusal("convert", "x.npy", "-o", "f.safetensors:y")


def write_header(header, data=b"12345678"):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    Path("f.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)


def entry(begin, end, shape=None, dtype="U8"):
    return {"dtype": dtype, "shape": shape or [end - begin], "data_offsets": [begin, end]}


def test_a_dtype_of_less_than_a_byte_is_only_copied():
    write_header({"a": entry(0, 4, [8], "F4"), "b": entry(4, 8)})
    restride("convert", "f.safetensors", "-o", "g.safetensors", "--map", "b=x[::-1]")
    assert listing("g.safetensors")["a"] == ("F4", (8,))
    assert Path("g.safetensors").read_bytes().endswith(b"12348765")
    assert "F4" in refusal("convert", "f.safetensors", "-o", "g.safetensors", "--map", "a=x")


@pytest.mark.parametrize(
    "header, cause",
    [
        ({"a": entry(0, 5), "b": entry(4, 8)}, "'a' and 'b' overlap"),
        ({"a": entry(0, 3), "b": entry(4, 8)}, "gap"),
        ({"a": entry(0, 9)}, "outside"),
        ({"a": entry(0, 7)}, "no tensor"),
        ({"a": entry(8, 0, [8])}, "in order"),
        ({"a": entry(0, 8, [3])}, "take 3 bytes"),
        ({"a": entry(0, 8, [2**62, 4])}, "overflows"),
        ({"a": entry(0, 8, [2**64])}, "overflows"),
        ({"a": entry(0, 8, [-8])}, "negative"),
        ({"a": entry(0, 8, [1] * 32 + [8])}, "32 axes"),
        ({"a": entry(0, 8, dtype="f32")}, "unknown dtype"),
        ({"a": 1}, "needs a dtype"),
        ({"__metadata__": {"k": 1}}, "not a string"),
        (b'{"\xff": 1}', "not UTF-8"),
        (b'{"a": 1, "a": 1}', "duplicate"),
        pytest.param(b'{"a": ' + b"[" * 100000, "depth", id="deep"),
        pytest.param(b"{" + b" " * 2**25 + b"}", "limit", id="long"),
    ],
)
def test_a_bad_header_is_refused_with_its_cause(header, cause):
    write_header(header)
    assert cause in refusal("list", "f.safetensors")


def test_a_sharded_checkpoint_is_read_merged_and_written():
    arrays = {name: sample("f4", 2, 3, seed=k) for k, name in enumerate("abc")}
    Path("in").mkdir()
    Path("out").mkdir()
    shards = {"a": "one.safetensors", "b": "two.safetensors", "c": "one.safetensors"}
    for shard in set(shards.values()):
        held = {name: arrays[name] for name in arrays if shards[name] == shard}
        safetensors.numpy.save_file(held, f"in/{shard}", {"format": "pt", shard[:3]: "k"})
    index = Path("in/model.safetensors.index.json")
    text = json.dumps({"metadata": {"total_size": 72, "k": 1}, "weight_map": shards}, indent=1)
    index.write_text("\ufeff" + text, newline="\r\n")
    wanted = arrays | {"b": arrays["b"][0]}

    restride("run", "x", f"x={index}:b", "-o", "b.npy")
    same(np.load("b.npy"), arrays["b"])
    restride("convert", index, "-o", "all.safetensors", "--map", "b=x[0]")
    same_arrays(load("all.safetensors"), wanted)
    assert safe_open("all.safetensors", "np").metadata() == {"format": "pt", "one": "k", "two": "k"}
    for to in "out/model", "in/other", "in/model":
        restride("convert", index, "-o", f"{to}.safetensors.index.json", "--map", "b=x[0]")
        made = json.loads(Path(f"{to}.safetensors.index.json").read_text())
        assert made["metadata"] == {"total_size": 60, "k": 1}
        assert (made["weight_map"] == shards) == to.endswith("model")
        folder = Path(to).parent
        same_arrays({n: load(f"{folder}/{s}")[n] for n, s in made["weight_map"].items()}, wanted)

    for shard, cause in (
        ("../all.safetensors", "folder"),
        ("two.safetensors", "not there"),
        ("no", "No such"),
    ):
        index.write_text(json.dumps({"weight_map": {"a": shard}}))
        assert cause in refusal("list", index)


# ---- HDF5 and NetCDF-4


@pytest.mark.parametrize(
    "storage",
    [{}, {"chunks": (7, 16, 50)}, {"compression": "gzip", "shuffle": True, "fletcher32": True}],
)
def test_any_storage_is_read_in_parts_and_kept_when_written(storage):
    x = numbers(">f4", 20, 150, 130)
    with h5py.File("f.h5", "w", userblock_size=512) as file:
        file.create_dataset("g/x", data=x, fillvalue=7, **storage).attrs["unit"] = "K"
        chunks = file["g/x"].chunks
    for text in "x.T", "x[9]", "x[3:, 140:20:-3, -1]", "x.reshape(-1)[19000:400000:7]", "x[[8, 2]]":
        restride("run", text, "x=f.h5:/g/x", "-o", "o.npy")
        same(np.load("o.npy"), eval(text))
    restride("run", "x[::-1]", "x=f.h5:g/x", "-o", "f.h5:/g/x")
    restride("convert", "f.h5", "-o", "g.h5", "--map", "/g/*=x.view('>i4')")
    with h5py.File("g.h5") as file:
        same(file["g/x"][...], x[::-1].view(">i4"))
        assert (file["g/x"].chunks, file["g/x"].attrs["unit"]) == (chunks, "K")
        assert file["g/x"].fillvalue == 7
        assert (file["g/x"].compression, file.userblock_size) == (storage.get("compression"), 512)


def test_a_slice_of_a_vast_chunked_dataset_unpacks_only_its_chunks():
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("x", (2**18, 2**18), "f4", chunks=(64, 64), fillvalue=7)[-1, -1] = 1
        file.create_dataset("unwritten", (3,), "i2", fillvalue=5)
    restride("run", "x[-1, -2:], y", "x=f.h5:x", "y=f.h5:unwritten", "-o", "a.npy", "-o", "b.npy")
    assert (np.load("a.npy").tolist(), np.load("b.npy").tolist()) == ([7, 1], [5, 5, 5])


@pytest.mark.parametrize("to", ["f.h5", "g.h5"])
def test_links_references_and_attributes_survive(to):
    x = numbers("i4", 3, 4)
    save("far.h5", {"x": x[1:]})
    with h5py.File("f.h5", "w") as file:
        file["g/x"] = x
        file["z"] = file["g/x"]
        file["soft"], file["far"] = h5py.SoftLink("/g/x"), h5py.ExternalLink("far.h5", "/")
        file["words"] = ["one", "two"]
        file["refs"] = np.array([file["g/x"].ref, file["g"].ref], h5py.ref_dtype)
        file["type"] = np.dtype("i2")
        file.create_dataset("packed", data=x, compression="lzf")
        file.create_group("empty").attrs.update(
            to=file["g/x"].ref, part=file["words"].regionref[1:]
        )
        file["g/x"].attrs["scale"] = [1.5, 2]
        file.attrs["title"] = "é"
    restride("run", "x, y", "x=f.h5:soft", "y=f.h5:far/x", "-o", "x.npy", "-o", "y.npy")
    same(np.load("x.npy"), x)
    same(np.load("y.npy"), x[1:])
    restride("convert", "f.h5", "-o", to, "--map", "g/x=x.T")
    with h5py.File(to) as file:
        for found in "g/x", "z", "soft", file["refs"][0], file["empty"].attrs["to"]:
            same(file[found][...], x.T)
        same(file["packed"][...], x)
        assert list(file["words"][file["empty"].attrs["part"]]) == [b"two"]
        assert (list(file["g/x"].attrs["scale"]), file.attrs["title"]) == ([1.5, 2], "é")
        assert file.get("far", getlink=True).filename == "far.h5" and file["type"].dtype == "i2"
    assert "variable length" in refusal("run", "x", "x=f.h5:words", "-o", "o.npy")
    assert "lzf" in refusal("run", "x", "x=f.h5:packed", "-o", "o.npy")
    assert "is a group" in refusal("run", "x", "x=x.npy", "-o", "f.h5:g")
    assert "is a link" in refusal("run", "x", "x=x.npy", "-o", "f.h5:far/x")
    assert "not a group" in refusal("run", "x", "x=x.npy", "-o", "f.h5:words/x")


def test_a_link_to_a_dataset_becomes_an_array_in_a_format_without_links():
    x = numbers("i4", 3, 4)
    save("far.h5", {"x": x[1:]})
    with h5py.File("f.h5", "w") as file:
        file["x"] = x
        file["tied"], file["soft"] = file["x"], h5py.SoftLink("/x")
        file["far"], file["broken"] = h5py.ExternalLink("far.h5", "/x"), h5py.SoftLink("/no")
    restride("convert", "f.h5", "-o", "f.safetensors", "--map", "tied=x[0]")
    same_arrays(load("f.safetensors"), {"x": x, "tied": x[0], "soft": x, "far": x[1:]})
    restride("run", "-x", "x=f.h5:far", "-o", "f.h5:far")
    same(load("f.h5")["far"], -x[1:])
    same(load("far.h5")["x"], x[1:])


def test_text_metadata_passes_between_safetensors_and_hdf5():
    safetensors.numpy.save_file({"x": sample("u1", 2)}, "f.safetensors", {"format": "pt"})
    restride("convert", "f.safetensors", "-o", "f.h5")
    restride("convert", "f.h5", "-o", "g.safetensors")
    assert dict(h5py.File("f.h5").attrs) == {"format": "pt"}
    assert safe_open("g.safetensors", "np").metadata() == {"format": "pt"}


@pytest.mark.parametrize("to", ["f.nc", "g.nc"])
def test_netcdf_variables_are_read_as_stored_and_keep_their_dimensions(to):
    x = numbers("f8", 4, 5)
    with netCDF4.Dataset("f.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("lat", 5)
        file.createVariable("lat", "f4", ["lat"])[:] = range(5)
        for name in "t", "u", "v":
            variable = file.createVariable(name, "f8", ["time", "lat"], zlib=True, fill_value=-9)
            variable[:] = x
            variable.setncatts({"scale_factor": 2.0} | {f"a{k}": "text" for k in range(12)})
        file.title = "a run"
        file.createDimension("level", 2)
    assert list(listing("f.nc")) == ["/lat", "/t", "/u", "/v"]
    restride("run", "x", "x=f.nc:t", "-o", "t.npy")
    same(np.load("t.npy"), x)
    assert "dimension" in refusal("convert", "f.nc", "-o", to, "--map", "lat=x[1:]")
    restride("convert", "f.nc", "-o", to, "--map", "t=x.astype(float32)", "--map", "u=x[0, :3]")
    restride("run", "x[:2], x[:2, 1]", "x=t.npy", "-o", f"{to}:/more/w", "-o", f"{to}:level")
    with netCDF4.Dataset(to, "a") as file:
        assert file["t"].dimensions == file["v"].dimensions == ("time", "lat")
        assert (file["t"].dtype, file["t"]._FillValue.dtype, file.title) == ("f4", "f4", "a run")
        assert (file["level"].dimensions, list(file["level"][:])) == (("level",), [1, 6])
        assert file.dimensions["time"].isunlimited()
        for name, wanted in ("t", 2 * x), ("u", 2 * x[0, :3]), ("v", 2 * x), ("more/w", x[:2]):
            assert np.array_equal(file[name][:], wanted)


@pytest.mark.parametrize("dtype", ["f2", ">f2", "g", "V3", "i4,f2"])
def test_a_netcdf_file_gets_no_dtype_that_netcdf_cannot_read(dtype):
    np.save("x.npy", sample(dtype, 2))
    assert "NetCDF cannot hold" in refusal("run", "x", "x=x.npy", "-o", "f.nc:x")


def test_files_that_are_not_what_they_seem_are_named():
    netCDF4.Dataset("old.nc", "w", format="NETCDF3_CLASSIC").close()
    assert "nccopy" in refusal("list", "old.nc")
    Path("m.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal("list", "m.safetensors")
    torch.save({"x": torch.zeros(1)}, "model.bin")
    assert "PyTorch" in refusal("list", "model.bin")
    save("f.h5", {"x": sample("u1", 10000)})
    Path("cut.h5").write_bytes(Path("f.h5").read_bytes()[:-100])
    assert "truncated" in refusal("list", "cut.h5")
    for path in "old.nc", "m.safetensors", "cut.h5":
        assert "remove it first" in refusal("run", "x", "x=f.h5", "-o", f"{path}:x")


# ---- Raw

FORTRAN = """
real(8) :: a(4, 3, 2), b(2, 3, 4)
integer :: i, last
logical :: done
a = reshape([(i, i = 1, 24)], shape(a))
open(1, file='a.dat', form='unformatted', convert='big_endian')
inquire(file='b.raw', exist=done)
if (done) then
    open(2, file='b.raw', access='stream')
    read(2) b
    if (any(b /= reshape(a, shape(b), order=[3, 2, 1]))) error stop 1
    b = reshape(a(4:1:-1, :, :), shape(b))
    read(1) a
    read(1) last
    if (any(b /= reshape(a, shape(b))) .or. last /= 7) error stop 2
else
    write(1) a
    write(1) 7
end if
end
"""


def test_gfortran_reads_back_what_is_made_of_its_records():
    Path("p.f90").write_text(FORTRAN)
    subprocess.run("gfortran p.f90 && ./a.out", shell=True, check=True)
    x = "x=a.dat:>f8[4,3,2]:order=F:offset=4"
    restride("run", "x.T.astype(float64), x[::-1]", x, "-o", "b.raw", "-o", "a.dat", "--order", "F")
    subprocess.run("./a.out", check=True)
    record = Path("a.dat").read_bytes()
    restride("run", "x[::-1] * 2", x, "-o", "a.dat")
    restride("run", "x[::-1] / 2", x, "-o", "a.dat")
    assert Path("a.dat").read_bytes() == record
    restride("run", "x + 1", x, "-o", "a.dat", "--order", "C")
    wanted = np.frombuffer(record, ">f8", 24, 4).reshape(4, 3, 2, order="F") + 1
    assert Path("a.dat").read_bytes() == record[:4] + wanted.astype(">f8").tobytes() + record[196:]
    assert "displace" in refusal("run", "x[0]", x, "-o", "a.dat")
    for description, cause in [
        ("", "describe"),
        (":>f8[4,3,2]", "offset=4"),
        (":>f8[4,3,3]:offset=4", "truncated"),
        (":f8[1]:offset=9223372036854775807", "truncated"),
        (":f8[4294967296,4294967296]", "overflows"),
        (":f7[2]", "f7"),
        (":f8[2]:order=X", ":order=F"),
    ]:
        assert cause in refusal("run", "x", f"x=a.dat{description}", "-o", "o.npy")
