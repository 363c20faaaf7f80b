/* Turns subscripts and shifts, which may be any array of any integer kind, into dense positions. */
#include "binding.h"

#include <inttypes.h>
#include <string.h>

rst_dtype rstf_position_type(const struct conversion *conversion) {
    return conversion->length < INT32_MAX / 2 ? RST_I32 : RST_I64;
}

int64_t rstf_count(const struct layout *layout) {
    int64_t count = 1;
    for (int d = 0; d < layout->rank; d++)
        count *= layout->dimensions[d].extent;
    return count;
}

static int64_t load(const char *from, rst_dtype dtype) {
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
    } value = {.i64 = 0};
    if (dtype == RST_I64) {
        memcpy(&value, from, sizeof value.i64);
        return value.i64;
    }
    if (dtype == RST_I32) {
        memcpy(&value, from, sizeof value.i32);
        return value.i32;
    }
    memcpy(&value, from, dtype == RST_I16 ? sizeof value.i16 : sizeof value.i8);
    return dtype == RST_I16 ? value.i16 : value.i8;
}

/* -1 for a subscript that is out of bounds. */
static int64_t position_of(const struct conversion *conversion, int64_t value) {
    int64_t n = conversion->length;
    if (conversion->rule == RULE_SUBSCRIPT)
        return value >= 1 && value <= n ? value - 1 : -1;
    if (conversion->rule == RULE_END_OFF)
        return n + (value < -n ? -n : value > n ? n : value);
    value = n > 0 ? value % n : 0;
    return value < 0 ? value + n : value;
}

/* Default integers side by side, in blocks that compilers vectorise at -O2. Returns how many it has
 * done, which stops short of any that is out of bounds. */
static int64_t convert_plain_subscripts(const uint32_t *restrict from, int64_t count,
                                        uint32_t length, uint32_t *restrict to) {
    enum { BLOCK = 32 };
    int64_t done = 0;
    for (; done + BLOCK <= count; done += BLOCK, from += BLOCK, to += BLOCK) {
        uint32_t outside = 0;
        for (int i = 0; i < BLOCK; i++) {
            to[i] = from[i] - 1;
            outside |= to[i] | (length - from[i]);
        }
        if (outside >> 31)
            break;
    }
    return done;
}

static const char *start_of_column(const struct layout *layout, const char *first, int64_t column) {
    for (int d = 1; d < layout->rank; d++) {
        first += column % layout->dimensions[d].extent * layout->dimensions[d].stride;
        column /= layout->dimensions[d].extent;
    }
    return first;
}

rst_status rstf_convert(const struct call *call, const struct conversion *conversion,
                        const struct layout *layout, const void *integers, void *positions) {
    struct dimension run = layout->rank > 0 ? layout->dimensions[0] : (struct dimension){1, 0};
    bool narrow = rstf_position_type(conversion) == RST_I32;
    bool plain = narrow && conversion->rule == RULE_SUBSCRIPT && layout->dtype == RST_I32 &&
                 run.stride == sizeof(int32_t);
    int64_t count = rstf_count(layout);
    for (int64_t first = 0; first < count; first += run.extent) {
        const char *from = start_of_column(layout, integers, first / run.extent);
        int64_t i = plain ? convert_plain_subscripts((const uint32_t *)from, run.extent,
                                                     (uint32_t)conversion->length,
                                                     (uint32_t *)positions + first)
                          : 0;
        for (; i < run.extent; i++) {
            int64_t value = load(from + i * run.stride, layout->dtype);
            int64_t position = position_of(conversion, value);
            if (position < 0)
                return rstf_fail(call->message, RST_ERROR_INDEX,
                                 "subscript %" PRId64 ", element %" PRId64
                                 " of the subscripts, is outside 1:%" PRId64 " in dimension %d",
                                 value, first + i + 1, conversion->length, conversion->dim);
            if (narrow)
                ((int32_t *)positions)[first + i] = (int32_t)position;
            else
                ((int64_t *)positions)[first + i] = position;
        }
    }
    return RST_OK;
}
