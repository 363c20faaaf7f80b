/* Reading selectors, and matching devices against them. Nothing is allocated: each question reads
 * the text again. */
#include "runtime/selector.h"

#include "base/status.h"

#include <limits.h>
#include <string.h>

/* A device, a sub-device and a sub-sub-device. */
enum { MOST_LEVELS = 3, ANY = -1 };

/* One device of one filter, and the place where the next starts. */
typedef struct pattern {
    const char *rest;
    bool discard;
    const char *backend; /* NULL before the first pattern */
    size_t backend_length;
    int type;
    int n_levels;
    int indices[MOST_LEVELS];
    const char *expected; /* set by a syntax error at `rest` */
} pattern;

/* Not tolower(), whose answer depends on the locale. */
static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while ((lower(text[length]) >= 'a' && lower(text[length]) <= 'z') || is_digit(text[length]) ||
           text[length] == '_')
        length++;
    return length;
}

static bool is_word(const char *text, size_t length, const char *word) {
    for (size_t k = 0; k < length; k++)
        if (lower(text[k]) != lower(word[k]))
            return false;
    return word[length] == '\0';
}

static bool take(pattern *p, char wanted) {
    if (*p->rest != wanted)
        return false;
    p->rest++;
    return true;
}

static bool expect(pattern *p, const char *what) {
    p->expected = what;
    return false;
}

static bool read_backend(pattern *p) {
    if (take(p, '!'))
        p->discard = true;
    else if (p->discard)
        return expect(p, "'!', since filters that discard come last");
    p->backend = p->rest;
    p->backend_length = *p->rest == '*' ? 1 : word_length(p->rest);
    if (!p->backend_length)
        return expect(p, "a backend or '*'");
    p->rest += p->backend_length;
    return take(p, ':') || expect(p, "':' and a device");
}

static bool read_index(pattern *p) {
    int *index = &p->indices[p->n_levels++];
    *index = ANY;
    if (take(p, '*'))
        return true;
    if (!is_digit(*p->rest))
        return false;
    /* An index too large for an int matches nothing, like INT_MAX. */
    for (*index = 0; is_digit(*p->rest); p->rest++)
        *index = *index > (INT_MAX - 9) / 10 ? INT_MAX : *index * 10 + (*p->rest - '0');
    return true;
}

static bool read_device(pattern *p) {
    static const char *const types[] = {
        [RST_DEVICE_CPU] = "cpu", [RST_DEVICE_GPU] = "gpu", [RST_DEVICE_ACCELERATOR] = "fpga"};
    size_t length = word_length(p->rest);
    p->type = ANY;
    p->n_levels = 0;
    for (int type = 0; type <= RST_DEVICE_ACCELERATOR; type++)
        if (is_word(p->rest, length, types[type]))
            p->type = type;
    if (p->type != ANY) {
        p->rest += length;
        p->indices[p->n_levels++] = ANY;
    } else if (!read_index(p)) {
        return expect(p, "cpu, gpu, fpga, a number or '*'");
    }
    while (p->n_levels < MOST_LEVELS && take(p, '.'))
        if (!read_index(p))
            return expect(p, "a number or '*'");
    return true;
}

/* False at the end of the text, or at an error. */
static bool next_pattern(pattern *p) {
    if (!p->backend || take(p, ';'))
        return read_backend(p) && read_device(p);
    if (take(p, ','))
        return read_device(p);
    return *p->rest && expect(p, "',' or ';'");
}

rst_status rsti_selector_check(const char *selector, const char *what) {
    pattern p = {.rest = selector};
    while (next_pattern(&p))
        continue;
    if (!p.expected)
        return RST_OK;
    return rsti_fail(RST_ERROR_SYNTAX, "%s \"%.200s\": at column %td, expected %s", what, selector,
                     p.rest - selector + 1, p.expected);
}

static bool names_backend(const pattern *p, const char *backend) {
    return *p->backend == '*' || is_word(p->backend, p->backend_length, backend);
}

static bool is_whole_kind(const pattern *p) {
    return p->n_levels == 1 && p->indices[0] == ANY;
}

static bool matches(const pattern *p, const rst_device_info *device, bool as_root) {
    if (!names_backend(p, device->backend) || (p->type != ANY && p->type != (int)device->type))
        return false;
    if (as_root && is_whole_kind(p))
        return true;
    for (int level = p->n_levels - 1; level >= 0; level--) {
        if (!device || (p->indices[level] != ANY && p->indices[level] != device->index))
            return false;
        device = rst_device_get_info(device->parent);
    }
    return !device;
}

/* Discards alone imply that every root device is accepted first. */
static const char *accepting(const char *selector) {
    return *selector == '!' ? "*:*" : selector;
}

bool rsti_selector_concerns(const char *selector, const char *backend) {
    for (pattern p = {.rest = selector}; next_pattern(&p);)
        if (p.discard && names_backend(&p, backend) && is_whole_kind(&p) && p.type == ANY)
            return false;
    for (pattern p = {.rest = accepting(selector)}; next_pattern(&p) && !p.discard;)
        if (names_backend(&p, backend))
            return true;
    return false;
}

bool rsti_selector_accepts(const char *selector, const rst_device_info *device, bool as_root) {
    for (pattern p = {.rest = accepting(selector)}; next_pattern(&p) && !p.discard;)
        if (matches(&p, device, as_root))
            return true;
    return false;
}

bool rsti_selector_discards(const char *selector, const rst_device_info *device) {
    for (; device; device = rst_device_get_info(device->parent))
        for (pattern p = {.rest = selector}; next_pattern(&p);)
            if (p.discard && matches(&p, device, false))
                return true;
    return false;
}
