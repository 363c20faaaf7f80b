"""JAX's arrays, in a process of their own, since JAX does not bear the forks of other tests."""

import pytest
from support import need, run_python

SCRIPT = """
import jax, jax.numpy as jnp, numpy as np, pytest, restride
from restride import _libraries, evaluate

for dtype in "bool int8 int32 float16 bfloat16 float32 complex64 float8_e4m3fn".split():
    x = jax.device_put((np.arange(12).reshape(3, 4) % 7).astype(dtype))
    got = evaluate("x[i].T", i=jax.device_put(np.array([2, 0])), x=x)
    assert isinstance(got, jax.Array) and got.dtype == x.dtype
    assert np.asarray(got).tobytes() == np.asarray(x)[[2, 0]].T.tobytes()
    assert evaluate("x", x=x, out=np.empty(x.shape, x.dtype)).tobytes() == np.asarray(x).tobytes()

for name in "bfloat16", "float8_e4m3fn", "float8_e5m2":
    x = jax.device_put(np.arange(12, dtype="u1").reshape(3, 4))
    got = evaluate(f"(x.T * s + b).astype({name})", b=np.ones(3, "f4"), x=x, s=0.5)
    assert isinstance(got, jax.Array) and got.dtype == name
    assert np.array_equal(got, (np.asarray(x).T * 0.5 + 1).astype(name))
assert evaluate("concatenate(xs)", xs=[x, x]).shape == (6, 4)

# What is still being computed is waited for.
x = jnp.ones((600, 600)) @ jnp.ones((600, 600))
first, rest = evaluate("x[0, 0], x[600:]", x=x)
assert (first.shape, float(first), rest.shape) == ((), 600, (0, 600))
assert isinstance(restride.asarray(x).T.evaluate(), jax.Array)

# JAX takes a result over with no copy.
library = _libraries.LIBRARIES[_libraries.JAX]
memory = library.allocate(restride._dtypes.code_of(x.dtype), (100, 3), None, 0)
assert library.finish(memory).unsafe_buffer_pointer() == memory.ctypes.data

with pytest.raises(ValueError, match="out is read-only"):
    evaluate("x.T", x=x, out=x)
with pytest.raises(TypeError, match="x: .*traced"):
    jax.jit(lambda x: evaluate("x.T", x=x))(x)

# An array from a time when 64-bit types were on is never narrowed.
jax.config.update("jax_enable_x64", True)
wide = jax.device_put(np.array([2**40, 1]))
assert evaluate("x[::-1]", x=wide).tolist() == [1, 2**40]
jax.config.update("jax_enable_x64", False)
with pytest.raises(TypeError, match="jax_enable_x64"):
    evaluate("x[::-1]", x=wide)
"""


@pytest.mark.filterwarnings("ignore")
def test_a_jax_array_gives_a_jax_array_and_is_never_written():
    need("jaxlib")
    run_python(SCRIPT)
