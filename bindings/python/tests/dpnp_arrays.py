"""dpnp's arrays, on whichever device SYCL chooses. `./dev test dpnp` runs this on each backend.

The Level Zero test driver runs nothing until the host waits, so there a missing wait always shows.
"""

import os

import dpctl
import dpnp
import numpy as np
import pytest
import restride
from restride import _sycl, evaluate
from support import assert_same, numbers, run_python

BACKEND = os.environ["ONEAPI_DEVICE_SELECTOR"].partition(":")[0]


def there(array, **options):
    return dpnp.asarray(array, **options)


def back(array):
    return dpnp.asnumpy(array)


@pytest.mark.parametrize("usm_type", ["device", "shared", "host"])
def test_an_array_gives_one_like_itself_on_its_own_queue(usm_type):
    x, queue = numbers(6, 4), dpctl.SyclQueue()
    given = there(x, usm_type=usm_type, sycl_queue=queue)
    got = evaluate("x[i].T * a", i=np.array([2, 0]), x=given[::-1, 1:], a=0.5)
    assert (type(got), got.usm_type, got.sycl_queue) == (dpnp.ndarray, usm_type, queue)
    assert_same(back(got), x[::-1, 1:][[2, 0]].T * 0.5)
    assert f"device: {BACKEND}" in restride.Plan("x.T", x=given).explain()


def test_a_usm_ndarray_stays_one():
    given = there(numbers(2, 3)).get_array()
    got = restride.rearrange([given, given], "n h w -> w (n h)")
    assert type(got) is type(given)
    assert_same(back(got), np.tile(numbers(2, 3).T, 2))


def test_an_array_is_written_where_it_lies():
    x, wanted = there(numbers(4, 4)), numbers(4, 4)
    evaluate("x.T", x=x[:2, 2:], out=x[:2, 2:])
    wanted[:2, 2:] = wanted[:2, 2:].T.copy()
    assert_same(back(x), wanted)
    assert_same(np.asarray(restride.asarray(x).T), wanted.T)
    x.flags.writable = False
    with pytest.raises(ValueError, match="read-only"):
        evaluate("x", x=wanted, out=x)


@pytest.mark.skipif(BACKEND == "opencl", reason="a CPU's memory is in reach from everywhere")
def test_another_device_is_refused_and_another_context_is_reached():
    x = there(numbers(3))
    with pytest.raises((ValueError, TypeError), match="x .*memory"):
        evaluate("x", device="cpu", x=x, out=np.empty(3, "f4"))
    apart = dpctl.SyclQueue(dpctl.SyclContext(x.sycl_device), x.sycl_device)
    y = there(numbers(3), sycl_queue=apart)
    assert_same(back(evaluate("y[::-1]", y=y)), numbers(3)[::-1])
    # Intel's driver has one address space for all its contexts.
    assert_same(back(evaluate("x + y", x=x, y=y)), 2 * numbers(3))


class Described:
    """dpctl waits when it is asked for the interface, which that does not promise. This does not."""

    def __init__(self, array):
        self.__sycl_usm_array_interface__ = array.__sycl_usm_array_interface__


def sees_pending_work(wrap):
    """Whether a call reads what its array's queue has been given to write."""
    x, ones = (there(np.full(1024, value, "f4")) for value in (0, 1))
    given = wrap(x)
    # No host task follows this copy, as one does dpnp's own, whose waiting would start it.
    copied = x.sycl_queue.memcpy_async(x.data, ones.data, x.nbytes)
    found = evaluate("x", x=given, out=np.empty(1024, "f4"))
    copied.wait()
    return found.all()


def test_a_call_comes_after_the_work_on_its_arrays_queue():
    assert sees_pending_work(lambda x: x) and sees_pending_work(Described)


@pytest.mark.skipif(BACKEND == "opencl", reason="there a missing wait shows only by chance")
def test_the_control_without_that_order_fails(monkeypatch):
    monkeypatch.setattr(_sycl, "wait_for", lambda queue: None)
    assert not sees_pending_work(Described)


def test_dpnp_takes_over_a_device_array_with_no_copy():
    own = restride.to_device(numbers(2, 3), f"{BACKEND}:*")
    taken = dpnp.from_dlpack(own, copy=False)
    evaluate("x[::-1] + y", x=own, y=there(numbers(3)), out=own)
    del own
    assert_same(back(taken), numbers(2, 3)[::-1] + numbers(3))


def test_an_array_from_before_dpctl_was_imported_is_copied():
    script = """
        import sys, pytest, restride
        own = restride.to_device([1, 2], sys.argv[1] + ":*")
        import dpnp
        assert dpnp.asnumpy(dpnp.from_dlpack(own)).tolist() == [1, 2]
        with pytest.raises(BufferError, match="before dpctl"):
            own.__dlpack__(copy=False)
    """
    run_python(script, BACKEND)
