/* Views: other libraries' arrays, and memory on a device. */
#include "core.h"

static void view_dealloc(PyObject *self) {
    rstpy_view *view = (rstpy_view *)self;
    if (!view->owner && view->queue)
        (void)rst_free(view->queue, view->data);
    Py_XDECREF(view->owner);
    Py_XDECREF(view->root);
    rstpy_free(self);
}

static PyObject *get_owner(PyObject *self, void *Py_UNUSED(closure)) {
    PyObject *owner = ((rstpy_view *)self)->owner;
    return Py_NewRef(owner ? owner : Py_None);
}

static PyGetSetDef attributes[] = {{"owner", get_owner, NULL, NULL, NULL}, {0}};

static PyType_Slot slots[] = {{Py_tp_dealloc, view_dealloc}, {Py_tp_getset, attributes}, {0}};

PyType_Spec rstpy_view_spec = {"restride._core.View", sizeof(rstpy_view), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

/* A shape that is too large for its dense strides is refused later, by the graph. */
PyObject *rstpy_new_view(const rst_array *array, int library, rst_queue *queue) {
    rstpy_view *view = (rstpy_view *)PyType_GenericAlloc(rstpy_view_type, 0);
    if (!view)
        return NULL;
    view->data = array->data;
    view->queue = queue;
    int64_t *layout = view->layout, *strides = layout + RSTPY_AXES + array->rank;
    layout[RSTPY_ROLE] = RSTPY_ARRAY;
    layout[RSTPY_LIBRARY] = library;
    layout[RSTPY_DTYPE] = (int64_t)array->dtype;
    layout[RSTPY_RANK] = array->rank;
    uint64_t dense = RST_DTYPE_SIZE(array->dtype);
    for (int d = array->rank - 1; d >= 0; d--) {
        layout[RSTPY_AXES + d] = array->shape[d];
        if (array->shape[d] > 1)
            strides[d] = array->strides ? array->strides[d] : (int64_t)dense;
        dense *= (uint64_t)array->shape[d];
    }
    return &view->object;
}

PyObject *rstpy_wrap(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *extents, *steps = Py_None, *owner = Py_None, *root = Py_None;
    long long dtype;
    int library, read_only = false;
    rst_queue *queue = NULL;
    int64_t shape[RST_MAX_RANK], strides[RST_MAX_RANK] = {0};
    rst_array array = {.shape = shape};
    if (!PyArg_ParseTuple(arguments, "LOi|O&OO&OOp", &dtype, &extents, &library, rstpy_as_pointer,
                          &queue, &owner, rstpy_as_pointer, &array.data, &steps, &root, &read_only))
        return NULL;
    array.dtype = dtype;
    array.rank = rstpy_read_axes(extents, shape);
    if (array.rank < 0 || (steps != Py_None && rstpy_read_axes(steps, strides) < 0))
        return NULL;
    array.strides = steps == Py_None ? NULL : strides;
    for (int d = 0; d < array.rank; d++)
        strides[d] = (int64_t)((uint64_t)strides[d] * RST_DTYPE_SIZE(array.dtype));
    rstpy_view *view = (rstpy_view *)rstpy_new_view(&array, library, queue);
    if (view) {
        view->owner = Py_NewRef(owner);
        view->root = root == Py_None ? NULL : Py_NewRef(root);
        view->read_only = read_only;
    }
    return (PyObject *)view;
}

PyObject *rstpy_allocate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    rst_queue *queue;
    long long dtype;
    PyObject *extents;
    Py_ssize_t bytes;
    int library;
    if (!PyArg_ParseTuple(arguments, "LOiO&n", &dtype, &extents, &library, rstpy_as_pointer, &queue,
                          &bytes))
        return NULL;
    int64_t shape[RST_MAX_RANK];
    rst_array array = {.dtype = dtype, .rank = rstpy_read_axes(extents, shape), .shape = shape};
    if (array.rank < 0 || rstpy_check(rst_malloc(queue, RST_MEMORY_DEVICE, bytes, &array.data)) < 0)
        return NULL;
    PyObject *view = rstpy_new_view(&array, library, queue);
    if (!view)
        (void)rst_free(queue, array.data);
    return view;
}
