/* Runs a plan: packs, sends, receives and unpacks, a bounded number of messages at a time.
 *
 * A process that has failed still sends and receives every message, so nobody waits for it in vain.
 * Its messages are empty, which tells its partners, and the agreement at the end tells everyone.
 *
 * A run that overwrites its inputs does so only after a vote has shown that all could start. So one
 * process's bad argument costs the others no data.
 *
 * A shared message is two notes: the sender's says where the bytes lie in its ring, and the
 * receiver's that they have been read. */
#include "mpi/plan.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>

enum { MESSAGE_TAG, RECEIPT_TAG };

static bool is_well(const rst_mpi_plan *plan) {
    return plan->error.status == RST_OK && !plan->is_called_off;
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

static void run_steps(rst_mpi_plan *plan, const rsti_mpi_list *steps, size_t first, size_t count,
                      char *staged) {
    plan->buffers[RSTI_MPI_STAGING].data = staged;
    for (size_t index = first; is_well(plan) && index < first + count; index++) {
        const rsti_mpi_step *step = (const rsti_mpi_step *)steps->items + index;
        const rsti_mpi_place *places =
            (const rsti_mpi_place *)plan->places.items + step->first_place;
        if (plan->buffers[step->idle_for].in_place)
            continue;
        for (size_t k = 0; k < step->n_places; k++)
            plan->arguments[k].data = address_of(plan, places[k]);
        rst_arguments arguments = {
            .size = sizeof arguments, .n_buffers = step->n_places, .buffers = plan->arguments};
        rsti_mpi_keep(&plan->error, rsti_mpi_core(rst_run(plan->queue, step->plan, &arguments)));
    }
}

static void note_result(rst_mpi_plan *plan, int code) {
    rsti_mpi_keep(&plan->error, rsti_mpi_call(code));
}

static const rsti_mpi_wave *wave_at(const rsti_mpi_lane *lane, size_t index) {
    return (const rsti_mpi_wave *)lane->waves.items + index;
}

static rsti_mpi_message *messages_of(const rsti_mpi_lane *lane, const rsti_mpi_wave *wave) {
    return (rsti_mpi_message *)lane->messages.items + wave->first_message;
}

static bool is_direct(const rst_mpi_plan *plan, const rsti_mpi_lane *lane,
                      const rsti_mpi_wave *wave) {
    return wave->direct.buffer && !messages_of(lane, wave)->shared && is_well(plan) &&
           (plan->on_host || plan->options.flags & RST_MPI_GPU_AWARE);
}

/* The next wave, if there is room for it. It then counts as posted. */
static const rsti_mpi_wave *admit(rsti_mpi_lane *lane) {
    if (lane->posted == lane->waves.count || wave_at(lane, lane->posted)->waits_for > lane->done)
        return NULL;
    return wave_at(lane, lane->posted++);
}

static char *bytes_of(const rst_mpi_plan *plan, const rsti_mpi_lane *lane,
                      const rsti_mpi_wave *wave, const rsti_mpi_message *message) {
    return is_direct(plan, lane, wave) ? address_of(plan, wave->direct)
                                       : lane->ring + message->staged_at;
}

/* Nobody waits for a note here: the agreement that ends the run shows that it has arrived. */
static void send_note(rst_mpi_plan *plan, const rsti_mpi_message *message, int count, int tag) {
    MPI_Request request;
    atomic_thread_fence(memory_order_seq_cst);
    int code = MPI_Isend(&message->staged_at, count, MPI_INT64_T, message->peer, tag, plan->comm,
                         &request);
    note_result(plan, code == MPI_SUCCESS ? MPI_Request_free(&request) : code);
}

static void post_receives(rst_mpi_plan *plan) {
    rsti_mpi_lane *lane = &plan->lanes[RSTI_MPI_TO];
    for (const rsti_mpi_wave *wave; (wave = admit(lane));)
        for (size_t k = 0; k < wave->n_messages; k++) {
            rsti_mpi_message *message = messages_of(lane, wave) + k;
            message->request = MPI_REQUEST_NULL;
            if (message->shared)
                note_result(plan, MPI_Irecv(&message->peer_staged_at, 1, MPI_INT64_T, message->peer,
                                            MESSAGE_TAG, plan->comm, &message->request));
            else
                note_result(plan,
                            MPI_Irecv(bytes_of(plan, lane, wave, message), message->bytes, MPI_BYTE,
                                      message->peer, MESSAGE_TAG, plan->comm, &message->request));
        }
}

static void send_packed(rst_mpi_plan *plan, rsti_mpi_message *message, const char *bytes) {
    message->request = MPI_REQUEST_NULL;
    if (message->shared) {
        note_result(plan, MPI_Irecv(NULL, 0, MPI_INT64_T, message->peer, RECEIPT_TAG, plan->comm,
                                    &message->request));
        send_note(plan, message, is_well(plan), MESSAGE_TAG);
    } else {
        note_result(plan, MPI_Isend(bytes, is_well(plan) ? message->bytes : 0, MPI_BYTE,
                                    message->peer, MESSAGE_TAG, plan->comm, &message->request));
    }
}

static void post_sends(rst_mpi_plan *plan) {
    rsti_mpi_lane *lane = &plan->lanes[RSTI_MPI_FROM];
    for (const rsti_mpi_wave *wave; (wave = admit(lane));) {
        rsti_mpi_message *messages = messages_of(lane, wave);
        if (!is_direct(plan, lane, wave))
            run_steps(plan, &lane->steps, wave->first_step, wave->n_steps,
                      lane->ring + wave->staged_at);
        for (size_t k = 0; k < wave->n_messages; k++)
            send_packed(plan, &messages[k], bytes_of(plan, lane, wave, &messages[k]));
    }
}

/* The lane's oldest wave, if all its messages have completed. It then counts as done. */
static const rsti_mpi_wave *retire(rst_mpi_plan *plan, rsti_mpi_lane *lane) {
    if (lane->done == lane->posted)
        return NULL;
    const rsti_mpi_wave *wave = wave_at(lane, lane->done);
    for (; lane->completed < wave->first_message + wave->n_messages; lane->completed++) {
        rsti_mpi_message *message = (rsti_mpi_message *)lane->messages.items + lane->completed;
        MPI_Status status;
        int complete = 0, bytes = 1, code = MPI_Test(&message->request, &complete, &status);
        note_result(plan, code);
        if (!complete && code == MPI_SUCCESS)
            return NULL;
        if (lane == &plan->lanes[RSTI_MPI_TO] && is_well(plan))
            MPI_Get_count(&status, message->shared ? MPI_INT64_T : MPI_BYTE, &bytes);
        if (bytes == 0 && plan->failed_partner < 0)
            plan->failed_partner = message->peer;
    }
    atomic_thread_fence(memory_order_seq_cst);
    lane->done++;
    return wave;
}

static bool unpack_arrivals(rst_mpi_plan *plan) {
    rsti_mpi_lane *lane = &plan->lanes[RSTI_MPI_TO];
    size_t before = lane->done;
    for (const rsti_mpi_wave *wave; (wave = retire(plan, lane));) {
        const rsti_mpi_message *message = messages_of(lane, wave);
        if (plan->failed_partner < 0 && !is_direct(plan, lane, wave))
            run_steps(plan, &lane->steps, wave->first_step, wave->n_steps,
                      message->shared ? message->peer_ring + message->peer_staged_at
                                      : lane->ring + wave->staged_at);
        if (message->shared)
            send_note(plan, message, 0, RECEIPT_TAG);
    }
    return lane->done > before;
}

static bool may_write(rst_mpi_plan *plan) {
    int counted = 1;
    if (plan->overwrites && plan->vote != MPI_REQUEST_NULL) {
        note_result(plan, MPI_Test(&plan->vote, &counted, MPI_STATUS_IGNORE));
        plan->is_called_off = counted && !plan->all_started;
    }
    return counted || !is_well(plan);
}

/* Gives whether there was anything to do. */
static bool advance(rst_mpi_plan *plan) {
    if (!may_write(plan))
        return false;
    bool moved = plan->copied >= plan->early_copies && unpack_arrivals(plan);
    post_receives(plan);
    while (retire(plan, &plan->lanes[RSTI_MPI_FROM]))
        moved = true;
    post_sends(plan);
    if (moved || plan->copied == plan->copies.count ||
        (plan->copied >= plan->early_copies && plan->lanes[RSTI_MPI_TO].done < plan->early_waves))
        return moved;
    /* Local copies fill the time spent waiting for others. */
    run_steps(plan, &plan->copies, plan->copied++, 1, NULL);
    return true;
}

static bool is_done(const rst_mpi_plan *plan) {
    return plan->copied == plan->copies.count &&
           plan->lanes[0].done == plan->lanes[0].waves.count &&
           plan->lanes[1].done == plan->lanes[1].waves.count;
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
        bool stays = k == input->twin && input->moving_bytes == 0 &&
                     !(input->is_updated && input->is_read_elsewhere) &&
                     input->data == plan->buffers[k].data;
        input->in_place |= stays;
        plan->overwrites |= stays && input->is_updated;
        threatened |= !stays && overlap(input, &plan->buffers[k]);
    }
    for (rsti_mpi_buffer *other = plan->buffers + RSTI_MPI_ARRAYS;
         plan->is_reversed && other < input; other++)
        threatened |= overlap(input, other);
    if (!threatened)
        return RST_OK;
    if (plan->is_reversed)
        return rsti_mpi_fail(RST_ERROR_VALUE,
                             "buffer %td overlaps another, which the way back allows only where "
                             "all of its elements stay in their places",
                             input - plan->buffers - RSTI_MPI_ARRAYS);
    plan->overwrites = true;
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
    plan->failed_partner = -1;
    plan->overwrites = plan->is_reversed;
    plan->is_called_off = false;
    for (rsti_mpi_lane *lane = plan->lanes; lane < plan->lanes + 2; lane++)
        lane->posted = lane->done = lane->completed = 0;
    rsti_mpi_keep(&plan->error, bind_arguments(plan, arguments));
    plan->vote = MPI_REQUEST_NULL;
    plan->all_started = is_well(plan);
    if (!(plan->options.flags & RST_MPI_PARTNERS_ONLY))
        note_result(plan, MPI_Iallreduce(MPI_IN_PLACE, &plan->all_started, 1, MPI_INT, MPI_MIN,
                                         plan->comm, &plan->vote));
    if (may_write(plan))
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
    note_result(plan, MPI_Wait(&plan->vote, MPI_STATUS_IGNORE));
    plan->running = false;
    for (rsti_mpi_buffer *input = plan->buffers; input < plan->buffers + plan->n_buffers; input++) {
        if (input->copy)
            rsti_mpi_keep(&plan->error, rsti_mpi_core(rst_free(plan->queue, input->copy)));
        input->copy = NULL;
        input->in_place = false;
    }
    rst_status status = rsti_mpi_raise(&plan->error);
    if (!(plan->options.flags & RST_MPI_PARTNERS_ONLY))
        return rsti_mpi_agree(plan->comm, status);
    if (status != RST_OK || plan->failed_partner < 0)
        return status;
    return rsti_mpi_fail(RST_ERROR_DEPENDENCY, "process %d, a partner in this exchange, failed",
                         plan->failed_partner);
}

rst_status rst_mpi_run(rst_mpi_plan *plan, const rst_arguments *arguments) {
    rst_mpi_start(plan, arguments);
    return rst_mpi_wait(plan);
}
