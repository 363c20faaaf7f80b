/* Runs the records of the global plan that need only constants: those that compute indices from
 * other indices, and those that check them. Every process gets the same values. */
#include "mpi/planner.h"
#include "mpi/trace.h"

#include <inttypes.h>
#include <restride/positions.h>

/* The core allows no more for constants, so anything larger is a copy of a spread array. */
#define MOST_WORKSPACE ((uint64_t)1 << 31)

static rst_status refuse_temporary(void) {
    return rsti_mpi_fail(
        RST_ERROR_UNSUPPORTED,
        "an expression that needs a temporary array, such as for indices that are "
        "computed from inputs or for very long arithmetic, is not supported across processes");
}

/* Steps in row-major order, and gives false after the last position. */
static bool advance(int64_t *position, const rst_dim *dims, rst_u32 rank) {
    while (rank-- > 0) {
        if (++position[rank] < dims[rank].extent)
            return true;
        position[rank] = 0;
    }
    return false;
}

static rst_status run_check(const char *constants, const rst_check *check) {
    const rst_dim *dims = rst_dims(&check->record);
    int64_t position[RST_PARAMS_MAX_RANK] = {0}, number = 0;
    int is_unsigned = (check->index_type & RST_INDEX_UNSIGNED) != 0;
    if (check->slot >= RST_SLOT_BUFFERS)
        return rsti_mpi_refuse_indices();
    do {
        int64_t offset = rsti_mpi_slot_start(constants, check->slot) + check->offset;
        for (rst_u32 d = 0; d < check->rank; d++)
            offset += position[d] * dims[d].src_stride;
        int64_t index = rst_index_load(constants + offset, check->index_type);
        bool negative = index < 0 && !is_unsigned;
        if (!rst_index_is_valid(index, is_unsigned, check->length))
            return rsti_mpi_fail(RST_ERROR_INDEX,
                                 "index %s%" PRIu64 " at position %" PRId64
                                 " is outside an axis of length %" PRId64,
                                 negative ? "-" : "", negative ? -(uint64_t)index : (uint64_t)index,
                                 number, check->length);
        number++;
    } while (advance(position, dims, check->rank));
    return RST_OK;
}

/* One position at a time: a domain of rank 0 never needs a cut. An operand goes to `dense`. */
static rst_status run_move(const rsti_mpi_planner *planner, const rst_move *move, char *dense) {
    rsti_mpi_domain domain = {0};
    rsti_mpi_tracer tracer = {
        .params = planner->constants, .registers = planner->registers, .domain = &domain};
    bool is_position = move->flags & RST_MOVE_POSITION;
    do {
        rsti_mpi_form offsets[2];
        for (unsigned side = 0; side < (dense ? 1 : 2); side++) {
            rst_u32 slot;
            if (!rsti_mpi_trace(&tracer, move, side, &slot, &offsets[side]))
                return tracer.cut.status;
            if (slot != RST_SLOT_PARAMS && !is_position)
                return refuse_temporary();
        }
        const int64_t *from = &offsets[RSTI_MPI_FROM].constant;
        memcpy(dense ? dense : planner->constants + offsets[RSTI_MPI_TO].constant,
               is_position ? (const char *)from : planner->constants + *from, move->element_bytes);
        dense = dense ? dense + move->element_bytes : NULL;
    } while (advance(domain.origin, rst_dims(&move->record), move->rank));
    return RST_OK;
}

static rst_status run_on_cpu(const rst_output *output, void *data) {
    rst_device *cpu;
    rst_queue *queue = NULL;
    rst_plan *plan = NULL;
    rst_arguments arguments = {
        .size = sizeof arguments, .n_buffers = 1, .buffers = &(rst_buffer){.data = data}};
    rst_status status = rst_device_select("cpu", &cpu);
    if (status == RST_OK && (status = rst_queue_create(NULL, cpu, NULL, &queue)) == RST_OK &&
        (status = rst_plan_create(NULL, cpu, 1, output, NULL, &plan)) == RST_OK)
        status = rst_run(queue, plan, &arguments);
    status = rsti_mpi_core(status);
    rst_plan_release(plan);
    rst_queue_release(queue);
    return status;
}

static rst_status run_compute(const rsti_mpi_planner *planner, const rst_compute *compute) {
    const rst_move *move = &compute->move;
    int64_t shape[RST_PARAMS_MAX_RANK], strides[RST_PARAMS_MAX_RANK];
    for (rst_u32 d = 0; d < move->rank; d++) {
        shape[d] = rst_dims(&move->record)[d].extent;
        strides[d] = rst_dims(&move->record)[d].dst_stride;
    }
    rsti_mpi_program program;
    rsti_mpi_read_program(planner->constants, compute, &program);
    rst_expr *values[RSTI_MPI_MOST_NODES] = {NULL};
    rst_graph *graph = rst_graph_new();
    rst_status status = RST_OK;
    for (int k = 0; status == RST_OK && k < program.n_operands; k++) {
        const rst_move *operand = rst_operand(planner->constants, compute, (rst_u32)k);
        int load = program.operands[k].load;
        char *dense = calloc((size_t)move->count, operand->element_bytes);
        status = dense ? run_move(planner, operand, dense) : rsti_mpi_no_memory();
        if (status == RST_OK)
            values[load] = rst_constant(graph, rsti_mpi_node_dtype(&program, load), (int)move->rank,
                                        shape, dense);
        free(dense);
    }
    if (status == RST_OK)
        status =
            run_on_cpu(&(rst_output){.expr = rsti_mpi_express(&program, values, program.result),
                                     .strides = strides},
                       planner->constants + compute->dst_offset +
                           rsti_mpi_slot_start(planner->constants, move->dst_slot));
    rst_graph_free(graph);
    return status;
}

bool rsti_mpi_is_constant_work(const rst_record *record) {
    return record->kind == RST_RECORD_CHECK ||
           ((const rst_move *)record)->dst_slot == RST_SLOT_WORKSPACE;
}

rst_status rsti_mpi_compute_constants(rsti_mpi_planner *planner) {
    const rst_header *header = rst_plan_get_info(planner->global)->params;
    if (header->workspace_bytes > MOST_WORKSPACE)
        return refuse_temporary();
    planner->constant_bytes = header->bytes + header->workspace_bytes;
    planner->constants = calloc(1, planner->constant_bytes);
    planner->registers = malloc(RST_PARAMS_MAX_REGISTERS * sizeof *planner->registers);
    if (!planner->constants || !planner->registers)
        return rsti_mpi_no_memory();
    memcpy(planner->constants, header, header->bytes);
    rst_status status = RST_OK;
    for (rst_u32 k = 0; status == RST_OK && k < header->n_work; k++) {
        const rst_record *record = rst_work(header, k);
        if (record->kind == RST_RECORD_CHECK)
            status = run_check(planner->constants, (const rst_check *)record);
        else if (rsti_mpi_is_constant_work(record))
            status = record->kind == RST_RECORD_COMPUTE
                         ? run_compute(planner, (const rst_compute *)record)
                         : run_move(planner, (const rst_move *)record, NULL);
    }
    return status;
}
