/* Directed exchanges: halos and transposes in place, chunks, and work in between. */
#include "mpi/suite.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* One output of one input, with what this process's buffers hold before and after. */
typedef struct exchange {
    oracle_chain *chain;
    rst_mpi_plan *plan;
    size_t bytes; /* enough for either buffer */
    char *before, *after;
} exchange;

static uint64_t flags; /* of the next plan */

static oracle_array *new_input(rst_dtype dtype, tuple shape) {
    return oracle_input(oracle_values(oracle_new(1), dtype, shape, ORACLE_DATA), ORACLE_DENSE);
}

static rst_mpi_layout *slabs(const oracle_array *x, int axis) {
    return rst_mpi_slabs(MPI_COMM_WORLD, x->dtype, x->shape.count, x->shape.at, axis, NULL);
}

/* Takes the layouts over. `after` is the output written over the input. */
static exchange prepare(oracle_array *x, rst_mpi_layout *from, oracle_array *y, rst_mpi_layout *to,
                        size_t chunk_bytes) {
    exchange e = {.chain = x->chain};
    rst_mpi_options options = {.size = sizeof options, .flags = flags, .chunk_bytes = chunk_bytes};
    assert_mpi_ok(plan_pair(x->expr, from, y->expr, to, &options, &e.plan));
    int64_t bytes = larger((int64_t)rst_mpi_layout_bytes(from), (int64_t)rst_mpi_layout_bytes(to));
    e.bytes = (size_t)bytes;
    store_share(x, from, e.before = oracle_alloc(e.chain, bytes));
    store_share(y, to, e.after = memcpy(oracle_alloc(e.chain, bytes), e.before, e.bytes));
    rst_mpi_layout_free(from);
    rst_mpi_layout_free(to);
    return e;
}

static void conclude(exchange e, void *output) {
    assert_true(holds(output, e.after, e.bytes));
    rst_mpi_plan_free(e.plan);
    oracle_free(e.chain);
}

static void run_in_place(exchange e) {
    void *buffer = upload(e.before, e.bytes);
    assert_mpi_ok(rst_mpi_run(e.plan, TWO_BUFFERS(buffer, buffer)));
    conclude(e, buffer);
}

static exchange halo(tuple shape, tuple before, tuple after, rst_pad_mode mode) {
    oracle_array *x = new_input(RST_F32, shape);
    rst_mpi_storage storage = {sizeof storage, NULL, before.at, after.at};
    rst_mpi_layout *inner = rst_mpi_pencils(MPI_COMM_WORLD, x->dtype, shape.count, shape.at,
                                            shape.count, NULL, NULL, &storage);
    return prepare(x, inner, oracle_pad(x, before, after, mode, mode ? NULL : "fill"),
                   rst_mpi_with_halo(inner), 0);
}

static void halos_fill_in_place_with_their_corners_on_any_device(void **state) {
    (void)state;
    for (rst_pad_mode mode = RST_PAD_CONSTANT; mode <= RST_PAD_WRAP; mode++)
        run_in_place(halo(TUPLE(15, 9, 11), TUPLE(1, 2, 1), TUPLE(2, 1, 0), mode));
    /* Wider than the neighbours' shares. */
    run_in_place(halo(TUPLE(5, 3), TUPLE(7, 4), TUPLE(3, 2), RST_PAD_WRAP));
}

static void a_halo_exchange_in_place_leaves_the_interior_alone(void **state) {
    (void)state;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    exchange e = halo(TUPLE((int64_t)page * suite.processes), TUPLE(2), TUPLE(2), RST_PAD_WRAP);
    char *buffer = mmap(NULL, e.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(buffer, e.before, e.bytes);
    assert_int_equal(mprotect(buffer + page, 2 * page, PROT_NONE), 0);
    assert_mpi_ok(rst_mpi_run(e.plan, TWO_BUFFERS(buffer, buffer)));
    assert_int_equal(mprotect(buffer + page, 2 * page, PROT_READ), 0);
    conclude(e, upload(buffer, e.bytes));
    munmap(buffer, e.bytes);
}

static exchange transpose(tuple shape, size_t chunk_bytes) {
    oracle_array *x = new_input(RST_F64, shape), *y = oracle_permute(x, NO_TUPLE);
    return prepare(x, slabs(x, 0), y, slabs(y, 0), chunk_bytes);
}

static void a_transpose_in_place_goes_in_bounded_chunks_on_any_device(void **state) {
    (void)state;
    suite.pretended_nodes = suite.processes;
    exchange e = transpose(TUPLE(203, 151), 3000);
    assert_in_range(rst_mpi_plan_get_info(e.plan)->staging_bytes, 0,
                    (suite.on_host ? 9 : 4 * 64) * 3000);
    suite.longest_send = 0;
    run_in_place(e);
    assert_in_range(suite.longest_send, suite.processes > 1 ? 1000 : 0, 3000);
}

static void data_goes_through_mpi_only_between_nodes(void **state) {
    (void)state;
    suite.pretended_nodes = 2;
    suite.sent_to = 0;
    run_in_place(transpose(TUPLE(168, 168), 8000));
    for (int peer = 0; peer < suite.processes; peer++)
        assert_int_equal(suite.sent_to >> peer & 1, (peer + suite.process) % 2);
}

static void assert_sends_to_all(exchange e) {
    suite.sent_to = 1u << suite.process;
    run_in_place(e);
    assert_int_equal(suite.sent_to, (1u << suite.processes) - 1);
}

/* To the library, a limit on the size of files is the same as a full /dev/shm. */
static void if_one_process_gets_no_shared_memory_everything_is_a_message(void **state) {
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    if (suite.process == 0)
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max}), 0);
    exchange e = transpose(TUPLE(168, 168), 8000);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_sends_to_all(e);
}

static void one_process_can_turn_shared_memory_off(void **state) {
    (void)state;
    flags = suite.process == 0 ? RST_MPI_NO_SHARED_MEMORY : 0;
    exchange e = transpose(TUPLE(168, 168), 8000);
    flags = 0;
    assert_sends_to_all(e);
}

static void a_large_transpose_is_right(void **state) {
    (void)state;
    run_in_place(transpose(TUPLE(1031, 700), 0));
}

static void reshapes_whose_factors_do_not_align_are_right(void **state) {
    (void)state;
    oracle_array *x = new_input(RST_I16, TUPLE(101, 6 * 35));
    oracle_array *y = oracle_reshape(oracle_permute(x, NO_TUPLE), TUPLE(-1, 14, 15), RST_ORDER_C);
    y = oracle_roll(oracle_permute(y, TUPLE(2, 0, 1)), TUPLE(7), NO_TUPLE);
    run_in_place(prepare(x, slabs(x, 1), y, slabs(y, 1), 0));
}

static void a_run_is_sent_from_where_it_lies(void **state) {
    (void)state;
    oracle_array *x = new_input(RST_I32, TUPLE(10 * (int64_t)suite.processes));
    exchange e = prepare(x, slabs(x, 0), oracle_roll(x, TUPLE(10), NO_TUPLE), slabs(x, 0), 0);
    void *output = upload(e.before, e.bytes);
    suite.latest_send = NULL;
    assert_mpi_ok(rst_mpi_run(e.plan, TWO_BUFFERS(e.before, output)));
    assert_ptr_equal(suite.latest_send, suite.processes > 1 ? e.before : NULL);
    conclude(e, output);
}

/* Each process has 6 GiB of addresses, and touches four pages. */
static void positions_and_offsets_pass_32_bits(void **state) {
    (void)state;
    int64_t step = (int64_t)3 << 29, count = 4 * suite.processes, length = count * step;
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_U8, 1, &length, NULL);
    rst_mpi_layout *from = rst_mpi_slabs(MPI_COMM_WORLD, RST_U8, 1, &length, 0, NULL);
    rst_mpi_layout *to = rst_mpi_slabs(MPI_COMM_WORLD, RST_U8, 1, &count, 0, NULL);
    rst_mpi_plan *plan;
    assert_mpi_ok(plan_pair(x, from, rst_slice(x, 0, RST_NONE, RST_NONE, -step), to, NULL, &plan));
    char output[4], *input = mmap(NULL, rst_mpi_layout_bytes(from), PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(input, MAP_FAILED);
    for (int k = 1; k <= 4; k++)
        input[k * step - 1] = (char)(4 * suite.process + k);
    assert_mpi_ok(rst_mpi_run(plan, TWO_BUFFERS(input, output)));
    for (int k = 0; k < 4; k++)
        assert_int_equal(output[k], count - 4 * suite.process - k);
    munmap(input, rst_mpi_layout_bytes(from));
    rst_mpi_plan_free(plan);
    rst_mpi_layout_free(from);
    rst_mpi_layout_free(to);
    rst_graph_free(graph);
}

/* Process 0 starts only after the others have, so none of their starts may wait for it. */
static void two_plans_run_while_the_caller_does_other_things_on_any_device(void **state) {
    (void)state;
    exchange both[] = {transpose(TUPLE(40, 33), 500), transpose(TUPLE(9, 70), 0)};
    void *outputs[2];
    if (suite.process == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int k = 0; k < 2; k++) {
        outputs[k] = upload(both[k].before, both[k].bytes);
        rst_mpi_start(both[k].plan, TWO_BUFFERS(both[k].before, outputs[k]));
        rst_mpi_test(both[k].plan);
    }
    if (suite.process > 0)
        MPI_Barrier(MPI_COMM_WORLD);
    while (!rst_mpi_test(both[1].plan))
        sched_yield();
    assert_mpi_ok(rst_mpi_wait(both[0].plan));
    assert_mpi_ok(rst_mpi_wait(both[1].plan));
    for (int k = 0; k < 2; k++)
        conclude(both[k], outputs[k]);
}

int test_exchanges(void) {
    struct CMUnitTest tests[] = {
        cmocka_unit_test(halos_fill_in_place_with_their_corners_on_any_device),
        cmocka_unit_test(a_halo_exchange_in_place_leaves_the_interior_alone),
        cmocka_unit_test(a_transpose_in_place_goes_in_bounded_chunks_on_any_device),
        cmocka_unit_test(data_goes_through_mpi_only_between_nodes),
        cmocka_unit_test(if_one_process_gets_no_shared_memory_everything_is_a_message),
        cmocka_unit_test(one_process_can_turn_shared_memory_off),
        cmocka_unit_test(a_large_transpose_is_right),
        cmocka_unit_test(reshapes_whose_factors_do_not_align_are_right),
        cmocka_unit_test(a_run_is_sent_from_where_it_lies),
        cmocka_unit_test(positions_and_offsets_pass_32_bits),
        cmocka_unit_test(two_plans_run_while_the_caller_does_other_things_on_any_device),
    };
    for (size_t k = 0; k < COUNT_OF(tests); k++)
        tests[k].teardown_func = stop_pretending;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
