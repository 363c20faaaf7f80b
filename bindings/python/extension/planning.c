/* Finding a call's plan in the library's cache, or making it. */
#include "core.h"

/* Calls whose operands total less keep the GIL. They take a microsecond or so, and taking the GIL
 * back from a busy thread takes up to 5 ms. */
enum { BRIEF_BYTES = 16384 };

static const char owner;

static rst_cache_key key_of(const rstpy_call *call, int level) {
    return (rst_cache_key){call->queue, &owner, call->key.items,
                           call->ends[level] * sizeof(int64_t)};
}

static bool is_new_level(const rstpy_call *call, int level) {
    return level == 0 || call->ends[level] > call->ends[level - 1];
}

static int note_results(const rstpy_graph *graph, rstpy_words *note, bool *strong) {
    int64_t own[8];
    rstpy_words sources = RSTPY_WORDS(own);
    int64_t head[RSTPY_RESULTS] = {
        [RSTPY_IS_SEQUENCE] = graph->is_sequence, [RSTPY_N_RESULTS] = (int64_t)graph->n_results};
    note->count = 0;
    int result = rstpy_extend(&sources, graph->n_results) ? 0 : -1;
    if (result == 0 && (rstpy_trace(graph, sources.items, strong) < 0 ||
                        rstpy_append(note, head, RSTPY_RESULTS) < 0))
        result = -1;
    for (size_t k = 0; k < graph->n_results && result == 0; k++) {
        const rst_expr *x = graph->results[k];
        int64_t words[] = {sources.items[k], (int64_t)rst_expr_dtype(x), rst_expr_rank(x)};
        if (rstpy_append(note, words, RSTPY_RESULT_SHAPE) < 0 ||
            rstpy_append(note, rst_expr_shape(x), (size_t)rst_expr_rank(x)) < 0)
            result = -1;
    }
    rstpy_words_free(&sources);
    return result;
}

/* Builds the graph with as few constants as its text allows, and starts the note. */
static int build(rstpy_graph *graph, const rstpy_call *call, rstpy_words *note, int *level) {
    int last = RSTPY_ALL_CONSTANTS;
    while (!is_new_level(call, last))
        last--;
    for (*level = 0;; ++*level) {
        if (!is_new_level(call, *level))
            continue;
        bool strong = false;
        int result = rstpy_build(graph, call, *level) < 0 ? -1 : note_results(graph, note, &strong);
        if (*level == last || (result == 0 && !strong) ||
            (result < 0 && (!PyErr_ExceptionMatches(PyExc_Exception) ||
                            PyErr_ExceptionMatches(PyExc_MemoryError))))
            return result;
        PyErr_Clear();
        rstpy_discard(graph);
    }
}

static PyObject *details_of(int64_t code) {
    return PyObject_CallFunction(rstpy_package.describe_dtype, "L", (long long)code);
}

static int refuse_output(const rstpy_graph *graph, size_t k, const int64_t *layout) {
    const rst_expr *result = graph->results[k];
    PyObject *name =
        graph->n_results > 1 ? PyUnicode_FromFormat("out[%zu]", k) : Py_NewRef(rstpy_out_name);
    PyObject *given = rstpy_axes_tuple(layout[RSTPY_RANK], layout + RSTPY_AXES);
    PyObject *wanted = rstpy_axes_tuple(rst_expr_rank(result), rst_expr_shape(result));
    int differs = name && given && wanted ? PyObject_RichCompareBool(given, wanted, Py_NE) : -1;
    if (differs > 0)
        PyErr_Format(PyExc_ValueError, "%U has shape %R, but the result has %R", name, given,
                     wanted);
    Py_XDECREF(given);
    Py_XDECREF(wanted);
    given = differs == 0 ? details_of(layout[RSTPY_DTYPE]) : NULL;
    wanted = given ? details_of((int64_t)rst_expr_dtype(result)) : NULL;
    if (wanted)
        PyErr_Format(PyExc_TypeError,
                     "%U has dtype %S, but the result has %S: convert it with astype", name,
                     PyTuple_GetItem(given, 0), PyTuple_GetItem(wanted, 0));
    Py_XDECREF(given);
    Py_XDECREF(wanted);
    Py_XDECREF(name);
    return -1;
}

/* An output as words: its expression, its alias, and where in `strides` its own are, or -1. */
typedef struct destinations {
    rstpy_words outputs, strides, parts;
    bool has_gaps;
} destinations;

enum { OUTPUT_WORDS = 3 };

static int add_destination(destinations *to, rst_expr *x, rst_expr *alias, const int64_t *layout,
                           size_t place, int64_t offset) {
    int64_t output[] = {(intptr_t)x, (intptr_t)alias,
                        layout && !alias ? (int64_t)to->strides.count : -1};
    if (rstpy_append(&to->outputs, output, OUTPUT_WORDS) < 0)
        return -1;
    if (!layout)
        return 0;
    size_t rank = (size_t)layout[RSTPY_RANK];
    if (rstpy_append(&to->strides, layout + RSTPY_AXES + rank, rank) < 0 ||
        rstpy_push(&to->strides, 1) < 0) /* for an axis of bytes */
        return -1;
    return rstpy_append(&to->parts, (int64_t[]){(int64_t)place, offset}, 2);
}

/* The bytes between a record's fields may be another array's, so each run of fields is written as
 * an output of its own. `runs` has (start, stop) for each. */
static int add_runs(destinations *to, rst_expr *x, const int64_t *layout, size_t place,
                    PyObject *runs) {
    rst_expr *bytes = rst_reinterpret(rst_new_axis(x, -1), RST_U8);
    to->has_gaps = true;
    for (Py_ssize_t k = 0; k < PyTuple_Size(runs); k++) {
        long long start, stop;
        if (!PyArg_ParseTuple(PyTuple_GetItem(runs, k), "LL", &start, &stop) ||
            add_destination(to, rst_slice(bytes, -1, start, stop, 1), NULL, layout, place, start) <
                0)
            return -1;
    }
    return 0;
}

static int add_given(destinations *to, const rstpy_graph *graph, size_t k) {
    const int64_t *layout = rstpy_layout_at(graph->call, graph->n_inputs + k);
    rst_expr *x = graph->results[k];
    rst_dtype dtype = (rst_dtype)layout[RSTPY_DTYPE];
    int rank = rst_expr_rank(x);
    if (dtype != rst_expr_dtype(x) || layout[RSTPY_RANK] != rank ||
        (rank && memcmp(layout + RSTPY_AXES, rst_expr_shape(x), rank * sizeof *layout) != 0))
        return refuse_output(graph, k, layout);
    rst_expr *alias = layout[RSTPY_ROLE] >= 0 ? graph->inputs[layout[RSTPY_ROLE]] : NULL;
    if (!RST_DTYPE_TAG(dtype))
        return add_destination(to, x, alias, layout, k, 0);
    PyObject *details = details_of(layout[RSTPY_DTYPE]);
    PyObject *runs = details ? PyTuple_GetItem(details, 2) : NULL;
    int result = !runs             ? -1
                 : runs == Py_None ? add_destination(to, x, alias, layout, k, 0)
                                   : add_runs(to, x, layout, k, runs);
    Py_XDECREF(details);
    return result;
}

static int list_destinations(destinations *to, const rstpy_graph *graph) {
    size_t n_given = (size_t)graph->call->key.items[RSTPY_N_GIVEN];
    if (n_given && n_given != graph->n_results)
        return rstpy_refuse(RST_ERROR_VALUE, "the expression gives %zu arrays, but out has %zu",
                            graph->n_results, n_given);
    for (size_t k = 0; k < graph->n_results; k++)
        if ((n_given ? add_given(to, graph, k)
                     : add_destination(to, graph->results[k], NULL, NULL, k, 0)) < 0)
            return -1;
    return 0;
}

static int create_plan(const rstpy_call *call, const destinations *to, rst_plan **plan) {
    size_t count = to->outputs.count / OUTPUT_WORDS;
    rst_output *outputs = PyMem_Calloc(count, sizeof *outputs);
    if (!outputs) {
        PyErr_NoMemory();
        return -1;
    }
    for (size_t k = 0; k < count; k++) {
        const int64_t *words = to->outputs.items + k * OUTPUT_WORDS;
        outputs[k].expr = (rst_expr *)(intptr_t)words[0];
        outputs[k].alias = (rst_expr *)(intptr_t)words[1];
        outputs[k].strides = words[2] < 0 ? NULL : to->strides.items + words[2];
    }
    const int64_t *head = call->key.items;
    rst_plan_options options = {sizeof options, (uint64_t)head[RSTPY_FLAGS],
                                (int)head[RSTPY_THREADS], (uint64_t)head[RSTPY_BUDGET]};
    rst_status status =
        rst_plan_create(rst_queue_context(call->queue), rst_queue_device(call->queue), count,
                        outputs, &options, plan);
    PyMem_Free(outputs);
    return rstpy_check(status);
}

static double bytes_of(const rst_expr *x) {
    double bytes = (double)RST_DTYPE_SIZE(rst_expr_dtype(x));
    for (int d = 0; d < rst_expr_rank(x); d++)
        bytes *= (double)rst_expr_shape(x)[d];
    return bytes;
}

static bool is_brief(const rstpy_graph *graph, const rst_plan *plan) {
    double bytes = 0;
    for (size_t k = 0; k < graph->n_inputs && bytes < BRIEF_BYTES; k++)
        bytes += bytes_of(graph->inputs[k]);
    for (size_t k = 0; k < graph->n_results && bytes < BRIEF_BYTES; k++)
        bytes += bytes_of(graph->results[k]);
    return bytes < BRIEF_BYTES && !rst_plan_get_info(plan)->temporary_bytes &&
           rst_device_get_info(rst_queue_device(graph->call->queue))->isa[0];
}

static const rst_cached *make_plan(const rstpy_call *call, int *level) {
    int64_t own[4][48];
    rstpy_words note = RSTPY_WORDS(own[0]);
    destinations to = {RSTPY_WORDS(own[1]), RSTPY_WORDS(own[2]), RSTPY_WORDS(own[3]), false};
    rstpy_graph graph;
    rst_plan *plan = NULL;
    const rst_cached *cached = NULL;
    if (build(&graph, call, &note, level) == 0 && list_destinations(&to, &graph) == 0 &&
        create_plan(call, &to, &plan) == 0 &&
        (!to.has_gaps || rstpy_append(&note, to.parts.items, to.parts.count) == 0)) {
        note.items[RSTPY_IS_BRIEF] = is_brief(&graph, plan);
        note.items[RSTPY_N_PARTS] = to.has_gaps ? (int64_t)to.parts.count / 2 : 0;
        rst_cache_key key = key_of(call, *level);
        rstpy_check(rst_cache_add(&key, plan, note.items, note.count * sizeof(int64_t), &cached));
    }
    rst_plan_release(plan);
    rstpy_discard(&graph);
    rstpy_words_free(&note);
    rstpy_words_free(&to.outputs);
    rstpy_words_free(&to.strides);
    rstpy_words_free(&to.parts);
    return cached;
}

const rst_cached *rstpy_find_plan(const rstpy_call *call, int *level) {
    for (*level = 0; *level < RSTPY_N_LEVELS; ++*level) {
        rst_cache_key key = key_of(call, *level);
        const rst_cached *cached = is_new_level(call, *level) ? rst_cache_find(&key) : NULL;
        if (cached)
            return cached;
    }
    return make_plan(call, level);
}

PyObject *rstpy_describe(const rstpy_call *call, const int64_t *note) {
    PyObject *results = PyTuple_New(note[RSTPY_N_RESULTS]);
    const int64_t *words = note + RSTPY_RESULTS;
    for (Py_ssize_t k = 0; results && k < note[RSTPY_N_RESULTS]; k++) {
        int64_t source = words[RSTPY_SOURCE], rank = words[RSTPY_RESULT_RANK];
        int64_t library =
            source < 0 ? RSTPY_NUMPY : rstpy_layout_at(call, (size_t)source)[RSTPY_LIBRARY];
        PyObject *result =
            Py_BuildValue("LNL", (long long)words[RSTPY_RESULT_DTYPE],
                          rstpy_axes_tuple(rank, words + RSTPY_RESULT_SHAPE), (long long)library);
        if (!result || PyTuple_SetItem(results, k, result) < 0)
            Py_CLEAR(results);
        words += RSTPY_RESULT_SHAPE + rank;
    }
    return Py_BuildValue("NO", results, note[RSTPY_IS_SEQUENCE] ? Py_True : Py_False);
}

PyObject *rstpy_infer_call(const rstpy_call *call) {
    int64_t own[48];
    rstpy_words note = RSTPY_WORDS(own);
    rstpy_graph graph;
    int level;
    PyObject *found =
        build(&graph, call, &note, &level) < 0 ? NULL : rstpy_describe(call, note.items);
    rstpy_discard(&graph);
    rstpy_words_free(&note);
    return found;
}

PyObject *rstpy_explain(const rst_plan *plan, bool json) {
    char *text;
    if (rstpy_check(rst_plan_explain(plan, json ? RST_FORMAT_JSON : RST_FORMAT_TEXT, &text)) < 0)
        return NULL;
    PyObject *result = rstpy_decode(text);
    free(text);
    return result;
}

PyObject *rstpy_cache_info(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    rst_cache_info info = {.size = sizeof info};
    if (rstpy_check(rst_cache_get_info(&info)) < 0)
        return NULL;
    return Py_BuildValue("nK", (Py_ssize_t)info.plans, (unsigned long long)info.additions);
}
