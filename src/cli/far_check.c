/* The selftest of the kernels with 64-bit addresses: a small array whose rows lie over 4 GiB. */
#include "cli/far_check.h"

#include "cli/failure.h"

#include <stdio.h>
#include <string.h>

enum { ROWS = 64, COLUMNS = 37, ROW_STRIDE = 66 << 20 };

static const int64_t shape[] = {ROWS, COLUMNS};

/* A box, a gather and a general map, each of the shape of x. */
static const char *const expressions[] = {
    "x[::-1, ::-1]",
    "take_along_axis(x, i, 0)",
    "x.T.reshape(64, 37).T.reshape(64, 37)",
};

static bool evaluate(rst_queue *queue, const char *text, const rst_array *x, uint8_t *indices,
                     uint8_t *result) {
    const rst_array inputs[] = {*x, {indices, RST_U8, 2, shape, NULL}};
    return succeeded(rst_evaluate(queue, text, 2, (const char *const[]){"x", "i"}, inputs, 1,
                                  &(rst_array){result, RST_U8, 2, shape, NULL}));
}

static bool compare(rst_queue *queue, void *memory) {
    uint8_t values[ROWS * COLUMNS], indices[sizeof values], got[sizeof values], wanted[sizeof got];
    for (size_t k = 0; k < sizeof values; k++) {
        values[k] = (uint8_t)(k % 251);
        indices[k] = (uint8_t)(k * 11 % ROWS);
    }
    const rst_array near = {values, RST_U8, 2, shape, NULL};
    const rst_array far = {memory, RST_U8, 2, shape, (int64_t[]){ROW_STRIDE, 1}};
    if (!succeeded(rst_copy(queue, &far, &near)))
        return false;
    /* Addresses that were cut short alike on the way in and out would otherwise pass. */
    const char *last_row = (char *)memory + (size_t)(ROWS - 1) * ROW_STRIDE;
    if (!succeeded(rst_memcpy(queue, got, last_row, COLUMNS, 0, NULL, NULL)) ||
        !succeeded(rst_queue_wait(queue)))
        return false;
    if (memcmp(got, values + sizeof values - COLUMNS, COLUMNS) != 0)
        return failure("a copy did not reach the row past 4 GiB");
    for (size_t k = 0; k < sizeof expressions / sizeof *expressions; k++) {
        if (!evaluate(queue, expressions[k], &far, indices, got) ||
            !evaluate(NULL, expressions[k], &near, indices, wanted))
            return false;
        if (memcmp(got, wanted, sizeof got) != 0)
            return failure("%s differs from the CPU's result", expressions[k]);
    }
    printf("%6zu  ok\n", 1 + sizeof expressions / sizeof *expressions);
    return true;
}

bool check_far_addresses(rst_device *device) {
    rst_queue *queue;
    if (!succeeded(rst_queue_create(NULL, device, NULL, &queue)))
        return false;
    void *memory = NULL;
    rst_status status = rst_malloc(queue, RST_MEMORY_DEVICE, (size_t)ROWS * ROW_STRIDE, &memory);
    if (status == RST_ERROR_MEMORY)
        printf("skipped: %s\n", rst_last_error());
    bool ok = status == RST_ERROR_MEMORY || (succeeded(status) && compare(queue, memory));
    rst_free(queue, memory);
    rst_queue_release(queue);
    return ok;
}
