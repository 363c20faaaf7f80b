/* From expressions to the text of their picture. */
#include "draw/picture.h"

#include <restride/draw.h>
#include <stdlib.h>

static rst_status write_picture(const rsti_picture *picture, rst_picture_format format,
                                char **text) {
    size_t length;
    FILE *out = open_memstream(text, &length);
    if (out) {
        if (format == RST_PICTURE_SVG)
            rsti_write_svg(out, picture);
        else
            rsti_write_terminal(out, picture, format == RST_PICTURE_COLOUR_TEXT);
        bool failed = ferror(out);
        if (!fclose(out) && !failed && *text)
            return RST_OK;
    }
    free(*text);
    *text = NULL;
    return rsti_fail(RST_ERROR_MEMORY, "out of host memory for the picture");
}

rst_status rst_draw(size_t count, rst_expr *const *outputs, const rst_buffer *inputs,
                    rst_picture_format format, char **text) {
    if (!count || !outputs || !text || (unsigned)format > RST_PICTURE_SVG)
        return rsti_fail(RST_ERROR_VALUE,
                         "draw: it needs an output, a format and a place for the text");
    *text = NULL;
    rst_status status = rst_expr_status(outputs[0]);
    for (size_t k = 1; k < count && !status; k++)
        status = rst_expr_status(rsti_beside("draw", outputs[0], outputs[k]));
    rsti_picture picture = {0};
    if (!status)
        status = rsti_find_sources(&picture, count, outputs, inputs);
    if (!status)
        status = write_picture(&picture, format, text);
    rsti_arena_free(&picture.arena);
    return status;
}
