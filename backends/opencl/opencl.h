/* The OpenCL backend's objects, and the functions of its table. */
#ifndef RESTRIDE_OPENCL_H
#define RESTRIDE_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "gpu/launches.h"
#include "gpu/spare_tables.h"

#include <pthread.h>

extern const rst_services *services;

/* cl_intel_unified_shared_memory. The types are spelt out since headers disagree on their names. */
struct unified_memory {
    void *(*allocate_host)(cl_context, const cl_ulong *, size_t, cl_uint, cl_int *);
    void *(*allocate_device)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    void *(*allocate_shared)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    cl_int (*free)(cl_context, void *);
    cl_int (*get_info)(cl_context, const void *, cl_uint, size_t, void *, size_t *);
    cl_int (*set_argument)(cl_kernel, cl_uint, const void *);
    cl_int (*copy)(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint,
                   const cl_event *, cl_event *);
};

struct rst_backend_device {
    rst_backend_device *next;
    cl_platform_id platform;
    cl_device_id id;
    rst_device_info info;
    rsti_gpu_limits limits;
    bool has_usm; /* otherwise it has shared virtual memory */
    struct unified_memory usm;
    bool fine_grained;     /* the host may touch that memory without mapping it */
    uint32_t atomic_kinds; /* bit k is set if rst_memory k takes atomics */
    bool takes_own_spirv;
    bool out_of_order;
};

struct rst_backend_kernel {
    pthread_mutex_t lock; /* from setting arguments to enqueueing */
    cl_kernel id;
    uint32_t
        indirect_kinds;  /* with unified memory: bit k is set if it may reach any rst_memory k */
    bool lists_pointers; /* the driver holds a list of pointers for it, which may go stale */
};

/* What a context keeps for one of its devices. */
struct member {
    rst_backend_device *device;
    /* For plans' tables, which must not wait behind any queue's work. */
    cl_command_queue uploads;
    rsti_gpu_spare_tables spare_tables;
    pthread_mutex_t build_lock;
    cl_program programs[RSTI_GPU_MODULE_COUNT];
    rst_backend_kernel kernels[RSTI_GPU_KERNEL_COUNT]; /* each made on first need */
};

struct rst_backend_context {
    cl_context id;
    const struct unified_memory *usm; /* NULL unless all its devices have it */
    pthread_mutex_t lock;             /* for the next two */
    void *allocations;                /* without `usm`: a search tree, since OpenCL has no query */
    rst_backend_event *spare_events;
    size_t n_members;
    struct member members[];
};

struct rst_backend_queue {
    rst_backend_context *context;
    struct member *member;
    cl_command_queue id;
    bool profiling;
};

struct variant {
    rsti_gpu_plan *steps;
    void *tables;
    cl_event upload;
};

struct rst_backend_plan {
    rst_backend_context *context;
    struct member *member;
    pthread_mutex_t lock; /* of all variants but the first, which are made on first use */
    struct variant variants[RSTI_GPU_VARIANT_COUNT];
};

struct rst_backend_event {
    rst_backend_context *context;
    rst_backend_event *next_spare;
    cl_event first, last; /* of the command's steps; `first` is NULL if there is but one */
    bool profiling;
    bool has_fault; /* `room` starts with a mailbox */
    void *room;     /* host memory of the command, kept when the event is reused */
    size_t room_bytes;
};

/* plugin.c: RST_OK for CL_SUCCESS, and otherwise a failure that names the call. */
rst_status checked(cl_int code, const char *call);

/* device.c */
rst_status discover(size_t *count, const rst_found_device **devices);
rst_status find_device(cl_device_id id, rst_found_device *found);
void forget_devices(void);

/* context.c */
rst_status context_create(size_t count, rst_backend_device *const *devices,
                          rst_backend_context **created);
rst_status context_adopt(const rst_native *native, rst_ownership ownership, rst_found_device *found,
                         rst_backend_context **created);
void context_destroy(rst_backend_context *context);
struct member *find_member(rst_backend_context *context, const rst_backend_device *device);
rst_status queue_create(rst_backend_context *context, rst_backend_device *device,
                        const rst_queue_options *options, void *native, rst_ownership ownership,
                        rst_backend_queue **created);
void queue_destroy(rst_backend_queue *queue);
void queue_get_native(const rst_backend_queue *queue, rst_native *native);

/* memory.c */
rst_status memory_allocate(rst_backend_context *context, rst_backend_device *device,
                           rst_memory kind, size_t bytes, void **pointer);
rst_status memory_free(rst_backend_context *context, void *pointer);
rst_status memory_query(rst_backend_context *context, const void *pointer, rst_pointer_info *info,
                        rst_backend_device **device);
void forget_allocations(rst_backend_context *context);

/* The events that a step waits for. */
struct waits {
    cl_uint count;
    const cl_event *events; /* NULL if there are none */
};

rst_status enqueue_copy(const rst_backend_context *context, cl_command_queue queue, void *to,
                        const void *from, size_t bytes, struct waits waits, cl_event *done);
rst_status set_pointer(const rst_backend_context *context, cl_kernel kernel, cl_uint index,
                       const void *pointer);

/* program.c */
/* Needs the kernel's lock. At each launch the driver makes all memory of those kinds resident. */
rst_status set_indirect_access(rst_backend_kernel *kernel, uint32_t kinds);
/* Makes the member's kernels whose bits are set. */
rst_status prepare_kernels(rst_backend_context *context, struct member *member, uint32_t kernels);
rst_status kernel_create(rst_backend_context *context, rst_backend_device *device,
                         const rst_kernel_source *source, rst_backend_kernel **created);
void kernel_destroy(rst_backend_kernel *kernel);

/* plan.c */
rst_status plan_create(rst_backend_context *context, rst_backend_device *device,
                       const rst_header *params, int threads, rst_backend_plan **created,
                       uint64_t *scratch_bytes);
void plan_destroy(rst_backend_plan *plan);
void plan_describe(const rst_backend_plan *plan, uint32_t work, char *text, size_t capacity);
/* The variant for a command's buffers, with all its kernels made. */
rst_status prepare_plan(const rst_command *command, const struct variant **prepared);

/* command.c */
rst_status enqueue(rst_backend_queue *queue, const rst_command *command, size_t n_after,
                   rst_backend_event *const *after, rst_backend_event **created);

/* event.c */
rst_status event_create(rst_backend_context *context, size_t room_bytes,
                        rst_backend_event **created);
rst_status event_import(rst_backend_context *context, void *native, rst_ownership ownership,
                        rst_backend_event **created);
rst_status event_poll(rst_backend_event *event, int wait, int *done, rst_outcome *outcome);
void event_destroy(rst_backend_event *event);
void *event_get_native(const rst_backend_event *event);
void free_spare_events(rst_backend_context *context);

#endif
