/* Events. A context keeps those that have ended, so that a warm submit allocates nothing. */
#include "opencl.h"

rst_status event_create(rst_backend_context *context, size_t room_bytes,
                        rst_backend_event **created) {
    pthread_mutex_lock(&context->lock);
    rst_backend_event *event = context->spare_events;
    if (event)
        context->spare_events = event->next_spare;
    pthread_mutex_unlock(&context->lock);
    if (!event && !(event = services->allocate(1, sizeof *event)))
        return RST_ERROR_MEMORY;
    *event = (rst_backend_event){context, .room = event->room, .room_bytes = event->room_bytes};

    if (event->room_bytes < room_bytes) {
        /* Ample for most commands, so that any spare event serves any of them. */
        room_bytes += 512;
        services->release(event->room);
        event->room = services->allocate(room_bytes, 1);
        if (!event->room) {
            services->release(event);
            return RST_ERROR_MEMORY;
        }
        event->room_bytes = room_bytes;
    }
    *created = event;
    return RST_OK;
}

void event_destroy(rst_backend_event *event) {
    if (event->first)
        clReleaseEvent(event->first);
    if (event->last)
        clReleaseEvent(event->last);
    rst_backend_context *context = event->context;
    pthread_mutex_lock(&context->lock);
    event->next_spare = context->spare_events;
    context->spare_events = event;
    pthread_mutex_unlock(&context->lock);
}

void free_spare_events(rst_backend_context *context) {
    while (context->spare_events) {
        rst_backend_event *event = context->spare_events;
        context->spare_events = event->next_spare;
        services->release(event->room);
        services->release(event);
    }
}

rst_status event_import(rst_backend_context *context, void *native, rst_ownership ownership,
                        rst_backend_event **created) {
    cl_context owner = NULL;
    cl_command_queue queue = NULL;
    cl_int code = clGetEventInfo(native, CL_EVENT_CONTEXT, sizeof(cl_context), &owner, NULL);
    if (code == CL_SUCCESS)
        code = clGetEventInfo(native, CL_EVENT_COMMAND_QUEUE, sizeof(void *), &queue, NULL);
    if (code != CL_SUCCESS)
        return checked(code, "clGetEventInfo");
    if (owner != context->id)
        return services->fail(RST_ERROR_VALUE, "opencl: the event is of another context");

    /* Another queue may wait only for work that has been flushed. */
    rst_status status = queue ? checked(clFlush(queue), "clFlush") : RST_OK;
    rst_backend_event *event = NULL;
    if (status == RST_OK)
        status = event_create(context, 0, &event);
    if (status == RST_OK && ownership == RST_KEEP)
        status = checked(clRetainEvent(native), "clRetainEvent");
    if (status != RST_OK) {
        if (event)
            event_destroy(event);
        return status;
    }
    event->last = native;
    *created = event;
    return RST_OK;
}

void *event_get_native(const rst_backend_event *event) {
    return event->last;
}

static rst_status read_time(cl_event event, cl_profiling_info which, uint64_t *nanoseconds) {
    return checked(clGetEventProfilingInfo(event, which, sizeof *nanoseconds, nanoseconds, NULL),
                   "clGetEventProfilingInfo");
}

static rst_status read_outcome(const rst_backend_event *event, rst_outcome *outcome) {
    *outcome = (rst_outcome){0};
    if (event->has_fault)
        outcome->fault = *(const rst_fault *)event->room;
    if (!event->profiling)
        return RST_OK;
    cl_event first = event->first ? event->first : event->last;
    rst_status status = read_time(first, CL_PROFILING_COMMAND_START, &outcome->start_ns);
    return status == RST_OK ? read_time(event->last, CL_PROFILING_COMMAND_END, &outcome->end_ns)
                            : status;
}

rst_status event_poll(rst_backend_event *event, int wait, int *done, rst_outcome *outcome) {
    cl_int waited = wait ? clWaitForEvents(1, &event->last) : CL_SUCCESS;
    cl_int state = CL_COMPLETE;
    cl_int asked =
        clGetEventInfo(event->last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    *done = 1;
    if (asked == CL_SUCCESS && state < 0)
        return checked(state, "a command on the device");
    if (waited != CL_SUCCESS || asked != CL_SUCCESS) {
        /* A failure tells the core that the work has ended, so give it every chance to. */
        clWaitForEvents(1, &event->last);
        return waited ? checked(waited, "clWaitForEvents") : checked(asked, "clGetEventInfo");
    }
    *done = wait || state == CL_COMPLETE;
    return *done ? read_outcome(event, outcome) : RST_OK;
}
