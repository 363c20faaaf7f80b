/* Random expressions in random layouts against the oracle. Every process draws the same numbers. */
#include "mpi/suite.h"

enum { MOST_ARRAYS = ORACLE_MAX_INPUTS + 2 };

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
    rst_mpi_options options = random_options(chain, chain->outputs[0].array);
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
