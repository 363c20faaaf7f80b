/* From text and layouts to the shapes of the results, and to a plan. */
#include "core.h"

typedef struct parsed {
    rst_graph *graph;
    rst_expr **inputs;
    size_t n_inputs, n_outputs;
    rst_expr *const *outputs;
} parsed;

static int check(rst_status status) {
    if (status != RST_OK)
        rstpy_raise(status);
    return status == RST_OK ? 0 : -1;
}

static int declare(parsed *program, PyObject *input) {
    const char *name;
    long long dtype;
    PyObject *extents, *steps;
    int64_t shape[RST_MAX_RANK], strides[RST_MAX_RANK] = {0};
    if (!PyArg_ParseTuple(input, "sLOO", &name, &dtype, &extents, &steps))
        return -1;
    int rank = rstpy_read_axes(extents, shape);
    if (rank < 0 || rstpy_read_axes(steps, strides) < 0)
        return -1;
    rst_expr *declared = rst_input(program->graph, name, dtype, rank, shape, strides);
    program->inputs[program->n_inputs++] = declared;
    return check(rst_expr_status(declared));
}

static int define(parsed *program, PyObject *definition) {
    const char *name, *text;
    if (!PyArg_ParseTuple(definition, "ss", &name, &text))
        return -1;
    return check(rst_expr_status(rst_define(rst_parse(program->graph, text), name)));
}

/* `source` is (inputs, definitions, text). Whatever this returns, discard() must follow. */
static int parse(parsed *program, PyObject *source) {
    PyObject *inputs, *definitions;
    const char *text;
    *program = (parsed){.graph = rst_graph_new()};
    if (!PyArg_ParseTuple(source, "O!O!s", &PyTuple_Type, &inputs, &PyTuple_Type, &definitions,
                          &text))
        return -1;
    program->inputs = PyMem_Calloc(PyTuple_Size(inputs), sizeof *program->inputs);
    if (!program->inputs) {
        PyErr_NoMemory();
        return -1;
    }
    for (Py_ssize_t k = 0; k < PyTuple_Size(inputs); k++)
        if (declare(program, PyTuple_GetItem(inputs, k)) < 0)
            return -1;
    for (Py_ssize_t k = 0; k < PyTuple_Size(definitions); k++)
        if (define(program, PyTuple_GetItem(definitions, k)) < 0)
            return -1;
    return check(rst_parse_all(program->graph, text, &program->n_outputs, &program->outputs));
}

static void discard(parsed *program) {
    PyMem_Free(program->inputs);
    rst_graph_free(program->graph);
}

static PyObject *describe(const rst_expr *expr) {
    PyObject *shape = PyTuple_New(rst_expr_rank(expr));
    for (int d = 0; shape && d < rst_expr_rank(expr); d++) {
        PyObject *extent = PyLong_FromLongLong(rst_expr_shape(expr)[d]);
        if (!extent || PyTuple_SetItem(shape, d, extent) < 0)
            Py_CLEAR(shape);
    }
    return Py_BuildValue("LN", (long long)rst_expr_dtype(expr), shape);
}

PyObject *rstpy_infer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    parsed program;
    PyObject *results = parse(&program, arguments) < 0 ? NULL : PyTuple_New(program.n_outputs);
    for (size_t k = 0; results && k < program.n_outputs; k++) {
        PyObject *result = describe(program.outputs[k]);
        if (!result || PyTuple_SetItem(results, k, result) < 0)
            Py_CLEAR(results);
    }
    discard(&program);
    return results;
}

/* `destination` is (alias, strides). */
static int read_destination(const parsed *program, PyObject *destination, rst_output *output,
                            int64_t strides[RST_MAX_RANK]) {
    Py_ssize_t alias;
    PyObject *steps;
    if (!destination || !PyArg_ParseTuple(destination, "nO", &alias, &steps))
        return -1;
    if ((size_t)alias < program->n_inputs)
        output->alias = program->inputs[alias];
    else
        output->strides = strides;
    return rstpy_read_axes(steps, strides);
}

/* With no destinations, the outputs are dense. */
static int make_plan(rstpy_routine *routine, const parsed *program, PyObject *destinations,
                     const rst_plan_options *options) {
    size_t count = program->n_outputs, given = PyTuple_Size(destinations) ? count : 0;
    rst_output *outputs = PyMem_Calloc(count, sizeof *outputs);
    int64_t(*strides)[RST_MAX_RANK] = PyMem_Calloc(given, sizeof *strides);
    if (!outputs || !strides)
        PyErr_NoMemory();
    for (size_t k = 0; k < count && !PyErr_Occurred(); k++) {
        outputs[k].expr = program->outputs[k];
        if (given)
            read_destination(program, PyTuple_GetItem(destinations, k), &outputs[k], strides[k]);
    }
    int result = PyErr_Occurred() ? -1
                                  : check(rst_plan_create(NULL, rst_queue_device(routine->queue),
                                                          count, outputs, options, &routine->plan));
    PyMem_Free(outputs);
    PyMem_Free(strides);
    return result;
}

static PyObject *routine_new(PyTypeObject *type, PyObject *arguments,
                             PyObject *Py_UNUSED(keywords)) {
    PyObject *source, *destinations, *allocators, *finish;
    rst_queue *queue;
    unsigned flags;
    int threads, brief;
    if (!PyArg_ParseTuple(arguments, "O!O!O&IiO!Op", &PyTuple_Type, &source, &PyTuple_Type,
                          &destinations, rstpy_as_queue, &queue, &flags, &threads, &PyTuple_Type,
                          &allocators, &finish, &brief))
        return NULL;
    rstpy_routine *routine = (rstpy_routine *)PyType_GenericAlloc(type, 0);
    if (!routine)
        return NULL;
    routine->queue = rst_queue_retain(queue);
    routine->allocators = Py_NewRef(allocators);
    routine->finish = Py_NewRef(finish);
    parsed program;
    rst_plan_options options = {sizeof options, flags, threads};
    if (parse(&program, source) < 0 || make_plan(routine, &program, destinations, &options) < 0)
        Py_CLEAR(routine);
    else
        routine->brief = brief && !rst_plan_get_info(routine->plan)->temporary_bytes;
    discard(&program);
    return (PyObject *)routine;
}

static void routine_dealloc(PyObject *self) {
    rstpy_routine *routine = (rstpy_routine *)self;
    rst_plan_release(routine->plan);
    rst_queue_release(routine->queue);
    Py_DECREF(routine->allocators);
    Py_DECREF(routine->finish);
    rstpy_free(self);
}

static PyObject *routine_explain(PyObject *self, PyObject *json) {
    char *text;
    rst_status status = rst_plan_explain(
        ((rstpy_routine *)self)->plan, json == Py_True ? RST_FORMAT_JSON : RST_FORMAT_TEXT, &text);
    if (status != RST_OK)
        return rstpy_raise(status);
    PyObject *result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    free(text);
    return result;
}

static PyMethodDef methods[] = {{"explain", routine_explain, METH_O, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, routine_new}, {Py_tp_dealloc, routine_dealloc}, {Py_tp_methods, methods}, {0}};

PyType_Spec rstpy_routine_spec = {"restride._core.Routine", sizeof(rstpy_routine), 0,
                                  Py_TPFLAGS_DEFAULT, slots};
