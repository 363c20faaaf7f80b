/* Times rst_mpi_axpby() beside ScaLAPACK's pdgemr2d and pdtran, and compares every result.
 *
 * Each of our calls makes its layouts from the descriptors, and the first call plans too. The
 * source is on a column of processes, and so is the destination, but for the cases that say
 * "regrid".
 *
 *     mpirun -n 2 matrices [PART_OF_A_NAME] */
#include <restride/mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ScaLAPACK has no header. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
int numroc_(const int *length, const int *block, const int *place, const int *first,
            const int *parts);
void pdgemr2d_(const int *m, const int *n, const double *a, const int *ia, const int *ja,
               const int *a_descriptor, double *b, const int *ib, const int *jb,
               const int *b_descriptor, const int *context);
void pdtran_(const int *m, const int *n, const double *alpha, const double *a, const int *ia,
             const int *ja, const int *a_descriptor, const double *beta, double *c, const int *ic,
             const int *jc, const int *c_descriptor);

typedef struct problem {
    const char *name;
    int side, blocks[2];
    enum { COPY, REGRID, TRANSPOSE } kind;
    int skipped; /* rows and columns before the submatrices */
    double alpha, beta;
} problem;

static const problem problems[] = {
    {"pdgemr2d 4096, nb 1 to 64", 4096, {1, 64}, COPY, 0, 1, 0},
    {"pdgemr2d 4096, nb 2 to 64", 4096, {2, 64}, COPY, 0, 1, 0},
    {"pdgemr2d 4096, nb 32 to 128", 4096, {32, 128}, COPY, 0, 1, 0},
    {"pdgemr2d 4096, nb 63 to 64", 4096, {63, 64}, COPY, 0, 1, 0},
    {"pdgemr2d 4096, nb 100 to 64, regrid", 4096, {100, 64}, REGRID, 0, 1, 0},
    {"pdgemr2d 4096, nb 64 to 48, submatrix", 4096, {64, 48}, COPY, 37, 1, 0},
    {"pdgemr2d 512, nb 32 to 64", 512, {32, 64}, COPY, 0, 1, 0},
    {"pdtran 4096, nb 64", 4096, {64, 64}, TRANSPOSE, 0, 1, 0},
    {"pdtran 4096, nb 64, alpha and beta", 4096, {64, 64}, TRANSPOSE, 0, 2, 0.5},
    {"pdtran 4096, nb 100 to 64, alpha and beta", 4096, {100, 64}, TRANSPOSE, 0, 2, 0.5},
    {"pdtran 512, nb 32, alpha and beta", 512, {32, 32}, TRANSPOSE, 0, 2, 0.5},
};

enum { OURS, THEIRS, ROUNDS = 3 };

typedef struct matrix {
    int descriptor[9], row, column;
    size_t count;
    double *data;
} matrix;

static void require(bool condition, const char *message) {
    if (condition)
        return;
    fprintf(stderr, "%s\n", message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static matrix new_matrix(int context, int side, int block, double first) {
    matrix m = {.descriptor = {1, context, side, side, block, block}};
    int rows, columns, zero = 0;
    Cblacs_gridinfo(context, &rows, &columns, &m.row, &m.column);
    m.descriptor[8] = numroc_(&side, &block, &m.row, &zero, &rows);
    m.count = (size_t)m.descriptor[8] * (size_t)numroc_(&side, &block, &m.column, &zero, &columns);
    require((m.data = malloc(m.count * sizeof *m.data)) != NULL, "out of memory");
    for (size_t k = 0; k < m.count; k++)
        m.data[k] = first + (double)k * 16 + m.row + m.column;
    return m;
}

static rst_mpi_layout *layout_of(const problem *p, const matrix *m) {
    int64_t begin[] = {p->skipped, p->skipped};
    int64_t shape[] = {p->side - p->skipped, p->side - p->skipped};
    rst_mpi_layout *whole =
        rst_mpi_scalapack(MPI_COMM_WORLD, RST_F64, m->descriptor, m->row, m->column);
    rst_mpi_layout *part = rst_mpi_section(whole, begin, shape);
    rst_mpi_layout_free(whole);
    return part;
}

static void run_ours(const problem *p, const matrix *a, const matrix *c) {
    rst_mpi_layout *from = layout_of(p, a), *to = layout_of(p, c);
    bool turns = p->kind == TRANSPOSE;
    require(rst_mpi_axpby(MPI_COMM_WORLD, NULL, turns ? &p->alpha : NULL, from, a->data,
                          (int[]){turns, !turns}, &p->beta, to, c->data, 0) == RST_OK,
            rst_mpi_last_error());
    rst_mpi_layout_free(from);
    rst_mpi_layout_free(to);
}

static void run_theirs(const problem *p, const matrix *a, const matrix *c) {
    int n = p->side - p->skipped, at = p->skipped + 1;
    if (p->kind == TRANSPOSE)
        pdtran_(&n, &n, &p->alpha, a->data, &at, &at, a->descriptor, &p->beta, c->data, &at, &at,
                c->descriptor);
    else
        pdgemr2d_(&n, &n, a->data, &at, &at, a->descriptor, c->data, &at, &at, c->descriptor,
                  &a->descriptor[1]);
}

static double slowest(double start) {
    double seconds = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

/* A copy or a plain transposition, planned but not run. */
static double planning_seconds(const problem *p, const matrix *a, const matrix *c) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    rst_mpi_layout *from = layout_of(p, a), *to = layout_of(p, c);
    int64_t shape[] = {p->side - p->skipped, p->side - p->skipped};
    rst_graph *graph = rst_graph_new();
    rst_mpi_array input = {rst_input(graph, "x", RST_F64, 2, shape, NULL), from};
    rst_mpi_array output = {rst_parse(graph, p->kind == TRANSPOSE ? "x.T" : "x"), to};
    rst_mpi_plan *plan;
    require(rst_mpi_plan_create(MPI_COMM_WORLD, NULL, 1, &input, 1, &output, NULL, &plan) == RST_OK,
            rst_mpi_last_error());
    double seconds = slowest(start);
    rst_mpi_plan_free(plan);
    rst_graph_free(graph);
    rst_mpi_layout_free(from);
    rst_mpi_layout_free(to);
    return seconds;
}

static void solve(const problem *p, const int *contexts, bool prints) {
    matrix a = new_matrix(contexts[0], p->side, p->blocks[0], 1), c[2];
    double first[2] = {0}, later[2] = {1e9, 1e9};
    for (int method = OURS; method <= THEIRS; method++)
        c[method] = new_matrix(contexts[p->kind == REGRID], p->side, p->blocks[1], -5);
    for (int round = 0; round <= ROUNDS; round++)
        for (int method = OURS; method <= THEIRS; method++) {
            MPI_Barrier(MPI_COMM_WORLD);
            double start = MPI_Wtime();
            (method == OURS ? run_ours : run_theirs)(p, &a, &c[method]);
            double seconds = slowest(start);
            if (round == 0)
                first[method] = seconds;
            else if (seconds < later[method])
                later[method] = seconds;
        }
    require(memcmp(c[OURS].data, c[THEIRS].data, c->count * sizeof(double)) == 0, "results differ");
    double planning = planning_seconds(p, &a, c);
    if (prints)
        printf("%-42s %8.2f %8.2f %9.2f %6.2f %8.2f %9.2f %6.2f\n", p->name, 1e3 * planning,
               1e3 * first[OURS], 1e3 * first[THEIRS], first[THEIRS] / first[OURS],
               1e3 * later[OURS], 1e3 * later[THEIRS], later[THEIRS] / later[OURS]);
    fflush(stdout);
    free(a.data);
    free(c[OURS].data);
    free(c[THEIRS].data);
}

static void plan_ghosts(int process, int processes) {
    enum { OWNED = 1000000, GHOSTS = 200000 };
    static int64_t ghosts[GHOSTS];
    for (int64_t k = 0; k < GHOSTS; k++)
        ghosts[k] = (k * k * 7919 + process) % ((int64_t)OWNED * processes);
    rst_mpi_plan *plan;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    require(rst_mpi_ghost_plan(MPI_COMM_WORLD, NULL, RST_F64, 1, OWNED, GHOSTS, ghosts, NULL,
                               &plan) == RST_OK,
            rst_mpi_last_error());
    double seconds = slowest(start);
    if (process == 0)
        printf("%-42s %8.2f\n", "200,000 scattered ghosts a process", 1e3 * seconds);
    rst_mpi_plan_free(plan);
}

int main(int argc, char **argv) {
    int process, processes, contexts[2];
    /* ScaLAPACK has one thread, too. */
    rst_set_num_threads(1);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    for (int k = 0; k < 2; k++) {
        Cblacs_get(0, 0, &contexts[k]);
        Cblacs_gridinit(&contexts[k], "R", k ? 1 : processes, k ? processes : 1);
    }
    if (process == 0)
        printf("%-42s %8s %8s %9s %6s %8s %9s %6s\n", "milliseconds", "planning", "first",
               "ScaLAPACK", "ratio", "later", "ScaLAPACK", "ratio");
    /* Once in a process's life, and most of it is hwloc's. */
    double start = MPI_Wtime();
    require(rst_get_num_threads() == 1, rst_last_error());
    double seconds = slowest(start);
    if (process == 0)
        printf("%-42s %8.2f\n", "starting the CPU backend", 1e3 * seconds);
    for (const problem *p = problems; p < problems + sizeof problems / sizeof *p; p++)
        if (argc == 1 || strstr(p->name, argv[1]))
            solve(p, contexts, process == 0);
    if (argc == 1 || strstr("ghosts", argv[1]))
        plan_ghosts(process, processes);
    MPI_Finalize();
    return 0;
}
