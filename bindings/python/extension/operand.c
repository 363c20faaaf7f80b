/* Finding the data and layout of an array. NumPy's arrays need no call into Python. */
#include "core.h"

enum { OWNS_DATA = 0x4, WRITEABLE = 0x400, WARNS_ON_WRITE = INT32_MIN }; /* NumPy's flags */

typedef enum outcome { FAILED = -1, UNKNOWN, READ_ONLY, WRITABLE } outcome;

/* 0 for a dtype that has no code yet. The latest is remembered, as the next is often the same. */
static int64_t code_of(PyObject *dtype) {
    static PyObject *latest;
    static int64_t latest_code;
    if (dtype == latest)
        return latest_code;
    PyObject *code = PyDict_GetItemWithError(rstpy_package.codes, dtype);
    if (!code)
        return 0;
    int64_t found = PyLong_AsLongLong(code);
    /* A record's fields can be renamed. */
    if (RST_DTYPE_KIND((rst_dtype)found) != RST_KIND_OPAQUE) {
        PyObject *before = latest;
        latest = Py_NewRef(dtype);
        latest_code = found;
        Py_XDECREF(before);
    }
    return found;
}

static outcome read_ndarray(const rstpy_ndarray *array, PyObject *name, char **data,
                            int64_t *layout) {
    layout[RSTPY_DTYPE] = code_of(array->dtype);
    if (!layout[RSTPY_DTYPE])
        return PyErr_Occurred() ? FAILED : UNKNOWN;
    int rank = array->rank;
    if (rank > RST_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "%U has rank %d, above the limit of %d", name, rank,
                     RST_MAX_RANK);
        return FAILED;
    }
    layout[RSTPY_ROLE] = RSTPY_ARRAY;
    layout[RSTPY_LIBRARY] = RSTPY_NUMPY;
    layout[RSTPY_RANK] = rank;
    for (int d = 0; d < rank; d++) {
        layout[RSTPY_AXES + d] = array->shape[d];
        layout[RSTPY_AXES + rank + d] = array->shape[d] > 1 ? array->strides[d] : 0;
    }
    *data = array->data;
    return (array->flags & (WRITEABLE | WARNS_ON_WRITE)) == WRITEABLE ? WRITABLE : READ_ONLY;
}

static outcome read_array(PyObject *object, PyObject *name, char **data, int64_t *layout) {
    if (rstpy_is_ndarray(object))
        return read_ndarray((rstpy_ndarray *)object, name, data, layout);
    if (Py_TYPE(object) != rstpy_view_type)
        return UNKNOWN;
    const rstpy_view *view = (rstpy_view *)object;
    *data = view->data;
    memcpy(layout, view->layout, rstpy_layout_words(view->layout) * sizeof *layout);
    return view->read_only ? READ_ONLY : WRITABLE;
}

PyObject *rstpy_acquire(PyObject *object, PyObject *name, int access, char **data,
                        int64_t layout[RSTPY_LAYOUT_WORDS]) {
    outcome found = read_array(object, name, data, layout);
    PyObject *owner = found != UNKNOWN
                          ? Py_NewRef(object)
                          : PyObject_CallFunction(rstpy_package.adapt, "OOi", object, name, access);
    if (!owner || PyLong_CheckExact(owner))
        return owner;
    if (found == UNKNOWN)
        found = read_array(owner, name, data, layout);
    if (found == WRITABLE || (found == READ_ONLY && !(access & RSTPY_WRITE)))
        return owner;
    if (found == READ_ONLY)
        PyErr_Format(PyExc_ValueError, "%U is read-only", name);
    else if (found == UNKNOWN)
        PyErr_Format(PyExc_TypeError, "%U is not an array", name);
    Py_DECREF(owner);
    return NULL;
}

PyObject *rstpy_root(PyObject *owner) {
    if (Py_TYPE(owner) == rstpy_view_type)
        return ((rstpy_view *)owner)->root;
    while (PyObject_TypeCheck(owner, (PyTypeObject *)rstpy_package.ndarray)) {
        const rstpy_ndarray *array = (rstpy_ndarray *)owner;
        if (array->flags & OWNS_DATA)
            return NULL;
        if (!array->base)
            break;
        owner = array->base;
    }
    return PyBytes_Check(owner) || PyByteArray_Check(owner) ? NULL : owner;
}

PyObject *rstpy_layout(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *object, *name;
    if (!PyArg_ParseTuple(arguments, "OU", &object, &name))
        return NULL;
    rstpy_call call;
    rstpy_begin(&call, RSTPY_EXAMPLE);
    PyObject *found = NULL;
    if (rstpy_add_operand(&call, object, name, RSTPY_READ, false) == 0) {
        const int64_t *layout = rstpy_layout_at(&call, 0);
        PyObject *owner = rstpy_operand_at(&call, 0)->owner;
        rst_queue *queue = rstpy_is_ndarray(owner) ? NULL : ((rstpy_view *)owner)->queue;
        found = Py_BuildValue("LNLN", (long long)layout[RSTPY_DTYPE],
                              rstpy_axes_tuple(layout[RSTPY_RANK], layout + RSTPY_AXES),
                              (long long)layout[RSTPY_LIBRARY], PyLong_FromVoidPtr(queue));
    }
    rstpy_end(&call);
    return found;
}
