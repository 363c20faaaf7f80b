/* Timestamps that wrap become times that do not. */
#include "level_zero/plugin.h"
#include "support/testing.h"

static void times_keep_their_spacing_across_any_number_of_wraps(void **state) {
    (void)state;
    const uint64_t origin_ns = 5000000000000;
    const uint64_t first_tick = 0xfffffff0;
    struct clock clock = {.tick_ns = 80, .bits = 32, .lock = PTHREAD_MUTEX_INITIALIZER};
    /* The first anchors the clock. The second ran before it, and the others up to days later. */
    const int64_t starts[] = {0, -1000, 100, INT64_C(1) << 32, (INT64_C(700) << 32) + 12345};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        uint64_t start_ns = origin_ns + (uint64_t)(starts[i] * 80);
        uint64_t time_in_queue = i == 0 ? 0 : 60000000000;
        uint64_t start = first_tick + (uint64_t)starts[i];
        rst_outcome outcome = {0};
        convert_times(&clock, start_ns - time_in_queue, start & UINT32_MAX,
                      (start + 50) & UINT32_MAX, &outcome);
        assert_int_equal(outcome.start_ns, start_ns);
        assert_int_equal(outcome.end_ns, start_ns + 50 * 80);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_keep_their_spacing_across_any_number_of_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
