/* Random ways to spread an array, and the results of one process to compare with. */
#include "mpi/suite.h"

enum { MOST_BOXES = 24 };

/* Boxes being dealt out to the processes. */
typedef struct deal {
    const oracle_array *x;
    size_t count;
    int64_t bytes;
    rst_mpi_box own[MOST_BOXES];
} deal;

static void deal_box(deal *d, rst_mpi_box box) {
    random_state *random = &d->x->chain->random;
    tuple shape = d->x->shape;
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = box.end[axis] - box.begin[axis];
    bool dense = random_one_in(random, 2);
    oracle_layout local =
        random_layout(values_reshaped(d->x, shape), dense ? ORACLE_DENSE : ORACLE_SPACED);
    if (random_below(random, suite.processes) != suite.process)
        return;
    if (!dense)
        memcpy(box.strides, local.strides.at, sizeof box.strides);
    box.offset = d->bytes + local.origin;
    d->bytes += local.bytes;
    d->own[d->count++] = box;
}

/* Cuts may leave a side empty. With `overlap`, the two sides may share positions. */
static void deal_parts(deal *d, rst_mpi_box box, int depth, bool overlap) {
    random_state *random = &d->x->chain->random;
    if (depth == 0 || d->x->shape.count == 0 || random_one_in(random, 6)) {
        deal_box(d, box);
        return;
    }
    int64_t axis = random_below(random, d->x->shape.count);
    rst_mpi_box rest = box;
    rest.begin[axis] = random_between(random, box.begin[axis], box.end[axis]);
    box.end[axis] =
        random_between(random, rest.begin[axis], overlap ? box.end[axis] : rest.begin[axis]);
    deal_parts(d, box, depth - 1, overlap);
    deal_parts(d, rest, depth - 1, overlap);
}

static rst_mpi_layout *random_boxes(const oracle_array *x, bool is_output) {
    deal d = {.x = x};
    rst_mpi_box whole = {0};
    memcpy(whole.end, x->shape.at, sizeof whole.end);
    deal_parts(&d, whole, 4, is_output && random_one_in(&x->chain->random, 2));
    return rst_mpi_boxes(x->dtype, x->shape.count, x->shape.at, d.count, d.own);
}

static rst_mpi_layout *random_whole(const oracle_array *x, bool is_output) {
    oracle_chain *chain = x->chain;
    random_state *random = &chain->random;
    int rank = x->shape.count, grid[RST_MAX_RANK];
    int64_t kind = random_below(random, 5);
    if (kind >= 3)
        return random_boxes(x, is_output);
    tuple order = x->shape, axes = order, before = order, after = order, blocks = order;
    random_permutation(random, rank, order.at);
    random_permutation(random, rank, axes.at);
    for (int d = 0, left = suite.processes; d < rank; left /= grid[d++]) {
        before.at[d] = random_one_in(random, 4);
        after.at[d] = random_one_in(random, 4) ? 2 : 0;
        blocks.at[d] =
            random_between(random, 1, random_one_in(random, 2) ? 3 : x->shape.at[d] / 2 + 2);
        grid[d] = (int)random_between(random, 1, left);
    }
    rst_mpi_storage chosen = {sizeof chosen, tuple_axes(chain, order), before.at, after.at};
    const rst_mpi_storage *storage = random_one_in(random, 2) ? &chosen : NULL;
    const int *parts = random_one_in(random, 2) ? grid : NULL;
    MPI_Comm all = MPI_COMM_WORLD;
    if (kind == 0 && rank > 0)
        return rst_mpi_slabs(all, x->dtype, rank, x->shape.at, (int)axes.at[0] - rank, storage);
    if (kind == 1)
        return rst_mpi_block_cyclic(all, x->dtype, rank, x->shape.at, blocks.at, parts, storage);
    return rst_mpi_pencils(all, x->dtype, rank, x->shape.at, (int)smaller(rank, 2),
                           tuple_axes(chain, axes), parts, storage);
}

rst_mpi_layout *random_distribution(const oracle_array *x, bool is_output) {
    random_state *random = &x->chain->random;
    if (!random_one_in(random, 5) || x->count > 10000 || x->shape.count > 4)
        return random_whole(x, is_output);
    tuple begin = x->shape, shape = x->shape;
    for (int d = 0; d < shape.count; d++)
        shape.at[d] += (begin.at[d] = random_below(random, 4)) + random_below(random, 3);
    rst_mpi_layout *whole = random_whole(values_like(x, shape), is_output);
    rst_mpi_layout *section = rst_mpi_section(whole, begin.at, x->shape.at);
    rst_mpi_layout_free(whole);
    return section;
}

rst_mpi_options random_options(oracle_chain *chain, const oracle_array *y) {
    rst_mpi_options options = {.size = sizeof options};
    /* Small chunks make many messages, but not thousands. */
    if (random_one_in(&chain->random, 2))
        options.chunk_bytes =
            (size_t)(1 + y->count * y->width / random_between(&chain->random, 4, 60));
    /* Any MPI takes the CPU backend's device memory. */
    if (random_one_in(&chain->random, 3) && suite.on_host)
        options.flags = RST_MPI_GPU_AWARE;
    if (random_one_in(&chain->random, 4))
        options.flags |= RST_MPI_NO_SHARED_MEMORY;
    if (random_one_in(&chain->random, 5))
        options.flags |= RST_MPI_PARTNERS_ONLY;
    suite.pretended_nodes = (int)random_below(&chain->random, 4);
    return options;
}

char *share_of(const oracle_array *x, const rst_mpi_layout *layout) {
    size_t bytes = rst_mpi_layout_bytes(layout);
    char *share = memset(oracle_alloc(x->chain, (int64_t)bytes), 0x5a, bytes);
    store_share(x, layout, share);
    return share;
}

oracle_array *named_input(oracle_chain *chain, const char *name, rst_dtype dtype, tuple shape) {
    oracle_array *x = oracle_input(oracle_values(chain, dtype, shape, ORACLE_DATA), ORACLE_DENSE);
    assert_ok(rst_expr_status(rst_define(x->expr, name)));
    return x;
}

oracle_array *evaluate_alone(oracle_chain *chain, rst_expr *expr) {
    assert_ok(rst_expr_status(expr));
    oracle_array model = {.chain = chain, .dtype = rst_expr_dtype(expr), .name = "the result"};
    tuple shape = {rst_expr_rank(expr), {0}};
    for (int d = 0; d < shape.count; d++)
        shape.at[d] = rst_expr_shape(expr)[d];
    model.width = RST_DTYPE_SIZE(model.dtype);
    oracle_array *result = values_like(&model, shape);
    result->expr = expr;
    rst_buffer buffers[ORACLE_MAX_INPUTS + 1] = {{0}};
    for (int k = 0; k <= chain->n_inputs; k++)
        buffers[k].data = k < chain->n_inputs ? chain->inputs[k]->data : result->data;
    rst_device *cpu;
    rst_queue *queue;
    rst_plan *plan;
    assert_ok(rst_device_select("cpu", &cpu));
    assert_ok(rst_queue_create(NULL, cpu, NULL, &queue));
    assert_ok(rst_plan_create(NULL, cpu, 1, &(rst_output){.expr = expr}, NULL, &plan));
    assert_ok(rst_run(queue, plan,
                      &(rst_arguments){.size = sizeof(rst_arguments),
                                       .n_buffers = (size_t)chain->n_inputs + 1,
                                       .buffers = buffers}));
    rst_plan_release(plan);
    rst_queue_release(queue);
    return result;
}
