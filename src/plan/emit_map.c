/* Writes a piece that is no box as a map record: its stages, with a register for each term. */
#include "base/checked.h"
#include "base/status.h"
#include "plan/blob.h"

#include <restride/positions.h>
#include <string.h>

/* A term has a register while its `walk` is the writer's, which is from its first use to the end of
 * that stage's parts. */
typedef struct writer {
    rsti_blob *blob;
    rsti_algebra *algebra;
    int64_t element_bytes;
    bool is_destination;
    size_t walk;
    uint32_t first_free; /* of this side; it holds the position in a shared map */
    uint32_t in_use, most_used;
    bool narrow;
    rsti_term *holders[RST_PARAMS_MAX_REGISTERS];
} writer;

static void give_register(writer *w, rsti_term *term) {
    if (w->in_use == RST_PARAMS_MAX_REGISTERS - 1) {
        if (w->algebra->status == RST_OK)
            w->algebra->status = rsti_fail(RST_ERROR_LIMIT, "an index map needs over %d registers",
                                           RST_PARAMS_MAX_REGISTERS);
        return;
    }
    term->walk = w->walk;
    term->reg = w->in_use;
    w->holders[w->in_use++] = term;
    if (w->most_used < w->in_use)
        w->most_used = w->in_use;
}

static void free_registers_from(writer *w, uint32_t first) {
    while (w->in_use > first)
        w->holders[--w->in_use]->walk = 0;
}

static void give_registers(writer *w, const rsti_form *form) {
    for (int k = 0; k < form->count && w->algebra->status == RST_OK; k++) {
        rsti_term *term = form->addends[k].term;
        if (term->walk == w->walk)
            continue;
        give_registers(w, &term->form);
        give_register(w, term);
    }
}

static bool fits_32_bits(int64_t low, int64_t high) {
    return low >= -INT32_MAX && high <= INT32_MAX;
}

static rst_form write_form(writer *w, const rsti_form *form, int64_t base) {
    bool overflow = false;
    rst_form written = {rsti_add(form->constant, base, &overflow), (rst_u32)form->count, 0};
    rst_addend *addends =
        form->count ? rsti_blob_table(w->blob, written.n_addends, sizeof *addends, &written.addends)
                    : NULL;
    /* The extremes of the partial sums, in any order. */
    int64_t low = rsti_min(written.constant, 0);
    int64_t high = rsti_max(written.constant, 0);
    for (int k = 0; addends && k < form->count; k++) {
        const rsti_term *term = form->addends[k].term;
        int64_t weight = form->addends[k].weight;
        addends[k] = (rst_addend){weight, term->reg, 0};
        low = rsti_add(low, rsti_min(rsti_min(weight * term->low, weight * term->high), 0),
                       &overflow);
        high = rsti_add(high, rsti_max(rsti_max(weight * term->low, weight * term->high), 0),
                        &overflow);
        w->narrow &= fits_32_bits(term->low, term->high) && fits_32_bits(weight, weight);
    }
    if (overflow)
        rsti_algebra_overflow(w->algebra);
    w->narrow &= fits_32_bits(low, high);
    return written;
}

static rst_form write_offset(writer *w, const rsti_form *form, rsti_buffer *buffer, int64_t bytes,
                             bool written) {
    int64_t end = rsti_min(form->high, INT64_MAX - bytes) + bytes;
    return write_form(w, form, rsti_blob_use(w->blob, buffer, form->low, end, written));
}

static rst_term write_term(writer *w, const rsti_term *term) {
    int64_t period = rst_fold_period(term->fold, term->length);
    rst_term written = {.length = term->length,
                        .reciprocal = rst_reciprocal(period),
                        .fold = term->fold,
                        .target = term->reg,
                        .index_type = term->index_type,
                        .slot = term->buffer ? term->buffer->slot : 0};
    written.form = term->buffer ? write_offset(w, &term->form, term->buffer,
                                               term->index_type & RST_INDEX_SIZE, false)
                                : write_form(w, &term->form, 0);
    w->narrow &= fits_32_bits(0, rsti_max(period, term->length));
    return written;
}

static rst_link write_stage(writer *w, const rsti_stage *stage);

static rst_link write_parts(writer *w, const rsti_stage *stage) {
    rst_link link;
    rsti_blob_table(w->blob, stage->n_parts, sizeof(rst_part), &link);
    for (size_t k = 0; k < stage->n_parts; k++) {
        rst_part part = {stage->parts[k].first, write_stage(w, stage->parts[k].stage), 0};
        if (w->algebra->status != RST_OK)
            return 0;
        memcpy(w->blob->bytes + link + k * sizeof part, &part, sizeof part);
    }
    return link;
}

static rst_stage write_action(writer *w, const rsti_stage *stage) {
    rst_stage written = {.action = RST_STAGE_PARTS};
    if (stage->action == RSTI_DROP) {
        written.action = RST_STAGE_DROP;
    } else if (stage->action == RSTI_BUFFER) {
        rsti_buffer *buffer = stage->place->buffer;
        written.action = RST_STAGE_BUFFER;
        written.slot = rsti_slot_of(buffer);
        written.form = write_offset(w, &stage->form, buffer, w->element_bytes, w->is_destination);
    } else if (stage->action == RSTI_SHARED) {
        written.n_parts = 1;
        written.parts = stage->shared->link;
    } else {
        written.form = write_form(w, &stage->form, 0);
        written.n_parts = (rst_u32)stage->n_parts;
        written.parts = write_parts(w, stage);
    }
    return written;
}

static rst_link write_stage(writer *w, const rsti_stage *stage) {
    uint32_t first = w->in_use;
    give_registers(w, &stage->form);
    uint32_t n_terms = w->in_use - first;
    rst_term *terms = rsti_take(w->algebra, n_terms + 1, sizeof *terms);
    if (w->algebra->status != RST_OK)
        return 0;
    for (uint32_t k = 0; k < n_terms; k++)
        terms[k] = write_term(w, w->holders[first + k]);
    if (stage->action == RSTI_SHARED)
        terms[n_terms++] = (rst_term){.form = write_form(w, &stage->form, 0),
                                      .length = 1,
                                      .reciprocal = rst_reciprocal(1),
                                      .fold = RST_FOLD_NONE,
                                      .target = w->first_free};
    rst_stage written = write_action(w, stage);
    free_registers_from(w, first);

    size_t bytes = sizeof written + n_terms * sizeof *terms;
    written.record = (rst_record){RST_RECORD_STAGE, (rst_u32)bytes};
    written.n_terms = n_terms;
    rst_link link;
    rst_stage *room = rsti_blob_append(w->blob, bytes, &link);
    if (room) {
        *room = written;
        memcpy(room + 1, terms, n_terms * sizeof *terms);
    }
    return link;
}

static rst_link write_side(writer *w, const rsti_map *map) {
    /* A shared map is reached through a list of one part, so that its link can be filled in later.
     */
    for (rsti_shared *shared = map->shared; shared; shared = shared->next)
        rsti_blob_table(w->blob, 1, sizeof(rst_part), &shared->link);
    rst_link link = write_stage(w, map->stage);
    for (rsti_shared *shared = map->shared; shared; shared = shared->next) {
        rsti_term unused;
        give_register(w, shared->position.count ? shared->position.addends[0].term : &unused);
        rst_part part = {INT64_MIN, write_stage(w, shared->stage), 0};
        free_registers_from(w, w->first_free);
        if (w->algebra->status != RST_OK)
            return 0;
        memcpy(w->blob->bytes + shared->link, &part, sizeof part);
    }
    return link;
}

/* Narrows `grain` to what divides each offset of a stage, counted from `low`. */
static uint64_t grain_of(const rsti_stage *stage, int64_t low, uint64_t grain) {
    for (size_t k = 0; k < stage->n_parts; k++)
        grain = grain_of(stage->parts[k].stage, low, grain);
    if (stage->action != RSTI_BUFFER)
        return grain;
    for (int k = 0; k < stage->form.count; k++)
        grain = rsti_gcd(rsti_magnitude(stage->form.addends[k].weight), grain);
    return rsti_gcd(rsti_magnitude(stage->form.constant % (int64_t)grain - low % (int64_t)grain),
                    grain);
}

static void describe_destination(const rsti_map *dst, const rsti_buffer *buffer, rst_move *move) {
    uint64_t grain = (uint64_t)buffer->grain;
    if (move->element_bytes != buffer->element_bytes) {
        grain = grain_of(dst->stage, buffer->low, grain);
        for (const rsti_shared *shared = dst->shared; shared; shared = shared->next)
            grain = grain_of(shared->stage, buffer->low, grain);
    }
    move->dst_slot = buffer->slot;
    move->dst_low = buffer->base + buffer->low;
    move->dst_grain = (int64_t)grain;
    move->dst_places = (buffer->high - move->element_bytes - buffer->low) / move->dst_grain + 1;
}

rst_link rsti_emit_map(rsti_blob *blob, const rsti_piece *piece, rsti_buffer *destination) {
    writer w; /* not zeroed: most of it is the holders */
    w.blob = blob;
    w.algebra = &blob->planner->algebra;
    w.element_bytes = RST_DTYPE_SIZE(piece->dtype);
    w.walk = ++w.algebra->n_walks;
    w.in_use = w.most_used = 0;
    w.narrow = true;
    rst_map map = {.move = rsti_move_of(blob, piece)};
    map.move.count = 1;
    for (int d = 0; d < piece->rank; d++) {
        give_register(&w, piece->variables[d]);
        map.move.count *= piece->variables[d]->length;
        w.narrow &= fits_32_bits(0, piece->variables[d]->length);
    }
    w.is_destination = true;
    w.first_free = w.in_use;
    map.dst = write_side(&w, &piece->dst);
    w.is_destination = false;
    w.first_free = w.in_use = w.most_used;
    map.src = write_side(&w, &piece->src);
    map.n_registers = w.most_used;
    map.flags = w.narrow ? RST_MAP_NARROW : 0;

    size_t bytes = sizeof map + (size_t)piece->rank * sizeof(rst_dim);
    map.move.record = (rst_record){RST_RECORD_MAP, (rst_u32)bytes};
    map.move.rank = (rst_u32)piece->rank;
    describe_destination(&piece->dst, destination, &map.move);
    rst_link link;
    rst_map *room = rsti_blob_append(blob, bytes, &link);
    if (!room)
        return 0;
    *room = map;
    uint64_t distinct = piece->ordered ? rsti_distinct_dimensions(piece) : UINT64_MAX;
    rst_dim *dims = (rst_dim *)(room + 1);
    for (int d = 0; d < piece->rank; d++)
        dims[d] = (rst_dim){.extent = piece->variables[d]->length,
                            .flags = distinct >> d & 1 ? RST_DIM_DISTINCT : 0};
    return link;
}
