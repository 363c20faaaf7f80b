/* Strided copies within one process, and the core's plan for a batch of them. */
#include "mpi/block.h"

#include "base/checked.h"

static bool is_broadcast(const rsti_mpi_dim *dim) {
    return dim->strides[RSTI_MPI_FROM] == 0;
}

int rsti_mpi_picked_dim(const rsti_mpi_block *block, unsigned side) {
    int d = block->rank - 1;
    while (d >= 0 && !block->dims[d].picks[side])
        d--;
    return d;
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
        if (block->dims[best].picks[side])
            rest->dims[best].picks[side] += half;
        else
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
    if (rsti_mpi_picked_dim(block, side) >= 0)
        return false;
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
        dim->picks[side] = NULL;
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

/* Declares the array on one side, and gives the block's elements in it. */
static rst_expr *declare_side(rst_graph *graph, const rsti_mpi_block *block, unsigned side,
                              rst_expr **array) {
    int64_t shape[RST_MAX_RANK] = {0}, strides[RST_MAX_RANK] = {0};
    for (int d = 0; d < block->rank; d++) {
        const rsti_mpi_dim *dim = &block->dims[d];
        shape[d] = dim->picks[side] ? 0 : dim->extent;
        for (int64_t i = 0; dim->picks[side] && i < dim->extent; i++)
            shape[d] = rsti_max(shape[d], dim->picks[side][i] + 1);
        strides[d] = dim->strides[side];
    }
    *array = rst_input(graph, NULL, block->dtype, block->rank, shape, strides);
    int axis = rsti_mpi_picked_dim(block, side);
    if (axis < 0)
        return *array;
    const rsti_mpi_dim *dim = &block->dims[axis];
    return rst_take(*array, rst_constant(graph, RST_I64, 1, &dim->extent, dim->picks[side]), axis,
                    RST_MODE_RAISE, NULL);
}

static rst_output declare_block(rst_graph *graph, const rsti_mpi_block *block, int64_t *strides) {
    rst_expr *array, *values = declare_side(graph, block, RSTI_MPI_FROM, &array);
    if (rsti_mpi_picked_dim(block, RSTI_MPI_TO) >= 0) {
        rst_expr *view = declare_side(graph, block, RSTI_MPI_TO, &array);
        return (rst_output){.expr = rst_assign(array, view, values, RST_OP_SET), .alias = array};
    }
    for (int d = 0; d < block->rank; d++)
        strides[d] = block->dims[d].strides[RSTI_MPI_TO];
    return (rst_output){.expr = values, .strides = strides};
}

rst_status rsti_mpi_plan_blocks(const rst_mpi_plan *owner, size_t count,
                                const rsti_mpi_block *blocks, rst_plan **plan) {
    rst_graph *graph = rst_graph_new();
    rst_output *outputs = calloc(count, sizeof *outputs);
    int64_t(*strides)[RST_MAX_RANK] = calloc(count, sizeof *strides);
    rst_status status = outputs && strides ? RST_OK : rsti_mpi_no_memory();
    for (size_t k = 0; status == RST_OK && k < count; k++)
        outputs[k] = declare_block(graph, &blocks[k], strides[k]);
    rst_plan_options options = {
        sizeof options, RST_PLAN_NO_OVERLAP | RST_PLAN_UNIQUE_INDICES | RST_PLAN_VALID_INDICES,
        owner->options.threads};
    if (status == RST_OK)
        status = rsti_mpi_core(rst_plan_create(rst_queue_context(owner->queue),
                                               rst_queue_device(owner->queue), count, outputs,
                                               &options, plan));
    rst_graph_free(graph);
    free(outputs);
    free(strides);
    return status;
}
