/* The restride-mpi command: evaluates an expression from files into new ones, with each process
 * holding only its share. The processes agree after every phase, so all stop together. */
#include "cli/failure.h"
#include "cli/outputs.h"
#include "mpi/command/share.h"
#include "mpi/command/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: mpirun -n N restride-mpi run EXPR NAME=VALUE... -o FILE [-o FILE2...]\n"
    "                                [--order C|F] [--device SELECTOR]\n"
    "\n"
    "Does what 'restride run' does, with each process holding one N-th of every array. An array\n"
    "must lie in its file as one run of bytes: .npy, raw, .safetensors or contiguous HDF5. Inputs\n"
    "that serve as indices are read whole. All processes must see the same files.\n"
    "\n"
    "  -o, --output FILE  where the next output goes; it may be one of the inputs\n"
    "  --order C|F        F writes Fortran order, where the format has it\n"
    "  --device SELECTOR  packs and copies there (default: RESTRIDE_DEVICE, or else cpu)\n"
    "  -h, --help         print this help\n"
    "  --version          print the version\n"
    "\n"
    "Examples:\n"
    "  mpirun -n 64 restride-mpi run 'x.transpose(2, 0, 1)' x=field.npy -o rotated.npy\n"
    "  mpirun -n 8 restride-mpi run 'take(x, i, axis=0)' x=images.npy i=order.npy -o mixed.npy\n"
    "  mpirun -n 8 restride-mpi run \"x.astype('f4')\" x='u.dat:>f8[512,256]:order=F' -o u.raw\n"
    "\n"
    "Exit status: 0 on success, 1 for a bad expression, input or device, 2 for bad usage.\n";

/* For what an output's file keeps of the one that it replaces. */
enum { COPYING_BYTES = 64 << 20 };

/* An input that is spread over the processes, or an output. */
typedef struct part {
    share share;
    const stored_array *stored; /* of an input */
    output *file;               /* of an output */
    output_array *array;
} part;

typedef struct spread_job {
    job job;
    sources files;
    outputs outputs;          /* only process 0 starts them */
    size_t n_inputs, n_parts; /* the inputs come first */
    part *parts;
    rst_mpi_array *arrays;
    rst_buffer *buffers;
    rst_mpi_plan *plan;
} spread_job;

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

static void add_part(spread_job *work, part next, rst_expr *expr, const npy_header *header) {
    next.share = share_of(header, rst_expr_dtype(expr));
    work->parts[work->n_parts] = next;
    work->arrays[work->n_parts++] = (rst_mpi_array){expr, next.share.layout};
}

static bool add_output(spread_job *work, const char *argument, rst_expr *expr) {
    const char *name;
    npy_type type = {0};
    part next = {.file = outputs_file(&work->outputs, argument, &name)};
    if (next.file && types_find(&work->job.types, rst_expr_dtype(expr), &type))
        next.array = outputs_add(&work->outputs, next.file, name, &type, rst_expr_rank(expr),
                                 rst_expr_shape(expr));
    free(type.descr);
    if (!next.array)
        return false;
    expr = output_array_stored(next.array, expr);
    if (!succeeded(rst_expr_status(expr)))
        return false;
    npy_header stored = next.array->header;
    stored.fortran_order = false;
    for (int d = 0; d < stored.rank; d++)
        stored.shape[d] = rst_expr_shape(expr)[d];
    add_part(work, next, expr, &stored);
    return true;
}

static bool describe(spread_job *work, const options *line) {
    job *whole = &work->job;
    if (!job_open(whole, line, false))
        return false;
    if (whole->n_outputs != line->n_outputs)
        return usage_failure("-o must be given once for each output, and the expression has %zu",
                             whole->n_outputs);
    size_t most = whole->n_inputs + whole->n_outputs;
    work->parts = calloc(most, sizeof *work->parts);
    work->arrays = calloc(most, sizeof *work->arrays);
    work->buffers = calloc(most, sizeof *work->buffers);
    bool ok = ((work->parts && work->arrays && work->buffers) || memory_failure()) &&
              sources_open(&work->files, whole);
    for (size_t i = 0; ok && i < whole->n_inputs; i++) {
        const input *one = &whole->inputs[i];
        ok = outputs_note_input(&work->outputs, one->stored);
        if (work->files.inputs[i])
            add_part(work, (part){.stored = one->stored}, work->files.inputs[i], &one->header);
    }
    work->n_inputs = work->n_parts;
    for (size_t k = 0; ok && k < whole->n_outputs; k++)
        ok = add_output(work, line->outputs[k], work->files.outputs[k]);
    rst_device *device;
    return ok && job_select_host_by_default(line, &device) &&
           succeeded(rst_queue_create(NULL, device, NULL, &whole->queue));
}

static bool start_outputs(spread_job *work, const options *line) {
    bool ok = outputs_start(&work->outputs);
    for (size_t k = 0; ok && k < line->n_outputs; k++)
        if (work->parts[work->n_inputs + k].array->is_spooled)
            ok = failure("%s: it would not be stored as one run of bytes, so the processes cannot "
                         "each write a part: write a .npy file, and use 'restride convert'",
                         line->outputs[k]);
    return ok;
}

static bool read_shares(spread_job *work) {
    bool ok = true;
    for (size_t k = 0; ok && k < work->n_parts; k++) {
        const part *own = &work->parts[k];
        void *data = work->buffers[k].data = calloc(1, rst_mpi_layout_bytes(own->share.layout) + 1);
        ok = (data || memory_failure()) &&
             (!own->stored ||
              place_read(place_after(stored_array_place(own->stored), own->share.start), data,
                         own->share.bytes));
    }
    for (size_t i = 0; ok && i < work->job.n_inputs; i++)
        ok = array_file_is_unchanged(work->job.inputs[i].stored->file);
    return ok;
}

/* Where process 0 has made room for an output. */
typedef struct target {
    int64_t offset;
    bool replaces;
    char draft[2 * PATH_MAX];
} target;

/* The data must be safe before an old file goes. And a file system on the network may report a full
 * disk as late as at the close. */
static bool write_share(const target *t, const char *path, const share *own, const void *data) {
    place to = {path, open(t->draft, O_WRONLY | O_CLOEXEC), t->offset + own->start};
    if (to.descriptor < 0)
        return failure("%s: process %d cannot write it: %s", path, process, strerror(errno));
    bool ok = place_write(to, data, own->bytes) && (!t->replaces || fdatasync(to.descriptor) == 0 ||
                                                    failure("%s: %s", path, strerror(errno)));
    return (close(to.descriptor) == 0 || failure("%s: %s", path, strerror(errno))) && ok;
}

/* Collective. */
static bool write_shares(spread_job *work, const options *line) {
    bool ok = true;
    for (size_t k = work->n_inputs; k < work->n_parts; k++) {
        const part *own = &work->parts[k];
        target t = {0};
        if (process == 0) {
            t.offset = own->array->data.offset;
            t.replaces = own->file->draft->replaces;
            snprintf(t.draft, sizeof t.draft, "%s", own->file->draft->draft);
        }
        MPI_Bcast(&t, sizeof t, MPI_BYTE, 0, MPI_COMM_WORLD);
        if (ok && own->share.bytes > 0)
            ok = write_share(&t, line->outputs[k - work->n_inputs], &own->share,
                             work->buffers[k].data);
    }
    return all_succeeded(ok) &&
           all_succeeded(process > 0 || outputs_commit(&work->outputs, COPYING_BYTES));
}

static void run(const options *line) {
    spread_job work = {.outputs = {.fortran_order = line->fortran_order, .kind = DRAFT_NAMED}};
    if (all_succeeded(describe(&work, line)) &&
        all_succeeded(process > 0 || start_outputs(&work, line)) &&
        collective(rst_mpi_plan_create(MPI_COMM_WORLD, work.job.queue, work.n_inputs, work.arrays,
                                       line->n_outputs, work.arrays + work.n_inputs, NULL,
                                       &work.plan)) &&
        all_succeeded(read_shares(&work)) &&
        collective(rst_mpi_run(work.plan, &(rst_arguments){.size = sizeof(rst_arguments),
                                                           .n_buffers = work.n_parts,
                                                           .buffers = work.buffers})))
        write_shares(&work, line);

    rst_mpi_plan_free(work.plan);
    for (size_t k = 0; k < work.n_parts; k++) {
        free(work.buffers[k].data);
        rst_mpi_layout_free(work.parts[k].share.layout);
    }
    outputs_close(&work.outputs);
    sources_close(&work.files);
    job_close(&work.job);
    free(work.parts);
    free(work.arrays);
    free(work.buffers);
}

static bool check_usage(const options *line) {
    if (line->given & (OPTION_HELP | OPTION_VERSION))
        return true;
    if (!line->command || strcmp(line->command, "run") != 0)
        return usage_failure("the only command is run");
    return options_check(line, OPTION_OUTPUT | OPTION_DEVICE | OPTION_ORDER, true);
}

int main(int argc, char **argv) {
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    allow_many_files();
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
