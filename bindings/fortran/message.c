/* Failures, in Fortran's words. */
#include "binding.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

rst_status rstf_fail(char *message, rst_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, MESSAGE_BYTES, format, arguments);
    va_end(arguments);
    return status;
}

rst_status rstf_checked(char *message, rst_status status) {
    return status == RST_OK ? RST_OK : rstf_fail(message, status, "%s", rst_last_error());
}

struct words rstf_shape_words(int rank, const int64_t *axes) {
    struct words words = {"[]"};
    for (int used = 1; rank > 0; rank--)
        used += snprintf(words.text + used, sizeof words.text - (size_t)used, "%" PRId64 "%s",
                         axes[rank - 1], rank > 1 ? ", " : "]");
    return words;
}

struct words rstf_type_words(rst_dtype dtype) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    unsigned tag = RST_DTYPE_TAG(dtype);
    const char *name = kind == RST_KIND_INT       ? "integer"
                       : kind == RST_KIND_FLOAT   ? "real"
                       : kind == RST_KIND_COMPLEX ? "complex"
                       : kind == RST_KIND_BYTES   ? "character"
                       : tag == TAG_DERIVED       ? "derived type"
                       : tag >= TAG_WIDE_NUMBER   ? "number"
                                                  : "logical";
    struct words words;
    snprintf(words.text, sizeof words.text, "%" PRId64 "-byte %s", RST_DTYPE_SIZE(dtype), name);
    return words;
}
