/* restride run: evaluates an expression from mapped .npy files into new ones. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/job.h"
#include "cli/output_file.h"
#include "cli/progress.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct mapping {
    char *start;
    size_t bytes;
    int64_t file_bytes; /* less than `bytes` if elements have no bytes, but count as one */
} mapping;

static bool map_draft(output_file *file, const char *path, mapping *map) {
    if (map->bytes > INT64_MAX)
        return failure("%s: the size of the file overflows 64 bits", path);
    if (!output_file_open(file, path, (int64_t)map->bytes, DRAFT_HIDDEN))
        return false;
    void *start = mmap(NULL, map->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
    if (start == MAP_FAILED)
        return failure("%s: cannot map it: %s", path, strerror(errno));
    map->start = start;
    return true;
}

static bool open_output(job *work, size_t index, const char *path, output_file *file,
                        mapping *map) {
    npy_header header;
    char *text;
    size_t data_bytes = job_output_bytes(work, index);
    bool ok = npy_describe_output(work->outputs[index].expr, work->n_inputs, work->headers, &header,
                                  &text);
    map->bytes = (size_t)header.data_offset + data_bytes;
    ok = ok && map_draft(file, path, map);
    if (ok) {
        map->file_bytes = header.data_offset + header.data_bytes;
        memcpy(map->start, text, (size_t)header.data_offset);
        work->buffers[work->n_inputs + index] =
            (rst_buffer){.data = map->start + header.data_offset, .bytes = data_bytes};
    }
    npy_header_free(&header);
    free(text);
    return ok;
}

static bool evaluate(job *work, output_file *files, const mapping *maps) {
    for (size_t i = 0; i < work->n_inputs; i++) {
        const npy_header *header = &work->headers[i];
        /* An array without bytes has zero strides or no elements, and any address will do. */
        int64_t offset = header->data_bytes ? header->data_offset : 0;
        work->buffers[i] = (rst_buffer){.data = (char *)work->inputs[i].mapping + offset,
                                        .bytes = (size_t)header->data_bytes};
    }
    rst_arguments arguments = job_arguments(work);
    progress *meter = progress_start(stderr, work->n_outputs, work->buffers + work->n_inputs);
    bool ok = succeeded(rst_run(work->queue, work->plan, &arguments));
    for (size_t i = 0; ok && i < work->n_outputs; i++)
        if ((size_t)maps[i].file_bytes < maps[i].bytes &&
            ftruncate(files[i].descriptor, maps[i].file_bytes) != 0)
            ok = failure("%s: %s", files[i].path, strerror(errno));
    ok = ok && output_files_commit(work->n_outputs, files);
    progress_end(meter);
    return ok;
}

static bool write_outputs(job *work, const options *line) {
    size_t count = work->n_outputs;
    output_file *files = calloc(count, sizeof *files);
    mapping *maps = calloc(count, sizeof *maps);
    bool ok = (files && maps) || memory_failure();
    for (size_t i = 0; ok && i < count; i++)
        ok = open_output(work, i, line->outputs[i], &files[i], &maps[i]);
    ok = ok && evaluate(work, files, maps);
    for (size_t i = count; files && maps && i-- > 0;) {
        if (maps[i].start)
            munmap(maps[i].start, maps[i].bytes);
        output_file_close(&files[i]);
    }
    free(files);
    free(maps);
    return ok;
}

bool command_run(const options *line) {
    job work;
    rst_device *device;
    bool ok = job_open(&work, line, false);
    if (ok && work.n_outputs != line->n_outputs)
        ok = usage_failure("the expression has %zu output%s, and -o is given %zu time%s",
                           work.n_outputs, work.n_outputs == 1 ? "" : "s", line->n_outputs,
                           line->n_outputs == 1 ? "" : "s");
    ok = ok && job_select_host_by_default(line, &device) &&
         job_plan(&work, device, RST_PLAN_NO_OVERLAP) && write_outputs(&work, line);
    job_close(&work);
    return ok;
}
