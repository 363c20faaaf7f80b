/* Plans expressions: checks the request, sees that all processes made the same one, and runs the
 * stages. Between collective calls, a failure only ever leads to the next agreement. */
#include "mpi/planner.h"

#include "mpi/trace.h"

#include <inttypes.h>

typedef struct request {
    size_t n_inputs, n_outputs;
    const rst_mpi_array *inputs, *outputs;
} request;

static const rst_mpi_array *array_of(const request *r, size_t buffer) {
    size_t k = buffer - RSTI_MPI_ARRAYS;
    return k < r->n_inputs ? &r->inputs[k] : &r->outputs[k - r->n_inputs];
}

/* Puts the array's name before the message of a failure. */
static rst_status about(const rst_mpi_plan *plan, size_t buffer, rst_status status) {
    size_t k = buffer - RSTI_MPI_ARRAYS;
    bool is_input = k < plan->n_inputs;
    if (status == RST_OK)
        return RST_OK;
    return rsti_mpi_fail(status, "%s %zu: %s", is_input ? "input" : "output",
                         is_input ? k : k - plan->n_inputs, rst_mpi_last_error());
}

static int64_t element_count(int64_t rank, const int64_t *begin, const int64_t *end) {
    int64_t count = 1;
    for (int64_t d = 0; d < rank; d++)
        count *= end[d] - (begin ? begin[d] : 0);
    return count;
}

static rst_status check_fit(const rst_expr *expr, const rsti_mpi_outline *outline) {
    char own[RST_DTYPE_NAME_SIZE], other[RST_DTYPE_NAME_SIZE];
    if (outline->dtype != rst_expr_dtype(expr)) {
        /* Records and times that differ may have one name here. */
        if (strcmp(rst_dtype_name(rst_expr_dtype(expr), own),
                   rst_dtype_name(outline->dtype, other)) == 0)
            return rsti_mpi_fail(RST_ERROR_TYPE, "its layout has another dtype of the same size");
        return rsti_mpi_fail(RST_ERROR_TYPE,
                             "it is %s, but its layout has another dtype, %s: convert with astype",
                             own, other);
    }
    if (outline->rank != rst_expr_rank(expr))
        return rsti_mpi_fail(RST_ERROR_VALUE, "it has rank %d, but its layout has rank %" PRId64,
                             rst_expr_rank(expr), outline->rank);
    for (int64_t d = 0; d < outline->rank; d++)
        if (outline->shape[d] != rst_expr_shape(expr)[d])
            return rsti_mpi_fail(RST_ERROR_VALUE,
                                 "its layout has another shape: axis %" PRId64
                                 " has length %" PRId64 " there, and not %" PRId64,
                                 d, outline->shape[d], rst_expr_shape(expr)[d]);
    return RST_OK;
}

static rst_status read_array(rsti_mpi_planner *planner, size_t buffer, const rst_mpi_array *array) {
    rst_status status = rsti_mpi_core(rst_expr_status(array->expr));
    if (status != RST_OK || (status = rsti_mpi_layout_status(array->layout)) != RST_OK)
        return status;
    const rsti_mpi_outline *outline = &array->layout->outline;
    if ((status = check_fit(array->expr, outline)) != RST_OK)
        return status;
    if (outline->kind != RSTI_MPI_LISTED && (outline->processes != planner->plan->processes ||
                                             array->layout->process != planner->plan->process))
        return rsti_mpi_fail(RST_ERROR_VALUE, "its layout is for another communicator");
    planner->layouts[buffer] = *array->layout;
    planner->plan->buffers[buffer] = (rsti_mpi_buffer){
        .bytes = array->layout->bytes,
        .dtype = outline->dtype,
        .is_local = outline->replicated && buffer < RSTI_MPI_ARRAYS + planner->plan->n_inputs};
    return RST_OK;
}

static rst_status plan_for_no_device(size_t count, const rst_mpi_array *arrays, rst_plan **plan) {
    rst_output *outputs = calloc(count, sizeof *outputs);
    if (!outputs)
        return rsti_mpi_no_memory();
    for (size_t k = 0; k < count; k++)
        outputs[k].expr = arrays[k].expr;
    rst_plan_options options = {.size = sizeof options, .flags = RST_PLAN_ONE_PASS};
    rst_status status = rsti_mpi_core(rst_plan_create(NULL, NULL, count, outputs, &options, plan));
    free(outputs);
    return status;
}

/* The plan of an input alone shows its slot, and is one plain run just if the input is dense. */
static rst_status find_slot(rsti_mpi_planner *planner, size_t buffer, const rst_mpi_array *input) {
    const rsti_mpi_outline *outline = &input->layout->outline;
    rst_view view = {.size = sizeof view};
    rst_plan *alone = NULL;
    if (element_count(outline->rank, NULL, outline->shape) == 0)
        return RST_OK;
    rst_status status = rsti_mpi_core(rst_expr_view(input->expr, &view));
    if (status != RST_OK || (status = plan_for_no_device(1, input, &alone)) != RST_OK)
        return status;
    const rst_box *box = (const rst_box *)rst_work(rst_plan_get_info(alone)->params, 0);
    size_t n_declared = rst_plan_get_info(planner->global)->inputs;
    if (view.input != input->expr || box->move.rank > 1 ||
        (box->move.rank == 1 && rst_dims(&box->move.record)->src_stride != box->move.element_bytes))
        status = rsti_mpi_fail(RST_ERROR_VALUE, "it must be an rst_input() with NULL strides");
    else if (rst_plan_get_info(alone)->inputs != n_declared ||
             planner->buffer_of_slot[box->src_slot])
        status = rsti_mpi_fail(RST_ERROR_VALUE, "it is listed twice, or is of another graph");
    else
        planner->buffer_of_slot[box->src_slot] = buffer;
    rst_plan_release(alone);
    return status;
}

/* Records may run in any order if each byte of the outputs is written just once. */
static rst_status check_records(const rsti_mpi_planner *planner) {
    const rst_header *header = rst_plan_get_info(planner->global)->params;
    const rst_mpi_plan *plan = planner->plan;
    uint64_t unwritten = 0;
    for (size_t k = RSTI_MPI_ARRAYS + plan->n_inputs; k < plan->n_buffers; k++)
        unwritten += (uint64_t)element_count(planner->layouts[k].outline.rank, NULL,
                                             planner->layouts[k].outline.shape) *
                     (uint64_t)RST_DTYPE_SIZE(plan->buffers[k].dtype);
    for (rst_u32 k = 0; k < header->n_work; k++) {
        const rst_move *move = (const rst_move *)rst_work(header, k);
        if (move->record.kind == RST_RECORD_CHECK)
            continue;
        if (move->combine != RST_COMBINE_SET ||
            move->flags & (RST_MOVE_ORDERED | RST_MOVE_IN_PLACE))
            return rsti_mpi_refuse_assignment();
        if (!rsti_mpi_is_constant_work(&move->record))
            unwritten -= (uint64_t)move->count * move->element_bytes;
    }
    return unwritten == 0 ? RST_OK : rsti_mpi_refuse_assignment();
}

static rst_status read_request(rsti_mpi_planner *planner, const request *r) {
    rst_mpi_plan *plan = planner->plan;
    if (r->n_outputs == 0 || !r->outputs || (r->n_inputs > 0 && !r->inputs))
        return rsti_mpi_fail(RST_ERROR_VALUE, "a plan needs its lists of inputs and outputs");
    if (!(planner->layouts = calloc(plan->n_buffers, sizeof(rst_mpi_layout))))
        return rsti_mpi_no_memory();
    rst_status status = RST_OK;
    for (size_t k = RSTI_MPI_ARRAYS; status == RST_OK && k < plan->n_buffers; k++)
        status = about(plan, k, read_array(planner, k, array_of(r, k)));
    if (status != RST_OK ||
        (status = plan_for_no_device(r->n_outputs, r->outputs, &planner->global)) != RST_OK)
        return status;
    planner->n_slots = ((const rst_header *)rst_plan_get_info(planner->global)->params)->n_slots;
    if (!(planner->buffer_of_slot = calloc(planner->n_slots, sizeof(size_t))))
        return rsti_mpi_no_memory();
    for (size_t k = 1; k <= r->n_outputs; k++)
        planner->buffer_of_slot[planner->n_slots - k] = plan->n_buffers - k;
    for (size_t k = RSTI_MPI_ARRAYS; status == RST_OK && k < RSTI_MPI_ARRAYS + r->n_inputs; k++)
        status = about(plan, k, find_slot(planner, k, array_of(r, k)));
    if (status == RST_OK)
        status = check_records(planner);
    return status == RST_OK ? rsti_mpi_compute_constants(planner) : status;
}

static rst_status compare_requests(const rsti_mpi_planner *planner, MPI_Comm comm,
                                   rst_status status) {
    int64_t expression = 0, layouts = 0;
    if (status == RST_OK) {
        expression =
            rsti_mpi_digest(rsti_mpi_digest(0, planner->constants, planner->constant_bytes),
                            planner->buffer_of_slot, planner->n_slots * sizeof(size_t));
        for (size_t k = RSTI_MPI_ARRAYS; k < planner->plan->n_buffers; k++)
            layouts =
                rsti_mpi_digest(layouts, &planner->layouts[k].outline, sizeof(rsti_mpi_outline));
    }
    return rsti_mpi_compare(comm, status, planner->plan, expression, layouts);
}

static rst_status gather_layouts(rsti_mpi_planner *planner, MPI_Comm comm) {
    const rst_mpi_plan *plan = planner->plan;
    rst_status status = RST_OK;
    for (size_t k = RSTI_MPI_ARRAYS; status == RST_OK && k < plan->n_buffers; k++) {
        rst_mpi_layout *layout = &planner->layouts[k];
        planner->n_gathered = k + 1;
        if (plan->buffers[k].is_local)
            layout->rows = NULL;
        else if (layout->outline.kind == RSTI_MPI_LISTED)
            status = rsti_mpi_gather_boxes(comm, layout);
    }
    return status;
}

static rst_status survey_layout(rsti_mpi_planner *planner, size_t buffer) {
    const rst_mpi_layout *layout = &planner->layouts[buffer];
    bool is_output = buffer >= RSTI_MPI_ARRAYS + planner->plan->n_inputs;
    int64_t *bytes = &planner->plan->buffers[buffer].moving_bytes;
    int64_t width = RST_DTYPE_SIZE(layout->outline.dtype);
    if (planner->plan->buffers[buffer].is_local)
        return RST_OK;
    if (layout->outline.kind == RSTI_MPI_GRID_WITH_HALO && !is_output)
        return rsti_mpi_fail(RST_ERROR_VALUE, "its boxes overlap: only an output may have a halo");
    if (layout->outline.kind != RSTI_MPI_LISTED) {
        *bytes = width * rsti_mpi_grid_elements(layout);
        return RST_OK;
    }
    rst_status status = rsti_mpi_check_cover(layout, is_output);
    if (status == RST_OK && is_output)
        return rsti_mpi_check_room(layout);
    for (size_t k = 0; status == RST_OK && k < (size_t)layout->count; k++) {
        rst_mpi_box box;
        rst_mpi_layout_box(layout, k, &box);
        *bytes += width * element_count(layout->outline.rank, box.begin, box.end);
    }
    return status;
}

static rst_status build(rsti_mpi_planner *planner) {
    rst_mpi_plan *plan = planner->plan;
    rst_status status = RST_OK;
    for (size_t k = RSTI_MPI_ARRAYS; status == RST_OK && k < plan->n_buffers; k++)
        status = about(plan, k, survey_layout(planner, k));
    if (status != RST_OK || (status = rsti_mpi_route_operands(planner)) != RST_OK ||
        (status = rsti_mpi_find_pieces(planner)) != RST_OK)
        return status;
    rsti_mpi_sort_transfers(plan);
    return rsti_mpi_bundle_transfers(plan);
}

static rst_status upload_constants(const rsti_mpi_planner *planner) {
    rst_mpi_plan *plan = planner->plan;
    const rsti_mpi_transfer *transfers = plan->transfers.items;
    bool needed = plan->computes;
    for (size_t k = 0; k < plan->transfers.count; k++)
        needed |= transfers[k].places[RSTI_MPI_FROM].buffer == RSTI_MPI_CONSTANTS;
    return needed ? rsti_mpi_upload(plan, RSTI_MPI_CONSTANTS, planner->constants,
                                    planner->constant_bytes)
                  : RST_OK;
}

static void free_planner(rsti_mpi_planner *planner) {
    for (rst_u32 k = 0; planner->programs && k < ((rst_header *)planner->constants)->n_work; k++)
        free(planner->programs[k]);
    for (size_t k = 0; k < planner->n_gathered; k++)
        free(planner->layouts[k].rows);
    free(planner->programs);
    free(planner->layouts);
    free(planner->constants);
    free(planner->registers);
    free(planner->buffer_of_slot);
    rst_plan_release(planner->global);
}

rst_status rst_mpi_plan_create(MPI_Comm comm, rst_queue *queue, size_t n_inputs,
                               const rst_mpi_array *inputs, size_t n_outputs,
                               const rst_mpi_array *outputs, const rst_mpi_options *options,
                               rst_mpi_plan **plan) {
    rst_status status = rsti_mpi_begin(comm, plan);
    if (status != RST_OK)
        return status;
    rsti_mpi_planner planner = {0};
    status = rsti_mpi_plan_new(comm, queue, options, n_inputs, n_outputs, &planner.plan);
    if (status == RST_OK)
        status = read_request(&planner, &(request){n_inputs, n_outputs, inputs, outputs});
    if ((status = compare_requests(&planner, comm, status)) != RST_OK ||
        (status = gather_layouts(&planner, comm)) != RST_OK) {
        rst_mpi_plan_free(planner.plan);
    } else {
        status = build(&planner);
        status = rsti_mpi_conclude(comm, status == RST_OK ? upload_constants(&planner) : status,
                                   planner.plan, plan);
    }
    free_planner(&planner);
    return status;
}
