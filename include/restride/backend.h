/* The plugin ABI: what a backend gives the core, and what the core gives a backend.
 *
 * A plugin is restride-NAME.so. It exports rst_backend_entry() and imports nothing from the core.
 * The core does all that backends have in common: validation, counting references, queue order,
 * dependencies on other backends, host tasks, overlap, staging, workspace and the wording of
 * faults. It destroys an object only when nothing uses it, and before those that it was made from.
 *
 * Any function may be called from many threads at once, on the same objects. One that fails calls
 * the `fail` service and returns its result, leaving nothing to destroy. Tables and structs grow
 * only at their ends; RST_BACKEND_ABI changes only if that is not enough. */
#ifndef RESTRIDE_BACKEND_H
#define RESTRIDE_BACKEND_H

#include <restride.h>
#include <restride/native.h>
#include <restride/params.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RST_BACKEND_ABI 1

/* Each backend defines these for itself. */
typedef struct rst_backend_device rst_backend_device;
typedef struct rst_backend_context rst_backend_context;
typedef struct rst_backend_queue rst_backend_queue;
typedef struct rst_backend_event rst_backend_event;
typedef struct rst_backend_plan rst_backend_plan;
typedef struct rst_backend_kernel rst_backend_kernel;

typedef struct rst_services {
    size_t size;
    /* Records this thread's error message, as printf would word it, and returns `status`. */
    rst_status (*fail)(rst_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* Zeroed host memory for `count` items, aligned to 64 bytes. NULL, with the error message
     * recorded, if there is none or the size overflows. */
    void *(*allocate)(size_t count, size_t size);
    void (*release)(void *memory);
    /* The value of a variable that rst_setting_get_info() lists; NULL if it is unset or empty, or
     * the program is privileged. */
    const char *(*setting)(const char *name);
} rst_services;

typedef struct rst_found_device {
    rst_backend_device *device;
    rst_backend_device *parent; /* listed earlier; NULL for a root device */
    const rst_device_info
        *info;      /* the core fills `backend`, `index` and `parent` in its own copy */
    void *platform; /* devices can share a context only if this is equal */
} rst_found_device;

/* An argument of a user's kernel, with its size worked out. */
typedef struct rst_command_arg {
    rst_arg arg;
    size_t bytes;
} rst_command_arg;

typedef enum rst_command_kind {
    RST_COMMAND_PLAN = 0,
    RST_COMMAND_COPY = 1, /* either side may be plain host memory */
    RST_COMMAND_KERNEL = 2,
    RST_COMMAND_MARKER = 3 /* does nothing, after its dependencies */
} rst_command_kind;

/* One piece of work, never an empty copy or range. The struct and its arrays last for the call. */
typedef struct rst_command {
    rst_command_kind kind;

    rst_backend_plan *plan;
    /* An address that the device reaches for each slot, or NULL if no record names the slot. That
     * of RST_SLOT_PARAMS is the blob on the host: a device puts its own copy in its place. */
    void *const *addresses;
    void *scratch; /* device memory, aligned to 64, of the size that plan_create asked for */

    void *to;
    const void *from;
    size_t bytes;

    rst_backend_kernel *kernel;
    const rst_nd_range *range; /* unused dimensions have size 1 */
    size_t n_args;
    const rst_command_arg *args;

    int threads; /* on the host, the most that it may use; 0 for no limit */
    /* For a plan on a device: the rst_memory kind behind each of `addresses`. */
    const unsigned char *kinds;
    /* Not 0 if its submit may have returned, so that a lent queue's owner may be using that. */
    int is_late;
} rst_command;

/* How a command ended. */
typedef struct rst_outcome {
    rst_fault fault;
    uint64_t start_ns, end_ns; /* on the device's clock; on a profiling queue only */
} rst_outcome;

/* Ways of a driver that the core works around. */
enum {
    /* A copy from or to plain memory may wait inside `enqueue`. So the core asks for one only when
     * all that it follows has ended, and not on a thread that was promised no wait. */
    RST_BACKEND_PLAIN_COPIES_BLOCK = 1,
    /* A command that waits for an event holds up other queues too. So the core waits on the host
     * for an imported event that the device might never signal by itself. */
    RST_BACKEND_WAITS_STALL_DEVICE = 2,
    /* It follows RST_MOVE_EXCHANGE, which the core then counts in a plan's passes. */
    RST_BACKEND_EXCHANGES = 4
};

typedef struct rst_backend {
    uint32_t abi;
    uint32_t size;
    const char *name;
    uint64_t records; /* bit k is set if it runs records of kind k */

    /* Starts the driver and lists its devices, in a list that the backend keeps. If there are
     * none, it fails and says why. Called at most once, and not at all by a program that only
     * adopts handles. */
    rst_status (*discover)(size_t *count, const rst_found_device **devices);
    /* Frees everything and ends its threads, before the library is unloaded. No object is left.
     * It may run after a driver's own destructors, so it must not call the driver. */
    void (*shut_down)(void);

    rst_status (*context_create)(size_t count, rst_backend_device *const *devices,
                                 rst_backend_context **context);
    void (*context_destroy)(rst_backend_context *context);

    /* `bytes` is never 0. */
    rst_status (*memory_allocate)(rst_backend_context *context, rst_backend_device *device,
                                  rst_memory kind, size_t bytes, void **pointer);
    rst_status (*memory_free)(rst_backend_context *context, void *pointer);
    /* Sets the kind, base and bytes, and the device or NULL. Unknown memory is plain. */
    rst_status (*memory_query)(rst_backend_context *context, const void *pointer,
                               rst_pointer_info *info, rst_backend_device **device);

    /* With `native` not NULL, the queue appends to it. The backend orders nothing but by events:
     * of the options it needs only profiling and the parallel loop. */
    rst_status (*queue_create)(rst_backend_context *context, rst_backend_device *device,
                               const rst_queue_options *options, void *native,
                               rst_ownership ownership, rst_backend_queue **queue);
    void (*queue_destroy)(rst_backend_queue *queue);

    /* Chooses kernels. `params` outlives the plan. Builds no module and waits for no device. */
    rst_status (*plan_create)(rst_backend_context *context, rst_backend_device *device,
                              const rst_header *params, int threads, rst_backend_plan **plan,
                              uint64_t *scratch_bytes);
    void (*plan_destroy)(rst_backend_plan *plan);
    /* Names the kernel for entry `work` of the work list, for people to read. */
    void (*plan_describe)(const rst_backend_plan *plan, uint32_t work, char *text, size_t capacity);

    rst_status (*kernel_create)(rst_backend_context *context, rst_backend_device *device,
                                const rst_kernel_source *source, rst_backend_kernel **kernel);
    void (*kernel_destroy)(rst_backend_kernel *kernel);

    /* A backend that works on the host has `execute`, which returns when the command is done, and
     * nothing below it. The core calls it on the submitting thread or on one of its own. */
    rst_status (*execute)(rst_backend_queue *queue, const rst_command *command, rst_fault *fault);

    /* Any other has all the rest. `enqueue` does not wait for the device. The events in `after`
     * are of the same context, and are destroyed only after this one has completed. If it fails,
     * nothing that it started is still running. */
    rst_status (*enqueue)(rst_backend_queue *queue, const rst_command *command, size_t n_after,
                          rst_backend_event *const *after, rst_backend_event **event);
    /* Sets `*done`, after waiting for it if `wait` is not 0, and once done fills `outcome`. A
     * failure means that the command has ended badly. */
    rst_status (*event_poll)(rst_backend_event *event, int wait, int *done, rst_outcome *outcome);
    /* For an event that has ended, or was imported. It may come after its queue's destruction. */
    void (*event_destroy)(rst_backend_event *event);

    /* One native device always gives one rst_backend_device, whether discovered or adopted. */
    rst_status (*context_adopt)(const rst_native *native, rst_ownership ownership,
                                rst_found_device *device, rst_backend_context **context);
    rst_status (*event_import)(rst_backend_context *context, void *native, rst_ownership ownership,
                               rst_backend_event **event);
    void (*queue_get_native)(const rst_backend_queue *queue, rst_native *native);
    void *(*event_get_native)(const rst_backend_event *event);

    /* Of two backends that have a device of one type, the higher is chosen. */
    int priority;
    uint32_t flags;
} rst_backend;

/* Starts no driver. The services outlive the plugin. */
const rst_backend *rst_backend_entry(const rst_services *);

#ifdef __cplusplus
}
#endif

#endif
