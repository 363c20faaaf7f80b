/* The mock plugin. It takes its name from its file, and some names make it misbehave. */
#include "mock.h"

#include "oracle/interpreter.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AFTER = 256, MOST_SLOTS = 20, MOST_DEVICES = 8, SCRATCH_BYTES = 100 };

typedef struct allocation {
    struct allocation *next;
    const rst_backend_context *context;
    rst_pointer_info info;
} allocation;

struct rst_backend_device {
    rst_device_info info;
};

/* All objects are this, so that one function can make and count them. */
typedef struct object {
    mock_handle own, *handle;
    bool owns_handle;
    const rst_backend_context *context;
    const rst_header *params;
    mock_kernel *function;

    bool imported;
    rst_command command;
    void *addresses[MOST_SLOTS];
    size_t n_after;
    struct object *after[MOST_AFTER];
    atomic_int n_followers;
    rst_outcome outcome;
} object;

static const rst_services *core;
static mock_controls controls;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation *listed_memory;
static uint64_t device_clock = UINT64_MAX - 1000; /* far from the host's, and about to wrap */
static char name[64];
static rst_backend_device devices[MOST_DEVICES];
static rst_found_device found[MOST_DEVICES];
static size_t n_devices;

static void mock_require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "the mock plugin requires that %s\n", what);
        abort();
    }
}

mock_controls *mock_get_controls(void) {
    return &controls;
}

static rst_status attempt(void) {
    if (gives_way(&controls.calls))
        return core->fail(RST_ERROR_DEVICE, "the mock driver failed");
    return RST_OK;
}

static rst_status make(object **made, const rst_backend_context *context, void *handle,
                       rst_ownership ownership) {
    if (attempt() != RST_OK)
        return RST_ERROR_DEVICE;
    object *thing = *made = calloc(1, sizeof **made);
    mock_require(thing, "there is memory");
    thing->handle = handle ? handle : &thing->own;
    thing->owns_handle = ownership == RST_TRANSFER;
    thing->context = context;
    controls.calls.n_live++;
    return RST_OK;
}

static void destroy(void *any) {
    object *thing = any;
    if (thing->owns_handle)
        thing->handle->destroyed = true;
    free(thing);
    controls.calls.n_live--;
}

static void add_device(rst_device_type type, int parent) {
    rst_backend_device *device = &devices[n_devices];
    device->info = (rst_device_info){.size = sizeof device->info, .name = "Mock", .type = type};
    found[n_devices++] =
        (rst_found_device){device, parent < 0 ? NULL : &devices[parent], &device->info, name};
}

static rst_status discover(size_t *count, const rst_found_device **list) {
    controls.n_discoveries++;
    if (strcmp(name, "failing") == 0)
        return core->fail(RST_ERROR_DEVICE, "its driver is too old");
    *count = n_devices;
    *list = found;
    return RST_OK;
}

static void shut_down(void) {
    mock_require(controls.calls.n_live == 0, "no object outlives the plugin");
}

static rst_status context_create(size_t count, rst_backend_device *const *list,
                                 rst_backend_context **context) {
    mock_require(count > 0 && list[0], "a context has devices");
    return make((object **)context, NULL, NULL, RST_KEEP);
}

static rst_status context_adopt(const rst_native *native, rst_ownership ownership,
                                rst_found_device *device, rst_backend_context **context) {
    *device = found[1];
    return make((object **)context, NULL, native->context, ownership);
}

static void context_destroy(rst_backend_context *context) {
    destroy(context);
}

static rst_status memory_allocate(rst_backend_context *context, rst_backend_device *device,
                                  rst_memory kind, size_t bytes, void **pointer) {
    mock_require(device && bytes > 0, "an allocation has a device and a size");
    if (controls.memory_limit && controls.memory_bytes + bytes > controls.memory_limit)
        return core->fail(RST_ERROR_MEMORY, "the mock device is full");
    if (attempt() != RST_OK)
        return RST_ERROR_DEVICE;
    allocation *made = malloc(sizeof *made);
    mock_require(made && posix_memalign(pointer, 64, bytes) == 0, "there is memory");
    memset(*pointer, 0xee, bytes);
    pthread_mutex_lock(&lock);
    *made = (allocation){listed_memory, context, {sizeof made->info, kind, NULL, *pointer, bytes}};
    listed_memory = made;
    controls.n_allocations++;
    controls.calls.n_live++;
    controls.memory_bytes += bytes;
    if (controls.peak_bytes < controls.memory_bytes)
        controls.peak_bytes = controls.memory_bytes;
    pthread_mutex_unlock(&lock);
    return RST_OK;
}

static allocation **find(const rst_backend_context *context, const void *pointer) {
    allocation **link = &listed_memory;
    while (*link && ((*link)->context != context ||
                     (uintptr_t)pointer - (uintptr_t)(*link)->info.base >= (*link)->info.bytes))
        link = &(*link)->next;
    return link;
}

static rst_status memory_free(rst_backend_context *context, void *pointer) {
    pthread_mutex_lock(&lock);
    allocation **link = find(context, pointer), *freed = *link;
    mock_require(freed && freed->info.base == pointer, "only allocations are freed");
    *link = freed->next;
    controls.memory_bytes -= freed->info.bytes;
    controls.calls.n_live--;
    pthread_mutex_unlock(&lock);
    free(pointer);
    free(freed);
    return RST_OK;
}

static rst_status memory_query(rst_backend_context *context, const void *pointer,
                               rst_pointer_info *info, rst_backend_device **device) {
    pthread_mutex_lock(&lock);
    const allocation *holder = *find(context, pointer);
    if (holder)
        *info = holder->info;
    pthread_mutex_unlock(&lock);
    *device = NULL;
    return attempt();
}

static rst_status queue_create(rst_backend_context *context, rst_backend_device *device,
                               const rst_queue_options *options, void *native,
                               rst_ownership ownership, rst_backend_queue **queue) {
    mock_require(device && options, "a queue has a device and options");
    return make((object **)queue, context, native, ownership);
}

static void queue_destroy(rst_backend_queue *queue) {
    destroy(queue);
}

static rst_status plan_create(rst_backend_context *context, rst_backend_device *device,
                              const rst_header *params, int threads, rst_backend_plan **plan,
                              uint64_t *scratch_bytes) {
    mock_require(device && threads >= 0 && params->n_slots <= MOST_SLOTS, "a plan is small");
    rst_status status = make((object **)plan, context, NULL, RST_KEEP);
    if (status == RST_OK)
        ((object *)*plan)->params = params;
    *scratch_bytes = SCRATCH_BYTES;
    return status;
}

static void plan_destroy(rst_backend_plan *plan) {
    destroy(plan);
}

static void plan_describe(const rst_backend_plan *plan, uint32_t work, char *text,
                          size_t capacity) {
    (void)snprintf(text, capacity, "mock kernel %u of %u", work, ((object *)plan)->params->n_work);
}

static rst_status kernel_create(rst_backend_context *context, rst_backend_device *device,
                                const rst_kernel_source *source, rst_backend_kernel **kernel) {
    mock_require(device, "a kernel has a device");
    rst_status status = make((object **)kernel, context, NULL, RST_KEEP);
    if (status == RST_OK)
        ((object *)*kernel)->function = (mock_kernel *)source->host;
    return status;
}

static void kernel_destroy(rst_backend_kernel *kernel) {
    destroy(kernel);
}

static rst_status enqueue(rst_backend_queue *queue, const rst_command *command, size_t n_after,
                          rst_backend_event *const *after, rst_backend_event **event) {
    object *made;
    if (make(&made, ((object *)queue)->context, NULL, RST_KEEP) != RST_OK)
        return RST_ERROR_DEVICE;
    mock_require(n_after <= MOST_AFTER, "a command follows few events");
    for (made->n_after = 0; made->n_after < n_after; made->n_after++) {
        object *before = made->after[made->n_after] = (object *)after[made->n_after];
        mock_require(before->context == made->context, "events are of the command's context");
        before->n_followers++;
    }
    made->command = *command;
    if (command->kind == RST_COMMAND_PLAN)
        memcpy(made->addresses, command->addresses,
               ((object *)command->plan)->params->n_slots * sizeof(void *));
    if (command->kind == RST_COMMAND_KERNEL)
        ((object *)command->kernel)->function(command);
    controls.n_commands++;
    *event = (rst_backend_event *)made;
    return RST_OK;
}

static interpreter_bounds bounds_at(const object *event, void *address) {
    const allocation *holder = *find(event->context, address);
    mock_require(holder, "a plan's addresses are in the context's memory");
    return (interpreter_bounds){holder->info.base, (char *)holder->info.base + holder->info.bytes};
}

static void run_plan(object *event) {
    const rst_header *params = ((object *)event->command.plan)->params;
    interpreter_bounds bounds[MOST_SLOTS] = {{(char *)params, (char *)params + params->bytes}};
    for (uint32_t k = 1; k < params->n_slots; k++)
        if (event->addresses[k])
            bounds[k] = bounds_at(event, event->addresses[k]);
    char *scratch = event->command.scratch;
    mock_require((const char *)bounds_at(event, scratch).high - scratch >= SCRATCH_BYTES,
                 "there is scratch memory");
    memset(scratch, 0xaa, SCRATCH_BYTES);
    event->outcome.fault = interpret(params, event->addresses, bounds);
}

/* False if it is held up by an imported event. */
static bool run(object *event) {
    if (event->handle->signalled || event->imported)
        return event->handle->signalled;
    for (; event->n_after; event->after[--event->n_after]->n_followers--)
        if (!run(event->after[event->n_after - 1]))
            return false;
    event->outcome.start_ns = device_clock += 10;
    if (event->command.kind == RST_COMMAND_COPY)
        memcpy(event->command.to, event->command.from, event->command.bytes);
    if (event->command.kind == RST_COMMAND_PLAN)
        run_plan(event);
    event->outcome.end_ns = device_clock += 10;
    event->handle->signalled = true;
    return true;
}

static rst_status event_poll(rst_backend_event *polled, int wait, int *done, rst_outcome *outcome) {
    object *event = (object *)polled;
    controls.n_waits += wait != 0;
    do {
        pthread_mutex_lock(&lock);
        *done = wait || controls.eager ? run(event) : event->handle->signalled;
        *outcome = event->outcome;
        pthread_mutex_unlock(&lock);
    } while (wait && !*done && sched_yield() == 0);
    return *done ? attempt() : RST_OK;
}

static void event_destroy(rst_backend_event *destroyed) {
    object *event = (object *)destroyed;
    mock_require(event->imported || event->handle->signalled, "only ended events are destroyed");
    mock_require(event->n_followers == 0, "an event outlasts the commands that follow it");
    destroy(event);
}

static rst_status event_import(rst_backend_context *context, void *native, rst_ownership ownership,
                               rst_backend_event **event) {
    rst_status status = make((object **)event, context, native, ownership);
    if (status == RST_OK)
        ((object *)*event)->imported = true;
    return status;
}

static void queue_get_native(const rst_backend_queue *queue, rst_native *native) {
    native->queue = ((const object *)queue)->handle;
    native->context = ((const object *)((const object *)queue)->context)->handle;
}

static void *event_get_native(const rst_backend_event *event) {
    return ((const object *)event)->handle;
}

static void add_devices(void) {
    n_devices = 0;
    if (strcmp(name, "opencl") == 0) {
        add_device(RST_DEVICE_CPU, -1);
        add_device(RST_DEVICE_GPU, -1);
        add_device(RST_DEVICE_ACCELERATOR, -1);
        return;
    }
    /* 0, 1, 0.0, 0.1, 1.0, 1.1, 0.1.0 and 0.1.1 */
    static const int parents[MOST_DEVICES] = {-1, -1, 0, 0, 1, 1, 3, 3};
    for (int k = 0; k < MOST_DEVICES; k++)
        add_device(RST_DEVICE_GPU, parents[k]);
}

const rst_backend *rst_backend_entry(const rst_services *services) {
    static rst_backend table = {RST_BACKEND_ABI,
                                sizeof table,
                                name,
                                1 << RST_RECORD_CHECK | 1 << RST_RECORD_BOX |
                                    1 << RST_RECORD_COMPUTE,
                                discover,
                                shut_down,
                                context_create,
                                context_destroy,
                                memory_allocate,
                                memory_free,
                                memory_query,
                                queue_create,
                                queue_destroy,
                                plan_create,
                                plan_destroy,
                                plan_describe,
                                kernel_create,
                                kernel_destroy,
                                NULL,
                                enqueue,
                                event_poll,
                                event_destroy,
                                context_adopt,
                                event_import,
                                queue_get_native,
                                event_get_native,
                                0,
                                0};
    core = services;
    Dl_info self;
    mock_require(dladdr(name, &self) &&
                     sscanf(strrchr(self.dli_fname, '/'), "/restride-%63[^.]", name) == 1,
                 "its file is named as a plugin");
    add_devices();
    const char *favourite = getenv("MOCK_FAVOURITE");
    table.priority = strcmp(name, favourite ? favourite : "level_zero") == 0;
    if (strcmp(name, "future") == 0)
        table.abi = RST_BACKEND_ABI + 1;
    if (strcmp(name, "short") == 0)
        table.size = offsetof(rst_backend, plan_create);
    if (strcmp(name, "misnamed") == 0)
        table.name = "cpu";
    return strcmp(name, "tableless") == 0 ? NULL : &table;
}
