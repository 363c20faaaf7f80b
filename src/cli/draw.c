/* restride draw: a picture of where the elements of small arrays go. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/fill.h"
#include "cli/job.h"

#include <restride/draw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Larger arrays are not read: the library refuses to draw them. */
enum { LARGEST_DRAWN = 1 << 20 };

/* Integers without a bound may be indices, and must then suit any axis. */
static int64_t shortest_axis(const job *work) {
    int64_t shortest = INT64_MAX;
    for (const input *array = work->inputs; array < work->inputs + work->n_inputs; array++)
        for (int d = 0; d < array->header.rank; d++)
            if (array->header.shape[d] > 0 && array->header.shape[d] < shortest)
                shortest = array->header.shape[d];
    return shortest;
}

static bool fill_indices(job *work) {
    bool ok = true;
    for (size_t i = 0; ok && i < work->n_inputs; i++) {
        const npy_header *header = &work->inputs[i].header;
        rst_buffer *buffer = &work->buffers[i];
        if (header->data_bytes == 0 || header->data_bytes > LARGEST_DRAWN)
            continue;
        buffer->bytes = (size_t)header->data_bytes;
        ok = ((buffer->data = malloc(buffer->bytes)) || memory_failure()) &&
             input_fill(&work->inputs[i], i + 1, shortest_axis(work), buffer->data);
    }
    return ok;
}

static rst_picture_format choose_format(const options *line) {
    const char *plain = getenv("NO_COLOR"), *terminal = getenv("TERM");
    if (line->n_outputs)
        return RST_PICTURE_SVG;
    return isatty(STDOUT_FILENO) && !(plain && *plain) && !(terminal && !strcmp(terminal, "dumb"))
               ? RST_PICTURE_COLOUR_TEXT
               : RST_PICTURE_TEXT;
}

static bool save(const char *path, const char *text) {
    output_file file = {0};
    int64_t bytes = (int64_t)strlen(text);
    bool ok = output_file_open(&file, path, bytes, DRAFT_HIDDEN) &&
              place_write(output_file_place(&file), text, bytes) && output_files_commit(1, &file);
    output_file_close(&file);
    return ok;
}

bool command_draw(const options *line) {
    if (line->n_outputs > 1 ||
        (line->n_outputs && !has_extension(line->outputs[0], strlen(line->outputs[0]), ".svg ")))
        return usage_failure("draw takes one -o, which ends in .svg");
    job work;
    bool ok = job_open(&work, line, true) && fill_indices(&work);
    rst_expr **exprs = ok ? calloc(work.n_outputs, sizeof *exprs) : NULL;
    for (size_t i = 0; exprs && i < work.n_outputs; i++)
        exprs[i] = work.outputs[i].expr;
    char *text = NULL;
    ok = ok && (exprs || memory_failure()) &&
         succeeded(rst_draw(work.n_outputs, exprs, work.buffers, choose_format(line), &text));
    if (ok && line->n_outputs)
        ok = save(line->outputs[0], text);
    else if (ok)
        fputs(text, stdout);
    free(text);
    free(exprs);
    for (size_t i = 0; work.buffers && i < work.n_inputs; i++)
        free(work.buffers[i].data);
    job_close(&work);
    return ok;
}
