/* Makes and frees plans: checks the request, sees that all processes made the same one, and runs
 * the stages. Between collective calls, a failure only ever leads to the next agreement. */
#include "mpi/plan.h"

#include "mpi/trace.h"

/* Small enough that a chunk is still in the cache when MPI takes it. */
enum { DEFAULT_CHUNK_BYTES = 1 << 18, LONGEST_CHUNK = 1 << 30 };

typedef struct request {
    rst_queue *queue;
    size_t n_inputs, n_outputs;
    const rst_mpi_array *inputs, *outputs;
    const rst_mpi_options *options;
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

static rst_status set_up(rst_mpi_plan *plan, const request *r) {
    rst_mpi_options *options = &plan->options;
    rst_status status = rsti_mpi_read_sized(options, sizeof *options, r->options, "options");
    if (status != RST_OK)
        return status;
    if (options->flags & ~(uint64_t)(RST_MPI_GPU_AWARE | RST_MPI_NO_SHARED_MEMORY) ||
        options->chunk_bytes > LONGEST_CHUNK)
        return rsti_mpi_fail(RST_ERROR_VALUE, "the options have an unknown flag, or chunk_bytes "
                                              "above 2^30");
    if (r->n_outputs == 0 || !r->outputs || (r->n_inputs > 0 && !r->inputs))
        return rsti_mpi_fail(RST_ERROR_VALUE, "a plan needs its lists of inputs and outputs");
    options->chunk_bytes = options->chunk_bytes ? options->chunk_bytes : DEFAULT_CHUNK_BYTES;
    plan->info.size = sizeof plan->info;
    rst_device *cpu;
    if (r->queue)
        plan->queue = rst_queue_retain(r->queue);
    else if ((status = rst_device_select("cpu", &cpu)) == RST_OK)
        status = rst_queue_create(NULL, cpu, NULL, &plan->queue);
    if (status != RST_OK)
        return rsti_mpi_core(status);
    plan->on_host = strcmp(rst_device_get_info(rst_queue_device(plan->queue))->backend, "cpu") == 0;
    size_t n_buffers = RSTI_MPI_ARRAYS + r->n_inputs + r->n_outputs;
    if (!(plan->buffers = calloc(n_buffers, sizeof *plan->buffers)))
        return rsti_mpi_no_memory();
    plan->n_inputs = r->n_inputs;
    plan->n_buffers = n_buffers;
    return RST_OK;
}

static int64_t element_count(int64_t rank, const int64_t *begin, const int64_t *end) {
    int64_t count = 1;
    for (int64_t d = 0; d < rank; d++)
        count *= end[d] - (begin ? begin[d] : 0);
    return count;
}

static rst_status read_array(rsti_mpi_planner *planner, size_t buffer, const rst_mpi_array *array) {
    rst_status status = rsti_mpi_core(rst_expr_status(array->expr));
    if (status != RST_OK || (status = rsti_mpi_layout_status(array->layout)) != RST_OK)
        return status;
    const rsti_mpi_outline *outline = &array->layout->outline;
    bool same = outline->dtype == rst_expr_dtype(array->expr);
    if (!same)
        return rsti_mpi_fail(RST_ERROR_TYPE, "its layout has another dtype");
    same = outline->rank == rst_expr_rank(array->expr);
    for (int64_t d = 0; same && d < outline->rank; d++)
        same = outline->shape[d] == rst_expr_shape(array->expr)[d];
    if (!same)
        return rsti_mpi_fail(RST_ERROR_VALUE, "its layout has another shape");
    if (outline->kind != RSTI_MPI_LISTED &&
        (outline->processes != planner->processes || array->layout->process != planner->process))
        return rsti_mpi_fail(RST_ERROR_VALUE, "its layout is for another communicator");
    planner->layouts[buffer] = *array->layout;
    planner->plan->buffers[buffer].bytes = array->layout->bytes;
    return RST_OK;
}

static rst_status plan_for_no_device(size_t count, const rst_mpi_array *arrays, rst_plan **plan) {
    rst_output *outputs = calloc(count, sizeof *outputs);
    if (!outputs)
        return rsti_mpi_no_memory();
    for (size_t k = 0; k < count; k++)
        outputs[k].expr = arrays[k].expr;
    rst_status status = rsti_mpi_core(rst_plan_create(NULL, NULL, count, outputs, NULL, plan));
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
        (box->move.rank == 1 &&
         rst_dims(&box->move.record)->src_stride != RST_DTYPE_SIZE(outline->dtype)))
        status = rsti_mpi_fail(RST_ERROR_VALUE, "it must be an rst_input() with NULL strides");
    else if (rst_plan_get_info(alone)->inputs != n_declared ||
             planner->buffer_of_slot[box->src_slot])
        status = rsti_mpi_fail(RST_ERROR_VALUE, "it is listed twice, or is of another graph");
    else
        planner->buffer_of_slot[box->src_slot] = buffer;
    rst_plan_release(alone);
    return status;
}

/* Records may run in any order if each element of the outputs is written just once. */
static rst_status check_records(const rsti_mpi_planner *planner) {
    const rst_header *header = rst_plan_get_info(planner->global)->params;
    const rst_mpi_plan *plan = planner->plan;
    uint64_t unwritten = 0;
    for (size_t k = RSTI_MPI_ARRAYS + plan->n_inputs; k < plan->n_buffers; k++)
        unwritten += (uint64_t)element_count(planner->layouts[k].outline.rank, NULL,
                                             planner->layouts[k].outline.shape);
    for (rst_u32 k = 0; k < header->n_work; k++) {
        const rst_move *move = (const rst_move *)rst_work(header, k);
        if (move->record.kind == RST_RECORD_CHECK)
            continue;
        if (move->combine != RST_COMBINE_SET || move->flags & RST_MOVE_ORDERED)
            return rsti_mpi_refuse_assignment();
        if (!rsti_mpi_is_constant_work(&move->record))
            unwritten -= (uint64_t)move->count;
    }
    return unwritten == 0 ? RST_OK : rsti_mpi_refuse_assignment();
}

static rst_status read_request(rsti_mpi_planner *planner, const request *r) {
    rst_mpi_plan *plan = planner->plan;
    rst_status status = set_up(plan, r);
    if (status == RST_OK && !(planner->layouts = calloc(plan->n_buffers, sizeof(rst_mpi_layout))))
        status = rsti_mpi_no_memory();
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

/* FNV-1a, in 63 bits: some MPIs compare unsigned integers as signed. */
static int64_t digest(int64_t start, const void *data, size_t bytes) {
    uint64_t hash = (uint64_t)start ^ UINT64_C(0xcbf29ce484222325);
    for (size_t k = 0; k < bytes; k++)
        hash = (hash ^ ((const unsigned char *)data)[k]) * UINT64_C(0x100000001b3);
    return (int64_t)(hash >> 1);
}

static rst_status compare_requests(const rsti_mpi_planner *planner, MPI_Comm comm) {
    static const char *const topics[] = {"the expression", "the layouts", "chunk_bytes"};
    enum { TOPICS = sizeof topics / sizeof *topics };
    const rst_mpi_plan *plan = planner->plan;
    int64_t values[2 * TOPICS] = {digest(0, planner->constants, planner->constant_bytes), 0,
                                  (int64_t)plan->options.chunk_bytes};
    values[0] = digest(values[0], planner->buffer_of_slot, planner->n_slots * sizeof(size_t));
    for (size_t k = RSTI_MPI_ARRAYS; k < plan->n_buffers; k++)
        values[1] = digest(values[1], &planner->layouts[k].outline, sizeof(rsti_mpi_outline));
    for (int k = 0; k < TOPICS; k++)
        values[TOPICS + k] = -values[k];
    rst_status status =
        rsti_mpi_call(MPI_Allreduce(MPI_IN_PLACE, values, 2 * TOPICS, MPI_INT64_T, MPI_MAX, comm));
    for (int k = 0; status == RST_OK && k < TOPICS; k++)
        if (values[k] != -values[TOPICS + k])
            status = rsti_mpi_fail(RST_ERROR_VALUE, "the processes disagree about %s", topics[k]);
    return status;
}

static rst_status gather_layouts(rsti_mpi_planner *planner, MPI_Comm comm) {
    const rst_mpi_plan *plan = planner->plan;
    rst_status status = RST_OK;
    for (size_t k = RSTI_MPI_ARRAYS; status == RST_OK && k < plan->n_buffers; k++) {
        rst_mpi_layout *layout = &planner->layouts[k];
        planner->n_gathered = k + 1;
        if (layout->outline.kind == RSTI_MPI_LISTED)
            status = rsti_mpi_gather_boxes(comm, layout);
    }
    return status;
}

static rst_status survey_layout(rsti_mpi_planner *planner, size_t buffer) {
    const rst_mpi_layout *layout = &planner->layouts[buffer];
    bool is_output = buffer >= RSTI_MPI_ARRAYS + planner->plan->n_inputs;
    int64_t *elements = &planner->plan->buffers[buffer].moving_elements;
    if (layout->outline.kind == RSTI_MPI_GRID_WITH_HALO && !is_output)
        return rsti_mpi_fail(RST_ERROR_VALUE, "its boxes overlap: only an output may have a halo");
    if (layout->outline.kind != RSTI_MPI_LISTED) {
        *elements = rsti_mpi_grid_elements(layout);
        return RST_OK;
    }
    rst_status status = rsti_mpi_check_cover(layout, is_output);
    if (status == RST_OK && is_output)
        return rsti_mpi_check_room(layout);
    for (size_t k = 0; status == RST_OK && k < (size_t)layout->count; k++) {
        rst_mpi_box box;
        rst_mpi_layout_box(layout, k, &box);
        *elements += element_count(layout->outline.rank, box.begin, box.end);
    }
    return status;
}

static rst_status allocate(const rst_mpi_plan *plan, rst_memory kind, size_t bytes, char **memory) {
    void *data = NULL;
    rst_status status = bytes ? rst_malloc(plan->queue, kind, bytes, &data) : RST_OK;
    *memory = data;
    return rsti_mpi_core(status);
}

static rst_status upload_constants(const rsti_mpi_planner *planner) {
    rst_mpi_plan *plan = planner->plan;
    const rsti_mpi_place *places = plan->places.items;
    size_t bytes = 0;
    for (size_t k = 0; k < plan->places.count; k++)
        if (places[k].buffer == RSTI_MPI_CONSTANTS)
            bytes = planner->constant_bytes;
    rst_status status =
        allocate(plan, RST_MEMORY_DEVICE, bytes, &plan->buffers[RSTI_MPI_CONSTANTS].data);
    if (status != RST_OK || bytes == 0)
        return status;
    rst_event *done = NULL;
    status = rst_memcpy(plan->queue, plan->buffers[RSTI_MPI_CONSTANTS].data, planner->constants,
                        bytes, 0, NULL, &done);
    status = rsti_mpi_core(status == RST_OK ? rst_event_wait(done) : status);
    rst_event_release(done);
    return status;
}

static rst_status build(rsti_mpi_planner *planner) {
    rst_mpi_plan *plan = planner->plan;
    rst_status status = RST_OK;
    for (size_t k = RSTI_MPI_ARRAYS; status == RST_OK && k < plan->n_buffers; k++)
        status = about(plan, k, survey_layout(planner, k));
    if (status == RST_OK)
        status = rsti_mpi_find_pieces(planner);
    if (status == RST_OK)
        status = rsti_mpi_bundle_transfers(planner);
    if (status == RST_OK)
        status = rsti_mpi_make_messages(planner);
    return status == RST_OK ? upload_constants(planner) : status;
}

/* Collective. A communicator of its own keeps the plan's messages from everyone else's. */
static rst_status connect_processes(rst_mpi_plan *plan, MPI_Comm comm) {
    rst_status status = rsti_mpi_call(MPI_Comm_dup(comm, &plan->comm));
    if (status == RST_OK)
        status = rsti_mpi_share_memory(plan);
    rst_memory kind = plan->options.flags & RST_MPI_GPU_AWARE ? RST_MEMORY_DEVICE : RST_MEMORY_HOST;
    for (rsti_mpi_lane *lane = plan->lanes; status == RST_OK && lane < plan->lanes + 2; lane++)
        if (!lane->ring)
            status = allocate(plan, kind, lane->ring_bytes, &lane->ring);
    return rsti_mpi_agree(comm, status);
}

static rst_mpi_plan *empty_plan(void) {
    rst_mpi_plan *plan = calloc(1, sizeof *plan);
    if (plan) {
        plan->comm = MPI_COMM_NULL;
        plan->window = MPI_WIN_NULL;
    }
    return plan;
}

/* Collective once the processes are connected. */
static void destroy(rst_mpi_plan *plan) {
    if (!plan)
        return;
    rsti_mpi_stop_sharing(plan);
    if (plan->comm != MPI_COMM_NULL)
        MPI_Comm_free(&plan->comm);
    for (rsti_mpi_lane *lane = plan->lanes; lane < plan->lanes + 2; lane++) {
        if (lane->ring)
            rst_free(plan->queue, lane->ring);
        for (size_t k = 0; k < lane->messages.count; k++)
            rst_plan_release(((rsti_mpi_message *)lane->messages.items)[k].step.plan);
        free(lane->messages.items);
    }
    for (size_t k = 0; k < plan->copies.count; k++)
        rst_plan_release(((rsti_mpi_step *)plan->copies.items)[k].plan);
    if (plan->buffers)
        rst_free(plan->queue, plan->buffers[RSTI_MPI_CONSTANTS].data);
    rst_queue_release(plan->queue);
    free(plan->copies.items);
    free(plan->places.items);
    free(plan->arguments);
    free(plan->buffers);
    free(plan);
}

static rst_status check_communicator(MPI_Comm comm) {
    int started, finished, is_inter = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (!started || finished)
        return rsti_mpi_fail(RST_ERROR_VALUE, "MPI is not running");
    if (comm == MPI_COMM_NULL || MPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter)
        return rsti_mpi_fail(RST_ERROR_VALUE, "a plan needs an intracommunicator");
    return RST_OK;
}

rst_status rst_mpi_plan_create(MPI_Comm comm, rst_queue *queue, size_t n_inputs,
                               const rst_mpi_array *inputs, size_t n_outputs,
                               const rst_mpi_array *outputs, const rst_mpi_options *options,
                               rst_mpi_plan **plan) {
    if (plan)
        *plan = NULL;
    rst_status status = check_communicator(comm);
    if (status != RST_OK)
        return status;
    rsti_mpi_planner planner = {.plan = empty_plan()};
    MPI_Comm_rank(comm, &planner.process);
    MPI_Comm_size(comm, &planner.processes);
    request r = {queue, n_inputs, n_outputs, inputs, outputs, options};
    status = !plan           ? rsti_mpi_fail(RST_ERROR_VALUE, "the place for the plan is NULL")
             : !planner.plan ? rsti_mpi_no_memory()
                             : read_request(&planner, &r);
    status = rsti_mpi_agree(comm, status);
    if (status == RST_OK)
        status = compare_requests(&planner, comm);
    if (status == RST_OK)
        status = gather_layouts(&planner, comm);
    if (status == RST_OK)
        status = rsti_mpi_agree(comm, build(&planner));
    if (status == RST_OK)
        status = connect_processes(planner.plan, comm);
    if (status == RST_OK)
        *plan = planner.plan;
    else
        destroy(planner.plan);

    for (size_t k = 0; k < planner.n_gathered; k++)
        free(planner.layouts[k].rows);
    free(planner.layouts);
    free(planner.constants);
    free(planner.registers);
    free(planner.buffer_of_slot);
    free(planner.transfers.items);
    free(planner.dims.items);
    free(planner.picks);
    rst_plan_release(planner.global);
    return status;
}

void rst_mpi_plan_free(rst_mpi_plan *plan) {
    if (plan && plan->running)
        rst_mpi_wait(plan);
    destroy(plan);
}

const rst_mpi_plan_info *rst_mpi_plan_get_info(const rst_mpi_plan *plan) {
    return plan ? &plan->info : NULL;
}
