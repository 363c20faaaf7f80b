/* The base of LazyArray: a node of a graph whose leaves are arrays and Python's numbers.
 *
 * A library's graph is for one thread and only grows, and two of them cannot be joined. So nodes
 * keep their own links, and a library's graph is built from them when a plan is needed. */
#include "core.h"

#include <restride/draw.h>

typedef struct node {
    PyObject object;
    PyObject *operands; /* a tuple of nodes, arrays and numbers; a leaf has its array */
    int64_t *layout;    /* without strides */
    int64_t *step;      /* in the same block, without its operands; NULL for a leaf */
    size_t walk;        /* the latest that came here, and the operand that it made of this node */
    int64_t place;
} node;

static node *as_node(PyObject *object) {
    bool is_node = !rstpy_is_ndarray(object) && PyObject_TypeCheck(object, rstpy_node_type);
    return is_node ? (node *)object : NULL;
}

static PyObject *new_node(PyObject *type, PyObject *operands, const int64_t *layout,
                          const rstpy_words *step) {
    size_t n_layout = RSTPY_AXES + (size_t)layout[RSTPY_RANK], n_step = step ? step->count : 0;
    node *self = (node *)PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (!self)
        return NULL;
    self->operands = Py_NewRef(operands);
    self->layout = PyMem_Malloc((n_layout + n_step) * sizeof *layout);
    if (!self->layout) {
        Py_DECREF(&self->object);
        return PyErr_NoMemory();
    }
    memcpy(self->layout, layout, n_layout * sizeof *layout);
    if (step)
        self->step = memcpy(self->layout + n_layout, step->items, n_step * sizeof *layout);
    return &self->object;
}

static PyObject *node_leaf(PyObject *type, PyObject *array) {
    rstpy_call call;
    rstpy_begin(&call, RSTPY_EXAMPLE);
    bool is_array = rstpy_add_operand(&call, array, rstpy_array_name, RSTPY_READ, false) == 0;
    PyObject *operands = is_array ? PyTuple_Pack(1, array) : NULL;
    PyObject *self = operands ? new_node(type, operands, rstpy_layout_at(&call, 0), NULL) : NULL;
    Py_XDECREF(operands);
    rstpy_end(&call);
    return self;
}

/* What stands for the operands of one step while its shape and dtype are found. */
typedef struct stand_ins {
    rstpy_graph graph;
    int64_t latest[RSTPY_LAYOUT_WORDS];
    rst_expr *declared; /* for the latest layout, which the many parts of a join often share */
    int64_t library;    /* of the result; -1 until an operand has one */
    bool computes;
} stand_ins;

static rst_expr *stand_in_for_layout(stand_ins *all, const int64_t *layout) {
    if (all->library < 0 || (all->computes && all->library == RSTPY_NUMPY))
        all->library = layout[RSTPY_LIBRARY];
    size_t bytes = (2 + (size_t)layout[RSTPY_RANK]) * sizeof *layout;
    if (!all->declared || memcmp(all->latest, layout + RSTPY_DTYPE, bytes) != 0) {
        memcpy(all->latest, layout + RSTPY_DTYPE, bytes);
        all->declared = rstpy_declare(&all->graph, layout);
    }
    return all->declared;
}

static rst_expr *stand_in(stand_ins *all, PyObject *operand) {
    if (as_node(operand))
        return stand_in_for_layout(all, as_node(operand)->layout);
    rstpy_call call;
    rstpy_begin(&call, RSTPY_EXAMPLE);
    rst_expr *x = NULL;
    if (rstpy_add_operand(&call, operand, rstpy_array_name, RSTPY_READ, all->computes) == 0) {
        const int64_t *layout = rstpy_layout_at(&call, 0);
        const int64_t *value = call.floats.count ? call.floats.items : call.integers.items;
        if (layout[RSTPY_ROLE] == RSTPY_ARRAY)
            x = stand_in_for_layout(all, layout);
        else if (!(x = rst_weak(rst_constant(all->graph.graph, (rst_dtype)layout[RSTPY_DTYPE], 0,
                                             NULL, value))))
            PyErr_NoMemory();
    }
    rstpy_end(&call);
    return x;
}

/* Sets the layout of a step's result. A mistake in the step is raised now. */
static int infer(PyObject *operands, int64_t *step, int64_t *layout) {
    size_t count = (size_t)PyTuple_Size(operands);
    stand_ins all = {.library = -1, .computes = step[RSTPY_OPERATION] >= RSTPY_UNARY};
    int result = rstpy_open_graph(&all.graph, count, 0);
    for (size_t k = 0; k < count && result == 0; k++) {
        step[RSTPY_OPERANDS + k] = ~(int64_t)k;
        all.graph.inputs[k] = stand_in(&all, PyTuple_GetItem(operands, (Py_ssize_t)k));
        result = all.graph.inputs[k] ? 0 : -1;
    }
    const rst_expr *x = result == 0 ? rstpy_checked_step(&all.graph, step) : NULL;
    if (x) {
        layout[RSTPY_ROLE] = RSTPY_ARRAY;
        layout[RSTPY_LIBRARY] = all.library;
        layout[RSTPY_DTYPE] = (int64_t)rst_expr_dtype(x);
        layout[RSTPY_RANK] = rst_expr_rank(x);
        for (int d = 0; d < rst_expr_rank(x); d++)
            layout[RSTPY_AXES + d] = rst_expr_shape(x)[d];
    }
    rstpy_discard(&all.graph);
    return x ? 0 : -1;
}

static PyObject *node_apply(PyObject *type, PyObject *arguments) {
    int operation;
    PyObject *operands, *integers, *data;
    if (!PyArg_ParseTuple(arguments, "iO!O!S", &operation, &PyTuple_Type, &operands, &PyTuple_Type,
                          &integers, &data))
        return NULL;
    Py_ssize_t n_operands = PyTuple_Size(operands), count = PyTuple_Size(integers);
    int64_t own[64], layout[RSTPY_LAYOUT_WORDS];
    rstpy_words step = RSTPY_WORDS(own);
    int64_t *words = rstpy_add_step(&step, operation, (size_t)n_operands, (size_t)count,
                                    PyBytes_AsString(data), (size_t)PyBytes_Size(data));
    int result = words ? 0 : -1;
    for (Py_ssize_t k = 0; k < count && result == 0; k++)
        result = rstpy_read_integer(PyTuple_GetItem(integers, k), &words[n_operands + k]);
    PyObject *self = result < 0 || infer(operands, step.items, layout) < 0
                         ? NULL
                         : new_node(type, operands, layout, &step);
    rstpy_words_free(&step);
    return self;
}

/* Making a call of a graph. No Python code runs meanwhile, so no other walk can start. */
typedef struct walk {
    size_t number;
    rstpy_call *call;
    rstpy_words pending; /* nodes, each with the number of its operands that have been seen */
    rstpy_words sources; /* arrays and numbers, each with whether it may be a number */
} walk;

static int add_source(walk *w, PyObject *source, bool computes, int64_t *place) {
    *place = ~(int64_t)(w->sources.count / 2);
    return rstpy_append(&w->sources, (int64_t[]){(intptr_t)source, computes}, 2);
}

/* All the nodes among the operands have their places. */
static int add_node(walk *w, node *self) {
    self->walk = w->number;
    if (!self->step)
        return add_source(w, PyTuple_GetItem(self->operands, 0), false, &self->place);
    size_t at = w->call->steps.count + RSTPY_OPERANDS;
    if (rstpy_append(&w->call->steps, self->step, rstpy_step_words(self->step)) < 0)
        return -1;
    self->place = (int64_t)w->call->n_steps++;
    int64_t *places = w->call->steps.items + at;
    bool computes = self->step[RSTPY_OPERATION] >= RSTPY_UNARY;
    for (Py_ssize_t k = 0; k < self->step[RSTPY_N_OPERANDS]; k++) {
        PyObject *operand = PyTuple_GetItem(self->operands, k);
        if (as_node(operand))
            places[k] = as_node(operand)->place;
        else if (add_source(w, operand, computes, &places[k]) < 0)
            return -1;
    }
    return 0;
}

/* A node is added once however often it is used, and a chain may have any length. */
static int add_nodes(walk *w, node *last) {
    int result = rstpy_append(&w->pending, (int64_t[]){(intptr_t)last, 0}, 2);
    while (result == 0 && w->pending.count) {
        int64_t *top = w->pending.items + w->pending.count - 2;
        node *self = (node *)(intptr_t)top[0], *next = NULL;
        while (self->step && top[1] < self->step[RSTPY_N_OPERANDS] && !next) {
            next = as_node(PyTuple_GetItem(self->operands, top[1]++));
            if (next && next->walk == w->number)
                next = NULL;
        }
        if (next) {
            result = rstpy_append(&w->pending, (int64_t[]){(intptr_t)next, 0}, 2);
        } else {
            w->pending.count -= 2;
            result = add_node(w, self);
        }
    }
    return result;
}

static int describe(PyObject *last, rstpy_call *call) {
    static size_t walks;
    int64_t own[2][32];
    walk w = {++walks, call, RSTPY_WORDS(own[0]), RSTPY_WORDS(own[1])};
    int result = add_nodes(&w, (node *)last);
    for (size_t k = 0; k < w.sources.count && result == 0; k += 2)
        result = rstpy_add_operand(call, (PyObject *)(intptr_t)w.sources.items[k], rstpy_array_name,
                                   RSTPY_READ, w.sources.items[k + 1]);
    rstpy_words_free(&w.pending);
    rstpy_words_free(&w.sources);
    return result;
}

static PyObject *node_run(PyObject *self, PyObject *arguments) {
    PyObject *out, *device;
    if (!PyArg_ParseTuple(arguments, "OO", &out, &device))
        return NULL;
    rstpy_call call;
    rstpy_begin(&call, 0);
    PyObject *result = describe(self, &call) < 0 ? NULL : rstpy_complete(&call, out, device);
    rstpy_end(&call);
    return result;
}

static PyObject *node_explain(PyObject *self, PyObject *arguments) {
    PyObject *device;
    int json, level;
    if (!PyArg_ParseTuple(arguments, "Op", &device, &json))
        return NULL;
    rstpy_call call;
    rstpy_begin(&call, RSTPY_EXAMPLE);
    bool is_sealed = describe(self, &call) == 0 && rstpy_seal(&call, Py_None, device) == 0;
    const rst_cached *cached = is_sealed ? rstpy_find_plan(&call, &level) : NULL;
    PyObject *text = cached ? rstpy_explain(cached->plan, json) : NULL;
    rst_cached_release(cached);
    rstpy_end(&call);
    return text;
}

static PyObject *draw(const rstpy_graph *graph) {
    rst_buffer *buffers = PyMem_Calloc(graph->n_inputs, sizeof *buffers);
    if (!buffers)
        return PyErr_NoMemory();
    for (size_t k = 0; k < graph->n_inputs; k++) {
        const rstpy_operand *input = rstpy_operand_at(graph->call, k);
        if (input->owner &&
            (rstpy_is_ndarray(input->owner) || !((rstpy_view *)input->owner)->queue))
            buffers[k].data = input->data;
    }
    char *text = NULL;
    rst_status status = rst_draw(1, graph->results, buffers, RST_PICTURE_SVG, &text);
    PyObject *picture = status == RST_OK ? rstpy_decode(text) : Py_NewRef(Py_None);
    free(text);
    PyMem_Free(buffers);
    return picture;
}

/* For Jupyter. None if it cannot be drawn. */
static PyObject *node_repr_svg(PyObject *self, PyObject *Py_UNUSED(unused)) {
    rstpy_call call;
    rstpy_graph graph = {0};
    rstpy_begin(&call, RSTPY_EXAMPLE);
    call.is_drawn = true;
    bool is_built = describe(self, &call) == 0 && rstpy_seal(&call, Py_None, Py_None) == 0 &&
                    rstpy_build(&graph, &call, RSTPY_ALL_CONSTANTS) == 0;
    PyObject *picture = is_built ? draw(&graph) : NULL;
    rstpy_discard(&graph);
    rstpy_end(&call);
    return picture;
}

/* The arguments of _apply(), or for a leaf None and its operands. */
static PyObject *node_parts(PyObject *object, PyObject *Py_UNUSED(unused)) {
    const node *self = (node *)object;
    const int64_t *step = self->step;
    if (!step)
        return Py_BuildValue("OO()y", Py_None, self->operands, "");
    const int64_t *integers = step + RSTPY_OPERANDS + step[RSTPY_N_OPERANDS];
    return Py_BuildValue(
        "LONN", (long long)step[RSTPY_OPERATION], self->operands,
        rstpy_axes_tuple(step[RSTPY_N_INTEGERS], integers),
        PyBytes_FromStringAndSize((const char *)(integers + step[RSTPY_N_INTEGERS]),
                                  (Py_ssize_t)step[RSTPY_N_BYTES]));
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    const int64_t *layout = ((node *)self)->layout;
    return rstpy_axes_tuple(layout[RSTPY_RANK], layout + RSTPY_AXES);
}

static PyObject *get_word(PyObject *self, void *word) {
    return PyLong_FromLongLong(((node *)self)->layout[(intptr_t)word]);
}

static int node_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((node *)self)->operands);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

/* Python frees nested tuples without recursion, and so a chain of any length. */
static void node_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(((node *)self)->operands);
    PyMem_Free(((node *)self)->layout);
    rstpy_free(self);
}

static PyMethodDef methods[] = {
    {"_leaf", node_leaf, METH_O | METH_CLASS, NULL},
    {"_apply", node_apply, METH_VARARGS | METH_CLASS, NULL},
    {"_run", node_run, METH_VARARGS, NULL},
    {"_explain", node_explain, METH_VARARGS, NULL},
    {"_repr_svg_", node_repr_svg, METH_NOARGS, NULL},
    {"_parts", node_parts, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef attributes[] = {
    {"shape", get_shape, NULL, NULL, NULL},
    {"ndim", get_word, NULL, NULL, (void *)RSTPY_RANK},
    {"_code", get_word, NULL, NULL, (void *)RSTPY_DTYPE},
    {"_library", get_word, NULL, NULL, (void *)RSTPY_LIBRARY},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_traverse, node_traverse},
    {Py_tp_dealloc, node_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, attributes},
    {0},
};

PyType_Spec rstpy_node_spec = {"restride._core.Node", sizeof(node), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
                                   Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               slots};
