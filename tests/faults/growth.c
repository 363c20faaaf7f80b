/* Planning a long chain takes no deep recursion, even if each step uses the one before twice. Done
 * the obvious way, 60 such steps would never end. */
#include "support/testing.h"

#include <pthread.h>
#include <stdio.h>

/* As docs/limits.md promises. Sanitizers make frames several times larger. */
enum { STACK_BYTES = UNDER_SANITIZER ? 4 << 20 : 512 << 10, LENGTH = 7 };

/* Each rolls its operand by one place. So does indexing by i. */
static const char *const steps[] = {
    "roll(%1$s, 1)",
    "%1$s[i]",
    "concatenate([%1$s[6:], %1$s[:6]])",
    "concatenate([%1$s, %1$s])[6:13]",
    "take(concatenate([%1$s, %1$s]), i)",
    "stack([%1$s[::-1], %1$s], 1).ravel()[1::2][i]",
    "pad(%1$s, (1, 0), constant_values=%1$s[6])[:7]",
    "at(%1$s)[:].set(roll(%1$s, 1))",
    "at(%1$s[i])[i].max(%1$s[i][i])",
    "take(x, %1$s)[i]",
};

typedef struct chain {
    const char *step;
    int length;
    int64_t result[LENGTH];
    char failure[512];
} chain;

static void *evaluate(void *argument) {
    chain *c = argument;
    int64_t x[LENGTH] = {0, 1, 2, 3, 4, 5, 6}, i[LENGTH] = {6, 0, 1, 2, 3, 4, 5};
    char name[16] = "x", text[128], *words = NULL;
    rst_graph *graph = rst_graph_new();
    rst_output output = {.expr = rst_input(graph, "x", RST_I64, 1, (int64_t[]){LENGTH}, NULL)};
    rst_input(graph, "i", RST_I64, 1, (int64_t[]){LENGTH}, NULL);
    for (int k = 0; k < c->length; k++) {
        (void)snprintf(text, sizeof text, c->step, name);
        (void)snprintf(name, sizeof name, "x%d", k);
        output.expr = rst_define(rst_parse(graph, text), name);
    }
    rst_buffer buffers[] = {{.data = x}, {.data = i}, {.data = c->result}};
    rst_device *cpu;
    rst_queue *queue = NULL;
    rst_plan *plan = NULL;
    if (rst_device_select("cpu", &cpu) || rst_queue_create(NULL, cpu, NULL, &queue) ||
        rst_expr_view(output.expr, &(rst_view){.size = sizeof(rst_view)}) ||
        rst_plan_create(NULL, cpu, 1, &output, NULL, &plan) ||
        rst_plan_explain(plan, RST_FORMAT_TEXT, &words) ||
        rst_run(queue, plan, &(rst_arguments){sizeof(rst_arguments), 3, buffers, 0, NULL}))
        (void)snprintf(c->failure, sizeof c->failure, "%s", rst_last_error());
    free(words);
    rst_plan_release(plan);
    rst_queue_release(queue);
    rst_graph_free(graph);
    return NULL;
}

static void check_chains_of(int length) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    assert_int_equal(pthread_attr_setstacksize(&small, STACK_BYTES), 0);
    for (size_t k = 0; k < COUNT_OF(steps); k++) {
        chain c = {.step = steps[k], .length = length};
        pthread_t thread;

        assert_int_equal(pthread_create(&thread, &small, evaluate, &c), 0);
        pthread_join(thread, NULL);
        for (int at = 0; at < LENGTH; at++)
            if (*c.failure || (c.result[at] + length) % LENGTH != at)
                fail_msg("%s: %s", c.step, *c.failure ? c.failure : "an element is wrong");
    }
    pthread_attr_destroy(&small);
}

static void a_part_reused_sixty_times_over_is_planned_and_run(void **state) {
    (void)state;
    check_chains_of(60);
}

static void a_chain_of_two_thousand_steps_fits_a_small_stack(void **state) {
    (void)state;
    check_chains_of(2000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_part_reused_sixty_times_over_is_planned_and_run),
        cmocka_unit_test(a_chain_of_two_thousand_steps_fits_a_small_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
