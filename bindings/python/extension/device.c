/* Devices, which Python holds as their addresses, and queues, which it holds in capsules. */
#include "core.h"

static const char queue_name[] = "restride.queue";

PyObject *rstpy_list_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    size_t capacity = 0, count = 0;
    rst_status status = rst_device_list(0, NULL, &capacity);
    if (status != RST_OK)
        return rstpy_raise(status);
    rst_device **devices = PyMem_Calloc(capacity, sizeof *devices);
    if (!devices)
        return PyErr_NoMemory();
    status = rst_device_list(capacity, devices, &count);
    count = count < capacity ? count : capacity;
    PyObject *handles = status == RST_OK ? PyTuple_New(count) : rstpy_raise(status);
    for (size_t k = 0; handles && k < count; k++) {
        PyObject *handle = PyLong_FromVoidPtr(devices[k]);
        if (!handle || PyTuple_SetItem(handles, k, handle) < 0)
            Py_CLEAR(handles);
    }
    PyMem_Free(devices);
    return handles;
}

PyObject *rstpy_select_device(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *selector;
    if (!PyArg_ParseTuple(arguments, "s", &selector))
        return NULL;
    rst_device *device;
    rst_status status = rst_device_select(selector, &device);
    return status == RST_OK ? PyLong_FromVoidPtr(device) : rstpy_raise(status);
}

static PyObject *decode(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *rstpy_device_info(PyObject *Py_UNUSED(module), PyObject *handle) {
    static const char *const types[] = {"cpu", "gpu", "accelerator"};
    const rst_device *device = PyLong_AsVoidPtr(handle);
    if (PyErr_Occurred())
        return NULL;
    const rst_device_info *info = rst_device_get_info(device);
    return Py_BuildValue("Ni{sssNsNsNsssisK}", PyLong_FromVoidPtr(info->parent), info->index,
                         "backend", info->backend, "name", decode(info->name), "vendor",
                         decode(info->vendor), "driver", decode(info->driver), "type",
                         types[info->type], "compute_units", info->compute_units, "memory_bytes",
                         (unsigned long long)info->memory_bytes);
}

static void release_queue(PyObject *capsule) {
    rst_queue_release(PyCapsule_GetPointer(capsule, queue_name));
}

/* Out of order, so that calls from different threads do not take turns. */
PyObject *rstpy_new_queue(PyObject *Py_UNUSED(module), PyObject *handle) {
    rst_device *device = PyLong_AsVoidPtr(handle);
    if (PyErr_Occurred())
        return NULL;
    rst_queue *queue;
    rst_queue_options options = {.size = sizeof options, .flags = RST_QUEUE_OUT_OF_ORDER};
    rst_status status = rst_queue_create(NULL, device, &options, &queue);
    if (status != RST_OK)
        return rstpy_raise(status);
    PyObject *capsule = PyCapsule_New(queue, queue_name, release_queue);
    if (!capsule)
        rst_queue_release(queue);
    return capsule;
}

int rstpy_as_queue(PyObject *capsule, void *queue) {
    *(rst_queue **)queue = PyCapsule_GetPointer(capsule, queue_name);
    return *(rst_queue **)queue != NULL;
}
