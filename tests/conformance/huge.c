/* More than 2^32 elements, so that any 32-bit count, position or offset shows. */
#include "conformance/suite.h"

#include <unistd.h>

/* A prime number of columns keeps rows 2^32 bytes apart from looking alike. */
enum { ROWS = 65600, COLUMNS = 65521, SHIFT = 65590 };

static void skip_unless_there_is_room(size_t bytes) {
    if (UNDER_SANITIZER)
        skip_because("a sanitizer makes 4 GiB too slow");
    uint64_t host = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    if (host < 2 * bytes || suite.device->memory_bytes < 2 * bytes)
        skip_because("it needs a machine and a device with 8 GiB of memory");
}

static void more_than_four_billion_elements_move(void **state) {
    (void)state;
    size_t bytes = (size_t)ROWS * COLUMNS;
    skip_unless_there_is_room(bytes);
    rst_queue *queue = suite.in_order;
    void *large;
    assert_ok(rst_malloc(queue, RST_MEMORY_DEVICE, bytes, &large));

    /* Row i holds x from (i - SHIFT) mod ROWS on. */
    static uint8_t x[ROWS + COLUMNS - 1], row[COLUMNS], column[ROWS];
    random_bytes(&(random_state){3}, x, sizeof x);
    rst_array small = {x, RST_U8, 1, (int64_t[]){sizeof x}, NULL};
    rst_array grid = {large, RST_U8, 2, (int64_t[]){ROWS, COLUMNS}, NULL};
    assert_ok(rst_evaluate(queue, "roll(sliding_window_view(x, 65521), 65590, 0)", 1,
                           (const char *[]){"x"}, &small, 1, &grid));
    for (size_t i = 0; i < ROWS; i += i < ROWS - 200 ? 97 : 1) {
        assert_ok(rst_memcpy(queue, row, (char *)large + i * COLUMNS, COLUMNS, 0, NULL, NULL));
        assert_ok(rst_queue_wait(queue));
        assert_memory_equal(row, x + (i + ROWS - SHIFT) % ROWS, COLUMNS);
    }

    /* Reading reaches as far: the end of every row, by strides and by indices. */
    static int64_t ends[ROWS];
    for (int64_t i = 0; i < ROWS; i++)
        ends[i] = (i + 1) * COLUMNS - 1;
    rst_array inputs[] = {grid, {ends, RST_I64, 1, (int64_t[]){ROWS}, NULL}};
    const char *const texts[] = {"roll(x[:, -1], -65590)", "roll(take(x, i), -65590)"};
    for (size_t k = 0; k < COUNT_OF(texts); k++) {
        rst_array output = {memset(column, 0, ROWS), RST_U8, 1, (int64_t[]){ROWS}, NULL};
        assert_ok(rst_evaluate(queue, texts[k], 2, (const char *[]){"x", "i"}, inputs, 1, &output));
        assert_memory_equal(column, x + COLUMNS - 1, ROWS);
    }
    assert_ok(rst_free(queue, large));
}

static const struct CMUnitTest tests[] = {cmocka_unit_test(more_than_four_billion_elements_move)};
const test_list huge_tests = {tests, COUNT_OF(tests)};
