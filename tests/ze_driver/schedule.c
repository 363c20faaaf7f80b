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
        expose_all(command->stream->device);
}

static uint64_t hash_host_arguments(const struct launch *launch) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < launch->kernel->signature->parameter_count; i++) {
        const struct allocation *memory = argument_allocation(launch, i);
        if (memory && memory->type == ZE_MEMORY_TYPE_HOST)
            hash += hash_bytes(memory->start, memory->size);
    }
    return hash;
}

/* A kernel's name tells that it writes by atomics. On hardware the process ends just as this does.
 */
static void launch_kernel(const struct launch *launch) {
    const char *name = launch->kernel->signature->name;
    bool watched = !settings.host_atomics && strstr(name, "atomic");
    uint64_t before = watched ? hash_host_arguments(launch) : 0;
    run_kernel(launch);
    if (watched && hash_host_arguments(launch) != before)
        misuse("%s changed host memory, which takes no atomics", name);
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
    expose(find_allocation(command->destination));
    expose(find_allocation(command->source));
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
        launch_kernel(&command->launch);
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

/* Whether it waits for an event that no earlier command will signal. */
static bool waits_for_outsider(const struct command *command) {
    for (uint32_t i = 0; i < command->wait_count; i++) {
        const struct command *earlier = pending;
        while (earlier != command && earlier->signal != command->waits[i])
            earlier = earlier->next;
        if (earlier == command && !command->waits[i]->signalled && !command->waits[i]->counts)
            return true;
    }
    return false;
}

/* As on hardware, a command that cannot start holds up the rest of its stream. Intel's lists share
 * their engine's one stream, so it holds up theirs too. That is simulated only where it could last
 * for ever, since otherwise it would hide the dependencies that a program leaves out. */
static uint64_t start_commands(void) {
    bool stalled[MAX_GPUS][MAX_TILES][GROUP_COMPUTE + 1] = {0};
    uint64_t started = 0;
    for (struct command *command = pending; command; command = command->next)
        command->stream->busy = command->stream->blocked = false;
    for (struct command *command = pending; command; command = command->next) {
        struct stream *stream = command->stream;
        bool *engine = &stalled[stream->device->gpu][stream->device->tile][stream->group];
        if (!command->started && !stream->blocked && !*engine) {
            command->started = may_start(command);
            *engine = !command->started && waits_for_outsider(command);
        }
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

/* A fence is signalled with the last command of its lists. DPC++ relies on that: it waits for that
 * command's event, and then destroys the fence. */
static void end_batch(const struct stream *stream) {
    struct command **link = &pending;
    while (*link && (*link)->stream != stream)
        link = &(*link)->next;
    if (*link && (*link)->ends_batch) {
        execute(*link);
        remove_command(link);
    }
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
    const struct stream *stream = (*link)->stream;
    execute(*link);
    remove_command(link);
    end_batch(stream);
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

static void number_signal(struct command *command) {
    if (command->signal && command->signal->counts) {
        command->signal_number = ++command->signal->signals_submitted;
        command->signal->signalled = false;
    }
}

ze_result_t run_on_host(struct stream *stream, struct command *command) {
    ze_result_t result = ZE_RESULT_SUCCESS;
    for (uint32_t i = 0; i < command->wait_count && result == ZE_RESULT_SUCCESS; i++)
        result = run_until(event_is_signalled, command->waits[i], UINT64_MAX);
    if (result == ZE_RESULT_SUCCESS)
        result = run_until(stream_is_idle, stream, UINT64_MAX);
    if (result == ZE_RESULT_SUCCESS) {
        number_signal(command);
        execute(command);
    }
    return result;
}

void submit(struct stream *stream, const struct command *command) {
    if (stream->moves_shared_memory)
        migrations += count_shared_allocations();
    struct command *copy = copy_command(command);
    copy->stream = stream;
    copy->barrier |= stream->in_order;
    copy->wait_numbers = allocate(copy->wait_count * sizeof *copy->wait_numbers);
    for (uint32_t i = 0; i < copy->wait_count; i++)
        copy->wait_numbers[i] = copy->waits[i]->signals_submitted;
    number_signal(copy);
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
    return command->signal == thing || command->reset == thing ||
           find_allocation(command->destination) == thing ||
           find_allocation(command->source) == thing ||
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
