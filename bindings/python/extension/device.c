/* Devices, their queues, and the CPU's threads. */
#include "core.h"

#include <restride/native.h>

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

PyObject *rstpy_device_info(PyObject *Py_UNUSED(module), PyObject *handle) {
    static const char *const types[] = {"cpu", "gpu", "accelerator"};
    const rst_device *device = PyLong_AsVoidPtr(handle);
    if (PyErr_Occurred())
        return NULL;
    const rst_device_info *info = rst_device_get_info(device);
    return Py_BuildValue("Ni{sssNsNsNsssisK}", PyLong_FromVoidPtr(info->parent), info->index,
                         "backend", info->backend, "name", rstpy_decode(info->name), "vendor",
                         rstpy_decode(info->vendor), "driver", rstpy_decode(info->driver), "type",
                         types[info->type], "compute_units", info->compute_units, "memory_bytes",
                         (unsigned long long)info->memory_bytes);
}

/* Out of order, so that calls from different threads do not take turns. */
static PyObject *new_queue(rst_context *context, rst_device *device) {
    rst_queue *queue;
    rst_queue_options options = {.size = sizeof options, .flags = RST_QUEUE_OUT_OF_ORDER};
    rst_status status = rst_queue_create(context, device, &options, &queue);
    return status == RST_OK ? PyLong_FromVoidPtr(queue) : rstpy_raise(status);
}

PyObject *rstpy_new_queue(PyObject *Py_UNUSED(module), PyObject *handle) {
    rst_device *device;
    return rstpy_as_pointer(handle, &device) ? new_queue(NULL, device) : NULL;
}

PyObject *rstpy_adopt_queue(PyObject *Py_UNUSED(module), PyObject *arguments) {
    rst_native native = {.size = sizeof native};
    if (!PyArg_ParseTuple(arguments, "sO&O&O&", &native.backend, rstpy_as_pointer, &native.platform,
                          rstpy_as_pointer, &native.device, rstpy_as_pointer, &native.context))
        return NULL;
    rst_context *context;
    rst_device *device;
    if (rstpy_check(rst_context_adopt(&native, NULL, &context, &device)) < 0)
        return NULL;
    PyObject *queue = new_queue(context, device);
    rst_context_release(context);
    return queue;
}

PyObject *rstpy_queue_device(PyObject *Py_UNUSED(module), PyObject *address) {
    rst_queue *queue;
    return rstpy_as_pointer(address, &queue) ? PyLong_FromVoidPtr(rst_queue_device(queue)) : NULL;
}

int rstpy_as_pointer(PyObject *address, void *pointer) {
    void *value = PyLong_AsVoidPtr(address);
    memcpy(pointer, &value, sizeof value);
    return value || !PyErr_Occurred();
}

rst_queue *rstpy_queue_for(PyObject *device) {
    PyObject *address = PyObject_CallFunctionObjArgs(rstpy_package.queue_for, device, NULL);
    rst_queue *queue = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    return queue;
}

rst_queue *rstpy_cpu_queue(void) {
    static rst_queue *queue;
    if (!queue) {
        PyObject *selector = PyUnicode_FromString("cpu");
        queue = selector ? rstpy_queue_for(selector) : NULL;
        Py_XDECREF(selector);
    }
    return queue;
}

static int threads_are_settled;

int rstpy_settle_threads(void) {
    PyObject *none = threads_are_settled ? NULL : PyObject_CallNoArgs(rstpy_package.settle_threads);
    Py_XDECREF(none);
    return none || !PyErr_Occurred() ? 0 : -1;
}

/* A negative count leaves the number as it is. */
PyObject *rstpy_set_threads(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int count;
    if (!PyArg_ParseTuple(arguments, "ip", &count, &threads_are_settled) ||
        (count >= 0 && rstpy_check(rst_set_num_threads(count)) < 0))
        return NULL;
    return Py_NewRef(Py_None);
}

PyObject *rstpy_get_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return rstpy_settle_threads() < 0 ? NULL : PyLong_FromLong(rst_get_num_threads());
}
