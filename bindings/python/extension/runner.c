/* The call path. A runner reads the layouts of its arguments and, if they are those of its last
 * call, runs the same routine with no Python code. Otherwise it asks its _compile() method. */
#include "core.h"

typedef struct runner {
    PyObject base;
    PyObject *names;     /* of the inputs, in order */
    PyObject *signature; /* of the last call, as bytes; or NULL */
    PyObject *routine;   /* for that signature */
} runner;

enum { STACK_OPERANDS = 8 };

/* The operands of one call: the inputs, then the outputs. */
typedef struct call {
    size_t count, capacity, n_words;
    rst_buffer *buffers;
    PyObject **owners;
    int64_t *words; /* the layouts, end to end */
    rst_buffer own_buffers[STACK_OPERANDS];
    PyObject *own_owners[STACK_OPERANDS];
    int64_t own_words[STACK_OPERANDS * RSTPY_LAYOUT_WORDS];
} call;

static void begin(call *c) {
    c->count = c->n_words = 0;
    c->capacity = STACK_OPERANDS;
    c->buffers = c->own_buffers;
    c->owners = c->own_owners;
    c->words = c->own_words;
}

static void free_room(call *c) {
    if (c->words != c->own_words)
        PyMem_Free(c->words);
}

static void end(call *c) {
    for (size_t k = 0; k < c->count; k++)
        Py_DECREF(c->owners[k]);
    free_room(c);
}

static int grow(call *c) {
    size_t capacity = 2 * c->capacity;
    int64_t *words = PyMem_Calloc(capacity, RSTPY_LAYOUT_WORDS * sizeof *c->words +
                                                sizeof *c->buffers + sizeof *c->owners);
    if (!words) {
        PyErr_NoMemory();
        return -1;
    }
    rst_buffer *buffers = (rst_buffer *)(words + capacity * RSTPY_LAYOUT_WORDS);
    memcpy(words, c->words, c->n_words * sizeof *words);
    c->buffers = memcpy(buffers, c->buffers, c->count * sizeof *buffers);
    c->owners = memcpy(buffers + capacity, c->owners, c->count * sizeof *c->owners);
    free_room(c);
    c->words = words;
    c->capacity = capacity;
    return 0;
}

/* Returns the operand's layout. */
static int64_t *add(call *c, PyObject *object, PyObject *name, bool written) {
    if (c->count == c->capacity && grow(c) < 0)
        return NULL;
    int64_t *layout = c->words + c->n_words;
    void *data;
    c->owners[c->count] = rstpy_acquire(object, name, written, &data, layout);
    if (!c->owners[c->count])
        return NULL;
    c->buffers[c->count++] = (rst_buffer){.data = data};
    c->n_words += rstpy_layout_words(layout);
    return layout;
}

/* An output that is exactly an input is planned in its place. */
static int add_output(call *c, size_t n_inputs, PyObject *object) {
    int64_t *layout = add(c, object, rstpy_name.out, true);
    if (!layout)
        return -1;
    size_t bytes = (rstpy_layout_words(layout) - RSTPY_DTYPE) * sizeof *layout;
    const int64_t *input = c->words;
    for (size_t k = 0; k < n_inputs; k++, input += rstpy_layout_words(input)) {
        if (c->buffers[k].data == c->buffers[c->count - 1].data &&
            input[RSTPY_RANK] == layout[RSTPY_RANK] &&
            memcmp(input + RSTPY_DTYPE, layout + RSTPY_DTYPE, bytes) == 0) {
            layout[RSTPY_ALIAS] = (int64_t)k;
            break;
        }
    }
    return 0;
}

static int add_outputs(call *c, PyObject *out) {
    size_t n_inputs = c->count;
    if (!PyTuple_Check(out) && !PyList_Check(out))
        return add_output(c, n_inputs, out);
    PyObject *all = PySequence_Tuple(out);
    if (!all)
        return -1;
    int result = PyTuple_Size(all) ? 0 : -1;
    if (result < 0)
        PyErr_SetString(PyExc_ValueError, "out has no arrays");
    for (Py_ssize_t k = 0; k < PyTuple_Size(all) && result == 0; k++)
        result = add_output(c, n_inputs, PyTuple_GetItem(all, k));
    Py_DECREF(all);
    return result;
}

static int refuse(const runner *self, Py_ssize_t n_positional, PyObject *keywords) {
    PyObject *given = keywords ? PyDict_Keys(keywords) : PyList_New(0);
    if (given)
        PyErr_Format(PyExc_TypeError,
                     "the plan takes the inputs %R, but got %zd by position and the keywords %R",
                     self->names, n_positional, given);
    Py_XDECREF(given);
    return -1;
}

/* Sets `*out` to the argument of that name, or NULL. */
static int read_arguments(const runner *self, PyObject *positional, PyObject *keywords, call *c,
                          PyObject **out) {
    if (!self->names) {
        PyErr_SetString(PyExc_TypeError, "the plan was not initialised");
        return -1;
    }
    Py_ssize_t n_inputs = PyTuple_Size(self->names), n_positional = PyTuple_Size(positional);
    *out = keywords ? PyDict_GetItem(keywords, rstpy_name.out) : NULL;
    Py_ssize_t n_named = keywords ? PyDict_Size(keywords) - (*out != NULL) : 0;
    if (n_positional + n_named != n_inputs)
        return refuse(self, n_positional, keywords);
    for (Py_ssize_t k = 0; k < n_inputs; k++) {
        PyObject *name = PyTuple_GetItem(self->names, k);
        PyObject *input =
            k < n_positional ? PyTuple_GetItem(positional, k) : PyDict_GetItem(keywords, name);
        if (!input)
            return refuse(self, n_positional, keywords);
        if (!add(c, input, name, false))
            return -1;
    }
    if (*out == Py_None)
        *out = NULL;
    return *out ? add_outputs(c, *out) : 0;
}

/* Returns a new reference, as another thread may replace the runner's while this one works. */
static rstpy_routine *routine_for(runner *self, const call *c) {
    Py_ssize_t bytes = (Py_ssize_t)(c->n_words * sizeof *c->words);
    if (self->signature && PyBytes_Size(self->signature) == bytes &&
        memcmp(PyBytes_AsString(self->signature), c->words, bytes) == 0)
        return (rstpy_routine *)Py_NewRef(self->routine);
    PyObject *signature = PyBytes_FromStringAndSize((const char *)c->words, bytes);
    PyObject *routine =
        signature ? PyObject_CallMethodObjArgs(&self->base, rstpy_name.compile, signature, NULL)
                  : NULL;
    if (routine && Py_TYPE(routine) != rstpy_routine_type) {
        PyErr_SetString(PyExc_TypeError, "_compile() gave no routine");
        Py_CLEAR(routine);
    }
    if (!routine) {
        Py_XDECREF(signature);
        return NULL;
    }
    PyObject *old_signature = self->signature, *old_routine = self->routine;
    self->signature = signature;
    self->routine = Py_NewRef(routine);
    Py_XDECREF(old_signature);
    Py_XDECREF(old_routine);
    return (rstpy_routine *)routine;
}

static int run(const rstpy_routine *routine, const call *c) {
    rst_arguments arguments = {sizeof arguments, c->count, c->buffers, 0, NULL};
    PyThreadState *thread = routine->brief ? NULL : PyEval_SaveThread();
    rst_status status = rst_run(routine->queue, routine->plan, &arguments);
    if (thread)
        PyEval_RestoreThread(thread);
    if (status != RST_OK)
        rstpy_raise(status);
    return status == RST_OK ? 0 : -1;
}

static PyObject *add_new_output(const rstpy_routine *routine, call *c, Py_ssize_t k) {
    PyObject *allocator = PyTuple_GetItem(routine->allocators, k);
    PyObject *output = allocator ? PyObject_CallNoArgs(allocator) : NULL;
    if (output && !add(c, output, rstpy_name.out, true))
        Py_CLEAR(output);
    return output;
}

static PyObject *run_into_new(const rstpy_routine *routine, call *c) {
    if (routine->finish == Py_None) {
        PyObject *output = add_new_output(routine, c, 0);
        if (output && run(routine, c) < 0)
            Py_CLEAR(output);
        return output;
    }
    Py_ssize_t count = PyTuple_Size(routine->allocators);
    PyObject *outputs = PyTuple_New(count);
    for (Py_ssize_t k = 0; outputs && k < count; k++) {
        PyObject *output = add_new_output(routine, c, k);
        if (!output || PyTuple_SetItem(outputs, k, output) < 0)
            Py_CLEAR(outputs);
    }
    PyObject *result = outputs && run(routine, c) == 0
                           ? PyObject_CallFunctionObjArgs(routine->finish, outputs, NULL)
                           : NULL;
    Py_XDECREF(outputs);
    return result;
}

static rstpy_routine *prepare(PyObject *self, PyObject *positional, PyObject *keywords, call *c,
                              PyObject **out) {
    begin(c);
    if (read_arguments((runner *)self, positional, keywords, c, out) < 0)
        return NULL;
    return routine_for((runner *)self, c);
}

static PyObject *runner_call(PyObject *self, PyObject *positional, PyObject *keywords) {
    call c;
    PyObject *out, *result = NULL;
    rstpy_routine *routine = prepare(self, positional, keywords, &c, &out);
    if (routine && !out)
        result = run_into_new(routine, &c);
    else if (routine && run(routine, &c) == 0)
        result = Py_NewRef(out);
    Py_XDECREF((PyObject *)routine);
    end(&c);
    return result;
}

static PyObject *runner_prepare(PyObject *self, PyObject *positional, PyObject *keywords) {
    call c;
    PyObject *out;
    rstpy_routine *routine = prepare(self, positional, keywords, &c, &out);
    end(&c);
    return (PyObject *)routine;
}

static int runner_init(PyObject *object, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    runner *self = (runner *)object;
    PyObject *names;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &names))
        return -1;
    if (self->names) {
        PyErr_SetString(PyExc_TypeError, "a plan cannot be initialised twice");
        return -1;
    }
    self->names = Py_NewRef(names);
    return 0;
}

static void runner_dealloc(PyObject *object) {
    runner *self = (runner *)object;
    Py_XDECREF(self->names);
    Py_XDECREF(self->signature);
    Py_XDECREF(self->routine);
    rstpy_free(object);
}

static PyMethodDef methods[] = {
    {"_prepare", (PyCFunction)(void (*)(void))runner_prepare, METH_VARARGS | METH_KEYWORDS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, PyType_GenericNew}, {Py_tp_init, runner_init}, {Py_tp_dealloc, runner_dealloc},
    {Py_tp_call, runner_call},      {Py_tp_methods, methods},  {0},
};

PyType_Spec rstpy_runner_spec = {"restride._core.Runner", sizeof(runner), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
