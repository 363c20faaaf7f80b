/* Chooses how a step that overwrites its own source keeps to its share of memory: in bands, in
 * passes, a few axes at a time, or by the bytes of its elements. */
#include "base/checked.h"
#include "plan/planner.h"

enum {
    /* Work in place may take this much, or the array's bytes over SHARE if that is more. Gaps
     * in the workspace bring that to a twentieth. */
    FREE_BYTES = 4 << 20,
    SHARE = 23,
    /* Beyond this many, pieces are not compared, and count as overwritten. */
    MOST_COMPARED = 256,
    /* Each rolled axis doubles the pieces of every band. */
    MOST_MAPPED_AXES = 3,
    /* An element of this size is a row of bytes. */
    WIDE_ELEMENT = 1024
};

bool rsti_is_one_move(const rsti_piece *piece) {
    return piece->op == RST_OP_SET && !piece->ordered && piece->rank < RST_PARAMS_MAX_RANK &&
           piece->src.stage->action == RSTI_BUFFER && !piece->src.stage->computes &&
           piece->dst.stage->action == RSTI_BUFFER;
}

/* The variable of a term that only picks positions of that variable's axis: a roll, say, or a
 * gather. Otherwise NULL. */
static rsti_term *axis_of(rsti_term *term) {
    if (term->kind == RSTI_VARIABLE)
        return term;
    rsti_term *inner = term->form.count == 1 ? term->form.addends[0].term : NULL;
    return inner && inner->kind == RSTI_VARIABLE && term->low == 0 && term->high == inner->high
               ? inner
               : NULL;
}

/* How many axes a piece maps onto themselves, if it does nothing else but permute them. Or 0. */
static int count_mapped_axes(const rsti_piece *piece, bool *permutes) {
    const rsti_form *src = &piece->src.stage->form, *dst = &piece->dst.stage->form;
    if (!rsti_is_one_move(piece) || !rsti_is_linear(dst) || src->count != piece->rank ||
        src->low < piece->src.stage->place->buffer->low ||
        src->high > piece->src.stage->place->buffer->high - piece->src.stage->bytes)
        return 0;
    int count = 0;
    *permutes = false;
    for (int k = 0; k < src->count; k++) {
        const rsti_term *variable = axis_of(src->addends[k].term);
        for (int other = 0; other < k; other++)
            variable = axis_of(src->addends[other].term) == variable ? NULL : variable;
        if (!variable)
            return 0;
        count += variable != src->addends[k].term;
        *permutes |=
            rsti_magnitude(src->addends[k].weight) != rsti_magnitude(rsti_weight_of(dst, variable));
    }
    return count;
}

/* One of two pieces in turn. The first reads the source and maps `early` of the axes. The second
 * maps the others within the destination. */
static void add_half(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole, int early,
                     bool is_second) {
    rsti_algebra *algebra = &planner->algebra;
    const rsti_stage *src = whole->src.stage, *dst = whole->dst.stage;
    const rsti_place *place = is_second ? rsti_as_of_now(planner, dst->place) : src->place;
    if (!place)
        return;
    rsti_sum_start(algebra, (is_second ? dst : src)->form.constant);
    for (int k = 0; k < src->form.count; k++) {
        rsti_term *term = src->form.addends[k].term, *variable = axis_of(term);
        bool is_early = term != variable && early-- > 0;
        rsti_sum_term(algebra, is_early != is_second ? term : variable,
                      is_second ? rsti_weight_of(&dst->form, variable)
                                : src->form.addends[k].weight);
    }
    rsti_form offset = rsti_sum_end(algebra);
    rsti_piece half = *whole;
    half.src.stage = rsti_stage_buffer(algebra, place, &offset, src->bytes);
    rsti_add_sparingly(planner, buffer, &half, rsti_cut(algebra, &half, false));
}

/* Adds a piece in two halves, if it has more than `most` things to do. */
static bool add_by_axes(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                        int most) {
    bool permutes;
    int count = count_mapped_axes(whole, &permutes);
    if (count == 0 || count + permutes <= most)
        return false;
    for (int half = 0; half < 2 && rsti_goes_on(planner); half++)
        add_half(planner, buffer, whole, permutes ? 0 : count / 2, half);
    return true;
}

/* The same piece with an innermost axis of bytes, along which bands can be cut too. */
static bool in_bytes(rsti_algebra *algebra, const rsti_piece *piece, rsti_piece *bytes) {
    if (!rsti_is_one_move(piece) || RST_DTYPE_SIZE(piece->dtype) == 1)
        return false;
    rsti_term **variables = rsti_take(algebra, (size_t)piece->rank + 1, sizeof *variables);
    rsti_form byte = rsti_variable(algebra, RST_DTYPE_SIZE(piece->dtype));
    if (algebra->status != RST_OK)
        return false;
    for (int d = 0; d < piece->rank; d++)
        variables[d] = piece->variables[d];
    variables[piece->rank] = byte.addends[0].term;
    *bytes = (rsti_piece){piece->rank + 1, variables, .dtype = RST_U8};
    for (int side = 0; side < 2; side++) {
        const rsti_stage *stage = (side ? piece->dst : piece->src).stage;
        rsti_sum_start(algebra, 0);
        rsti_sum_form(algebra, &stage->form, 1);
        rsti_sum_form(algebra, &byte, 1);
        rsti_form offset = rsti_sum_end(algebra);
        (side ? &bytes->dst : &bytes->src)->stage =
            rsti_stage_buffer(algebra, stage->place, &offset, 1);
    }
    return algebra->status == RST_OK;
}

static bool add_within(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *piece,
                       int64_t limit) {
    return rsti_add_in_bands(planner, buffer, piece, limit, false) ||
           rsti_add_in_passes(planner, buffer, piece, limit) ||
           rsti_add_in_bands(planner, buffer, piece, limit, true);
}

/* `plain` is the whole, or its only piece. */
static bool add_bounded(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                        const rsti_piece *plain, int64_t limit, int64_t at_risk) {
    rsti_piece bytes;
    bool has_bytes = in_bytes(&planner->algebra, plain, &bytes);
    if (has_bytes && RST_DTYPE_SIZE(plain->dtype) >= WIDE_ELEMENT) {
        plain = &bytes;
        has_bytes = false;
    }
    if (add_by_axes(planner, buffer, whole, MOST_MAPPED_AXES) ||
        add_within(planner, buffer, plain, limit) || add_by_axes(planner, buffer, whole, 1) ||
        (has_bytes && rsti_add_in_bands(planner, buffer, &bytes, limit, true)))
        return true;
    /* What cannot keep to its share still takes as little as it can. */
    while (limit <= at_risk / 4 && rsti_goes_on(planner))
        if (add_within(planner, buffer, plain, limit *= 2))
            return true;
    return false;
}

static int64_t bytes_at_risk(const rsti_buffer *buffer, const rsti_piece *pieces) {
    int64_t bytes = 0, count = 0;
    for (const rsti_piece *piece = pieces; piece; piece = piece->next)
        if (!rsti_is_identity(piece) &&
            (++count > MOST_COMPARED || rsti_overwrites(buffer, pieces, piece, true)))
            bytes += rsti_min(rsti_piece_bytes(piece), INT64_MAX - bytes);
    return bytes;
}

void rsti_add_sparingly(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                        rsti_piece *pieces) {
    int64_t limit = rsti_max(FREE_BYTES, buffer->bytes / SHARE);
    /* A backend's scratch counts too. Doubled, this still leaves room for gaps and rounding. */
    uint64_t allowed = planner->request->budget / 16 * 7 + 1;
    if (planner->request->budget && allowed < (uint64_t)limit)
        limit = (int64_t)allowed;
    bool may_read_itself = buffer->home->overwritten || buffer->home->end_write;
    if (may_read_itself && pieces && rsti_piece_bytes(whole) > limit && planner->algebra.simplify &&
        !whole->src.shared && !whole->dst.shared && rsti_goes_on(planner)) {
        int64_t at_risk = bytes_at_risk(buffer, pieces);
        if (at_risk > limit &&
            add_bounded(planner, buffer, whole, pieces->next ? whole : pieces, limit, at_risk))
            return;
    }
    rsti_step_add(planner, buffer, whole, pieces);
}
