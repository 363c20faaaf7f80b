/* From Python's values to the operands and steps of a call. */
#include "core.h"

enum { OPERAND_WORDS = sizeof(rstpy_operand) / sizeof(int64_t) };

/* With more inputs than this, an output is compared only with the input in the same place. The
 * library finds any other overlap when the plan runs. */
enum { FEW_INPUTS = 64 };

void rstpy_begin(rstpy_call *call, int access) {
    call->key = RSTPY_WORDS(call->own_key);
    call->steps = RSTPY_WORDS(call->own_steps);
    call->integers = RSTPY_WORDS(call->own_integers);
    call->floats = RSTPY_WORDS(call->own_floats);
    call->operands = RSTPY_WORDS(call->own_operands);
    call->n_steps = call->n_operands = 0;
    call->access = access;
    call->is_drawn = false;
    call->queue = NULL;
    call->kept = NULL;
    call->key.count = RSTPY_LAYOUTS;
    memset(call->own_key, 0, RSTPY_LAYOUTS * sizeof(int64_t));
}

void rstpy_end(rstpy_call *call) {
    for (size_t k = 0; k < call->n_operands; k++) {
        Py_XDECREF(rstpy_operand_at(call, k)->owner);
        Py_DECREF(rstpy_operand_at(call, k)->given);
    }
    Py_XDECREF(call->kept);
    rstpy_words_free(&call->key);
    rstpy_words_free(&call->steps);
    rstpy_words_free(&call->integers);
    rstpy_words_free(&call->floats);
    rstpy_words_free(&call->operands);
}

/* NumPy's float64 and complex128 derive from Python's types, but are not weak. */
static bool is_number(PyObject *object) {
    return !rstpy_is_ndarray(object) &&
           (PyLong_Check(object) ||
            ((PyFloat_Check(object) || PyComplex_Check(object)) &&
             !PyObject_TypeCheck(object, (PyTypeObject *)rstpy_package.generic)));
}

static int read_whole(PyObject *number, PyObject *name, int64_t *value, rst_dtype *dtype) {
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(number, &overflow);
    *dtype = PyBool_Check(number) ? RST_BOOL : overflow ? RST_U64 : RST_I64;
    if (*dtype == RST_BOOL) /* in its first byte, whatever the byte order */
        *value = -*value & 0x0101010101010101;
    if (overflow)
        *value = (int64_t)PyLong_AsUnsignedLongLong(number);
    if (!overflow || !PyErr_Occurred())
        return 0;
    PyErr_Clear();
    return rstpy_refuse(RST_ERROR_LIMIT, "%U does not fit 64 bits", name);
}

static int read_number(rstpy_call *call, PyObject *number, PyObject *name, rstpy_operand *operand,
                       int64_t *layout) {
    rst_dtype dtype = PyComplex_Check(number) ? RST_C128 : RST_F64;
    int64_t value[2];
    bool is_whole = PyLong_Check(number);
    if (!is_whole) {
        double parts[2] = {PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)};
        memcpy(value, parts, sizeof value);
    } else if (read_whole(number, name, value, &dtype) < 0) {
        return -1;
    }
    layout[RSTPY_ROLE] = is_whole ? RSTPY_INTEGER : RSTPY_FLOAT;
    layout[RSTPY_LIBRARY] = RSTPY_NUMPY;
    layout[RSTPY_DTYPE] = (int64_t)dtype;
    layout[RSTPY_RANK] = 0;
    rstpy_words *values = is_whole ? &call->integers : &call->floats;
    operand->value_at = (int64_t)values->count;
    return rstpy_append(values, value, dtype == RST_C128 ? 2 : 1);
}

static int read_operand(rstpy_call *call, PyObject *name, int access, bool numbers,
                        rstpy_operand *operand, int64_t *layout) {
    if (numbers && is_number(operand->given))
        return read_number(call, operand->given, name, operand, layout);
    operand->owner =
        rstpy_acquire(operand->given, name, access | call->access, &operand->data, layout);
    if (!operand->owner || !PyLong_CheckExact(operand->owner))
        return operand->owner ? 0 : -1;
    int result = numbers ? read_number(call, operand->owner, name, operand, layout)
                         : rstpy_refuse(RST_ERROR_TYPE, "%U is an integer, not an array", name);
    Py_CLEAR(operand->owner);
    return result;
}

int rstpy_add_operand(rstpy_call *call, PyObject *object, PyObject *name, int access,
                      bool numbers) {
    size_t at = call->key.count;
    int64_t *layout = rstpy_extend(&call->key, RSTPY_LAYOUT_WORDS);
    rstpy_operand *operand =
        layout ? (rstpy_operand *)rstpy_extend(&call->operands, OPERAND_WORDS) : NULL;
    if (!operand)
        return -1;
    *operand = (rstpy_operand){.given = Py_NewRef(object), .layout_at = (int64_t)at};
    call->n_operands++;
    if (read_operand(call, name, access, numbers, operand, layout) < 0)
        return -1;
    call->key.count = at + rstpy_layout_words(layout);
    return 0;
}

int64_t *rstpy_add_step(rstpy_words *steps, int operation, size_t n_operands, size_t n_integers,
                        const char *bytes, size_t n_bytes) {
    int64_t head[] = {operation, (int64_t)n_operands, (int64_t)n_integers, (int64_t)n_bytes};
    size_t n_words = rstpy_step_words(head);
    int64_t *step = rstpy_extend(steps, n_words);
    if (!step)
        return NULL;
    memcpy(step, head, sizeof head);
    step[n_words - 1] = 0;
    memcpy(step + RSTPY_OPERANDS + n_operands + n_integers, bytes, n_bytes);
    return step + RSTPY_OPERANDS;
}

int rstpy_read_integer(PyObject *object, int64_t *integer) {
    int overflow = 0;
    *integer = object == Py_None ? RST_NONE : PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow || (*integer == RST_NONE && object != Py_None))
        return rstpy_refuse(RST_ERROR_LIMIT, "%R does not fit 64 bits", object);
    return *integer == -1 && PyErr_Occurred() ? -1 : 0;
}

static int64_t *add_worded_step(rstpy_call *call, int operation, size_t n_operands,
                                size_t n_integers, PyObject *words) {
    Py_ssize_t length;
    const char *bytes = PyUnicode_AsUTF8AndSize(words, &length);
    if (!bytes)
        return NULL;
    if (memchr(bytes, 0, (size_t)length)) {
        PyErr_SetString(PyExc_ValueError, "embedded null character");
        return NULL;
    }
    call->n_steps++;
    return rstpy_add_step(&call->steps, operation, n_operands, n_integers, bytes, (size_t)length);
}

static bool is_tuple_of_integers(PyObject *value) {
    if (!PyTuple_Check(value))
        return false;
    for (Py_ssize_t k = 0; k < PyTuple_Size(value); k++) {
        PyObject *item = PyTuple_GetItem(value, k);
        if (PyBool_Check(item) ||
            (!PyLong_Check(item) &&
             !PyObject_TypeCheck(item, (PyTypeObject *)rstpy_package.integer)))
            return false;
    }
    return true;
}

/* Sets `*operand` to what a later step refers to the value by. */
static int add_value(rstpy_call *call, PyObject *name, PyObject *value, int64_t *operand) {
    if (rstpy_is_ndarray(value) || !is_tuple_of_integers(value)) {
        *operand = ~(int64_t)call->n_operands;
        return rstpy_add_operand(call, value, name, RSTPY_READ, true);
    }
    Py_ssize_t count = PyTuple_Size(value);
    int64_t *integers = rstpy_add_step(&call->steps, RSTPY_TUPLE, 0, (size_t)count, "", 0);
    *operand = (int64_t)call->n_steps++;
    for (Py_ssize_t k = 0; integers && k < count; k++)
        if (rstpy_read_integer(PyTuple_GetItem(value, k), &integers[k]) < 0)
            return -1;
    return integers ? 0 : -1;
}

/* Whether an item makes its list or tuple several inputs, and not the elements of one array. */
static bool stands_alone(PyObject *item, bool in_tuple) {
    if (PyList_Check(item) || PyTuple_Check(item))
        return in_tuple;
    return !is_number(item) && !PyUnicode_Check(item) && !PyBytes_Check(item) &&
           !PyObject_TypeCheck(item, (PyTypeObject *)rstpy_package.generic);
}

static bool is_several(PyObject *value) {
    bool is_tuple = PyTuple_Check(value);
    Py_ssize_t count = is_tuple              ? PyTuple_Size(value)
                       : PyList_Check(value) ? PyList_Size(value)
                                             : 0;
    for (Py_ssize_t k = 0; k < count; k++)
        if (stands_alone(is_tuple ? PyTuple_GetItem(value, k) : PyList_GetItem(value, k), is_tuple))
            return true;
    return false;
}

PyObject *rstpy_is_several(PyObject *Py_UNUSED(module), PyObject *value) {
    return PyBool_FromLong(is_several(value));
}

static int add_several(rstpy_call *call, PyObject *name, PyObject *value) {
    PyObject *items = PySequence_Tuple(value);
    if (!items)
        return -1;
    size_t count = (size_t)PyTuple_Size(items);
    int64_t own[16];
    rstpy_words operands = RSTPY_WORDS(own);
    int result = rstpy_extend(&operands, count) ? 0 : -1;
    for (size_t k = 0; k < count && result == 0; k++)
        result = add_value(call, name, PyTuple_GetItem(items, (Py_ssize_t)k), &operands.items[k]);
    int64_t *step = result == 0 ? add_worded_step(call, RSTPY_LIST, count, 1, name) : NULL;
    if (step) {
        memcpy(step, operands.items, count * sizeof *step);
        step[count] = PyTuple_Check(value);
    }
    rstpy_words_free(&operands);
    Py_DECREF(items);
    return step ? 0 : -1;
}

int rstpy_add_named(rstpy_call *call, PyObject *name, PyObject *value) {
    if (!rstpy_is_ndarray(value) && is_several(value))
        return add_several(call, name, value);
    int64_t operand;
    int64_t *step = add_value(call, name, value, &operand) < 0
                        ? NULL
                        : add_worded_step(call, RSTPY_NAME, 1, 0, name);
    if (step)
        *step = operand;
    return step ? 0 : -1;
}

int rstpy_add_text(rstpy_call *call, PyObject *text) {
    if (PyUnicode_Check(text))
        return add_worded_step(call, RSTPY_TEXT, 0, 0, text) ? 0 : -1;
    return rstpy_refuse(RST_ERROR_TYPE, "the expression must be a string, not %R", Py_TYPE(text));
}

/* An output that is exactly an input is planned in its place. */
static int add_output(rstpy_call *call, PyObject *object) {
    size_t place = call->n_operands, n_inputs = rstpy_n_inputs(call);
    if (rstpy_add_operand(call, object, rstpy_out_name, RSTPY_WRITE, false) < 0)
        return -1;
    call->key.items[RSTPY_N_GIVEN]++;
    int64_t *layout = rstpy_layout_at(call, place);
    const char *data = rstpy_operand_at(call, place)->data;
    size_t bytes = (rstpy_layout_words(layout) - RSTPY_DTYPE) * sizeof *layout;
    size_t first = n_inputs > FEW_INPUTS ? place - n_inputs : 0;
    for (size_t k = first; data && k < n_inputs && k < first + FEW_INPUTS; k++) {
        const int64_t *input = rstpy_layout_at(call, k);
        if (rstpy_operand_at(call, k)->data == data && input[RSTPY_RANK] == layout[RSTPY_RANK] &&
            memcmp(input + RSTPY_DTYPE, layout + RSTPY_DTYPE, bytes) == 0) {
            layout[RSTPY_ROLE] = (int64_t)k;
            break;
        }
    }
    return 0;
}

static int add_outputs(rstpy_call *call, PyObject *out) {
    if (rstpy_is_ndarray(out) || (!PyTuple_Check(out) && !PyList_Check(out)))
        return add_output(call, out);
    PyObject *all = PySequence_Tuple(out);
    if (!all)
        return -1;
    int result = PyTuple_Size(all) ? 0 : rstpy_refuse(RST_ERROR_VALUE, "out has no arrays");
    for (Py_ssize_t k = 0; k < PyTuple_Size(all) && result == 0; k++)
        result = add_output(call, PyTuple_GetItem(all, k));
    Py_DECREF(all);
    return result;
}

/* Data on a device brings its own queue, whose context may be another library's. */
static int choose_queue(rstpy_call *call, PyObject *device) {
    if (device != Py_None && !(call->queue = rstpy_queue_for(device)))
        return -1;
    for (size_t k = 0; k < call->n_operands; k++) {
        PyObject *owner = rstpy_operand_at(call, k)->owner;
        rst_queue *own = owner && !rstpy_is_ndarray(owner) ? ((rstpy_view *)owner)->queue : NULL;
        if (own && (call->queue ? rst_queue_device(own) == rst_queue_device(call->queue)
                                : own != rstpy_cpu_queue())) {
            call->queue = own;
            break;
        }
    }
    if (!call->queue)
        call->queue = rstpy_cpu_queue();
    return call->queue ? 0 : -1;
}

int rstpy_seal(rstpy_call *call, PyObject *out, PyObject *device) {
    call->key.items[RSTPY_N_INPUTS] = (int64_t)call->n_operands;
    if ((out != Py_None && add_outputs(call, out) < 0) || choose_queue(call, device) < 0)
        return -1;
    /* The steps' length keeps one level's key from reading as another's. */
    if (rstpy_push(&call->key, (int64_t)call->steps.count) < 0)
        return -1;
    call->steps_at = call->key.count;
    const rstpy_words *lists[RSTPY_N_LEVELS] = {&call->steps, &call->integers, &call->floats};
    for (int level = 0; level < RSTPY_N_LEVELS; level++) {
        if (lists[level]->count &&
            rstpy_append(&call->key, lists[level]->items, lists[level]->count) < 0)
            return -1;
        call->ends[level] = call->key.count;
    }
    return 0;
}
