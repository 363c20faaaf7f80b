/* Keeps reads from seeing writes that the expression says come later.
 *
 * A piece reads its source as it was when that was ready. If a step from then on, its own included,
 * may overwrite what it reads, the piece is split: its elements go to the workspace just before
 * that step, and on to their destination when their own step comes. */
#include "base/checked.h"
#include "plan/planner.h"

/* Beyond this much comparing, the rest are taken to overlap. A comparison of two spans counts 1,
 * and one of the elements within them as much as this. */
enum { MOST_EFFORT = 1 << 26, SEARCH_EFFORT = 32 };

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

/* The bytes of a stage's elements, in its buffer's home. Wide, since a form may be. */
__extension__ typedef __int128 wide;

static wide start_of(const rsti_stage *stage) {
    return (wide)stage->form.low + stage->place->buffer->shift;
}

static wide end_of(const rsti_stage *stage) {
    return (wide)stage->form.high + stage->place->buffer->shift + stage->bytes;
}

static int64_t clamp(wide value) {
    return value < INT64_MIN ? INT64_MIN : value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

static void widen(rsti_interval *interval, const rsti_buffer *home, const rsti_stage *stage) {
    for (size_t k = 0; k < stage->n_parts; k++)
        widen(interval, home, stage->parts[k].stage);
    if (stage->action == RSTI_BUFFER && stage->place->buffer->home == home)
        *interval = (rsti_interval){rsti_min(interval->low, clamp(start_of(stage))),
                                    rsti_max(interval->high, clamp(end_of(stage)))};
}

rsti_interval rsti_interval_of(const rsti_buffer *buffer, const rsti_piece *pieces, bool written) {
    rsti_interval interval = {INT64_MAX, INT64_MIN};
    for (const rsti_piece *piece = pieces; piece; piece = piece->next) {
        const rsti_stage *stage = written ? rsti_past_guards(piece->dst.stage) : piece->src.stage;
        if (written && stage->action != RSTI_BUFFER)
            return (rsti_interval){INT64_MIN, INT64_MAX};
        widen(&interval, buffer->home, stage);
    }
    return interval;
}

static bool may_overlap(const rsti_stage *a, const rsti_stage *b, size_t *effort) {
    ++*effort;
    if (a->place->buffer->home != b->place->buffer->home || end_of(a) <= start_of(b) ||
        end_of(b) <= start_of(a))
        return false;
    *effort += SEARCH_EFFORT;
    footprint of_a, of_b;
    wide distance = start_of(b) - start_of(a);
    if (distance != (int64_t)distance || !find_footprint(&a->form, a->bytes, false, &of_a) ||
        !find_footprint(&b->form, b->bytes, false, &of_b))
        return true;
    of_a.layout.offset = 0;
    of_b.layout.offset = (int64_t)distance;
    return rsti_may_overlap(&of_a.layout, &of_b.layout);
}

bool rsti_stages_may_overlap(const rsti_stage *a, const rsti_stage *b) {
    return may_overlap(a, b, &(size_t){0});
}

bool rsti_stages_coincide(const rsti_stage *a, const rsti_stage *b) {
    if (a->action != RSTI_BUFFER || b->action != RSTI_BUFFER || a->bytes != b->bytes ||
        a->place->buffer->home != b->place->buffer->home || start_of(a) != start_of(b))
        return false;
    rsti_form moved = b->form;
    moved.constant = a->form.constant;
    return rsti_forms_equal(&a->form, &moved);
}

bool rsti_is_identity(const rsti_piece *piece) {
    return piece->op == RST_OP_SET && rsti_stages_coincide(piece->src.stage, piece->dst.stage);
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
    const rsti_stage *own; /* the piece's destination, if it may read that in its own step */
    size_t end;            /* steps before this one are looked at */
    size_t opens;          /* all sources are ready before this step */
    size_t closes;         /* the first step that overwrites one, or `end` */
    size_t effort;
} window;

static bool overwrites(const rsti_buffer *buffer, const rsti_piece *writers, const rsti_stage *read,
                       size_t *effort) {
    ++*effort;
    if (buffer->home != read->place->buffer->home)
        return false;
    for (const rsti_piece *piece = writers; piece; piece = piece->next) {
        const rsti_stage *written = rsti_past_guards(piece->dst.stage);
        if (*effort > MOST_EFFORT || written->action != RSTI_BUFFER ||
            may_overlap(read, written, effort))
            return true;
    }
    return false;
}

/* A program may read the element that it is about to write. */
static const rsti_stage *own_element(const rsti_piece *piece) {
    return piece->src.stage->computes ? piece->dst.stage : NULL;
}

static bool overwrites_stage(const rsti_buffer *buffer, const rsti_piece *writers,
                             const rsti_stage *stage, const rsti_stage *own) {
    for (size_t k = 0; k < stage->n_parts; k++)
        if (overwrites_stage(buffer, writers, stage->parts[k].stage, own))
            return true;
    return stage->action == RSTI_BUFFER && !(own && rsti_stages_coincide(stage, own)) &&
           overwrites(buffer, writers, stage, &(size_t){0});
}

bool rsti_overwrites(const rsti_buffer *buffer, const rsti_piece *writers, const rsti_piece *reader,
                     bool together) {
    return overwrites_stage(buffer, writers, reader->src.stage,
                            together ? own_element(reader) : NULL);
}

static void narrow(window *w, const rsti_stage *stage) {
    for (size_t k = 0; k < stage->n_parts; k++)
        narrow(w, stage->parts[k].stage);
    if (stage->action != RSTI_BUFFER)
        return;
    const rsti_place *place = stage->place;
    if (w->opens < place->ready)
        w->opens = place->ready;
    const rsti_buffer *home = place->buffer->home;
    const rsti_interval read = {clamp(start_of(stage)), clamp(end_of(stage))};
    size_t end = home->end_write;
    if (w->own && end >= w->end && rsti_stages_coincide(stage, w->own))
        end = w->end - 1;
    for (size_t s = home->first_write > place->ready ? home->first_write : place->ready;
         s < w->closes && s < end; s++) {
        const rsti_step *step = &w->planner->steps[s];
        if ((++w->effort > MOST_EFFORT || rsti_intervals_meet(step->written, read)) &&
            overwrites(step->buffer, step->pieces, stage, &w->effort))
            w->closes = s;
    }
}

static void find_window(window *w, const rsti_piece *piece, size_t end) {
    w->own = own_element(piece);
    w->opens = 0;
    w->end = w->closes = end;
    narrow(w, piece->src.stage);
    w->own = NULL;
    for (const rsti_shared *shared = piece->src.shared; shared; shared = shared->next)
        narrow(w, shared->stage);
}

/* Whether a piece of step `s` writes each element with the value that it already has. */
static bool is_idle(window *w, const rsti_piece *piece, size_t s) {
    if (!rsti_is_identity(piece))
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
    /* A broadcast source is saved once. The rest lie as they will in the destination, so that any
     * reordering is done on the way in. */
    const rsti_form *dst = &piece->dst.stage->form;
    for (int d = 0; d < piece->rank; d++) {
        rsti_term *variable = piece->variables[d];
        if (!(variable->variables & piece->src.stage->variables))
            continue;
        int at = save->rank++;
        for (; at > 0 && !piece->ordered && rsti_is_linear(dst) &&
               rsti_magnitude(rsti_weight_of(dst, variables[at - 1])) <
                   rsti_magnitude(rsti_weight_of(dst, variable));
             at--)
            variables[at] = variables[at - 1];
        variables[at] = variable;
    }
    int64_t shape[RST_PARAMS_MAX_RANK];
    for (int d = 0; d < save->rank; d++)
        shape[d] = variables[d]->length;
    int64_t size = RST_DTYPE_SIZE(piece->dtype);
    const rsti_place *place = rsti_place_in_workspace(planner, save->rank, shape, size, false);
    if (!place)
        return;
    rsti_sum_start(algebra, 0);
    for (int d = 0; d < save->rank; d++)
        rsti_sum_term(algebra, variables[d], place->strides[d]);
    rsti_form offset = rsti_sum_end(algebra);
    save->dst = piece->src = (rsti_map){rsti_stage_buffer(algebra, place, &offset, size), NULL};
    step->saves = save;
}

void rsti_resolve_hazards(rsti_planner *planner) {
    window w = {.planner = planner};
    for (size_t s = 0; s < planner->n_steps; s++) {
        rsti_step *step = &planner->steps[s];
        step->written = rsti_interval_of(step->buffer, step->pieces, true);
        for (rsti_piece **link = &step->pieces; *link;) {
            if (is_idle(&w, *link, s))
                *link = (*link)->next;
            else
                link = &(*link)->next;
        }
        for (rsti_piece *piece = step->pieces; piece; piece = piece->next) {
            find_window(&w, piece, s + 1);
            if (w.closes < w.opens) {
                planner->wanted |= RSTI_STORE_ASSIGNMENTS;
                return;
            }
            if (w.closes < w.end)
                save_before(planner, piece, &planner->steps[w.closes]);
        }
    }
}
