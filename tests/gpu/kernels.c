/* The kernels' own edges, bit for bit against the CPU backend.
 * usage: kernels SELECTOR [PATTERN OF TESTS] */
#include "support/random.h"
#include "support/testing.h"

#include <math.h>
#include <stdio.h>

enum { MOST_BYTES = 1 << 19, MOST_INDICES = 1 << 15 };

static rst_queue *cpu, *gpu;
static random_state generator = {7};
static char x_data[MOST_BYTES], v_data[MOST_BYTES];
static int64_t i_data[MOST_INDICES];
static char *device_memory;
static uint64_t plan_flags;
static char *explained; /* the latest plan */

struct array {
    rst_dtype dtype;
    int rank;
    int64_t shape[6];
};

static rst_status run_on(rst_queue *queue, rst_expr *expr, char *const *addresses) {
    rst_plan *plan = NULL;
    rst_plan_options options = {.size = sizeof options, .flags = plan_flags};
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1, &(rst_output){.expr = expr},
                              &options, &plan));
    free(explained);
    assert_ok(rst_plan_explain(plan, RST_FORMAT_TEXT, &explained));
    rst_buffer buffers[4] = {{0}};
    for (size_t k = 0; k < COUNT_OF(buffers); k++)
        buffers[k].data = addresses[k];
    rst_arguments arguments = {sizeof arguments, COUNT_OF(buffers), buffers, 0, NULL};
    rst_status status = rst_run(queue, plan, &arguments);
    rst_plan_release(plan);
    return status;
}

/* Evaluates `text` over x, i and v on both, with the device's arrays `shift` bytes off their
 * alignment. Bytes past the result must stay as they were. */
static void compare(const char *text, struct array x, int64_t n_indices, size_t shift) {
    static char expected[MOST_BYTES], found[MOST_BYTES], message[512];
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", x.dtype, x.rank, x.shape, NULL);
    x.shape[0] = n_indices;
    rst_input(graph, "i", RST_I64, 1, x.shape, NULL);
    rst_input(graph, "v", x.dtype, x.rank, x.shape, NULL);
    rst_expr *expr = rst_parse(graph, text);

    memset(expected, 0x5a, sizeof expected);
    char *const on_host[] = {x_data, (char *)i_data, v_data, expected};
    const size_t sizes[] = {sizeof x_data, sizeof i_data, sizeof v_data, sizeof expected};
    char *on_device[COUNT_OF(on_host)];
    for (size_t k = 0; k < COUNT_OF(on_host); k++) {
        on_device[k] = device_memory + k * (MOST_BYTES + 64) + shift;
        assert_ok(rst_memcpy(gpu, on_device[k], on_host[k], sizes[k], 0, NULL, NULL));
    }
    assert_ok(rst_queue_wait(gpu));
    rst_status status = run_on(cpu, expr, on_host);
    snprintf(message, sizeof message, "%s", rst_last_error());
    assert_int_equal(run_on(gpu, expr, on_device), status);
    if (status != RST_OK) {
        assert_int_equal(status, RST_ERROR_INDEX);
        assert_string_equal(rst_last_error(), message);
    }
    assert_ok(rst_memcpy(gpu, found, on_device[3], sizeof found, 0, NULL, NULL));
    assert_ok(rst_queue_wait(gpu));
    rst_graph_free(graph);

    size_t same = memcmp(found, expected, sizeof found) ? 0 : sizeof found;
    while (same < sizeof found && found[same] == expected[same])
        same++;
    char name[RST_DTYPE_NAME_SIZE];
    if (same < sizeof found)
        fail_msg("%s of %s, shifted by %zu, differs at byte %zu", text,
                 rst_dtype_name(x.dtype, name), shift, same);
}

static int fill_at_random(void **state) {
    (void)state;
    random_bytes(&generator, x_data, sizeof x_data);
    random_bytes(&generator, v_data, sizeof v_data);
    return 0;
}

static void choose_indices(int64_t low, int64_t high) {
    for (size_t k = 0; k < MOST_INDICES; k++)
        i_data[k] = random_between(&generator, low, high);
}

static void tiles_of_every_width_and_edge_transpose(void **state) {
    (void)state;
    static const int64_t extents[] = {2, 3, 4, 8, 15, 16, 17, 32, 36, 64, 65, 128, 130, 272};
    static const int64_t widths[] = {1, 1, 2, 2, 3, 4, 4, 8, 12, 16};
    static const size_t shifts[] = {0, 0, 0, 0, 8, 4, 2, 1};
    for (int round = 0; round < 200; round++) {
        int64_t bytes = RANDOM_ITEM(&generator, widths);
        struct array x = {.dtype = RST_DTYPE(RST_KIND_OPAQUE, bytes)};
        for (int tries = (int)random_between(&generator, 2, 6); tries > 0; tries--) {
            int64_t extent = RANDOM_ITEM(&generator, extents);
            if (bytes * extent <= MOST_BYTES)
                bytes *= x.shape[x.rank++] = extent;
        }
        int64_t order[6] = {0};
        random_permutation(&generator, x.rank, order);
        char text[64];
        int used = sprintf(text, "x%s.transpose(", round % 5 ? "" : "[..., ::-1]");
        for (int d = 0; d < x.rank; d++)
            used += sprintf(text + used, "%d%c", (int)order[d], d + 1 < x.rank ? ',' : ')');
        compare(text, x, 1, RANDOM_ITEM(&generator, shifts));
    }
}

static void assert_ran(const char *kernel) {
    if (!strstr(explained, kernel))
        fail_msg("no %s in: %s", kernel, explained);
}

static void rows_of_every_length_offset_and_step_move_whole(void **state) {
    (void)state;
    static const int64_t widths[] = {1, 1, 1, 2, 2, 3, 4, 8};
    static const size_t shifts[] = {0, 0, 0, 8, 4, 2, 1, 3};
    static const char *const texts[] = {"x[:, %d:]",
                                        "x[:, %d:][:, ::-1]",
                                        "x[:, %d::3]",
                                        "x[i][:, %d:]",
                                        "broadcast_to(x[:, :1], (9, 3 + 11 * %d))",
                                        "concatenate([x[:, :%d], x[::-1], x[:, ::-2]], 1)"};
    choose_indices(0, 8);
    for (int round = 0; round < 300; round++) {
        struct array x = {RST_DTYPE(RST_KIND_OPAQUE, RANDOM_ITEM(&generator, widths)),
                          2,
                          {9, random_between(&generator, 6, 70)}};
        char text[64];
        snprintf(text, sizeof text, RANDOM_ITEM(&generator, texts),
                 (int)random_below(&generator, 5));
        compare(text, x, 5, RANDOM_ITEM(&generator, shifts));
    }
}

/* Large tiles get other layouts, and short rows that repeat or reverse go through tiles too. */
static void channels_that_move_reverse_or_repeat_pass_through_tiles(void **state) {
    (void)state;
    static const char *const texts[] = {"x.transpose(2, 0, 1)",
                                        "rot90(x)",
                                        "x[..., ::-1]",
                                        "x[::2, ::-1].repeat(2, 1)",
                                        "x[..., 1:].transpose(1, 2, 0)",
                                        "x.reshape(3, -1).T",
                                        "x.reshape(-1, 5, 4, 3).swapaxes(1, 3)"};
    for (size_t k = 0; k < 2 * COUNT_OF(texts); k++) {
        compare(texts[k / 2], (struct array){RST_U8, 3, {390, 446, 3}}, 1, k % 2);
        assert_ran("tile, ");
    }
    choose_indices(0, 49);
    compare("x[i].T", (struct array){RST_F16, 3, {50, 7, 3}}, 300, 0);
}

/* These two kernels pick the width of each access from its addresses. */
static void maps_and_scatters_take_elements_at_any_alignment(void **state) {
    (void)state;
    choose_indices(0, 34);
    for (int64_t bytes = 2; bytes <= 16; bytes *= 2) {
        for (size_t shift = 1; shift <= 16; shift *= 2) {
            struct array x = {RST_DTYPE(RST_KIND_OPAQUE, bytes), 2, {35, 17}};
            compare("x.T.reshape(-1, 17)[i].T.reshape(-1, 7)[i].T", x, 21, shift);
            assert_ran(strstr(explained, "map64") ? "map64" : "map32");
            x.shape[1] = 3;
            compare("at(x)[i].set(v)", x, 50, shift);
            assert_ran("assign, ");
        }
    }
}

static void a_fill_value_fills_whole_rows_of_any_element(void **state) {
    (void)state;
    choose_indices(-5, 25);
    const rst_dtype dtypes[] = {RST_U8, RST_I16, RST_F64, RST_C128};
    for (size_t k = 0; k < COUNT_OF(dtypes); k++)
        for (size_t shift = 1; shift <= 16; shift *= 4)
            compare("take(x, i, axis=0, mode='fill', fill_value=77)",
                    (struct array){dtypes[k], 2, {20, 48}}, 300, shift);
}

static void the_first_of_many_bad_indices_is_reported_and_nothing_moves(void **state) {
    (void)state;
    choose_indices(-50, 49);
    for (int64_t bad = MOST_INDICES - 1; bad > 0; bad /= 3) {
        i_data[bad] = 50 + bad;
        compare("take(x, i)", (struct array){RST_I32, 1, {50}}, MOST_INDICES, 0);
    }
}

static void repeated_places_give_the_serial_result(void **state) {
    (void)state;
    const char *const texts[] = {"at(x)[i].set(v)", "at(x)[i].add(v)", "at(x)[i].multiply(v)",
                                 "at(x)[i].min(v)", "at(x)[i].max(v)"};
    const struct array arrays[] = {{RST_I8, 1, {9000}}, {RST_U16, 2, {40, 24}},
                                   {RST_I32, 1, {3}},   {RST_U32, 2, {500, 3}},
                                   {RST_I64, 1, {700}}, {RST_I64 | RST_SWAPPED, 1, {700}}};
    for (size_t k = 0; k < COUNT_OF(arrays); k++) {
        choose_indices(0, arrays[k].shape[0] - 1);
        for (size_t op = 0; op < COUNT_OF(texts); op++)
            compare(texts[op], arrays[k], 3000, op == k % COUNT_OF(texts));
    }
}

static void overlapping_tiles_add_each_element_once(void **state) {
    (void)state;
    const rst_dtype dtypes[] = {RST_U8, RST_I16, RST_I32, RST_U64};
    for (size_t k = 0; k < 2 * COUNT_OF(dtypes); k++) {
        compare("at(x)[...].add(v.T)", (struct array){dtypes[k / 2], 2, {203, 203}}, 203, k % 2);
        assert_ran("1 through tiles");
    }
}

static void atomics_lose_no_update(void **state) {
    (void)state;
    choose_indices(0, 4);
    compare("at(x)[i].add(v)", (struct array){RST_I64, 1, {5}}, 2000, 0);
    const char *const texts[] = {"at(x)[i].add(v)", "at(x)[i].min(v)", "at(x)[i].max(v)",
                                 "at(x)[i].multiply(v)"};
    for (size_t at = 0; at < sizeof v_data; at += 4)
        v_data[at] |= 1; /* or the products would soon be 0 */
    for (size_t k = 0; k < 2 * COUNT_OF(texts); k++) {
        compare(texts[k / 2], (struct array){k % 2 ? RST_I32 : RST_U32, 1, {5}}, 500, 0);
        assert_ran("atomic32");
    }
}

static const rst_dtype floats[] = {RST_F16, RST_BF16, RST_F32, RST_F64, RST_C64, RST_C128};

static bool has_arithmetic(rst_dtype dtype) {
    return (dtype != RST_F64 && dtype != RST_C128) ||
           (rst_device_get_info(rst_queue_device(gpu))->aspects & RST_ASPECT_FP64);
}

/* Rewrites the top byte of each float, which has its sign and most of its exponent. */
static void set_top_bytes(rst_dtype dtype, int kept, int set) {
    size_t part = RST_DTYPE_SIZE(dtype) / (RST_DTYPE_KIND(dtype) == RST_KIND_COMPLEX ? 2 : 1);
    for (size_t at = part - 1; at < MOST_BYTES; at += part) {
        x_data[at] = (char)((x_data[at] & kept) | set);
        v_data[at] = (char)((v_data[at] & kept) | set);
    }
}

static void sums_and_products_round_once_and_keep_denormals(void **state) {
    for (size_t k = 0; k < COUNT_OF(floats); k++) {
        /* Tiny numbers, numbers near 1, and all below 2. Only float16 can then overflow. */
        const int masks[][2] = {{0x80, 0}, {0x80, 0x3f}, {0xbf, 0}, {0x83, 0x58}};
        size_t n_masks = COUNT_OF(masks) - (floats[k] != RST_F16);
        for (size_t m = 0; m < n_masks && has_arithmetic(floats[k]); m++) {
            fill_at_random(state);
            set_top_bytes(floats[k], masks[m][0], masks[m][1]);
            struct array x = {floats[k], 1, {30000}};
            compare("at(x)[:].add(v)", x, 30000, 0);
            compare("at(x)[:].multiply(v)", x, 30000, 0);
            assert_ran("compute");
            compare("at(x)[:4000].add(v)", x, 4000, 0);
            compare("at(x)[:4000].multiply(v)", x, 4000, 0);
            assert_ran("combine");
        }
    }
}

static void repeated_floats_combine_in_row_major_order(void **state) {
    for (size_t k = 0; k < COUNT_OF(floats); k++) {
        fill_at_random(state);
        set_top_bytes(floats[k], 0x81, 0x3c);
        for (int64_t bins = 1; bins < 1000 && has_arithmetic(floats[k]); bins *= 30) {
            choose_indices(0, bins - 1);
            compare("at(x)[i].add(v)", (struct array){floats[k], 1, {bins}}, 2100, 0);
            compare("at(x)[i].add(v)", (struct array){floats[k], 2, {bins, 17}}, 300, bins / 30);
        }
    }
}

#define A_MILLION_UPDATES "at(x)[tile(i, 33)].add(tile(v, 33))"

/* Whole numbers add up exactly in any order. */
static void any_order_loses_no_update(void **state) {
    (void)state;
    choose_indices(0, 2);
    for (size_t at = 0; at < MOST_BYTES; at += sizeof(float)) {
        memcpy(x_data + at, &(float){(float)random_below(&generator, 2)}, sizeof(float));
        memcpy(v_data + at, &(float){(float)random_below(&generator, 9)}, sizeof(float));
    }
    plan_flags = RST_PLAN_ANY_ORDER;
    compare("at(x)[i].add(v)", (struct array){RST_F32, 1, {3}}, 5000, 0);
    assert_ran("atomic32");
    choose_indices(1, 1);
    if (!getenv("RIGGED_DEVICE"))
        compare(A_MILLION_UPDATES, (struct array){RST_F32, 1, {3}}, MOST_INDICES, 0);
    plan_flags = 0;
}

static void a_million_updates_of_one_bin_keep_their_order(void **state) {
    if (getenv("RIGGED_DEVICE"))
        skip_because("a rigged device takes a few keys at a time");
    fill_at_random(state);
    set_top_bytes(RST_F32, 0x81, 0x3c);
    choose_indices(1, 1);
    compare(A_MILLION_UPDATES, (struct array){RST_F32, 1, {3}}, MOST_INDICES, 0);
}

static void float32_quotients_are_correctly_rounded(void **state) {
    /* Any numbers, numbers near 1, and tiny ones, over such numbers and over numbers near 1. */
    const int masks[][2] = {{0xff, 0}, {0x83, 0x3c}, {0x81, 0}};
    for (size_t m = 0; m < COUNT_OF(masks); m++) {
        fill_at_random(state);
        set_top_bytes(RST_F32, masks[m][0], masks[m][1]);
        struct array x = {RST_F32, 1, {MOST_BYTES / 4}};
        compare("y = x / v; where(y == y, y, 0)", x, MOST_BYTES / 4, 0);
        compare("y = x / 6; where(y == y, y, 0)", x, 1, 0);
    }
}

static void float64_scalars_round_once_without_float64_arithmetic(void **state) {
    (void)state;
    /* Ties, and numbers just past them, for each type; and the ends of their ranges. */
    const double numbers[] = {-0.0,
                              0x1p-1074,
                              0x1p-150,
                              0x1.0000000000001p-150,
                              0x1.8p-149,
                              0x1.fffffffp-127,
                              0x1.000001p0,
                              0x1.0000010000001p0,
                              -0x1.000003p0,
                              0x1.002p0,
                              0x1.0020000000001p0,
                              0x1.0100000000001p0,
                              0x1.ffdffffffffffp15,
                              0x1.fffffefffffffp127,
                              0x1.ffffffp127,
                              0x1p128,
                              -INFINITY};
    const char *const texts[] = {"x[0].astype('float32')", "x[0].astype('float16')",
                                 "x[0].astype('bfloat16')", "x[0].astype('float8_e5m2')"};
    for (size_t k = 0; k + 1 < COUNT_OF(numbers) * 2; k++) {
        memcpy(x_data, &numbers[k / 2], sizeof(double) * (1 + k % 2));
        if (k % 2) {
            compare("x[0].astype('complex64')", (struct array){RST_C128, 1, {1}}, 1, 0);
            assert_ran("compute64");
        }
        for (size_t t = 0; t < COUNT_OF(texts) && k % 2 == 0; t++) {
            compare(texts[t], (struct array){RST_F64, 1, {1}}, 1, 0);
            assert_ran("compute32");
        }
    }
}

static void minimum_and_maximum_pick_the_same_nan_and_the_same_zero(void **state) {
    choose_indices(0, 999);
    for (size_t k = 0; k < 4 && has_arithmetic(floats[k]); k++) {
        for (int zeros = 0; zeros < 2; zeros++) {
            fill_at_random(state);
            set_top_bytes(floats[k], 0x80, zeros ? 0 : 0x7f);
            for (size_t at = 0; zeros && at < MOST_BYTES; at++)
                if ((at + 1) % RST_DTYPE_SIZE(floats[k]) != 0)
                    x_data[at] = v_data[at] = 0;
            compare("at(x)[i].min(v)", (struct array){floats[k], 1, {1000}}, 20000, 0);
            compare("at(x)[i].max(v)", (struct array){floats[k], 1, {1000}}, 20000, 0);
        }
    }
}

static bool open_queue(const char *selector, rst_queue **queue) {
    rst_device *device = NULL;
    return rst_device_select(selector, &device) == RST_OK &&
           rst_queue_create(NULL, device, NULL, queue) == RST_OK;
}

int main(int argc, char **argv) {
    void *memory = NULL;
    if (!open_queue("cpu", &cpu) || !open_queue(argc > 1 ? argv[1] : "gpu", &gpu) ||
        rst_malloc(gpu, RST_MEMORY_DEVICE, 4 * (MOST_BYTES + 64), &memory) != RST_OK) {
        fprintf(stderr, "%s\n", rst_last_error());
        return 1;
    }
    device_memory = memory;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_of_every_width_and_edge_transpose),
        cmocka_unit_test(rows_of_every_length_offset_and_step_move_whole),
        cmocka_unit_test(channels_that_move_reverse_or_repeat_pass_through_tiles),
        cmocka_unit_test(maps_and_scatters_take_elements_at_any_alignment),
        cmocka_unit_test(a_fill_value_fills_whole_rows_of_any_element),
        cmocka_unit_test(the_first_of_many_bad_indices_is_reported_and_nothing_moves),
        cmocka_unit_test(repeated_places_give_the_serial_result),
        cmocka_unit_test(overlapping_tiles_add_each_element_once),
        cmocka_unit_test(atomics_lose_no_update),
        cmocka_unit_test(sums_and_products_round_once_and_keep_denormals),
        cmocka_unit_test(repeated_floats_combine_in_row_major_order),
        cmocka_unit_test(any_order_loses_no_update),
        cmocka_unit_test(a_million_updates_of_one_bin_keep_their_order),
        cmocka_unit_test(float32_quotients_are_correctly_rounded),
        cmocka_unit_test(float64_scalars_round_once_without_float64_arithmetic),
        cmocka_unit_test(minimum_and_maximum_pick_the_same_nan_and_the_same_zero),
    };
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    int failed = cmocka_run_group_tests(tests, fill_at_random, NULL);
    free(explained);
    rst_free(gpu, memory);
    rst_queue_release(gpu);
    rst_queue_release(cpu);
    return failed;
}
