/* restride run: evaluates an expression from files into files. */
#include "cli/commands.h"
#include "cli/engine/engine.h"
#include "cli/failure.h"
#include "cli/progress.h"

#include <stdlib.h>

static bool add_outputs(const job *work, const options *line, outputs *set,
                        output_array **targets) {
    bool ok = true;
    for (size_t i = 0; ok && i < work->n_inputs; i++)
        ok = outputs_note_input(set, work->inputs[i].stored);
    for (size_t i = 0; ok && i < work->n_outputs; i++) {
        const char *name;
        output *file = outputs_file(set, line->outputs[i], &name);
        ok = file && (targets[i] = engine_add_output(work, i, set, file, name));
    }
    return ok;
}

static bool write_outputs(const job *work, const options *line) {
    outputs set = {.fortran_order = line->fortran_order,
                   .is_order_given = line->given & OPTION_ORDER};
    engine machine = {0};
    output_array **targets = calloc(work->n_outputs, sizeof *targets);
    progress_start(stderr);
    bool ok = (targets || memory_failure()) && add_outputs(work, line, &set, targets) &&
              engine_open(&machine, line, &set.scratch) && outputs_start(&set) &&
              engine_run(&machine, work, targets) && outputs_commit(&set, machine.memory);
    progress_end();
    engine_close(&machine);
    outputs_close(&set);
    free(targets);
    return ok;
}

bool command_run(const options *line) {
    job work;
    bool ok = job_open(&work, line, false);
    if (ok && work.n_outputs != line->n_outputs)
        ok = usage_failure("the expression has %zu output%s, and -o is given %zu time%s",
                           work.n_outputs, work.n_outputs == 1 ? "" : "s", line->n_outputs,
                           line->n_outputs == 1 ? "" : "s");
    ok = ok && write_outputs(&work, line);
    job_close(&work);
    return ok;
}
