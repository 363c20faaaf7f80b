/* No extent or stride lets a plan leave its buffers. */
#include "support/guarded.h"
#include "support/random.h"
#include "support/testing.h"

__extension__ typedef __int128 wide;

enum { RANK = 3, WIDTH = 2, ROOM = 4096 };

static rst_queue *queue;

typedef struct layout {
    int64_t shape[RANK], strides[RANK];
    wide count, low, high; /* the bytes that it spans, from its first element */
} layout;

static layout random_layout(random_state *random) {
    static const int64_t extremes[] = {INT64_MIN,         INT64_MIN + 1,    -(INT64_C(1) << 62),
                                       INT64_C(1) << 32,  INT64_C(1) << 46, -(INT64_C(1) << 47),
                                       INT64_C(1) << 62,  INT64_MAX / 2,    INT64_MAX - 1,
                                       INT64_MAX / 3 + 1, INT64_MAX};
    layout l = {.count = 1, .high = WIDTH};
    for (int d = 0; d < RANK; d++) {
        bool vast = random_one_in(random, 16) && l.count < 100;
        l.shape[d] = vast ? RANDOM_ITEM(random, extremes) : random_between(random, 1, 4);
        l.shape[d] *= !random_one_in(random, 32);
        l.strides[d] = random_one_in(random, 6) ? RANDOM_ITEM(random, extremes)
                                                : random_between(random, -99, 99);
        l.shape[d] = l.count < 0 && vast ? 1 : l.shape[d];
        wide reach = ((wide)l.shape[d] - 1) * l.strides[d];
        *(reach < 0 ? &l.low : &l.high) += reach;
        l.count *= l.shape[d];
    }
    return l;
}

static rst_status run(rst_plan *plan, rst_buffer from, rst_buffer to) {
    return rst_run(queue, plan,
                   &(rst_arguments){sizeof(rst_arguments), 2, (rst_buffer[]){from, to}, 0, NULL});
}

/* Copies between the layout and a dense array, in the direction given. */
static rst_plan *plan_copy(const layout *l, bool is_output) {
    rst_graph *graph = rst_graph_new();
    rst_output output = {
        .expr = rst_input(graph, "x", RST_U16, RANK, l->shape, is_output ? NULL : l->strides),
        .strides = is_output ? l->strides : NULL};
    rst_plan *plan;
    rst_status status = rst_plan_create(NULL, rst_queue_device(queue), 1, &output, NULL, &plan);
    assert_true(status == RST_OK || status == RST_ERROR_LIMIT || status == RST_ERROR_VALUE);
    rst_graph_free(graph);
    return plan;
}

static void check_fit(rst_plan *plan, const layout *l, bool is_output, random_state *random) {
    size_t bytes = l->high - l->low;
    char *base = guarded_alloc(bytes, (guarded_side)random_below(random, 2)),
         *data = base - (int64_t)l->low;
    char dense[ROOM];
    random_bytes(random, is_output ? dense : base, is_output ? sizeof dense : bytes);
    const rst_buffer sizes[] = {
        {data, bytes, base}, {data, bytes - 1, base}, {data, bytes, base + 1}};
    for (size_t k = 0; k < COUNT_OF(sizes); k++) {
        rst_buffer other = {dense, sizeof dense, NULL};
        rst_status status = is_output ? run(plan, other, sizes[k]) : run(plan, sizes[k], other);
        assert_int_equal(status, k ? RST_ERROR_VALUE : RST_OK);
    }
    for (int64_t k = 0; k < l->count; k++) {
        int64_t offset = 0, rest = k;
        for (int d = RANK - 1; d >= 0; rest /= l->shape[d--])
            offset += rest % l->shape[d] * l->strides[d];
        assert_memory_equal(data + offset, dense + k * WIDTH, WIDTH);
    }
    guarded_free(base, bytes);
}

static void a_buffer_must_hold_its_layout_to_the_byte(void **state) {
    (void)state;
    random_state random = {8};
    int n_fitting = 0, n_vast = 0;
    for (int round = 0; round < 6000; round++) {
        layout l = random_layout(&random);
        bool is_output = round % 2;
        rst_plan *plan = plan_copy(&l, is_output);
        if (!plan)
            continue;
        char x[ROOM], y[ROOM];
        rst_buffer from = {x + ROOM / 2, ROOM, x}, to = {y + ROOM / 2, ROOM, y};
        if (l.count == 0) {
            assert_ok(run(plan, (rst_buffer){0}, (rst_buffer){0}));
        } else if (l.high - l.low > ROOM || l.count * WIDTH > ROOM) {
            assert_int_equal(run(plan, from, to), RST_ERROR_VALUE);
            n_vast++;
        } else {
            check_fit(plan, &l, is_output, &random);
            n_fitting++;
        }
        rst_plan_release(plan);
    }
    assert_true(n_fitting > 1000 && n_vast > 100);
}

int main(void) {
    rst_device *cpu;
    if (rst_device_select("cpu", &cpu) || rst_queue_create(NULL, cpu, NULL, &queue))
        return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_buffer_must_hold_its_layout_to_the_byte)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rst_queue_release(queue);
    return failed;
}
