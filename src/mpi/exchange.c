/* Runs a plan: packs, sends, receives and unpacks, a bounded number of messages at a time.
 *
 * A process that has failed still sends and receives every message, so nobody waits for it in vain.
 * Its messages are empty, and the agreement at the end spreads the news.
 *
 * A shared message is two notes: the sender's says where the bytes lie in its ring, and the
 * receiver's that they have been read. */
#include "mpi/plan.h"

#include <inttypes.h>
#include <sched.h>

enum { MESSAGE_TAG, RECEIPT_TAG };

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
static rst_event *launch(rst_mpi_plan *plan, const rsti_mpi_step *step, char *staged,
                         rst_event *after) {
    if (!is_well(plan) || plan->buffers[step->idle_for].in_place)
        return NULL;
    const rsti_mpi_place *places = (const rsti_mpi_place *)plan->places.items + step->first_place;
    plan->buffers[RSTI_MPI_STAGING].data = staged;
    for (size_t k = 0; k < step->n_places; k++)
        plan->arguments[k].data = address_of(plan, places[k]);
    rst_arguments arguments = {sizeof arguments, step->n_places, plan->arguments, after != NULL,
                               &after};
    rst_event *event = NULL;
    rst_status status = plan->on_host ? rst_run(plan->queue, step->plan, &arguments)
                                      : rst_submit(plan->queue, step->plan, &arguments, &event);
    rsti_mpi_keep(&plan->error, rsti_mpi_core(status));
    return event;
}

static void note_result(rst_mpi_plan *plan, int code) {
    rsti_mpi_keep(&plan->error, rsti_mpi_call(code));
}

static bool is_direct(const rst_mpi_plan *plan, const rsti_mpi_message *message) {
    return message->direct.buffer && !message->shared && is_well(plan) &&
           (plan->on_host || plan->options.flags & RST_MPI_GPU_AWARE);
}

static char *bytes_of(const rst_mpi_plan *plan, const rsti_mpi_lane *lane,
                      const rsti_mpi_message *message) {
    return is_direct(plan, message) ? address_of(plan, message->direct)
                                    : lane->ring + message->staged_at;
}

static rsti_mpi_message *message_at(const rsti_mpi_lane *lane, size_t index) {
    return (rsti_mpi_message *)lane->messages.items + index;
}

static bool has_room(const rsti_mpi_lane *lane, size_t index) {
    return index < lane->messages.count && message_at(lane, index)->waits_for <= lane->done;
}

static MPI_Request *next_request(rsti_mpi_lane *lane) {
    MPI_Request *request = &lane->requests[lane->posted++ % RSTI_MPI_WINDOW];
    *request = MPI_REQUEST_NULL;
    return request;
}

/* Nobody waits for a note here: the agreement that ends the run shows that it has arrived. */
static void send_note(rst_mpi_plan *plan, const rsti_mpi_message *message, int count, int tag) {
    MPI_Request request;
    MPI_Win_sync(plan->window);
    int code = MPI_Isend(&message->staged_at, count, MPI_INT64_T, message->peer, tag, plan->comm,
                         &request);
    note_result(plan, code == MPI_SUCCESS ? MPI_Request_free(&request) : code);
}

static void post_receives(rst_mpi_plan *plan) {
    rsti_mpi_lane *lane = &plan->lanes[RSTI_MPI_TO];
    while (has_room(lane, lane->posted)) {
        rsti_mpi_message *message = message_at(lane, lane->posted);
        MPI_Request *request = next_request(lane);
        if (message->shared)
            note_result(plan, MPI_Irecv(&message->peer_staged_at, 1, MPI_INT64_T, message->peer,
                                        MESSAGE_TAG, plan->comm, request));
        else
            note_result(plan, MPI_Irecv(bytes_of(plan, lane, message), message->bytes, MPI_BYTE,
                                        message->peer, MESSAGE_TAG, plan->comm, request));
    }
}

static void send_packed(rst_mpi_plan *plan, rsti_mpi_lane *lane) {
    const rsti_mpi_message *message = message_at(lane, lane->posted);
    MPI_Request *request = next_request(lane);
    if (message->shared) {
        note_result(
            plan, MPI_Irecv(NULL, 0, MPI_INT64_T, message->peer, RECEIPT_TAG, plan->comm, request));
        send_note(plan, message, is_well(plan), MESSAGE_TAG);
    } else {
        note_result(plan,
                    MPI_Isend(bytes_of(plan, lane, message), is_well(plan) ? message->bytes : 0,
                              MPI_BYTE, message->peer, MESSAGE_TAG, plan->comm, request));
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
                is_direct(plan, next)
                    ? NULL
                    : launch(plan, &next->step, lane->ring + next->staged_at, NULL);
        } while (!plan->on_host);
        finish(plan, packing[lane->posted % RSTI_MPI_WINDOW]);
        send_packed(plan, lane);
    }
}

/* The lane's oldest message, if it has completed. It then counts as done. */
static const rsti_mpi_message *retire(rst_mpi_plan *plan, rsti_mpi_lane *lane, MPI_Status *status) {
    int complete = 0;
    if (lane->done == lane->posted)
        return NULL;
    int code = MPI_Test(&lane->requests[lane->done % RSTI_MPI_WINDOW], &complete, status);
    note_result(plan, code);
    if (!complete && code == MPI_SUCCESS)
        return NULL;
    const rsti_mpi_message *message = message_at(lane, lane->done++);
    if (message->shared)
        MPI_Win_sync(plan->window);
    return message;
}

static bool unpack_arrivals(rst_mpi_plan *plan) {
    rsti_mpi_lane *lane = &plan->lanes[RSTI_MPI_TO];
    rst_event *unpacking[RSTI_MPI_WINDOW], *latest = NULL;
    size_t count = 0;
    MPI_Status status;
    for (const rsti_mpi_message *message; (message = retire(plan, lane, &status)); count++) {
        int arrived = 0;
        if (is_well(plan) && !is_direct(plan, message))
            MPI_Get_count(&status, message->shared ? MPI_INT64_T : MPI_BYTE, &arrived);
        char *staged = message->shared ? message->peer_ring + message->peer_staged_at
                                       : lane->ring + message->staged_at;
        /* In order, since a device may stage a scatter's whole destination. */
        unpacking[count] = arrived ? launch(plan, &message->step, staged, latest) : NULL;
        latest = unpacking[count] ? unpacking[count] : latest;
        if (message->shared)
            send_note(plan, message, 0, RECEIPT_TAG);
    }
    for (size_t k = 0; k < count; k++)
        finish(plan, unpacking[k]);
    return count > 0;
}

/* Gives whether there was anything to do. */
static bool advance(rst_mpi_plan *plan) {
    bool moved = unpack_arrivals(plan);
    post_receives(plan);
    while (retire(plan, &plan->lanes[RSTI_MPI_FROM], MPI_STATUS_IGNORE))
        moved = true;
    post_sends(plan);
    if (moved || plan->copied == plan->copies.count)
        return moved;
    /* Local copies fill the time spent waiting for others. */
    finish(plan,
           launch(plan, (const rsti_mpi_step *)plan->copies.items + plan->copied++, NULL, NULL));
    return true;
}

static bool is_done(const rst_mpi_plan *plan) {
    return plan->copied == plan->copies.count &&
           plan->lanes[0].done == plan->lanes[0].messages.count &&
           plan->lanes[1].done == plan->lanes[1].messages.count;
}

int rst_mpi_test(rst_mpi_plan *plan) {
    if (!plan || !plan->running)
        return 1;
    advance(plan);
    return is_done(plan);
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
    while (!is_done(plan))
        if (!advance(plan))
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
