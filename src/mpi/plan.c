/* A plan's life, however its transfers are found: options, agreement, memory and its end. */
#include "mpi/plan.h"

enum {
    DEFAULT_CHUNK_BYTES = 1 << 18, /* so small that it is still in the cache when MPI takes it */
    LONGEST_CHUNK = 1 << 30,
    KNOWN_FLAGS = RST_MPI_GPU_AWARE | RST_MPI_NO_SHARED_MEMORY | RST_MPI_PARTNERS_ONLY,
    /* Each takes about 200 bytes, and a kilobyte of the core's plans if it joins no other. */
    MOST_TRANSFERS = 1 << 22,
    LINE = 64
};

rst_status rsti_mpi_begin(MPI_Comm comm, rst_mpi_plan **result) {
    if (result)
        *result = NULL;
    return rsti_mpi_check_communicator(comm);
}

static rst_status read_options(rst_mpi_options *own, const rst_mpi_options *options) {
    rst_status status = rsti_mpi_read_sized(own, sizeof *own, options, "options");
    if (status == RST_OK &&
        (own->flags & ~(uint64_t)KNOWN_FLAGS || own->chunk_bytes > LONGEST_CHUNK))
        return rsti_mpi_fail(RST_ERROR_VALUE, "the options have an unknown flag, or chunk_bytes "
                                              "above 2^30");
    own->size = sizeof *own;
    own->chunk_bytes = own->chunk_bytes ? own->chunk_bytes : DEFAULT_CHUNK_BYTES;
    return status;
}

rst_status rsti_mpi_plan_new(MPI_Comm comm, rst_queue *queue, const rst_mpi_options *options,
                             size_t n_inputs, size_t n_outputs, rst_mpi_plan **result) {
    rst_mpi_plan *plan = *result = calloc(1, sizeof *plan);
    if (!plan)
        return rsti_mpi_no_memory();
    plan->comm = MPI_COMM_NULL;
    plan->info.size = sizeof plan->info;
    MPI_Comm_rank(comm, &plan->process);
    MPI_Comm_size(comm, &plan->processes);
    rst_status status = read_options(&plan->options, options);
    if (status != RST_OK)
        return status;
    rst_device *cpu;
    if (queue)
        plan->queue = rst_queue_retain(queue);
    else if ((status = rst_device_select("cpu", &cpu)) == RST_OK)
        status = rst_queue_create(NULL, cpu, NULL, &plan->queue);
    if (status != RST_OK)
        return rsti_mpi_core(status);
    plan->on_host = strcmp(rst_device_get_info(rst_queue_device(plan->queue))->backend, "cpu") == 0;
    if (!(plan->buffers = calloc(RSTI_MPI_ARRAYS + n_inputs + n_outputs, sizeof *plan->buffers)))
        return rsti_mpi_no_memory();
    plan->n_inputs = n_inputs;
    plan->n_buffers = RSTI_MPI_ARRAYS + n_inputs + n_outputs;
    for (size_t k = 0; k < RSTI_MPI_ARRAYS; k++)
        plan->buffers[k].is_local = true;
    return RST_OK;
}

rst_status rsti_mpi_compare(MPI_Comm comm, rst_status status, const rst_mpi_plan *plan,
                            int64_t expression, int64_t layouts) {
    static const char *const topics[] = {"the expression", "the layouts", "chunk_bytes",
                                         "RST_MPI_PARTNERS_ONLY", "the operation"};
    enum { TOPICS = sizeof topics / sizeof *topics };
    if ((status = rsti_mpi_agree(comm, status)) != RST_OK)
        return status;
    int64_t values[2 * TOPICS] = {expression, layouts, (int64_t)plan->options.chunk_bytes,
                                  (int64_t)(plan->options.flags & RST_MPI_PARTNERS_ONLY), plan->op};
    for (int k = 0; k < TOPICS; k++)
        values[TOPICS + k] = -values[k];
    status =
        rsti_mpi_call(MPI_Allreduce(MPI_IN_PLACE, values, 2 * TOPICS, MPI_INT64_T, MPI_MAX, comm));
    for (int k = 0; status == RST_OK && k < TOPICS; k++)
        if (values[k] != -values[TOPICS + k])
            status = rsti_mpi_fail(RST_ERROR_VALUE, "the processes disagree about %s", topics[k]);
    return status;
}

rst_status rsti_mpi_add_transfer(rst_mpi_plan *plan, const rsti_mpi_transfer *transfer,
                                 const rsti_mpi_dim *dims) {
    if (plan->transfers.count == MOST_TRANSFERS)
        return rsti_mpi_fail(RST_ERROR_LIMIT,
                             "the expression or the layouts are too irregular: this process would "
                             "move over %d separate blocks",
                             MOST_TRANSFERS);
    size_t first_dim = plan->dims.count, rank = (size_t)transfer->rank;
    rsti_mpi_dim *own_dims = rsti_mpi_append(&plan->dims, rank, sizeof *own_dims);
    rsti_mpi_transfer *own = own_dims ? rsti_mpi_append(&plan->transfers, 1, sizeof *own) : NULL;
    if (!own)
        return rsti_mpi_no_memory();
    memcpy(own_dims, dims, rank * sizeof *dims);
    *own = *transfer;
    own->first_dim = first_dim;
    own->order[3] = (int64_t)plan->transfers.count;
    return RST_OK;
}

int64_t *rsti_mpi_new_picks(rst_mpi_plan *plan, size_t count) {
    /* No dimension's picks start at 0. */
    size_t unused = plan->picks.count == 0;
    int64_t *picks = rsti_mpi_append(&plan->picks, unused + count, sizeof *picks);
    return picks ? picks + unused : NULL;
}

rst_status rsti_mpi_upload(rst_mpi_plan *plan, size_t buffer, const void *data, size_t bytes) {
    void *memory = NULL;
    rst_event *done = NULL;
    rst_status status = rst_malloc(plan->queue, RST_MEMORY_DEVICE, bytes, &memory);
    plan->buffers[buffer].data = memory;
    if (status == RST_OK)
        status = rst_memcpy(plan->queue, memory, data, bytes, 0, NULL, &done);
    status = rsti_mpi_core(status == RST_OK ? rst_event_wait(done) : status);
    rst_event_release(done);
    return status;
}

static rst_status allocate_ring(const rst_mpi_plan *plan, rsti_mpi_lane *lane) {
    if (lane->ring || lane->ring_bytes == 0)
        return RST_OK;
    bool aware = plan->options.flags & RST_MPI_GPU_AWARE;
    void *data = NULL;
    rst_status status = rst_malloc(plan->queue, aware ? RST_MEMORY_DEVICE : RST_MEMORY_HOST,
                                   lane->ring_bytes, &data);
    lane->ring_kind = RSTI_MPI_RING_OF_QUEUE;
    /* Some devices reach no host memory. Their queues stage plain memory. */
    if (status == RST_ERROR_UNSUPPORTED && !aware) {
        lane->ring_kind = RSTI_MPI_RING_PLAIN;
        return (lane->ring = aligned_alloc(LINE, lane->ring_bytes)) ? RST_OK : rsti_mpi_no_memory();
    }
    lane->ring = data;
    return rsti_mpi_core(status);
}

static rst_status allocate_memory(rst_mpi_plan *plan) {
    rsti_mpi_buffer *temporaries = &plan->buffers[RSTI_MPI_TEMPORARIES];
    void *data = NULL;
    rst_status status = RST_OK;
    if (temporaries->bytes > 0)
        status = rsti_mpi_core(
            rst_malloc(plan->queue, RST_MEMORY_DEVICE, (size_t)temporaries->bytes, &data));
    temporaries->data = data;
    if (status == RST_OK && plan->picks.count > 1)
        status = rsti_mpi_upload(plan, RSTI_MPI_PICKS, plan->picks.items,
                                 plan->picks.count * sizeof(int64_t));
    for (rsti_mpi_lane *lane = plan->lanes; status == RST_OK && lane < plan->lanes + 2; lane++)
        status = allocate_ring(plan, lane);
    return status;
}

/* Collective. A communicator of its own keeps the plan's messages from everyone else's. */
static rst_status connect_processes(rst_mpi_plan *plan, MPI_Comm comm) {
    rst_status status = rsti_mpi_agree(comm, rsti_mpi_call(MPI_Comm_dup(comm, &plan->comm)));
    if (status != RST_OK)
        return status;
    status = rsti_mpi_share_memory(plan);
    return rsti_mpi_agree(comm, status == RST_OK ? allocate_memory(plan) : status);
}

static void forget_transfers(rst_mpi_plan *plan) {
    free(plan->picks.items);
    free(plan->transfers.items);
    free(plan->dims.items);
    plan->picks = plan->transfers = plan->dims = (rsti_mpi_list){0};
}

rst_status rsti_mpi_conclude(MPI_Comm comm, rst_status status, rst_mpi_plan *plan,
                             rst_mpi_plan **result) {
    if (status == RST_OK)
        status = result ? rsti_mpi_make_messages(plan)
                        : rsti_mpi_fail(RST_ERROR_VALUE, "the place for the plan is NULL");
    if ((status = rsti_mpi_agree(comm, status)) != RST_OK ||
        (status = connect_processes(plan, comm)) != RST_OK) {
        rst_mpi_plan_free(plan);
        return status;
    }
    if (plan->computes || plan->is_reversed)
        forget_transfers(plan);
    *result = plan;
    return RST_OK;
}

static void free_steps(rsti_mpi_list *steps) {
    for (size_t k = 0; k < steps->count; k++)
        rst_plan_release(((rsti_mpi_step *)steps->items)[k].plan);
    free(steps->items);
}

void rst_mpi_plan_free(rst_mpi_plan *plan) {
    if (!plan)
        return;
    int is_over = 0; /* as for a destructor that runs after MPI_Finalize() */
    MPI_Finalized(&is_over);
    if (plan->running && !is_over)
        rst_mpi_wait(plan);
    rsti_mpi_stop_sharing(plan);
    if (plan->comm != MPI_COMM_NULL && !is_over)
        MPI_Comm_free(&plan->comm);
    for (rsti_mpi_lane *lane = plan->lanes; lane < plan->lanes + 2; lane++) {
        if (lane->ring_kind == RSTI_MPI_RING_PLAIN)
            free(lane->ring);
        else if (lane->ring)
            rst_free(plan->queue, lane->ring);
        free_steps(&lane->steps);
        free(lane->messages.items);
        free(lane->waves.items);
    }
    free_steps(&plan->copies);
    for (size_t k = 0; plan->buffers && k < RSTI_MPI_STAGING; k++)
        rst_free(plan->queue, plan->buffers[k].data);
    rst_queue_release(plan->queue);
    forget_transfers(plan);
    free(plan->places.items);
    free(plan->arguments);
    free(plan->buffers);
    free(plan);
}

const rst_mpi_plan_info *rst_mpi_plan_get_info(const rst_mpi_plan *plan) {
    return plan ? &plan->info : NULL;
}
