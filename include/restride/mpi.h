/* restride over MPI: the same expressions, on arrays that are spread over processes.
 *
 *     expressions over global arrays + a layout for each  ->  plan  ->  start, wait
 *
 * The conventions of <restride.h> hold, and these too:
 * - `rank` is an array's number of axes. What MPI calls a rank is a `process`.
 * - Every process of the communicator calls a collective function, in the same order. If it fails
 *   on one, it fails on all, with the same status and message.
 * - These functions call MPI on the calling thread only. A plan is for one thread at a time.
 * - A failure of MPI itself goes to the communicator's error handler, which by default ends the
 *   job. If the handler returns, the process that saw the failure gets RST_ERROR_SYSTEM. */
#ifndef RESTRIDE_MPI_H
#define RESTRIDE_MPI_H

#include <mpi.h>
#include <restride.h>

/* An installation has this file. It refuses an MPI that the library was not built for. */
#if defined __has_include
#if __has_include(<restride/mpi_build.h>)
#include <restride/mpi_build.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The message of this thread's latest failed rst_mpi_ call. Never NULL. */
const char *rst_mpi_last_error(void);

/* For bindings: MPI_Comm_f2c(), after a check that the program's MPI is running and is of the kind
 * that this library was built for. */
rst_status rst_mpi_comm_from_fortran(MPI_Fint handle, MPI_Comm *comm);

/* ---- Layouts ----
 *
 * A layout says which boxes of a global array each process holds, and where they lie in that
 * process's buffer. Only rst_mpi_scalapack() communicates. A layout that cannot be made carries the
 * error, and planning with it reports that on every process. NULL counts as out of memory. */

typedef struct rst_mpi_layout rst_mpi_layout;

/* The positions begin[d] <= i[d] < end[d]. Position i lies
 *     offset + sum((i[d] - begin[d]) * strides[d])
 * bytes into the buffer. Strides that are all 0 mean dense, in row-major order. */
typedef struct rst_mpi_box {
    int64_t begin[RST_MAX_RANK], end[RST_MAX_RANK];
    int64_t strides[RST_MAX_RANK];
    int64_t offset;
} rst_mpi_box;

/* Any layout: each process lists its own boxes, or none. Between them, the boxes cover the array.
 * Those of an output may overlap in the array, but planning refuses an overlap in the buffer. */
rst_mpi_layout *rst_mpi_boxes(rst_dtype dtype, int rank, const int64_t *shape, size_t count,
                              const rst_mpi_box *boxes);

/* Every process holds the whole array, dense and in row-major order. As an input, this serves for
 * scalars that come with each run, and for small tables: each process reads its own copy. */
rst_mpi_layout *rst_mpi_replicated(rst_dtype dtype, int rank, const int64_t *shape);

/* How the helpers below store a process's share: as one local array. The same on every process.
 * NULL is dense, in row-major order. */
typedef struct rst_mpi_storage {
    size_t size;
    const int *order; /* the axes, from the slowest in memory to the fastest */
    /* Margins of the local array along each axis, in elements: padding, or room for a halo. */
    const int64_t *before, *after;
} rst_mpi_storage;

/* Cuts one axis into a part for each process. Earlier parts get one more where it is uneven. */
rst_mpi_layout *rst_mpi_slabs(MPI_Comm comm, rst_dtype dtype, int rank, const int64_t *shape,
                              int axis, const rst_mpi_storage *storage);

/* Cuts axes[k] into grid[k] parts, for k below `count`: two make pencils, and three make bricks.
 * Processes fill the grid in row-major order, and any beyond it hold nothing. A NULL grid is
 * MPI_Dims_create()'s. */
rst_mpi_layout *rst_mpi_pencils(MPI_Comm comm, rst_dtype dtype, int rank, const int64_t *shape,
                                int count, const int *axes, const int *grid,
                                const rst_mpi_storage *storage);

/* Deals out blocks of blocks[d] positions to grid[d] processes in turn, along every axis d. The
 * grid is as above, and a process keeps its blocks side by side, as in ScaLAPACK. */
rst_mpi_layout *rst_mpi_block_cyclic(MPI_Comm comm, rst_dtype dtype, int rank, const int64_t *shape,
                                     const int64_t *blocks, const int *grid,
                                     const rst_mpi_storage *storage);

/* For slabs or pencils: the layout of the array padded by their margins, in which each process
 * holds its whole local array. A halo exchange is rst_pad() from `inner` to this, in one buffer. */
rst_mpi_layout *rst_mpi_with_halo(const rst_mpi_layout *inner);

/* Collective. The matrix of a ScaLAPACK descriptor, whose nine integers include the first row and
 * column process and this process's leading dimension. `row` and `column` are its place in the
 * grid, from blacs_gridinfo(), so the grid may have any order and any processes of `comm`. A
 * process outside it passes -1 for both, and its descriptor is not read. */
rst_mpi_layout *rst_mpi_scalapack(MPI_Comm comm, rst_dtype dtype, const int *descriptor, int row,
                                  int column);

/* The part of an array that starts at `begin` and has `shape`, such as a submatrix, in the buffer
 * of the whole. As an output, it leaves the rest of that buffer untouched. */
rst_mpi_layout *rst_mpi_section(const rst_mpi_layout *whole, const int64_t *begin,
                                const int64_t *shape);

void rst_mpi_layout_free(rst_mpi_layout *layout);

/* This process's buffer and boxes. Both are 0 for a layout that carries an error. */
size_t rst_mpi_layout_bytes(const rst_mpi_layout *layout);
size_t rst_mpi_layout_count(const rst_mpi_layout *layout);
/* Writes a box, with its actual strides. Or writes zeros and gives the layout's error, or
 * RST_ERROR_INDEX past the last box. */
rst_status rst_mpi_layout_box(const rst_mpi_layout *layout, size_t index, rst_mpi_box *box);

/* ---- Plans ---- */

typedef struct rst_mpi_plan rst_mpi_plan;

/* An expression over global arrays, and how its value is spread. An input is an rst_input() with
 * the global shape and NULL strides. Indices are rst_constant()s. */
typedef struct rst_mpi_array {
    rst_expr *expr;
    const rst_mpi_layout *layout;
} rst_mpi_array;

enum {
    /* MPI takes the device's memory. Otherwise messages pass through host memory. */
    RST_MPI_GPU_AWARE = 1,
    /* Sends everything as messages. Otherwise, on CPU queues, the processes of a node read each
     * other's chunks in shared memory. One process's flag counts for all. */
    RST_MPI_NO_SHARED_MEMORY = 2,
    /* A run makes no collective call, and waits for no process but this one's partners. All of its
     * messages are staged at once, and none goes through shared memory. If a run cannot start or
     * pack, the partners get RST_ERROR_DEPENDENCY, and the others do not hear of it. A later
     * failure spoils only this process's outputs, and only it is told. All must set it alike. */
    RST_MPI_PARTNERS_ONLY = 4
};

typedef struct rst_mpi_options {
    size_t size;
    uint64_t flags;
    /* The longest message, up to 2^30 and the same on every process. By default 256 KiB. */
    size_t chunk_bytes;
    int threads; /* as in rst_plan_options */
} rst_mpi_options;

/* Collective. Plans outputs of one graph, whose packing and copying run on `queue`. A NULL queue is
 * a new one on the CPU. The plan outlives the graph, the layouts and the communicator. */
rst_status rst_mpi_plan_create(MPI_Comm comm, rst_queue *queue, size_t n_inputs,
                               const rst_mpi_array *inputs, size_t n_outputs,
                               const rst_mpi_array *outputs, const rst_mpi_options *options,
                               rst_mpi_plan **plan);

/* Collective. Plans to fill the margins of slabs or pencils, corners included, from the neighbours.
 * Both of the plan's buffers are the local array. An axis wraps around unless periodic[axis] is 0:
 * then it ends at walls, and the ghost cells beyond them stay untouched. NULL is all periodic. */
rst_status rst_mpi_halo_plan(MPI_Comm comm, rst_queue *queue, const rst_mpi_layout *inner,
                             const int *periodic, const rst_mpi_options *options,
                             rst_mpi_plan **plan);

/* Collective. Plans to fetch ghosts of an unstructured mesh. Each process owns `n_owned` dense rows
 * of `width` elements, numbered from 0 in the order of the processes, and lists only the rows that
 * it wants: in any order, and with repeats if it likes. The plan's input is the owned rows, and its
 * output has a row for each ghost. */
rst_status rst_mpi_ghost_plan(MPI_Comm comm, rst_queue *queue, rst_dtype dtype, int64_t width,
                              int64_t n_owned, size_t n_ghosts, const int64_t *ghosts,
                              const rst_mpi_options *options, rst_mpi_plan **plan);

/* Collective. Plans the way back, for a plan without arithmetic: each element of the inputs is
 * combined with all the elements of the outputs that `plan` would copy it to, in the same order on
 * every run. The new plan takes the same buffers, and does not need `plan`. Replicated inputs are
 * left alone. Buffers may overlap only where `plan` would leave all of an input in its place, as in
 * a halo exchange, and an element is then not combined with itself. */
rst_status rst_mpi_plan_reverse(const rst_mpi_plan *plan, rst_op op, rst_mpi_plan **reverse);

/* Collective, unless MPI has been finalised. Waits for a run that was started. */
void rst_mpi_plan_free(rst_mpi_plan *plan);

/* What one run costs this process. */
typedef struct rst_mpi_plan_info {
    size_t size;
    size_t partners; /* other processes that it sends to or receives from */
    size_t sends, receives;
    uint64_t sent_bytes, received_bytes;
    uint64_t copied_bytes;  /* written without leaving the process */
    uint64_t staging_bytes; /* held for messages in flight */
    /* Held for the operands of arithmetic that must wait for another operand. */
    uint64_t temporary_bytes;
    size_t steps; /* the plans that it runs on the queue: to pack, to unpack and to copy */
} rst_mpi_plan_info;

/* Valid as long as the plan. */
const rst_mpi_plan_info *rst_mpi_plan_get_info(const rst_mpi_plan *plan);

/* ---- Running ----
 *
 * The buffers are this process's: the plan's inputs, then its outputs. The data of an empty one may
 * be NULL. If an output overlaps an input, the result is as if all had been read first. That costs
 * a copy of the input, unless all of it stays where it is, as in a halo exchange. */

/* Collective. Waits for the queue's work and the events, and sets the first messages going. Until
 * rst_mpi_wait(), which reports any failure, inputs may be read but outputs are not to be used. */
void rst_mpi_start(rst_mpi_plan *plan, const rst_arguments *arguments);
/* Moves the work on without waiting for another process. Gives 1 once this one's part is done. */
int rst_mpi_test(rst_mpi_plan *plan);
/* Collective. Finishes the run. After a failure, outputs may be partly written, and the plan stays
 * usable. If a process could not start, as with a bad argument, no input has changed anywhere, even
 * in place or on the way back. RST_MPI_PARTNERS_ONLY gives that up. */
rst_status rst_mpi_wait(rst_mpi_plan *plan);

/* Collective. Starts and waits. */
rst_status rst_mpi_run(rst_mpi_plan *plan, const rst_arguments *arguments);

/* Collective. rst_axpby() across processes: b = alpha * a.transpose(axes) + beta * b, in b's dtype.
 * A NULL `alpha` is no factor, a NULL `beta` is 0, and NULL axes are reversed. So this does the
 * work of ScaLAPACK's pdgemr2d, pdtran, pztranc and pdgeadd. The plans of the latest 8 different
 * calls are kept until the communicator is freed. */
rst_status rst_mpi_axpby(MPI_Comm comm, rst_queue *queue, const void *alpha,
                         const rst_mpi_layout *a_layout, const void *a, const int *axes,
                         const void *beta, const rst_mpi_layout *b_layout, void *b, uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif
