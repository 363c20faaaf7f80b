/* When commands run: only once the host waits, and then in the least convenient order that events
 * and barriers allow. The waiting thread runs them, so a seed reproduces an order. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

/* All streams' commands, oldest first. */
static struct command *pending, **pending_end = &pending;

/* SplitMix64. */
static uint64_t random_below(uint64_t limit) {
    uint64_t bits = settings.seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % limit;
}

struct command *copy_command(const struct command *command) {
    struct command *copy = duplicate(command, sizeof *command);
    copy->next = NULL;
    copy->waits = duplicate(command->waits, command->wait_count * sizeof(ze_event_handle_t));
    if (command->action == DO_LAUNCH)
        copy->launch = copy_launch(&command->launch);
    return copy;
}

void free_command(struct command *command) {
    if (command->action == DO_LAUNCH)
        free_launch(&command->launch);
    free(command->waits);
    free(command->wait_numbers);
    free(command);
}

static void remove_command(struct command **link) {
    struct command *command = *link;
    *link = command->next;
    if (!*link)
        pending_end = link;
    free_command(command);
}

void drop_pending_commands(void) {
    while (pending)
        remove_command(&pending);
}

static void expose_arguments(const struct command *command) {
    const struct launch *launch = &command->launch;
    for (uint32_t i = 0; i < launch->kernel->signature->parameter_count; i++)
        expose(argument_allocation(launch, i));
    if (launch->indirect & ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE)
        expose_all(command->stream->context, command->stream->device);
}

static void signal_event(ze_event_handle_t event, uint64_t number, uint64_t start_tick) {
    event->start_tick = start_tick;
    event->end_tick = device_ticks();
    if (number > event->signals_done)
        event->signals_done = number;
    event->signalled = !event->counts || event->signals_done == event->signals_submitted;
}

static void execute(const struct command *command) {
    uint64_t start_tick = device_ticks();
    expose(find_allocation(command->stream->context, command->destination));
    expose(find_allocation(command->stream->context, command->source));
    switch (command->action) {
    case DO_COPY:
        memcpy(command->destination, command->source, command->size);
        break;
    case DO_FILL:
        for (size_t at = 0; at < command->size; at += command->pattern_size)
            memcpy((char *)command->destination + at, command->pattern, command->pattern_size);
        break;
    case DO_LAUNCH:
        expose_arguments(command);
        run_kernel(&command->launch);
        break;
    case DO_RESET:
        command->reset->signalled = false;
        break;
    case DO_TIMESTAMP:
        memcpy(command->destination, &start_tick, sizeof start_tick);
        break;
    case DO_NOTHING:
        break;
    }
    hide_device_memory();
    if (command->signal)
        signal_event(command->signal, command->signal_number, start_tick);
}

static bool may_start(const struct command *command) {
    for (uint32_t i = 0; i < command->wait_count; i++) {
        ze_event_handle_t event = command->waits[i];
        if (event->counts ? event->signals_done < command->wait_numbers[i] : !event->signalled)
            return false;
    }
    return !(command->barrier && command->stream->busy);
}

/* As on hardware, a command that cannot start holds up the rest of its stream. */
static uint64_t start_commands(void) {
    uint64_t started = 0;
    for (struct command *command = pending; command; command = command->next)
        command->stream->busy = command->stream->blocked = false;
    for (struct command *command = pending; command; command = command->next) {
        struct stream *stream = command->stream;
        if (!command->started && !stream->blocked)
            command->started = may_start(command);
        started += command->started;
        stream->blocked |= !command->started || command->barrier;
        stream->busy = true;
    }
    return started;
}

/* A bare wait is no work that later commands could overlap: it is over once it has started. */
static bool drop_passed_waits(void) {
    bool dropped = false;
    for (struct command **link = &pending; *link;) {
        const struct command *command = *link;
        if (command->started && command->action == DO_NOTHING && !command->signal &&
            !command->barrier) {
            remove_command(link);
            dropped = true;
        } else {
            link = &(*link)->next;
        }
    }
    return dropped;
}

/* Finishes one started command, if there is any. Shuffling favours the newest, since a missing
 * dependency shows when the later command overtakes. */
static bool step(void) {
    uint64_t started = device_held ? 0 : start_commands();
    if (started == 0)
        return false;
    if (drop_passed_waits())
        return true;
    uint64_t chosen = settings.order == ORDER_EAGER ? 0 : started - 1;
    if (settings.order == ORDER_SHUFFLED && random_below(2) == 0)
        chosen = random_below(started);
    struct command **link = &pending;
    while (!(*link)->started || chosen-- > 0)
        link = &(*link)->next;
    execute(*link);
    remove_command(link);
    return true;
}

ze_result_t run_until(bool (*done)(const void *), const void *subject, uint64_t timeout) {
    if (timeout == 0 && !done(subject) && random_below(4) == 0)
        (void)step();
    uint64_t now = now_ns();
    uint64_t deadline = timeout < INT64_MAX - now ? now + timeout : INT64_MAX;
    while (!done(subject) && !device_lost) {
        if (timeout != 0 && step())
            continue;
        if (now_ns() >= deadline)
            return ZE_RESULT_NOT_READY;
        sleep_until(deadline);
    }
    return device_lost ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

void submit(struct stream *stream, const struct command *command) {
    struct command *copy = copy_command(command);
    copy->stream = stream;
    copy->barrier |= stream->in_order;
    copy->wait_numbers = allocate(copy->wait_count * sizeof *copy->wait_numbers);
    for (uint32_t i = 0; i < copy->wait_count; i++)
        copy->wait_numbers[i] = copy->waits[i]->signals_submitted;
    if (copy->signal && copy->signal->counts) {
        copy->signal_number = ++copy->signal->signals_submitted;
        copy->signal->signalled = false;
    }
    *pending_end = copy;
    pending_end = &copy->next;
    if (stream->synchronous)
        (void)run_until(stream_is_idle, stream, UINT64_MAX);
    while (settings.order == ORDER_EAGER && step())
        continue;
}

static bool launch_uses(const struct launch *launch, const void *thing) {
    for (uint32_t i = 0; i < launch->kernel->signature->parameter_count; i++)
        if (argument_allocation(launch, i) == thing)
            return true;
    return launch->kernel == thing;
}

static bool command_uses(const struct command *command, const void *thing) {
    for (uint32_t i = 0; i < command->wait_count; i++)
        if (command->waits[i] == thing)
            return true;
    ze_context_handle_t context = command->stream->context;
    return command->signal == thing || command->reset == thing ||
           find_allocation(context, command->destination) == thing ||
           find_allocation(context, command->source) == thing ||
           (command->action == DO_LAUNCH && launch_uses(&command->launch, thing));
}

bool in_use(const void *thing) {
    for (const struct command *command = pending; command; command = command->next)
        if (command_uses(command, thing))
            return true;
    return false;
}

bool stream_is_idle(const void *stream) {
    for (const struct command *command = pending; command; command = command->next)
        if (command->stream == stream)
            return false;
    return true;
}

uint64_t pending_commands(void) {
    uint64_t count = 0;
    for (const struct command *command = pending; command; command = command->next)
        count++;
    return count;
}
