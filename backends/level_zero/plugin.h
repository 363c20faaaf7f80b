/* What the files of the Level Zero plugin share. Functions without a comment are those of the same
 * name in <restride/backend.h>. */
#ifndef RESTRIDE_LEVEL_ZERO_PLUGIN_H
#define RESTRIDE_LEVEL_ZERO_PLUGIN_H

#include "gpu/spare_tables.h"

#include <restride/backend.h>

#include <level_zero/ze_api.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        rst_status tried = (call);                                                                 \
        if (tried != RST_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

/* Without it the compiler may address a buffer by 32-bit offsets. */
#define BUILD_FLAGS "-ze-opt-greater-than-4GB-buffer-required"

/* What a command may touch besides its arguments. Intel's driver never takes indirect access back
 * from a kernel, or from a list that the kernel was appended to. Each later command of that list
 * would make all such memory resident, and move all shared memory to the device. So each reach has
 * kernels and lists of its own. */
enum reach { REACH_ARGUMENTS, REACH_UNSHARED, REACH_ALL, REACH_COUNT };

/* plugin.c */

extern const rst_services *services;

/* errors.c. `action` completes "cannot ...". */

rst_status check(ze_result_t result, const char *action);
rst_status explain_failure(ze_result_t result, const char *action, const char *detail);

/* clock.c */

struct clock {
    double tick_ns;
    uint32_t bits; /* of a timestamp, which wraps */
    pthread_mutex_t lock;
    bool anchored;
    uint64_t anchor_ticks, anchor_ns;
};

uint64_t host_now_ns(void);
/* Sets the outcome's times from the timestamps of a command submitted at host time `submit_ns`. */
void convert_times(struct clock *clock, uint64_t submit_ns, uint64_t start, uint64_t end,
                   rst_outcome *outcome);

/* devices.c */

struct rst_backend_device {
    rst_backend_device *next;
    ze_driver_handle_t driver;
    ze_device_handle_t handle;
    rst_device_info info;
    ze_device_compute_properties_t compute;
    uint64_t max_allocation;
    uint32_t compute_group, copy_group; /* of engines; the same if it has none just for copies */
    uint32_t atomic_kinds;              /* bit k is set if rst_memory k takes atomics */
    bool has_relaxed_limits, has_in_order_lists, has_int64_atomics, flushes_denormals;
    struct clock clock;
    char name[ZE_MAX_DEVICE_NAME], version[64];
    char target[128]; /* what a native binary depends on, besides its SPIR-V */
};

rst_status discover(size_t *count, const rst_found_device **devices);
rst_status register_device(ze_driver_handle_t driver, ze_device_handle_t handle,
                           rst_found_device *entry);
rst_backend_device *known_device(ze_device_handle_t handle);
bool several_devices_known(void);
void forget_devices(void);

/* context.c */

/* An immediate command list, which is made on first need. */
struct list {
    pthread_mutex_t lock;
    ze_command_list_handle_t handle;
    bool in_order; /* known to be */
};

/* What a context keeps for one of its devices. */
struct member {
    rst_backend_device *device;
    struct library *library;
    struct list uploads; /* carries plans' parameters */
    rsti_gpu_spare_tables spare_tables;
};

struct rst_backend_context {
    ze_context_handle_t handle;
    bool adopted, owned;
    /* The driver would not say whether some work had ended, so nothing may be freed or reused. */
    atomic_bool stuck;
    pthread_mutex_t event_lock;
    struct event_block *event_blocks;
    rst_backend_event *idle_events[2]; /* without timestamps, and with */
    size_t member_count;
    struct member members[];
};

rst_status context_create(size_t count, rst_backend_device *const *devices,
                          rst_backend_context **made);
rst_status context_adopt(const rst_native *native, rst_ownership ownership,
                         rst_found_device *device, rst_backend_context **context);
void context_destroy(rst_backend_context *context);
/* Fails in a stuck context. */
rst_status check_usable(const rst_backend_context *context);
/* Whether the driver's objects may be destroyed. If not, they are left to the end of the process.
 */
bool may_release(const rst_backend_context *context);
rst_status find_member(rst_backend_context *context, const rst_backend_device *device,
                       struct member **member);

/* memory.c */

rst_status memory_allocate(rst_backend_context *context, rst_backend_device *device,
                           rst_memory kind, size_t bytes, void **pointer);
rst_status memory_free(rst_backend_context *context, void *pointer);
rst_status memory_query(rst_backend_context *context, const void *pointer, rst_pointer_info *info,
                        rst_backend_device **device);
/* Refuses the memory of a GPU that the queue's own cannot reach. `kind` may be NULL. */
rst_status check_reachable(const rst_backend_queue *queue, const void *pointer, rst_memory *kind);

/* events.c */

/* Host memory that the device reaches, and that belongs to a command until it has ended. */
struct mailbox {
    void *bytes;
    size_t capacity;
};

struct rst_backend_event {
    rst_backend_context *context;
    ze_event_handle_t done;
    ze_event_handle_t begun; /* if timed: for the first of a command's several steps */
    bool imported, owned, begun_is_used;
    struct mailbox mailbox;
    bool mailbox_is_own;
    bool reports_fault; /* at the start of the mailbox */
    struct clock *clock;
    uint64_t submit_ns;
    rst_backend_event *next_idle;
};

/* An event that is not signalled. It allocates only when more are in use than ever before. */
rst_status take_event(rst_backend_context *context, bool timed, rst_backend_event **event);
rst_status reserve_mailbox(rst_backend_event *event, rst_backend_device *device, size_t bytes);
/* Waits, whatever the driver answers. If it cannot, the context is stuck. */
void settle(rst_backend_event *event);
void destroy_event_blocks(rst_backend_context *context);
rst_status event_poll(rst_backend_event *event, int wait, int *done, rst_outcome *outcome);
void event_destroy(rst_backend_event *event);
rst_status event_import(rst_backend_context *context, void *native, rst_ownership ownership,
                        rst_backend_event **event);
void *event_get_native(const rst_backend_event *event);

/* queue.c */

struct rst_backend_queue {
    rst_backend_context *context;
    struct member *member;
    struct list lists[REACH_COUNT];
    struct list lent; /* the caller's, if any */
    /* For copies of plain memory, which wait inside the append for all that their list holds. */
    struct list plain_copies;
    bool owns_lent, timed;
};

enum { MOST_WAITS = 16 };

/* One command on its way into a list, as one or more steps. */
struct batch {
    rst_backend_queue *queue;
    struct list *list;
    enum reach reach;
    struct variant *variant; /* of a plan */
    rst_backend_event *event;
    ze_event_handle_t waits[MOST_WAITS];
    uint32_t wait_count;
    bool started; /* the list holds some of it */
};

/* Makes the first step wait for an event. */
rst_status add_wait(struct batch *batch, ze_event_handle_t event);
/* The last step signals the command's event, so all others must have ended before it starts. */
rst_status append_copy(struct batch *batch, void *to, const void *from, size_t bytes, bool last);
rst_status append_barrier(struct batch *batch, bool last);
rst_status append_launch(struct batch *batch, ze_kernel_handle_t kernel,
                         const ze_group_count_t *groups, bool last);

/* Needs the list's lock. Does nothing if it is open. */
rst_status open_list(struct list *list, const rst_backend_context *context,
                     const rst_backend_device *device, bool for_copies);
void close_list(const struct list *list, const rst_backend_context *context);
rst_status queue_create(rst_backend_context *context, rst_backend_device *device,
                        const rst_queue_options *options, void *native, rst_ownership ownership,
                        rst_backend_queue **made);
void queue_destroy(rst_backend_queue *queue);
void queue_get_native(const rst_backend_queue *queue, rst_native *native);
rst_status enqueue(rst_backend_queue *queue, const rst_command *command, size_t n_after,
                   rst_backend_event *const *after, rst_backend_event **event);

/* modules.c */

rst_status build_module(const rst_backend_context *context, const rst_backend_device *device,
                        const void *spirv, size_t bytes, ze_module_handle_t *built);
rst_status make_kernel(ze_module_handle_t module, const char *name, enum reach reach,
                       ze_kernel_handle_t *made);

/* user_kernels.c */

rst_status kernel_create(rst_backend_context *context, rst_backend_device *device,
                         const rst_kernel_source *source, rst_backend_kernel **made);
void kernel_destroy(rst_backend_kernel *kernel);
rst_status append_user_kernel(struct batch *batch, const rst_command *command);

/* plans.c */

rst_status plan_create(rst_backend_context *context, rst_backend_device *device,
                       const rst_header *params, int threads, rst_backend_plan **made,
                       uint64_t *scratch_bytes);
void plan_destroy(rst_backend_plan *plan);
void plan_describe(const rst_backend_plan *plan, uint32_t work, char *text, size_t capacity);
/* Does all that may be slow or fail for want of memory, before the list is locked. */
rst_status prepare_plan(struct batch *batch, const rst_command *command);
rst_status append_plan(struct batch *batch, const rst_command *command);

#endif
