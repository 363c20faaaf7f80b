/* Views: borrowed DLPack tensors, and memory on a device. */
#include "core.h"

#include "dlpack/abi.h"

#include <restride/dlpack.h>

static void view_dealloc(PyObject *self) {
    rstpy_view *view = (rstpy_view *)self;
    if (view->queue)
        (void)rst_free(view->queue, view->data);
    rst_queue_release(view->queue);
    Py_XDECREF(view->capsule);
    rstpy_free(self);
}

static PyType_Slot slots[] = {{Py_tp_dealloc, view_dealloc}, {0}};

PyType_Spec rstpy_view_spec = {"restride._core.View", sizeof(rstpy_view), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

/* A shape that is too large for its dense strides is refused later, by the graph. */
static rstpy_view *new_view(const rst_array *array, int library, const rst_device *device) {
    rstpy_view *view = (rstpy_view *)PyType_GenericAlloc(rstpy_view_type, 0);
    if (!view)
        return NULL;
    view->data = array->data;
    int64_t *layout = view->layout, *strides = layout + RSTPY_AXES + array->rank;
    layout[RSTPY_ALIAS] = -1;
    layout[RSTPY_LIBRARY] = library;
    layout[RSTPY_DEVICE] = (intptr_t)device;
    layout[RSTPY_DTYPE] = (int64_t)array->dtype;
    layout[RSTPY_RANK] = array->rank;
    uint64_t dense = RST_DTYPE_SIZE(array->dtype);
    for (int d = array->rank - 1; d >= 0; d--) {
        layout[RSTPY_AXES + d] = array->shape[d];
        if (array->shape[d] > 1)
            strides[d] = array->strides ? array->strides[d] : (int64_t)dense;
        dense *= (uint64_t)array->shape[d];
    }
    return view;
}

static const void *open_capsule(PyObject *capsule, uint64_t *flags) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return PyErr_Format(PyExc_TypeError, "%R is not an unused DLPack capsule", capsule);
    const rsti_dl_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (managed->major != RSTI_DL_MAJOR)
        return PyErr_Format(PyExc_TypeError, "the tensor is of DLPack version %u, not %d",
                            managed->major, RSTI_DL_MAJOR);
    *flags = managed->flags;
    return &managed->tensor;
}

/* The capsule is not marked as used, so its own destructor gives the tensor back. */
PyObject *rstpy_borrow(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    int library, immutable;
    if (!PyArg_ParseTuple(arguments, "Oip", &capsule, &library, &immutable))
        return NULL;
    uint64_t flags = 0;
    const void *tensor = open_capsule(capsule, &flags);
    if (!tensor)
        return NULL;
    rst_array array;
    int64_t strides[RST_MAX_RANK];
    rst_pointer_info place = {.size = sizeof place};
    rst_status status = rst_array_from_dlpack(NULL, tensor, &array, strides);
    if (status == RST_OK)
        status = rst_pointer_get_info(NULL, array.data, &place);
    if (status != RST_OK)
        return rstpy_raise(status);
    rstpy_view *view = new_view(&array, library, place.device);
    if (view) {
        view->capsule = Py_NewRef(capsule);
        /* What is written to a copy would be lost. */
        view->read_only = immutable || flags & (RSTI_DL_READ_ONLY | RSTI_DL_COPIED);
    }
    return (PyObject *)view;
}

PyObject *rstpy_check_reach(PyObject *Py_UNUSED(module), PyObject *arguments) {
    rsti_dl_tensor tensor = {.bits = 8, .lanes = 1};
    if (!PyArg_ParseTuple(arguments, "ii", &tensor.device_type, &tensor.device_id))
        return NULL;
    rst_array array;
    int64_t strides[RST_MAX_RANK];
    rst_status status = rst_array_from_dlpack(NULL, &tensor, &array, strides);
    return status == RST_OK ? Py_NewRef(Py_None) : rstpy_raise(status);
}

PyObject *rstpy_allocate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    rst_queue *queue;
    long long dtype;
    PyObject *extents;
    Py_ssize_t bytes;
    int library;
    if (!PyArg_ParseTuple(arguments, "O&LOni", rstpy_as_queue, &queue, &dtype, &extents, &bytes,
                          &library))
        return NULL;
    int64_t shape[RST_MAX_RANK];
    rst_array array = {.dtype = dtype, .rank = rstpy_read_axes(extents, shape), .shape = shape};
    rstpy_view *view = array.rank < 0 ? NULL : new_view(&array, library, rst_queue_device(queue));
    if (!view)
        return NULL;
    view->queue = rst_queue_retain(queue);
    rst_status status = rst_malloc(queue, RST_MEMORY_DEVICE, bytes, &view->data);
    if (status == RST_OK)
        return (PyObject *)view;
    rstpy_raise(status);
    Py_DECREF((PyObject *)view);
    return NULL;
}
