/* The plan cache, the one-call functions' use of it, and rst_axpby(). */
#include "support/testing.h"

#include <complex.h>
#include <math.h>
#include <restride/cache.h>

static rst_cache_info totals(void) {
    rst_cache_info info = {.size = sizeof info};
    assert_ok(rst_cache_get_info(&info));
    return info;
}

static rst_queue *cpu_queue(void) {
    rst_device *cpu;
    rst_queue *queue;
    assert_ok(rst_device_select("cpu", &cpu));
    assert_ok(rst_queue_create(NULL, cpu, NULL, &queue));
    return queue;
}

static void a_call_is_planned_once_for_each_text_name_and_layout(void **state) {
    (void)state;
    int32_t x[4] = {1, 2, 3, 4}, y[4] = {5, 6, 7, 8}, out[4];
    const int64_t four = 4, backwards = -4;
    rst_array inputs[] = {{x, RST_I32, 1, &four, NULL}, {y, RST_I32, 1, &four, NULL}};
    rst_array to = {out, RST_I32, 1, &four, NULL};
    uint64_t before = totals().additions;
    for (int round = 0; round < 2; round++) {
        assert_ok(rst_evaluate(NULL, "x[::-1]", 2, (const char *[]){"x", "y"}, inputs, 1, &to));
        assert_int_equal(out[0], 4);
        assert_ok(rst_evaluate(NULL, "x[::-1]", 2, (const char *[]){"y", "x"}, inputs, 1, &to));
        assert_int_equal(out[0], 8);
        assert_ok(rst_copy(NULL, &to, inputs));
        assert_int_equal(out[0], 1);
        assert_ok(rst_copy(NULL, &to, &(rst_array){x + 3, RST_I32, 1, &four, &backwards}));
        assert_int_equal(out[0], 4);
    }
    assert_int_equal(totals().additions - before, 4);
    assert_ok(rst_evaluate(NULL, "x[::-1]", 2, (const char *[]){"x", "y"}, inputs, 1, inputs));
    assert_memory_equal(x, ((int32_t[]){4, 3, 2, 1}), sizeof x);
}

static void the_cache_is_bounded_and_a_queue_takes_its_plans_with_it(void **state) {
    (void)state;
    static char from[300], to[300];
    rst_cache_clear(NULL);
    rst_queue *queue = cpu_queue();
    for (int64_t n = 1; n <= 300; n++)
        assert_ok(rst_copy(queue, &(rst_array){to, RST_U8, 1, &n, NULL},
                           &(rst_array){from, RST_U8, 1, &n, NULL}));
    assert_int_equal(totals().plans, 256);
    rst_queue_release(queue);
    assert_int_equal(totals().plans + totals().bytes, 0);
}

static void an_entry_outlives_its_place_and_one_too_large_is_not_kept(void **state) {
    (void)state;
    static const char owner, other;
    rst_queue *queue = cpu_queue();
    rst_graph *graph = rst_graph_new();
    rst_output output = {.expr = rst_input(graph, NULL, RST_U8, 0, NULL, NULL)};
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1, &output, NULL, &plan));
    rst_cache_key key = {queue, &owner, "key", 3};
    const rst_cached *added, *large;
    assert_ok(rst_cache_add(&key, plan, "note", 5, &added));
    assert_null(rst_cache_find(&(rst_cache_key){queue, &other, "key", 3}));
    const rst_cached *found = rst_cache_find(&key);
    rst_cached_release(added);
    rst_cache_clear(queue);
    assert_ptr_equal(found->plan, plan);
    assert_string_equal(found->note, "note");
    rst_cached_release(found);

    char *note = calloc(1, 64 << 20);
    assert_ok(rst_cache_add(&key, plan, note, 64 << 20, &large));
    assert_null(rst_cache_find(&key));
    assert_int_equal(rst_cache_add(NULL, plan, NULL, 0, &added), RST_ERROR_VALUE);
    rst_cached_release(large);
    free(note);
    rst_plan_release(plan);
    rst_graph_free(graph);
    rst_queue_release(queue);
}

static void axpby_scales_adds_and_reads_no_b_when_beta_is_zero(void **state) {
    (void)state;
    int16_t a[2][3] = {{1, 2, 3}, {4, 5, 6}};
    float b[3][2] = {{NAN, NAN}, {NAN, NAN}, {NAN, NAN}};
    rst_array from = {a, RST_I16, 2, (int64_t[]){2, 3}, NULL};
    rst_array to = {b, RST_F32, 2, (int64_t[]){3, 2}, NULL};
    assert_ok(rst_axpby(NULL, &(float){0.5F}, &from, NULL, &(float){-0.0F}, &to, 0));
    assert_memory_equal(b, ((float[]){0.5F, 2, 1, 2.5F, 1.5F, 3}), sizeof b);
    assert_ok(rst_axpby(NULL, &(float){1}, &from, (int[]){1, 0}, &(float){2}, &to, 0));
    uint64_t before = totals().additions;
    assert_ok(rst_axpby(NULL, &(float){3}, &from, (int[]){1, 0}, &(float){-1}, &to, 0));
    assert_int_equal(totals().additions, before);
    assert_memory_equal(b, ((float[]){1, 4, 2, 5, 3, 6}), sizeof b);

    assert_int_equal(rst_axpby(NULL, b, &from, (int[]){0, 1}, b, &to, 0), RST_ERROR_VALUE);
    from.shape = (int64_t[]){2, 1};
    assert_int_equal(rst_axpby(NULL, b, &from, NULL, b, &to, 0), RST_ERROR_VALUE);
    assert_int_equal(rst_axpby(NULL, NULL, &from, NULL, b, &to, 0), RST_ERROR_VALUE);
    assert_int_equal(rst_axpby(NULL, b, &to, NULL, b, &to, 2), RST_ERROR_VALUE);
}

static void axpby_makes_a_matrix_hermitian_in_place(void **state) {
    (void)state;
    double complex m[2][2] = {{1 + I, 2 + 4 * I}, {6 + 2 * I, 3}}, half = 0.5;
    rst_array both = {m, RST_C128, 2, (int64_t[]){2, 2}, NULL};
    assert_ok(rst_axpby(NULL, &half, &both, NULL, &half, &both, RST_AXPBY_CONJ));
    assert_true(m[0][0] == 1 && m[0][1] == 4 + I && m[1][0] == 4 - I && m[1][1] == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_planned_once_for_each_text_name_and_layout),
        cmocka_unit_test(the_cache_is_bounded_and_a_queue_takes_its_plans_with_it),
        cmocka_unit_test(an_entry_outlives_its_place_and_one_too_large_is_not_kept),
        cmocka_unit_test(axpby_scales_adds_and_reads_no_b_when_beta_is_zero),
        cmocka_unit_test(axpby_makes_a_matrix_hermitian_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
