/* The module's functions that describe one call: text, and einops patterns. */
#include "core.h"

static int add_inputs(rstpy_call *call, PyObject *text, PyObject *inputs) {
    PyObject *name, *value;
    if (!PyDict_Check(inputs))
        return rstpy_refuse(RST_ERROR_TYPE, "the inputs are no dict");
    for (Py_ssize_t at = 0; PyDict_Next(inputs, &at, &name, &value);)
        if (rstpy_add_named(call, name, value) < 0)
            return -1;
    return rstpy_add_text(call, text);
}

static bool has_arguments(Py_ssize_t count, Py_ssize_t wanted) {
    if (count != wanted)
        PyErr_Format(PyExc_TypeError, "%zd arguments are needed, not %zd", wanted, count);
    return count == wanted;
}

/* (text, inputs, out, device) */
PyObject *rstpy_evaluate(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                         Py_ssize_t count) {
    if (!has_arguments(count, 4))
        return NULL;
    rstpy_call call;
    rstpy_begin(&call, 0);
    PyObject *result = add_inputs(&call, arguments[0], arguments[1]) < 0
                           ? NULL
                           : rstpy_complete(&call, arguments[2], arguments[3]);
    rstpy_end(&call);
    return result;
}

/* `wanted` counts arrays, while the step counts numbers too. */
static int add_gradient(rstpy_call *call, PyObject *gradients, PyObject *wanted) {
    size_t n_inputs = call->n_operands, count = (size_t)PyTuple_Size(gradients);
    Py_ssize_t n_wanted = PyTuple_Size(wanted), found = 0, array = 0;
    for (size_t k = 0; k < count; k++)
        if (rstpy_add_operand(call, PyTuple_GetItem(gradients, (Py_ssize_t)k), rstpy_array_name,
                              RSTPY_READ, false) < 0)
            return -1;
    int64_t *step = rstpy_add_step(&call->steps, RSTPY_GRADIENT, count, (size_t)n_wanted, "", 0);
    if (!step)
        return -1;
    call->n_steps++;
    for (size_t k = 0; k < count; k++)
        *step++ = ~(int64_t)(n_inputs + k);
    for (size_t k = 0; k < n_inputs && found < n_wanted; k++)
        if (rstpy_operand_at(call, k)->owner &&
            array++ == PyLong_AsSsize_t(PyTuple_GetItem(wanted, found)))
            step[found++] = (int64_t)k;
    return found == n_wanted ? 0 : rstpy_refuse(RST_ERROR_VALUE, "a wanted array is no input");
}

PyObject *rstpy_operate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *text, *inputs, *device, *gradients = NULL, *wanted = NULL;
    long long options[3];
    if (!PyArg_ParseTuple(arguments, "OOO(LLL)|O!O!", &text, &inputs, &device, &options[0],
                          &options[1], &options[2], &PyTuple_Type, &gradients, &PyTuple_Type,
                          &wanted))
        return NULL;
    rstpy_call call;
    rstpy_begin(&call, 0);
    for (int k = 0; k < 3; k++)
        call.key.items[RSTPY_FLAGS + k] = options[k];
    bool described = add_inputs(&call, text, inputs) == 0 &&
                     (!wanted || add_gradient(&call, gradients, wanted) == 0);
    PyObject *result = described ? rstpy_complete(&call, Py_None, device) : NULL;
    rstpy_end(&call);
    return result;
}

PyObject *rstpy_infer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *text, *inputs;
    if (!PyArg_ParseTuple(arguments, "OO", &text, &inputs))
        return NULL;
    rstpy_call call;
    rstpy_begin(&call, RSTPY_EXAMPLE);
    bool described =
        add_inputs(&call, text, inputs) == 0 && rstpy_seal(&call, Py_None, Py_None) == 0;
    PyObject *found = described ? rstpy_infer_call(&call) : NULL;
    rstpy_end(&call);
    return found;
}

/* 1 if one of the parts is lazy. */
static int add_stack(rstpy_call *call, PyObject *sequence) {
    PyObject *parts = PySequence_Tuple(sequence);
    if (!parts)
        return -1;
    Py_ssize_t count = PyTuple_Size(parts);
    int64_t *step = rstpy_add_step(&call->steps, RSTPY_STACK, (size_t)count, 1, "", 0);
    int result = step ? 0 : -1;
    call->n_steps++;
    for (Py_ssize_t k = 0; k < count && result == 0; k++) {
        PyObject *part = PyTuple_GetItem(parts, k);
        *step++ = ~k;
        if (!rstpy_is_ndarray(part) && PyObject_TypeCheck(part, rstpy_node_type))
            result = 1;
        else
            result = rstpy_add_operand(call, part, rstpy_array_name, RSTPY_READ, false);
    }
    if (result == 0)
        *step = 0;
    Py_DECREF(parts);
    return result;
}

static int append_string(char **end, const char *limit, PyObject *string) {
    Py_ssize_t length;
    const char *bytes = PyUnicode_AsUTF8AndSize(string, &length);
    if (!bytes)
        return -1;
    if (strlen(bytes) != (size_t)length)
        return rstpy_refuse(RST_ERROR_VALUE, "rearrange: embedded null character");
    if (length >= limit - *end)
        return rstpy_refuse(RST_ERROR_LIMIT, "rearrange: the pattern and names are too long");
    *end = stpcpy(*end, bytes) + 1;
    return 0;
}

static int add_pattern(rstpy_call *call, PyObject *pattern, PyObject *sizes) {
    char bytes[16384], *end = bytes;
    PyObject *name, *size;
    if (!PyUnicode_Check(pattern) || !PyDict_Check(sizes))
        return rstpy_refuse(RST_ERROR_TYPE, "rearrange: the pattern must be a string");
    int result = append_string(&end, bytes + sizeof bytes, pattern);
    for (Py_ssize_t at = 0; result == 0 && PyDict_Next(sizes, &at, &name, &size);)
        result = append_string(&end, bytes + sizeof bytes, name);
    int64_t *step = result < 0
                        ? NULL
                        : rstpy_add_step(&call->steps, RSTPY_REARRANGE, 1,
                                         (size_t)PyDict_Size(sizes), bytes, (size_t)(end - bytes));
    if (!step)
        return -1;
    *step++ = call->n_steps++ ? 0 : ~0;
    for (Py_ssize_t at = 0; result == 0 && PyDict_Next(sizes, &at, &name, &size);)
        result = size == Py_None ? rstpy_refuse(RST_ERROR_TYPE, "rearrange: %U is None", name)
                                 : rstpy_read_integer(size, step++);
    return result;
}

/* (x, pattern, sizes, out). Gives NotImplemented for lazy arrays. */
PyObject *rstpy_rearrange(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                          Py_ssize_t count) {
    if (!has_arguments(count, 4))
        return NULL;
    PyObject *x = arguments[0], *result = NULL;
    rstpy_call call;
    rstpy_begin(&call, 0);
    int added = PyList_Check(x) || PyTuple_Check(x) ? add_stack(&call, x)
                : PyObject_TypeCheck(x, rstpy_node_type)
                    ? 1
                    : rstpy_add_operand(&call, x, rstpy_array_name, RSTPY_READ, false);
    if (added > 0)
        result = Py_NewRef(Py_NotImplemented);
    else if (added == 0 && add_pattern(&call, arguments[1], arguments[2]) == 0)
        result = rstpy_complete(&call, arguments[3], Py_None);
    rstpy_end(&call);
    return result;
}

/* (counts, positions): writes each position as often as its count says. The counts are int64 and
 * none is negative. The positions are uint32, with room for their sum and 4 more, so that short
 * runs need no branch. */
PyObject *rstpy_repeated_positions(PyObject *Py_UNUSED(module), PyObject *arguments) {
    enum { BURST = 4 };
    Py_buffer from, to;
    if (!PyArg_ParseTuple(arguments, "y*w*", &from, &to))
        return NULL;
    typedef uint32_t burst __attribute__((vector_size(BURST * sizeof(uint32_t)), aligned(4)));
    const int64_t *counts = from.buf;
    uint32_t *next = to.buf, *end = next + to.len / sizeof *next - BURST;
    for (size_t k = 0, n = from.len / sizeof *counts; k < n; k++) {
        uint64_t count = (uint64_t)counts[k], done = 0;
        if (count > (uint64_t)(end - next))
            break;
        do
            *(burst *)(next + done) = (burst){0} + (uint32_t)k;
        while ((done += BURST) < count);
        next += count;
    }
    PyBuffer_Release(&from);
    PyBuffer_Release(&to);
    return Py_NewRef(Py_None);
}
