/* Reads the environment variables that shape the simulated machine (see README.md). */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

struct settings settings;

uint64_t number_setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end = NULL;
    uint64_t value = strtoull(text, &end, 0);
    if (*end)
        misuse("%s=%s is not a number", name, text);
    return value;
}

static uint32_t bounded_setting(const char *name, uint32_t fallback, uint32_t most) {
    uint64_t value = number_setting(name, fallback);
    if (value > most)
        misuse("%s may be at most %u", name, most);
    return (uint32_t)value;
}

static enum order order_setting(void) {
    static const char *const names[] = {"shuffled", "newest", "eager"};
    const char *text = getenv("ZE_TEST_ORDER");
    if (!text)
        return ORDER_SHUFFLED;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(text, names[i]) == 0)
            return (enum order)i;
    misuse("ZE_TEST_ORDER=%s is none of shuffled, newest and eager", text);
}

__attribute__((constructor)) static void read_settings(void) {
    const uint64_t gibibyte = UINT64_C(1) << 30;
    settings = (struct settings){
        .api_version = ZE_MAKE_VERSION(1, bounded_setting("ZE_TEST_API_MINOR", 3, 99)),
        .gpus = bounded_setting("ZE_TEST_GPUS", 1, MAX_GPUS),
        .tiles = bounded_setting("ZE_TEST_TILES", 0, MAX_TILES),
        .max_group_size = bounded_setting("ZE_TEST_MAX_GROUP_SIZE", 256, 1024),
        .max_group_count = bounded_setting("ZE_TEST_MAX_GROUP_COUNT", UINT32_MAX, UINT32_MAX),
        .local_memory = bounded_setting("ZE_TEST_LOCAL_MEMORY", 65536, 131072),
        .max_fill_pattern = bounded_setting("ZE_TEST_MAX_FILL_PATTERN", 16, 128),
        .timestamp_bits = bounded_setting("ZE_TEST_TIMESTAMP_BITS", 32, 63),
        .max_allocation = number_setting("ZE_TEST_MAX_ALLOCATION", 4 * gibibyte - 8192),
        .device_memory = number_setting("ZE_TEST_DEVICE_MEMORY", 16 * gibibyte),
        .seed = number_setting("ZE_TEST_SEED", 1),
        .fp64 = number_setting("ZE_TEST_FP64", 1),
        .int64_atomics = number_setting("ZE_TEST_INT64_ATOMICS", 1),
        .host_atomics = number_setting("ZE_TEST_HOST_ATOMICS", 0),
        .cpu_copies = number_setting("ZE_TEST_CPU_COPIES", 1),
        .relaxed_limits = number_setting("ZE_TEST_RELAXED_LIMITS", 1),
        .fail_on_leaks = number_setting("ZE_TEST_LEAKS", 0),
        .trace = number_setting("ZE_TEST_TRACE", 0),
        .order = order_setting(),
    };
}
