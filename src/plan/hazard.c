/* Keeps reads from seeing writes that the expression says come later.
 *
 * A piece reads its source as it was when that was ready. If a step from then on, its own included,
 * may overwrite what it reads, the piece is split: its elements go to the workspace just before
 * that step, and on to their destination when their own step comes. */
#include "base/checked.h"
#include "plan/planner.h"

/* Beyond this many comparisons of two pieces, the rest are taken to overlap. */
enum { MOST_COMPARISONS = 1 << 20 };

typedef struct footprint {
    rsti_layout layout;
    int64_t shape[RSTI_LAYOUT_MAX_RANK];
    int64_t strides[RSTI_LAYOUT_MAX_RANK];
} footprint;

/* All offsets that a form can give, taking its terms as independent. With `varying`, only up to a
 * shift that is the same for all positions. */
static bool find_footprint(const rsti_form *form, int64_t element_bytes, bool varying,
                           footprint *f) {
    f->layout = (rsti_layout){form->low, element_bytes, 0, f->shape, f->strides};
    for (int k = 0; k < form->count; k++) {
        const rsti_addend *addend = &form->addends[k];
        uint64_t steps = (uint64_t)addend->term->high - (uint64_t)addend->term->low;
        if (f->layout.rank == RSTI_LAYOUT_MAX_RANK || steps >= INT64_MAX)
            return false;
        if (steps == 0 || (varying && !addend->term->variables))
            continue;
        f->shape[f->layout.rank] = (int64_t)steps + 1;
        f->strides[f->layout.rank++] = (int64_t)rsti_magnitude(addend->weight);
    }
    return true;
}

bool rsti_stages_may_overlap(const rsti_stage *a, const rsti_stage *b, int64_t element_bytes) {
    footprint of_a, of_b;
    return !find_footprint(&a->form, element_bytes, false, &of_a) ||
           !find_footprint(&b->form, element_bytes, false, &of_b) ||
           rsti_may_overlap(&of_a.layout, &of_b.layout);
}

uint64_t rsti_distinct_dimensions(const rsti_piece *piece) {
    const rsti_stage *dst = rsti_past_guards(piece->dst.stage);
    footprint f;
    if (dst->action != RSTI_BUFFER ||
        !find_footprint(&dst->form, RST_DTYPE_SIZE(piece->dtype), true, &f) ||
        !rsti_is_injective(&f.layout))
        return 0;
    uint64_t distinct = 0;
    for (int d = 0; d < piece->rank; d++)
        if (rsti_weight_of(&dst->form, piece->variables[d]))
            distinct |= (uint64_t)1 << d;
    return distinct;
}

/* When one piece can read all of its sources. */
typedef struct window {
    const rsti_planner *planner;
    int64_t element_bytes;
    size_t end;    /* steps before this one are looked at */
    size_t opens;  /* all sources are ready before this step */
    size_t closes; /* the first step that overwrites one, or `end` */
    size_t comparisons;
} window;

static bool overwrites(window *w, const rsti_step *step, const rsti_stage *read) {
    for (const rsti_piece *piece = step->pieces; piece; piece = piece->next) {
        const rsti_stage *written = rsti_past_guards(piece->dst.stage);
        if (++w->comparisons > MOST_COMPARISONS || written->action != RSTI_BUFFER ||
            rsti_stages_may_overlap(read, written, w->element_bytes))
            return true;
    }
    return false;
}

static void narrow(window *w, const rsti_stage *stage) {
    for (size_t k = 0; k < stage->n_parts; k++)
        narrow(w, stage->parts[k].stage);
    if (stage->action != RSTI_BUFFER)
        return;
    const rsti_place *place = stage->place;
    if (w->opens < place->ready)
        w->opens = place->ready;
    size_t first = place->buffer->first_write;
    for (size_t s = first > place->ready ? first : place->ready;
         s < w->closes && s < place->buffer->end_write; s++)
        if (overwrites(w, &w->planner->steps[s], stage))
            w->closes = s;
}

static void find_window(window *w, const rsti_piece *piece, size_t end) {
    w->element_bytes = RST_DTYPE_SIZE(piece->dtype);
    w->opens = 0;
    w->end = w->closes = end;
    narrow(w, piece->src.stage);
    for (const rsti_shared *shared = piece->src.shared; shared; shared = shared->next)
        narrow(w, shared->stage);
}

/* Whether a piece of step `s` writes each element with the value that it already has. */
static bool is_idle(window *w, const rsti_piece *piece, size_t s) {
    const rsti_stage *src = piece->src.stage;
    const rsti_stage *dst = piece->dst.stage;
    if (piece->op != RST_OP_SET || src->action != RSTI_BUFFER || dst->action != RSTI_BUFFER ||
        src->place->buffer != dst->place->buffer || !rsti_forms_equal(&src->form, &dst->form))
        return false;
    find_window(w, piece, s);
    return w->closes == w->end;
}

/* Moves the reading half of a piece to just before a step. */
static void save_before(rsti_planner *planner, rsti_piece *piece, rsti_step *step) {
    rsti_algebra *algebra = &planner->algebra;
    rsti_piece *save = rsti_take(algebra, 1, sizeof *save);
    rsti_term **variables = rsti_take(algebra, (size_t)piece->rank, sizeof *variables);
    if (!save || !variables)
        return;
    *save = (rsti_piece){
        .variables = variables, .src = piece->src, .dtype = piece->dtype, .next = step->saves};
    /* A broadcast source is saved once. */
    int64_t shape[RST_PARAMS_MAX_RANK];
    for (int d = 0; d < piece->rank; d++)
        if (piece->variables[d]->variables & piece->src.stage->variables) {
            shape[save->rank] = piece->variables[d]->length;
            variables[save->rank++] = piece->variables[d];
        }
    const rsti_place *place =
        rsti_place_in_workspace(planner, save->rank, shape, RST_DTYPE_SIZE(piece->dtype));
    if (!place)
        return;
    rsti_sum_start(algebra, 0);
    for (int d = 0; d < save->rank; d++)
        rsti_sum_term(algebra, variables[d], place->strides[d]);
    rsti_form offset = rsti_sum_end(algebra);
    save->dst = piece->src = (rsti_map){rsti_stage_buffer(algebra, place, &offset), NULL};
    step->saves = save;
}

bool rsti_resolve_hazards(rsti_planner *planner) {
    window w = {.planner = planner};
    for (size_t s = 0; s < planner->n_steps; s++) {
        rsti_step *step = &planner->steps[s];
        for (rsti_piece **link = &step->pieces; *link;) {
            if (is_idle(&w, *link, s))
                *link = (*link)->next;
            else
                link = &(*link)->next;
        }
        for (rsti_piece *piece = step->pieces; piece; piece = piece->next) {
            find_window(&w, piece, s + 1);
            if (w.closes < w.opens)
                return false;
            if (w.closes < w.end)
                save_before(planner, piece, &planner->steps[w.closes]);
        }
    }
    return true;
}
