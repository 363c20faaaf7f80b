/* restride explain: shows the plan of an expression. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An output of another shape is in place by its address alone. No buffer is touched, so the arrays
 * get made-up addresses, end to end. */
static bool plan_for_overlap(job *work) {
    if (work->alias == SIZE_MAX || work->outputs[0].alias)
        return true;
    size_t count = work->n_inputs + work->n_outputs;
    uintptr_t address = 0;
    for (size_t i = 0; i < count; i++) {
        address = (address | 4095) + 1;
        work->buffers[i].data = (void *)address;
        address += i < work->n_inputs ? (size_t)work->inputs[i].header.data_bytes
                                      : job_output_bytes(work, i - work->n_inputs);
    }
    work->buffers[work->n_inputs] = work->buffers[work->alias];
    rst_plan *actual;
    if (!succeeded(rst_plan_for_buffers(work->plan, count, work->buffers, &actual)))
        return false;
    rst_plan_release(work->plan);
    work->plan = actual;
    return true;
}

bool command_explain(const options *line) {
    job work;
    rst_device *device;
    char *text = NULL;
    rst_format format = line->given & OPTION_JSON ? RST_FORMAT_JSON : RST_FORMAT_TEXT;
    bool ok = job_open(&work, line, true) && job_select_host_by_default(line, &device) &&
              job_plan(&work, device, 0) && plan_for_overlap(&work) &&
              succeeded(rst_plan_explain(work.plan, format, &text));
    if (ok)
        printf("%s%s", text, *text && text[strlen(text) - 1] == '\n' ? "" : "\n");
    free(text);
    job_close(&work);
    return ok;
}
