/* Every operation that takes integers, on every choice of extreme ones, gives the right elements
 * or an error. What is right is worked out here in 128 bits. An argument names another device than
 * the CPU. */
#include "support/testing.h"

#include <inttypes.h>
#include <stdbool.h>

__extension__ typedef __int128 wide;

/* Element k of the operand is k % PERIOD + 1. The period divides INT64_MAX, and no power of 2. */
enum { PERIOD = 127, SAMPLES = 6, FILLED = -1, INVALID = -1 };

#define POWER(k) (INT64_C(1) << (k))

static const int64_t lengths[] = {PERIOD, PERIOD *POWER(25), PERIOD *POWER(55), INT64_MAX};
static const int64_t extremes[] = {
    INT64_MIN, INT64_MIN + 1, -POWER(62), -POWER(32) - 1, -3,       -1, 0, 1, 2, POWER(31),
    POWER(32), POWER(62) - 1, POWER(62),  INT64_MAX - 1,  INT64_MAX};

/* An operation on an operand of length n, with its integers. */
typedef struct use {
    int64_t n, a, b, c;
    int mode;
} use;

static wide modulo(wide k, wide n) {
    return (k % n + n) % n;
}

static wide clamp(wide k, wide low, wide high) {
    return k < low ? low : k > high ? high : k;
}

static wide bound(int64_t given, wide n, wide step, wide otherwise) {
    wide k = given < 0 ? given + n : given;
    return given == RST_NONE ? otherwise : clamp(k, step < 0 ? -1 : 0, step < 0 ? n - 1 : n);
}

/* Each model gives the result's length, and sets `*from` to the source of its element k. */
static wide slice_model(use u, wide k, wide *from) {
    wide step = u.c == RST_NONE ? 1 : u.c;
    wide start = bound(u.a, u.n, step, step < 0 ? u.n - 1 : 0);
    wide stop = bound(u.b, u.n, step, step < 0 ? -1 : u.n);
    *from = start + k * step;
    return step ? clamp((stop - start + step + (step < 0 ? 1 : -1)) / step, 0, u.n) : INVALID;
}

static rst_expr *slice(rst_graph *graph, rst_expr *x, use u) {
    (void)graph;
    return rst_slice(x, 0, u.a, u.b, u.c);
}

static wide roll_model(use u, wide k, wide *from) {
    *from = modulo(k - u.a - u.b, u.n);
    return u.n;
}

static rst_expr *roll(rst_graph *graph, rst_expr *x, use u) {
    (void)graph;
    return u.mode ? rst_roll(rst_roll(x, 1, &u.a, NULL), 1, &u.b, NULL)
                  : rst_roll(x, 2, (int64_t[]){u.a, u.b}, (int[]){0, 0});
}

static wide pad_model(use u, wide k, wide *from) {
    wide n = u.n, at = k - u.a, reflected = modulo(at, 2 * n - 2), mirrored = modulo(at, 2 * n);
    const wide sources[] = {[RST_PAD_CONSTANT] = at >= 0 && at < n ? at : FILLED,
                            [RST_PAD_EDGE] = clamp(at, 0, n - 1),
                            [RST_PAD_REFLECT] = reflected < n ? reflected : 2 * n - 2 - reflected,
                            [RST_PAD_SYMMETRIC] = mirrored < n ? mirrored : 2 * n - 1 - mirrored,
                            [RST_PAD_WRAP] = modulo(at, n)};
    *from = sources[u.mode];
    return u.a < 0 || u.b < 0 ? INVALID : n + u.a + u.b;
}

static rst_expr *pad(rst_graph *graph, rst_expr *x, use u) {
    (void)graph;
    return rst_pad(x, &u.a, &u.b, (rst_pad_mode)u.mode, NULL);
}

static wide repeat_model(use u, wide k, wide *from) {
    *from = u.mode && u.a ? k / u.a : k % u.n;
    return u.a < 0 ? INVALID : (wide)u.n * u.a;
}

static rst_expr *repeat(rst_graph *graph, rst_expr *x, use u) {
    (void)graph;
    return u.mode ? rst_repeat(x, 0, 1, &u.a) : rst_tile(x, 1, &u.a);
}

/* The last window, or the first element of each. */
static wide windows_model(use u, wide k, wide *from) {
    *from = u.mode ? (wide)u.n - u.a + k : k;
    return u.a < 0 + !u.mode || u.a > u.n ? INVALID : u.mode ? u.a : (wide)u.n - u.a + 1;
}

static rst_expr *windows(rst_graph *graph, rst_expr *x, use u) {
    (void)graph;
    return rst_index(rst_windows(x, 1, &u.a, NULL), !u.mode, u.mode ? -1 : 0);
}

/* Of a matrix whose rows are periods. */
static wide diagonal_model(use u, wide k, wide *from) {
    wide row = u.a < 0 ? -(wide)u.a : 0, column = u.a > 0 ? u.a : 0, rows = u.n / PERIOD - row;
    *from = column + k;
    return clamp(PERIOD - column, 0, rows < 0 ? 0 : rows);
}

static rst_expr *diagonal(rst_graph *graph, rst_expr *x, use u) {
    (void)graph;
    return rst_diagonal(rst_reshape(x, 2, (int64_t[]){-1, PERIOD}), u.a, 0, 1);
}

static bool lands(use u, wide index, wide *from) {
    wide n = u.n;
    bool inside = index >= 0 && index < n;
    const wide sources[] = {[RST_MODE_RAISE] = modulo(index, n),
                            [RST_MODE_WRAP] = modulo(index, n),
                            [RST_MODE_CLIP] = clamp(index, 0, n - 1),
                            [RST_MODE_FILL] = FILLED,
                            [RST_MODE_TRIM] = index < 0 ? (-index - 1) % n : n - 1 - index % n};
    *from = inside ? index : sources[u.mode];
    return u.mode != RST_MODE_RAISE || (index >= -n && index < n);
}

static wide take_model(use u, wide k, wide *from) {
    bool valid = lands(u, u.a, from) && lands(u, u.b, from);
    lands(u, k == 1 ? u.b : u.a, from);
    return valid ? 3 : INVALID;
}

static rst_expr *take(rst_graph *graph, rst_expr *x, use u) {
    rst_expr *indices = rst_constant(graph, RST_I64, 1, (int64_t[]){3}, (int64_t[]){u.a, u.b, u.a});
    return rst_take(x, indices, 0, (rst_mode)u.mode, NULL);
}

/* The same with indices that planning cannot see. */
static rst_expr *take_input(rst_graph *graph, rst_expr *x, use u) {
    return rst_take(x, rst_parse(graph, "i"), 0, (rst_mode)u.mode, NULL);
}

static wide sequence_model(use u, wide k, wide *from) {
    bool valid = lands(u, u.a, from) && lands(u, u.a + (wide)u.b * ((wide)u.c - 1), from);
    lands(u, u.a + u.b * k, from);
    return u.c <= 0 ? 0 : valid ? u.c : INVALID;
}

static rst_expr *sequence(rst_graph *graph, rst_expr *x, use u) {
    (void)graph;
    rst_key key = {.kind = RST_KEY_SEQUENCE, .start = u.a, .step = u.b, .count = u.c};
    return rst_oindex(x, 1, &key, (rst_mode)u.mode, NULL);
}

typedef struct operation {
    const char *name;
    rst_expr *(*build)(rst_graph *graph, rst_expr *x, use u);
    wide (*model)(use u, wide k, wide *from);
    int n_integers, n_modes;
} operation;

static rst_queue *queue;

/* Works out `count` elements of the result, `step` apart. */
static rst_status sample(const operation *op, use u, int64_t first, int64_t step, int64_t count,
                         int64_t *length, uint8_t *elements) {
    uint8_t period[PERIOD];
    for (int k = 0; k < PERIOD; k++)
        period[k] = k + 1;
    int64_t indices[] = {u.a, u.b, u.a}, shape[] = {u.n / PERIOD, PERIOD};
    rst_graph *graph = rst_graph_new();
    rst_expr *rows = rst_input(graph, NULL, RST_U8, 2, shape, (int64_t[]){0, 1});
    rst_input(graph, "i", RST_I64, 1, (int64_t[]){3}, NULL);
    rst_expr *result = op->build(graph, rst_reshape(rows, 1, &u.n), u);
    *length = rst_expr_shape(result) ? *rst_expr_shape(result) : INVALID;
    rst_output output = {
        .expr = rst_slice(rst_slice(result, 0, first, RST_NONE, step), 0, 0, count, 1)};
    rst_buffer buffers[] = {{period, PERIOD, NULL}, {.data = indices}, {elements, SAMPLES, NULL}};
    rst_plan *plan;
    rst_status status = rst_plan_create(NULL, rst_queue_device(queue), 1, &output, NULL, &plan);
    if (status == RST_OK)
        status = rst_run(queue, plan, &(rst_arguments){sizeof(rst_arguments), 3, buffers, 0, NULL});
    rst_plan_release(plan);
    rst_graph_free(graph);
    return status;
}

static void require(bool holds, const operation *op, use u, const char *what) {
    if (!holds)
        fail_msg("%s(%" PRId64 ", %" PRId64 ", %" PRId64 ") in mode %d, on length %" PRId64 ": %s",
                 op->name, u.a, u.b, u.c, u.mode, u.n, what);
}

/* Looks at the start, at the end, and all along. False if a valid use was refused as too large. */
static bool check(const operation *op, use u) {
    wide from, length = op->model(u, 0, &from);
    int64_t got, count = (int64_t)clamp(length, 0, SAMPLES);
    uint8_t elements[SAMPLES];
    if (length == INVALID || length > INT64_MAX) {
        require(sample(op, u, 0, 1, SAMPLES, &got, elements) != RST_OK, op, u, "it was accepted");
        return true;
    }
    const int64_t firsts[] = {0, (int64_t)length - count, 0};
    const int64_t steps[] = {1, 1, (int64_t)length / SAMPLES};
    for (int way = 0; way < (length > SAMPLES ? 3 : 1); way++) {
        rst_status status = sample(op, u, firsts[way], steps[way], count, &got, elements);
        if (status == RST_ERROR_LIMIT)
            return false;
        require(status == RST_OK, op, u, rst_last_error());
        require(got == length, op, u, "the length is wrong");
        for (int k = 0; k < count; k++) {
            op->model(u, firsts[way] + (wide)k * steps[way], &from);
            require(elements[k] == (from == FILLED ? 0 : from % PERIOD + 1), op, u,
                    "an element is wrong");
        }
    }
    return true;
}

static void extremes_give_the_right_elements_or_an_error(void **state) {
    const operation *op = *state;
    const size_t choices = COUNT_OF(extremes);
    size_t total = COUNT_OF(lengths) * op->n_modes, refused = 0;
    for (int k = 0; k < op->n_integers; k++)
        total *= choices;
    for (size_t number = 0; number < total; number++) {
        size_t rest = number / COUNT_OF(lengths) / op->n_modes;
        use u = {lengths[number % COUNT_OF(lengths)], extremes[rest % choices],
                 extremes[rest / choices % choices], extremes[rest / choices / choices],
                 (int)(number / COUNT_OF(lengths) % op->n_modes)};
        refused += !check(op, u);
    }
    print_message("%zu of %zu uses were refused as too large\n", refused, total);
    assert_true(refused < total / 3);
}

int main(int argc, char **argv) {
    static operation operations[] = {
        {"slice", slice, slice_model, 3, 1},
        {"roll", roll, roll_model, 2, 2},
        {"pad", pad, pad_model, 2, 5},
        {"tile and repeat", repeat, repeat_model, 1, 2},
        {"windows", windows, windows_model, 1, 2},
        {"diagonal", diagonal, diagonal_model, 1, 1},
        {"take with constants", take, take_model, 2, 5},
        {"take with an input", take_input, take_model, 2, 5},
        {"seq", sequence, sequence_model, 3, 5},
    };
    struct CMUnitTest tests[COUNT_OF(operations)];
    for (size_t k = 0; k < COUNT_OF(operations); k++)
        tests[k] =
            (struct CMUnitTest){operations[k].name, extremes_give_the_right_elements_or_an_error,
                                NULL, NULL, &operations[k]};
    rst_device *device;
    if (rst_device_select(argc > 1 ? argv[1] : "cpu", &device) != RST_OK ||
        rst_queue_create(NULL, device, NULL, &queue) != RST_OK) {
        print_error("%s\n", rst_last_error());
        return 1;
    }
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rst_queue_release(queue);
    return failed;
}
