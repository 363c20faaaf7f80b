/* The loops that check indices and turn them into offsets. An instruction set's vector.h comes
 * before this file. Some have constant counts, since only those are vectorised at -O2. */
#include "cpu/kernels/loops.h"

enum { BATCH = 32 };
/* A long check reads several stretches at once, which memory serves a third faster on Zen 3. */
enum { LONG_CHECK = 16 << 10, CHECK_STREAMS = 4 };

/* In unsigned arithmetic, i is in low..high exactly when i - low is at most high - low. */
#define CHECK(word)                                                                                \
    static bool check_##word(const char *indices, int64_t count, word low, word span,              \
                             bool fetch) {                                                         \
        typedef word words __attribute__((vector_size(VECTOR_BYTES)));                             \
        enum { IN_LINE = RSTI_LINE_BYTES / sizeof(word) };                                         \
        words bad = {0}, vector;                                                                   \
        const int64_t streams = fetch && count >= LONG_CHECK ? CHECK_STREAMS : 1;                  \
        const int64_t share = count / (streams * IN_LINE) * RSTI_LINE_BYTES;                       \
        for (int64_t at = 0; at < share; at += RSTI_LINE_BYTES) {                                  \
            for (int64_t line = at; line < streams * share; line += share) {                       \
                if (fetch)                                                                         \
                    rsti_prefetch_far(indices, line + RSTI_INDICES_AHEAD / CHECK_STREAMS);         \
                _Pragma("GCC unroll 4") for (int k = 0; k < RSTI_LINE_BYTES; k += VECTOR_BYTES) {  \
                    memcpy(&vector, indices + line + k, sizeof vector);                            \
                    bad |= (words)(vector - low > span);                                           \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
        indices += streams * share;                                                                \
        count -= streams * share / (int64_t)sizeof(word);                                          \
        word any = 0, index;                                                                       \
        for (size_t k = 0; k < VECTOR_BYTES / sizeof(word); k++)                                   \
            any |= bad[k];                                                                         \
        for (int64_t k = 0; k < count; k++) {                                                      \
            memcpy(&index, indices + k * sizeof index, sizeof index);                              \
            any |= (word)(index - low) > span;                                                     \
        }                                                                                          \
        return !any;                                                                               \
    }
CHECK(uint8_t)
CHECK(uint16_t)
CHECK(uint32_t)
CHECK(uint64_t)

static bool check(uintptr_t indices, int64_t count, uint32_t type, int64_t length, bool fetch) {
    bool is_unsigned = type & RST_INDEX_UNSIGNED;
    unsigned bytes = type & RST_INDEX_SIZE;
    if (rsti_cpu_always_valid(type, length))
        return true;
    if (length == 0)
        return false;
    uint64_t low = is_unsigned ? 0 : (uint64_t)-length, span = (uint64_t)length - 1 - low;
    if (bytes == 8)
        return check_uint64_t((const char *)indices, count, low, span, fetch);
    if (bytes == 4)
        return check_uint32_t((const char *)indices, count, (uint32_t)low, (uint32_t)span, fetch);
    if (bytes == 2)
        return check_uint16_t((const char *)indices, count, (uint16_t)low, (uint16_t)span, fetch);
    return check_uint8_t((const char *)indices, count, (uint8_t)low, (uint8_t)span, fetch);
}

/* The result has its top bit set unless the index lands in 0..high. */
RSTI_INLINE uint32_t scale_one(int32_t *offset, const char *address, uint32_t type, uint32_t high,
                               uint32_t wrap, uint32_t stride) {
    bool big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    uint32_t index = 0, upper = 0;
    if (type == 8) {
        memcpy(&index, address + (big ? 4 : 0), 4);
        memcpy(&upper, address + (big ? 0 : 4), 4);
    } else if (type == 4) {
        memcpy(&index, address, 4);
    } else if (type == (1 | RST_INDEX_UNSIGNED)) {
        index = (uint8_t)*address;
    } else {
        uint16_t bits;
        memcpy(&bits, address, 2);
        index = type == 2 ? (uint32_t)(int16_t)bits : bits;
    }
    uint32_t sign = (uint32_t)((int32_t)index >> 31);
    index += sign & wrap;
    *offset = (int32_t)((uint32_t)*offset + index * stride);
    return index | (high - index) | (0U - (type == 8 && upper != sign));
}

RSTI_INLINE bool scale_all(int32_t *restrict offsets, const char *restrict indices, int64_t count,
                           uint32_t type, uint32_t high, uint32_t wrap, uint32_t stride) {
    unsigned bytes = type & RST_INDEX_SIZE;
    uint32_t flags[BATCH] = {0}, all = 0;
    for (; count >= BATCH; count -= BATCH, indices += BATCH * bytes, offsets += BATCH) {
        for (unsigned line = 0; line < BATCH * bytes; line += RSTI_LINE_BYTES)
            __builtin_prefetch((const void *)((uintptr_t)indices + RSTI_INDICES_AHEAD + line), 0,
                               2);
        for (int64_t k = 0; k < BATCH; k++)
            flags[k] |= scale_one(offsets + k, indices + k * bytes, type, high, wrap, stride);
    }
    for (int k = 0; k < BATCH; k++)
        all |= flags[k];
    for (int64_t k = 0; k < count; k++)
        all |= scale_one(offsets + k, indices + k * bytes, type, high, wrap, stride);
    return !(all >> 31);
}

static bool scale(int32_t *restrict offsets, uintptr_t indices, int64_t count, uint32_t type,
                  int32_t length, int32_t wrap, int32_t stride) {
    const char *start = (const char *)indices;
    switch (type) {
    case 8:
    case 8 | RST_INDEX_UNSIGNED:
        return scale_all(offsets, start, count, 8, length - 1, wrap, stride);
    case 4:
    case 4 | RST_INDEX_UNSIGNED:
        return scale_all(offsets, start, count, 4, length - 1, wrap, stride);
    case 2:
        return scale_all(offsets, start, count, 2, length - 1, wrap, stride);
    case 2 | RST_INDEX_UNSIGNED:
        return scale_all(offsets, start, count, 2 | RST_INDEX_UNSIGNED, length - 1, 0, stride);
    case 1 | RST_INDEX_UNSIGNED:
        return scale_all(offsets, start, count, 1 | RST_INDEX_UNSIGNED, length - 1, 0, stride);
    default:
        return false;
    }
}

static void add_indices(rsti_kernels *table) {
    table->check = check;
    table->scale = scale;
}
