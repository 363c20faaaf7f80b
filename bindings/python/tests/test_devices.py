"""Devices, and arrays that stay on them."""

import pickle

import numpy as np
import pytest
import restride
from restride import DeviceArray, evaluate
from support import assert_same, numbers, run_python


def test_a_device_is_listed_and_named_by_its_string(device):
    assert device in restride.devices()
    assert restride.device(str(device)) == pickle.loads(pickle.dumps(device)) == device
    assert device.name and device.compute_units > 0


def test_the_work_and_the_result_are_where_the_data_is(device):
    x, i = numbers(5, 3), np.array([4, 0])
    there = restride.to_device(x[::-1], device)
    assert (there.shape, there.dtype, there.device) == ((5, 3), np.float32, device)
    got = evaluate("x[i].T", x=there, i=i)
    assert type(got) is DeviceArray and got.device == device
    assert_same(np.asarray(got), x[::-1][i].T)
    assert f"device: {device.backend}" in restride.asarray(there).T.explain()
    assert_same(np.asarray(restride.asarray(there)[::-1]), x)
    assert_same(np.asarray(restride.to_device(there, "opencl:*")), x[::-1])


def test_host_arrays_stay_on_the_cpu_though_there_is_a_gpu(gpu):
    assert restride.device() == gpu
    assert "device: cpu" in restride.Plan("x.T", x=numbers(2, 3)).explain()


def test_a_device_array_is_a_destination(device):
    out = restride.empty((3, 3), "f4", device)
    assert repr(out) == f"DeviceArray(shape=(3, 3), dtype=float32, device='{device}')"
    assert evaluate("x", x=numbers(3, 3), out=out) is out
    evaluate("x.T", x=out, out=out)
    assert_same(np.asarray(out), numbers(3, 3).T)
    assert np.asarray(restride.empty(0, "f4", device)).shape == (0,)


def test_another_devices_memory_is_refused_by_name(gpu):
    there = restride.to_device(numbers(3), gpu)
    for other in "cpu", "opencl:*":
        with pytest.raises(ValueError, match=f"input x is device memory of {gpu.name}"):
            evaluate("x", device=other, x=there)


def test_device_memory_is_freed_with_its_array(gpu):
    nbytes = 1 << 30
    for _ in range(gpu.memory_bytes // nbytes + 1):
        restride.empty(nbytes, "u1", gpu)
    with pytest.raises(MemoryError):
        restride.empty(gpu.memory_bytes + 1, "u1", gpu)


@pytest.mark.parametrize("shape", [-1, (2, -3), (1,) * 33, (2**40, 2**40)])
def test_impossible_shapes_are_refused(shape):
    with pytest.raises(ValueError):
        restride.empty(shape, "f4", "cpu")


def test_work_on_the_cpu_loads_only_the_packages_own_cpu_plugin():
    script = """
        import os, sys, restride
        restride.evaluate("x[::-1]", x=[1, 2])
        assert not {"torch", "jax", "ml_dtypes", "dpctl"} & set(sys.modules)
        paths = {line.split(None, 5)[-1].strip() for line in open("/proc/self/maps")}
        folder = os.path.dirname(os.path.realpath(restride.__file__))
        ours = [path for path in paths if "restride" in os.path.basename(path)]
        print(*(os.path.relpath(path, folder) for path in ours))
    """
    assert run_python(script).split() == ["restride/restride-cpu.so"]
