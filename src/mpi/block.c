/* Strided blocks within one process: their sizes, their pieces, and their order in a message. */
#include "mpi/block.h"

#include "base/checked.h"

static bool is_broadcast(const rsti_mpi_dim *dim) {
    return dim->strides[RSTI_MPI_FROM] == 0;
}

void rsti_mpi_block_of(const rst_mpi_plan *plan, const rsti_mpi_transfer *transfer,
                       rsti_mpi_block *block) {
    memcpy(block->places, transfer->places, sizeof block->places);
    block->dtype = transfer->dtype;
    block->operand = transfer->operand;
    block->rank = transfer->rank;
    memcpy(block->dims, rsti_mpi_dims_of(plan, transfer),
           (size_t)block->rank * sizeof *block->dims);
}

int64_t rsti_mpi_set_picks(rst_mpi_plan *plan, rsti_mpi_dim *dim, unsigned side, int64_t *table) {
    int64_t low = table[0], high = low, step = dim->extent > 1 ? table[1] - table[0] : 1;
    uint64_t spacing = 0;
    bool even = true;
    for (int64_t k = 1; k < dim->extent; k++) {
        low = rsti_min(low, table[k]);
        high = rsti_max(high, table[k]);
        even &= table[k] - table[k - 1] == step;
        spacing = rsti_gcd(rsti_magnitude(table[k] - table[k - 1]), spacing);
    }
    dim->strides[side] = even ? step : (int64_t)spacing;
    dim->picks[side] = even ? 0 : table - (int64_t *)plan->picks.items;
    dim->reaches[side] = even ? 0 : (high - low) / (int64_t)spacing + 1;
    if (even) {
        plan->picks.count -= (size_t)dim->extent;
        return table[0];
    }
    for (int64_t k = 0; k < dim->extent; k++)
        table[k] = (table[k] - low) / (int64_t)spacing;
    return low;
}

bool rsti_mpi_has_picks(const rsti_mpi_block *block, unsigned side) {
    bool found = false;
    for (int d = 0; d < block->rank; d++)
        found |= block->dims[d].picks[side] != 0;
    return found;
}

int64_t rsti_mpi_reach(const rsti_mpi_dim *dim, unsigned side) {
    return dim->picks[side] ? dim->reaches[side] : dim->extent;
}

/* The node of an operand's program that one side holds. */
static int node_on(const rsti_mpi_block *block, unsigned side) {
    const rsti_mpi_operand *operand = block->operand;
    if (block->places[side].buffer == RSTI_MPI_STAGING)
        return operand->sent;
    if (side == RSTI_MPI_FROM)
        return operand->load;
    return operand->role == RSTI_MPI_CARRIED ? operand->program->result : operand->sent;
}

bool rsti_mpi_is_computed(const rsti_mpi_block *block, unsigned side) {
    return block->operand && node_on(block, side) != block->operand->sent;
}

rst_dtype rsti_mpi_side_dtype(const rsti_mpi_block *block, unsigned side) {
    return block->operand ? rsti_mpi_node_dtype(block->operand->program, node_on(block, side))
                          : block->dtype;
}

int64_t rsti_mpi_block_bytes(const rsti_mpi_block *block, bool written) {
    int64_t bytes = RST_DTYPE_SIZE(block->dtype);
    for (int d = 0; d < block->rank; d++)
        if (written || !is_broadcast(&block->dims[d]))
            bytes *= block->dims[d].extent;
    return bytes;
}

bool rsti_mpi_is_apart(const rsti_mpi_block *block) {
    int64_t strides[RST_MAX_RANK], spans[RST_MAX_RANK];
    for (int d = 0; d < block->rank; d++) {
        strides[d] = llabs(block->dims[d].strides[RSTI_MPI_TO]);
        spans[d] = strides[d] * (rsti_mpi_reach(&block->dims[d], RSTI_MPI_TO) - 1);
    }
    for (int d = 0; d < block->rank; d++) {
        int64_t below = RST_DTYPE_SIZE(rsti_mpi_side_dtype(block, RSTI_MPI_TO));
        for (int e = 0; e < block->rank; e++)
            below += e != d && strides[e] <= strides[d] ? spans[e] : 0;
        if (spans[d] > 0 && below > strides[d])
            return false;
    }
    return true;
}

void rsti_mpi_cut_block(const rsti_mpi_block *block, bool written, int64_t bytes,
                        rsti_pieces *pieces) {
    rsti_side sides[2];
    pieces->rank = block->rank;
    for (unsigned side = 0; side < 2; side++) {
        sides[side].is_position = false;
        sides[side].element_bytes = RST_DTYPE_SIZE(block->dtype);
        for (int d = 0; d < block->rank; d++) {
            const rsti_mpi_dim *dim = &block->dims[d];
            pieces->extents[d] = dim->extent;
            sides[side].strides[d] = written || !is_broadcast(dim) ? dim->strides[side] : 0;
        }
    }
    rsti_pieces_fit(pieces, 2, sides, bytes);
}

void rsti_mpi_get_piece(const rst_mpi_plan *plan, const rsti_mpi_block *block,
                        const rsti_pieces *pieces, int64_t index, rsti_mpi_block *piece) {
    int64_t start[RST_MAX_RANK], extents[RST_MAX_RANK];
    rsti_pieces_get(pieces, index, start, extents);
    *piece = *block;
    for (int d = 0; d < block->rank; d++) {
        rsti_mpi_dim *dim = &piece->dims[d];
        dim->extent = extents[d];
        for (unsigned side = 0; side < 2; side++) {
            int64_t first = rsti_mpi_pick(plan, dim, side, start[d]);
            if (dim->picks[side] && dim->extent > 1) {
                dim->picks[side] += start[d];
            } else {
                dim->picks[side] = 0;
                piece->places[side].offset += first * dim->strides[side];
            }
        }
    }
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
    if (rsti_mpi_has_picks(block, side))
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
        dim->picks[side] = 0;
        /* A broadcast element travels once, and the receiver repeats it. */
        if (!is_broadcast(dim)) {
            dim->strides[side] = stride;
            stride *= dim->extent;
        } else if (side == RSTI_MPI_TO) {
            dim->extent = 1;
        }
    }
}
