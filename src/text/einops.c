/* einops patterns: a reshape into named axes, a remap of them, and a reshape that groups them. */
#include "text/reader.h"

#include "base/checked.h"

#include <inttypes.h>

enum { UNKNOWN = -1 };

/* An axis that a pattern does not split further. A number has no name. Those that an ellipsis
 * stands for are named by it, and told apart by `place`. */
typedef struct part {
    const char *name;
    int name_length, place;
    int64_t length;
    int group; /* the axis of the array that it belongs to */
} part;

typedef struct side {
    int n_parts, n_groups;
    part parts[RST_MAX_RANK];
    bool has_ellipsis;
} side;

static const char ellipsis[] = "...";

static rst_status too_many_axes(void) {
    return rsti_fail(RST_ERROR_LIMIT, "a side has more axes than the limit of %d", RST_MAX_RANK);
}

static part *find_part(side *in, const part *wanted) {
    for (part *p = in->parts; wanted->name && p < in->parts + in->n_parts; p++)
        if (p->name && p->name_length == wanted->name_length && p->place == wanted->place &&
            !memcmp(p->name, wanted->name, p->name_length))
            return p;
    return NULL;
}

static rst_status add_part(side *to, part added, bool grouped) {
    if (find_part(to, &added))
        return rsti_fail(RST_ERROR_VALUE, "'%.*s' is twice on one side", added.name_length,
                         added.name);
    added.group = to->n_groups;
    to->n_groups += !grouped;
    if (!added.name && added.length == 1)
        return RST_OK;
    if (to->n_parts == RST_MAX_RANK)
        return too_many_axes();
    to->parts[to->n_parts++] = added;
    return RST_OK;
}

static rst_status add_word(side *to, const char *word, const char *end, bool grouped) {
    part added = {word, (int)(end - word), 0, UNKNOWN, 0};
    if (*word == '_' || end[-1] == '_')
        return rsti_fail(RST_ERROR_VALUE, "the name '%.*s' starts or ends with an underscore",
                         added.name_length, word);
    if (rsti_is_digit(*word)) {
        bool wrong = false;
        int64_t length = 0;
        for (const char *c = word; c < end; c++) {
            wrong |= !rsti_is_digit(*c);
            length = rsti_add(rsti_mul(length, 10, &wrong), *c - '0', &wrong);
        }
        if (wrong || !length)
            return rsti_fail(RST_ERROR_VALUE, "'%.*s' is neither a name nor a positive length",
                             added.name_length, word);
        added = (part){.length = length};
    }
    return add_part(to, added, grouped);
}

static rst_status add_ellipsis(side *to, int span, bool grouped) {
    if (to->has_ellipsis)
        return rsti_fail(RST_ERROR_VALUE, "a side has two ellipses");
    to->has_ellipsis = true;
    rst_status status = RST_OK;
    for (int k = 0; k < span && !status; k++)
        status = add_part(to, (part){ellipsis, sizeof ellipsis - 1, k, UNKNOWN, 0}, grouped);
    return status;
}

/* Reads one side, on which an ellipsis stands for `span` axes. */
static rst_status read_side(side *to, const char *c, const char *end, int span, bool is_left) {
    to->n_parts = to->n_groups = 0;
    to->has_ellipsis = false;
    bool grouped = false;
    rst_status status = RST_OK;
    while (c < end && !status) {
        const char *start = c++;
        if (!strncmp(start, ellipsis, 3) || !strncmp(start, "\xe2\x80\xa6", 3)) {
            c = start + 3;
            status = grouped && is_left
                         ? rsti_fail(RST_ERROR_VALUE, "an ellipsis on the left is in parentheses")
                         : add_ellipsis(to, span, grouped);
        } else if (rsti_is_name_part(*start)) {
            while (rsti_is_name_part(*c))
                c++;
            status = add_word(to, start, c, grouped);
        } else if (*start == (grouped ? ')' : '(')) {
            to->n_groups += grouped;
            grouped = !grouped;
        } else if (!strchr(" \t\r\n", *start)) {
            status = rsti_fail(RST_ERROR_VALUE, "'%c' is out of place", *start);
        }
        if (!status && to->n_groups > RST_MAX_RANK)
            status = too_many_axes();
    }
    return !status && grouped ? rsti_fail(RST_ERROR_VALUE, "a '(' is never closed") : status;
}

static rst_status read_pattern(side *left, side *right, const char *pattern, int rank) {
    const char *arrow = strstr(pattern, "->");
    if (!arrow)
        return rsti_fail(RST_ERROR_VALUE, "there is no '->'");
    rst_status status = read_side(left, pattern, arrow, 0, true);
    if (status)
        return status;
    int span = rank - left->n_groups;
    if (span < 0 || (span && !left->has_ellipsis))
        return rsti_fail(RST_ERROR_VALUE, "the left side has %d axes, and the array %d",
                         left->n_groups, rank);
    if ((span && (status = read_side(left, pattern, arrow, span, true))) ||
        (status = read_side(right, arrow + 2, arrow + strlen(arrow), span, false)))
        return status;
    if (left->has_ellipsis != right->has_ellipsis)
        return rsti_fail(RST_ERROR_VALUE, "only one side has an ellipsis");
    return RST_OK;
}

static rst_status set_length(side *left, side *right, const char *name, int64_t length) {
    if (!name)
        return rsti_fail(RST_ERROR_VALUE, "the name of a length is NULL");
    part wanted = {.name = name, .name_length = (int)strnlen(name, RSTI_MAX_TEXT)};
    part *found = find_part(left, &wanted);
    found = found ? found : find_part(right, &wanted);
    if (!found || found->name == ellipsis)
        return rsti_fail(RST_ERROR_VALUE, "a length is given for '%.80s', which is no axis", name);
    if (length < 0 || found->length != UNKNOWN)
        return rsti_fail(RST_ERROR_VALUE, "the length of '%.80s' is %s", name,
                         length < 0 ? "negative" : "given twice");
    found->length = length;
    return RST_OK;
}

/* Works out the one part of an axis whose length was not given. */
static rst_status split_axis(side *left, int axis, int64_t length) {
    part *unknown = NULL;
    int64_t known = 1;
    bool overflow = false;
    for (part *p = left->parts; p < left->parts + left->n_parts; p++) {
        if (p->group != axis)
            continue;
        if (p->length != UNKNOWN)
            known = rsti_mul(known, p->length, &overflow);
        else if (unknown)
            return rsti_fail(RST_ERROR_VALUE, "give the length of '%.*s' or '%.*s'",
                             unknown->name_length, unknown->name, p->name_length, p->name);
        else
            unknown = p;
    }
    if (overflow)
        return rsti_fail(RST_ERROR_LIMIT, "the lengths for axis %d overflow", axis);
    if (unknown ? !known || length % known : length != known)
        return rsti_fail(RST_ERROR_VALUE, "axis %d has length %" PRId64 ", which is not %s%" PRId64,
                         axis, length, unknown ? "a multiple of " : "", known);
    if (unknown)
        unknown->length = length / known;
    return RST_OK;
}

/* Finds each part of the left side on the right, and the shapes before and after that remap. */
static rst_status match_sides(side *left, side *right, int64_t *split, rsti_remap *remap,
                              int64_t *grouped) {
    for (int k = 0; k < left->n_parts; k++) {
        const part *from = &left->parts[k];
        part *to = find_part(right, from);
        if (!from->name)
            return rsti_fail(RST_ERROR_VALUE, "the axis %" PRId64 " on the left needs a name",
                             from->length);
        if (!to)
            return rsti_fail(RST_ERROR_VALUE, "'%.*s' is missing on the right", from->name_length,
                             from->name);
        split[k] = to->length = from->length;
        remap->rules[k] = rsti_stepping(0, 1, (int)(to - right->parts));
    }
    for (int axis = 0; axis < right->n_groups; axis++)
        grouped[axis] = 1;
    bool overflow = false;
    remap->rank = right->n_parts;
    for (int d = 0; d < right->n_parts; d++) {
        const part *to = &right->parts[d];
        if (to->length == UNKNOWN)
            return rsti_fail(RST_ERROR_VALUE, "give the length of the new axis '%.*s'",
                             to->name_length, to->name);
        remap->shape[d] = to->length;
        grouped[to->group] = rsti_mul(grouped[to->group], to->length, &overflow);
    }
    return overflow ? rsti_fail(RST_ERROR_LIMIT, "the result's shape overflows") : RST_OK;
}

rst_expr *rst_rearrange(rst_expr *x, const char *pattern, int count, const char *const *names,
                        const int64_t *lengths) {
    static const char operation[] = "rearrange";
    if (rsti_failed(x))
        return x;
    if (!pattern)
        return rsti_refuse(x, RST_ERROR_VALUE, "%s: the pattern is NULL", operation);
    if (strnlen(pattern, RSTI_MAX_TEXT + 1) > RSTI_MAX_TEXT)
        return rsti_refuse(x, RST_ERROR_LIMIT,
                           "%s: the pattern is longer than the limit of %d bytes", operation,
                           RSTI_MAX_TEXT);
    if (rsti_check_list(operation, "lengths", count, names ? lengths : NULL))
        return rsti_carry(x->graph, RST_ERROR_VALUE);
    side left, right;
    rst_status status = read_pattern(&left, &right, pattern, x->rank);
    for (int k = 0; k < count && !status; k++)
        status = set_length(&left, &right, names[k], lengths[k]);
    for (int axis = 0; axis < x->rank && !status; axis++)
        status = split_axis(&left, axis, x->shape[axis]);
    int64_t split[RST_MAX_RANK], grouped[RST_MAX_RANK];
    rsti_remap remap;
    if (status || (status = match_sides(&left, &right, split, &remap, grouped)))
        return rsti_refuse(x, status, "%s: %.400s, in '%.300s' on shape %s", operation,
                           rst_last_error(), pattern, rsti_shape_words(x->rank, x->shape).text);
    x = rsti_reshaped(operation, x, left.n_parts, split);
    if (!rsti_failed(x))
        x = rsti_remap_finish(operation, x, &remap);
    return rsti_reshaped(operation, x, right.n_groups, grouped);
}
