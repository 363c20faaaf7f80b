/* Times transposes and halo exchanges beside MPI_Alltoallw() and FFTW, and checks every result.
 *
 *     mpirun -n 2 exchanges [PART_OF_A_NAME [CHUNK_BYTES]] */
#include "peers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const problem problems[] = {
    {"pencils, complex128 64^3, axis 0 to 1", 2, {64, 64, 64}, 0, 1, {0, 1, 2}, 0},
    {"pencils, complex128 256^3, axis 0 to 1", 2, {256, 256, 256}, 0, 1, {0, 1, 2}, 0},
    {"pencils, complex128 64^3, axis 1 to 2", 2, {64, 64, 64}, 1, 2, {0, 1, 2}, 0},
    {"pencils, complex128 256^3, axis 1 to 2", 2, {256, 256, 256}, 1, 2, {0, 1, 2}, 0},
    {"pencils, complex128 64^3, axes rotated", 2, {64, 64, 64}, 0, 0, {2, 0, 1}, 0},
    {"pencils, complex128 256^3, axes rotated", 2, {256, 256, 256}, 0, 0, {2, 0, 1}, 0},
    {"halo of 1, float64 32^3, axis 0 cut", 1, {32, 32, 32}, 0, 0, {0, 1, 2}, 1},
    {"halo of 2, float64 256^3, axis 0 cut", 1, {256, 256, 256}, 0, 0, {0, 1, 2}, 2},
    {"halo of 2, float64 256^3, axis 2 cut", 1, {256, 256, 256}, 2, 2, {0, 1, 2}, 2},
    {"matrix, float64 512 x 512", 1, {512, 512, 1}, 0, 0, {1, 0, 2}, 0},
    {"matrix, float64 4096 x 4096", 1, {4096, 4096, 1}, 0, 0, {1, 0, 2}, 0},
    {"matrix, complex128 3000 x 2000", 2, {3000, 2000, 1}, 0, 0, {1, 0, 2}, 0},
};

enum { OURS, ALLTOALLW, FFTW, COPY, METHODS, ROUNDS = 9, HUGE_PAGE = 1 << 21 };
#define BATCH_SECONDS 0.01

typedef struct trial {
    const problem *problem;
    rst_mpi_layout *layouts[2];
    double *buffers[2];
    method methods[METHODS];
} trial;

static void require(int condition, const char *message) {
    if (condition)
        return;
    fprintf(stderr, "%s\n", message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void run_ours(void *plan, double *from, double *to) {
    rst_buffer buffers[] = {{.data = from}, {.data = to}};
    rst_arguments arguments = {.size = sizeof arguments, .n_buffers = 2, .buffers = buffers};
    require(rst_mpi_run(plan, &arguments) == RST_OK, rst_mpi_last_error());
}

static void free_ours(void *plan) {
    rst_mpi_plan_free(plan);
}

static method our_method(trial *t, size_t chunk_bytes) {
    const problem *p = t->problem;
    int64_t widths[] = {p->halo, p->halo, p->halo};
    rst_dtype dtype = p->doubles == 2 ? RST_C128 : RST_F64;
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", dtype, 3, p->shape, NULL);
    rst_expr *y = rst_pad(rst_permute(x, 3, p->axes), widths, widths, RST_PAD_WRAP, NULL);
    rst_mpi_storage margins = {.size = sizeof margins, .before = widths, .after = widths};
    t->layouts[0] = rst_mpi_slabs(MPI_COMM_WORLD, dtype, 3, p->shape, p->from_axis, &margins);
    t->layouts[1] =
        p->halo ? rst_mpi_with_halo(t->layouts[0])
                : rst_mpi_slabs(MPI_COMM_WORLD, dtype, 3, rst_expr_shape(y), p->to_axis, NULL);
    /* The peers have one thread, too. */
    rst_mpi_options options = {.size = sizeof options, .chunk_bytes = chunk_bytes, .threads = 1};
    rst_mpi_plan *plan;
    require(rst_mpi_plan_create(MPI_COMM_WORLD, NULL, 1, &(rst_mpi_array){x, t->layouts[0]}, 1,
                                &(rst_mpi_array){y, t->layouts[1]}, &options, &plan) == RST_OK,
            rst_mpi_last_error());
    rst_graph_free(graph);
    return (method){run_ours, free_ours, plan};
}

/* The ceiling of a transpose: each process copies its share, and nothing leaves it. */
static void run_copy(void *layout, double *from, double *to) {
    memcpy(to, from, rst_mpi_layout_bytes(layout));
}

/* An element holds its position in the input. Writes the input, or checks the output. */
static void visit(const trial *t, int is_output) {
    const problem *p = t->problem;
    rst_mpi_box box;
    rst_mpi_layout_box(t->layouts[is_output], 0, &box);
    int64_t i[3], steps[] = {p->shape[1] * p->shape[2], p->shape[2], 1}, wrong = 0;
    for (i[0] = box.begin[0]; i[0] < box.end[0]; i[0]++)
        for (i[1] = box.begin[1]; i[1] < box.end[1]; i[1]++)
            for (i[2] = box.begin[2]; i[2] < box.end[2]; i[2]++) {
                int64_t offset = box.offset, value = 1;
                for (int d = 0; d < 3; d++) {
                    int axis = is_output ? p->axes[d] : d;
                    int64_t at = i[d] - is_output * p->halo, length = p->shape[axis];
                    value += (at < 0 ? at + length : at < length ? at : at - length) * steps[axis];
                    offset += (i[d] - box.begin[d]) * box.strides[d];
                }
                double *element = t->buffers[is_output] + offset / 8;
                for (int k = 0; k < p->doubles; k++, value = -value)
                    if (is_output)
                        wrong += element[k] != (double)value;
                    else
                        element[k] = (double)value;
            }
    require(wrong == 0, "a result is wrong");
}

/* For one run, on the slowest process. */
static double seconds_of(const trial *t, const method *m, int runs) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int k = 0; k < runs; k++)
        m->run(m->state, t->buffers[0], t->buffers[1]);
    double seconds = (MPI_Wtime() - start) / runs;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The methods take turns. Writes each one's median, or 0. */
static void measure(const trial *t, double *medians) {
    double seconds[METHODS][ROUNDS] = {{0}};
    int runs[METHODS] = {0};
    for (int k = 0; k < METHODS; k++) {
        if (!t->methods[k].run)
            continue;
        memset(t->buffers[1], 0, rst_mpi_layout_bytes(t->layouts[1]));
        visit(t, 0);
        seconds_of(t, &t->methods[k], 1);
        if (k != COPY)
            visit(t, 1);
        runs[k] = 2 + (int)(BATCH_SECONDS / seconds_of(t, &t->methods[k], 1));
    }
    for (int round = 0; round < ROUNDS; round++)
        for (int k = 0; k < METHODS; k++)
            seconds[k][round] = runs[k] ? seconds_of(t, &t->methods[k], runs[k]) : 0;
    for (int k = 0; k < METHODS; k++) {
        qsort(seconds[k], ROUNDS, sizeof(double), compare);
        medians[k] = seconds[k][ROUNDS / 2];
    }
}

static double *allocate(size_t bytes) {
    bytes = (bytes / HUGE_PAGE + 1) * HUGE_PAGE;
    double *memory = aligned_alloc(HUGE_PAGE, bytes);
    require(memory != NULL, "out of memory");
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void solve(const problem *p, size_t chunk_bytes, double *medians) {
    trial t = {.problem = p};
    t.methods[OURS] = our_method(&t, chunk_bytes);
    t.buffers[0] = allocate(rst_mpi_layout_bytes(t.layouts[0]));
    t.buffers[1] = p->halo ? t.buffers[0] : allocate(rst_mpi_layout_bytes(t.layouts[1]));
    t.methods[ALLTOALLW] = alltoallw_method(p);
    t.methods[FFTW] = fftw_method(p, t.buffers[0], t.buffers[1]);
    t.methods[COPY] = (method){p->halo ? NULL : run_copy, NULL, t.layouts[0]};
    measure(&t, medians);
    for (int k = 0; k < METHODS; k++)
        if (t.methods[k].free)
            t.methods[k].free(t.methods[k].state);
    for (int k = 0; k < 2; k++) {
        rst_mpi_layout_free(t.layouts[k]);
        free(k == 1 && p->halo ? NULL : t.buffers[k]);
    }
}

int main(int argc, char **argv) {
    int process, processes;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    require(8 % processes == 0, "the arrays divide among 1, 2, 4 or 8 processes");
    if (process == 0)
        printf("%-42s %10s %10s %10s %10s %7s\n", "microseconds", "restride", "Alltoallw", "FFTW",
               "memcpy", "ratio");
    for (const problem *p = problems; p < problems + sizeof problems / sizeof *p; p++) {
        double s[METHODS];
        if (argc > 1 && !strstr(p->name, argv[1]))
            continue;
        solve(p, argc > 2 ? strtoul(argv[2], NULL, 10) : 0, s);
        if (process > 0)
            continue;
        printf("%-42s", p->name);
        for (int k = 0; k < METHODS; k++)
            s[k] ? printf(" %10.1f", 1e6 * s[k]) : printf(" %10s", "");
        printf(" %7.2f\n", (s[FFTW] && s[FFTW] < s[ALLTOALLW] ? s[FFTW] : s[ALLTOALLW]) / s[OURS]);
        fflush(stdout);
    }
    MPI_Finalize();
    return 0;
}
