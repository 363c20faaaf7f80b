/* A picture as lines of text, one array below the other. */
#include "draw/picture.h"

#include <string.h>

static int widest_label(const rsti_picture *picture) {
    int widest = 1;
    for (const rsti_panel *panel = picture->panels; panel < picture->panels + picture->n_panels;
         panel++)
        for (int64_t element = 0; element < panel->array->count; element++) {
            int width = (int)strlen(rsti_look_of(picture, panel, element).label);
            widest = width > widest ? width : widest;
        }
    return widest;
}

/* Writes the cells that stand at height `y`, if there are any. In row-major order, they come from
 * left to right. A half cell of gap is two spaces. */
static bool write_row(FILE *out, const rsti_picture *picture, const rsti_panel *panel, int64_t y,
                      int width, bool has_colour) {
    int64_t x = 0;
    for (int64_t element = 0; element < panel->array->count; element++) {
        rsti_spot spot = rsti_spot_of(panel->array, element);
        if (spot.y != y)
            continue;
        rsti_look look = rsti_look_of(picture, panel, element);
        fprintf(out, "%*s", (int)(2 * (spot.x - x)), "");
        if (has_colour)
            fprintf(out, "\033[30;48;2;%d;%d;%dm %*s \033[0m", look.red, look.green, look.blue,
                    width, look.label);
        else
            fprintf(out, " %*s", width, look.label);
        x = spot.x + 2;
    }
    return x > 0;
}

void rsti_write_terminal(FILE *out, const rsti_picture *picture, bool has_colour) {
    int width = widest_label(picture);
    for (int k = 0; k < picture->n_panels; k++) {
        const rsti_panel *panel = &picture->panels[k];
        fprintf(out, "%s%s\n", k ? "\n" : "", rsti_caption_of(picture, panel).text);
        for (int64_t y = 0; y < rsti_panel_size(panel->array).y; fputc('\n', out))
            y += write_row(out, picture, panel, y, width, has_colour) ? 2 : 1;
    }
    const char *legend = rsti_legend_of(picture);
    if (*legend)
        fprintf(out, "\n%s\n", legend);
}
