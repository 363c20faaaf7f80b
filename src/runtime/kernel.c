/* Users' own kernels: checking a launch, and copying its arguments. */
#include "base/alloc.h"
#include "runtime/command.h"
#include "runtime/memory.h"
#include "runtime/order.h"

#include <stdlib.h>
#include <string.h>

/* The bounds on fields also end a description that refers to itself. */
enum { MOST_ARGS = 256, MOST_FIELDS = 4096, MOST_NESTING = 16, MOST_ARG_BYTES = 1 << 16 };
enum { VALUE_ALIGNMENT = 16 };

struct rst_kernel {
    atomic_size_t references;
    rst_context *context;
    rst_device *device;
    rst_backend_kernel *native;
};

/* The payload of a launch. The arguments' fields trail it, then their values. */
typedef struct launch {
    rst_nd_range range;
    size_t n_args;
    rst_command_arg args[];
} launch;

typedef struct extent {
    size_t bytes, alignment;
} extent;

rst_status rst_kernel_create(rst_context *context, rst_device *device,
                             const rst_kernel_source *source, rst_kernel **kernel) {
    if (!kernel)
        return rsti_missing("the place for the kernel");
    *kernel = NULL;
    rst_kernel_source own;
    rst_status status = rsti_read_sized(&own, sizeof own, source, "rst_kernel_source");
    if (status != RST_OK)
        return status;
    if (!own.spirv && !own.opencl_c && !own.host)
        return rsti_fail(RST_ERROR_VALUE, "the kernel has no SPIR-V, OpenCL C or host function");
    if ((own.spirv || own.opencl_c) && !own.name)
        return rsti_missing("the kernel's name");
    if ((status = rsti_context_resolve(&context, &device)) != RST_OK)
        return status;
    rst_kernel *made = rsti_allocate(1, sizeof *made);
    if (!made)
        return RST_ERROR_MEMORY;
    status = context->backend->kernel_create(context->native, device->native, &own, &made->native);
    if (status != RST_OK) {
        free(made);
        return status;
    }
    made->references = 1;
    made->context = rst_context_retain(context);
    made->device = device;
    *kernel = made;
    return RST_OK;
}

rst_kernel *rst_kernel_retain(rst_kernel *kernel) {
    if (kernel)
        rsti_count_up(&kernel->references);
    return kernel;
}

void rst_kernel_release(rst_kernel *kernel) {
    if (!kernel || !rsti_count_down(&kernel->references))
        return;
    kernel->context->backend->kernel_destroy(kernel->native);
    rst_context_release(kernel->context);
    free(kernel);
}

static size_t round_up(size_t bytes, size_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

/* Lays out one item of a field as C does, and adds its own fields to `*n_fields`. */
static rst_status measure(const rst_field *type, int depth, size_t *n_fields, extent *size) {
    static const unsigned char scalar_bytes[] = {[RST_ARG_I8] = 1,
                                                 [RST_ARG_U8] = 1,
                                                 [RST_ARG_I16] = 2,
                                                 [RST_ARG_U16] = 2,
                                                 [RST_ARG_I32] = 4,
                                                 [RST_ARG_U32] = 4,
                                                 [RST_ARG_I64] = 8,
                                                 [RST_ARG_U64] = 8,
                                                 [RST_ARG_F32] = 4,
                                                 [RST_ARG_F64] = 8,
                                                 [RST_ARG_POINTER] = sizeof(void *)};
    *size = (extent){0, 1};
    if (type->kind >= RST_ARG_I8 && type->kind <= RST_ARG_POINTER) {
        size->bytes = size->alignment = scalar_bytes[type->kind];
        return RST_OK;
    }
    if (type->kind != RST_ARG_STRUCT)
        return rsti_fail(RST_ERROR_TYPE, "has the unknown kind %d", (int)type->kind);
    if (!type->n_fields || !type->fields)
        return rsti_fail(RST_ERROR_VALUE, "has a struct without fields");
    if (depth == MOST_NESTING || type->n_fields > MOST_FIELDS - *n_fields)
        return rsti_fail(RST_ERROR_LIMIT, "passes the limit of %d fields, or %d levels of structs",
                         MOST_FIELDS, MOST_NESTING);
    *n_fields += type->n_fields;
    for (size_t k = 0; k < type->n_fields; k++) {
        extent item;
        rst_status status = measure(&type->fields[k], depth + 1, n_fields, &item);
        if (status != RST_OK)
            return status;
        size_t length = type->fields[k].length ? type->fields[k].length : 1;
        size->bytes = round_up(size->bytes, item.alignment);
        if (length > (MOST_ARG_BYTES - size->bytes) / item.bytes)
            return rsti_fail(RST_ERROR_LIMIT, "has more than %d bytes", MOST_ARG_BYTES);
        size->bytes += length * item.bytes;
        size->alignment = item.alignment > size->alignment ? item.alignment : size->alignment;
    }
    size->bytes = round_up(size->bytes, size->alignment);
    return RST_OK;
}

static rst_status measure_args(size_t n_args, const rst_arg *args, size_t *sizes, size_t *n_fields,
                               size_t *value_bytes) {
    if (n_args > MOST_ARGS)
        return rsti_fail(RST_ERROR_LIMIT, "a kernel has at most %d arguments, not %zu", MOST_ARGS,
                         n_args);
    if (n_args && !args)
        return rsti_missing("the list of arguments");
    for (size_t k = 0; k < n_args; k++) {
        rst_field type = {args[k].kind, 0, args[k].n_fields, args[k].fields};
        extent size;
        rst_status status = measure(&type, 0, n_fields, &size);
        if (status == RST_OK && !args[k].value)
            status =
                rsti_fail(RST_ERROR_VALUE, "has no value: give its address, even for a pointer");
        if (status != RST_OK)
            return rsti_fail(status, "kernel argument %zu %s", k, rst_last_error());
        sizes[k] = size.bytes;
        *value_bytes += round_up(size.bytes, VALUE_ALIGNMENT);
    }
    return RST_OK;
}

/* Makes a field refer to copies of its own fields, which go from `*room` on. */
static void copy_fields(rst_field *field, rst_field **room) {
    if (field->kind != RST_ARG_STRUCT) {
        field->n_fields = 0;
        field->fields = NULL;
        return;
    }
    rst_field *copies = memcpy(*room, field->fields, field->n_fields * sizeof *copies);
    *room += field->n_fields;
    field->fields = copies;
    for (size_t k = 0; k < field->n_fields; k++)
        copy_fields(&copies[k], room);
}

static rst_status copy_args(size_t n_args, const rst_arg *args, rst_event **event) {
    size_t sizes[MOST_ARGS], n_fields = 0, value_bytes = 0;
    rst_status status = measure_args(n_args, args, sizes, &n_fields, &value_bytes);
    if (status != RST_OK)
        return status;
    size_t before_values =
        round_up(sizeof(launch) + n_args * sizeof(rst_command_arg) + n_fields * sizeof(rst_field),
                 VALUE_ALIGNMENT);
    *event = rsti_event_new(before_values + value_bytes, 1);
    if (!*event)
        return RST_ERROR_MEMORY;
    launch *copy = (*event)->rooms.payload.memory;
    rst_field *fields = (rst_field *)(copy->args + n_args);
    char *value = (char *)copy + before_values;
    copy->n_args = n_args;
    for (size_t k = 0; k < n_args; k++) {
        rst_field type = {args[k].kind, 0, args[k].n_fields, args[k].fields};
        copy_fields(&type, &fields);
        memcpy(value, args[k].value, sizes[k]);
        copy->args[k] = (rst_command_arg){{type.kind, value, type.n_fields, type.fields}, sizes[k]};
        value += round_up(sizes[k], VALUE_ALIGNMENT);
    }
    return RST_OK;
}

static rst_status read_range(const rst_nd_range *range, rst_nd_range *own, size_t *n_items) {
    if (!range)
        return rsti_missing("the range");
    if (range->rank < 1 || range->rank > 3)
        return rsti_fail(RST_ERROR_VALUE, "a range has rank 1, 2 or 3, not %d", range->rank);
    bool grouped = range->local[0] != 0;
    *own = (rst_nd_range){range->rank, {1, 1, 1}, {grouped, grouped, grouped}};
    *n_items = 1;
    for (int d = 0; d < range->rank; d++) {
        size_t global = own->global[d] = range->global[d], local = own->local[d] = range->local[d];
        if ((local != 0) != grouped)
            return rsti_fail(RST_ERROR_VALUE, "a range's local sizes must all be 0, or none");
        if (grouped && global % local)
            return rsti_fail(RST_ERROR_VALUE,
                             "local size %zu does not divide global size %zu in dimension %d",
                             local, global, d);
        if (__builtin_mul_overflow(*n_items, global, n_items) || *n_items > PTRDIFF_MAX)
            return rsti_fail(RST_ERROR_LIMIT, "the range has too many items to count");
    }
    return RST_OK;
}

static rst_status perform_launch(rst_event *event) {
    const launch *work = event->rooms.payload.memory;
    rst_command command = {.kind = RST_COMMAND_KERNEL,
                           .kernel = event->kernel->native,
                           .range = &work->range,
                           .n_args = work->n_args,
                           .args = work->args};
    return rsti_command_issue(event, &command);
}

/* Plain memory may yet be reachable, through the program's own arrangements with its driver. */
static rst_status check_pointers(const rst_queue *queue, const launch *work) {
    for (size_t k = 0; k < work->n_args; k++) {
        const rst_arg *arg = &work->args[k].arg;
        const void *pointer = arg->kind == RST_ARG_POINTER ? *(void *const *)arg->value : NULL;
        rst_memory kind;
        rst_status status = RST_OK;
        if (pointer && rsti_allocation_find(pointer))
            status = rsti_memory_check(queue, pointer, 0, 0, &kind);
        else if (pointer && queue->backend->execute)
            status = rsti_refuse_device_memory(pointer);
        if (status != RST_OK)
            return rsti_fail(status, "kernel argument %zu %s", k, rst_last_error());
    }
    return RST_OK;
}

rst_status rst_launch(rst_queue *queue, rst_kernel *kernel, const rst_nd_range *range,
                      size_t n_args, const rst_arg *args, size_t n_after, rst_event *const *after,
                      rst_event **event) {
    rsti_request request = {queue, n_after, after, event, false};
    if (rsti_request_check(&request) != RST_OK)
        return RST_ERROR_VALUE;
    if (!kernel)
        return rsti_missing("the kernel");
    if (kernel->device != queue->device || kernel->context != queue->context)
        return rsti_fail(RST_ERROR_VALUE, "the kernel was made for another %s than the queue's",
                         kernel->device != queue->device ? "device" : "context");
    rst_nd_range own;
    size_t n_items = 0;
    rst_event *work = NULL;
    rst_status status = read_range(range, &own, &n_items);
    if (status == RST_OK)
        status = copy_args(n_args, args, &work);
    if (status == RST_OK)
        status = check_pointers(queue, work->rooms.payload.memory);
    if (status != RST_OK) {
        rst_event_release(work);
        return status;
    }
    ((launch *)work->rooms.payload.memory)->range = own;
    work->kernel = rst_kernel_retain(kernel);
    work->perform = n_items ? perform_launch : rsti_perform_nothing;
    /* What a user's kernel costs cannot be told from its range. */
    work->manner = rsti_manner_for(queue, n_items ? UINT64_MAX : 0);
    return rsti_order_submit(&request, work);
}
