/* The helpers' boxes, and plans for jobs far larger than any test can run. Here MPI_Comm_size()
 * claims many processes, of which each real one plays the first. */
#include "mpi/suite.h"

static void assert_box(rst_mpi_layout *layout, size_t index, rst_mpi_box expected) {
    rst_mpi_box box;
    assert_mpi_ok(rst_mpi_layout_box(layout, index, &box));
    assert_memory_equal(&box, &expected, sizeof box);
}

static void earlier_slabs_are_longer_and_the_last_may_be_empty(void **state) {
    (void)state;
    for (int64_t length = 1; length < 20; length += 3) {
        rst_mpi_layout *layout =
            rst_mpi_slabs(MPI_COMM_WORLD, RST_I16, 2, (int64_t[]){3, length}, 1, NULL);
        int64_t begin = 0, own = 0;
        for (int64_t i = 0; i < length; i++) {
            begin += i % suite.processes < suite.process;
            own += i % suite.processes == suite.process;
        }
        assert_int_equal(rst_mpi_layout_count(layout), own > 0);
        assert_int_equal(rst_mpi_layout_bytes(layout), 6 * own);
        if (own > 0)
            assert_box(layout, 0, (rst_mpi_box){{0, begin}, {3, begin + own}, {2 * own, 2}, 0});
        assert_int_equal(rst_mpi_layout_box(layout, 1, &(rst_mpi_box){0}), RST_ERROR_INDEX);
        rst_mpi_layout_free(layout);
    }
}

static void block_cyclic_storage_is_that_of_scalapack(void **state) {
    (void)state;
    suite.pretended_processes = 6;
    /* Rows 0, 1, 4, 5 and 8, columns 0, 1, 6 and 7, with a leading dimension of 8. */
    rst_mpi_storage storage = {sizeof storage, (int[]){1, 0}, NULL, (int64_t[]){3, 0}};
    rst_mpi_layout *layout = rst_mpi_block_cyclic(MPI_COMM_SELF, RST_F64, 2, (int64_t[]){9, 9},
                                                  (int64_t[]){2, 2}, (int[]){2, 3}, &storage);
    assert_int_equal(rst_mpi_layout_count(layout), 6);
    assert_int_equal(rst_mpi_layout_bytes(layout), 8 * 4 * 8);
    assert_box(layout, 2, (rst_mpi_box){{4, 0}, {6, 2}, {8, 64}, 2 * 8});
    assert_box(layout, 5, (rst_mpi_box){{8, 6}, {9, 8}, {8, 64}, 4 * 8 + 2 * 64});
    rst_mpi_layout_free(layout);
}

static rst_mpi_plan_info info_of(const char *text, tuple shape, rst_mpi_layout *from,
                                 rst_mpi_layout *to, size_t chunk_bytes) {
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_C128, shape.count, shape.at, NULL);
    rst_mpi_options options = {.size = sizeof options, .chunk_bytes = chunk_bytes};
    rst_mpi_plan *plan;
    assert_mpi_ok(plan_pair(x, from, rst_parse(graph, text), to, &options, &plan));
    rst_mpi_plan_info info = *rst_mpi_plan_get_info(plan);
    rst_mpi_plan_free(plan);
    rst_mpi_layout_free(from);
    rst_mpi_layout_free(to);
    rst_graph_free(graph);
    return info;
}

static rst_mpi_layout *pencils(tuple shape, int count, const rst_mpi_storage *storage) {
    return rst_mpi_pencils(MPI_COMM_SELF, RST_C128, shape.count, shape.at, count, NULL, NULL,
                           storage);
}

static void a_transpose_on_16384_processes_involves_one_row_of_them(void **state) {
    (void)state;
    suite.pretended_processes = 16384;
    tuple shape = TUPLE(4096, 4096, 4096);
    rst_mpi_plan_info info = info_of("x.transpose(0, 2, 1)", shape, pencils(shape, 2, NULL),
                                     pencils(shape, 2, NULL), 1 << 19);
    assert_int_equal(info.partners, 127);
    assert_int_equal(info.sends, 127);
    assert_int_equal(info.received_bytes, 127 << 19);
    assert_int_equal(info.copied_bytes, 1 << 19);
    assert_in_range(info.staging_bytes, 1, 8 << 19);
}

static void a_periodic_halo_has_one_message_for_each_of_26_neighbours(void **state) {
    (void)state;
    suite.pretended_processes = 16384;
    tuple shape = TUPLE(1024, 1024, 1024);
    rst_mpi_storage margins = {sizeof margins, NULL, (int64_t[]){1, 1, 1}, (int64_t[]){1, 1, 1}};
    rst_mpi_layout *inner = rst_mpi_pencils(MPI_COMM_SELF, RST_C128, 3, shape.at, 3, NULL,
                                            (int[]){32, 32, 16}, &margins);
    rst_mpi_plan_info info =
        info_of("pad(x, 1, 'wrap')", shape, inner, rst_mpi_with_halo(inner), 0);
    assert_int_equal(info.partners, 26);
    assert_int_equal(info.receives, 26);
    assert_int_equal(info.sent_bytes, 16 * (34 * 34 * 66 - 32 * 32 * 64));
}

static void shares_of_many_gigabytes_go_in_bounded_messages(void **state) {
    (void)state;
    suite.pretended_processes = 2;
    tuple shape = TUPLE((int64_t)1 << 32);
    rst_mpi_plan_info info =
        info_of("x[::-1]", shape, pencils(shape, 1, NULL), pencils(shape, 1, NULL), 1 << 22);
    assert_int_equal(info.sent_bytes, (uint64_t)16 << 31);
    assert_int_equal(info.sends, 1 << 13);
}

static void a_broadcast_element_travels_once(void **state) {
    (void)state;
    suite.pretended_processes = 2;
    rst_mpi_plan_info info =
        info_of("broadcast_to(x, (1000, 10))", TUPLE(10), pencils(TUPLE(10), 1, NULL),
                pencils(TUPLE(1000, 10), 1, NULL), 0);
    assert_int_equal(info.received_bytes, 5 * 16);
}

/* Apart, the blocks would fill a message for every 128 of them. */
static void thousands_of_small_blocks_make_one_message(void **state) {
    (void)state;
    suite.pretended_processes = 2;
    tuple shape = TUPLE(200, 200);
    rst_mpi_layout *cyclic[2];
    for (int k = 0; k < 2; k++)
        cyclic[k] = rst_mpi_block_cyclic(MPI_COMM_SELF, RST_C128, 2, shape.at,
                                         TUPLE(2 + k, 2 + k).at, (int[]){2 - k, 1 + k}, NULL);
    assert_int_equal(info_of("x", shape, cyclic[0], cyclic[1], 0).sends, 1);

    static char text[8 * 2000] = "take(x, [0";
    for (int k = 1, at = 10; k < 2000; k++)
        at += sprintf(text + at, k < 1999 ? ",%d" : ",%d])", k * k % 1999);
    shape = TUPLE(2000);
    assert_int_equal(
        info_of(text, shape, pencils(shape, 1, NULL), pencils(shape, 1, NULL), 0).sends, 1);
}

/* Box by box, these would be millions of transfers. */
static void block_cyclic_layouts_are_planned_by_their_periods(void **state) {
    (void)state;
    suite.pretended_processes = 4;
    tuple shape = TUPLE(4096, 4096);
    const int64_t blocks[][2] = {{1, 64}, {2, 64}, {64, 1}, {63, 64}, {7, 5}};
    for (size_t k = 0; k < COUNT_OF(blocks); k++) {
        rst_mpi_layout *cyclic[2];
        for (int side = 0; side < 2; side++)
            cyclic[side] = rst_mpi_block_cyclic(MPI_COMM_SELF, RST_C128, 2, shape.at,
                                                tuple_of(2, blocks[k][side]).at, NULL, NULL);
        size_t bytes = rst_mpi_layout_bytes(cyclic[1]);
        rst_mpi_plan_info info = info_of("x.T", shape, cyclic[0], cyclic[1], 1 << 26);
        assert_int_equal(info.received_bytes + info.copied_bytes, bytes);
        assert_int_equal(info.steps, 3 + 3 + 1);
    }
}

int test_layouts(void) {
    struct CMUnitTest tests[] = {
        cmocka_unit_test(earlier_slabs_are_longer_and_the_last_may_be_empty),
        cmocka_unit_test(block_cyclic_storage_is_that_of_scalapack),
        cmocka_unit_test(a_transpose_on_16384_processes_involves_one_row_of_them),
        cmocka_unit_test(a_periodic_halo_has_one_message_for_each_of_26_neighbours),
        cmocka_unit_test(shares_of_many_gigabytes_go_in_bounded_messages),
        cmocka_unit_test(thousands_of_small_blocks_make_one_message),
        cmocka_unit_test(block_cyclic_layouts_are_planned_by_their_periods),
        cmocka_unit_test(a_broadcast_element_travels_once),
    };
    for (size_t k = 0; k < COUNT_OF(tests); k++)
        tests[k].teardown_func = stop_pretending;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
