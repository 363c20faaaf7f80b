/* Changes text so that it often stays in the language: random bytes alone seldom reach a plan. */
#include "fuzz/target.h"
#include "support/random.h"

#include <ctype.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* @ is the operand. The other signs stand for an item of the lists below, and a backslash
 * keeps the next one as it is. */
static const char *const steps[] = {"@[#:#]",
                                    "@[#::#]",
                                    "@[..., #:#:#]",
                                    "@[::-1]",
                                    "@[^]",
                                    "@[..., ^]",
                                    "@[None]",
                                    "@.T",
                                    "@.swapaxes(^, ^)",
                                    "@.ravel()",
                                    "@.ravel('F')",
                                    "@.reshape(+, -1)",
                                    "@.reshape(-1, +, +)",
                                    "@.reshape(-1, +, order='F')",
                                    "@.ravel()[#:][:24].reshape(4, 6)",
                                    "@.ravel()[-+:]",
                                    "@.ravel()[::#][:+]",
                                    "broadcast_to(@[..., None], (+, 4, 6, +))",
                                    "flip(@, ^)",
                                    "rot90(@, #)",
                                    "@.diagonal(#)",
                                    "sliding_window_view(@, +, ^)",
                                    "rearrange(@, '... a -> (a +) ...')",
                                    "roll(@, #, ^)",
                                    "roll(@, #)",
                                    "fftshift(@)",
                                    "tile(@, +)",
                                    "tile(@, (+, +))",
                                    "@.repeat(+, ^)",
                                    "@.repeat(+)",
                                    "@.ravel()[:3].repeat([+, 0, +])",
                                    "pad(@, (+, +), &)",
                                    "pad(@.ravel(), +, &)",
                                    "pad(@, (+, 0), constant_values=(#, z))",
                                    "concatenate([@, @], ^)",
                                    "stack([@, @], ^)",
                                    "concatenate([@, $], None)",
                                    "split(@, [#, #], ^)[^]",
                                    "@[?]",
                                    "@[..., ?]",
                                    "@[?, ?]",
                                    "take(@, ?, ^, mode=~)",
                                    "take(@, ?, mode=~)",
                                    "take($, @, ^, mode=~)",
                                    "take_along_axis(@, j, ^)",
                                    "gather_nd(@, ?)",
                                    "oindex(@, mode=~)[seq(#, #, +)]",
                                    "oindex(@, mode=~)[..., ?]",
                                    "at(@)[#::#].|(#)",
                                    "at(@)[?].|(z)",
                                    "at(@)[::-1].|(@)",
                                    "at(@)[..., ?].|(@[..., ?])",
                                    "at($)[...].|(@)",
                                    "assign($, @, #, op='|')",
                                    "assign(x, @, @, op='|')",
                                    "assign(@, pad(@, +, &), #, op='|')",
                                    "assign(@, take(@, ?, ^, mode=~), z, op='|')",
                                    "scatter_along_axis(@, j, x, ^, op='|')",
                                    "(@ % $)",
                                    "(@ % #)",
                                    "(1.5 % @)",
                                    "(@ % flip(@))",
                                    "(-@)",
                                    "(\\~@)",
                                    "@.astype(!)",
                                    "@.view(!)",
                                    "@.real",
                                    "@.imag",
                                    "abs(@)",
                                    "conj(@)",
                                    "rint(@)",
                                    "floor(@)",
                                    "minimum(@, $)",
                                    "clip(@, #, #)",
                                    "where(@ < #, @, z)",
                                    "where(j, @, -@)",
                                    "(@ % arange(@.shape[-1]))",
                                    "@[arange(+) % #]",
                                    "take(@, ? % #, mode=~)",
                                    "full(@.shape, #, !)",
                                    "zeros_like(@)",
                                    "arange(#, #, 0.5)",
                                    "vstack([@, @])",
                                    "array_split(@, +)[^]",
                                    "@.reshape(*@.shape[:-1], +, -1)",
                                    "@.at[?].|(@[?] % #)",
                                    "p = @; p % p.T",
                                    "@, $"};

static const char *const numbers[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "5",
                                      "8",
                                      "-1",
                                      "-2",
                                      "-3",
                                      "-7",
                                      "33",
                                      "2147483648",
                                      "-4294967297",
                                      "1152921504606846975",
                                      "-4611686018427387904",
                                      "9223372036854775807",
                                      "-9223372036854775808"};
static const char *const counts[] = {"1", "1", "2", "2",  "2",          "3",
                                     "3", "4", "6", "17", "4294967297", "72057594037927937"};
static const char *const axes[] = {"0", "0", "1", "-1"};
static const char *const arrays[] = {"x", "x", "x", "y", "v", "t", "z",
                                     "e", "h", "b", "f", "c", "r"};
static const char *const indices[] = {
    "s", "i", "i", "j", "k", "w", "u", "[^, ^]", "[[#], [#], [#]]"};
static const char *const pad_modes[] = {"'constant'", "'edge'", "'reflect'", "'symmetric'",
                                        "'wrap'"};
static const char *const modes[] = {"'raise'", "'wrap'", "'clip'", "'fill'", "'trim'"};
static const char *const operators[] = {"\\+", "-",   "*",  "/",  "//", "\\%", "\\&",
                                        "\\|", "\\^", "<<", ">>", "<",  "=="};
static const char *const dtypes[] = {"bool",          "int8",     "uint16",  "int32",   "uint64",
                                     "float16",       "bfloat16", "float32", "float64", "complex64",
                                     "float8_e4m3fn", "'>i4'",    "'>f8'"};
static const char *const ops[] = {"set", "set", "add", "multiply", "min", "max"};

static const char *item_for(char sign, random_state *random) {
    switch (sign) {
    case '#':
        return RANDOM_ITEM(random, numbers);
    case '+':
        return RANDOM_ITEM(random, counts);
    case '^':
        return RANDOM_ITEM(random, axes);
    case '$':
        return RANDOM_ITEM(random, arrays);
    case '?':
        return RANDOM_ITEM(random, indices);
    case '&':
        return RANDOM_ITEM(random, pad_modes);
    case '%':
        return RANDOM_ITEM(random, operators);
    case '!':
        return RANDOM_ITEM(random, dtypes);
    case '~':
        return RANDOM_ITEM(random, modes);
    default:
        return sign == '|' ? RANDOM_ITEM(random, ops) : NULL;
    }
}

static void expand(FILE *out, const char *form, const uint8_t *operand, size_t length,
                   random_state *random) {
    for (const char *item; *form; form++) {
        if (*form == '\\')
            fputc(*++form, out);
        else if (*form == '@')
            fwrite(operand, 1, length, out);
        else if ((item = item_for(*form, random)))
            expand(out, item, NULL, 0, random);
        else
            fputc(*form, out);
    }
}

/* Finds a number or a one-letter name, from a random place on. */
static bool find_word(const uint8_t *data, size_t size, random_state *random, size_t *begin,
                      size_t *end) {
    for (size_t tried = 0, start = random_below(random, size + 1); tried < size; tried++) {
        size_t first = (start + tried) % size, last = first;
        while (last < size && (isalnum(data[last]) || data[last] == '_'))
            last++;
        bool starts_word = last > first && (first == 0 || !isalnum(data[first - 1]));
        if (starts_word && (isdigit(data[first]) || (last == first + 1 && islower(data[first])))) {
            *begin = first;
            *end = last;
            return true;
        }
    }
    return false;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    random_state random = {seed};
    if (random_one_in(&random, 4))
        return LLVMFuzzerMutate(data, size, capacity);
    size_t begin = 0, end = size, length;
    const char *form = RANDOM_ITEM(&random, steps);
    if (!random_one_in(&random, 3) && find_word(data, size, &random, &begin, &end)) {
        if (isdigit(data[begin]))
            form = random_one_in(&random, 2) ? "#" : "+";
        else if (random_one_in(&random, 4))
            form = strchr("sijkwu", data[begin]) ? "?" : "$";
    }
    char *text;
    FILE *out = open_memstream(&text, &length);
    require(out);
    fwrite(data, 1, begin, out);
    expand(out, form, data + begin, end - begin, &random);
    fwrite(data + end, 1, size - end, out);
    require(fclose(out) == 0);
    if (length <= capacity)
        memcpy(data, text, length);
    free(text);
    return length <= capacity ? length : LLVMFuzzerMutate(data, size, capacity);
}
