/* Words the line of RESTRIDE_VERBOSE. It leaves in one write, so ranks' lines do not mix. */
#include "runtime/trace.h"

#include "runtime/command.h"
#include "runtime/plan.h"
#include "runtime/settings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A list is cut short where it passes LIST_BYTES, so that the figures after it always fit. */
enum { LINE_BYTES = 4096, LIST_BYTES = 512, MOST_KERNELS_ASKED = 256 };

typedef struct line {
    char text[LINE_BYTES];
    size_t length;
} line;

bool rsti_trace_is_wanted(void) {
    const char *value = rsti_setting("RESTRIDE_VERBOSE");
    return value && strcmp(value, "0") != 0;
}

__attribute__((format(printf, 2, 3))) static void add(line *to, const char *format, ...) {
    size_t room = sizeof to->text - to->length;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(to->text + to->length, room, format, arguments);
    va_end(arguments);
    if (length > 0)
        to->length += (size_t)length < room ? (size_t)length : room - 1;
}

static void add_device(line *to, const rst_device_info *device) {
    if (device->parent)
        add_device(to, &device->parent->info);
    else
        add(to, "%s", device->backend);
    if (device->index >= 0) /* an adopted one may have no number */
        add(to, device->parent ? ".%d" : ":%d", device->index);
}

static void add_arrays(line *to, const rsti_buffer_use *uses, size_t count, bool only_used) {
    size_t start = to->length;
    for (const rsti_buffer_use *use = uses; use < uses + count; use++) {
        if (only_used && !use->read && !use->written)
            continue;
        if (to->length - start > LIST_BYTES) {
            add(to, " ...");
            return;
        }
        char dtype[RST_DTYPE_NAME_SIZE];
        add(to, " %.32s%s%s[", use->name ? use->name : "", use->name ? "=" : "",
            rst_dtype_name(use->dtype, dtype));
        for (int d = 0; d < use->layout.rank; d++)
            add(to, "%s%" PRId64, d ? "," : "", use->layout.shape[d]);
        add(to, "]");
    }
}

/* Each is named once. */
static void add_kernels(line *to, const rst_plan *plan) {
    size_t start = to->length;
    for (uint32_t k = 0; k < plan->program.params->n_work; k++) {
        if (to->length - start > LIST_BYTES || k == MOST_KERNELS_ASKED) {
            add(to, " ...");
            return;
        }
        char name[128] = "", item[sizeof name + 3];
        plan->context->backend->plan_describe(plan->native, k, name, sizeof name);
        (void)snprintf(item, sizeof item, " (%s)", name);
        if (!strstr(to->text + start, item))
            add(to, "%s", item);
    }
}

void rsti_trace(const rst_event *event) {
    /* Where the device took no times, this runs up to when its end was noticed. */
    uint64_t ns = event->profiled ? event->times.end_ns - event->times.start_ns
                                  : rsti_now_ns() - event->handed_ns;
    const rsti_job *job = event->rooms.payload.memory;
    const rsti_program *program = &event->plan->program;
    line out = {.length = 0};
    add(&out, "restride: rank %lu | ", rsti_world_rank());
    add_device(&out, &event->device->info);
    add(&out, " |");
    add_arrays(&out, program->buffers, program->n_inputs, true);
    add(&out, " ->");
    add_arrays(&out, program->buffers + program->n_inputs, program->n_outputs, false);
    add(&out, " | kernels");
    add_kernels(&out, event->plan);
    add(&out, " | staged %" PRIu64 " B | workspace %" PRIu64 " B | ", job->staged_bytes,
        job->workspace_bytes);
    if (event->status != RST_OK)
        add(&out, "failed: %s", rst_status_name(event->status));
    else
        add(&out, "%.1f us | %.2f GB/s", (double)ns / 1e3,
            ns ? (double)program->moved_bytes / (double)ns : 0);
    for (char *c = out.text; *c; c++) /* names are the user's text */
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    out.text[out.length] = '\n';
    (void)fwrite(out.text, 1, out.length + 1, stderr);
}
