/* The objects of the test driver, and what its files share. One lock guards all of it. */
#ifndef ZE_DRIVER_DRIVER_H
#define ZE_DRIVER_DRIVER_H

#include "spirv.h"

#include <level_zero/ze_api.h>
#include <pthread.h>
#include <stdbool.h>

/* Level Zero fixes the signatures, and a simulation has no use for many of the parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* settings.c */

enum order { ORDER_SHUFFLED, ORDER_NEWEST, ORDER_EAGER };

struct settings {
    uint32_t api_version, gpus, tiles;
    uint32_t max_group_size, max_group_count, local_memory, max_fill_pattern, timestamp_bits;
    uint64_t max_allocation, device_memory, seed;
    bool fp64, int64_atomics, host_atomics, cpu_copies, relaxed_limits, fail_on_leaks, trace;
    enum order order;
};
extern struct settings settings;
uint64_t number_setting(const char *name, uint64_t fallback);

/* calls.c */

/* Every entry point starts with one of these two. They hold the lock until the function returns.
 * A releasing call goes on after an injected failure, and ends with `return injected`. */
#define BEGIN_CALL() BEGIN_CALL_NAMED(__func__)
#define BEGIN_RELEASE() ENTER(__func__)

#define ENTER(name)                                                                                \
    const ze_result_t injected __attribute__((cleanup(leave_call))) = enter_call(name)
#define BEGIN_CALL_NAMED(name)                                                                     \
    ENTER(name);                                                                                   \
    if (injected != ZE_RESULT_SUCCESS)                                                             \
    return injected

ze_result_t enter_call(const char *name);
void leave_call(const ze_result_t *unused);
/* Releases the lock until another call ends or the deadline (see now_ns) passes. */
void sleep_until(uint64_t deadline);
uint64_t now_ns(void);
/* For what is undefined on hardware: says what the caller did, and aborts. */
_Noreturn void misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
extern bool device_lost, device_held;
extern _Atomic uint64_t compilations, migrations, gpus_touched;

/* objects.c */

enum kind {
    KIND_CONTEXT = 1,
    KIND_MEMORY,
    KIND_POOL,
    KIND_EVENT,
    KIND_LIST,
    KIND_QUEUE,
    KIND_FENCE,
    KIND_MODULE,
    KIND_LOG,
    KIND_KERNEL,
    KIND_PHYSICAL
};

/* Starts every handle. A destroyed object stays in memory, so that its later use is noticed. */
struct object {
    enum kind kind;
    bool alive;
    unsigned children;
    struct object *parent, *next;
};

void *new_object(enum kind kind, size_t size, void *parent);
void check_object(const void *handle, enum kind kind);
void destroy_object(void *handle, enum kind kind);
uint64_t live_objects(void);
void *allocate(size_t size);
void *duplicate(const void *bytes, size_t size);
void check_type(const void *structure, ze_structure_type_t type);
const void *find_extension(const void *next, uint32_t type);
/* The two-call protocol: sets *count, and returns how many entries the caller has room for. */
uint32_t entries_to_fill(uint32_t *count, const void *entries, uint32_t available);
ze_result_t return_bytes(size_t *size, void *destination, const void *bytes, size_t available);
uint64_t hash_bytes(const void *bytes, size_t size);

/* devices.c */

enum { MAX_GPUS = 8, MAX_TILES = 4, GROUP_COPY = 0, GROUP_COMPUTE = 1, MAX_ARGUMENT_BYTES = 2048 };

struct _ze_device_handle_t {
    uint32_t gpu, tile, tile_count;
    bool is_tile, is_subdevice;
    ze_device_handle_t tiles[MAX_TILES];
};

struct _ze_context_handle_t {
    struct object object;
    uint64_t gpus; /* a bit for each */
};

void check_member(ze_context_handle_t context, ze_device_handle_t device);

/* The device's clock, in ticks, and the length of one. */
enum { TICK_NS = 80 };
uint64_t device_ticks(void);

/* memory.c */

struct allocation {
    struct object object;
    struct allocation *next_live;
    ze_context_handle_t context;
    ze_device_handle_t device;
    ze_memory_type_t type;
    uint64_t id;
    unsigned char *start, *pages; /* the pages lie between two guard pages */
    size_t size, page_bytes;
    bool exposed;
    bool is_mapping; /* one of the adjoining parts of a reserved range */
};

/* As in Intel's driver, the allocations of all contexts are in one table. */
struct allocation *find_allocation(const void *pointer);
uint64_t count_shared_allocations(void);
/* Device memory can be touched only between an `expose` and `hide_device_memory`. */
void expose(struct allocation *allocation);
void expose_all(ze_device_handle_t device);
void hide_device_memory(void);

/* events.c */

struct _ze_event_handle_t {
    struct object object;
    ze_event_pool_handle_t pool; /* NULL inside a fence */
    uint32_t index;
    bool signalled, flushes_to_host;
    uint64_t start_tick, end_tick;
    /* A counter-based event is never reset: it stands for the latest command to name it. */
    bool counts;
    uint64_t signals_submitted, signals_done;
};

void check_event(ze_event_handle_t event, ze_context_handle_t context);
bool event_is_signalled(const void *event);

/* modules.c, kernels.c, executor.c */

struct _ze_module_handle_t {
    struct object object;
    ze_context_handle_t context;
    ze_device_handle_t device;
    struct spirv_module spirv;
    void *binary;
    size_t binary_size;
    bool large_buffers;
    struct program *program;
};

struct argument {
    void *value; /* NULL for local memory */
    size_t size; /* 0 until set */
};

struct launch {
    ze_kernel_handle_t kernel;
    struct argument *arguments;
    uint32_t group_size[3], group_count[3];
    ze_kernel_indirect_access_flags_t indirect;
};

struct _ze_kernel_handle_t {
    struct object object;
    ze_module_handle_t module;
    const struct spirv_kernel *signature;
    struct launch next_launch;
    bool being_set;
    pthread_t setter;
};

struct launch copy_launch(const struct launch *launch);
void free_launch(struct launch *launch);
/* The allocation that an argument points into, or NULL. */
struct allocation *argument_allocation(const struct launch *launch, uint32_t index);
/* Returns NULL and a reason if the SPIR-V does not build. Programs last as long as the process. */
struct program *build_program(const void *spirv, size_t size, char *log, size_t log_size);
void run_kernel(const struct launch *launch);

/* schedule.c, lists.c, queues.c */

/* Commands of one stream start in order, and finish in any order unless it is `in_order`. */
struct stream {
    ze_context_handle_t context;
    ze_device_handle_t device;
    uint32_t group;
    bool in_order, synchronous;
    bool moves_shared_memory; /* for good, once a kernel with such indirect access was appended */
    bool busy, blocked;       /* the scheduler's scratch */
};

enum action { DO_NOTHING, DO_COPY, DO_FILL, DO_LAUNCH, DO_RESET, DO_TIMESTAMP };

struct command {
    struct command *next;
    struct stream *stream;
    enum action action;
    bool barrier, started, on_host, ends_batch;
    ze_event_handle_t signal, reset, *waits;
    uint32_t wait_count;
    uint64_t signal_number, *wait_numbers; /* for counter-based events; set on submission */
    void *destination;
    const void *source;
    size_t size, pattern_size;
    unsigned char pattern[128];
    struct launch launch;
};

struct _ze_command_list_handle_t {
    struct object object;
    struct stream stream;
    bool immediate, closed;
    struct command *recorded, **recorded_end;
};

ze_result_t open_stream(struct stream *stream, ze_context_handle_t context,
                        ze_device_handle_t device, const ze_command_queue_desc_t *description);
ze_result_t append(ze_command_list_handle_t list, struct command command, ze_event_handle_t signal,
                   uint32_t wait_count, ze_event_handle_t *waits);
struct command *copy_command(const struct command *command);
void free_command(struct command *command);
void submit(struct stream *stream, const struct command *command);
/* Waits for the command's events and for its stream, and then does it on the calling thread. */
ze_result_t run_on_host(struct stream *stream, struct command *command);
/* Runs commands until `done(subject)`. With no timeout it is a poll, which seldom runs any. */
ze_result_t run_until(bool (*done)(const void *), const void *subject, uint64_t timeout);
bool stream_is_idle(const void *stream);
/* Whether a pending command uses this event, kernel or allocation. */
bool in_use(const void *thing);
uint64_t pending_commands(void);
void drop_pending_commands(void);

/* Entry points newer than the oldest headers that this builds with. */
ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers, void *description);
ze_result_t synchronize_list(ze_command_list_handle_t list, uint64_t timeout);

#endif
