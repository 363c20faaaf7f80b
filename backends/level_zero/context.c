/* Contexts, made or adopted. */
#include "level_zero/library.h"
#include "level_zero/plugin.h"

bool may_release(const rst_backend_context *context) {
    return !context->stuck;
}

rst_status check_usable(const rst_backend_context *context) {
    if (context->stuck)
        return services->fail(RST_ERROR_DEVICE, "level_zero: the driver failed earlier with work "
                                                "in flight, so this context is unusable");
    return RST_OK;
}

rst_status find_member(rst_backend_context *context, const rst_backend_device *device,
                       struct member **member) {
    TRY(check_usable(context));
    for (size_t i = 0; i < context->member_count; i++) {
        *member = &context->members[i];
        if ((*member)->device == device)
            return RST_OK;
    }
    return services->fail(RST_ERROR_VALUE, "level_zero: %s is not in the context", device->name);
}

static rst_status new_context(size_t count, rst_backend_device *const *devices,
                              rst_backend_context **made) {
    rst_backend_context *context =
        services->allocate(1, sizeof *context + count * sizeof *context->members);
    if (!context)
        return RST_ERROR_MEMORY;
    context->event_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t i = 0; i < count; i++) {
        context->members[i] = (struct member){.device = devices[i],
                                              .library = library_create(),
                                              .uploads.lock = PTHREAD_MUTEX_INITIALIZER};
        if (!context->members[i].library) {
            context_destroy(context);
            return RST_ERROR_MEMORY;
        }
        context->member_count++;
    }
    *made = context;
    return RST_OK;
}

/* A context that names no device has all of them, and its host memory is allocated on each. */
static rst_status make_handle(rst_backend_context *context) {
    ze_device_handle_t *handles = services->allocate(context->member_count, sizeof(void *));
    if (!handles)
        return RST_ERROR_MEMORY;
    for (size_t i = 0; i < context->member_count; i++)
        handles[i] = context->members[i].device->handle;
    ze_context_desc_t description = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ze_result_t result =
        zeContextCreateEx(context->members[0].device->driver, &description,
                          (uint32_t)context->member_count, handles, &context->handle);
    services->release(handles);
    return check(result, "make a context");
}

rst_status context_create(size_t count, rst_backend_device *const *devices,
                          rst_backend_context **made) {
    rst_backend_context *context = NULL;
    TRY(new_context(count, devices, &context));
    rst_status status = make_handle(context);
    context->owned = status == RST_OK;
    if (status == RST_OK)
        *made = context;
    else
        context_destroy(context);
    return status;
}

rst_status context_adopt(const rst_native *native, rst_ownership ownership,
                         rst_found_device *device, rst_backend_context **context) {
    if (!native->platform || !native->device || !native->context)
        return services->fail(
            RST_ERROR_VALUE,
            "level_zero: adopting needs the handles of a driver, a device and a context");
    TRY(register_device(native->platform, native->device, device));
    TRY(new_context(1, &device->device, context));
    (*context)->handle = native->context;
    (*context)->adopted = true;
    (*context)->owned = ownership == RST_TRANSFER;
    return RST_OK;
}

void context_destroy(rst_backend_context *context) {
    for (size_t i = 0; i < context->member_count; i++) {
        struct member *member = &context->members[i];
        close_list(&member->uploads, context);
        for (void *spare;
             may_release(context) && (spare = rsti_gpu_take_spare(&member->spare_tables, 0));)
            (void)zeMemFree(context->handle, spare);
        library_destroy(context, member->library);
    }
    destroy_event_blocks(context);
    if (context->owned && may_release(context))
        (void)zeContextDestroy(context->handle);
    services->release(context);
}
