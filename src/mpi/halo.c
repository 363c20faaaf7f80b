/* A halo exchange is a pad that wraps around. Walls cut the margins off the padded array. */
#include "mpi/layout.h"

rst_status rst_mpi_halo_plan(MPI_Comm comm, rst_queue *queue, const rst_mpi_layout *inner,
                             const int *periodic, const rst_mpi_options *options,
                             rst_mpi_plan **plan) {
    /* A layout that carries an error is reported by planning. */
    static const rsti_mpi_outline none = {.dtype = RST_U8};
    const rsti_mpi_outline *grid = inner && inner->error.status == RST_OK ? &inner->outline : &none;
    int64_t before[RST_MAX_RANK] = {0}, after[RST_MAX_RANK] = {0};
    int64_t begin[RST_MAX_RANK] = {0}, shape[RST_MAX_RANK] = {0};
    for (int64_t d = 0; d < grid->rank; d++) {
        bool wraps = !periodic || periodic[d];
        before[d] = wraps ? grid->axes[d].before : 0;
        after[d] = wraps ? grid->axes[d].after : 0;
        begin[d] = grid->axes[d].before - before[d];
        shape[d] = before[d] + grid->shape[d] + after[d];
    }
    rst_mpi_layout *padded = rst_mpi_with_halo(inner);
    rst_mpi_layout *filled = rst_mpi_section(padded, begin, shape);
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, NULL, grid->dtype, (int)grid->rank, grid->shape, NULL);
    rst_mpi_array from = {x, inner}, to = {rst_pad(x, before, after, RST_PAD_WRAP, NULL), filled};
    rst_status status = rst_mpi_plan_create(comm, queue, 1, &from, 1, &to, options, plan);
    rst_graph_free(graph);
    rst_mpi_layout_free(filled);
    rst_mpi_layout_free(padded);
    return status;
}
