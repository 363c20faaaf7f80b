/* The way back: a plan's transfers with their sides exchanged. */
#include "mpi/plan.h"

/* The core knows which operations a dtype has. */
static rst_status check_operation(rst_dtype dtype, rst_op op) {
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, NULL, dtype, 0, NULL, NULL);
    rst_status status = rsti_mpi_core(rst_expr_status(rst_assign(x, x, x, op)));
    rst_graph_free(graph);
    return status;
}

static rst_status turn_around(rst_mpi_plan *back, const rst_mpi_plan *plan,
                              const rsti_mpi_transfer *transfer) {
    const rsti_mpi_buffer *input = &plan->buffers[transfer->places[RSTI_MPI_FROM].buffer];
    if (input->is_local)
        return RST_OK;
    if (back->op != RST_OP_SET && transfer->dtype != input->dtype)
        return rsti_mpi_fail(RST_ERROR_TYPE, "a view with another dtype cannot be combined");
    rsti_mpi_transfer turned = {.dtype = transfer->dtype, .rank = transfer->rank};
    rsti_mpi_dim dims[RST_MAX_RANK];
    for (unsigned side = 0; side < 2; side++) {
        turned.processes[side] = transfer->processes[!side];
        turned.places[side] = transfer->places[!side];
        for (int d = 0; d < transfer->rank; d++) {
            const rsti_mpi_dim *dim = rsti_mpi_dims_of(plan, transfer) + d;
            dims[d].extent = dim->extent;
            dims[d].strides[side] = dim->strides[!side];
            dims[d].picks[side] = dim->picks[!side];
            dims[d].reaches[side] = dim->reaches[!side];
        }
    }
    return rsti_mpi_add_transfer(back, &turned, dims);
}

static rst_status fill(rst_mpi_plan *back, const rst_mpi_plan *plan, rst_op op) {
    back->is_reversed = true;
    back->joins_rows = plan->joins_rows;
    back->op = op;
    if (!rsti_mpi_append(&back->picks, plan->picks.count, sizeof(int64_t)))
        return rsti_mpi_no_memory();
    if (plan->picks.count > 0)
        memcpy(back->picks.items, plan->picks.items, plan->picks.count * sizeof(int64_t));
    rst_status status = RST_OK;
    for (size_t k = RSTI_MPI_ARRAYS; status == RST_OK && k < plan->n_buffers; k++) {
        const rsti_mpi_buffer *old = &plan->buffers[k];
        back->buffers[k] = (rsti_mpi_buffer){.bytes = old->is_local ? 0 : old->bytes,
                                             .twin = old->twin,
                                             .moving_bytes = old->moving_bytes};
        if (k < RSTI_MPI_ARRAYS + plan->n_inputs && !old->is_local)
            status = check_operation(old->dtype, op);
    }
    for (size_t k = 0; status == RST_OK && k < plan->transfers.count; k++)
        status = turn_around(back, plan, (const rsti_mpi_transfer *)plan->transfers.items + k);
    rsti_mpi_sort_transfers(back);
    return status;
}

rst_status rst_mpi_plan_reverse(const rst_mpi_plan *plan, rst_op op, rst_mpi_plan **reverse) {
    if (reverse)
        *reverse = NULL;
    if (!plan)
        return rsti_mpi_fail(RST_ERROR_VALUE, "the plan is NULL");
    if (plan->computes || plan->is_reversed)
        return rsti_mpi_fail(RST_ERROR_UNSUPPORTED, "a plan %s has no way back",
                             plan->computes ? "with arithmetic" : "that is reversed already");
    rst_mpi_plan *back;
    rst_status status =
        rsti_mpi_plan_new(plan->comm, plan->queue, &plan->options, plan->n_inputs,
                          plan->n_buffers - RSTI_MPI_ARRAYS - plan->n_inputs, &back);
    if (status == RST_OK)
        status = fill(back, plan, op);
    if ((status = rsti_mpi_compare(plan->comm, status, back, 0, 0)) == RST_OK)
        return rsti_mpi_conclude(plan->comm, status, back, reverse);
    rst_mpi_plan_free(back);
    return status;
}
