/* The right spelling of what people write from habit, or paste from a document. */
#include "text/reader.h"

const char *rsti_hint_for(const rsti_value *name) {
    static const struct {
        const char *names, *hint;
    } hints[] = {
        {" permute ", ": write x.transpose(2, 0, 1)"},
        {" contiguous clone detach ", ": leave it out, or write x.copy()"},
        {" dim dims ", ": write axis="},
        {" cat ", ": write concatenate([x, y], axis=0)"},
        {" unsqueeze ", ": write expand_dims(x, axis)"},
        {" expand ", ": write broadcast_to(x, shape)"},
        {" movedim ", ": write moveaxis(x, source, destination)"},
        {" chunk ", ": write array_split(x, count, axis)"},
        {" clamp ", ": write clip(x, min, max)"},
        {" repeat_interleave ", ": write x.repeat(count, axis)"},
        {" index_select ", ": write take(x, indices, axis)"},
        {" gather ", ": write take_along_axis(x, indices, axis)"},
        {" to type float half double long float16 bfloat16 float32 float64 ",
         ": write x.astype('float32')"},
        {" sum prod mean std var argmin argmax all any cumsum dot matmul einsum ",
         ", which has no reductions"},
        {" exp log log2 sin cos tan tanh sigmoid softmax ", ", which has nothing transcendental"},
        {" pow power square sqrt ", ", which has no powers"},
    };
    for (size_t k = 0; k < sizeof hints / sizeof *hints; k++)
        for (const char *c = hints[k].names; c[1]; c = strchr(c + 1, ' '))
            if (!strncmp(c + 1, name->text.bytes, name->text.length) &&
                c[1 + name->text.length] == ' ')
                return hints[k].hint;
    return "";
}

void rsti_reject_lookalike(rsti_reader *reader, const char *c) {
    static const struct {
        const char *character, *plain;
    } lookalikes[] = {
        {"\u2018", "a straight quote, '"},
        {"\u2019", "a straight quote, '"},
        {"\u201c", "a straight quote, \""},
        {"\u201d", "a straight quote, \""},
        {"\u2212", "a hyphen, -"},
        {"\u2013", "a hyphen, -"},
        {"\u2014", "a hyphen, -"},
        {"\u2026", "three dots, ..."},
        {"\u00d7", "a star, *"},
        {"\u00a0", "a plain space"},
    };
    for (size_t k = 0; k < sizeof lookalikes / sizeof *lookalikes; k++) {
        const char *character = lookalikes[k].character;
        if (!strncmp(c, character, strlen(character)))
            rsti_reject(reader, c - reader->text, RST_ERROR_SYNTAX,
                        "'%s' is not in the language: write %s", character, lookalikes[k].plain);
    }
}
