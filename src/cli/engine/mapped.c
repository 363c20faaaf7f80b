/* Runs a whole plan at once, on mappings of its files. */
#include "cli/engine/engine.h"

#include "cli/engine/memory.h"
#include "cli/failure.h"
#include "cli/progress.h"
#include "cli/ticker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SAMPLES = 200, TICK_MILLISECONDS = 2, TICKS_PER_SAMPLING = 50, LEAST_WATCHED = 1 << 20 };

typedef struct mapping {
    char *start;
    size_t bytes;
    bool is_file;
} mapping;

typedef struct watch {
    size_t count;
    mapping *maps;
    int64_t most_resident; /* 0 leaves it to the kernel to take pages back */
    long ticks;
    int64_t written_bytes, reported_bytes;
    char *pages[SAMPLES]; /* of the outputs; NULL once seen, as a page may leave memory again */
} watch;

static uintptr_t page_bytes(void) {
    return (uintptr_t)sysconf(_SC_PAGESIZE);
}

/* Elements of no bytes count as one byte in memory, which no file is behind. */
static bool map_place(place at, int64_t stored_bytes, bool is_written, mapping *map,
                      rst_buffer *buffer) {
    size_t before = stored_bytes ? (size_t)at.offset % page_bytes() : 0;
    int protection = is_written ? PROT_READ | PROT_WRITE : PROT_READ;
    *map = (mapping){NULL, before + buffer->bytes + !buffer->bytes, stored_bytes > 0};
    void *start = map->is_file ? mmap(NULL, map->bytes, protection, MAP_SHARED, at.descriptor,
                                      at.offset - (off_t)before)
                               : mmap(NULL, map->bytes, protection,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return map->is_file ? failure("%s: cannot map it: %s", at.path, strerror(errno))
                            : memory_failure();
    map->start = start;
    buffer->data = map->start + before;
    return true;
}

static bool map_all(const task *whole, mapping *maps, rst_buffer *buffers) {
    const job *work = whole->work;
    bool ok = true;
    for (size_t i = 0; ok && i < work->n_inputs; i++) {
        int64_t bytes = work->inputs[i].header.data_bytes;
        buffers[i].bytes = whole->sources[i].descriptor < 0 ? 0 : (size_t)bytes;
        ok = map_place(whole->sources[i], (int64_t)buffers[i].bytes, false, &maps[i], &buffers[i]);
    }
    for (size_t i = 0, k = work->n_inputs; ok && i < work->n_outputs; i++, k++) {
        const output_array *target = whole->targets[i];
        buffers[k].bytes = job_output_bytes(work, i);
        ok = map_place(target->data, target->header.data_bytes, true, &maps[k], &buffers[k]);
    }
    return ok;
}

static void choose_pages(watch *eye, const rst_buffer *buffer) {
    size_t passed = 0, share = (size_t)eye->written_bytes / SAMPLES;
    for (size_t i = 0; i < SAMPLES && share; i++) {
        size_t position = share * i + share / 2;
        for (; position - passed >= buffer->bytes; buffer++)
            passed += buffer->bytes;
        char *address = (char *)buffer->data + (position - passed);
        eye->pages[i] = address - (uintptr_t)address % page_bytes();
    }
}

/* A page of a new file comes into memory when it is first written. So asking the kernel about a
 * sample of the pages measures any plan, in whatever order it writes, and costs it nothing. */
static void sample_pages(watch *eye) {
    for (size_t i = 0; i < SAMPLES; i++) {
        unsigned char state;
        if (!eye->pages[i] || mincore(eye->pages[i], 1, &state) != 0 || !(state & 1))
            continue;
        eye->pages[i] = NULL;
        eye->reported_bytes += eye->written_bytes / SAMPLES;
        progress_add(eye->written_bytes / SAMPLES);
    }
}

/* Pages that leave a shared mapping keep their contents, in the file's cache. */
static void look(void *argument) {
    watch *eye = argument;
    if (++eye->ticks % TICKS_PER_SAMPLING == 0)
        sample_pages(eye);
    if (eye->most_resident && memory_resident() > eye->most_resident)
        for (size_t i = 0; i < eye->count; i++)
            if (eye->maps[i].is_file)
                madvise(eye->maps[i].start, eye->maps[i].bytes, MADV_DONTNEED);
}

static bool run_watched(const task *whole, rst_plan *plan, mapping *maps,
                        const rst_buffer *buffers) {
    const job *work = whole->work;
    const engine *machine = whole->machine;
    watch eye = {.count = work->n_inputs + work->n_outputs, .maps = maps};
    bool is_long = false;
    for (size_t i = 0; i < eye.count; i++) {
        is_long |= maps[i].bytes >= LEAST_WATCHED;
        eye.written_bytes += i >= work->n_inputs && maps[i].is_file ? (int64_t)buffers[i].bytes : 0;
    }
    ticker timer = {0};
    if (is_long) {
        if (machine->is_bound_given)
            eye.most_resident = memory_resident() + machine->memory / 2;
        choose_pages(&eye, buffers + work->n_inputs);
        ticker_start(&timer, TICK_MILLISECONDS, look, &eye);
    }
    rst_arguments arguments = {
        .size = sizeof arguments, .n_buffers = eye.count, .buffers = buffers};
    bool ok = succeeded(rst_run(machine->queue, plan, &arguments));
    ticker_stop(&timer);
    progress_add(eye.written_bytes - eye.reported_bytes);
    return ok;
}

bool run_mapped(const task *whole, const rst_output *stored) {
    const engine *machine = whole->machine;
    size_t count = whole->work->n_inputs + whole->work->n_outputs;
    mapping *maps = calloc(count, sizeof *maps);
    rst_buffer *buffers = calloc(count, sizeof *buffers);
    rst_plan_options choices = {.size = sizeof choices,
                                .flags = RST_PLAN_NO_OVERLAP,
                                .threads = engine_threads(machine->memory),
                                .workspace_budget = (uint64_t)machine->memory};
    rst_plan *plan = NULL;
    rst_status status =
        rst_plan_create(NULL, machine->device, whole->work->n_outputs, stored, &choices, &plan);
    bool ok = status == RST_ERROR_LIMIT
                  ? failure("--memory%s is too small for this expression: %s",
                            machine->is_bound_given ? "" : ", by default half of what is free,",
                            rst_last_error())
                  : succeeded(status);
    ok = ok && ((maps && buffers) || memory_failure()) && map_all(whole, maps, buffers) &&
         run_watched(whole, plan, maps, buffers);
    for (size_t i = 0; maps && i < count; i++)
        if (maps[i].start)
            munmap(maps[i].start, maps[i].bytes);
    rst_plan_release(plan);
    free(buffers);
    free(maps);
    return ok;
}
