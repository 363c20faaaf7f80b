/* A call's graph: its inputs, their dtypes, and its steps. */
#include "core.h"

static int define_dtype(rstpy_graph *graph, rst_dtype dtype);

/* `members` has (name, offset, code, shape) for each. */
static int define_members(rstpy_graph *graph, rst_dtype dtype, const char *name,
                          PyObject *members) {
    size_t count = (size_t)PyTuple_Size(members);
    rst_member *list = PyMem_Calloc(count, sizeof *list + RST_MAX_RANK * sizeof(int64_t));
    if (!list) {
        PyErr_NoMemory();
        return -1;
    }
    int result = 0;
    for (size_t k = 0; k < count && result == 0; k++) {
        int64_t *shape = (int64_t *)(list + count) + k * RST_MAX_RANK;
        long long offset, code;
        PyObject *extents;
        if (!PyArg_ParseTuple(PyTuple_GetItem(members, (Py_ssize_t)k), "sLLO", &list[k].name,
                              &offset, &code, &extents)) {
            result = -1;
            break;
        }
        list[k] = (rst_member){list[k].name, offset, code, rstpy_read_axes(extents, shape), shape};
        result = list[k].rank < 0 ? -1 : define_dtype(graph, list[k].dtype);
    }
    if (result == 0)
        result = rstpy_check(rst_define_dtype(graph->graph, dtype, name, count, list));
    PyMem_Free(list);
    return result;
}

/* The library knows the names of dtypes without a tag. */
static int define_dtype(rstpy_graph *graph, rst_dtype dtype) {
    if (!RST_DTYPE_TAG(dtype))
        return 0;
    if (!graph->dtypes && !(graph->dtypes = PySet_New(NULL)))
        return -1;
    PyObject *code = PyLong_FromLongLong((long long)dtype), *details = NULL, *members, *runs;
    int known = code ? PySet_Contains(graph->dtypes, code) : -1;
    if (known == 0 && PySet_Add(graph->dtypes, code) == 0)
        details = PyObject_CallFunctionObjArgs(rstpy_package.describe_dtype, code, NULL);
    const char *name;
    int result = known > 0 ? 0 : -1;
    if (details && PyArg_ParseTuple(details, "sO!O", &name, &PyTuple_Type, &members, &runs))
        result = define_members(graph, dtype, name, members);
    Py_XDECREF(details);
    Py_XDECREF(code);
    return result;
}

static rst_expr *declare(rstpy_graph *graph, const char *name, const int64_t *layout,
                         const int64_t *strides) {
    rst_dtype dtype = (rst_dtype)layout[RSTPY_DTYPE];
    if (define_dtype(graph, dtype) < 0)
        return NULL;
    return rst_input(graph->graph, name, dtype, (int)layout[RSTPY_RANK], layout + RSTPY_AXES,
                     strides);
}

static rst_expr *checked(rst_expr *x) {
    return (x || !PyErr_Occurred()) && rstpy_check(rst_expr_status(x)) == 0 ? x : NULL;
}

rst_expr *rstpy_declare(rstpy_graph *graph, const int64_t *layout) {
    return checked(declare(graph, NULL, layout, NULL));
}

rst_expr *rstpy_checked_step(rstpy_graph *graph, const int64_t *step) {
    return checked(rstpy_take_step(graph, step));
}

int rstpy_open_graph(rstpy_graph *graph, size_t n_inputs, size_t n_steps) {
    *graph = (rstpy_graph){.graph = rst_graph_new(), .n_inputs = n_inputs};
    graph->inputs = PyMem_Calloc(n_inputs + n_steps, sizeof(rst_expr *));
    if (!graph->graph || !graph->inputs) {
        PyErr_NoMemory();
        return -1;
    }
    graph->values = graph->inputs + n_inputs;
    return 0;
}

void rstpy_discard(rstpy_graph *graph) {
    rst_graph_free(graph->graph);
    PyMem_Free(graph->inputs);
    Py_XDECREF(graph->dtypes);
}

/* A number that is a constant is declared as well, so that each level has the same buffers. */
static rst_expr *declare_input(rstpy_graph *graph, size_t k, const char *name, int level) {
    const int64_t *layout = rstpy_layout_at(graph->call, k);
    int64_t role = layout[RSTPY_ROLE];
    const int64_t *strides = layout + RSTPY_AXES + layout[RSTPY_RANK];
    if (role == RSTPY_ARRAY || (role == RSTPY_INTEGER && level == RSTPY_NO_CONSTANTS))
        return declare(graph, name, layout, strides);
    rst_expr *number = declare(graph, NULL, layout, strides);
    if (number && (role == RSTPY_INTEGER || level == RSTPY_ALL_CONSTANTS))
        number = rst_constant(graph->graph, (rst_dtype)layout[RSTPY_DTYPE], 0, NULL,
                              rstpy_value_at(graph->call, k));
    return name ? rst_define(rst_weak(number), name) : rst_weak(number);
}

/* The step that names an input is taken as it is declared, so that messages have the name. */
static const char *name_given(const int64_t *step) {
    bool names_input = step[RSTPY_OPERATION] == RSTPY_NAME && step[RSTPY_OPERANDS] < 0;
    return names_input ? (const char *)(step + RSTPY_OPERANDS + 1) : NULL;
}

static int declare_inputs(rstpy_graph *graph, int level) {
    const rstpy_call *call = graph->call;
    const int64_t *step = call->key.items + call->steps_at, *end = call->key.items + call->ends[0];
    for (size_t k = 0; k < graph->n_inputs; k++) {
        while (step < end && !(name_given(step) && ~step[RSTPY_OPERANDS] >= (int64_t)k))
            step += rstpy_step_words(step);
        bool is_named = step < end && ~step[RSTPY_OPERANDS] == (int64_t)k;
        char own[24];
        const char *name = is_named ? name_given(step) : NULL;
        if (call->is_drawn) {
            (void)snprintf(own, sizeof own, k ? "x%zu" : "x", k);
            name = own;
        }
        graph->inputs[k] = checked(declare_input(graph, k, name, level));
        if (!graph->inputs[k])
            return -1;
    }
    return 0;
}

int rstpy_build(rstpy_graph *graph, const rstpy_call *call, int level) {
    if (rstpy_open_graph(graph, rstpy_n_inputs(call), call->n_steps) < 0)
        return -1;
    graph->call = call;
    if (declare_inputs(graph, level) < 0)
        return -1;
    const int64_t *step = call->key.items + call->steps_at;
    for (size_t k = 0; k < call->n_steps; k++, step += rstpy_step_words(step))
        if (!name_given(step) && !(graph->values[k] = rstpy_checked_step(graph, step)))
            return -1;
    if (!graph->results) { /* the last step, or with no step the only input */
        graph->results = graph->values + call->n_steps - 1;
        graph->n_results = 1;
    }
    return 0;
}
