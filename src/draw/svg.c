/* A picture as SVG: the inputs, an arrow, and the outputs, from left to right. */
#include "draw/picture.h"

#include <inttypes.h>
#include <string.h>

/* In pixels. A character of the font is 0.6 of its size wide. */
enum { HALF_CELL = 13, MARGIN = 12, LINE = 20, GAP = 24, ARROW = 44, CHARACTER = 8 };

static void write_text(FILE *out, int64_t x, int64_t y, const char *text) {
    fprintf(out, "<text x=\"%" PRId64 "\" y=\"%" PRId64 "\" xml:space=\"preserve\">", x, y);
    for (; *text; text++)
        if (strchr("<>&", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    fputs("</text>\n", out);
}

static int64_t width_of(const rsti_picture *picture, const rsti_panel *panel) {
    int64_t grid = rsti_panel_size(panel->array).x * HALF_CELL;
    int64_t caption = (int64_t)strlen(rsti_caption_of(picture, panel).text) * CHARACTER;
    return grid > caption ? grid : caption;
}

static bool follows_arrow(const rsti_picture *picture, int k) {
    return k && picture->panels[k].kind == RSTI_PANEL_OUTPUT &&
           picture->panels[k - 1].kind != RSTI_PANEL_OUTPUT;
}

static void write_panel(FILE *out, const rsti_picture *picture, const rsti_panel *panel,
                        int64_t left) {
    write_text(out, left, MARGIN + LINE - 8, rsti_caption_of(picture, panel).text);
    fputs("<g font-size=\"11\" text-anchor=\"middle\">\n", out);
    for (int64_t element = 0; element < panel->array->count; element++) {
        rsti_spot spot = rsti_spot_of(panel->array, element);
        rsti_look look = rsti_look_of(picture, panel, element);
        int64_t x = left + spot.x * HALF_CELL, y = MARGIN + LINE + spot.y * HALF_CELL;
        fprintf(out,
                "<rect x=\"%" PRId64 "\" y=\"%" PRId64 "\" width=\"%d\" height=\"%d\" "
                "fill=\"#%02x%02x%02x\" stroke=\"#777\"/><text x=\"%" PRId64 "\" y=\"%" PRId64 "\"",
                x, y, 2 * HALF_CELL, 2 * HALF_CELL, look.red, look.green, look.blue, x + HALF_CELL,
                y + HALF_CELL + 4);
        int length = (int)strlen(look.label);
        if (length > 3)
            fprintf(out, " font-size=\"%d\"", 40 / length);
        fprintf(out, ">%s</text>\n", look.label);
    }
    fputs("</g>\n", out);
}

void rsti_write_svg(FILE *out, const rsti_picture *picture) {
    const char *legend = rsti_legend_of(picture);
    int64_t lefts[RSTI_MAX_PANELS], width = MARGIN, tallest = 0;
    for (int k = 0; k < picture->n_panels; k++) {
        int64_t height = rsti_panel_size(picture->panels[k].array).y * HALF_CELL;
        lefts[k] = width + (follows_arrow(picture, k) ? ARROW : k ? GAP : 0);
        width = lefts[k] + width_of(picture, &picture->panels[k]);
        tallest = height > tallest ? height : tallest;
    }
    int64_t legend_end = MARGIN + (int64_t)strlen(legend) * CHARACTER;
    width = (width > legend_end ? width : legend_end) + MARGIN;
    int64_t height = 2 * MARGIN + LINE + tallest + (*legend ? LINE : 0);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRId64 "\" height=\"%" PRId64
            "\" font-family=\"monospace\" font-size=\"13\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            width, height);
    for (int k = 0; k < picture->n_panels; k++) {
        if (follows_arrow(picture, k))
            fprintf(out,
                    "<path d=\"M%" PRId64
                    " %dh24m-7 -5l7 5l-7 5\" fill=\"none\" stroke=\"#000\"/>\n",
                    lefts[k] - ARROW + 10, MARGIN + LINE + HALF_CELL);
        write_panel(out, picture, &picture->panels[k], lefts[k]);
    }
    if (*legend)
        write_text(out, MARGIN, height - MARGIN, legend);
    fputs("</svg>\n", out);
}
