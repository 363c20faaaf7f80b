/* A fresh graph for each test, and assertions about its expressions. */
#ifndef TESTS_EXPR_GRAPHS_H
#define TESTS_EXPR_GRAPHS_H

#include "support/testing.h"

#define SHAPE(...)                                                                                 \
    (int)COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]) {                                       \
        __VA_ARGS__                                                                                \
    }
#define GRAPH_TEST(test) cmocka_unit_test_setup_teardown(test, open_graph, close_graph)

/* Has the inputs x, float32 of shape (2, 3, 4), and i, int32 of shape (5,). */
static rst_graph *graph;
static rst_expr *x, *i;

static inline int open_graph(void **state) {
    (void)state;
    graph = rst_graph_new();
    x = rst_input(graph, "x", RST_F32, SHAPE(2, 3, 4), NULL);
    i = rst_input(graph, "i", RST_I32, SHAPE(5), NULL);
    return rst_expr_status(x) || rst_expr_status(i);
}

static inline int close_graph(void **state) {
    (void)state;
    rst_graph_free(graph);
    return 0;
}

static inline void assert_shape(const rst_expr *expr, int rank, const int64_t *shape) {
    assert_ok(rst_expr_status(expr));
    assert_int_equal(rst_expr_rank(expr), rank);
    assert_memory_equal(rst_expr_shape(expr), shape, rank * sizeof *shape);
}

static inline void assert_refused(const rst_expr *expr, rst_status status, const char *words) {
    rst_status got = rst_expr_status(expr);
    if (got != status || !strstr(rst_last_error(), words))
        fail_msg("wanted %s with \"%s\", got %s: %s", rst_status_name(status), words,
                 rst_status_name(got), got ? rst_last_error() : "");
}

#endif
