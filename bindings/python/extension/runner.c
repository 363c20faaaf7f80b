/* The base of Plan. It holds the plan of its last call, whatever passes through the cache. */
#include "core.h"

/* A plan with its key. The GIL guards the count. */
typedef struct held {
    size_t references;
    const rst_cached *cached;
    const rst_queue *queue;
    size_t n_words;
    int64_t words[];
} held;

typedef struct runner {
    PyObject object;
    PyObject *text, *names, *device;
    long long options[3];
    PyObject *forms; /* bytes: the examples' dtypes and shapes; NULL until they are planned */
    rst_plan *explained;
    held *last;
} runner;

static void let_go(held *plan) {
    if (plan && --plan->references == 0) {
        rst_cached_release(plan->cached);
        PyMem_Free(plan);
    }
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

/* Sets `*out` to the argument of that name, or None. */
static int read_arguments(const runner *self, PyObject *positional, PyObject *keywords,
                          rstpy_call *call, PyObject **out) {
    if (!self->names)
        return rstpy_refuse(RST_ERROR_TYPE, "the plan was not initialised");
    Py_ssize_t n_inputs = PyTuple_Size(self->names), n_positional = PyTuple_Size(positional);
    *out = keywords ? PyDict_GetItem(keywords, rstpy_out_name) : NULL;
    Py_ssize_t n_named = keywords ? PyDict_Size(keywords) - (*out != NULL) : 0;
    if (n_positional + n_named != n_inputs)
        return refuse(self, n_positional, keywords);
    for (Py_ssize_t k = 0; k < n_inputs; k++) {
        PyObject *name = PyTuple_GetItem(self->names, k);
        PyObject *input =
            k < n_positional ? PyTuple_GetItem(positional, k) : PyDict_GetItem(keywords, name);
        if (!input)
            return refuse(self, n_positional, keywords);
        if (rstpy_add_named(call, name, input) < 0)
            return -1;
    }
    for (int k = 0; k < 3; k++)
        call->key.items[RSTPY_FLAGS + k] = self->options[k];
    *out = *out ? *out : Py_None;
    return rstpy_add_text(call, self->text) < 0 ? -1 : rstpy_seal(call, *out, self->device);
}

static PyObject *forms_of(const rstpy_call *call) {
    int64_t own[64];
    rstpy_words words = RSTPY_WORDS(own);
    int result = 0;
    for (size_t k = 0; k < rstpy_n_inputs(call) && result == 0; k++) {
        const int64_t *layout = rstpy_layout_at(call, k);
        result = rstpy_append(&words, layout + RSTPY_DTYPE, 2 + (size_t)layout[RSTPY_RANK]);
    }
    PyObject *forms =
        result < 0 ? NULL
                   : PyBytes_FromStringAndSize((char *)words.items, (Py_ssize_t)words.count * 8);
    rstpy_words_free(&words);
    return forms;
}

/* Where the forms differ, the subclass decides whether that is a mistake, and words it. */
static int check_forms(runner *self, const rstpy_call *call, PyObject *positional,
                       PyObject *keywords) {
    PyObject *forms = forms_of(call);
    if (!self->forms) {
        self->forms = forms;
        return forms ? 0 : -1;
    }
    int same = forms ? PyObject_RichCompareBool(forms, self->forms, Py_EQ) : -1;
    Py_XDECREF(forms);
    if (same != 0)
        return same < 0 ? -1 : 0;
    PyObject *none = PyObject_CallMethod(&self->object, "_check", "OO", positional,
                                         keywords ? keywords : Py_None);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static held *hold(const rstpy_call *call) {
    int level;
    const rst_cached *cached = rstpy_find_plan(call, &level);
    if (!cached)
        return NULL;
    size_t n_words = call->ends[level];
    held *plan = PyMem_Malloc(sizeof *plan + n_words * sizeof *plan->words);
    if (!plan) {
        rst_cached_release(cached);
        return (held *)PyErr_NoMemory();
    }
    *plan = (held){1, cached, call->queue, n_words};
    memcpy(plan->words, call->key.items, n_words * sizeof *plan->words);
    return plan;
}

/* Gives a new reference, as another thread may replace the runner's while this one works. */
static held *prepare(runner *self, PyObject *positional, PyObject *keywords, rstpy_call *call,
                     PyObject **out) {
    if (read_arguments(self, positional, keywords, call, out) < 0)
        return NULL;
    held *plan = self->last;
    if (!plan || plan->queue != call->queue || plan->n_words > call->key.count ||
        memcmp(plan->words, call->key.items, plan->n_words * sizeof *plan->words) != 0) {
        if (check_forms(self, call, positional, keywords) < 0 || !(plan = hold(call)))
            return NULL;
        let_go(self->last);
        self->last = plan;
    }
    plan->references++;
    return plan;
}

/* A call that PyTorch must record cannot run here, and goes to the subclass. */
static PyObject *hand_over(PyObject *self, PyObject *positional, PyObject *keywords) {
    if (!PyErr_ExceptionMatches(rstpy_package.recorded))
        return NULL;
    PyErr_Clear();
    return PyObject_CallMethod(self, "_record", "OO", positional, keywords ? keywords : Py_None);
}

static PyObject *runner_call(PyObject *self, PyObject *positional, PyObject *keywords) {
    rstpy_call call;
    PyObject *out;
    rstpy_begin(&call, 0);
    held *plan = prepare((runner *)self, positional, keywords, &call, &out);
    PyObject *result = plan ? rstpy_run(&call, plan->cached, out) : NULL;
    let_go(plan);
    rstpy_end(&call);
    return result ? result : hand_over(self, positional, keywords);
}

static PyObject *runner_prepare(PyObject *object, PyObject *positional, PyObject *keywords) {
    runner *self = (runner *)object;
    rstpy_call call;
    PyObject *out, *results = NULL;
    rstpy_begin(&call, RSTPY_EXAMPLE);
    held *plan = prepare(self, positional, keywords, &call, &out);
    if (plan && (self->explained || (self->explained = rstpy_actual_plan(&call, plan->cached))))
        results = rstpy_describe(&call, plan->cached->note);
    let_go(plan);
    rstpy_end(&call);
    return results;
}

static PyObject *runner_explain(PyObject *self, PyObject *json) {
    return rstpy_explain(((runner *)self)->explained, json == Py_True);
}

static int runner_init(PyObject *object, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    runner *self = (runner *)object;
    PyObject *text, *names, *device;
    if (self->names)
        return rstpy_refuse(RST_ERROR_TYPE, "a plan cannot be initialised twice");
    if (!PyArg_ParseTuple(arguments, "OO!O(LLL)", &text, &PyTuple_Type, &names, &device,
                          &self->options[0], &self->options[1], &self->options[2]))
        return -1;
    self->text = Py_NewRef(text);
    self->names = Py_NewRef(names);
    self->device = Py_NewRef(device);
    return 0;
}

static void runner_dealloc(PyObject *object) {
    runner *self = (runner *)object;
    Py_XDECREF(self->text);
    Py_XDECREF(self->names);
    Py_XDECREF(self->device);
    Py_XDECREF(self->forms);
    rst_plan_release(self->explained);
    let_go(self->last);
    rstpy_free(object);
}

static PyMethodDef methods[] = {
    {"_prepare", (PyCFunction)(void (*)(void))runner_prepare, METH_VARARGS | METH_KEYWORDS, NULL},
    {"_explain", runner_explain, METH_O, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, PyType_GenericNew}, {Py_tp_init, runner_init}, {Py_tp_dealloc, runner_dealloc},
    {Py_tp_call, runner_call},      {Py_tp_methods, methods},  {0},
};

PyType_Spec rstpy_runner_spec = {"restride._core.Runner", sizeof(runner), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
