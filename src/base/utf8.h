/* Reads UTF-8, and writes any bytes as the inside of a JSON string. */
#ifndef RSTI_UTF8_H
#define RSTI_UTF8_H

#include <stdint.h>
#include <stdio.h>

/* The character at `*next`, which moves on; or -1 if that is not UTF-8, and it moves by one byte.
 * Surrogates pass, as Python's strings may hold them. */
static inline int32_t rsti_read_utf8(const unsigned char **next) {
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (*next)++;
    if (*bytes < 0xc0 || *bytes > 0xf4)
        return *bytes < 0x80 ? *bytes : -1;
    int more = 1 + (*bytes >= 0xe0) + (*bytes >= 0xf0);
    int32_t code = *bytes & 0x3f >> more;
    for (int k = 1; k <= more; k++) {
        if ((bytes[k] & 0xc0) != 0x80)
            return -1;
        code = code << 6 | (bytes[k] & 0x3f);
    }
    if (code < least[more] || code > 0x10ffff)
        return -1;
    *next += more;
    return code;
}

/* A byte that is not UTF-8 is taken as Latin-1. */
static inline void rsti_write_json_text(FILE *out, const char *text) {
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        const unsigned char *start = next;
        int32_t code = rsti_read_utf8(&next);
        if (code == '"' || code == '\\')
            fprintf(out, "\\%c", *start);
        else if (code < ' ' || code == 0x7f || (code >= 0xd800 && code <= 0xdfff))
            fprintf(out, "\\u%04x", code < 0 ? *start : (unsigned)code);
        else
            fwrite(start, 1, (size_t)(next - start), out);
    }
}

#endif
