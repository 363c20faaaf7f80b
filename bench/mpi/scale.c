/* What planning costs one process of a large job: for a 4096^3 array of complex128, and for
 * block-cyclic matrices of float64.
 *
 * A single real process plays the last of many, through MPI's profiling interface. So the times
 * leave out the planner's few collective calls. */
#include "mpi/layout.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 4096, ROUNDS = 5 };
static const int64_t shape[] = {SIDE, SIDE, SIDE}, widths[] = {2, 2, 2};

static int processes, process;
static rst_mpi_box *boxes; /* every process's pencil */

int MPI_Comm_size(MPI_Comm comm, int *size) {
    *size = processes;
    return processes && comm == MPI_COMM_SELF ? MPI_SUCCESS : PMPI_Comm_size(comm, size);
}

int MPI_Comm_rank(MPI_Comm comm, int *rank) {
    *rank = process;
    return processes ? MPI_SUCCESS : PMPI_Comm_rank(comm, rank);
}

/* The planner gathers how long the lists of boxes are, and then the lists. */
int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    (void)sendcount, (void)sendtype, (void)recvcount, (void)recvtype, (void)comm;
    for (int p = 0; p < processes; p++)
        ((int *)recvbuf)[p] = *(const int *)sendbuf;
    return MPI_SUCCESS;
}

int MPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                   MPI_Comm comm) {
    (void)sendbuf, (void)sendcount, (void)sendtype, (void)recvcounts, (void)recvtype, (void)comm;
    for (int p = 0; p < processes; p++) {
        int64_t *row = (int64_t *)recvbuf + displs[p], *box = row + RSTI_MPI_ROW_BEGIN;
        row[RSTI_MPI_ROW_PROCESS] = p;
        for (int d = 0; d < 3; d++) {
            box[d] = boxes[p].begin[d];
            box[3 + d] = boxes[p].end[d];
            box[6 + d] = boxes[p].strides[d];
        }
    }
    return MPI_SUCCESS;
}

static double heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static void report(const char *name, const char *text, rst_mpi_layout *from, rst_mpi_layout *to) {
    rst_graph *graph = rst_graph_new();
    const rsti_mpi_outline *x = &from->outline;
    rst_mpi_array input = {rst_input(graph, "x", x->dtype, (int)x->rank, x->shape, NULL), from};
    rst_mpi_array output = {rst_parse(graph, text), to};
    double fastest = 1e9, bytes = 0;
    rst_mpi_plan_info info;
    for (int round = 0; round < ROUNDS; round++) {
        rst_mpi_plan *plan;
        double before = heap_bytes(), start = MPI_Wtime();
        if (rst_mpi_plan_create(MPI_COMM_SELF, NULL, 1, &input, 1, &output, NULL, &plan)) {
            fprintf(stderr, "%s\n", rst_mpi_last_error());
            exit(EXIT_FAILURE);
        }
        double seconds = MPI_Wtime() - start;
        fastest = seconds < fastest ? seconds : fastest;
        bytes = heap_bytes() - before;
        info = *rst_mpi_plan_get_info(plan);
        rst_mpi_plan_free(plan);
    }
    printf("%-30s %9d %9zu %9zu %9.0f %9.2f %9.0f %11.0f\n", name, processes, info.partners,
           info.sends, (double)info.sent_bytes / (1 << 20), 1e3 * fastest,
           (bytes - (double)info.staging_bytes) / 1024, (double)info.staging_bytes / 1024);
    rst_graph_free(graph);
    rst_mpi_layout_free(from);
    rst_mpi_layout_free(to);
}

static rst_mpi_layout *grid(int count, const rst_mpi_storage *storage) {
    return rst_mpi_pencils(MPI_COMM_SELF, RST_C128, 3, shape, count, NULL, NULL, storage);
}

static rst_mpi_layout *listed_pencils(void) {
    for (process = 0; process < processes; process++) {
        rst_mpi_layout *pencils = grid(2, NULL);
        rst_mpi_layout_box(pencils, 0, &boxes[process]);
        rst_mpi_layout_free(pencils);
    }
    return rst_mpi_boxes(RST_C128, 3, shape, 1, &boxes[--process]);
}

static rst_mpi_layout *matrix(int64_t side, int64_t block) {
    rst_mpi_storage by_columns = {.size = sizeof by_columns, .order = (const int[]){1, 0}};
    return rst_mpi_block_cyclic(MPI_COMM_SELF, RST_F64, 2, (int64_t[]){side, side},
                                (int64_t[]){block, block}, NULL, &by_columns);
}

static void report_matrices(int count, int64_t side) {
    static const int blocks[][2] = {{1, 64}, {2, 64}, {63, 64}, {100, 37}};
    process = (processes = count) - 1;
    for (size_t k = 0; k < sizeof blocks / sizeof *blocks; k++) {
        char name[64];
        snprintf(name, sizeof name, "matrix %d, nb %d to %d", (int)side, blocks[k][0],
                 blocks[k][1]);
        report(name, "x", matrix(side, blocks[k][0]), matrix(side, blocks[k][1]));
    }
}

int main(int argc, char **argv) {
    enum { MOST = 1 << 16 };
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    if (!(boxes = calloc(MOST, sizeof *boxes)))
        return EXIT_FAILURE;
    printf("%-30s %9s %9s %9s %9s %9s %9s %11s\n", "one process's plan", "processes", "partners",
           "sends", "sent MiB", "plan ms", "plan KiB", "staging KiB");
    for (processes = 1 << 12; processes <= MOST; processes *= 4) {
        process = processes - 1;
        report("pencil transpose", "x.transpose(0, 2, 1)", grid(2, NULL), grid(2, NULL));
        rst_mpi_layout *inner =
            grid(3, &(rst_mpi_storage){sizeof(rst_mpi_storage), NULL, widths, widths});
        report("halo of 2, bricks", "pad(x, 2, 'wrap')", inner, rst_mpi_with_halo(inner));
        report("transpose, listed boxes", "x.transpose(0, 2, 1)", listed_pencils(),
               listed_pencils());
    }
    report_matrices(4, SIDE);
    report_matrices(4, 32768);
    report_matrices(1024, 262144);
    processes = 0;
    free(boxes);
    MPI_Finalize();
    return 0;
}
