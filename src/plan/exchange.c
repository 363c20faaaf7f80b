/* Finds the steps that only make two sets of elements trade places, as the bands of a flip or of a
 * square transposition do. One saves A and moves B there, and the next moves the saved elements to
 * B. A backend may exchange them instead: see RST_MOVE_EXCHANGE. */
#include "plan/box.h"

static bool same_side(const rsti_box *a, const rsti_box *b, int side) {
    for (int d = 0; d < a->rank; d++)
        if (a->dims[d].extent != b->dims[d].extent ||
            a->dims[d].strides[side] != b->dims[d].strides[side])
            return false;
    return a->buffers[side]->home == b->buffers[side]->home &&
           a->offsets[side] + a->buffers[side]->shift == b->offsets[side] + b->buffers[side]->shift;
}

/* NULL unless the piece only copies, by strides alone. */
static const rsti_box *plain_box(rsti_algebra *algebra, const rsti_piece *piece) {
    const rsti_box *box = rsti_is_one_move(piece) ? rsti_box_of(algebra, piece) : NULL;
    return box && box->n_streams == RSTI_FIRST_LOOKUP ? box : NULL;
}

/* Whether a piece of `first` is the inverse of `back` and its save. */
static bool has_inverse(rsti_algebra *algebra, const rsti_step *first, const rsti_piece *back) {
    const rsti_piece *save = first->saves;
    while (save && save->dst.stage != back->src.stage)
        save = save->next;
    if (!save || save->rank != back->rank)
        return false;
    rsti_piece inverse = *back;
    inverse.src = back->dst;
    inverse.dst = save->src;
    const rsti_box *wanted = plain_box(algebra, &inverse);
    for (const rsti_piece *piece = first->pieces; wanted && piece; piece = piece->next) {
        const rsti_box *box = plain_box(algebra, piece);
        if (box && piece->dtype == back->dtype && box->rank == wanted->rank &&
            same_side(box, wanted, RSTI_SRC) && same_side(box, wanted, RSTI_DST))
            return true;
    }
    return false;
}

static size_t count_pieces(const rsti_piece *piece) {
    size_t count = 0;
    for (; piece; piece = piece->next)
        count++;
    return count;
}

static bool trade_places(rsti_algebra *algebra, const rsti_step *first, const rsti_step *second) {
    size_t count = count_pieces(first->saves);
    if (count == 0 || second->saves || first->stands_alone || second->stands_alone ||
        first->buffer->slot < RST_SLOT_BUFFERS || count_pieces(first->pieces) != count ||
        count_pieces(second->pieces) != count)
        return false;
    for (const rsti_piece *back = second->pieces; back; back = back->next)
        if (!has_inverse(algebra, first, back))
            return false;
    return true;
}

/* Whether a step may write what any step from `earlier` up to `end` writes. */
static bool meets(const rsti_step *step, const rsti_step *earlier, const rsti_step *end) {
    for (; earlier < end; earlier++)
        for (const rsti_piece *piece = step->pieces;
             piece && rsti_intervals_meet(step->written, earlier->written); piece = piece->next)
            for (const rsti_piece *other = earlier->pieces; other; other = other->next)
                if (rsti_stages_may_overlap(piece->dst.stage, other->dst.stage))
                    return true;
    return false;
}

void rsti_find_exchanges(rsti_planner *planner) {
    /* Exchanges that follow each other, from `run` on, must be independent. */
    for (size_t s = planner->first_output_step, run = s; s + 1 < planner->n_steps; s++) {
        rsti_step *step = &planner->steps[s];
        if (trade_places(&planner->algebra, step, step + 1) &&
            !meets(step, &planner->steps[run], step) &&
            !meets(step + 1, &planner->steps[run], step)) {
            step[0].exchange = RST_MOVE_EXCHANGE;
            step[1].exchange = RST_MOVE_EXCHANGED;
            s++;
        } else if (step->pieces || step->saves) {
            run = s + 1;
        }
    }
}
