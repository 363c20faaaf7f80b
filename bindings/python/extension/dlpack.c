/* Borrowing and exporting DLPack tensors. */
#include "core.h"

#include "dlpack/abi.h"

#include <restride/dlpack.h>

static const char legacy_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static const void *open_capsule(PyObject *capsule, uint64_t *flags) {
    if (PyCapsule_IsValid(capsule, legacy_name))
        return PyCapsule_GetPointer(capsule, legacy_name);
    if (!PyCapsule_IsValid(capsule, versioned_name))
        return PyErr_Format(PyExc_TypeError, "%R is not an unused DLPack capsule", capsule);
    const rsti_dl_versioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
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
    rst_queue *queue = NULL;
    if (!PyArg_ParseTuple(arguments, "Oip|O&", &capsule, &library, &immutable, rstpy_as_pointer,
                          &queue))
        return NULL;
    uint64_t flags = 0;
    const void *tensor = open_capsule(capsule, &flags);
    rst_array array;
    int64_t strides[RST_MAX_RANK];
    if (!tensor ||
        rstpy_check(rst_array_from_dlpack(rst_queue_context(queue), tensor, &array, strides)) < 0)
        return NULL;
    if (!queue && array.data && ((const rsti_dl_tensor *)tensor)->device_type == RSTI_DL_ONEAPI)
        return PyErr_Format(PyExc_TypeError, "pass the oneAPI array itself, not its capsule");
    rstpy_view *view = (rstpy_view *)rstpy_new_view(&array, library, queue);
    if (view) {
        view->owner = Py_NewRef(capsule);
        view->root = queue || immutable ? NULL : Py_NewRef(capsule);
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

typedef struct exported {
    rsti_dl_versioned versioned;
    rsti_dl_legacy legacy;
    PyObject *view;
    int64_t strides[RST_MAX_RANK];
} exported;

/* A consumer may let go on any thread, and after Python has ended. */
static void let_go(exported *tensor) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(tensor->view);
        PyGILState_Release(state);
    }
    free(tensor);
}

static void delete_versioned(rsti_dl_versioned *managed) {
    let_go(managed->manager);
}

static void delete_legacy(rsti_dl_legacy *managed) {
    let_go(managed->manager);
}

/* A consumer renames the capsule, and then calls the deleter itself. */
static void drop_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
    else if (PyCapsule_IsValid(capsule, legacy_name))
        delete_legacy(PyCapsule_GetPointer(capsule, legacy_name));
}

/* The view is dense. */
PyObject *rstpy_export(PyObject *Py_UNUSED(module), PyObject *arguments) {
    rstpy_view *view;
    rsti_dl_tensor own = {0};
    int versioned, copied;
    if (!PyArg_ParseTuple(arguments, "O!(ii)pp", rstpy_view_type, &view, &own.device_type,
                          &own.device_id, &versioned, &copied))
        return NULL;
    if (!rsti_dl_set_dtype(&own, (rst_dtype)view->layout[RSTPY_DTYPE]))
        return PyErr_Format(PyExc_BufferError, "DLPack has no such dtype");
    exported *tensor = malloc(sizeof *tensor);
    if (!tensor)
        return PyErr_NoMemory();
    own.data = view->data;
    own.rank = (int32_t)view->layout[RSTPY_RANK];
    own.shape = view->layout + RSTPY_AXES;
    own.strides = tensor->strides;
    for (int64_t d = own.rank - 1, stride = 1; d >= 0; stride *= own.shape[d--])
        tensor->strides[d] = stride;
    tensor->view = Py_NewRef(&view->object);
    tensor->legacy = (rsti_dl_legacy){own, tensor, delete_legacy};
    tensor->versioned = (rsti_dl_versioned){
        RSTI_DL_MAJOR, 0, tensor, delete_versioned, copied ? RSTI_DL_COPIED : 0, own};
    PyObject *capsule = versioned ? PyCapsule_New(&tensor->versioned, versioned_name, drop_capsule)
                                  : PyCapsule_New(&tensor->legacy, legacy_name, drop_capsule);
    if (!capsule)
        let_go(tensor);
    return capsule;
}
