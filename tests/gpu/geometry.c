/* The launches that plans become, for devices and arrays that need not exist. */
#include "gpu/shape.h"
#include "support/testing.h"

#include <stdio.h>

static char message[256];
static long allocations_left = -1;
static long live_allocations;

static rst_status record_failure(rst_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

static void *counted_allocate(size_t count, size_t size) {
    if (allocations_left-- == 0)
        return NULL;
    live_allocations++;
    return calloc(count, size);
}

static void counted_release(void *memory) {
    live_allocations -= memory != NULL;
    free(memory);
}

static const rst_services services = {sizeof services, record_failure, counted_allocate,
                                      counted_release, NULL};
static const rsti_gpu_limits usual = {1024, UINT32_MAX, 65536, .float64 = true,
                                      .int64_atomics = true};

#define UNCHECKED(op) "assign(x, take(x, i, axis=0, mode='wrap'), v, op='" op "')"

/* An expression over x, and over the indices i and the values v if they have a length. */
struct job {
    const char *text;
    rst_dtype dtype;
    int64_t shape[4];
    int64_t n_indices;
    bool in_place;
    uint64_t flags;     /* of the plan */
    bool lacks_atomics; /* its buffers do */
};

static rst_status try_plan(struct job job, rsti_gpu_limits limits, rsti_gpu_plan **planned) {
    int rank = 0;
    while (rank < 4 && job.shape[rank])
        rank++;
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", job.dtype, rank, job.shape, NULL);
    job.shape[0] = job.n_indices;
    rst_input(graph, "i", RST_I64, 1, job.shape, NULL);
    rst_input(graph, "v", job.dtype, rank, job.shape, NULL);
    rst_define(rst_weak(rst_input(graph, "scalar", RST_F64, 0, NULL, NULL)), "a");
    rst_output output = {rst_parse(graph, job.text), .alias = job.in_place ? x : NULL};
    rst_plan *plan = NULL;
    rst_plan_options options = {.size = sizeof options, .flags = job.flags};
    if (rst_plan_create(NULL, NULL, 1, &output, &options, &plan) != RST_OK)
        fail_msg("%s: %s", job.text, rst_last_error());
    rst_status status =
        rsti_gpu_plan_create(&services, &limits, rst_plan_get_info(plan)->params, planned);
    rst_plan_release(plan);
    rst_graph_free(graph);
    return status;
}

struct submit {
    char steps[256]; /* their kernels, with a bar for a barrier: "check | copy32 tile" */
    char first_record[96];
    rsti_gpu_step last;
    uint64_t scratch_bytes;
    size_t tables_bytes;
    uint32_t n_steps, variant;
};

/* What a submit does when every buffer is `misalignment` bytes past a multiple of 64. */
static struct submit submit_with(struct job job, rsti_gpu_limits limits, size_t misalignment) {
    rsti_gpu_plan *plan = NULL;
    if (try_plan(job, limits, &plan) != RST_OK)
        fail_msg("%s: %s", job.text, message);
    static _Alignas(64) char memory[128];
    uint64_t mailbox[16];
    void *addresses[8];
    assert_in_range(plan->n_slots, 3, COUNT_OF(addresses));
    for (size_t slot = 0; slot < COUNT_OF(addresses); slot++)
        addresses[slot] = memory + (slot < RST_SLOT_BUFFERS ? 0 : misalignment);
    const unsigned char kinds[COUNT_OF(addresses)] = {0};
    const rst_command command = {.addresses = addresses, .kinds = kinds};

    struct submit submit = {
        .scratch_bytes = plan->scratch_bytes,
        .tables_bytes = plan->tables_bytes,
        .variant = rsti_gpu_variant(plan, &command, job.lacks_atomics ? 0 : UINT32_MAX)};
    if (submit.variant != 0) {
        rsti_gpu_plan *usual_plan = plan;
        assert_in_range(submit.variant, 1, RSTI_GPU_VARIANT_COUNT - 1);
        assert_int_equal(rsti_gpu_plan_vary(usual_plan, submit.variant, &plan), RST_OK);
        assert_int_equal(plan->scratch_bytes, usual_plan->scratch_bytes);
        assert_int_equal(plan->mailbox_bytes, usual_plan->mailbox_bytes);
        rsti_gpu_plan_destroy(usual_plan);
    }
    long before = allocations_left;
    rsti_gpu_cursor cursor =
        rsti_gpu_begin(plan, &(rsti_gpu_memory){memory, addresses, memory, mailbox});
    uint32_t count = 0;
    for (rsti_gpu_step step; rsti_gpu_next(&cursor, &step); submit.last = step, count++) {
        bool launches = step.kind == RSTI_GPU_LAUNCH;
        size_t used = strlen(submit.steps);
        snprintf(submit.steps + used, sizeof submit.steps - used, "%s%s%s", used ? " " : "",
                 step.barrier ? "| " : "",
                 launches ? rsti_gpu_kernels[step.kernel].name : "memcpy");
        if (!launches)
            continue;
        assert_true(plan->kernels >> step.kernel & 1);
        assert_in_range(step.group_size, 1, limits.max_group_size);
        assert_in_range(step.group_count, 1, limits.max_group_count);
        assert_in_range(step.local_bytes, 1, limits.local_bytes);
    }
    assert_true(submit.last.last);
    assert_int_equal(submit.n_steps = count, plan->max_steps);
    assert_int_equal(allocations_left, before);
    rsti_gpu_plan_describe(plan, 0, submit.first_record, sizeof submit.first_record);
    rsti_gpu_plan_destroy(plan);
    return submit;
}

static void expect_steps(struct job job, const char *steps) {
    struct submit submit = submit_with(job, usual, 0);
    assert_string_equal(submit.steps, steps);
}

static void expect_kernel(const char *text, rst_dtype dtype, int64_t rows, int64_t columns,
                          const char *kernel) {
    struct submit submit =
        submit_with((struct job){text, dtype, .shape = {rows, columns}}, usual, 0);
    assert_string_equal(submit.first_record, kernel);
}

static void multiplying_divides_exactly_up_to_the_largest_position(void **state) {
    (void)state;
    __extension__ typedef unsigned __int128 uint128;
    for (int bits = 32; bits <= 64; bits += 32) {
        uint64_t largest = (UINT64_C(1) << (bits - 1)) - 1;
        for (uint64_t power = 2; power <= largest; power *= 2) {
            const uint64_t extents[] = {power, power + 1, power + power / 3, 2 * power - 1};
            for (size_t i = 0; i < COUNT_OF(extents); i++) {
                rsti_axis axis = rsti_gpu_axis(extents[i], bits == 64);
                assert_true(bits == 64 || axis.magic <= UINT32_MAX);
                uint64_t multiple = largest / extents[i] * extents[i];
                const uint64_t positions[] = {extents[i] - 1, multiple - 1, multiple, largest};
                for (size_t k = 0; k < COUNT_OF(positions); k++)
                    assert_int_equal((uint128)positions[k] * axis.magic >> bits >> axis.shift,
                                     positions[k] / extents[i]);
            }
        }
    }
}

static void odd_extents_and_offsets_keep_wide_accesses(void **state) {
    (void)state;
    const char *wide = "copy32, 16-byte loads, 16-byte stores";
    expect_kernel("x[:, 16:80]", RST_U8, 100, 128, wide);
    expect_kernel("x[:, 1:]", RST_U8, 100, 128, wide);
    expect_kernel("x[:, 1:]", RST_F64, 100, 127, wide);
    expect_kernel("x[:, ::-1]", RST_F16, 100, 127, wide);
    expect_kernel("x[:, ::2]", RST_F32, 100, 126, "copy32, 4-byte loads, 16-byte stores");
    expect_kernel("x.T", RST_U8, 1024, 1024, "tile, 16-byte loads, 16-byte stores");
    expect_kernel("x.T", RST_F32, 1023, 1001, "tile, 16-byte loads, 16-byte stores");
    expect_kernel("x.T", RST_U8, 1001, 1003, "tile, 16-byte loads, 16-byte stores");
    struct job rows = {"take(x, i, axis=0, mode='clip')", RST_F16, {50, 301}, .n_indices = 9};
    assert_string_equal(submit_with(rows, usual, 0).first_record,
                        "gather32, 16-byte loads, 16-byte stores");
}

static void three_channels_get_wide_accesses_both_ways(void **state) {
    (void)state;
    expect_kernel("x.T", RST_U8, 640 * 640, 3, "tile, 16-byte loads, 16-byte stores");
    expect_kernel("x.T", RST_U8, 3, 640 * 640, "tile, 16-byte loads, 16-byte stores");
}

static void only_addresses_that_a_plan_does_not_suit_need_a_variant(void **state) {
    (void)state;
    struct job copy = {"x", RST_U8, .shape = {1 << 20}};
    assert_int_equal(submit_with(copy, usual, 16).variant, 0);
    assert_int_equal(submit_with(copy, usual, 8).variant, 1);
    assert_int_equal(submit_with(copy, usual, 1).variant, 4);
    assert_int_equal(submit_with(copy, usual, 1).last.group_count, 64);
    struct job odd = {"x.T", RST_F32, .shape = {99, 101}, .lacks_atomics = true};
    assert_int_equal(submit_with(odd, usual, 4).variant, 0);
    assert_int_equal(submit_with(odd, usual, 2).variant, 3);
}

static void memory_without_atomics_gets_none(void **state) {
    (void)state;
    struct job add = {UNCHECKED("add"), RST_I64, {50}, 100, .in_place = true};
    expect_steps(add, "gather32 | atomic64");
    struct submit unaligned = submit_with(add, usual, 4);
    assert_string_equal(unaligned.steps, "gather32 | sort | sort | combine");
    add.lacks_atomics = true;
    expect_steps(add, "gather32 | sort | sort | combine");
    add.dtype = RST_F32;
    add.flags = RST_PLAN_ANY_ORDER;
    expect_steps(add, "gather32 | sort | sort | combine");
}

static void many_boxes_share_a_launch(void **state) {
    (void)state;
    expect_steps((struct job){"roll(x, (1, 2, 3), (0, 1, 2))", RST_F32, .shape = {64, 64, 64}},
                 "copy32");
}

static void checks_come_first_and_their_fault_last(void **state) {
    (void)state;
    expect_steps((struct job){"take(x, i, axis=0)", RST_F32, {50, 8}, .n_indices = 100},
                 "check | gather32 | memcpy");
    expect_steps((struct job){"take(x, i, axis=0)", RST_F32, {50, 8}, .n_indices = 100000},
                 "check | check | gather32 | memcpy");
    rsti_gpu_limits reaching = usual;
    reaching.reaches_mailbox = true;
    struct job many = {"take(x, i, axis=0)", RST_F32, {50, 8}, .n_indices = 100000};
    struct submit submit = submit_with(many, reaching, 0);
    assert_string_equal(submit.steps, "check | check | gather32");
}

static void only_sizes_past_31_bits_take_64_bit_kernels(void **state) {
    (void)state;
    const int64_t most = INT32_MAX;
    expect_steps((struct job){"x[::-1]", RST_U8, .shape = {most}}, "copy32");
    expect_steps((struct job){"x[::-1]", RST_U8, .shape = {most + 2}}, "copy64");
    expect_steps((struct job){"x[:, 0]", RST_U8, .shape = {3, most}}, "copy64");
    expect_steps((struct job){"x", RST_U8, .shape = {16 * most}}, "copy32");
    expect_steps((struct job){"x.T", RST_U8, .shape = {1 << 19, 1 << 19}}, "tile tile");
    expect_steps((struct job){"x.T", RST_U8, .shape = {2, most}}, "tile");
    expect_steps((struct job){"take(x, i, mode='clip')", RST_U8, {most}, .n_indices = 9},
                 "gather32");
    expect_steps((struct job){"take(x, i, mode='clip')", RST_U8, {most + 2}, .n_indices = 9},
                 "gather64");
}

static void a_scatters_scratch_follows_its_keys_and_is_bounded(void **state) {
    (void)state;
    struct job rows = {UNCHECKED("set"), RST_F32, {1LL << 36, 1024}, 100, .in_place = true};
    expect_steps(rows, "gather64 | claim | assign");
    assert_in_range(submit_with(rows, usual, 0).scratch_bytes, 1, 4096);

    struct job many = {rows.text, RST_F32, {1000}, 2 << 20, .in_place = true};
    expect_steps(many, "gather32 | claim | assign | gather32 | claim | assign");
    many.n_indices = 1 << 30;
    assert_in_range(submit_with(many, usual, 0).scratch_bytes, 1, 33 << 20);
}

static void a_million_updates_take_four_short_rounds_in_either_order(void **state) {
    (void)state;
    for (int any = 0; any < 2; any++) {
        struct job job = {UNCHECKED("add"), RST_F32, {1000},
                          1 << 20,          true,    .flags = any ? RST_PLAN_ANY_ORDER : 0};
        struct submit submit = submit_with(job, usual, 0);
        /* Each locates its keys, may try atomics, sorts in eight passes, and combines. */
        assert_int_equal(submit.n_steps, 4 * (1 + any + 8 + 1));
        assert_int_equal(submit.last.group_count * submit.last.group_size * RSTI_ITEM_POSITIONS,
                         1 << 18);
    }
}

static void atomics_serve_only_where_order_cannot_show(void **state) {
    (void)state;
    const char *add = UNCHECKED("add");
    const char *sorted = "gather32 | sort | sort | combine";
    expect_steps((struct job){add, RST_I32, {50}, 100, .in_place = true}, "gather32 | atomic32");
    expect_steps((struct job){add, RST_F32, {50}, 100, .in_place = true}, sorted);
    expect_steps((struct job){add, RST_F32, {50}, 100, true, .flags = RST_PLAN_ANY_ORDER},
                 "gather32 | atomic32 | sort | sort | combine");
    expect_steps((struct job){add, RST_I32, {50, 64}, 100, .in_place = true}, sorted);
    expect_steps((struct job){add, RST_I16, {50}, 100, .in_place = true}, sorted);
    expect_steps((struct job){add, RST_I32 | RST_SWAPPED, {50}, 100, .in_place = true}, sorted);
    expect_steps((struct job){UNCHECKED("max"), RST_F32, {50}, 100, .in_place = true}, sorted);
}

static void launches_keep_within_small_limits(void **state) {
    (void)state;
    const struct job jobs[] = {
        {"x.T", RST_C128, .shape = {300, 300}},
        {"x.transpose(2, 0, 3, 1)", RST_F16, .shape = {30, 32, 34, 36}},
        {"roll(x.T.reshape(35, 66), 3, 0).T.reshape(-1)[::4]", RST_I32, .shape = {42, 55}},
        {"x.T * x - a", RST_C64, .shape = {100, 100}},
        {"at(x)[i].set(v)", RST_U8, {50, 7}, 100000, .in_place = true},
    };
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        for (uint32_t size = 1; size < 2000; size *= 3)
            for (size_t misalignment = 1; misalignment <= 16; misalignment *= 4)
                submit_with(jobs[i], (rsti_gpu_limits){size, 300, .local_bytes = 200 + size},
                            misalignment);
}

static void arithmetic_that_a_device_lacks_is_refused_by_name(void **state) {
    (void)state;
    rsti_gpu_limits poor = {256, 1000, 32768, .flushes_denormals = true};
    rsti_gpu_plan *plan = NULL;
    struct job add = {"at(x)[i].add(v)", RST_C128, {50}, 100, .in_place = true};
    assert_int_equal(try_plan(add, poor, &plan), RST_ERROR_UNSUPPORTED);
    assert_non_null(strstr(message, "float64"));
    add.dtype = RST_F32;
    assert_int_equal(try_plan(add, poor, &plan), RST_ERROR_UNSUPPORTED);
    assert_non_null(strstr(message, "denormals"));

    add.dtype = RST_I64;
    struct submit integers = submit_with(add, poor, 0);
    assert_string_equal(integers.steps, "check | gather32 | sort | sort | combine | memcpy");
    struct submit moved = submit_with((struct job){"x.T", RST_C128, .shape = {99, 99}}, poor, 0);
    assert_string_equal(moved.steps, "tile");

    assert_int_equal(try_plan((struct job){"x * 3", RST_F64, .shape = {9}}, poor, &plan),
                     RST_ERROR_UNSUPPORTED);
    assert_non_null(strstr(message, "float64"));
    assert_int_equal(try_plan((struct job){"x * 3", RST_BF16, .shape = {9}}, poor, &plan),
                     RST_ERROR_UNSUPPORTED);
    assert_non_null(strstr(message, "denormals"));
    moved = submit_with((struct job){"where(i > 0, x, v)", RST_C128, {9}, .n_indices = 9}, poor, 0);
    assert_string_equal(moved.steps, "compute64");
}

static void a_program_gets_the_narrowest_kernel_and_stages_what_is_transposed(void **state) {
    (void)state;
    expect_kernel("x * a", RST_F32, 100, 100, "compute32");
    expect_kernel("x * a", RST_BF16, 100, 100, "compute32");
    expect_kernel("x * a", RST_F64, 100, 100, "compute_float64");
    expect_kernel("x // 3", RST_I64, 100, 100, "compute64");
    expect_kernel("x.T + x", RST_F32, 100, 100, "compute32, 1 through tiles");
    expect_kernel("x.T + x.T[::-1]", RST_C64, 100, 100, "compute64, 2 through tiles");
}

static void each_phase_of_work_in_place_costs_a_launch_and_a_few_tables(void **state) {
    (void)state;
    const char *const texts[] = {"x.T", "x[::-1]", "(x + x.T) * a"};
    for (size_t k = 0; k < COUNT_OF(texts); k++) {
        struct job job = {texts[k], RST_F32, {30000, 30000}, .in_place = true};
        struct submit submit = submit_with(job, usual, 0);
        assert_in_range(submit.n_steps, 20, 10000);
        assert_in_range(submit.tables_bytes / submit.n_steps, 1, 8192);
        assert_int_equal(submit.scratch_bytes, 0);
    }
}

static void planning_survives_each_failed_allocation(void **state) {
    (void)state;
    struct job job = {"at(x)[i].add(v)", RST_I32, {50, 3}, .n_indices = 100};
    rsti_gpu_plan *plan = NULL;
    long allowed = 0;
    for (rst_status status = RST_ERROR_MEMORY; status != RST_OK; allowed++) {
        assert_int_equal(status, RST_ERROR_MEMORY);
        assert_int_equal(live_allocations, 0);
        allocations_left = allowed;
        status = try_plan(job, usual, &plan);
    }
    assert_true(allowed > 3 && allocations_left == 0);
    allocations_left = -1;
    rsti_gpu_plan_destroy(plan);
    assert_int_equal(live_allocations, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planning_survives_each_failed_allocation),
        cmocka_unit_test(multiplying_divides_exactly_up_to_the_largest_position),
        cmocka_unit_test(odd_extents_and_offsets_keep_wide_accesses),
        cmocka_unit_test(three_channels_get_wide_accesses_both_ways),
        cmocka_unit_test(only_addresses_that_a_plan_does_not_suit_need_a_variant),
        cmocka_unit_test(memory_without_atomics_gets_none),
        cmocka_unit_test(a_program_gets_the_narrowest_kernel_and_stages_what_is_transposed),
        cmocka_unit_test(each_phase_of_work_in_place_costs_a_launch_and_a_few_tables),
        cmocka_unit_test(many_boxes_share_a_launch),
        cmocka_unit_test(checks_come_first_and_their_fault_last),
        cmocka_unit_test(only_sizes_past_31_bits_take_64_bit_kernels),
        cmocka_unit_test(a_scatters_scratch_follows_its_keys_and_is_bounded),
        cmocka_unit_test(a_million_updates_take_four_short_rounds_in_either_order),
        cmocka_unit_test(atomics_serve_only_where_order_cannot_show),
        cmocka_unit_test(launches_keep_within_small_limits),
        cmocka_unit_test(arithmetic_that_a_device_lacks_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
