"""restride.mpi against NumPy on the whole arrays. Run it with `python -m mpi4py`, on any number of
processes, so that a failure on one ends them all."""

import contextlib
import gc
import tempfile

import numpy as np
from mpi4py import MPI
from restride import ExpressionError, mpi

comm = MPI.COMM_WORLD
is_last = comm.rank == comm.size - 1
whole = np.random.default_rng(0).normal(size=(13, 10, 5))


def part(array, layout):
    local = layout.zeros()
    local[layout.interior] = array[layout.index]
    return local


@contextlib.contextmanager
def raises(kind, words):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def layouts(shape, dtype):
    return [
        mpi.slabs(comm, shape, dtype, -1, halo=1),
        mpi.pencils(comm, shape, dtype, (0, 1), order="F"),
        mpi.block_cyclic(comm, shape, dtype, 2, order="F"),
        mpi.replicated(comm, shape, dtype),
    ]


def test_expressions_match_numpy_between_all_layouts():
    expected = (np.roll(whole, 3, 0)[[4, 1, 1, 12]].T * 0.5).astype("f4")
    for source in layouts(whole.shape, "f8"):
        for target in layouts(expected.shape, "f4"):
            text = "(roll(x, k, 0)[i].T * a).astype('float32')"
            with mpi.Plan(text, out=target, x=source, a=float, k=3, i=[4, 1, 1, 12]) as plan:
                assert np.array_equal(plan(part(whole, source), a=0.5), part(expected, target))


def test_records_and_dates_move_whatever_else_a_process_has_seen():
    if is_last:
        mpi.replicated(comm, (1,), "i2,i1")
    for array in np.arange(42).astype("M8[s]"), np.arange(42 * 3, dtype="u1").view("u1,>i2"):
        array = array.reshape(6, 7)
        rows, columns = (mpi.slabs(comm, (6, 7), array.dtype, axis) for axis in (0, 1))
        plan = mpi.Plan("x", out=columns, x=rows)
        assert np.array_equal(plan(array[rows.index]), array[columns.index])


def test_fields_are_selected_and_messages_use_the_names_of_dtypes():
    array = np.zeros((6, 7), [("when", "M8[s]"), ("at", "f4", 3)])
    array["at"] = whole[:6, :7, :3]
    rows, turned = mpi.slabs(comm, (6, 7), array.dtype), mpi.slabs(comm, (3, 7, 6), "f4", 1)
    plan = mpi.Plan("x['at'].T", out=turned, x=rows)
    assert np.array_equal(plan(array[rows.index]), array["at"].T[turned.index])
    with raises(TypeError, "datetime64[s]"):
        mpi.Plan("-x['when']", out=rows, x=rows)


def test_bytes_that_belong_to_no_field_of_out_are_not_written():
    for align in False, True:
        dtype = np.dtype("i4,i4,i4", align=align)
        array = np.arange(21, dtype="i4").view(dtype)
        layout = mpi.slabs(comm, (7,), array[["f0", "f2"]].dtype)
        local = array[layout.index].copy()
        some = local[["f0", "f2"]]
        assert mpi.Plan("x[::-1]", out=layout, x=layout)(some, out=some) is some
        array["f0"], array["f2"] = array["f0"][::-1], array["f2"][::-1]
        assert np.array_equal(local, array[layout.index])


def test_a_tuple_of_integers_is_one_subscript():
    rows, line = mpi.slabs(comm, whole.shape, "f8"), mpi.slabs(comm, (5,), "f8")
    plan = mpi.Plan("x[i]", out=line, x=rows, i=(11, 2))
    assert np.array_equal(plan(whole[rows.index]), whole[11, 2][line.index])


def test_two_mappings_of_one_file_are_seen_to_overlap():
    array = np.arange(420.0 * 420).reshape(420, 420)
    rows = mpi.slabs(comm, array.shape, "f8")
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, array[rows.index])
        mpi.Plan("x.T", out=rows, x=rows)(np.load(file.name, "r"), out=np.load(file.name, "r+"))
        assert np.array_equal(np.load(file.name), array.T[rows.index])


def test_a_halo_has_walls_and_a_way_back():
    bricks = mpi.pencils(comm, (13, 10), int, (0, 1), halo=(2, 1))
    array = np.arange(1, 131).reshape(13, 10)
    padded = np.pad(np.pad(array, ((2, 2), (0, 0)), "wrap"), ((0, 0), (1, 1)))
    rows, columns = bricks.index
    u = part(array, bricks)
    fill = mpi.halo(bricks, periodic=(True, False), partners_only=True)
    fill.start(u)
    while not fill.test():
        pass
    assert fill.wait() is u
    assert np.array_equal(u, padded[rows.start : rows.stop + 4, columns.start : columns.stop + 2])
    copies = np.bincount(comm.allreduce(u.ravel().tolist()))[array]
    assert np.array_equal(fill.reverse("add")(u)[bricks.interior], (copies * array)[bricks.index])


def test_ghosts_are_fetched_and_accumulated():
    points = np.arange(comm.size * 12.0).reshape(-1, 3)
    wanted = np.random.default_rng(comm.rank).integers(len(points), size=6 + comm.rank)
    own = slice(4 * comm.rank, 4 * comm.rank + 4)
    u = np.concatenate([points[own], np.zeros((len(wanted), 3))])
    plan = mpi.ghosts(comm, u, wanted)
    assert np.array_equal(plan(u)[4:], points[wanted])
    counts = np.bincount(comm.allreduce(wanted.tolist()), minlength=len(points))
    assert np.array_equal(plan.reverse()(u)[:4], (points * (1 + counts[:, None]))[own])


def test_a_submatrix_of_a_descriptor_is_updated_in_place():
    a, c = whole[:, :, 0], np.arange(300.0).reshape(20, 15)
    rows = np.flatnonzero((np.arange(20) // 3 + comm.size - 1) % comm.size == comm.rank)
    descriptor = [1, 0, 20, 15, 3, 4, comm.size - 1, 0, len(rows) + 2]
    matrix = mpi.scalapack(comm, float, descriptor, comm.rank, 0)
    local = matrix.zeros()
    local[: len(rows)] = c[rows]
    corner, source = matrix.section(slice(5, 15), slice(2, None)), mpi.slabs(comm, a.shape, float)
    plan = mpi.Plan("alpha * a.T + 2 * c", out=corner, a=source, c=corner, alpha=float)
    plan(a=a[source.index], c=local, alpha=3, out=local)
    c[5:15, 2:] = 3 * a.T + 2 * c[5:15, 2:]
    assert np.array_equal(local, np.concatenate([c[rows], np.zeros((2, 15))]))


def test_what_is_wrong_on_one_process_raises_on_all():
    rows = mpi.slabs(comm, (14, 14), "f4")
    with raises(ExpressionError, f"process {comm.size - 1}"):
        mpi.Plan("x[" if is_last else "x", out=rows, x=rows)
    plan, x = mpi.Plan("x.T", out=rows, x=rows), rows.zeros()
    for wrong, kind, words in [
        ({"x": x.astype("f8")}, TypeError, "has dtype float64"),
        ({"x": x[:, 1:]}, ValueError, "has shape"),
        ({"x": x, "out": np.broadcast_to(x, x.shape)}, ValueError, "writeable"),
        ({"y": x}, TypeError, "takes the inputs x"),
    ]:
        with raises(*(kind, words) if is_last else (ValueError, f"process {comm.size - 1}")):
            plan(**wrong if is_last else {"x": x})
    assert plan(x).shape == x.shape
    plan.close()
    with raises(ValueError, "closed"):
        plan(x)
    with raises(TypeError if is_last else ValueError, "integers" if is_last else "process"):
        mpi.ghosts(comm, np.zeros(5), [0.5 if is_last else 0])
    for call, wrong, right, words in [
        (lambda i: mpi.Plan("x[i]", out=rows, x=rows, i=i), np.ma.arange(14), range(14), "mask"),
        (lambda i: mpi.Plan("x[i]", out=rows, x=rows, i=i), ([1], [2]), range(14), "tuple"),
        (lambda flags: mpi.halo(rows, flags), [True], True, "needs 2 values"),
        (lambda own: mpi.scalapack(comm, "f4", own, comm.rank, 0), [1], [1] * 9, "9 values"),
    ]:
        with raises((TypeError, ValueError), words):
            call(wrong if is_last else right)
    with raises(ValueError, "one of set" if is_last else f"process {comm.size - 1}"):
        mpi.halo(rows).reverse("sum" if is_last else "add")
    with raises(np.exceptions.AxisError, "no axis 2"):
        mpi.slabs(comm, (3, 3), float, 2)


def test_plans_that_nobody_closes_are_freed():
    rows = mpi.slabs(comm, (7,), "f4")
    gc.collect()
    for _ in range(5):
        mpi.Plan("x", out=rows, x=rows)
        assert len(mpi._abandoned) == 1


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
        if comm.rank == 0:
            print("passed", name)
