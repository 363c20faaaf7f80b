/* Halos with walls, runs that involve only partners, the way back, and unstructured ghosts. */
#include "mpi/suite.h"
#include "ze_driver/control.h"

#include <time.h>

static const rst_mpi_options partners_only = {.size = sizeof(rst_mpi_options),
                                              .flags = RST_MPI_PARTNERS_ONLY};

/* Bricks of an array of int32, with margins. */
typedef struct field {
    oracle_array *x;
    tuple before, after;
    rst_mpi_layout *inner;
    rst_mpi_box box;
    int64_t count; /* of the local array */
} field;

static field new_field(tuple shape, tuple before, tuple after) {
    field f = {
        .x = named_input(oracle_new(1), "x", RST_I32, shape), .before = before, .after = after};
    rst_mpi_storage storage = {sizeof storage, NULL, before.at, after.at};
    f.inner = rst_mpi_pencils(MPI_COMM_WORLD, RST_I32, shape.count, shape.at, shape.count, NULL,
                              NULL, &storage);
    assert_mpi_ok(rst_mpi_layout_box(f.inner, 0, &f.box));
    f.count = (int64_t)rst_mpi_layout_bytes(f.inner) / 4;
    return f;
}

static void free_field(field f) {
    rst_mpi_layout_free(f.inner);
    oracle_free(f.x->chain);
}

/* The element of the array that a cell of the local array stands for, or -1 beyond a wall. */
static int64_t origin_of(const field *f, int64_t cell, const int *periodic) {
    int64_t origin = 0;
    for (int d = 0; d < f->x->shape.count; d++) {
        int64_t step = f->box.strides[d] / 4, length = f->x->shape.at[d];
        int64_t at = f->box.begin[d] - f->before.at[d] + cell / step;
        if (!periodic[d] && (at < 0 || at >= length))
            return -1;
        origin = origin * length + modulo(at, length);
        cell %= step;
    }
    return origin;
}

static void ghost_cells_beyond_walls_stay_untouched_on_any_device(void **state) {
    (void)state;
    for (int walls = 0; walls < 8; walls++) {
        const int periodic[] = {!(walls & 1), !(walls & 2), !(walls & 4)};
        field f = new_field(TUPLE(15, 9, 5), TUPLE(1, 2, 1), TUPLE(3, 1, 1));
        int32_t *u = (int32_t *)share_of(f.x, f.inner);
        void *buffer = upload(u, (size_t)f.count * 4);
        rst_mpi_plan *plan;
        assert_mpi_ok(rst_mpi_halo_plan(MPI_COMM_WORLD, suite.queue, f.inner, periodic,
                                        walls % 3 ? NULL : &partners_only, &plan));
        assert_mpi_ok(rst_mpi_run(plan, TWO_BUFFERS(buffer, buffer)));
        for (int64_t k = 0; k < f.count; k++)
            if (origin_of(&f, k, periodic) >= 0)
                u[k] = ((int32_t *)f.x->data)[origin_of(&f, k, periodic)];
        assert_true(holds(buffer, u, (size_t)f.count * 4));
        rst_mpi_plan_free(plan);
        free_field(f);
    }
}

static void accumulate(field f, const int *periodic) {
    int32_t *u = oracle_alloc(f.x->chain, f.count * 4);
    memset(f.x->data, 0, (size_t)f.x->count * 4);
    for (int64_t k = 0; k < f.count; k++) {
        u[k] = (int32_t)(k * 7 + suite.process);
        if (origin_of(&f, k, periodic) >= 0)
            ((int32_t *)f.x->data)[origin_of(&f, k, periodic)] += u[k];
    }
    MPI_Allreduce(MPI_IN_PLACE, f.x->data, (int)f.x->count, MPI_INT32_T, MPI_SUM, MPI_COMM_WORLD);
    void *buffer = upload(u, (size_t)f.count * 4);
    rst_mpi_plan *fill, *back;
    assert_mpi_ok(rst_mpi_halo_plan(MPI_COMM_WORLD, suite.queue, f.inner, periodic, NULL, &fill));
    assert_mpi_ok(rst_mpi_plan_reverse(fill, RST_OP_ADD, &back));
    rst_mpi_plan_free(fill);
    assert_mpi_ok(rst_mpi_run(back, TWO_BUFFERS(buffer, buffer)));
    store_share(f.x, f.inner, (char *)u);
    assert_true(holds(buffer, u, (size_t)f.count * 4));
    assert_says(rst_mpi_plan_reverse(back, RST_OP_ADD, &fill), RST_ERROR_UNSUPPORTED, "already");
    assert_says(rst_mpi_run(back, TWO_BUFFERS(u, u + 1)), RST_ERROR_VALUE, "overlaps");
    rst_mpi_plan_free(back);
    free_field(f);
}

static void the_way_back_adds_each_ghost_cell_to_its_owner_on_any_device(void **state) {
    (void)state;
    accumulate(new_field(TUPLE(15, 9, 2), TUPLE(1, 2, 3), TUPLE(3, 1, 1)), (int[]){1, 0, 1});
    /* Halos as wide as the array, and many times as wide. */
    accumulate(new_field(TUPLE(7, 2, 1), TUPLE(7, 2, 1), TUPLE(7, 2, 1)), (int[]){1, 1, 1});
    accumulate(new_field(TUPLE(7, 3), TUPLE(1, 200), TUPLE(90, 9)), (int[]){1, 1});
}

static void the_way_back_is_an_assignment_through_the_expression_on_any_device(void **state) {
    (void)state;
    static const char *const texts[] = {
        "x.T",
        "x[::-2, 3:]",
        "broadcast_to(x[:, None], (23, 3, 17))",
        "tile(x, (2, 3))",
        "pad(x, 4, 'reflect')",
        "pad(x, 2)",
        "sliding_window_view(x, (3, 2))",
        "x.T.reshape(23, -1)",
        "x[[3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 22, 3, 2, 3]]",
        "repeat(x, 3, 1)"};
    for (uint64_t k = 0; k < suite.chains / 4 + COUNT_OF(texts); k++) {
        oracle_chain *chain = oracle_new(suite.first_seed + k);
        oracle_array *x = named_input(chain, "x", RST_I32, TUPLE(23, 17));
        oracle_array *view =
            evaluate_alone(chain, rst_parse(chain->graph, texts[k % COUNT_OF(texts)]));
        rst_mpi_layout *from = random_distribution(x, false),
                       *to = random_distribution(view, false);
        rst_mpi_options options = random_options(chain, view);
        rst_op op = (rst_op)random_between(&chain->random, RST_OP_ADD, RST_OP_MAX);
        rst_mpi_plan *plan, *back;
        assert_mpi_ok(plan_pair(x->expr, from, view->expr, to, &options, &plan));
        assert_mpi_ok(rst_mpi_plan_reverse(plan, op, &back));
        oracle_array *y = named_input(chain, "y", RST_I32, view->shape);
        oracle_array *sum = evaluate_alone(chain, rst_assign(x->expr, view->expr, y->expr, op));
        void *target = upload(share_of(x, from), rst_mpi_layout_bytes(from));
        void *source = upload(share_of(y, to), rst_mpi_layout_bytes(to));
        assert_mpi_ok(rst_mpi_run(back, TWO_BUFFERS(target, source)));
        if (!holds(target, share_of(sum, from), rst_mpi_layout_bytes(from)) ||
            !holds(source, share_of(y, to), rst_mpi_layout_bytes(to)))
            fail_msg("%s is wrong for seed %" PRIu64, texts[k % COUNT_OF(texts)], chain->seed);
        rst_mpi_plan_free(plan);
        rst_mpi_plan_free(back);
        rst_mpi_layout_free(from);
        rst_mpi_layout_free(to);
        oracle_free(chain);
    }
}

/* Everyone adds to one number of process 0, and another process comes late each time. */
static void sums_round_alike_whoever_is_late(void **state) {
    (void)state;
    rst_mpi_plan *plan, *back;
    assert_mpi_ok(rst_mpi_ghost_plan(MPI_COMM_WORLD, suite.queue, RST_F32, 1, 1, 1, (int64_t[]){0},
                                     NULL, &plan));
    assert_mpi_ok(rst_mpi_plan_reverse(plan, RST_OP_ADD, &back));
    static const float terms[] = {1, 3e7F, -3e7F, 0.3F, 1e9F, -1e9F, 7};
    float first = 0;
    for (int late = 0; late < suite.processes; late++) {
        float sum = 0.1F, term = terms[(size_t)suite.process % COUNT_OF(terms)];
        if (suite.process == late)
            nanosleep(&(struct timespec){0, 20000000}, NULL);
        assert_mpi_ok(rst_mpi_run(back, TWO_BUFFERS(&sum, &term)));
        first = late == 0 ? sum : first;
        assert_memory_equal(&sum, &first, sizeof sum);
    }
    rst_mpi_plan_free(plan);
    rst_mpi_plan_free(back);
}

/* Slabs in a ring, with faces of many messages. */
static rst_mpi_plan *ring(field *f, int64_t after) {
    *f = new_field(TUPLE(1000 * (int64_t)suite.processes), TUPLE(900), TUPLE(after));
    rst_mpi_options options = partners_only;
    options.chunk_bytes = 40;
    rst_mpi_plan *plan;
    assert_mpi_ok(rst_mpi_halo_plan(MPI_COMM_WORLD, suite.queue, f->inner, NULL, &options, &plan));
    return plan;
}

/* Process 2 starts only when process 0 has finished. */
static void with_partners_only_nobody_waits_for_a_stranger(void **state) {
    (void)state;
    field f;
    rst_mpi_plan *plan = ring(&f, 900);
    int32_t *u = (int32_t *)share_of(f.x, f.inner);
    if (suite.process == 2 && suite.processes >= 4)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    suite.reductions = 0;
    assert_mpi_ok(rst_mpi_run(plan, TWO_BUFFERS(u, u)));
    assert_int_equal(suite.reductions, 0);
    if (suite.process == 0 && suite.processes >= 4)
        MPI_Send(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD);
    for (int64_t k = 0; k < f.count; k++)
        assert_int_equal(u[k], ((int32_t *)f.x->data)[origin_of(&f, k, (int[]){1})]);
    rst_mpi_plan_free(plan);
    free_field(f);
}

/* The halo has one side, so the last process only sends to process 0, and must hear of it too. */
static void with_partners_only_a_failure_reaches_just_the_partners(void **state) {
    (void)state;
    field f;
    rst_mpi_plan *plan = ring(&f, 0);
    char *u = share_of(f.x, f.inner);
    rst_status status = rst_mpi_run(plan, TWO_BUFFERS(u, suite.process == 0 ? NULL : u));
    if (suite.process == 0)
        assert_says(status, RST_ERROR_VALUE, "buffer 1 is NULL");
    else if (suite.process == 1 || suite.process == suite.processes - 1)
        assert_says(status, RST_ERROR_DEPENDENCY, "process 0");
    else
        assert_mpi_ok(status);
    assert_mpi_ok(rst_mpi_run(plan, TWO_BUFFERS(u, u)));
    rst_mpi_plan_free(plan);
    if (suite.processes > 1)
        assert_says(rst_mpi_halo_plan(MPI_COMM_WORLD, NULL, f.inner, NULL,
                                      suite.process ? NULL : &partners_only, &plan),
                    RST_ERROR_VALUE, "disagree about RST_MPI_PARTNERS_ONLY");
    free_field(f);
}

static void a_gpu_packs_for_all_partners_at_once_on_any_device(void **state) {
    (void)state;
    const struct ze_test_control *driver = ze_test_find_control();
    if (suite.on_host || !driver)
        skip_because("only the Level Zero test driver counts launches");
    suite.pretended_processes = 8;
    for (int64_t width = 1; width <= 2; width++) {
        tuple widths = tuple_of(3, width);
        rst_mpi_storage margins = {sizeof margins, NULL, widths.at, widths.at};
        rst_mpi_layout *inner = rst_mpi_pencils(MPI_COMM_SELF, RST_F64, 3, tuple_of(3, 128).at, 3,
                                                NULL, NULL, &margins);
        rst_mpi_plan *plan;
        void *u;
        assert_mpi_ok(rst_mpi_halo_plan(MPI_COMM_SELF, suite.queue, inner, NULL, NULL, &plan));
        assert_int_equal(rst_mpi_plan_get_info(plan)->partners, 7);
        assert_ok(rst_malloc(suite.queue, RST_MEMORY_DEVICE, rst_mpi_layout_bytes(inner), &u));
        uint64_t before = driver->calls("zeCommandListAppendLaunchKernel");
        assert_mpi_ok(rst_mpi_run(plan, TWO_BUFFERS(u, u)));
        assert_int_equal(driver->calls("zeCommandListAppendLaunchKernel") - before, 2);
        assert_ok(rst_free(suite.queue, u));
        rst_mpi_plan_free(plan);
        rst_mpi_layout_free(inner);
    }
}

/* Each process wants 50 scattered rows of every other, in turns. */
static void a_gpu_packs_the_ghosts_of_all_partners_at_once_on_any_device(void **state) {
    (void)state;
    const struct ze_test_control *driver = ze_test_find_control();
    if (suite.on_host || !driver || suite.processes < 3)
        skip_because("it needs the Level Zero test driver, and several partners");
    enum { OWNED = 101, EACH = 50, WIDTH = 3 };
    int64_t ghosts[EACH * 32], others = suite.processes - 1, count = EACH * others;
    for (int64_t k = 0; k < count; k++)
        ghosts[k] = (suite.process + 1 + k % others) % suite.processes * OWNED + k * k % OWNED;
    rst_mpi_plan *plan;
    void *u;
    assert_mpi_ok(rst_mpi_ghost_plan(MPI_COMM_WORLD, suite.queue, RST_F32, WIDTH, OWNED,
                                     (size_t)count, ghosts, NULL, &plan));
    assert_ok(rst_malloc(suite.queue, RST_MEMORY_DEVICE, (size_t)(OWNED + count) * WIDTH * 4, &u));
    uint64_t before = driver->calls("zeCommandListAppendLaunchKernel");
    assert_mpi_ok(rst_mpi_run(plan, TWO_BUFFERS(u, (float *)u + OWNED * WIDTH)));
    assert_int_equal(driver->calls("zeCommandListAppendLaunchKernel") - before, 2);
    assert_ok(rst_free(suite.queue, u));
    rst_mpi_plan_free(plan);
}

static void ghosts_come_from_their_owners_and_go_back_on_any_device(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 1 + suite.chains / 10; round++) {
        oracle_chain *chain = oracle_new(suite.first_seed + round);
        random_state *random = &chain->random;
        int64_t width = random_between(random, 1, 3), total = 0, first = 0, owned = 0, count = 0;
        for (int p = 0; p < suite.processes; p++) {
            int64_t rows = p > 0 && random_one_in(random, 4) ? 0 : random_between(random, 1, 200);
            first = p == suite.process ? total : first;
            owned = p == suite.process ? rows : owned;
            total += rows;
        }
        oracle_array *x = named_input(chain, "x", RST_U32, TUPLE(total, width));
        rst_mpi_options options = random_options(chain, x);
        const uint32_t *values = (uint32_t *)x->data;
        uint32_t *sums = memcpy(oracle_alloc(chain, x->count * 4), values, (size_t)x->count * 4);
        uint32_t *u = oracle_alloc(chain, (owned + 300) * width * 4);
        int64_t ghosts[300];
        for (int p = 0; p < suite.processes; p++) {
            int64_t wanted = random_one_in(random, 5) ? 0 : random_between(random, 1, 300);
            bool sorted = random_one_in(random, 3);
            for (int64_t k = 0; k < wanted; k++) {
                int64_t row = sorted ? k * total / wanted : random_below(random, total);
                for (int64_t i = row * width; i < (row + 1) * width; i++)
                    sums[i] += values[i];
                if (p == suite.process)
                    ghosts[count++] = row;
            }
        }
        size_t bytes = (size_t)((owned + count) * width * 4);
        uint32_t *buffer =
            upload(memcpy(u, values + first * width, (size_t)(owned * width * 4)), bytes);
        rst_mpi_plan *plan, *back;
        assert_mpi_ok(rst_mpi_ghost_plan(MPI_COMM_WORLD, suite.queue, RST_U32, width, owned,
                                         (size_t)count, ghosts, &options, &plan));
        assert_mpi_ok(rst_mpi_plan_reverse(plan, RST_OP_ADD, &back));
        uint32_t *beyond = buffer ? buffer + owned * width : NULL;
        assert_mpi_ok(rst_mpi_run(plan, TWO_BUFFERS(buffer, beyond)));
        assert_mpi_ok(rst_mpi_run(back, TWO_BUFFERS(buffer, beyond)));
        memcpy(u, sums + first * width, (size_t)(owned * width * 4));
        for (int64_t k = 0; k < count; k++)
            memcpy(u + (owned + k) * width, values + ghosts[k] * width, (size_t)width * 4);
        assert_true(holds(buffer, u, bytes));
        rst_mpi_plan_free(plan);
        rst_mpi_plan_free(back);
        oracle_free(chain);
    }
}

static void bad_ghosts_on_one_process_are_refused_on_all(void **state) {
    (void)state;
    rst_mpi_plan *plan, *back;
    int64_t ghosts[] = {0, suite.process == 0 ? 5 * suite.processes : 1};
    assert_says(rst_mpi_ghost_plan(MPI_COMM_WORLD, NULL, RST_F64, 1, 5, 2, ghosts, NULL, &plan),
                RST_ERROR_INDEX, "process 0: ghost 1 is row");
    assert_says(rst_mpi_ghost_plan(MPI_COMM_WORLD, NULL, RST_F64, 1, 5, suite.process == 0, NULL,
                                   NULL, &plan),
                RST_ERROR_VALUE, "their list");
    if (suite.processes > 1)
        assert_says(rst_mpi_ghost_plan(MPI_COMM_WORLD, NULL, RST_F64, 1 + suite.process, 5, 1,
                                       ghosts, NULL, &plan),
                    RST_ERROR_VALUE, "disagree");
    assert_mpi_ok(rst_mpi_ghost_plan(MPI_COMM_WORLD, NULL, RST_DTYPE(RST_KIND_OPAQUE, 3), 1, 5, 1,
                                     ghosts, NULL, &plan));
    assert_says(rst_mpi_plan_reverse(plan, RST_OP_ADD, &back), RST_ERROR_TYPE, "process 0");
    rst_mpi_plan_free(plan);
}

int test_halos(void) {
    struct CMUnitTest tests[] = {
        cmocka_unit_test(ghost_cells_beyond_walls_stay_untouched_on_any_device),
        cmocka_unit_test(the_way_back_adds_each_ghost_cell_to_its_owner_on_any_device),
        cmocka_unit_test(the_way_back_is_an_assignment_through_the_expression_on_any_device),
        cmocka_unit_test(sums_round_alike_whoever_is_late),
        cmocka_unit_test(with_partners_only_nobody_waits_for_a_stranger),
        cmocka_unit_test(with_partners_only_a_failure_reaches_just_the_partners),
        cmocka_unit_test(a_gpu_packs_for_all_partners_at_once_on_any_device),
        cmocka_unit_test(a_gpu_packs_the_ghosts_of_all_partners_at_once_on_any_device),
        cmocka_unit_test(ghosts_come_from_their_owners_and_go_back_on_any_device),
        cmocka_unit_test(bad_ghosts_on_one_process_are_refused_on_all),
    };
    for (size_t k = 0; k < COUNT_OF(tests); k++)
        tests[k].teardown_func = stop_pretending;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
