/* restride explain: shows the plan of an expression. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool command_explain(const options *line) {
    job work;
    rst_device *device;
    char *text = NULL;
    rst_format format = line->given & OPTION_JSON ? RST_FORMAT_JSON : RST_FORMAT_TEXT;
    bool ok = job_open(&work, line, true) && job_select_host_by_default(line, &device) &&
              job_plan(&work, device, 0) && succeeded(rst_plan_explain(work.plan, format, &text));
    if (ok)
        printf("%s%s", text, *text && text[strlen(text) - 1] == '\n' ? "" : "\n");
    free(text);
    job_close(&work);
    return ok;
}
