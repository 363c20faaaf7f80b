/* Which dtypes exist, and NumPy's names for them. */
#include "expr/build.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define FOREIGN_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '<' : '>')

static const struct kind {
    const char *word; /* followed by the size in bits */
    char letter;      /* followed by the size in units */
    int unit;         /* in bytes; 0 if the word is the whole name */
} kinds[] = {
    [RST_KIND_OPAQUE] = {NULL, 'V', 1},
    [RST_KIND_BOOL] = {NULL, 'b', 1},
    [RST_KIND_INT] = {"int", 'i', 1},
    [RST_KIND_UINT] = {"uint", 'u', 1},
    [RST_KIND_FLOAT] = {"float", 'f', 1},
    [RST_KIND_BFLOAT] = {"bfloat", 0, 1},
    [RST_KIND_COMPLEX] = {"complex", 'c', 1},
    [RST_KIND_BYTES] = {NULL, 'S', 1},
    [RST_KIND_UNICODE] = {NULL, 'U', 4},
    [RST_KIND_TIME] = {"datetime", 'M', 1},
    [RST_KIND_FLOAT8_E4M3FN] = {"float8_e4m3fn", 0, 0},
    [RST_KIND_FLOAT8_E5M2] = {"float8_e5m2", 0, 0},
};

static const struct alias {
    const char *name;
    rst_dtype dtype;
} aliases[] = {
    {"bool", RST_BOOL},
    {"?", RST_BOOL},
    {"float8_e4m3fn", RST_F8_E4M3FN},
    {"float8_e5m2", RST_F8_E5M2},
    {"half", RST_F16},
    {"single", RST_F32},
    {"double", RST_F64},
    {"float", RST_F64},
    {"int", RST_I64},
    {"complex", RST_C128},
    {"longdouble", RST_DTYPE(RST_KIND_FLOAT, sizeof(long double))},
    {"clongdouble", RST_DTYPE(RST_KIND_COMPLEX, 2 * sizeof(long double))},
    {"timedelta64", RST_DTYPE(RST_KIND_TIME, 8)},
    {"m8", RST_DTYPE(RST_KIND_TIME, 8)},
};

static bool is_wide_float(int64_t size) {
    return size == 4 || size == 8 || size == sizeof(long double);
}

static bool exists(rst_dtype dtype) {
    int64_t size = RST_DTYPE_SIZE(dtype);
    rst_dtype plain = RST_DTYPE(RST_DTYPE_KIND(dtype), size);
    if (size < 1 || size > INT32_MAX || (dtype & ~(RST_SWAPPED | RST_TAG(0xffff))) != plain)
        return false;
    switch (RST_DTYPE_KIND(dtype)) {
    case RST_KIND_OPAQUE:
    case RST_KIND_BYTES:
        return true;
    case RST_KIND_BOOL:
    case RST_KIND_FLOAT8_E4M3FN:
    case RST_KIND_FLOAT8_E5M2:
        return size == 1;
    case RST_KIND_INT:
    case RST_KIND_UINT:
        return size <= 8 && !(size & (size - 1));
    case RST_KIND_FLOAT:
        return size == 2 || is_wide_float(size);
    case RST_KIND_BFLOAT:
        return size == 2;
    case RST_KIND_COMPLEX:
        return size % 2 == 0 && (size == 4 || is_wide_float(size / 2));
    case RST_KIND_UNICODE:
        return size % 4 == 0;
    case RST_KIND_TIME:
        return size == 8;
    }
    return false;
}

unsigned rsti_type_of(rst_dtype dtype) {
    static const rst_dtype dtypes[RST_TYPE_COUNT] = {
        RST_BOOL,      RST_I8,      RST_I16, RST_I32,  RST_I64, RST_U8,  RST_U16, RST_U32, RST_U64,
        RST_F8_E4M3FN, RST_F8_E5M2, RST_F16, RST_BF16, RST_F32, RST_F64, RST_C64, RST_C128};
    unsigned type = 0;
    while (type < RST_TYPE_COUNT && dtypes[type] != (dtype & ~RST_SWAPPED))
        type++;
    return type;
}

rst_status rsti_check_dtype(const char *operation, rst_dtype dtype) {
    if (exists(dtype))
        return RST_OK;
    return rsti_fail(RST_ERROR_TYPE, "%s: 0x%" PRIx64 " (kind %d, %" PRId64 " bytes) is no dtype",
                     operation, dtype, (int)RST_DTYPE_KIND(dtype), RST_DTYPE_SIZE(dtype));
}

const char *rst_dtype_name(rst_dtype dtype, char name[RST_DTYPE_NAME_SIZE]) {
    if (!name)
        return "";
    if (!exists(dtype))
        return memcpy(name, "invalid", sizeof "invalid");
    if (RST_DTYPE_KIND(dtype) == RST_KIND_BOOL)
        return memcpy(name, "bool", sizeof "bool");
    const struct kind *kind = &kinds[RST_DTYPE_KIND(dtype)];
    int size = (int)RST_DTYPE_SIZE(dtype);
    char order[2] = {dtype & RST_SWAPPED ? FOREIGN_ORDER : 0, 0};
    if (!kind->unit)
        (void)snprintf(name, RST_DTYPE_NAME_SIZE, "%.16s", kind->word);
    else if (kind->word && !(order[0] && kind->letter))
        (void)snprintf(name, RST_DTYPE_NAME_SIZE, "%s%.8s%d", order, kind->word, size * 8);
    else
        (void)snprintf(name, RST_DTYPE_NAME_SIZE, "%s%c%d", order, kind->letter, size / kind->unit);
    return name;
}

/* The number that is all of `digits`, or 0. */
static int64_t whole_number(const char *digits) {
    int64_t number = 0;
    for (; *digits >= '0' && *digits <= '9' && number <= INT32_MAX; digits++)
        number = number * 10 + (*digits - '0');
    return *digits ? 0 : number;
}

static rst_dtype native_dtype(const char *name) {
    for (size_t k = 0; k < sizeof aliases / sizeof *aliases; k++)
        if (!strcmp(name, aliases[k].name))
            return aliases[k].dtype;
    for (int k = RST_KIND_OPAQUE; k <= RST_KIND_TIME; k++) {
        const struct kind *kind = &kinds[k];
        int64_t size = *name && *name == kind->letter ? whole_number(name + 1) * kind->unit : 0;
        if (!size && kind->word && !strncmp(name, kind->word, strlen(kind->word))) {
            int64_t bits = whole_number(name + strlen(kind->word));
            size = bits % 8 ? 0 : bits / 8;
        }
        if (size && size <= INT32_MAX)
            return RST_DTYPE(k, size);
    }
    return 0;
}

rst_status rst_dtype_parse(const char *name, rst_dtype *dtype) {
    if (!name || !dtype)
        return rsti_fail(RST_ERROR_VALUE, "rst_dtype_parse: an argument is NULL");
    rst_dtype found = native_dtype(name + (*name && strchr("<>=|", *name)));
    if (!exists(found))
        return rsti_fail(RST_ERROR_TYPE,
                         "'%.80s' is no dtype: use a name such as float32, uint8, >i4, S5 or V12",
                         name);
    rst_kind kind = RST_DTYPE_KIND(found);
    bool has_order = RST_DTYPE_SIZE(found) > 1 && kind != RST_KIND_OPAQUE && kind != RST_KIND_BYTES;
    *dtype = found | (has_order && *name == FOREIGN_ORDER ? RST_SWAPPED : 0);
    return RST_OK;
}
