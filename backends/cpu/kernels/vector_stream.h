/* A streaming copy writes long elements straight from their source, in the source's order, which
 * memory serves fastest. Only whole lines are streamed. Where two elements meet within a line, the
 * first to come waits in a hash table for the other. An instruction set's vector.h comes before
 * this file. */
#include "cpu/kernels/loops.h"

static void store_alone(const rsti_partial_line *part) {
    int64_t skew = rsti_skew(part->to);
    if (part->is_end)
        store_few(part->to - skew, part->from - skew, skew);
    else
        store_few(part->to, part->from, RSTI_LINE_BYTES - skew);
}

/* Of the two places that a part can have, the first is for the newer. */
RSTI_INLINE void meet(rsti_partial_line *waiting, rsti_partial_line side) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15), once = (uintptr_t)side.to * golden;
    rsti_partial_line *pair =
        waiting + 2 * ((once ^ once >> 32) * golden >> (65 - RSTI_PARTIAL_BITS));
    rsti_partial_line *part = pair[0].to == side.to ? pair : pair + 1;
    if (part->to == side.to) {
        stream_joined(side.to - rsti_skew(side.to), side.is_end ? side.from : part->from,
                      side.is_end ? part->from : side.from, rsti_skew(side.to));
        part->to = NULL;
        return;
    }
    if (pair[0].to) {
        if (pair[1].to)
            store_alone(&pair[1]);
        pair[1] = pair[0];
    }
    pair[0] = side;
}

RSTI_INLINE void stream_element(char *to, const char *from, int64_t width,
                                rsti_pipeline *pipeline) {
    rsti_partial_line *waiting = pipeline->scratch;
    int64_t at = -rsti_skew(to) & (RSTI_LINE_BYTES - 1);
    if (at)
        meet(waiting, (rsti_partial_line){to, from, false});
    for (; width - at >= RSTI_PIPELINE_STEP; at += RSTI_PIPELINE_STEP) {
        RSTI_UNROLL
        for (int line = 0; line < RSTI_PIPELINE_STEP; line += RSTI_LINE_BYTES)
            stream_line(to + at + line, from + at + line);
        rsti_report(pipeline, RSTI_PIPELINE_STEP);
    }
    int64_t reported = at & -RSTI_PIPELINE_STEP;
    for (; width - at >= RSTI_LINE_BYTES; at += RSTI_LINE_BYTES)
        stream_line(to + at, from + at);
    if (at < width)
        meet(waiting, (rsti_partial_line){to + width, from + width, true});
    rsti_report(pipeline, width - reported);
}

static void stream_copy(char *to, const char *from, const rsti_patch *shared,
                        rsti_pipeline *pipeline) {
    const int64_t width = shared->width;
    const rsti_cpu_axis columns = shared->columns, rows = shared->rows, layers = shared->layers;
    for (int64_t layer = 0; layer < layers.extent; layer++) {
        for (int64_t row = 0; row < rows.extent; row++) {
            char *out = to + layer * layers.to + row * rows.to;
            const char *in = from + layer * layers.from + row * rows.from;
            for (int64_t column = 0; column < columns.extent; column++)
                stream_element(out + column * columns.to, in + column * columns.from, width,
                               pipeline);
        }
    }
}

static void flush_partial_lines(const rsti_pipeline *pipeline) {
    const rsti_partial_line *waiting = pipeline->scratch;
    for (int i = 0; i < 1 << RSTI_PARTIAL_BITS; i++)
        if (waiting[i].to)
            store_alone(&waiting[i]);
}

static void add_stream_copy(rsti_kernels *table) {
    table->stream_copy = stream_copy;
    table->flush_partial_lines = flush_partial_lines;
}
