/* A picture of where the elements of small arrays go. */
#ifndef RSTI_PICTURE_H
#define RSTI_PICTURE_H

#include "expr/build.h"

#include <stdio.h>

enum {
    RSTI_MAX_PANELS = 16,
    RSTI_MAX_CELLS = 1024,   /* of one array */
    RSTI_MAX_PANEL_SIDE = 64 /* in cells, gaps included */
};

/* A cell is 0 for a constant, or else 1 + the number of the input element that it comes from. The
 * elements of all inputs are numbered on from one to the next. */
enum { RSTI_CELL_CONSTANT = 0, RSTI_CELL_SOURCE = (1 << 20) - 1, RSTI_CELL_COMPUTED = 1 << 20 };

typedef enum rsti_panel_kind {
    RSTI_PANEL_INPUT,
    RSTI_PANEL_INDICES, /* an input whose cells are its own values */
    RSTI_PANEL_OUTPUT
} rsti_panel_kind;

/* One array. */
typedef struct rsti_panel {
    rsti_panel_kind kind;
    rst_expr *array;
    int64_t *cells; /* in row-major order */
} rsti_panel;

typedef struct rsti_picture {
    rsti_arena arena;
    int n_panels;
    rsti_panel panels[RSTI_MAX_PANELS]; /* inputs first */
} rsti_picture;

/* ---- sources.c ---- */

rst_status rsti_find_sources(rsti_picture *picture, size_t count, rst_expr *const *outputs,
                             const rst_buffer *inputs);

/* ---- cells.c ---- */

/* In half cells, from the top left. */
typedef struct rsti_spot {
    int64_t x, y;
} rsti_spot;

/* The last axis runs across and the one before it down, and so on, with ever wider gaps. */
rsti_spot rsti_spot_of(const rst_expr *array, int64_t element);
rsti_spot rsti_panel_size(const rst_expr *array);

typedef struct rsti_look {
    char label[24];
    unsigned char red, green, blue;
} rsti_look;

rsti_look rsti_look_of(const rsti_picture *picture, const rsti_panel *panel, int64_t element);
/* The name, with no control character or bad UTF-8, and the shape. */
rsti_words rsti_caption_of(const rsti_picture *picture, const rsti_panel *panel);
/* What the marks in the picture mean, or "". */
const char *rsti_legend_of(const rsti_picture *picture);

/* ---- svg.c, terminal.c ---- */

void rsti_write_svg(FILE *out, const rsti_picture *picture);
void rsti_write_terminal(FILE *out, const rsti_picture *picture, bool has_colour);

#endif
