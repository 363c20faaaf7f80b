/* Creating contexts, and each device's default one. */
#include "runtime/context.h"

#include "base/alloc.h"

#include <stdlib.h>

enum { MOST_DEVICES = 1024 };

static atomic_size_t n_contexts;

bool rsti_contexts_remain(void) {
    return atomic_load(&n_contexts) > 0;
}

rst_context *rsti_context_new(size_t n_devices) {
    rst_context *context = rsti_allocate(1, sizeof *context + n_devices * sizeof(rst_device *));
    if (context) {
        context->references = 1;
        context->n_devices = n_devices;
        rsti_count_up(&n_contexts);
    }
    return context;
}

static rst_status check_devices(size_t count, rst_device *const *devices) {
    if (count == 0 || count > MOST_DEVICES)
        return rsti_fail(count ? RST_ERROR_LIMIT : RST_ERROR_VALUE,
                         "a context has 1 to %d devices, not %zu", MOST_DEVICES, count);
    for (size_t k = 0; k < count; k++) {
        if (!devices || !devices[k])
            return rsti_missing("a device of the context");
        if (devices[k]->plugin != devices[0]->plugin ||
            devices[k]->platform != devices[0]->platform)
            return rsti_fail(RST_ERROR_VALUE,
                             "%s and %s cannot share a context: their drivers differ",
                             devices[0]->info.name, devices[k]->info.name);
        for (size_t earlier = 0; earlier < k; earlier++)
            if (devices[earlier] == devices[k])
                return rsti_fail(RST_ERROR_VALUE, "devices %zu and %zu of the context are the same",
                                 earlier, k);
    }
    return RST_OK;
}

rst_status rst_context_create(size_t count, rst_device *const *devices, rst_context **context) {
    if (!context)
        return rsti_missing("the place for the context");
    *context = NULL;
    rst_status status = check_devices(count, devices);
    if (status != RST_OK)
        return status;
    rst_context *made = rsti_context_new(count);
    if (!made)
        return RST_ERROR_MEMORY;
    rst_backend_device *natives[MOST_DEVICES];
    for (size_t k = 0; k < count; k++) {
        made->devices[k] = devices[k];
        natives[k] = devices[k]->native;
    }
    const rst_backend *backend = &devices[0]->plugin->backend;
    status = backend->context_create(count, natives, &made->native);
    if (status != RST_OK) {
        rst_context_release(made);
        return status;
    }
    made->backend = backend;
    *context = made;
    return RST_OK;
}

rst_context *rst_context_retain(rst_context *context) {
    if (context)
        rsti_count_up(&context->references);
    return context;
}

void rst_context_release(rst_context *context) {
    if (!context || !rsti_count_down(&context->references))
        return;
    if (context->backend) {
        context->backend->context_destroy(context->native);
        rsti_loan_return(&context->loan);
    }
    free(context);
    rsti_count_down(&n_contexts);
}

static rst_status default_context(rst_device *device, rst_context **context) {
    *context = device->context;
    if (*context)
        return RST_OK;
    rst_context *made;
    rst_status status = rst_context_create(1, &device, &made);
    if (status == RST_OK && atomic_compare_exchange_strong(&device->context, context, made))
        *context = made;
    else
        rst_context_release(made);
    return status;
}

rst_status rsti_context_resolve(rst_context **context, rst_device **device) {
    if (!*context) {
        rst_status status = *device ? RST_OK : rst_device_select(NULL, device);
        return status == RST_OK ? default_context(*device, context) : status;
    }
    if (!*device)
        *device = (*context)->devices[0];
    for (size_t k = 0; k < (*context)->n_devices; k++)
        if ((*context)->devices[k] == *device)
            return RST_OK;
    return rsti_fail(RST_ERROR_VALUE, "the device %s is not in the context", (*device)->info.name);
}
