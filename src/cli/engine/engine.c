/* Evaluates an expression from files into files: finds its inputs' data, and chooses the way. */
#include "cli/engine/engine.h"

#include "base/checked.h"
#include "cli/engine/footprint.h"
#include "cli/engine/memory.h"
#include "cli/failure.h"

#include <stdlib.h>

enum {
    OVERHEAD_BYTES = 5 << 20,   /* stacks, plans, and code that has not run yet */
    BYTES_PER_THREAD = 8 << 20, /* of which its staging buffers take about a tenth */
    /* A larger job overlaps its reading and writing in tiles, and takes no page fault for either.
     */
    LARGEST_MAPPED = 256 << 20
};

bool engine_open(engine *machine, const options *line, scratch *file) {
    *machine = (engine){.is_bound_given = line->memory > 0, .scratch = file};
    if (!job_select_host_by_default(line, &machine->device) ||
        !succeeded(rst_queue_create(NULL, machine->device, NULL, &machine->queue)))
        return false;
    /* Half of what is free is left to the kernel, for the files' caches. */
    machine->memory =
        line->memory ? rsti_max(line->memory - memory_resident() - OVERHEAD_BYTES, line->memory / 8)
                     : rsti_max(memory_available("") / 2, OVERHEAD_BYTES);
    return true;
}

void engine_close(engine *machine) {
    rst_queue_release(machine->queue);
}

bool engine_survey(size_t count, const rst_output *stored, rst_plan **plan) {
    rst_plan_options choices = {.size = sizeof choices, .flags = RST_PLAN_ONE_PASS};
    return succeeded(rst_plan_create(NULL, NULL, count, stored, &choices, plan));
}

int engine_threads(int64_t memory) {
    return (int)rsti_min(rsti_max(memory / BYTES_PER_THREAD, 1), INT16_MAX);
}

output_array *engine_add_output(const job *work, size_t index, outputs *set, output *file,
                                const char *name) {
    const rst_expr *expr = work->outputs[index].expr;
    npy_type type;
    output_array *array =
        types_find(&work->types, rst_expr_dtype(expr), &type)
            ? outputs_add(set, file, name, &type, rst_expr_rank(expr), rst_expr_shape(expr))
            : NULL;
    free(type.descr);
    return array;
}

/* Unpacks what is read of the inputs that are not plain. `*bytes` gets the span of all. */
static bool locate_inputs(task *whole, const void *params, int64_t *bytes) {
    const job *work = whole->work;
    input_use *uses = calloc(work->n_inputs + 1, sizeof *uses);
    bool ok = uses || memory_failure();
    if (ok)
        footprint_uses(work, params, uses);
    for (size_t i = 0; ok && i < work->n_inputs; i++) {
        whole->sources[i].descriptor = -1;
        if (uses[i].high <= uses[i].low || work->inputs[i].header.data_bytes == 0)
            continue;
        *bytes += rsti_min(uses[i].high - uses[i].low, INT64_MAX - *bytes);
        ok = stored_array_locate(work->inputs[i].stored, &uses[i].part, whole->machine->memory,
                                 whole->machine->scratch, &whole->sources[i]);
    }
    free(uses);
    return ok;
}

static bool run_planned(task *whole, const rst_output *stored, const rst_plan_info *plan) {
    int64_t bytes = 0, memory = whole->machine->memory;
    if (!locate_inputs(whole, plan->params, &bytes))
        return false;
    for (size_t i = 0; i < whole->work->n_outputs; i++)
        bytes += rsti_min(whole->targets[i]->header.data_bytes, INT64_MAX - bytes);
    outcome result = bytes > rsti_min(memory / 2, LARGEST_MAPPED)
                         ? run_in_tiles(whole, stored, plan->params)
                         : DECLINED;
    return result == DECLINED ? run_mapped(whole, stored) : result == DONE;
}

bool engine_run(engine *machine, const job *work, output_array *const *targets) {
    task whole = {machine, work, targets, calloc(work->n_inputs + 1, sizeof(place))};
    rst_output *stored = calloc(work->n_outputs + 1, sizeof *stored);
    bool ok = (whole.sources && stored) || memory_failure();
    for (size_t i = 0; ok && i < work->n_outputs; i++)
        stored[i].expr = output_array_stored(targets[i], work->outputs[i].expr);
    rst_plan *plan = NULL;
    int64_t mark = machine->scratch->end;
    ok = ok && engine_survey(work->n_outputs, stored, &plan) &&
         run_planned(&whole, stored, rst_plan_get_info(plan));
    scratch_rewind(machine->scratch, mark);
    rst_plan_release(plan);
    free(stored);
    free(whole.sources);
    return ok;
}
