/* Sharing contexts, queues and events with a program that uses Level Zero, OpenCL or SYCL itself.
 *
 * Handles pass as void pointers, so this header needs no driver's:
 *
 *                 "level_zero"                          "opencl"
 *     platform    ze_driver_handle_t                    cl_platform_id
 *     device      ze_device_handle_t                    cl_device_id
 *     context     ze_context_handle_t                   cl_context
 *     queue       an immediate ze_command_list_handle_t cl_command_queue
 *     event       a host-visible ze_event_handle_t      cl_event */
#ifndef RESTRIDE_NATIVE_H
#define RESTRIDE_NATIVE_H

#include <restride.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rst_ownership {
    /* The handle stays the caller's. OpenCL handles are retained. Level Zero counts no references,
     * so the caller keeps the handle alive until restride has let go of it. */
    RST_KEEP = 0,
    /* If the call succeeds, restride destroys or releases the handle when it has done with it. */
    RST_TRANSFER = 1
} rst_ownership;

/* How a handle is lent. NULL means RST_KEEP, with no notice. */
typedef struct rst_loan {
    size_t size;
    rst_ownership ownership;
    /* If the call succeeds, this is called once, on any thread, when restride has let go. */
    void (*returned)(void *user);
    void *user;
    /* For an event: not 0 if the command that signals it is already with the driver. */
    int submitted;
} rst_loan;

typedef struct rst_native {
    size_t size;
    const char *backend;
    void *platform;
    void *device;
    void *context;
    void *queue;
} rst_native;

/* A context over the caller's platform, device and context, in which its pointers work as they
 * are. No driver is enumerated. The loan covers the context. `device` may be NULL. */
rst_status rst_context_adopt(const rst_native *native, const rst_loan *loan, rst_context **context,
                             rst_device **device);

/* A queue that appends to the caller's own. Work that needs the host first (a dependency on
 * another backend or on a host task, or plain memory) comes later, and on Level Zero goes to a list
 * of restride's own. So order by events. */
rst_status rst_queue_adopt(rst_context *context, rst_device *device, void *native_queue,
                           const rst_loan *loan, const rst_queue_options *options,
                           rst_queue **queue);

/* An event that completes with the caller's, which belongs to the context's native one. On Level
 * Zero a wait on the device holds up all its queues. So unless the loan says `submitted`, work that
 * follows the event stays on the host until that is signalled, or a native event is asked for. */
rst_status rst_event_import(rst_context *context, void *native_event, const rst_loan *loan,
                            rst_event **event);

/* The handles behind a queue. They stay restride's, and are valid as long as the queue. */
rst_status rst_queue_get_native(const rst_queue *queue, rst_native *native);

/* The handle behind an event, valid as long as the event. If its work needs the host first, this
 * waits until the device has been handed all of it. Failures show only in the rst_event. */
rst_status rst_event_get_native(rst_event *event, void **native_event);

#ifdef __cplusplus
}
#endif

#endif
