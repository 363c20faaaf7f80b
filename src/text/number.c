/* Python's literals for numbers. */
#include "text/reader.h"

#include <stdio.h>
#include <stdlib.h>

/* Past digits that single underscores may separate. */
static const char *skip_digits(const char *c, int base) {
    while (rsti_digit_value(*c) < base)
        c += c[1] == '_' && rsti_digit_value(c[2]) < base ? 2 : 1;
    return c;
}

/* The number that the digits spell, or `most` if that is less. */
static rsti_integer add_up_digits(const char *c, const char *end, int base, rsti_integer most) {
    rsti_natural number = 0;
    for (; c < end; c++)
        if (*c != '_' &&
            (__builtin_mul_overflow(number, (rsti_natural)base, &number) ||
             number > (rsti_natural)most || (number += rsti_digit_value(*c)) > (rsti_natural)most))
            return most;
    return (rsti_integer)number;
}

static void set_integer(rsti_reader *reader, const char *digits, const char *end, int base) {
    rsti_value *value = &reader->cursor.value;
    rsti_integer too_large = (rsti_integer)1 << RSTI_INTEGER_BITS;
    value->kind = RSTI_VALUE_INTEGER;
    value->integer = add_up_digits(digits, end, base, too_large);
    if (value->integer == too_large)
        rsti_reject(reader, value->at, RST_ERROR_LIMIT, "an integer is above the limit of %d bits",
                    RSTI_INTEGER_BITS);
    else if (base == 10 && *digits == '0' && value->integer)
        rsti_reject(reader, value->at, RST_ERROR_SYNTAX, "a decimal integer cannot start with 0");
}

/* strtod() gets the digits with no point, since the locale chooses that character. */
static double real_value(rsti_reader *reader, const char *c, const char *end, long exponent) {
    enum { EXPONENT_SIZE = 24 };
    char *plain = rsti_scratch(reader, end - c + EXPONENT_SIZE, 1);
    if (!plain)
        return 0;
    char *out = plain;
    for (bool fraction = false; c < end; c++) {
        fraction |= *c == '.';
        if (rsti_is_digit(*c)) {
            *out++ = *c;
            exponent -= fraction;
        }
    }
    (void)snprintf(out, EXPONENT_SIZE, "e%ld", exponent);
    return strtod(plain, NULL);
}

static const char *read_decimal(rsti_reader *reader, const char *start) {
    const char *whole_end = skip_digits(start, 10);
    const char *digits_end = *whole_end == '.' ? skip_digits(whole_end + 1, 10) : whole_end;
    const char *end = digits_end;
    long exponent = 0;
    if ((*end | 0x20) == 'e') {
        const char *power = end + 1 + (end[1] == '+' || end[1] == '-');
        if (!rsti_is_digit(*power))
            return end;
        end = skip_digits(power, 10);
        exponent = (long)add_up_digits(power, end, 10, 2 * RSTI_MAX_TEXT);
        exponent = power[-1] == '-' ? -exponent : exponent;
    }
    bool imaginary = (*end | 0x20) == 'j';
    if (end == whole_end && !imaginary) {
        set_integer(reader, start, end, 10);
        return end;
    }
    double number = real_value(reader, start, digits_end, exponent);
    reader->cursor.value.kind = imaginary ? RSTI_VALUE_COMPLEX : RSTI_VALUE_REAL;
    reader->cursor.value.real = imaginary ? 0 : number;
    reader->cursor.value.imag = imaginary ? number : 0;
    return end + imaginary;
}

static int base_of(const char *start) {
    switch (*start == '0' ? start[1] | 0x20 : 0) {
    case 'x':
        return 16;
    case 'o':
        return 8;
    case 'b':
        return 2;
    default:
        return 10;
    }
}

const char *rsti_read_number(rsti_reader *reader, const char *start) {
    int base = base_of(start);
    const char *digits = base == 10 ? start : start + 2 + (start[2] == '_');
    const char *end = base == 10 ? read_decimal(reader, start) : skip_digits(digits, base);
    if (*end & 0x80)
        rsti_reject_lookalike(reader, end);
    if (end == digits || rsti_is_name_part(*end))
        rsti_reject(reader, reader->cursor.value.at, RST_ERROR_SYNTAX, "this is not a number");
    else if (base != 10)
        set_integer(reader, digits, end, base);
    return end;
}
