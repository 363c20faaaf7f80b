/* Running a plan on a call's arrays, and making its results. */
#include "core.h"

#include <sys/mman.h>

enum { BUFFER_WORDS = sizeof(rst_buffer) / sizeof(int64_t) };

/* From this size NumPy asks for huge pages, which halve the time to fill a new array. */
enum { LARGE_BYTES = 4 << 20, PAGE_BYTES = 1 << 16 };

static int add_buffer(rstpy_words *buffers, void *data) {
    rst_buffer *buffer = (rst_buffer *)rstpy_extend(buffers, BUFFER_WORDS);
    if (buffer)
        *buffer = (rst_buffer){.data = data};
    return buffer ? 0 : -1;
}

static int list_buffers(const rstpy_call *call, const rst_cached *cached, rstpy_words *buffers) {
    const int64_t *note = cached->note;
    size_t n_parts = (size_t)note[RSTPY_N_PARTS], n_inputs = rstpy_n_inputs(call);
    for (size_t k = 0; k < (n_parts ? n_inputs : call->n_operands); k++) {
        const rstpy_operand *operand = rstpy_operand_at(call, k);
        if (add_buffer(buffers, operand->owner ? operand->data : (char *)rstpy_value_at(call, k)) <
            0)
            return -1;
    }
    const int64_t *part = note + cached->note_bytes / sizeof *note - 2 * n_parts;
    for (size_t k = 0; k < n_parts; k++, part += 2)
        if (add_buffer(buffers, rstpy_operand_at(call, n_inputs + part[0])->data + part[1]) < 0)
            return -1;
    return 0;
}

rst_plan *rstpy_actual_plan(const rstpy_call *call, const rst_cached *cached) {
    bool has_addresses = call->key.items[RSTPY_N_GIVEN];
    for (size_t k = 0; k < call->n_operands; k++) /* an example may have no data */
        has_addresses &= !rstpy_operand_at(call, k)->owner || rstpy_operand_at(call, k)->data;
    if (!has_addresses)
        return rst_plan_retain(cached->plan);
    int64_t own[8 * BUFFER_WORDS];
    rstpy_words buffers = RSTPY_WORDS(own);
    rst_plan *actual = NULL;
    if (list_buffers(call, cached, &buffers) == 0)
        rstpy_check(rst_plan_for_buffers(cached->plan, buffers.count / BUFFER_WORDS,
                                         (rst_buffer *)buffers.items, &actual));
    rstpy_words_free(&buffers);
    return actual;
}

static PyObject *root_at(const rstpy_call *call, size_t k) {
    PyObject *owner = rstpy_operand_at(call, k)->owner;
    return owner ? rstpy_root(owner) : NULL;
}

/* Whether an output and another array may lie in two mappings of one file. */
static bool may_share_a_file(const rstpy_call *call) {
    PyObject *written = NULL;
    for (size_t k = rstpy_n_inputs(call); k < call->n_operands && !written; k++)
        written = root_at(call, k);
    for (size_t k = 0; k < call->n_operands && written; k++)
        if (root_at(call, k) && root_at(call, k) != written)
            return true;
    return false;
}

static PyObject *describe_memory(const rstpy_call *call, size_t k) {
    const int64_t *layout = rstpy_layout_at(call, k), *shape = layout + RSTPY_AXES;
    int64_t rank = layout[RSTPY_RANK];
    return Py_BuildValue("nOONLNN", (Py_ssize_t)k, k < rstpy_n_inputs(call) ? Py_False : Py_True,
                         root_at(call, k), PyLong_FromVoidPtr(rstpy_operand_at(call, k)->data),
                         (long long)RST_DTYPE_SIZE(layout[RSTPY_DTYPE]),
                         rstpy_axes_tuple(rank, shape), rstpy_axes_tuple(rank, shape + rank));
}

/* The library finds overlap by addresses, so arrays in one file must be seen through one mapping.
 */
static int unify_mappings(rstpy_call *call) {
    PyObject *arrays = PyList_New(0);
    for (size_t k = 0; arrays && k < call->n_operands; k++) {
        PyObject *array = root_at(call, k) ? describe_memory(call, k) : NULL;
        if (array ? PyList_Append(arrays, array) < 0 : PyErr_Occurred() != NULL)
            Py_CLEAR(arrays);
        Py_XDECREF(array);
    }
    if (arrays)
        call->kept = PyObject_CallFunctionObjArgs(rstpy_package.unify_mappings, arrays, NULL);
    Py_XDECREF(arrays);
    for (Py_ssize_t n = 0; call->kept && n < PyList_Size(call->kept); n++) {
        Py_ssize_t k;
        char *data;
        PyObject *copy;
        if (!PyArg_ParseTuple(PyList_GetItem(call->kept, n), "nO&O", &k, rstpy_as_pointer, &data,
                              &copy))
            return -1;
        rstpy_operand_at(call, (size_t)k)->data = data;
    }
    return call->kept ? 0 : -1;
}

static int run(const rstpy_call *call, const rst_cached *cached) {
    bool is_brief = ((const int64_t *)cached->note)[RSTPY_IS_BRIEF];
    int64_t own[8 * BUFFER_WORDS];
    rstpy_words buffers = RSTPY_WORDS(own);
    int result = is_brief ? 0 : rstpy_settle_threads();
    if (result == 0 && (result = list_buffers(call, cached, &buffers)) == 0) {
        rst_arguments arguments = {sizeof arguments, buffers.count / BUFFER_WORDS,
                                   (rst_buffer *)buffers.items, 0, NULL};
        PyThreadState *thread = is_brief ? NULL : PyEval_SaveThread();
        rst_status status = rst_run(call->queue, cached->plan, &arguments);
        if (thread)
            PyEval_RestoreThread(thread);
        result = rstpy_check(status);
    }
    rstpy_words_free(&buffers);
    return result;
}

static void ask_for_huge_pages(const rstpy_view *view) {
    size_t bytes = (size_t)RST_DTYPE_SIZE(view->layout[RSTPY_DTYPE]);
    for (int d = 0; d < view->layout[RSTPY_RANK]; d++)
        bytes *= (size_t)view->layout[RSTPY_AXES + d];
    size_t skipped = -(uintptr_t)view->data % PAGE_BYTES;
    if (!view->queue && bytes >= LARGE_BYTES)
        (void)madvise(view->data + skipped, bytes - skipped, MADV_HUGEPAGE);
}

/* A result has the very dtype of its own input, so nothing passes from one call to another. */
static PyObject *new_ndarray(const rstpy_call *call, const int64_t *result, PyObject *shape) {
    int64_t source = result[RSTPY_SOURCE], code = result[RSTPY_RESULT_DTYPE];
    PyObject *like = source < 0 ? NULL : rstpy_operand_at(call, (size_t)source)->owner;
    bool is_same = like && rstpy_is_ndarray(like) &&
                   rstpy_layout_at(call, (size_t)source)[RSTPY_DTYPE] == code;
    PyObject *dtype = is_same
                          ? Py_NewRef(((rstpy_ndarray *)like)->dtype)
                          : PyObject_CallFunction(rstpy_package.numpy_dtype, "L", (long long)code);
    PyObject *array =
        dtype ? PyObject_CallFunctionObjArgs(rstpy_package.empty, shape, dtype, NULL) : NULL;
    Py_XDECREF(dtype);
    return array;
}

static int64_t library_of(const rstpy_call *call, const int64_t *result) {
    int64_t source = result[RSTPY_SOURCE];
    return source < 0 ? RSTPY_NUMPY : rstpy_layout_at(call, (size_t)source)[RSTPY_LIBRARY];
}

/* Other libraries make a result beside the array that it follows. */
static PyObject *new_foreign(const rstpy_call *call, const int64_t *result, PyObject *shape) {
    PyObject *like = rstpy_operand_at(call, (size_t)result[RSTPY_SOURCE])->owner;
    return PyObject_CallFunction(
        rstpy_package.allocate, "LLOON", (long long)library_of(call, result),
        (long long)result[RSTPY_RESULT_DTYPE], shape, like, PyLong_FromVoidPtr(call->queue));
}

static int add_result(rstpy_call *call, const int64_t *result) {
    PyObject *shape = rstpy_axes_tuple(result[RSTPY_RESULT_RANK], result + RSTPY_RESULT_SHAPE);
    PyObject *array = !shape                                    ? NULL
                      : library_of(call, result) == RSTPY_NUMPY ? new_ndarray(call, result, shape)
                                                                : new_foreign(call, result, shape);
    Py_XDECREF(shape);
    if (!array)
        return -1;
    int added = rstpy_add_operand(call, array, rstpy_out_name, RSTPY_WRITE, false);
    Py_DECREF(array);
    PyObject *owner = added == 0 ? rstpy_operand_at(call, call->n_operands - 1)->owner : NULL;
    if (owner && !rstpy_is_ndarray(owner))
        ask_for_huge_pages((rstpy_view *)owner);
    return added;
}

static PyObject *finish_result(const rstpy_call *call, const int64_t *result, size_t k) {
    PyObject *array = rstpy_operand_at(call, rstpy_n_inputs(call) + k)->given;
    int64_t library = library_of(call, result);
    return library == RSTPY_NUMPY
               ? Py_NewRef(array)
               : PyObject_CallFunction(rstpy_package.finish, "LO", (long long)library, array);
}

static const int64_t *next_result(const int64_t *result) {
    return result + RSTPY_RESULT_SHAPE + result[RSTPY_RESULT_RANK];
}

static PyObject *run_into_new(rstpy_call *call, const rst_cached *cached) {
    const int64_t *note = cached->note, *result = note + RSTPY_RESULTS;
    Py_ssize_t count = note[RSTPY_N_RESULTS];
    for (Py_ssize_t k = 0; k < count; k++, result = next_result(result))
        if (add_result(call, result) < 0)
            return NULL;
    if (run(call, cached) < 0)
        return NULL;
    result = note + RSTPY_RESULTS;
    if (!note[RSTPY_IS_SEQUENCE])
        return finish_result(call, result, 0);
    PyObject *arrays = PyTuple_New(count);
    for (Py_ssize_t k = 0; arrays && k < count; k++, result = next_result(result)) {
        PyObject *array = finish_result(call, result, (size_t)k);
        if (!array || PyTuple_SetItem(arrays, k, array) < 0)
            Py_CLEAR(arrays);
    }
    return arrays;
}

PyObject *rstpy_run(rstpy_call *call, const rst_cached *cached, PyObject *out) {
    if (out == Py_None)
        return run_into_new(call, cached);
    if (may_share_a_file(call) && unify_mappings(call) < 0)
        return NULL;
    return run(call, cached) < 0 ? NULL : Py_NewRef(out);
}

PyObject *rstpy_complete(rstpy_call *call, PyObject *out, PyObject *device) {
    int level;
    const rst_cached *cached =
        rstpy_seal(call, out, device) < 0 ? NULL : rstpy_find_plan(call, &level);
    PyObject *result = cached ? rstpy_run(call, cached, out) : NULL;
    rst_cached_release(cached);
    return result;
}
