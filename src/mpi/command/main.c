/* The restride-mpi command: evaluates an expression from .npy files into new ones, with each
 * process holding only its share. The processes agree after every phase, so all stop together. */
#include "cli/failure.h"
#include "cli/output_file.h"
#include "mpi/command/share.h"
#include "mpi/command/sources.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: mpirun -n N restride-mpi run EXPR NAME=FILE.npy... -o OUT.npy [-o OUT2.npy...]\n"
    "                                [--device SELECTOR]\n"
    "\n"
    "Does what 'restride run' does, with each process holding one N-th of every array. Inputs\n"
    "that serve as indices are read whole. All processes must see the same files.\n"
    "\n"
    "  -o, --output FILE  where the next output goes; it may be one of the inputs\n"
    "  --device SELECTOR  packs and copies there (default: RESTRIDE_DEVICE, or else cpu)\n"
    "  -h, --help         print this help\n"
    "  --version          print the version\n"
    "\n"
    "Examples:\n"
    "  mpirun -n 64 restride-mpi run 'x.transpose(2, 0, 1)' x=field.npy -o rotated.npy\n"
    "  mpirun -n 8 restride-mpi run 'take(x, i, axis=0)' x=images.npy i=order.npy -o mixed.npy\n"
    "\n"
    "Exit status: 0 on success, 1 for a bad expression, input or device, 2 for bad usage.\n";

/* An input that is spread over the processes, or an output. */
typedef struct part {
    const char *path;
    share share;
    npy_header header; /* of an output */
    char *header_text;
} part;

typedef struct job {
    sources files;
    size_t n_inputs, n_parts; /* the inputs come first */
    part *parts;
    rst_mpi_array *arrays;
    rst_buffer *buffers;
    output_file *drafts; /* on process 0 */
    rst_queue *queue;
    rst_mpi_plan *plan;
} job;

static int process, exit_status;

/* Collective. The first process that has failed says why. */
static bool all_succeeded(bool ok) {
    int own = ok ? INT_MAX : process, first;
    MPI_Allreduce(&own, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == INT_MAX)
        return true;
    if (first == process) {
        exit_status = failure_exit_status();
        fprintf(stderr, "restride-mpi: %s\n%s", failure_message(),
                exit_status == EXIT_USAGE ? "Try 'restride-mpi --help'.\n" : "");
    }
    MPI_Bcast(&exit_status, 1, MPI_INT, first, MPI_COMM_WORLD);
    return false;
}

static bool collective(rst_status status) {
    return all_succeeded(status == RST_OK || failure("%s", rst_mpi_last_error()));
}

static void add_part(job *work, const char *path, rst_expr *expr, const npy_header *header) {
    part *next = &work->parts[work->n_parts];
    next->path = path;
    next->share = share_of(header, rst_expr_dtype(expr));
    work->arrays[work->n_parts++] = (rst_mpi_array){expr, next->share.layout};
}

static bool describe(job *work, const options *line) {
    size_t most = line->n_inputs + line->n_outputs;
    work->parts = calloc(most, sizeof *work->parts);
    work->arrays = calloc(most, sizeof *work->arrays);
    work->buffers = calloc(most, sizeof *work->buffers);
    work->drafts = calloc(most, sizeof *work->drafts);
    if (!work->parts || !work->arrays || !work->buffers || !work->drafts)
        return memory_failure();
    const sources *files = &work->files;
    for (size_t i = 0; i < line->n_inputs; i++)
        if (files->inputs[i])
            add_part(work, sources_path(files, i), files->inputs[i], &files->headers[i]);
    work->n_inputs = work->n_parts;
    for (size_t k = 0; k < line->n_outputs; k++) {
        part *next = &work->parts[work->n_parts];
        if (!npy_describe_output(files->outputs[k], line->n_inputs, files->headers, &next->header,
                                 &next->header_text)) {
            work->n_parts++;
            return false;
        }
        add_part(work, line->outputs[k], files->outputs[k], &next->header);
    }
    const char *setting = getenv("RESTRIDE_DEVICE");
    rst_device *device;
    return succeeded(rst_device_select(line->device || (setting && *setting) ? line->device : "cpu",
                                       &device)) &&
           succeeded(rst_queue_create(NULL, device, NULL, &work->queue));
}

static bool open_drafts(job *work) {
    bool ok = true;
    for (size_t k = work->n_inputs; ok && process == 0 && k < work->n_parts; k++) {
        const part *output = &work->parts[k];
        int64_t offset = output->header.data_offset;
        ok = output_file_open(&work->drafts[k], output->path, offset + output->header.data_bytes,
                              DRAFT_NAMED) &&
             write_bytes(work->drafts[k].draft, output->path, 0, (size_t)offset,
                         output->header_text);
    }
    return ok;
}

static bool read_shares(job *work) {
    bool ok = true;
    for (size_t k = 0; ok && k < work->n_parts; k++) {
        const share *own = &work->parts[k].share;
        rst_buffer *buffer = &work->buffers[k];
        buffer->bytes = rst_mpi_layout_bytes(own->layout);
        if (buffer->bytes > 0)
            ok = succeeded(rst_malloc(work->queue, RST_MEMORY_HOST, buffer->bytes, &buffer->data));
        if (ok && k < work->n_inputs)
            ok = read_bytes(work->parts[k].path, own->start, own->bytes, buffer->data);
    }
    return ok;
}

/* Collective. */
static bool write_shares(job *work) {
    bool ok = true;
    for (size_t k = work->n_inputs; k < work->n_parts; k++) {
        const part *output = &work->parts[k];
        char draft[2 * PATH_MAX] = "";
        if (process == 0)
            snprintf(draft, sizeof draft, "%s", work->drafts[k].draft);
        MPI_Bcast(draft, sizeof draft, MPI_CHAR, 0, MPI_COMM_WORLD);
        ok = ok && write_bytes(draft, output->path, output->share.start, output->share.bytes,
                               work->buffers[k].data);
    }
    return all_succeeded(ok) &&
           all_succeeded(process > 0 || output_files_commit(work->n_parts - work->n_inputs,
                                                            work->drafts + work->n_inputs));
}

static void run(const options *line) {
    job work = {0};
    if (all_succeeded(sources_open(&work.files, line) && describe(&work, line)) &&
        collective(rst_mpi_plan_create(MPI_COMM_WORLD, work.queue, work.n_inputs, work.arrays,
                                       line->n_outputs, work.arrays + work.n_inputs, NULL,
                                       &work.plan)) &&
        all_succeeded(open_drafts(&work) && read_shares(&work)) &&
        collective(rst_mpi_run(work.plan, &(rst_arguments){.size = sizeof(rst_arguments),
                                                           .n_buffers = work.n_parts,
                                                           .buffers = work.buffers})))
        write_shares(&work);

    rst_mpi_plan_free(work.plan);
    for (size_t k = work.n_parts; k-- > 0;) {
        output_file_close(&work.drafts[k]);
        if (work.buffers[k].data)
            rst_free(work.queue, work.buffers[k].data);
        rst_mpi_layout_free(work.parts[k].share.layout);
        npy_header_free(&work.parts[k].header);
        free(work.parts[k].header_text);
    }
    rst_queue_release(work.queue);
    sources_close(&work.files);
    free(work.parts);
    free(work.arrays);
    free(work.buffers);
    free(work.drafts);
}

static bool check_usage(const options *line) {
    if (line->given & (OPTION_HELP | OPTION_VERSION))
        return true;
    if (!line->command || strcmp(line->command, "run") != 0)
        return usage_failure("the only command is run");
    return options_check(line, OPTION_OUTPUT | OPTION_DEVICE, true);
}

int main(int argc, char **argv) {
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    options line;
    if (all_succeeded(options_parse(argc, argv, &line) && check_usage(&line))) {
        if (!(line.given & (OPTION_HELP | OPTION_VERSION)))
            run(&line);
        else if (process == 0 && line.given & OPTION_HELP)
            fputs(help, stdout);
        else if (process == 0)
            printf("restride-mpi %s\n", rst_version());
    }
    options_free(&line);
    MPI_Finalize();
    return exit_status;
}
