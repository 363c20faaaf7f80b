/* Strided copies within one process, and the core's plan for a batch of them. */
#include "mpi/block.h"

#include "base/checked.h"

static bool is_broadcast(const rsti_mpi_dim *dim) {
    return dim->strides[RSTI_MPI_FROM] == 0;
}

int64_t rsti_mpi_block_bytes(const rsti_mpi_block *block, bool written) {
    int64_t bytes = RST_DTYPE_SIZE(block->dtype);
    for (int d = 0; d < block->rank; d++)
        if (written || !is_broadcast(&block->dims[d]))
            bytes *= block->dims[d].extent;
    return bytes;
}

void rsti_mpi_halve(rsti_mpi_block *block, rsti_mpi_block *rest, bool written) {
    /* A cut shortens the run on the side where the dimension is faster, so take the longest such
     * run. That gives slabs where both sides agree on the order, and squares in a transpose. */
    int best = 0;
    int64_t longest = -1;
    for (int d = 0; d < block->rank; d++) {
        const rsti_mpi_dim *dim = &block->dims[d];
        int64_t from = llabs(dim->strides[RSTI_MPI_FROM]), to = llabs(dim->strides[RSTI_MPI_TO]);
        int64_t run = dim->extent * (from ? rsti_min(from, to) : to);
        if (dim->extent > 1 && (written || from) && run > longest) {
            longest = run;
            best = d;
        }
    }
    /* Multiples of 16 suit the transposing kernels' tiles. */
    int64_t extent = block->dims[best].extent, half = extent < 64 ? extent / 2 : extent / 32 * 16;
    *rest = *block;
    block->dims[best].extent = half;
    rest->dims[best].extent = extent - half;
    for (int side = 0; side < 2; side++)
        rest->places[side].offset += half * block->dims[best].strides[side];
}

static void sort_by(rsti_mpi_block *block, unsigned side) {
    for (int d = 1; d < block->rank; d++) {
        rsti_mpi_dim dim = block->dims[d];
        int at = d;
        for (; at > 0 && llabs(block->dims[at - 1].strides[side]) < llabs(dim.strides[side]); at--)
            block->dims[at] = block->dims[at - 1];
        block->dims[at] = dim;
    }
}

void rsti_mpi_sort_dims(rsti_mpi_block *block) {
    sort_by(block, RSTI_MPI_FROM);
    if (!rsti_mpi_is_run(block, RSTI_MPI_FROM))
        sort_by(block, RSTI_MPI_TO);
}

bool rsti_mpi_is_run(const rsti_mpi_block *block, unsigned side) {
    int64_t stride = RST_DTYPE_SIZE(block->dtype);
    for (int d = block->rank - 1; d >= 0; d--) {
        const rsti_mpi_dim *dim = &block->dims[d];
        if (dim->extent == 1 || (is_broadcast(dim) && side == RSTI_MPI_FROM))
            continue;
        if (is_broadcast(dim) || dim->strides[side] != stride)
            return false;
        stride *= dim->extent;
    }
    return true;
}

void rsti_mpi_stage(rsti_mpi_block *block, unsigned side, int64_t offset) {
    block->places[side] = (rsti_mpi_place){RSTI_MPI_STAGING, offset};
    int64_t stride = RST_DTYPE_SIZE(block->dtype);
    for (int d = block->rank - 1; d >= 0; d--) {
        rsti_mpi_dim *dim = &block->dims[d];
        /* A broadcast element travels once, and the receiver repeats it. */
        if (!is_broadcast(dim)) {
            dim->strides[side] = stride;
            stride *= dim->extent;
        } else if (side == RSTI_MPI_TO) {
            dim->extent = 1;
        }
    }
}

bool rsti_mpi_same_shape(const rsti_mpi_block *a, const rsti_mpi_block *b) {
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

rst_status rsti_mpi_plan_blocks(const rst_mpi_plan *owner, size_t count,
                                const rsti_mpi_block *blocks, rst_plan **plan) {
    rst_graph *graph = rst_graph_new();
    rst_output *outputs = calloc(count, sizeof *outputs);
    int64_t(*strides)[RST_MAX_RANK] = calloc(count, sizeof *strides);
    rst_status status = outputs && strides ? RST_OK : rsti_mpi_no_memory();
    for (size_t k = 0; status == RST_OK && k < count; k++) {
        int64_t shape[RST_MAX_RANK] = {0}, from[RST_MAX_RANK] = {0};
        for (int d = 0; d < blocks[k].rank; d++) {
            shape[d] = blocks[k].dims[d].extent;
            from[d] = blocks[k].dims[d].strides[RSTI_MPI_FROM];
            strides[k][d] = blocks[k].dims[d].strides[RSTI_MPI_TO];
        }
        outputs[k].expr = rst_input(graph, NULL, blocks[k].dtype, blocks[k].rank, shape, from);
        outputs[k].strides = strides[k];
    }
    rst_plan_options options = {sizeof options, RST_PLAN_NO_OVERLAP, owner->options.threads};
    if (status == RST_OK)
        status = rsti_mpi_core(rst_plan_create(rst_queue_context(owner->queue),
                                               rst_queue_device(owner->queue), count, outputs,
                                               &options, plan));
    rst_graph_free(graph);
    free(outputs);
    free(strides);
    return status;
}
