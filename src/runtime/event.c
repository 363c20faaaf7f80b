/* The life of an event: its memory, its references and its outcome. */
#include "runtime/event.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SPARES = 1024, LARGEST_SPARE = 1 << 20 };

rst_event rsti_succeeded = {.stage = RSTI_COMPLETE};

static rst_event *spares;
static size_t n_spares;
static bool keeping_spares;
static int n_sweeps;
static _Thread_local int own_sweeps;

void *rsti_room_fit(rsti_room *room, size_t count, size_t size) {
    size_t bytes;
    if (room->memory && !__builtin_mul_overflow(count, size, &bytes) && bytes <= room->bytes)
        return room->memory;
    /* Some slack, since a spare event goes to whatever work comes next. */
    count = count * size < 128 && count < 128 ? 128 / size + 1 : count;
    free(room->memory);
    room->memory = rsti_allocate(count, size);
    room->bytes = room->memory ? count * size : 0;
    return room->memory;
}

static void free_event(rst_event *event) {
    free(event->rooms.payload.memory);
    free(event->rooms.edges.memory);
    free(event->rooms.commands.memory);
    free(event->rooms.awaited.memory);
    free(event);
}

rst_event *rsti_event_new(size_t payload_bytes, size_t most_commands) {
    rsti_lock();
    rst_event *event = spares;
    if (event) {
        spares = event->next;
        n_spares--;
    }
    rsti_unlock();
    if (!event && !(event = rsti_allocate(1, sizeof *event)))
        return NULL;
    struct rsti_rooms rooms = event->rooms;
    *event = (rst_event){.references = 1, .rooms = rooms};
    event->commands = rsti_room_fit(&event->rooms.commands, most_commands, sizeof(void *));
    if (!event->commands || !rsti_room_fit(&event->rooms.payload, payload_bytes, 1)) {
        free_event(event);
        return NULL;
    }
    memset(event->rooms.payload.memory, 0, payload_bytes);
    return event;
}

/* Needs the lock. */
static void recycle(rst_event *event) {
    if (!keeping_spares || n_spares == MOST_SPARES ||
        event->rooms.payload.bytes + event->rooms.edges.bytes > LARGEST_SPARE) {
        free_event(event);
        return;
    }
    event->next = spares;
    spares = event;
    n_spares++;
}

void rsti_events_keep_spares(bool keep) {
    keeping_spares = keep;
    for (; !keep && spares; n_spares--) {
        rst_event *event = spares;
        spares = event->next;
        free_event(event);
    }
}

/* Must not have the lock, if the event has a context. */
static void let_go(rst_event *event) {
    free(event->message);
    if (!event->context)
        return;
    const rst_backend *backend = event->context->backend;
    if (event->stand_in)
        backend->event_destroy(event->stand_in);
    while (event->n_commands)
        backend->event_destroy(event->commands[--event->n_commands]);
    rsti_loan_return(&event->loan);
    rst_context_release(event->context);
}

rst_event *rst_event_retain(rst_event *event) {
    if (event && event != &rsti_succeeded)
        rsti_count_up(&event->references);
    return event;
}

void rst_event_release(rst_event *event) {
    if (!event || event == &rsti_succeeded || !rsti_count_down(&event->references))
        return;
    let_go(event);
    rsti_lock();
    recycle(event);
    rsti_unlock();
}

void rsti_event_drop(rst_event *event, rst_event **dropped) {
    if (!rsti_count_down(&event->references))
        return;
    if (event->context) {
        event->next = *dropped;
        *dropped = event;
    } else {
        let_go(event);
        recycle(event);
    }
}

void rsti_events_sweep(rst_event *dropped) {
    if (!dropped)
        return;
    n_sweeps++;
    own_sweeps++;
    rsti_unlock();
    for (rst_event *event = dropped; event; event = event->next)
        let_go(event);
    rsti_lock();
    while (dropped) {
        rst_event *event = dropped;
        dropped = event->next;
        recycle(event);
    }
    own_sweeps--;
    n_sweeps--;
    rsti_announce();
}

void rsti_events_await_sweeps(void) {
    /* Two sweeps whose callbacks each released a queue would wait for each other. */
    while (n_sweeps > 0 && own_sweeps == 0)
        rsti_sleep();
}

void rsti_events_forget_sweeps(void) {
    n_sweeps = own_sweeps;
}

void rsti_event_fail(rst_event *event, rst_status status) {
    if (status == RST_OK || event->status != RST_OK)
        return;
    event->status = status;
    event->message = strdup(rst_last_error());
}

const char *rsti_event_message(const rst_event *event) {
    return event->message ? event->message : rst_status_name(event->status);
}
