/* ScaLAPACK's descriptors, against its formulas for where an element lies. */
#include "mpi/suite.h"

#include <math.h>

enum { TYPE, CONTEXT, ROWS, COLUMNS, ROW_BLOCK, COLUMN_BLOCK, FIRST_ROW, FIRST_COLUMN, LEADING };
enum { MOST_PROCESSES = 64 };

/* A matrix of float64 around a submatrix, and this process's part of it. */
typedef struct matrix {
    int descriptor[9], grid[2], place[2];
    int64_t corner[2], count;
    double *local;
    rst_mpi_layout *layout;
} matrix;

/* The local index of a global one, or -1 if it is another process's. */
static int64_t local_index(const matrix *m, int d, int64_t index) {
    int64_t block = m->descriptor[ROW_BLOCK + d];
    if ((index / block + m->descriptor[FIRST_ROW + d]) % m->grid[d] != m->place[d])
        return -1;
    return index / (block * m->grid[d]) * block + index % block;
}

static double *element(const matrix *m, int64_t i, int64_t j) {
    int64_t row = local_index(m, 0, m->corner[0] + i), column = local_index(m, 1, m->corner[1] + j);
    return row < 0 || column < 0 ? NULL : &m->local[row + column * m->descriptor[LEADING]];
}

/* The grid has some of the processes, in any order. Element (i, j) is i + 1000 * j + `base`. */
static matrix random_matrix(oracle_chain *chain, const int64_t *shape, double base) {
    static const int blocks[] = {1, 1, 2, 3, 4, 5, 7, 8, 16, 33, 500};
    random_state *random = &chain->random;
    matrix m = {.descriptor = {1}};
    int64_t places[MOST_PROCESSES], lengths[2] = {0};
    random_permutation(random, suite.processes, places);
    m.grid[0] = (int)random_between(random, 1, suite.processes);
    m.grid[1] = suite.processes / m.grid[0];
    int place = (int)places[suite.process];
    bool is_member = place < m.grid[0] * m.grid[1];
    for (int d = 0; d < 2; d++) {
        m.place[d] = !is_member ? -1 : d ? place % m.grid[1] : place / m.grid[1];
        m.corner[d] = random_one_in(random, 2) ? random_below(random, 20) : 0;
        m.descriptor[ROWS + d] = (int)(m.corner[d] + shape[d] + random_below(random, 3));
        m.descriptor[ROW_BLOCK + d] = blocks[random_below(random, COUNT_OF(blocks))];
        m.descriptor[FIRST_ROW + d] = (int)random_below(random, m.grid[d]);
        for (int64_t i = 0; i < m.descriptor[ROWS + d]; i++)
            lengths[d] += local_index(&m, d, i) >= 0;
    }
    m.descriptor[LEADING] = (int)larger(lengths[0], 1) + suite.process % 3;
    m.count = m.descriptor[LEADING] * lengths[1];
    m.local = oracle_alloc(chain, m.count * 8);
    for (int64_t k = 0; k < m.count; k++)
        m.local[k] = -0.5;
    for (int64_t k = 0; k < shape[0] * shape[1]; k++) {
        int64_t i = k % shape[0], j = k / shape[0];
        if (element(&m, i, j))
            *element(&m, i, j) = (double)(i + 1000 * j) + base;
    }
    rst_mpi_layout *whole = rst_mpi_scalapack(
        MPI_COMM_WORLD, RST_F64, is_member ? m.descriptor : NULL, m.place[0], m.place[1]);
    m.layout = rst_mpi_section(whole, m.corner, shape);
    rst_mpi_layout_free(whole);
    assert_in_range(rst_mpi_layout_bytes(m.layout), 0, m.count * 8);
    return m;
}

/* Each job runs twice, the second time with a kept plan and other scalars. */
static void try_matrices(uint64_t seed, bool scaled) {
    oracle_chain *chain = oracle_new(seed);
    random_state *random = &chain->random;
    int64_t shape[] = {random_between(random, 1, 150), random_between(random, 1, 150)};
    int turn = (int)random_below(random, 2), axes[] = {turn, !turn};
    bool adds = scaled && random_one_in(random, 2);
    matrix a = random_matrix(chain, (int64_t[]){shape[turn], shape[!turn]}, 0);
    matrix c = random_matrix(chain, shape, scaled && !adds ? NAN : 0.25);
    void *from = upload(a.local, (size_t)a.count * 8), *to = upload(c.local, (size_t)c.count * 8);
    for (int round = 1; round <= 2; round++) {
        double alpha = scaled ? 3 * round : 1, beta = adds ? -2 * round : -0.0;
        assert_mpi_ok(rst_mpi_axpby(MPI_COMM_WORLD, suite.queue, scaled ? &alpha : NULL, a.layout,
                                    from, axes, scaled ? &beta : NULL, c.layout, to, 0));
        for (int64_t k = 0; k < shape[0] * shape[1]; k++) {
            int64_t i = k % shape[0], j = k / shape[0];
            double *x = element(&c, i, j);
            if (x)
                *x = alpha * (double)(turn ? j + 1000 * i : i + 1000 * j) + (adds ? beta * *x : 0);
        }
    }
    if (!holds(to, c.local, (size_t)c.count * 8) || !holds(from, a.local, (size_t)a.count * 8))
        fail_msg("process %d is wrong for seed %" PRIu64, suite.process, seed);
    rst_mpi_layout_free(a.layout);
    rst_mpi_layout_free(c.layout);
    oracle_free(chain);
}

static void submatrices_are_copied_and_transposed_on_any_device(void **state) {
    (void)state;
    for (uint64_t k = 0; k < 1 + suite.chains / 3; k++)
        try_matrices(suite.first_seed + k, false);
}

static void submatrices_are_scaled_and_added_on_any_device(void **state) {
    (void)state;
    for (uint64_t k = 0; k < 1 + suite.chains / 3; k++)
        try_matrices(suite.first_seed + k, true);
}

/* One process of a 2 x 2 grid. Pairing blocks would take millions of transfers, and gigabytes. */
static void planning_does_not_grow_with_the_number_of_blocks(void **state) {
    (void)state;
    static const int64_t shape[] = {4096, 4096}, blocks[][2] = {{1, 64}, {2, 64}, {63, 64}, {7, 3}};
    if (suite.processes > 1)
        skip_because("it is the same for any number of processes");
    suite.pretended_processes = 4;
    for (size_t k = 0; k < 2 * COUNT_OF(blocks); k++) {
        rst_mpi_layout *layouts[2];
        for (int side = 0; side < 2; side++)
            layouts[side] = rst_mpi_block_cyclic(MPI_COMM_SELF, RST_F64, 2, shape,
                                                 tuple_of(2, blocks[k / 2][side]).at, NULL, NULL);
        rst_graph *graph = rst_graph_new();
        rst_expr *x = rst_input(graph, "x", RST_F64, 2, shape, NULL);
        rst_mpi_plan *plan;
        assert_mpi_ok(plan_pair(x, layouts[0], rst_parse(graph, k % 2 ? "x.T" : "x"), layouts[1],
                                NULL, &plan));
        /* Full messages, of which there would be 96 each way, and a step for each. */
        const rst_mpi_plan_info *info = rst_mpi_plan_get_info(plan);
        assert_in_range(info->sends + info->receives, 150, 500);
        assert_in_range(info->steps, 150, 500);
        rst_mpi_plan_free(plan);
        rst_graph_free(graph);
        rst_mpi_layout_free(layouts[0]);
        rst_mpi_layout_free(layouts[1]);
    }
}

/* A column of processes, of which the last has `value` in one entry of its descriptor. */
static void refused(int entry, int value, int row, rst_status expected, const char *words) {
    int descriptor[] = {1, 0, 70, 9, 2, 2, 0, 0, 70};
    bool is_last = suite.process == suite.processes - 1;
    descriptor[entry] = is_last ? value : descriptor[entry];
    rst_mpi_layout *layout =
        rst_mpi_scalapack(MPI_COMM_WORLD, RST_F64, descriptor, is_last ? row : suite.process, 0);
    assert_says(
        rst_mpi_axpby(MPI_COMM_WORLD, NULL, NULL, layout, NULL, NULL, NULL, layout, NULL, 0),
        expected, words);
    rst_mpi_layout_free(layout);
}

static void bad_descriptors_and_sections_are_refused_on_all(void **state) {
    (void)state;
    int last = suite.processes - 1;
    refused(TYPE, 501, last, RST_ERROR_VALUE, "has type 501");
    refused(LEADING, 3, last, RST_ERROR_VALUE, "a leading dimension of 3");
    refused(ROW_BLOCK, 0, last, RST_ERROR_VALUE, last ? "disagree" : "blocks of 0");
    refused(FIRST_COLUMN, 1, last, RST_ERROR_VALUE, last ? "disagree" : "from process 1 of 1");
    refused(CONTEXT, 0, last + 1, RST_ERROR_VALUE, "in a grid of");
    rst_mpi_layout *whole = rst_mpi_slabs(MPI_COMM_WORLD, RST_F64, 1, (int64_t[]){9}, 0, NULL);
    rst_mpi_layout *part = rst_mpi_section(whole, (int64_t[]){4}, (int64_t[]){6});
    assert_says(rst_mpi_layout_box(part, 0, &(rst_mpi_box){0}), RST_ERROR_INDEX, "leaves axis 0");
    rst_mpi_layout_free(part);
    rst_mpi_layout_free(whole);
}

static void a_communicator_takes_its_kept_plans_with_it(void **state) {
    (void)state;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int64_t length = suite.processes;
    rst_mpi_layout *own = rst_mpi_slabs(comm, RST_I32, 1, &length, 0, NULL);
    rst_mpi_layout *all = rst_mpi_replicated(RST_I32, 1, &length);
    int32_t gathered[MOST_PROCESSES], reductions[2];
    for (int round = 0; round < 2; round++) {
        suite.reductions = 0;
        assert_mpi_ok(rst_mpi_axpby(comm, NULL, NULL, own, &(int32_t){suite.process + round}, NULL,
                                    NULL, all, gathered, 0));
        reductions[round] = suite.reductions;
        for (int p = 0; p < suite.processes; p++)
            assert_int_equal(gathered[p], p + round);
    }
    assert_true(reductions[1] == 4 && reductions[0] > 4);
    rst_mpi_layout_free(own);
    rst_mpi_layout_free(all);
    assert_int_equal(MPI_Comm_free(&comm), MPI_SUCCESS);
}

int test_matrices(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(submatrices_are_copied_and_transposed_on_any_device),
        cmocka_unit_test(submatrices_are_scaled_and_added_on_any_device),
        cmocka_unit_test_teardown(planning_does_not_grow_with_the_number_of_blocks,
                                  stop_pretending),
        cmocka_unit_test(bad_descriptors_and_sections_are_refused_on_all),
        cmocka_unit_test(a_communicator_takes_its_kept_plans_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
