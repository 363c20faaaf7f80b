/* Pouring streams long elements straight from their source, in the source's order, which memory
 * serves fastest. Only whole lines are streamed. Where two elements meet within a line, the first
 * to come waits at a seam for the other. An instruction set's vector.h comes before this file. */
#include "cpu/kernels/loops.h"

static void store_alone(const rsti_seam *seam) {
    int64_t skew = rsti_skew(seam->to);
    if (seam->is_end)
        store_few(seam->to - skew, seam->from - skew, skew);
    else
        store_few(seam->to, seam->from, RSTI_LINE_BYTES - skew);
}

/* Of the two places that a seam can have, the first is for the newer. */
RSTI_INLINE void meet(rsti_seam *seams, rsti_seam side) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15), once = (uintptr_t)side.to * golden;
    rsti_seam *pair = seams + 2 * ((once ^ once >> 32) * golden >> (65 - RSTI_SEAM_BITS));
    rsti_seam *seam = pair[0].to == side.to ? pair : pair + 1;
    if (seam->to == side.to) {
        stream_joined(side.to - rsti_skew(side.to), side.is_end ? side.from : seam->from,
                      side.is_end ? seam->from : side.from, rsti_skew(side.to));
        seam->to = NULL;
        return;
    }
    if (pair[0].to) {
        if (pair[1].to)
            store_alone(&pair[1]);
        pair[1] = pair[0];
    }
    pair[0] = side;
}

RSTI_INLINE void pour_element(char *to, const char *from, int64_t width, rsti_flow *flow) {
    rsti_seam *seams = flow->scratch;
    int64_t at = -rsti_skew(to) & (RSTI_LINE_BYTES - 1);
    if (at)
        meet(seams, (rsti_seam){to, from, false});
    for (; width - at >= RSTI_FLOW_STEP; at += RSTI_FLOW_STEP) {
        RSTI_UNROLL
        for (int line = 0; line < RSTI_FLOW_STEP; line += RSTI_LINE_BYTES)
            stream_line(to + at + line, from + at + line);
        rsti_flow_report(flow, RSTI_FLOW_STEP);
    }
    int64_t reported = at & -RSTI_FLOW_STEP;
    for (; width - at >= RSTI_LINE_BYTES; at += RSTI_LINE_BYTES)
        stream_line(to + at, from + at);
    if (at < width)
        meet(seams, (rsti_seam){to + width, from + width, true});
    rsti_flow_report(flow, width - reported);
}

static void pour(char *to, const char *from, const rsti_patch *shared, rsti_flow *flow) {
    const int64_t width = shared->width;
    const rsti_axis columns = shared->columns, rows = shared->rows, layers = shared->layers;
    for (int64_t layer = 0; layer < layers.extent; layer++) {
        for (int64_t row = 0; row < rows.extent; row++) {
            char *out = to + layer * layers.to + row * rows.to;
            const char *in = from + layer * layers.from + row * rows.from;
            for (int64_t column = 0; column < columns.extent; column++)
                pour_element(out + column * columns.to, in + column * columns.from, width, flow);
        }
    }
}

static void close_seams(const rsti_flow *flow) {
    const rsti_seam *seams = flow->scratch;
    for (int i = 0; i < 1 << RSTI_SEAM_BITS; i++)
        if (seams[i].to)
            store_alone(&seams[i]);
}

static void add_pouring(rsti_kernels *table) {
    table->pour = pour;
    table->close_seams = close_seams;
}
