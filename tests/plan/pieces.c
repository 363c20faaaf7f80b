/* Cutting work into pieces: their shapes, and that they do together what the whole record does. */
#include "plan/pieces.h"
#include "oracle/interpreter.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void assert_steps(int64_t rows, int64_t columns, rsti_side from, int64_t bytes,
                         int64_t wanted_rows, int64_t wanted_columns) {
    rsti_side sides[] = {{.element_bytes = 4, .strides = {4 * columns, 4}}, from};
    rsti_pieces pieces = {.rank = 2, .extents = {rows, columns}};
    rsti_pieces_fit(&pieces, 2, sides, bytes);
    assert_int_equal(pieces.steps[0], wanted_rows);
    assert_int_equal(pieces.steps[1], wanted_columns);
}

static void pieces_keep_the_runs_long_on_every_side(void **state) {
    (void)state;
    enum { N = 1 << 14, MIB = 1 << 20 };
    assert_steps(N, N, (rsti_side){.element_bytes = 4, .strides = {-4 * N, 4}}, 4 * MIB, 64, N);
    assert_steps(N, N, (rsti_side){.element_bytes = 4, .strides = {4, 4 * N}}, 4 * MIB, 1024, 1024);
    /* A large source that repeats is read once, and a small one has no say. */
    assert_steps(4, 1 << 26, (rsti_side){.element_bytes = 4, .strides = {0, 4}}, 16 * MIB, 4, MIB);
    assert_steps(N, N, (rsti_side){.element_bytes = 4, .strides = {4, 0}}, 4 * MIB, 64, N);
    assert_steps(3, 5, (rsti_side){.element_bytes = 4, .strides = {4, 12}}, 1, 1, 1);
}

static void run_in_pieces(const rst_header *params, const rst_record *record, void **addresses) {
    rsti_side whole[RSTI_MOST_SIDES], sides[RSTI_MOST_SIDES];
    int count = rsti_sides_of(params, record, whole);
    assert_true(count >= 2);
    rsti_pieces pieces = {.rank = (int)((const rst_move *)record)->rank};
    for (int d = 0; d < pieces.rank; d++)
        pieces.extents[d] = rst_dims(record)[d].extent;
    rsti_pieces_fit(&pieces, count, whole, 50);
    void *blob = aligned_alloc(16, rsti_piece_blob_bytes(params, record));
    assert_non_null(blob);
    rsti_piece_blob_start(blob, params, record);
    addresses[RST_SLOT_PARAMS] = blob;
    for (int64_t k = 0; k < rsti_pieces_count(&pieces); k++) {
        int64_t start[RST_PARAMS_MAX_RANK], extents[RST_PARAMS_MAX_RANK];
        rsti_pieces_get(&pieces, k, start, extents);
        for (int i = 0; i < count; i++) {
            sides[i] = whole[i];
            rsti_side_advance(&sides[i], pieces.rank, start);
            assert_in_range(rsti_side_bytes(&sides[i], pieces.rank, extents), 0, 50);
        }
        rsti_piece_blob_set(blob, params, record, extents, sides);
        interpret(blob, addresses, NULL);
    }
    free(blob);
}

static void the_pieces_of_boxes_and_compute_records_give_the_whole(void **state) {
    (void)state;
    static const char *const texts[] = {
        "x.transpose(2, 0, 1)[::-1]", "pad(x[0], 2, constant_values=7)", "x[1, 2, 3]",
        "(x.T * 3 + x[:, :, 0].T).astype(float64)", "x[::-2] - arange(11)"};
    int32_t x[5 * 7 * 11];
    for (size_t k = 0; k < sizeof x / sizeof *x; k++)
        x[k] = (int32_t)k + 1;
    for (size_t t = 0; t < sizeof texts / sizeof *texts; t++) {
        rst_graph *graph = rst_graph_new();
        rst_input(graph, "x", RST_I32, 3, (int64_t[]){5, 7, 11}, NULL);
        rst_plan *plan;
        assert_int_equal(rst_plan_create(NULL, NULL, 1,
                                         &(rst_output){.expr = rst_parse(graph, texts[t])}, NULL,
                                         &plan),
                         RST_OK);
        const rst_header *params = rst_plan_get_info(plan)->params;
        int64_t wanted[sizeof x / sizeof *x] = {0}, got[sizeof x / sizeof *x] = {0};
        interpret(params, (void *[]){(void *)params, NULL, x, wanted}, NULL);
        for (rst_u32 k = 0; k < params->n_work; k++)
            run_in_pieces(params, rst_work(params, k), (void *[]){NULL, NULL, x, got});
        assert_memory_equal(got, wanted, sizeof got);
        rst_plan_release(plan);
        rst_graph_free(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_keep_the_runs_long_on_every_side),
        cmocka_unit_test(the_pieces_of_boxes_and_compute_records_give_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
