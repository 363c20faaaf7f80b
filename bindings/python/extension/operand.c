/* Finding the data and layout of an array. NumPy's arrays need no call into Python. */
#include "core.h"

typedef enum outcome { FAILED = -1, UNKNOWN, READ_ONLY, WRITABLE } outcome;

static outcome read_ndarray(PyObject *array, PyObject *name, void **data, int64_t *layout) {
    /* A buffer's format cannot say dates or bfloat16, and is slow to make. */
    PyObject *dtype = PyObject_GetAttr(array, rstpy_name.dtype);
    PyObject *code = dtype ? PyDict_GetItemWithError(rstpy_package.codes, dtype) : NULL;
    Py_XDECREF(dtype);
    if (!code)
        return PyErr_Occurred() ? FAILED : UNKNOWN;
    layout[RSTPY_DTYPE] = PyLong_AsLongLong(code);
    Py_buffer buffer;
    if (PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES) < 0)
        return FAILED;
    int rank = buffer.ndim;
    outcome found = buffer.readonly ? READ_ONLY : WRITABLE;
    if (rank > RST_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "%U has rank %d, above the limit of %d", name, rank,
                     RST_MAX_RANK);
        found = FAILED;
        rank = 0;
    }
    layout[RSTPY_ALIAS] = -1;
    layout[RSTPY_LIBRARY] = layout[RSTPY_DEVICE] = 0;
    layout[RSTPY_RANK] = rank;
    for (int d = 0; d < rank; d++) {
        layout[RSTPY_AXES + d] = buffer.shape[d];
        layout[RSTPY_AXES + rank + d] = buffer.shape[d] > 1 ? buffer.strides[d] : 0;
    }
    *data = buffer.buf;
    /* NumPy counts no exports: it is a reference to the array that pins its memory. */
    PyBuffer_Release(&buffer);
    return found;
}

static outcome read_array(PyObject *object, PyObject *name, void **data, int64_t *layout) {
    if ((PyObject *)Py_TYPE(object) == rstpy_package.ndarray)
        return read_ndarray(object, name, data, layout);
    if (Py_TYPE(object) != rstpy_view_type)
        return UNKNOWN;
    const rstpy_view *view = (rstpy_view *)object;
    *data = view->data;
    memcpy(layout, view->layout, rstpy_layout_words(view->layout) * sizeof *layout);
    return view->read_only ? READ_ONLY : WRITABLE;
}

PyObject *rstpy_acquire(PyObject *object, PyObject *name, bool written, void **data,
                        int64_t layout[RSTPY_LAYOUT_WORDS]) {
    outcome found = read_array(object, name, data, layout);
    PyObject *owner = found != UNKNOWN
                          ? Py_NewRef(object)
                          : PyObject_CallFunctionObjArgs(rstpy_package.adapt, object, name,
                                                         written ? Py_True : Py_False, NULL);
    if (!owner)
        return NULL;
    if (found == UNKNOWN)
        found = read_array(owner, name, data, layout);
    if (found == WRITABLE || (found == READ_ONLY && !written))
        return owner;
    if (found == READ_ONLY)
        PyErr_Format(PyExc_ValueError, "%U is read-only", name);
    else if (found == UNKNOWN)
        PyErr_Format(PyExc_TypeError, "%U is not an array", name);
    Py_DECREF(owner);
    return NULL;
}

PyObject *rstpy_layout(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *object, *name;
    if (!PyArg_ParseTuple(arguments, "OU", &object, &name))
        return NULL;
    void *data;
    int64_t layout[RSTPY_LAYOUT_WORDS];
    PyObject *owner = rstpy_acquire(object, name, false, &data, layout);
    if (!owner)
        return NULL;
    Py_DECREF(owner);
    return PyBytes_FromStringAndSize((char *)layout, rstpy_layout_words(layout) * sizeof *layout);
}
