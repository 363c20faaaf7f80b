/* What the files of the extension module share. _core.pyi says what Python sees of it.
 * As in Python's own API, NULL or -1 means that an exception is set.
 *
 *     Python's values  ->  call  ->  cached plan  ->  run
 *     arguments.c, node.c   |        planning.c      run.c
 *                           +-> graph, only if there is no plan yet: graph.c, steps.c */
#ifndef RSTPY_CORE_H
#define RSTPY_CORE_H

/* Python 3.11's stable ABI, so that one build serves every later version. Later headers break it
 * for '#' in formats and for Py_RETURN_NONE, so neither is used. */
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <restride.h>
#include <restride/cache.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- The module ---- */

/* What the package gives to _core.connect(). _core.pyi says what each is. */
typedef struct rstpy_hooks {
    PyObject *ndarray, *generic, *integer, *empty;
    PyObject *codes, *exceptions, *recorded;
    PyObject *adapt, *allocate, *finish, *numpy_dtype, *describe_dtype, *queue_for;
    PyObject *unify_mappings, *settle_threads;
} rstpy_hooks;

extern rstpy_hooks rstpy_package;
extern PyObject *rstpy_out_name, *rstpy_array_name;
extern PyTypeObject *rstpy_view_type, *rstpy_node_type;
extern PyType_Spec rstpy_view_spec, rstpy_node_spec, rstpy_runner_spec;

/* Raises the exception for a status, with this thread's last error. Returns NULL. */
PyObject *rstpy_raise(rst_status status);
static inline int rstpy_check(rst_status status) {
    if (status != RST_OK)
        rstpy_raise(status);
    return status == RST_OK ? 0 : -1;
}
/* Raises the exception for a status, with a message as for PyErr_Format(). Returns -1. */
int rstpy_refuse(rst_status status, const char *format, ...);
/* The end of every tp_dealloc. */
void rstpy_free(PyObject *self);
PyObject *rstpy_decode(const char *text);
/* Reads a tuple of at most RST_MAX_RANK integers, and returns their number. */
int rstpy_read_axes(PyObject *tuple, int64_t values[RST_MAX_RANK]);
PyObject *rstpy_axes_tuple(int64_t count, const int64_t *values);

/* A list of words that grows. It starts in memory of its owner's. */
typedef struct rstpy_words {
    int64_t *items;
    size_t count, capacity;
    bool on_heap;
} rstpy_words;

#define RSTPY_WORDS(array) ((rstpy_words){(array), 0, sizeof(array) / sizeof(int64_t), false})

int rstpy_grow(rstpy_words *words, size_t more);

/* Room for `count` more words, which are not set. */
static inline int64_t *rstpy_extend(rstpy_words *words, size_t count) {
    if (words->capacity - words->count < count && rstpy_grow(words, count) < 0)
        return NULL;
    words->count += count;
    return words->items + words->count - count;
}

static inline int rstpy_append(rstpy_words *words, const int64_t *items, size_t count) {
    int64_t *room = rstpy_extend(words, count);
    if (room)
        memcpy(room, items, count * sizeof *items);
    return room ? 0 : -1;
}

static inline int rstpy_push(rstpy_words *words, int64_t word) {
    return rstpy_append(words, &word, 1);
}

static inline void rstpy_words_free(rstpy_words *words) {
    if (words->on_heap)
        PyMem_Free(words->items);
}

/* ---- Arrays ---- */

/* A layout is all that a plan depends on in an operand: these words, the shape, and the strides. */
enum { RSTPY_ROLE, RSTPY_LIBRARY, RSTPY_DTYPE, RSTPY_RANK, RSTPY_AXES };
enum { RSTPY_LAYOUT_WORDS = RSTPY_AXES + 2 * RST_MAX_RANK };
/* Roles. That of an output which is exactly an input is the input's place instead. */
enum { RSTPY_ARRAY = -1, RSTPY_INTEGER = -2, RSTPY_FLOAT = -3 };
enum { RSTPY_NUMPY = 0 }; /* the other libraries are _libraries.py's */

static inline size_t rstpy_layout_words(const int64_t *layout) {
    return RSTPY_AXES + 2 * (size_t)layout[RSTPY_RANK];
}

/* What an array is wanted for. An example is neither read nor written. */
enum { RSTPY_READ = 0, RSTPY_WRITE = 1, RSTPY_EXAMPLE = 2 };

/* The start of NumPy 2's array object, which is part of its ABI. */
typedef struct rstpy_ndarray {
    PyObject object;
    char *data;
    int rank;
    Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
} rstpy_ndarray;

/* An array that is not NumPy's: a borrowed tensor, or an allocation on a device. */
typedef struct rstpy_view {
    PyObject object;
    PyObject *owner;  /* keeps the data alive; or NULL, and the data is from `queue` */
    PyObject *root;   /* as for rstpy_root() */
    rst_queue *queue; /* of the device that has the data, or NULL */
    char *data;
    bool read_only;
    int64_t layout[RSTPY_LAYOUT_WORDS];
} rstpy_view;

static inline bool rstpy_is_ndarray(PyObject *object) {
    return (PyObject *)Py_TYPE(object) == rstpy_package.ndarray;
}

/* Finds the data and layout of any array. Returns a new reference to an ndarray or a view that
 * keeps the data alive, or to the Python integer that an object stands for. */
PyObject *rstpy_acquire(PyObject *object, PyObject *name, int access, char **data,
                        int64_t layout[RSTPY_LAYOUT_WORDS]);
/* The object whose memory an acquired array lies in, if that may be a mapped file. Borrowed. */
PyObject *rstpy_root(PyObject *owner);

PyObject *rstpy_layout(PyObject *module, PyObject *arguments);
PyObject *rstpy_wrap(PyObject *module, PyObject *arguments);
PyObject *rstpy_allocate(PyObject *module, PyObject *arguments);
PyObject *rstpy_new_view(const rst_array *array, int library, rst_queue *queue);
PyObject *rstpy_borrow(PyObject *module, PyObject *arguments);
PyObject *rstpy_check_reach(PyObject *module, PyObject *arguments);
PyObject *rstpy_export(PyObject *module, PyObject *arguments);

/* ---- Devices, and their queues, which last for good. Python holds both as addresses. ---- */

PyObject *rstpy_list_devices(PyObject *module, PyObject *unused);
PyObject *rstpy_select_device(PyObject *module, PyObject *arguments);
PyObject *rstpy_device_info(PyObject *module, PyObject *handle);
PyObject *rstpy_new_queue(PyObject *module, PyObject *handle);
PyObject *rstpy_adopt_queue(PyObject *module, PyObject *arguments);
PyObject *rstpy_queue_device(PyObject *module, PyObject *address);
PyObject *rstpy_set_threads(PyObject *module, PyObject *arguments);
PyObject *rstpy_get_threads(PyObject *module, PyObject *unused);
/* A converter for PyArg_ParseTuple(), from an address to any pointer. */
int rstpy_as_pointer(PyObject *address, void *pointer);
/* The queue for a selector, a Device or a device's handle. */
rst_queue *rstpy_queue_for(PyObject *device);
rst_queue *rstpy_cpu_queue(void);
/* Lets the package choose the number of threads, until it has done so in this process. */
int rstpy_settle_threads(void);

/* ---- Calls ---- */

/* A step makes an expression from operands, integers and bytes. These words come first, then the
 * operands, the integers, and the bytes with at least one zero after them. An operand is an earlier
 * step's place, or the complement of an input's. */
enum { RSTPY_OPERATION, RSTPY_N_OPERANDS, RSTPY_N_INTEGERS, RSTPY_N_BYTES, RSTPY_OPERANDS };

static inline size_t rstpy_step_words(const int64_t *step) {
    return RSTPY_OPERANDS + (size_t)(step[RSTPY_N_OPERANDS] + step[RSTPY_N_INTEGERS]) +
           (size_t)step[RSTPY_N_BYTES] / sizeof *step + 1;
}

/* The operations that C itself writes. steps.c has them all. */
enum {
    RSTPY_NAME,
    RSTPY_LIST,
    RSTPY_TUPLE,
    RSTPY_TEXT,
    RSTPY_GRADIENT,
    RSTPY_STACK,
    RSTPY_REARRANGE,
    RSTPY_UNARY = 30 /* from here on they compute, and may take Python's numbers */
};

typedef struct rstpy_operand {
    PyObject *owner; /* from rstpy_acquire(); NULL for a number */
    PyObject *given; /* what the caller passed */
    char *data;
    int64_t layout_at; /* in the key */
    int64_t value_at;  /* of a number, among its kind */
} rstpy_operand;

/* The words that start a key. */
enum { RSTPY_FLAGS, RSTPY_THREADS, RSTPY_BUDGET, RSTPY_N_INPUTS, RSTPY_N_GIVEN, RSTPY_LAYOUTS };

/* Python's numbers are inputs of the plan where that gives the same, so that one plan serves all
 * values. Each of these levels makes more of them constants, and so part of the key. */
enum { RSTPY_NO_CONSTANTS, RSTPY_CONSTANT_INTEGERS, RSTPY_ALL_CONSTANTS, RSTPY_N_LEVELS };

/* One call, as a key that says all that its plan depends on, and the operands' data. */
typedef struct rstpy_call {
    /* The layouts of the inputs and of any outputs that were given. rstpy_seal() adds the next
     * three lists. */
    rstpy_words key;
    rstpy_words steps, integers, floats;
    rstpy_words operands; /* each an rstpy_operand */
    size_t n_steps, n_operands;
    size_t steps_at, ends[RSTPY_N_LEVELS]; /* in the key */
    int access;                            /* RSTPY_EXAMPLE, or 0 */
    bool is_drawn;                         /* so inputs need names */
    rst_queue *queue;                      /* NULL until it is chosen */
    PyObject *kept;                        /* NULL, or what else must outlive the run */
    int64_t own_key[320], own_steps[96], own_integers[8], own_floats[8], own_operands[40];
} rstpy_call;

static inline rstpy_operand *rstpy_operand_at(const rstpy_call *call, size_t k) {
    return (rstpy_operand *)call->operands.items + k;
}

static inline int64_t *rstpy_layout_at(const rstpy_call *call, size_t k) {
    return call->key.items + rstpy_operand_at(call, k)->layout_at;
}

static inline size_t rstpy_n_inputs(const rstpy_call *call) {
    return (size_t)call->key.items[RSTPY_N_INPUTS];
}

/* Where a number's value is, once the call is sealed. */
static inline int64_t *rstpy_value_at(const rstpy_call *call, size_t k) {
    bool is_float = rstpy_layout_at(call, k)[RSTPY_ROLE] == RSTPY_FLOAT;
    return call->key.items + call->ends[is_float] + rstpy_operand_at(call, k)->value_at;
}

/* Whatever happens in between, rstpy_end() must follow rstpy_begin(). */
void rstpy_begin(rstpy_call *call, int access);
void rstpy_end(rstpy_call *call);
/* Adds an array, or with `numbers` also one of Python's numbers, as the next operand. */
int rstpy_add_operand(rstpy_call *call, PyObject *object, PyObject *name, int access, bool numbers);
/* Gives the place of the new step's operands, which its integers follow. */
int64_t *rstpy_add_step(rstpy_words *steps, int operation, size_t n_operands, size_t n_integers,
                        const char *bytes, size_t n_bytes);
/* Reads an integer for a step. None is RST_NONE. */
int rstpy_read_integer(PyObject *object, int64_t *integer);
/* Adds whatever text may call `name`. */
int rstpy_add_named(rstpy_call *call, PyObject *name, PyObject *value);
PyObject *rstpy_is_several(PyObject *module, PyObject *value);
int rstpy_add_text(rstpy_call *call, PyObject *text);
/* Ends the inputs, adds any outputs, and chooses the queue. `device` and `out` may be None. */
int rstpy_seal(rstpy_call *call, PyObject *out, PyObject *device);

/* ---- Graphs ---- */

typedef struct rstpy_graph {
    rst_graph *graph;
    rst_expr **inputs, **values; /* for each input, and each step so far */
    size_t n_inputs, n_results;
    rst_expr *const *results;
    bool is_text, is_sequence;
    PyObject *dtypes; /* NULL, or the set of those that are defined */
    const rstpy_call *call;
} rstpy_graph;

/* Whatever these return, rstpy_discard() must follow. */
int rstpy_open_graph(rstpy_graph *graph, size_t n_inputs, size_t n_steps);
int rstpy_build(rstpy_graph *graph, const rstpy_call *call, int level);
void rstpy_discard(rstpy_graph *graph);
/* A dense input, with the name and members of its dtype. */
rst_expr *rstpy_declare(rstpy_graph *graph, const int64_t *layout);
/* The expression for a step. That of the first may carry an error, which the second raises. */
rst_expr *rstpy_take_step(rstpy_graph *graph, const int64_t *words);
rst_expr *rstpy_checked_step(rstpy_graph *graph, const int64_t *step);
PyObject *rstpy_operation_names(void);

/* A graph's nodes by their ids, in its own memory. NULL, with no exception, if that ran out. */
rst_expr **rstpy_nodes_by_age(rst_graph *graph);
/* Sets `sources[k]` to the input that result k takes its library from, or -1. Sets `*strong` if
 * one of Python's integers, declared as a plain input, meets arithmetic. */
int rstpy_trace(const rstpy_graph *graph, int64_t *sources, bool *strong);
/* Replaces the results with the gradients of `wanted`, from those of the results. */
rst_status rstpy_differentiate(rstpy_graph *graph, rst_expr *const *gradients, size_t n_wanted,
                               rst_expr **wanted);

/* ---- Plans ---- */

/* The note that is cached with a plan. Each result follows, then each part of a given output that
 * is a buffer of its own, as its output's place and its offset. */
enum { RSTPY_IS_BRIEF, RSTPY_IS_SEQUENCE, RSTPY_N_RESULTS, RSTPY_N_PARTS, RSTPY_RESULTS };
/* A result's words, before its shape. */
enum { RSTPY_SOURCE, RSTPY_RESULT_DTYPE, RSTPY_RESULT_RANK, RSTPY_RESULT_SHAPE };

/* The plan for a sealed call, to release, and the level of constants that it was made with. */
const rst_cached *rstpy_find_plan(const rstpy_call *call, int *level);
/* (code, shape, library) for each result of a note, and whether they are a sequence. */
PyObject *rstpy_describe(const rstpy_call *call, const int64_t *note);
/* The same, with no plan. */
PyObject *rstpy_infer_call(const rstpy_call *call);
PyObject *rstpy_explain(const rst_plan *plan, bool json);
PyObject *rstpy_cache_info(PyObject *module, PyObject *unused);

/* Runs a plan, and gives the results. */
PyObject *rstpy_run(rstpy_call *call, const rst_cached *cached, PyObject *out);
/* Seals the call, finds its plan and runs it. */
PyObject *rstpy_complete(rstpy_call *call, PyObject *out, PyObject *device);
/* The plan that would run, given how the call's arrays overlap. To release. */
rst_plan *rstpy_actual_plan(const rstpy_call *call, const rst_cached *cached);

PyObject *rstpy_evaluate(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *rstpy_rearrange(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *rstpy_infer(PyObject *module, PyObject *arguments);
PyObject *rstpy_operate(PyObject *module, PyObject *arguments);
PyObject *rstpy_repeated_positions(PyObject *module, PyObject *arguments);

#endif
