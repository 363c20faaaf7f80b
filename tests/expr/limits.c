/* Extremes of integers, rank, text and graph size give the right answer or a clear refusal. */
#include "expr/graphs.h"

#include <stdio.h>

static void extreme_integers_give_the_right_shape(void **state) {
    (void)state;
    rst_expr *huge = rst_input(graph, NULL, RST_U8, SHAPE(INT64_MAX), (int64_t[]){0});
    assert_shape(rst_slice(huge, 0, INT64_MAX, INT64_MIN + 1, INT64_MIN + 1), SHAPE(1));
    assert_shape(rst_slice(huge, 0, RST_NONE, RST_NONE, -2), SHAPE(INT64_C(1) << 62));
    assert_shape(rst_roll(huge, SHAPE(INT64_MIN, INT64_MAX - 1), (int[]){0, 0}), SHAPE(INT64_MAX));
    assert_shape(rst_diagonal(x, INT64_MIN, 0, 1), SHAPE(4, 0));
    assert_shape(rst_diagonal(x, INT64_MAX, 0, 1), SHAPE(4, 0));
    assert_shape(rst_rot90(x, INT64_MIN + 1, 0, 1), SHAPE(3, 2, 4));
    assert_shape(rst_tile(rst_slice(i, 0, 0, 0, 1), SHAPE(INT64_MAX)), SHAPE(0));
    assert_refused(rst_index(huge, 0, INT64_MIN), RST_ERROR_INDEX, "-9223372036854775808");
    rst_expr *parts[2];
    assert_ok(rst_split(i, 0, 2, (int64_t[]){INT64_MIN}, parts));
    assert_shape(parts[0], SHAPE(0));
    assert_shape(parts[1], SHAPE(5));
}

static void sizes_that_overflow_are_refused(void **state) {
    (void)state;
    rst_input(graph, "h", RST_U8, SHAPE(INT64_MAX), (int64_t[]){0});
    static const char *const texts[] = {
        "tile(h, 2)",
        "tile(h, (2, 1))",
        "h.repeat(2)",
        "pad(h, 1)",
        "pad(h, 1, 'edge')",
        "pad(h[9:], 1, 'reflect')",
        "concatenate([h, h])",
        "stack([h, h])",
        "take(h[None], [0, 0], 0)",
        "sliding_window_view(h, 0)",
        "sliding_window_view(h, 9)",
        "rearrange(h, 'a -> (a 2)')",
        "broadcast_to(x, (0, 4611686018427387904, 2, 3, 4))",
        "x.reshape(4294967296, 4294967296)",
        "x.repeat([9223372036854775807, 1], 0)",
        "oindex(i, 'wrap')[seq(2, 9223372036854775807, 2)]",
        "roll(x, 9223372036854775808)",
    };
    for (size_t k = 0; k < COUNT_OF(texts); k++)
        assert_refused(rst_parse(graph, texts[k]), RST_ERROR_LIMIT, "overflow");
    assert_refused(rst_input(graph, NULL, RST_U8, SHAPE(3), (int64_t[]){INT64_MIN}),
                   RST_ERROR_LIMIT, "overflow");
    assert_refused(rst_parse(graph, "x[0x400000000000000000 * 0x400000000000000000]"),
                   RST_ERROR_LIMIT, "126 bits");
    assert_refused(rst_parse(graph, "x[999999999999999999999999999999999999999999]"),
                   RST_ERROR_LIMIT, "126 bits");
    assert_refused(rst_parse(graph, "split(i[:0], 1000000000000)"), RST_ERROR_LIMIT, "parts");
    rst_input(graph, "s", RST_DTYPE(RST_KIND_BYTES, 1 << 28), SHAPE(3), NULL);
    assert_refused(rst_parse(graph, "assign(s, s, ['', '', ''])"), RST_ERROR_LIMIT, "512 MiB");
}

static void only_a_result_is_held_to_the_highest_rank(void **state) {
    (void)state;
    int64_t twos[RST_MAX_RANK], shape[RST_MAX_RANK], repeats[RST_MAX_RANK];
    for (int d = 0; d < RST_MAX_RANK; d++) {
        twos[d] = 2;
        repeats[d] = 1 + d % 2;
        shape[d] = 2 * repeats[d];
    }
    rst_expr *full = rst_input(graph, "full", RST_U8, RST_MAX_RANK, twos, NULL);
    assert_shape(rst_tile(full, RST_MAX_RANK, repeats), RST_MAX_RANK, shape);
    twos[7] = 6;
    assert_shape(rst_repeat(full, 7, 1, (int64_t[]){3}), RST_MAX_RANK, twos);
    assert_int_equal(rst_expr_rank(rst_parse(graph, "full[None, 0, i]")), RST_MAX_RANK);
    static const char *const texts[] = {
        "full[None]",
        "expand_dims(full, 0)",
        "stack([full])",
        "take(full, [[0]], 0)",
        "full[[[0]]]",
        "gather_nd(full, [[[0]]])",
        "sliding_window_view(full, 1, 0)",
        "rearrange(full, '... -> ... 1')",
    };
    for (size_t k = 0; k < COUNT_OF(texts); k++)
        assert_refused(rst_parse(graph, texts[k]), RST_ERROR_LIMIT, "limit of 32");
}

/* x, between `count` of each. */
static rst_expr *parse_repeated(const char *before, const char *after, size_t count) {
    char *text = test_malloc(count * (strlen(before) + strlen(after)) + 2);
    char *end = text;
    for (size_t k = 0; k < count; k++)
        end = stpcpy(end, before);
    end = stpcpy(end, "x");
    for (size_t k = 0; k < count; k++)
        end = stpcpy(end, after);
    rst_expr *result = rst_parse(graph, text);
    test_free(text);
    return result;
}

static void text_may_be_long_but_not_deep(void **state) {
    (void)state;
    assert_shape(parse_repeated("flip(", ")", 200), SHAPE(2, 3, 4));
    assert_refused(parse_repeated("(", ")", 201), RST_ERROR_LIMIT, "limit of 200");
    assert_refused(parse_repeated("x[", "", 100000), RST_ERROR_LIMIT, "limit of 200");
    assert_shape(parse_repeated("-", "", 100000), SHAPE(2, 3, 4));
    assert_shape(parse_repeated("", ".T", 50001), SHAPE(4, 3, 2));
    assert_shape(parse_repeated("", "    ", (1 << 20) - 1), SHAPE(2, 3, 4));
    assert_refused(parse_repeated("", "    ", 1 << 20), RST_ERROR_LIMIT, "4194304 bytes");
}

static void a_graph_holds_a_million_nodes_in_one_chain(void **state) {
    (void)state;
    rst_expr *view = i;
    for (int k = 0; k < (1 << 20) - 3; k++)
        view = rst_flip(view, 0, NULL);
    assert_shape(rst_assign(i, view, i, RST_OP_SET), SHAPE(5));
    assert_refused(rst_flip(view, 0, NULL), RST_ERROR_LIMIT, "1048576 nodes");
}

static void a_part_reused_sixty_times_over_is_visited_once(void **state) {
    (void)state;
    rst_expr *view = i;
    for (int k = 0; k < 60; k++)
        view = rst_slice(rst_concatenate(2, (rst_expr *[]){view, view}, 0), 0, 1, 6, 1);
    assert_shape(rst_assign(i, view, i, RST_OP_ADD), SHAPE(5));
}

static void ten_thousand_inputs_are_found_by_name(void **state) {
    (void)state;
    enum { INPUTS = 10000 };
    static char text[INPUTS * 8];
    char *end = stpcpy(text, "concatenate([");
    for (int k = 0; k < INPUTS; k++) {
        char name[16];
        (void)snprintf(name, sizeof name, "p%d", k);
        rst_input(graph, name, RST_U8, SHAPE(k), NULL);
        end = stpcpy(stpcpy(end, name), ",");
    }
    stpcpy(end, "])");
    assert_shape(rst_parse(graph, text), SHAPE(INPUTS * (INPUTS - 1) / 2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(extreme_integers_give_the_right_shape),
        GRAPH_TEST(sizes_that_overflow_are_refused),
        GRAPH_TEST(only_a_result_is_held_to_the_highest_rank),
        GRAPH_TEST(text_may_be_long_but_not_deep),
        GRAPH_TEST(a_graph_holds_a_million_nodes_in_one_chain),
        GRAPH_TEST(a_part_reused_sixty_times_over_is_visited_once),
        GRAPH_TEST(ten_thousand_inputs_are_found_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
