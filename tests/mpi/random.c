/* Random expressions in random layouts against the oracle. Every process draws the same numbers. */
#include "mpi/suite.h"

enum { MOST_BOXES = 24, MOST_ARRAYS = ORACLE_MAX_INPUTS + 2 };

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

static rst_mpi_layout *random_distribution(const oracle_array *x, bool is_output) {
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

static rst_mpi_options random_options(oracle_chain *chain) {
    rst_mpi_options options = {.size = sizeof options};
    /* Small chunks make many messages, but not thousands. */
    const oracle_array *y = chain->outputs[0].array;
    if (random_one_in(&chain->random, 2))
        options.chunk_bytes =
            (size_t)(1 + y->count * y->width / random_between(&chain->random, 4, 60));
    /* Any MPI takes the CPU backend's device memory. */
    if (random_one_in(&chain->random, 3) && suite.on_host)
        options.flags = RST_MPI_GPU_AWARE;
    if (random_one_in(&chain->random, 4))
        options.flags |= RST_MPI_NO_SHARED_MEMORY;
    suite.pretended_nodes = (int)random_below(&chain->random, 4);
    return options;
}

/* Bytes between the elements must stay as they are, and so must the inputs. */
static void run_and_compare(oracle_chain *chain, rst_mpi_plan *plan, size_t count,
                            oracle_array *const *values, const rst_mpi_array *arrays) {
    rst_buffer buffers[MOST_ARRAYS];
    char *expected[MOST_ARRAYS];
    for (size_t k = 0; k < count; k++) {
        size_t bytes = rst_mpi_layout_bytes(arrays[k].layout);
        char *blank = memset(oracle_alloc(chain, (int64_t)bytes), 0x5a, bytes);
        expected[k] = memcpy(oracle_alloc(chain, (int64_t)bytes), blank, bytes);
        store_share(values[k], arrays[k].layout, expected[k]);
        buffers[k] = (rst_buffer){upload(k < (size_t)chain->n_inputs ? expected[k] : blank, bytes),
                                  bytes, NULL};
    }
    if (rst_mpi_run(plan, &(rst_arguments){sizeof(rst_arguments), count, buffers, 0, NULL}) !=
        RST_OK)
        chain_fail(chain, rst_mpi_last_error());
    for (size_t k = 0; k < count; k++)
        if (!holds(buffers[k].data, expected[k], buffers[k].bytes))
            chain_fail(chain, oracle_text(chain, "%s is wrong on process %d", values[k]->name,
                                          suite.process));
}

static bool needs_temporary(oracle_chain *chain) {
    rst_plan *plan = NULL;
    assert_ok(oracle_plan(chain, NULL, 0, &plan));
    bool needed = rst_plan_get_info(plan)->temporary_bytes > 0;
    rst_plan_release(plan);
    return needed;
}

/* Gives whether it was run, rather than refused. */
static bool try_chain(oracle_chain *chain) {
    if (random_one_in(&chain->random, 6))
        oracle_add_output(chain->inputs[0], ORACLE_DENSE);
    oracle_array *values[MOST_ARRAYS];
    rst_mpi_array arrays[MOST_ARRAYS];
    size_t n_inputs = (size_t)chain->n_inputs, count = n_inputs + (size_t)chain->n_outputs;
    for (size_t k = 0; k < count; k++) {
        /* The inputs need not be in the order of their declaration. */
        values[k] =
            k < n_inputs ? chain->inputs[n_inputs - 1 - k] : chain->outputs[k - n_inputs].array;
        arrays[k] = (rst_mpi_array){values[k]->expr, random_distribution(values[k], k >= n_inputs)};
    }
    rst_mpi_options options = random_options(chain);
    rst_mpi_plan *plan;
    rst_status status = rst_mpi_plan_create(MPI_COMM_WORLD, suite.queue, n_inputs, arrays,
                                            count - n_inputs, arrays + n_inputs, &options, &plan);
    if (status == RST_OK)
        run_and_compare(chain, plan, count, values, arrays);
    else if (status != RST_ERROR_UNSUPPORTED || !needs_temporary(chain))
        chain_fail(chain, rst_mpi_last_error());
    if (chain->failure)
        oracle_print(chain, stderr);
    assert_null(chain->failure);
    rst_mpi_plan_free(plan);
    for (size_t k = 0; k < count; k++)
        rst_mpi_layout_free((rst_mpi_layout *)arrays[k].layout);
    return status == RST_OK;
}

static void random_expressions_and_layouts_match_the_oracle_on_any_device(void **state) {
    (void)state;
    uint64_t refused = 0;
    for (uint64_t k = 0; k < suite.chains; k++) {
        oracle_chain *chain =
            oracle_generate(suite.first_seed + k, (oracle_recipe){.repertoire = ORACLE_REGULAR});
        refused += !try_chain(chain);
        oracle_free(chain);
    }
    assert_in_range(refused, 0, 1 + suite.chains / 50);
}

/* Long enough that transfers are joined into lists and patterns. */
static void long_lists_of_indices_and_of_blocks_match_the_oracle_on_any_device(void **state) {
    (void)state;
    for (uint64_t k = 0; k < suite.chains / 4; k++) {
        oracle_chain *chain = oracle_new(suite.first_seed + k);
        random_state *random = &chain->random;
        tuple shape = TUPLE(0, 0, 0);
        shape.count = (int)random_between(random, 1, 3);
        for (int d = 0; d < shape.count; d++)
            shape.at[d] = random_between(random, 1, d < 2 ? 90 : 3);
        oracle_array *y =
            oracle_input(oracle_values(chain, RST_I16, shape, ORACLE_DATA), ORACLE_DENSE);
        for (int64_t takes = random_below(random, 3); takes > 0; takes--) {
            int axis = (int)random_below(random, shape.count);
            tuple count = TUPLE(random_between(random, 20, 70));
            oracle_array *indices =
                oracle_values(chain, RST_I32, count, (oracle_domain){y->shape.at[axis], false});
            rst_mode mode = random_one_in(random, 4) ? RST_MODE_FILL : RST_MODE_WRAP;
            y = oracle_take(y, oracle_constant(indices), axis, mode, NULL);
        }
        oracle_add_output(random_one_in(random, 2) ? oracle_permute(y, NO_TUPLE) : y, ORACLE_DENSE);
        assert_true(try_chain(chain));
        oracle_free(chain);
    }
}

int test_random(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(
            long_lists_of_indices_and_of_blocks_match_the_oracle_on_any_device, stop_pretending),
        cmocka_unit_test_teardown(random_expressions_and_layouts_match_the_oracle_on_any_device,
                                  stop_pretending)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
