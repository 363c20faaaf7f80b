/* What the files of the extension module share. _core.pyi says what Python sees of it.
 * As in Python's own API, NULL or -1 means that an exception is set. */
#ifndef RSTPY_CORE_H
#define RSTPY_CORE_H

/* Python 3.11's stable ABI, so that one build serves every later version. */
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <restride.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Given once by the package, through _core.connect(). */
typedef struct rstpy_hooks {
    PyObject *ndarray;    /* NumPy's type */
    PyObject *codes;      /* a dict from the NumPy dtypes seen so far to their rst_dtype */
    PyObject *adapt;      /* (object, name, written) -> an ndarray with a known dtype, or a View */
    PyObject *exceptions; /* a dict from status to exception type */
} rstpy_hooks;

typedef struct rstpy_names {
    PyObject *dtype, *out, *compile;
} rstpy_names;

extern rstpy_hooks rstpy_package;
extern rstpy_names rstpy_name;

/* Raises the exception for a status, with this thread's last error. Returns NULL. */
PyObject *rstpy_raise(rst_status status);
/* The end of every tp_dealloc. */
void rstpy_free(PyObject *self);
/* Reads a tuple of at most RST_MAX_RANK integers, and returns their number. */
int rstpy_read_axes(PyObject *tuple, int64_t values[RST_MAX_RANK]);

/* ---- Operands ---- */

/* A layout is all that a plan depends on in an array: these words, the shape, and the strides.
 * A signature is the layouts of a call, end to end. _layout.py reads them. */
enum { RSTPY_ALIAS, RSTPY_LIBRARY, RSTPY_DEVICE, RSTPY_DTYPE, RSTPY_RANK, RSTPY_AXES };
enum { RSTPY_LAYOUT_WORDS = RSTPY_AXES + 2 * RST_MAX_RANK };

static inline size_t rstpy_layout_words(const int64_t *layout) {
    return RSTPY_AXES + 2 * (size_t)layout[RSTPY_RANK];
}

/* Finds the data and layout of any array. Returns a new reference that keeps the data alive. */
PyObject *rstpy_acquire(PyObject *object, PyObject *name, bool written, void **data,
                        int64_t layout[RSTPY_LAYOUT_WORDS]);
PyObject *rstpy_layout(PyObject *module, PyObject *arguments);

/* Memory that NumPy cannot describe: a DLPack tensor, or an allocation on a device. */
typedef struct rstpy_view {
    PyObject base;
    PyObject *capsule; /* the tensor's owner; or NULL, and the data is from `queue` */
    rst_queue *queue;
    void *data;
    bool read_only;
    int64_t layout[RSTPY_LAYOUT_WORDS];
} rstpy_view;

extern PyType_Spec rstpy_view_spec;
extern PyTypeObject *rstpy_view_type;
PyObject *rstpy_borrow(PyObject *module, PyObject *arguments);
PyObject *rstpy_check_reach(PyObject *module, PyObject *arguments);
PyObject *rstpy_allocate(PyObject *module, PyObject *arguments);

/* ---- Devices ---- */

PyObject *rstpy_list_devices(PyObject *module, PyObject *unused);
PyObject *rstpy_select_device(PyObject *module, PyObject *arguments);
PyObject *rstpy_device_info(PyObject *module, PyObject *handle);
PyObject *rstpy_new_queue(PyObject *module, PyObject *handle);
/* A converter for PyArg_ParseTuple(), from what rstpy_new_queue() gave to an rst_queue *. */
int rstpy_as_queue(PyObject *capsule, void *queue);

/* ---- Plans ---- */

/* A plan for one signature, with all that is needed to run it. */
typedef struct rstpy_routine {
    PyObject base;
    rst_plan *plan;
    rst_queue *queue;
    PyObject
        *allocators;  /* a tuple with a function for each output, unless the caller gives them */
    PyObject *finish; /* makes the result from the tuple of outputs; None takes the only one */
    int brief;        /* too quick to be worth letting go of the GIL */
} rstpy_routine;

extern PyType_Spec rstpy_routine_spec, rstpy_runner_spec;
extern PyTypeObject *rstpy_routine_type;
PyObject *rstpy_infer(PyObject *module, PyObject *arguments);

#endif
