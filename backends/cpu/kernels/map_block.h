/* Runs a block of a map's positions at once, one in each lane, so that every form and fold is a
 * vector loop. The file that includes this first defines MOVE_BLOCK, the function's name, and what
 * lanes.h needs.
 *
 * Where lanes choose different parts, each stretch of lanes with one part goes on by itself, and no
 * stage ever sees a lane that did not reach it. Stretches are taken from the last to the first, so
 * what a loop runs over into is already finished. */
#include "cpu/kernels/lanes.h"

enum {
    MIN_MEAN_STRETCH = 24, /* lanes; shorter ones are first sorted by part */
    MAX_SORTED_PARTS = 256,
    MAX_COMPARED_PARTS = 8 /* beyond which a search for each lane is quicker */
};

/* A register that is the same in all lanes is held as one number. */
enum { UNSET, UNIFORM, VARYING };

typedef struct block {
    const rsti_cpu_map_pass *pass;
    const rst_header *params;
    int first_varying, rank; /* coordinates */
    int64_t pitch;
    lane *arrays, *registers;
    /* Once lanes have parted, their addresses go here, each at the place that its home lane has. */
    bool parted;
    uintptr_t *results;
    uint8_t states[RST_PARAMS_MAX_REGISTERS];
    int64_t values[RST_PARAMS_MAX_REGISTERS];
} block;

static lane *array(const block *block, int64_t which) {
    return block->arrays + which * block->pitch;
}

static lane *lanes_of(const block *block, int64_t reg) {
    return block->registers + reg * block->pitch;
}

static lane *pattern_of(const block *block, int d) {
    return array(block, RSTI_CPU_PATTERN_LANES + d - block->first_varying);
}

/* Each lane's coordinates, counted from the block's first. */
static void make_patterns(const block *block) {
    const rsti_walk_job *job = block->pass->job;
    int64_t repeats = 1;
    for (int d = block->rank - 1; d >= block->first_varying; d--) {
        lane *pattern = pattern_of(block, d);
        int64_t extent = job->dims[d].extent;
        for (int64_t k = 0, value = 0, left = repeats; k < job->lanes; k++) {
            pattern[k] = (lane)value;
            if (--left == 0) {
                left = repeats;
                value = value + 1 < extent ? value + 1 : 0;
            }
        }
        repeats *= extent;
    }
}

/* With an `order`, lane k gets the position that lane order[k] would have. */
static void start_side(block *block, int64_t count, const lane *order, uintptr_t *results) {
    block->parted = false;
    block->results = results;
    memset(block->states, UNSET, block->pass->map->n_registers);
    for (int d = 0; d < block->rank; d++) {
        block->values[d] = block->pass->walk.at[d];
        block->states[d] = d < block->first_varying ? UNIFORM : VARYING;
        if (d < block->first_varying)
            continue;
        const lane *pattern = pattern_of(block, d);
        if (order) {
            pick_lanes(array(block, RSTI_CPU_SPARE_LANES), pattern, order, count);
            pattern = array(block, RSTI_CPU_SPARE_LANES);
        }
        scale_lanes(lanes_of(block, d), pattern, count, 1, (unsigned_lane)block->values[d]);
    }
}

/* The sum of a form's constant and uniform addends. */
static int64_t uniform_part(const block *block, const rst_form *form) {
    const rst_addend *addends = rst_follow(block->params, form->addends);
    uint64_t sum = (uint64_t)form->constant;
    for (const rst_addend *addend = addends; addend < addends + form->n_addends; addend++)
        if (block->states[addend->source] == UNIFORM)
            sum += (uint64_t)addend->weight * (uint64_t)block->values[addend->source];
    return (int64_t)sum;
}

/* Puts a form in RSTI_CPU_FORM_LANES. False, having done nothing, if it is all uniform. */
static bool compute_form(const block *block, const rst_form *form, int64_t first, int64_t count) {
    const rst_addend *addends = rst_follow(block->params, form->addends);
    lane *out = array(block, RSTI_CPU_FORM_LANES) + first;
    bool varies = false;
    for (const rst_addend *addend = addends; addend < addends + form->n_addends; addend++) {
        if (block->states[addend->source] == UNIFORM)
            continue;
        const lane *in = lanes_of(block, addend->source) + first;
        if (varies)
            add_lanes(out, in, count, (unsigned_lane)addend->weight);
        else
            scale_lanes(out, in, count, (unsigned_lane)addend->weight,
                        (unsigned_lane)uniform_part(block, form));
        varies = true;
    }
    return varies;
}

static void compute_term(block *block, const rst_term *term, int64_t first, int64_t count) {
    uintptr_t base = term->index_type ? (uintptr_t)block->pass->addresses[term->slot] : 0;
    const lane *in = array(block, RSTI_CPU_FORM_LANES) + first;
    lane *out = lanes_of(block, term->target) + first;
    if (!compute_form(block, &term->form, first, count)) {
        int64_t i = uniform_part(block, &term->form);
        if (term->index_type)
            i = rsti_cpu_load_index(base + (uintptr_t)i, term->index_type);
        i = rst_fold(term->fold, i, (term->index_type & RST_INDEX_UNSIGNED) != 0, term->length,
                     term->reciprocal);
        if (!block->parted) {
            block->values[term->target] = i;
            block->states[term->target] = UNIFORM;
            return;
        }
        fill_lanes(out, count, (lane)i);
    } else if (term->index_type) {
        look_up_lanes(out, in, count, term, base);
    } else {
        fold_lanes(out, in, count, term->fold, (unsigned_lane)term->length,
                   (unsigned_lane)(term->reciprocal >> (64 - LANE_BITS)));
    }
    block->states[term->target] = VARYING;
}

/* One stretch may write a register that the next still needs, so none stays uniform. */
static void part_lanes(block *block, int64_t count) {
    block->parted = true;
    for (int64_t reg = block->rank; reg < block->pass->map->n_registers; reg++)
        if (block->states[reg] == UNIFORM) {
            fill_lanes(lanes_of(block, reg), count, (lane)block->values[reg]);
            block->states[reg] = VARYING;
        }
    lane *homes = array(block, RSTI_CPU_HOME_LANES);
    for (int64_t done = 0; done < count; done += GROUP)
        for (lane k = 0; k < GROUP; k++)
            homes[done + k] = (lane)done + k;
}

static void reorder(const block *block, lane *lanes, int64_t count) {
    lane *spare = array(block, RSTI_CPU_SPARE_LANES);
    pick_lanes(spare, lanes, array(block, RSTI_CPU_ORDER_LANES), count);
    memcpy(lanes, spare, (size_t)count * sizeof *lanes);
}

/* Not inlined, so that the recursion does without its frame. */
static __attribute__((noinline)) void sort_by_part(const block *block, int64_t first, int64_t count,
                                                   uint32_t n_parts) {
    lane *parts = array(block, RSTI_CPU_PART_LANES) + first;
    lane *order = array(block, RSTI_CPU_ORDER_LANES);
    int starts[MAX_SORTED_PARTS + 1];
    if (n_parts <= MAX_COMPARED_PARTS / 2) {
        /* Counting would wait on its own stores. */
        for (int64_t part = 0, placed = 0; part < n_parts; part++)
            for (int64_t k = 0; k < count; k++) {
                order[placed] = (lane)k;
                placed += parts[k] == part;
            }
    } else {
        memset(starts, 0, (n_parts + 1) * sizeof *starts);
        for (int64_t k = 0; k < count; k++)
            starts[parts[k] + 1]++;
        for (uint32_t part = 1; part < n_parts; part++)
            starts[part] += starts[part - 1];
        for (int64_t k = 0; k < count; k++)
            order[starts[parts[k]]++] = (lane)k;
    }
    reorder(block, parts, count);
    reorder(block, array(block, RSTI_CPU_HOME_LANES) + first, count);
    for (uint32_t reg = 0; reg < block->pass->map->n_registers; reg++)
        if (block->states[reg] == VARYING)
            reorder(block, lanes_of(block, reg) + first, count);
}

/* Sets RSTI_CPU_PART_LANES from the form, and brings equal ones together if that pays. */
static void choose_parts(const block *block, const rst_part *parts, uint32_t n_parts, int64_t first,
                         int64_t count) {
    const lane *form = array(block, RSTI_CPU_FORM_LANES) + first;
    lane *chosen = array(block, RSTI_CPU_PART_LANES) + first;
    if (n_parts <= MAX_COMPARED_PARTS) {
        fill_lanes(chosen, count, 0);
        for (uint32_t part = 1; part < n_parts; part++)
            count_reached(chosen, form, count, (lane)parts[part].first);
    } else {
        for (int64_t k = 0; k < count; k++)
            chosen[k] = (lane)rsti_cpu_part_with(parts, n_parts, form[k]);
    }
    unsigned_lane changes = 0;
    for (int64_t k = 0; k < (count - 1) / GROUP * GROUP; k++)
        changes += chosen[k] != chosen[k + 1];
    if (changes > n_parts && (int64_t)changes * MIN_MEAN_STRETCH > count &&
        n_parts <= MAX_SORTED_PARTS)
        sort_by_part(block, first, count, n_parts);
}

/* Lists the addresses of lanes that have reached their last stage. A dropped one's is 0. */
static void list_addresses(const block *block, const rst_stage *stage, int64_t first,
                           int64_t count) {
    const lane *form = array(block, RSTI_CPU_FORM_LANES) + first;
    const lane *homes = array(block, RSTI_CPU_HOME_LANES) + first;
    uintptr_t *restrict results = block->results;
    uintptr_t keep = stage->action == RST_STAGE_DROP ? 0 : UINTPTR_MAX;
    uintptr_t base = keep ? rsti_map_base(block->pass, stage->slot) : 0;
    if (block->parted) {
        for (int64_t k = 0; k < count; k++)
            results[homes[k]] = base + ((uintptr_t)form[k] & keep);
    } else {
        for (int64_t k = 0; k < count; k++)
            results[k] = base + ((uintptr_t)form[k] & keep);
    }
}

/* Takes lanes through their stages. If they never part, gives their last stage and leaves its form.
 * Otherwise their addresses are listed, and the result is NULL. */
static const rst_stage *follow_side(block *block, rst_link link, int64_t first, int64_t count) {
    lane *form = array(block, RSTI_CPU_FORM_LANES) + first;
    const rst_part *parts;
    uint32_t n_parts;
    do {
        const rst_stage *stage = rst_follow(block->params, link);
        for (uint32_t t = 0; t < stage->n_terms; t++)
            compute_term(block, &rsti_cpu_terms(stage)[t], first, count);
        if (!compute_form(block, &stage->form, first, count))
            fill_lanes(form, count, (lane)uniform_part(block, &stage->form));
        if (stage->action != RST_STAGE_PARTS) {
            if (block->parted)
                list_addresses(block, stage, first, count);
            return block->parted ? NULL : stage;
        }
        lane least, most;
        find_bounds(form, count, &least, &most);
        parts = rst_follow(block->params, stage->parts);
        uint32_t lowest = rsti_cpu_part_with(parts, stage->n_parts, least);
        n_parts = rsti_cpu_part_with(parts, stage->n_parts, most) - lowest + 1;
        parts += lowest;
        link = parts->stage;
    } while (n_parts == 1);

    if (!block->parted)
        part_lanes(block, count);
    choose_parts(block, parts, n_parts, first, count);
    const lane *chosen = array(block, RSTI_CPU_PART_LANES) + first;
    for (int64_t end = count, begin; end > 0; end = begin) {
        lane part = chosen[end - 1];
        for (begin = end - 1; begin > 0 && chosen[begin - 1] == part;)
            begin--;
        follow_side(block, parts[part].stage, first + begin, end - begin);
    }
    return NULL;
}

/* Lists the destinations that are kept and are this thread's, and their lanes in
 * RSTI_CPU_ORDER_LANES. Gives their number. */
static int64_t list_destinations(block *block, int64_t count, uintptr_t *to) {
    const rsti_cpu_map_pass *pass = block->pass;
    start_side(block, count, NULL, to);
    const rst_stage *stage = follow_side(block, pass->map->dst, 0, count);
    if (stage && stage->action == RST_STAGE_DROP)
        return 0;
    if (stage)
        list_addresses(block, stage, 0, count);
    uint64_t owned = pass->walk.owned;
    if (stage && owned == UINT64_MAX)
        return count;
    uintptr_t origin = (uintptr_t)pass->addresses[pass->map->move.dst_slot];
    int stripe_bits = pass->job->division.stripe_bits;
    lane *order = array(block, RSTI_CPU_ORDER_LANES);
    int64_t kept = 0;
    for (int64_t k = 0; k < count; k++) {
        uintptr_t address = to[kept] = to[k];
        order[kept] = (lane)k;
        kept += (address != 0) & rsti_cpu_owns(owned, stripe_bits, address - origin);
    }
    return kept;
}

static uintptr_t dense_destination(const rsti_cpu_map_pass *pass) {
    if (pass->job->is_reader)
        return pass->tile;
    const rst_stage *stage = rst_follow(pass->job->params, pass->map->dst);
    const rst_addend *addends = rst_follow(pass->job->params, stage->form.addends);
    uintptr_t start = (uintptr_t)pass->addresses[stage->slot] + (uintptr_t)stage->form.constant;
    for (uint32_t k = 0; k < stage->form.n_addends; k++)
        start += (uintptr_t)addends[k].weight * (uintptr_t)pass->walk.at[addends[k].source];
    return start;
}

static void move_to_dense(block *block, int64_t count, uintptr_t *to, uintptr_t *from) {
    const rsti_cpu_map_pass *pass = block->pass;
    const rsti_cpu_mover *mover = &pass->mover;
    uintptr_t start = dense_destination(pass);
    start_side(block, count, NULL, from);
    const rst_stage *stage = follow_side(block, pass->map->src, 0, count);
    int64_t bytes = mover->bytes;
    if (stage && LANE_BITS == 32 && mover->operation == RSTI_CPU_COPY && bytes <= 16) {
        from[0] = (uintptr_t)pass->addresses[stage->slot];
        rsti_row_list row = {.to = &start,
                             .from = from,
                             .count = 1,
                             .bytes = count * bytes,
                             .stores = mover->stores};
        rsti_cpu_table table = {.offsets = (const int32_t *)array(block, RSTI_CPU_FORM_LANES),
                                .width = bytes};
        mover->kernels->gather(&row, &table);
        return;
    }
    if (stage)
        list_addresses(block, stage, 0, count);
    for (int64_t k = 0; k < count; k++)
        to[k] = start + (uintptr_t)(k * bytes);
    rsti_cpu_move_list(mover, to, from, count);
}

void MOVE_BLOCK(rsti_cpu_map_pass *pass, int64_t count) {
    const rsti_walk_job *job = pass->job;
    block block;
    block.pass = pass;
    block.params = job->params;
    block.first_varying = pass->walk.rank - 1;
    block.rank = pass->walk.full_rank;
    block.pitch = rsti_cpu_lane_pitch(job);
    uintptr_t *to = pass->scratch, *from = to + block.pitch;
    block.arrays = (lane *)(from + block.pitch);
    block.registers = pattern_of(&block, block.rank);
    if (!pass->has_patterns)
        make_patterns(&block);
    pass->has_patterns = true;

    count *= job->line;
    if (job->dense) {
        move_to_dense(&block, count, to, from);
        return;
    }
    int64_t kept = list_destinations(&block, count, to);
    if (kept == 0)
        return;
    start_side(&block, kept, kept < count ? array(&block, RSTI_CPU_ORDER_LANES) : NULL, from);
    const rst_stage *stage = follow_side(&block, pass->map->src, 0, kept);
    if (stage)
        list_addresses(&block, stage, 0, kept);
    rsti_cpu_move_list(&job->mover, to, from, kept);
}
