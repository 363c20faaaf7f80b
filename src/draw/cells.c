/* Where each cell of a picture stands, and how it looks, in any format. */
#include "base/utf8.h"
#include "draw/picture.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static rsti_spot walk_axes(const rst_expr *array, int64_t element, int64_t size[2]) {
    int64_t place[2] = {0, 0};
    size[0] = size[1] = 2;
    for (int k = 0; k < array->rank; k++) {
        int64_t extent = array->shape[array->rank - 1 - k], gap = k / 2;
        place[k % 2] += element % extent * (size[k % 2] + gap);
        size[k % 2] = extent * (size[k % 2] + gap) - gap;
        element /= extent;
    }
    return (rsti_spot){place[0], place[1]};
}

rsti_spot rsti_spot_of(const rst_expr *array, int64_t element) {
    int64_t size[2];
    return walk_axes(array, element, size);
}

rsti_spot rsti_panel_size(const rst_expr *array) {
    int64_t size[2] = {0, 0};
    if (array->count)
        walk_axes(array, 0, size);
    return (rsti_spot){size[0], size[1]};
}

/* A pale colour, on which black can be read. The hue counts turns, and the shade is from 0 to 1. */
static void paint(rsti_look *look, double hue, double shade) {
    unsigned char *channels[] = {&look->red, &look->green, &look->blue};
    for (int k = 0; k < 3; k++) {
        /* Close to a cosine, which would need libm. */
        double turns = hue + 1 - k / 3.0, ramp = 2 * fabs(turns - (int)turns - 0.5);
        double wave = 2 * ramp * ramp * (3 - 2 * ramp) - 1;
        *channels[k] = (unsigned char)(234 - 56 * shade + (20 + 46 * shade) * wave);
    }
}

/* Each row of each input has its own hue, which darkens along the row. */
static void paint_source(rsti_look *look, const rsti_picture *picture, int64_t number) {
    int64_t rows = 0, row = 0;
    double shade = 0;
    for (const rsti_panel *panel = picture->panels; panel->kind != RSTI_PANEL_OUTPUT; panel++) {
        const rst_expr *array = panel->array;
        if (panel->kind != RSTI_PANEL_INPUT || !array->count)
            continue;
        int64_t length = array->rank ? array->shape[array->rank - 1] : 1;
        if (number >= 0 && number < array->count) {
            row = rows + number / length;
            shade = length > 1 ? (double)(number % length) / (double)(length - 1) : 0.5;
        }
        number -= array->count;
        rows += array->count / length;
    }
    paint(look, 0.58 + 0.9 * (double)row / (double)rows, shade);
}

rsti_look rsti_look_of(const rsti_picture *picture, const rsti_panel *panel, int64_t element) {
    int64_t cell = panel->cells[element], number = (cell & RSTI_CELL_SOURCE) - 1;
    const char *mark = cell & RSTI_CELL_COMPUTED ? "*" : number < 0 ? "-" : "";
    rsti_look look = {.red = 255, .green = 255, .blue = 255};
    if (panel->kind == RSTI_PANEL_INDICES) {
        (void)snprintf(look.label, sizeof look.label, "%" PRId64, cell);
    } else if (number < 0) {
        (void)snprintf(look.label, sizeof look.label, "%s", mark);
        look.red = look.green = look.blue = 228;
    } else {
        (void)snprintf(look.label, sizeof look.label, "%" PRId64 "%s", number, mark);
        paint_source(&look, picture, number);
    }
    return look;
}

/* Whether XML allows the character, and a terminal only shows it. */
static bool is_printable(int32_t code) {
    return (code >= ' ' && code < 0x7f) || (code >= 0xa0 && code < 0xd800) ||
           (code >= 0xe000 && code < 0xfffe) || code > 0xffff;
}

rsti_words rsti_caption_of(const rsti_picture *picture, const rsti_panel *panel) {
    enum { MOST_NAME_BYTES = 40 };
    char name[MOST_NAME_BYTES + 8] = "output", *end = name;
    const rsti_panel *first = panel, *last = picture->panels + picture->n_panels - 1;
    if (panel->kind == RSTI_PANEL_OUTPUT) {
        while (first > picture->panels && first[-1].kind == RSTI_PANEL_OUTPUT)
            first--;
        if (first != last)
            (void)snprintf(name, sizeof name, "output %d", (int)(panel - first));
    } else {
        const char *given = panel->array->array.name ? panel->array->array.name : "input";
        for (const unsigned char *c = (const unsigned char *)given;
             *c && end < name + MOST_NAME_BYTES;) {
            const unsigned char *start = c;
            bool is_kept = is_printable(rsti_read_utf8(&c));
            end = is_kept ? mempcpy(end, start, c - start) : stpcpy(end, "?");
        }
        *end = 0;
    }
    rsti_words caption;
    (void)snprintf(caption.text, sizeof caption.text, "%s %.200s", name,
                   rsti_shape_words(panel->array->rank, panel->array->shape).text);
    return caption;
}

const char *rsti_legend_of(const rsti_picture *picture) {
    bool has_constant = false, has_computed = false;
    for (int k = 0; k < picture->n_panels; k++) {
        const rsti_panel *panel = &picture->panels[k];
        for (int64_t e = 0; panel->kind == RSTI_PANEL_OUTPUT && e < panel->array->count; e++) {
            has_constant |= panel->cells[e] == RSTI_CELL_CONSTANT;
            has_computed |= (panel->cells[e] & RSTI_CELL_COMPUTED) != 0;
        }
    }
    if (has_computed)
        return has_constant ? "- a fill or constant   * computed" : "* computed";
    return has_constant ? "- a fill or constant" : "";
}
