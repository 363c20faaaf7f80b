/* Runs a map without visiting each position. Along the last dimension every register is a straight
 * line for a while, so the stages are evaluated once, on values and slopes, and each fold and each
 * choice of a part shortens the run to where its line ends. */
#include "cpu/read/map.h"

/* One evaluation costs what blocks spend on about this many positions. */
enum { MIN_MEAN_RUN = 32, PROBED_RUNS = 3 };

/* Beyond this a slope might have wrapped, so runs have one position. */
#define FAR ((int64_t)1 << 61)

typedef struct line {
    int64_t value, slope;
} line;

typedef struct run {
    rsti_cpu_map_pass *pass;
    int64_t count;
    line registers[RST_PARAMS_MAX_REGISTERS];
} run;

static line compute_form(run *run, const rst_form *form) {
    const rst_addend *addends = rst_follow(run->pass->job->params, form->addends);
    uint64_t value = (uint64_t)form->constant, slope = 0;
    for (uint32_t k = 0; k < form->n_addends; k++) {
        value += (uint64_t)addends[k].weight * (uint64_t)run->registers[addends[k].source].value;
        slope += (uint64_t)addends[k].weight * (uint64_t)run->registers[addends[k].source].slope;
    }
    if (value + FAR > 2 * (uint64_t)FAR || slope + FAR > 2 * (uint64_t)FAR)
        run->count = 1;
    return (line){(int64_t)value, run->count == 1 ? 0 : (int64_t)slope};
}

/* Ends the run before the line leaves low..high, where it starts. */
static void stay_within(run *run, line line, int64_t low, int64_t high) {
    if (line.slope == 0)
        return;
    uint64_t room = line.slope > 0 ? (uint64_t)high - (uint64_t)line.value
                                   : (uint64_t)line.value - (uint64_t)low;
    uint64_t speed = (uint64_t)rsti_cpu_abs(line.slope), distance;
    if (__builtin_mul_overflow(speed, (uint64_t)run->count - 1, &distance) || distance > room)
        run->count = (int64_t)(room / speed) + 1;
}

/* The slope of a fold that repeats. Whole periods in the slope change only a quotient. */
static int64_t periodic_slope(run *run, const rst_term *term, line i) {
    int64_t length = term->length, period = rst_fold_period(term->fold, length);
    line phase = {rst_fold(RST_FOLD_WRAP, i.value, 0, period, term->reciprocal),
                  rst_fold(RST_FOLD_WRAP, i.slope, 0, period, term->reciprocal)};
    if (phase.slope > period / 2)
        phase.slope -= period;
    bool mirrors = term->fold == RST_FOLD_REFLECT || term->fold == RST_FOLD_SYMMETRIC;
    bool falling = mirrors && phase.value >= length;
    stay_within(run, phase, falling ? length : 0, falling ? period - 1 : length - 1);
    if (term->fold == RST_FOLD_DIVIDE)
        return rst_fold(RST_FOLD_DIVIDE, i.slope - phase.slope, 0, period, term->reciprocal);
    return falling || term->fold == RST_FOLD_TRIM ? -phase.slope : phase.slope;
}

static int64_t fold_slope(run *run, const rst_term *term, line i) {
    uint32_t fold = term->fold;
    if (fold == RST_FOLD_NONE || i.slope == 0)
        return i.slope;
    if (fold == RST_FOLD_WRAP || fold == RST_FOLD_DIVIDE || fold == RST_FOLD_REFLECT ||
        fold == RST_FOLD_SYMMETRIC)
        return periodic_slope(run, term, i);

    int64_t length = term->length, lowest = fold == RST_FOLD_FROM_END ? -length : 0;
    if (i.value >= lowest && i.value < length) {
        stay_within(run, i, i.value < 0 ? lowest : 0, i.value < 0 ? -1 : length - 1);
        return i.slope;
    }
    stay_within(run, i, i.value < 0 ? INT64_MIN : length, i.value < 0 ? lowest - 1 : INT64_MAX);
    return fold == RST_FOLD_TRIM ? periodic_slope(run, term, i) : 0;
}

static void compute_term(run *run, const rst_term *term) {
    line i = compute_form(run, &term->form);
    if (term->index_type) {
        if (i.slope != 0)
            run->count = 1;
        uintptr_t address = (uintptr_t)run->pass->addresses[term->slot] + (uintptr_t)i.value;
        i = (line){rsti_cpu_load_index(address, term->index_type), 0};
    }
    int is_unsigned = (term->index_type & RST_INDEX_UNSIGNED) != 0;
    run->registers[term->target] =
        (line){rst_fold(term->fold, i.value, is_unsigned, term->length, term->reciprocal),
               fold_slope(run, term, i)};
}

/* Follows one side to its last stage, and gives that stage's k. */
static const rst_stage *follow_side(run *run, rst_link link, line *k) {
    const rst_header *params = run->pass->job->params;
    for (;;) {
        const rst_stage *stage = rst_follow(params, link);
        for (uint32_t t = 0; t < stage->n_terms; t++)
            compute_term(run, &rsti_cpu_terms(stage)[t]);
        *k = compute_form(run, &stage->form);
        if (stage->action != RST_STAGE_PARTS)
            return stage;
        const rst_part *parts = rst_follow(params, stage->parts);
        uint32_t part = rsti_cpu_part_with(parts, stage->n_parts, k->value);
        stay_within(run, *k, parts[part].first,
                    part + 1 < stage->n_parts ? parts[part + 1].first - 1 : INT64_MAX);
        link = parts[part].stage;
    }
}

/* Ends the run with its owner's stripes, or with those of the others. */
static bool is_owned(run *run, line to) {
    uint64_t owned = run->pass->walk.owned;
    if (owned == UINT64_MAX)
        return true;
    int bits = run->pass->job->division.stripe_bits;
    int64_t stripe = to.value >> bits, set = stripe & (RSTI_CPU_STRIPES - 1);
    int64_t first = __builtin_ctzll(owned), end = 64 - __builtin_clzll(owned);
    int64_t low = set < first ? 0 : set < end ? first : end;
    int64_t high = set < first ? first : set < end ? end : RSTI_CPU_STRIPES;
    int64_t bytes = (int64_t)1 << bits;
    stay_within(run, to, (stripe - set + low) * bytes, (stripe - set + high) * bytes - 1);
    return low == first && high == end;
}

/* Finds the run of at most `count` positions that starts at the coordinates, and steps past it. */
static int64_t take_run(run *run, int64_t count, bool moves) {
    rsti_cpu_map_pass *pass = run->pass;
    run->count = count;
    line to = {(int64_t)pass->tile, pass->mover.bytes}, from;
    uintptr_t to_base = 0;
    bool kept = pass->job->is_reader;
    if (!kept) {
        const rst_stage *destination = follow_side(run, pass->map->dst, &to);
        kept = destination->action != RST_STAGE_DROP && is_owned(run, to);
        to_base = kept ? (uintptr_t)pass->addresses[destination->slot] : 0;
    }
    const rst_stage *source = kept ? follow_side(run, pass->map->src, &from) : NULL;
    if (kept && moves) {
        rsti_cpu_move_line(&pass->mover, to_base + (uintptr_t)to.value, to.slope,
                           rsti_map_base(pass, source->slot) + (uintptr_t)from.value, from.slope,
                           run->count);
        pass->tile += (uintptr_t)(run->count * pass->mover.bytes);
    }
    if (pass->walk.full_rank > 0)
        run->registers[pass->walk.full_rank - 1].value += run->count;
    return run->count;
}

/* Gives how many positions of the last dimension follow one another. */
static int64_t start(run *run, rsti_cpu_map_pass *pass, int64_t count) {
    const rsti_cpu_walk *walk = &pass->walk;
    run->pass = pass;
    for (int d = 0; d < walk->full_rank; d++)
        run->registers[d] = (line){walk->at[d], d == walk->full_rank - 1};
    int last = walk->full_rank - 1;
    return walk->rank <= last ? walk->high[last] - walk->low[last] : count;
}

void rsti_cpu_map_runs(rsti_cpu_map_pass *pass, int64_t count) {
    run run;
    int64_t columns = start(&run, pass, count);
    for (int64_t left = count * pass->job->line; left > 0; left -= columns) {
        for (int64_t done = 0; done < columns;)
            done += take_run(&run, columns - done, true);
        for (int d = pass->walk.full_rank - 1;
             d > 0 && run.registers[d].value == pass->walk.high[d]; d--) {
            run.registers[d].value = pass->walk.low[d];
            run.registers[d - 1].value++;
        }
    }
}

bool rsti_cpu_map_has_runs(rsti_cpu_map_pass *pass, int64_t count) {
    run run;
    int64_t columns = start(&run, pass, count), done = 0;
    for (int runs = 1; runs <= PROBED_RUNS && done < columns; runs++) {
        done += take_run(&run, columns - done, false);
        if (done >= runs * MIN_MEAN_RUN)
            return true;
    }
    return false;
}
