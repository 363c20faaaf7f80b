"""The buffer protocol and DLPack, from any producer."""

import array
import ctypes
import mmap
import weakref

import numpy as np
import pytest
import restride
from restride import asarray, evaluate
from support import assert_same, need, numbers

# Byte offsets in a DLManagedTensorVersioned.
MAJOR, FLAGS, DEVICE_TYPE, CODE, BITS = 0, 24, 40, 52, 53


class Versioned:
    """Offers nothing but DLPack, and changes bytes of what it exports."""

    def __init__(self, x, changes=()):
        self.x, self.changes = x, dict(changes)

    def __dlpack__(self, **options):
        capsule = self.x.__dlpack__(**options)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        for offset, value in self.changes.items():
            ctypes.c_uint8.from_address(address + offset).value = value
        return capsule

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()


class Legacy(Versioned):
    def __dlpack__(self, stream=None):
        return self.x.__dlpack__()


def capsule(x):
    return x.__dlpack__()


@pytest.mark.parametrize("wrap", [Versioned, Legacy, capsule, memoryview])
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "c16"])
def test_strided_arrays_are_read_and_written_with_no_copy(wrap, dtype):
    x, whole = np.zeros((4, 6), dtype)[::-1, 1::2], np.zeros((3, 8), dtype)
    lazy = asarray(wrap(x)).T
    x[...] = numbers(4, 3) % 5
    assert_same(lazy.evaluate(), x.T)
    out = wrap(whole[:, ::2])
    assert lazy.evaluate(out) is out
    assert_same(whole[:, ::2], x.T)
    assert not whole[:, 1::2].any()


@pytest.mark.parametrize("wrap", [Versioned, Legacy, capsule, memoryview])
def test_what_is_borrowed_is_given_back_even_after_a_failure(wrap):
    x = numbers(3)
    reference = weakref.ref(x)
    evaluate("x[::-1]", x=wrap(x), out=wrap(x))
    with pytest.raises(IndexError):
        evaluate("x[i]", x=wrap(x), i=[3])
    assert x.tolist() == [3, 2, 1]
    del x
    assert reference() is None


def test_the_standard_librarys_buffers():
    floats, grid = array.array("f", [1, 2, 3, 4]), (ctypes.c_float * 2 * 2)()
    evaluate("x.reshape(2, 2).T", x=floats, out=grid)
    assert [list(row) for row in grid] == [[1, 3], [2, 4]]
    assert evaluate("x[::-1]", x=b"abc", out=bytearray(3)) == b"cba"
    with mmap.mmap(-1, 3) as memory:
        evaluate("roll(x, 1)", x=b"abc", out=memory)
        assert memory[:] == b"cab"


def test_a_mapped_file_is_changed_in_place(tmp_path):
    np.save(tmp_path / "x.npy", numbers(3, 3))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r+")
    evaluate("x.T", x=mapped, out=mapped)
    mapped.flush()
    assert_same(evaluate("x.T", x=np.load(tmp_path / "x.npy", mmap_mode="r")), numbers(3, 3))


@pytest.mark.parametrize("mode", ["r", "r+", "c"])
@pytest.mark.parametrize("wrap", [np.asarray, memoryview, Versioned])
def test_two_mappings_of_one_file_overlap(tmp_path, mode, wrap):
    wanted = numbers(300, 300)
    np.save(tmp_path / "x.npy", wanted)
    x, out = (np.load(tmp_path / "x.npy", m) for m in (mode, "r+"))
    for _ in range(2):
        evaluate("x.T[::-1]", x=wrap(x), out=wrap(out))
        wanted = wanted.T[::-1]
        assert_same(np.load(tmp_path / "x.npy"), wanted)


def test_mappings_of_parts_of_one_file_overlap(tmp_path):
    path, wanted = tmp_path / "x", numbers(30000)
    wanted.tofile(path)
    x, out = (np.memmap(path, "f4", "r+", 4 * start, 20000) for start in (0, 5000))
    evaluate("x[::-1]", x=x, out=out)
    wanted[5000:25000] = wanted[:20000][::-1]
    assert_same(np.fromfile(path, "f4"), wanted)
    with pytest.raises(ValueError, match="overlap"):
        evaluate("x, x", x=wanted[:20000], out=(x, out))


def test_an_array_that_would_be_loaded_is_refused(tmp_path):
    with need("h5py").File(tmp_path / "x.h5", "w") as file:
        for options in {}, {"chunks": (2,)}:
            stored = file.create_dataset(None, data=numbers(4), **options)
            for use in lambda x: evaluate("x", x=x), asarray:
                with pytest.raises(TypeError, match="Dataset would be loaded.*Slice it.*command"):
                    use(stored)
            assert_same(evaluate("x", x=stored[1:]), numbers(4)[1:])


@pytest.mark.parametrize("wrap", [lambda x: x, Legacy])
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "c16"])
def test_a_device_array_exports_its_memory(wrap, dtype):
    there = restride.to_device(numbers(2, 3, dtype=dtype), "cpu")
    reference, exported = weakref.ref(there), np.from_dlpack(wrap(there))
    evaluate("x[::-1]", x=there, out=there)
    there.__dlpack__()
    del there
    assert reference() is None
    assert_same(exported, numbers(2, 3, dtype=dtype)[::-1])


def test_a_gpu_array_is_exported_to_the_host_only_as_a_copy(gpu):
    there = restride.to_device(numbers(3), gpu)
    assert_same(np.from_dlpack(there, device="cpu"), numbers(3))
    for options in {"device": "cpu", "copy": False}, {}:
        with pytest.raises(BufferError):
            np.from_dlpack(there, **options)
    with pytest.raises(BufferError, match="dtype"):
        restride.empty(1, "S3", "cpu").__dlpack__()


class Interface:
    def __init__(self, x):
        self.x, self.__array_interface__ = x, x.__array_interface__


class Convertible:
    def __array__(self, dtype=None, copy=None):
        return numbers(3)


def test_an_object_that_may_give_a_copy_is_only_an_input():
    x = np.zeros(3, "f4")
    evaluate("x[::-1]", x=Convertible(), out=Interface(x))
    assert x.tolist() == [3, 2, 1]
    with pytest.raises(TypeError, match="out: a Convertible has no memory"):
        evaluate("x", x=x, out=Convertible())


def test_read_only_memory_is_only_an_input():
    x = np.frombuffer(b"abc", "u1")
    for frozen in b"abc", memoryview(x), Versioned(x), Versioned(x.copy(), {FLAGS: 2}):
        assert_same(evaluate("x", x=frozen), x)
        with pytest.raises(ValueError, match="out is read-only"):
            evaluate("x", x=x, out=frozen)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({DEVICE_TYPE: 2}, "x: .*CUDA device 0"),
        ({DEVICE_TYPE: 10}, "x: .*ROCm"),
        ({DEVICE_TYPE: 14}, "x: .*oneAPI"),
        ({DEVICE_TYPE: 99}, "x: .*type 99"),
        ({MAJOR: 2}, "x: .*version 2"),
        ({CODE: 17, BITS: 4}, "x: .*4 bits"),
        ({CODE: 3, BITS: 24}, "NumPy has no dtype for an unknown type of 3 bytes: pass out"),
    ],
)
def test_tensors_out_of_reach_are_refused_by_name(changes, message):
    with pytest.raises(TypeError, match=message):
        evaluate("x", x=Versioned(numbers(3), changes))


def test_a_producer_on_another_device_is_not_even_asked():
    class OnCuda:
        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, **options):
            pytest.fail("exporting may wait for the device")

    with pytest.raises(TypeError, match="CUDA device 1"):
        evaluate("x", x=OnCuda())


def test_a_used_capsule_is_refused():
    class Given(Legacy):
        def __dlpack__(self, **options):
            return self.x

    used = capsule(numbers(3))
    np.from_dlpack(Given(used))
    with pytest.raises(TypeError, match="not an unused DLPack capsule"):
        evaluate("x", x=used)
