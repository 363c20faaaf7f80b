/* Pictures of where the elements of small arrays go. */
#ifndef RESTRIDE_DRAW_H
#define RESTRIDE_DRAW_H

#include <restride.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rst_picture_format {
    RST_PICTURE_TEXT = 0,
    RST_PICTURE_COLOUR_TEXT = 1, /* with a terminal's escape codes */
    RST_PICTURE_SVG = 2
} rst_picture_format;

/* Draws the inputs and `count` outputs of one graph as grids. The inputs' elements are numbered,
 * and each cell of an output has the colour and number of its source. A computed cell has those of
 * its largest operand, and a star.
 *
 * `inputs` has a host buffer for each input of the graph. Only indices are read, so the others'
 * data may be NULL, and so may the list. More than 16 arrays, or one with over 1,024 elements or 64
 * cells on a side, give RST_ERROR_LIMIT. Free the text with free(). */
rst_status rst_draw(size_t count, rst_expr *const *outputs, const rst_buffer *inputs,
                    rst_picture_format format, char **text);

#ifdef __cplusplus
}
#endif

#endif
