/* Runs a plan: packs, sends, receives and unpacks, a bounded number of messages at a time.
 *
 * A process that has failed still sends and receives every message, so nobody waits for it in vain.
 * Its messages are empty, and the agreement at the end spreads the news. */
#include "mpi/plan.h"

#include <inttypes.h>
#include <sched.h>

static bool is_well(const rst_mpi_plan *plan) {
    return plan->error.status == RST_OK;
}

static char *address_of(const rst_mpi_plan *plan, rsti_mpi_place place) {
    return plan->buffers[place.buffer].data + place.offset;
}

/* Waits for an event, if there is one, and releases it. */
static void finish(rst_mpi_plan *plan, rst_event *event) {
    if (event)
        rsti_mpi_keep(&plan->error, rsti_mpi_core(rst_event_wait(event)));
    rst_event_release(event);
}

/* On the CPU the step is done on return. A device gives an event, so that many can be launched. */
static rst_event *launch(rst_mpi_plan *plan, const rsti_mpi_step *step, int64_t staged_at) {
    if (!is_well(plan) || plan->buffers[step->idle_for].in_place)
        return NULL;
    const rsti_mpi_place *places = (const rsti_mpi_place *)plan->places.items + step->first_place;
    for (size_t k = 0; k < step->n_places; k++)
        plan->arguments[k].data =
            address_of(plan, places[k]) + (places[k].buffer == RSTI_MPI_STAGING ? staged_at : 0);
    rst_arguments arguments = {sizeof arguments, step->n_places, plan->arguments, 0, NULL};
    rst_event *event = NULL;
    rst_status status = plan->on_host ? rst_run(plan->queue, step->plan, &arguments)
                                      : rst_submit(plan->queue, step->plan, &arguments, &event);
    rsti_mpi_keep(&plan->error, rsti_mpi_core(status));
    return event;
}

static bool is_direct(const rst_mpi_plan *plan, const rsti_mpi_message *message) {
    return message->direct.buffer && is_well(plan) &&
           (plan->on_host || plan->options.flags & RST_MPI_GPU_AWARE);
}

static char *bytes_of(const rst_mpi_plan *plan, const rsti_mpi_message *message) {
    rsti_mpi_place staged = {RSTI_MPI_STAGING, message->staged_at};
    return address_of(plan, is_direct(plan, message) ? message->direct : staged);
}

static const rsti_mpi_message *message_at(const rsti_mpi_lane *lane, size_t index) {
    return (const rsti_mpi_message *)lane->messages.items + index;
}

static bool has_room(const rsti_mpi_lane *lane, size_t index) {
    return index < lane->messages.count && message_at(lane, index)->waits_for <= lane->done;
}

static MPI_Request *next_request(rsti_mpi_lane *lane) {
    MPI_Request *request = &lane->requests[lane->posted++ % RSTI_MPI_WINDOW];
    *request = MPI_REQUEST_NULL;
    return request;
}

static void post_receives(rst_mpi_plan *plan) {
    rsti_mpi_lane *lane = &plan->lanes[RSTI_MPI_TO];
    while (has_room(lane, lane->posted)) {
        const rsti_mpi_message *message = message_at(lane, lane->posted);
        int code = MPI_Irecv(bytes_of(plan, message), message->bytes, MPI_BYTE, message->peer, 0,
                             plan->comm, next_request(lane));
        rsti_mpi_keep(&plan->error, rsti_mpi_call(code));
    }
}

static void post_sends(rst_mpi_plan *plan) {
    rsti_mpi_lane *lane = &plan->lanes[RSTI_MPI_FROM];
    rst_event *packing[RSTI_MPI_WINDOW];
    for (size_t launched = lane->posted; has_room(lane, lane->posted);) {
        /* A device works ahead. The CPU sends each message as soon as it is packed. */
        do {
            if (!has_room(lane, launched))
                break;
            const rsti_mpi_message *next = message_at(lane, launched);
            packing[launched++ % RSTI_MPI_WINDOW] =
                is_direct(plan, next) ? NULL : launch(plan, &next->step, next->staged_at);
        } while (!plan->on_host);
        finish(plan, packing[lane->posted % RSTI_MPI_WINDOW]);
        const rsti_mpi_message *message = message_at(lane, lane->posted);
        int code = MPI_Isend(bytes_of(plan, message), is_well(plan) ? message->bytes : 0, MPI_BYTE,
                             message->peer, 0, plan->comm, next_request(lane));
        rsti_mpi_keep(&plan->error, rsti_mpi_call(code));
    }
}

/* Whether the lane's oldest message has completed. It then counts as done. */
static bool retire(rst_mpi_plan *plan, rsti_mpi_lane *lane, MPI_Status *status) {
    int complete = 0;
    if (lane->done == lane->posted)
        return false;
    int code = MPI_Test(&lane->requests[lane->done % RSTI_MPI_WINDOW], &complete, status);
    rsti_mpi_keep(&plan->error, rsti_mpi_call(code));
    complete |= code != MPI_SUCCESS;
    lane->done += complete != 0;
    return complete;
}

static bool unpack_arrivals(rst_mpi_plan *plan) {
    rsti_mpi_lane *lane = &plan->lanes[RSTI_MPI_TO];
    rst_event *unpacking[RSTI_MPI_WINDOW];
    size_t count = 0;
    for (MPI_Status status; retire(plan, lane, &status); count++) {
        const rsti_mpi_message *message = message_at(lane, lane->done - 1);
        int bytes = 0;
        if (is_well(plan) && !is_direct(plan, message))
            MPI_Get_count(&status, MPI_BYTE, &bytes);
        unpacking[count] = bytes ? launch(plan, &message->step, message->staged_at) : NULL;
    }
    for (size_t k = 0; k < count; k++)
        finish(plan, unpacking[k]);
    return count > 0;
}

int rst_mpi_test(rst_mpi_plan *plan) {
    if (!plan || !plan->running)
        return 1;
    bool moved = unpack_arrivals(plan);
    post_receives(plan);
    while (retire(plan, &plan->lanes[RSTI_MPI_FROM], MPI_STATUS_IGNORE))
        moved = true;
    post_sends(plan);
    /* Local copies fill the time spent waiting for others. */
    if (!moved && plan->copied < plan->copies.count)
        finish(plan, launch(plan, (const rsti_mpi_step *)plan->copies.items + plan->copied++, 0));
    return plan->copied == plan->copies.count &&
           plan->lanes[0].done == plan->lanes[0].messages.count &&
           plan->lanes[1].done == plan->lanes[1].messages.count;
}

static rst_status bind_buffer(rsti_mpi_buffer *buffer, const rst_buffer *given, size_t index) {
    buffer->data = given->data;
    if (buffer->bytes == 0)
        return RST_OK;
    if (!given->data)
        return rsti_mpi_fail(RST_ERROR_VALUE, "buffer %zu is NULL", index);
    uintptr_t skipped = given->base ? (uintptr_t)given->data - (uintptr_t)given->base : 0;
    if (given->bytes && (skipped > given->bytes || given->bytes - skipped < (size_t)buffer->bytes))
        return rsti_mpi_fail(RST_ERROR_VALUE,
                             "buffer %zu is too small: its layout needs %" PRId64 " bytes", index,
                             buffer->bytes);
    return RST_OK;
}

static bool overlap(const rsti_mpi_buffer *a, const rsti_mpi_buffer *b) {
    uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
    return a->bytes && b->bytes && first < second + (uintptr_t)b->bytes &&
           second < first + (uintptr_t)a->bytes;
}

/* Sees that no output changes an input before it is read. */
static rst_status protect_input(rst_mpi_plan *plan, rsti_mpi_buffer *input) {
    bool threatened = false;
    for (size_t k = RSTI_MPI_ARRAYS + plan->n_inputs; k < plan->n_buffers; k++) {
        bool stays =
            k == input->twin && input->moving_elements == 0 && input->data == plan->buffers[k].data;
        input->in_place |= stays;
        threatened |= !stays && overlap(input, &plan->buffers[k]);
    }
    if (!threatened)
        return RST_OK;
    rst_event *copied = NULL;
    size_t bytes = (size_t)input->bytes;
    rst_status status = rst_malloc(plan->queue, RST_MEMORY_DEVICE, bytes, &input->copy);
    if (status == RST_OK)
        status = rst_memcpy(plan->queue, input->copy, input->data, bytes, 0, NULL, &copied);
    finish(plan, copied);
    input->data = input->copy;
    return rsti_mpi_core(status);
}

static rst_status bind_arguments(rst_mpi_plan *plan, const rst_arguments *given) {
    rst_arguments arguments;
    rst_status status = rsti_mpi_read_sized(&arguments, sizeof arguments, given, "arguments");
    size_t count = plan->n_buffers - RSTI_MPI_ARRAYS;
    rsti_mpi_buffer *buffers = plan->buffers + RSTI_MPI_ARRAYS;
    if (status == RST_OK && (arguments.n_buffers != count || !arguments.buffers))
        status = rsti_mpi_fail(RST_ERROR_VALUE, "the plan takes %zu buffers", count);
    for (size_t k = 0; status == RST_OK && k < count; k++)
        status = bind_buffer(&buffers[k], &arguments.buffers[k], k);
    for (size_t k = plan->n_inputs; status == RST_OK && k < count; k++)
        for (size_t other = plan->n_inputs; other < k; other++)
            if (overlap(&buffers[k], &buffers[other]))
                return rsti_mpi_fail(RST_ERROR_VALUE,
                                     "buffers %zu and %zu are outputs that overlap", other, k);
    /* MPI may read and write the buffers itself, so the queue's earlier work must be over. */
    rst_event *ready = NULL;
    if (status == RST_OK)
        status =
            rsti_mpi_core(rst_barrier(plan->queue, arguments.n_after, arguments.after, &ready));
    finish(plan, ready);
    for (size_t k = 0; status == RST_OK && is_well(plan) && k < plan->n_inputs; k++)
        status = protect_input(plan, &buffers[k]);
    return status;
}

void rst_mpi_start(rst_mpi_plan *plan, const rst_arguments *arguments) {
    if (!plan)
        return;
    if (plan->running) {
        rsti_mpi_keep(&plan->error,
                      rsti_mpi_fail(RST_ERROR_VALUE, "the plan was started again before its wait"));
        return;
    }
    plan->running = true;
    plan->error.status = RST_OK;
    plan->copied = 0;
    for (rsti_mpi_lane *lane = plan->lanes; lane < plan->lanes + 2; lane++)
        lane->posted = lane->done = 0;
    rsti_mpi_keep(&plan->error, bind_arguments(plan, arguments));
    post_receives(plan);
    post_sends(plan);
}

rst_status rst_mpi_wait(rst_mpi_plan *plan) {
    if (!plan)
        return rsti_mpi_fail(RST_ERROR_VALUE, "the plan is NULL");
    /* The others may have started, and need this process's messages. */
    if (!plan->running) {
        rst_mpi_start(plan, NULL);
        plan->error = (rsti_mpi_error){RST_ERROR_VALUE, "the plan was not started"};
    }
    while (!rst_mpi_test(plan))
        sched_yield();
    plan->running = false;
    for (rsti_mpi_buffer *input = plan->buffers; input < plan->buffers + plan->n_buffers; input++) {
        if (input->copy)
            rsti_mpi_keep(&plan->error, rsti_mpi_core(rst_free(plan->queue, input->copy)));
        input->copy = NULL;
        input->in_place = false;
    }
    return rsti_mpi_agree(plan->comm, rsti_mpi_raise(&plan->error));
}

rst_status rst_mpi_run(rst_mpi_plan *plan, const rst_arguments *arguments) {
    rst_mpi_start(plan, arguments);
    return rst_mpi_wait(plan);
}
