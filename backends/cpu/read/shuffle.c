/* Plans shuffles. A unit of the destination is a cell, the short axes around it, and a few
 * positions of the next axis. Once the source of each of its bytes is known, each window of the
 * unit takes loads, from its lowest source up, until it has them all. */
#include "cpu/read/strided.h"

enum {
    MAX_UNIT_BYTES = 4096,
    PLANNED_SHARE =
        64, /* a job is at least this many units, or planning would take longer than it */
    ABSORBED_BYTES = 512, /* an axis this short would make too few rounds */
    MAX_SOURCES = 16,
    MIN_ROUNDS = 4,
    AMPLE_ROWS = 12,
    MIN_STRETCH = 32,
    STRETCH_BYTES = 8192,
    REPORTED_STRETCH_BYTES = 2048, /* where a pipeline takes its turn after each */
    PASS_CYCLES = 12,              /* to start on a load or a store */
    ROW_CYCLES = 4,                /* and on each row of it */
    SOURCE_SHIFT = 56
};

/* A key is a source's number and an offset in it, so sorting keys sorts by both. */
#define KEY(source, offset)                                                                        \
    (((int64_t)(source) << SOURCE_SHIFT) + ((int64_t)1 << (SOURCE_SHIFT - 1)) + (offset))

typedef struct shuffle_unit {
    const rsti_kernels *kernels;
    const rsti_cpu_part *sources[MAX_SOURCES]; /* a part that reads each */
    int n_sources, rank, axis; /* `rank` counts the shared axes, and `axis` is that of the rounds */
    rsti_cpu_axis rounds;
    int64_t position_bytes, max_bytes, stretch_bytes, filled;
    int64_t taken, n_loads; /* of the round that was chosen */
    bool shares_loads;
    int channel_axis;                            /* a later one that the unit spans too, or 0 */
    int64_t low[MAX_SOURCES], high[MAX_SOURCES]; /* the keys of one position */
    int64_t keys[MAX_UNIT_BYTES];
} shuffle_unit;

static rsti_cpu_axis shared_axis(const rsti_cpu_part *part, int axis) {
    axis += part->own_rank;
    return axis < part->shape.rank ? part->shape.axes[axis] : (rsti_cpu_axis){.extent = 1};
}

static int64_t stride_of(const shuffle_unit *unit, int64_t source) {
    return shared_axis(unit->sources[source], unit->axis).from;
}

/* Parts that move alike through one place are one source. */
static int find_source(shuffle_unit *unit, const rsti_cpu_part *part) {
    for (int source = 0; source < unit->n_sources; source++) {
        bool same = unit->sources[source]->place == part->place;
        for (int axis = 0; same && axis < unit->rank; axis++)
            same = shared_axis(unit->sources[source], axis).from == shared_axis(part, axis).from;
        if (same)
            return source;
    }
    if (unit->n_sources == MAX_SOURCES)
        return -1;
    unit->sources[unit->n_sources] = part;
    return unit->n_sources++;
}

static void fill_positions(shuffle_unit *unit, int64_t count) {
    int64_t strides[MAX_SOURCES];
    for (int source = 0; source < unit->n_sources; source++)
        strides[source] = stride_of(unit, source);
    for (; unit->filled < count * unit->position_bytes; unit->filled++) {
        int64_t key = unit->keys[unit->filled - unit->position_bytes];
        unit->keys[unit->filled] = key + strides[key >> SOURCE_SHIFT];
    }
}

static bool find_unit(shuffle_unit *unit, const rsti_builder *builder, const rsti_cpu_part *parts,
                      int count, int64_t cell_bytes, int64_t absorbed) {
    unit->kernels = builder->request->kernels;
    unit->max_bytes = rsti_cpu_min(
        rsti_cpu_max(builder->job_bytes / PLANNED_SHARE, RSTI_MAX_WINDOW), MAX_UNIT_BYTES);
    unit->stretch_bytes = builder->beyond_cache ? REPORTED_STRETCH_BYTES : STRETCH_BYTES;
    unit->n_sources = 0;
    unit->rank = parts->shape.rank - parts->own_rank;
    if (cell_bytes > unit->max_bytes)
        return false;
    for (const rsti_cpu_part *part = parts; part < parts + count; part++) {
        int source = find_source(unit, part);
        if (source < 0)
            return false;
        rsti_shape own = part->shape;
        own.rank = part->own_rank;
        rsti_runs runs;
        for (rsti_runs_start(&runs, &own); runs.shape; rsti_runs_step(&runs))
            for (int64_t byte = 0; byte < own.width; byte++)
                unit->keys[runs.to - parts->shape.to + byte] = KEY(source, runs.from + byte);
    }
    unit->position_bytes = unit->filled = cell_bytes;
    for (unit->axis = 0; unit->axis + 1 < unit->rank; unit->axis++) {
        rsti_cpu_axis next = shared_axis(parts, unit->axis);
        int64_t bytes = unit->position_bytes * next.extent;
        bool has_rounds = shared_axis(parts, unit->axis + 1).extent >= MIN_ROUNDS;
        if (next.extent > 1 && (next.to != unit->position_bytes || bytes > unit->max_bytes ||
                                bytes > (has_rounds ? absorbed : 2 * RSTI_MAX_WINDOW)))
            break;
        fill_positions(unit, next.extent);
        unit->position_bytes = bytes;
    }
    unit->rounds = shared_axis(parts, unit->axis);
    for (int source = 0; source < unit->n_sources; source++) {
        unit->low[source] = INT64_MAX;
        unit->high[source] = 0;
    }
    for (const int64_t *key = unit->keys; key < unit->keys + unit->position_bytes; key++) {
        int64_t source = *key >> SOURCE_SHIFT;
        unit->low[source] = rsti_cpu_min(unit->low[source], *key);
        unit->high[source] = rsti_cpu_max(unit->high[source], *key + 1);
    }
    return true;
}

static int64_t span_of(const shuffle_unit *unit, int64_t source, int64_t taken) {
    return unit->high[source] - unit->low[source] +
           (taken - 1) * rsti_cpu_abs(stride_of(unit, source));
}

/* Without masks, windows must lie within the unit and the sources' spans. A shorter source that the
 * rounds do not move through is copied to a window first. */
static bool has_room(const shuffle_unit *unit, int64_t taken) {
    const int64_t window = unit->kernels->window_bytes;
    bool fits = taken * unit->position_bytes >= window;
    for (int source = 0; source < unit->n_sources; source++)
        fits &= span_of(unit, source, taken) >= window || stride_of(unit, source) == 0;
    return fits || unit->kernels->has_masks;
}

/* The lowest key from `covered` on, or INT64_MAX. */
static int64_t next_key(const int64_t *keys, int64_t count, int64_t covered) {
    /* Those below it wrap around. Two minima, from both ends, do not wait for each other. */
    uint64_t front = INT64_MAX - (uint64_t)covered, back = front;
    for (const int64_t *last = keys + count - 1; keys <= last; keys++, last--) {
        const uint64_t ahead = (uint64_t)*keys - (uint64_t)covered,
                       behind = (uint64_t)*last - (uint64_t)covered;
        front = ahead < front ? ahead : front;
        back = behind < back ? behind : back;
    }
    return (int64_t)((front < back ? front : back) + (uint64_t)covered);
}

/* A load of the window at the key `start`, for those of `keys` in it that are not below `first`. */
static rsti_window_load make_load(const shuffle_unit *unit, const int64_t *keys, int64_t bytes,
                                  int64_t first, int64_t start) {
    const int64_t source = start >> SOURCE_SHIFT, window = unit->kernels->window_bytes;
    rsti_window_load load = {
        .offset = start - KEY(source, 0), .stride = stride_of(unit, source), .source = (int)source};
    memset(load.places, 0x80, sizeof load.places);
    for (int64_t byte = 0; byte < bytes; byte++) {
        const bool taken = (uint64_t)(keys[byte] - first) < (uint64_t)(start + window - first);
        const int place = (int)(keys[byte] - start);
        load.places[byte] = taken ? (uint8_t)place : 0x80;
        load.bytes = taken && place >= load.bytes ? place + 1 : load.bytes;
    }
    return load;
}

/* Covers one window's keys, and lists the loads unless `loads` is NULL. Gives their number. */
static int cover_window(const shuffle_unit *unit, const int64_t *keys, int64_t bytes, int64_t taken,
                        rsti_window_load *loads) {
    const int64_t window = unit->kernels->window_bytes;
    int count = 0;
    for (int64_t first = next_key(keys, bytes, 0); first < INT64_MAX; count++) {
        int64_t source = first >> SOURCE_SHIFT, start = first;
        if (!unit->kernels->has_masks)
            start = rsti_cpu_min(start, unit->low[source] +
                                            (taken - 1) * rsti_cpu_min(stride_of(unit, source), 0) +
                                            rsti_cpu_max(span_of(unit, source, taken) - window, 0));
        if (loads)
            loads[count] = make_load(unit, keys, bytes, first, start);
        first = next_key(keys, bytes, start + window);
    }
    return count;
}

static rsti_cpu_axis channels_of(const shuffle_unit *unit) {
    return unit->channel_axis ? shared_axis(unit->sources[0], unit->channel_axis)
                              : (rsti_cpu_axis){.extent = 1};
}

static int64_t most_shared(const rsti_kernels *kernels) {
    return kernels->has_masks ? RSTI_PASS_WINDOWS : RSTI_SHARED_WINDOWS;
}

/* Where channels are interleaved or split, a few whole windows of the source make as many of the
 * destination. Gives their number, or 0 if the unit is not like that. The lists may be NULL. */
static int cover_shared(shuffle_unit *unit, rsti_window_load *loads, rsti_window_store *stores) {
    const int64_t window = unit->kernels->window_bytes, run = unit->taken * unit->position_bytes;
    const rsti_cpu_axis channels = channels_of(unit);
    const int64_t bytes = run * channels.extent, count = bytes / window;
    if (run % window || count < 2 || count > most_shared(unit->kernels))
        return 0;
    fill_positions(unit, unit->taken);
    int64_t keys[RSTI_SHARED_WINDOWS * RSTI_MAX_WINDOW], start = 0;
    for (int64_t byte = 0; byte < bytes; byte++)
        keys[byte] = byte < run ? unit->keys[byte] : keys[byte - run] + channels.from;
    for (int64_t in = 0; in < count; in++) {
        start = next_key(keys, bytes, start + window);
        if (start == INT64_MAX || next_key(keys, bytes, start + window - 1) != start + window - 1 ||
            stride_of(unit, start >> SOURCE_SHIFT) != stride_of(unit, 0))
            return 0;
        for (int64_t out = 0; loads && out < count; out++)
            loads[out * count + in] = make_load(unit, keys + out * window, window, start, start);
        if (stores)
            stores[in] = (rsti_window_store){in * window % run + in * window / run * channels.to,
                                             (int)count, (int)window};
    }
    return next_key(keys, bytes, start + window) == INT64_MAX ? (int)count : 0;
}

/* Covers `taken` positions, unless that needs more than `max_loads`. The lists may be NULL. */
static int64_t cover_unit(shuffle_unit *unit, int64_t taken, int64_t max_loads,
                          rsti_window_load *loads, rsti_window_store *stores) {
    const int64_t window = unit->kernels->window_bytes, bytes = taken * unit->position_bytes;
    fill_positions(unit, taken);
    int64_t count = 0;
    for (int64_t next = 0; next < bytes && count <= max_loads; next += window) {
        int64_t at = unit->kernels->has_masks ? next : rsti_cpu_min(next, bytes - window);
        int64_t size = rsti_cpu_min(window, bytes - at);
        int more = cover_window(unit, unit->keys + at, size, taken, loads ? loads + count : NULL);
        if (stores)
            *stores++ = (rsti_window_store){at, more, (int)size};
        count += more;
    }
    return count;
}

static int64_t stretch_of(const shuffle_unit *unit, int64_t unit_bytes) {
    return rsti_cpu_max(unit->stretch_bytes / unit_bytes, MIN_STRETCH);
}

/* The calls of the kernel, each for all the rounds. */
static int64_t calls_of(const shuffle_unit *unit) {
    int64_t calls = 1;
    for (int axis = unit->axis + 1; axis < unit->rank; axis++)
        calls *= axis == unit->channel_axis ? 1 : shared_axis(unit->sources[0], axis).extent;
    return calls;
}

/* The cycles for one load or store of each round. Two windows of a lane take one. */
static int64_t cycles_of_each(const shuffle_unit *unit, int64_t taken) {
    const int64_t rounds = rsti_divide_up(unit->rounds.extent, taken);
    const int64_t passes =
        rsti_divide_up(calls_of(unit) * rounds, stretch_of(unit, taken * unit->position_bytes));
    return calls_of(unit) *
               ((unit->kernels->has_masks ? 2 * rounds : (rounds + 1) / 2) + ROW_CYCLES) +
           passes * PASS_CYCLES;
}

/* The most positions that a round may take. */
static int64_t most_taken(const shuffle_unit *unit) {
    const int64_t bytes = unit->position_bytes;
    return unit->rounds.to == bytes ? rsti_cpu_min(unit->rounds.extent, unit->max_bytes / bytes)
                                    : 1;
}

/* The fewest that fill whole windows. */
static int64_t whole_taken(const shuffle_unit *unit) {
    const int64_t window = unit->kernels->window_bytes, bytes = unit->position_bytes;
    return window / rsti_cpu_min(bytes & -bytes, window);
}

/* Looks for a round whose windows share their loads, and gives its cycles. */
static int64_t choose_shared_round(shuffle_unit *unit) {
    unit->channel_axis = 0;
    for (int axis = unit->axis + 1; unit->n_sources == 1 && axis < unit->rank; axis++) {
        rsti_cpu_axis next = shared_axis(unit->sources[0], axis);
        if (next.extent > 1 &&
            next.extent * rsti_cpu_abs(next.from) == rsti_cpu_abs(unit->rounds.from))
            unit->channel_axis = axis;
    }
    /* A step leaves gaps in its windows. */
    if (unit->rounds.extent > 1 && whole_taken(unit) > 1 && !unit->channel_axis &&
        rsti_cpu_abs(stride_of(unit, 0)) > unit->position_bytes)
        return RSTI_DECLINED;
    const int64_t most = rsti_cpu_min(most_taken(unit), RSTI_PASS_WINDOWS * whole_taken(unit));
    for (unit->taken = whole_taken(unit); unit->taken <= most; unit->taken *= 2) {
        const int64_t count = cover_shared(unit, NULL, NULL);
        unit->n_loads = count * count;
        if (count)
            return cycles_of_each(unit, unit->taken) *
                   rsti_cpu_max(count * count / 4 + count, count * count / 2);
    }
    unit->channel_axis = 0;
    return RSTI_DECLINED;
}

/* Tries the positions that fill whole windows, and then those that fit one. Gives the cycles. */
static int64_t choose_round(shuffle_unit *unit, int64_t budget) {
    const int64_t window = unit->kernels->window_bytes, bytes = unit->position_bytes;
    const int64_t most = most_taken(unit),
                  tries[] = {whole_taken(unit), rsti_cpu_max(window / bytes, 1)};
    int64_t lowest = RSTI_DECLINED;
    for (int64_t k = 0, before = 0; k < 2; k++) {
        int64_t taken = rsti_cpu_min(tries[k], most);
        while (!has_room(unit, taken) && taken < most)
            taken = rsti_cpu_min(2 * taken, most);
        if (taken == before || !has_room(unit, taken))
            continue;
        before = taken;
        int64_t each = cycles_of_each(unit, taken),
                max_loads = rsti_cpu_min(budget, lowest) / each + 1;
        int64_t loads = cover_unit(unit, taken, max_loads, NULL, NULL);
        int64_t cycles = each * (loads + rsti_divide_up(taken * bytes, window) + loads / 4);
        if (loads <= max_loads && cycles < lowest) {
            lowest = cycles;
            unit->taken = taken;
            unit->n_loads = loads;
        }
    }
    return lowest;
}

/* Whether it goes through its sources and its destination once, in their order. */
static bool is_one_pass(const shuffle_unit *unit) {
    return unit->shares_loads ||
           (unit->taken * unit->position_bytes <= unit->kernels->window_bytes &&
            unit->n_loads <= RSTI_PASS_WINDOWS);
}

/* Sets the unit and its round, and gives the cycles. A short axis is part of the unit, unless
 * loads can be shared along it. */
static int64_t choose_unit(shuffle_unit *unit, const rsti_builder *builder,
                           const rsti_cpu_part *parts, int count, int64_t cell_bytes,
                           int64_t budget) {
    /* With no pipeline to prefetch for them, passes over wide units wait for the last cache. */
    if (!builder->beyond_cache && builder->job_bytes > builder->request->resources->l2_bytes &&
        find_unit(unit, builder, parts, count, cell_bytes, RSTI_MAX_WINDOW)) {
        int64_t cycles = choose_shared_round(unit);
        unit->shares_loads = cycles != RSTI_DECLINED;
        cycles = unit->shares_loads ? cycles : choose_round(unit, RSTI_CPU_MAX_COST);
        if (cycles != RSTI_DECLINED && is_one_pass(unit) &&
            unit->rounds.extent >= MIN_ROUNDS * unit->taken)
            return cycles;
    }
    if (!find_unit(unit, builder, parts, count, cell_bytes, 2 * RSTI_MAX_WINDOW))
        return RSTI_DECLINED;
    int64_t cycles = choose_shared_round(unit);
    if (cycles == RSTI_DECLINED && unit->rounds.extent * unit->position_bytes <= ABSORBED_BYTES) {
        find_unit(unit, builder, parts, count, cell_bytes, ABSORBED_BYTES);
        cycles = choose_shared_round(unit);
    }
    unit->shares_loads = cycles != RSTI_DECLINED;
    return unit->shares_loads ? cycles : choose_round(unit, budget);
}

int64_t rsti_shuffle_cost(const rsti_builder *builder, const rsti_cpu_part *parts, int count,
                          int64_t cell_bytes, int64_t budget) {
    const rsti_kernels *kernels = builder->request->kernels;
    if (!kernels->shuffle)
        return RSTI_DECLINED;
    if (count == 1) {
        const rsti_cpu_axis inner = shared_axis(parts, 0);
        const int64_t window = kernels->window_bytes;
        if (cell_bytes > window / 2 || inner.to != cell_bytes)
            return RSTI_DECLINED;
        /* The inner axis alone may need too many loads. */
        int64_t loads = rsti_cpu_min(inner.extent, window / cell_bytes) *
                        rsti_cpu_min(rsti_cpu_abs(inner.from), window) / window;
        const bool may_share = loads <= most_shared(kernels) &&
                               (inner.extent <= most_shared(kernels) ||
                                rsti_cpu_abs(inner.from) <= most_shared(kernels) * cell_bytes);
        if (rsti_shape_bytes(&parts->shape) / window * (may_share ? 2 : loads + 1) /
                    (kernels->has_masks ? 1 : 2) +
                2 * PASS_CYCLES >=
            budget)
            return RSTI_DECLINED;
    }
    shuffle_unit unit;
    return choose_unit(&unit, builder, parts, count, cell_bytes,
                       rsti_cpu_min(budget, RSTI_CPU_MAX_COST));
}

typedef struct shuffle_source {
    int place;
    int64_t low, short_bytes; /* of one that is copied to a window; otherwise 0 bytes */
} shuffle_source;

typedef struct shuffle_loop {
    int64_t extent, to, from[MAX_SOURCES];
} shuffle_loop;

typedef struct shuffle_step {
    rsti_cpu_step step;
    const rsti_kernels *kernels;
    rsti_shuffle lists;
    int to_place, n_loops, n_sources;
    int64_t to;
    shuffle_source *sources;
    shuffle_loop *loops; /* innermost first, after the axis of the rounds */
    bool is_one_call;
} shuffle_step;

static void run_loops(const shuffle_step *plan, int level, char *to, const char *const *starts,
                      rsti_pipeline *pipeline) {
    const shuffle_loop *loop = &plan->loops[level];
    for (int64_t i = 0; i < (level ? loop->extent : 1); i++) {
        char copies[MAX_SOURCES][RSTI_LANE_BYTES];
        const char *sources[MAX_SOURCES];
        for (int k = 0; k < plan->n_sources; k++) {
            const shuffle_source *source = &plan->sources[k];
            sources[k] = starts[k] + i * loop->from[k];
            if (level <= 1 && source->short_bytes)
                sources[k] = memcpy(memset(copies[k], 0, RSTI_LANE_BYTES), sources[k] + source->low,
                                    (size_t)source->short_bytes);
        }
        if (level <= 1)
            plan->kernels->shuffle(to + i * loop->to, sources, &plan->lists, pipeline);
        else
            run_loops(plan, level - 1, to + i * loop->to, sources, pipeline);
    }
}

static void run(const rsti_cpu_step *step, const rsti_block *block) {
    const shuffle_step *plan = (const shuffle_step *)step;
    const char *starts[MAX_SOURCES];
    for (int k = 0; k < plan->n_sources; k++)
        starts[k] = block->places[plan->sources[k].place];
    char *to = (char *)block->places[plan->to_place] + plan->to;
    if (plan->is_one_call)
        plan->kernels->shuffle(to, starts, &plan->lists, block->pipeline);
    else
        run_loops(plan, plan->n_loops, to, starts, block->pipeline);
}

/* Hands the kernel the first loop that is long, or else the longest. It cannot copy a short source
 * again for each row. */
static void choose_rows(shuffle_step *plan) {
    rsti_shuffle *lists = &plan->lists;
    shuffle_loop *best = plan->loops;
    best->extent = 1; /* the rounds, which are in the lists already */
    for (shuffle_loop *loop = best + 1; loop <= plan->loops + plan->n_loops; loop++) {
        bool suits = best->extent < rsti_cpu_min(loop->extent, AMPLE_ROWS);
        for (int k = 0; k < plan->n_sources; k++)
            suits &= !plan->sources[k].short_bytes || !loop->from[k];
        best = suits ? loop : best;
    }
    lists->rows = best->extent;
    lists->stretch_rows = rsti_divide_up(lists->stretch, lists->rounds);
    lists->row_to = best->to;
    lists->row_from = best->from;
    best->extent = 1;
    plan->is_one_call = true;
    for (int level = 1; level <= plan->n_loops; level++)
        plan->is_one_call &= plan->loops[level].extent == 1;
    for (int k = 0; k < plan->n_sources; k++)
        plan->is_one_call &= !plan->sources[k].short_bytes;
}

bool rsti_plan_shuffle(rsti_builder *builder, const rsti_cpu_part *parts, int count,
                       int64_t cell_bytes, int to_place) {
    shuffle_unit unit;
    choose_unit(&unit, builder, parts, count, cell_bytes, RSTI_CPU_MAX_COST);
    const int64_t taken = unit.taken, n_loads = unit.n_loads;
    const int64_t runs = channels_of(&unit).extent;
    const int64_t window = unit.kernels->window_bytes,
                  n_stores = runs * rsti_divide_up(taken * unit.position_bytes, window);
    const int n_loops = (int)rsti_cpu_max(unit.rank - unit.axis - 1, 0);
    rsti_arena *arena = builder->request->arena;
    shuffle_step *plan = rsti_add_step(builder, sizeof *plan, run);
    rsti_window_load *loads = rsti_cpu_take(arena, (size_t)n_loads, sizeof *loads);
    rsti_window_store *stores = rsti_cpu_take(arena, (size_t)n_stores, sizeof *stores);
    shuffle_source *sources = rsti_cpu_take(arena, (size_t)unit.n_sources, sizeof *sources);
    shuffle_loop *loops = rsti_cpu_take(arena, (size_t)n_loops + 1, sizeof *loops);
    if (!plan || !loads || !stores || !sources || !loops)
        return false;
    if (unit.shares_loads)
        cover_shared(&unit, loads, stores);
    else
        cover_unit(&unit, taken, INT64_MAX, loads, stores);
    for (int k = 0; k < unit.n_sources; k++) {
        bool is_short =
            !unit.kernels->has_masks && !unit.shares_loads && span_of(&unit, k, taken) < window;
        sources[k] = (shuffle_source){unit.sources[k]->place, unit.low[k] - KEY(k, 0),
                                      is_short ? span_of(&unit, k, taken) : 0};
        for (int level = 0; level <= n_loops; level++) {
            rsti_cpu_axis axis = shared_axis(unit.sources[k], unit.axis + level);
            loops[level].extent = level && unit.axis + level == unit.channel_axis ? 1 : axis.extent;
            loops[level].to = axis.to;
            loops[level].from[k] = axis.from;
        }
    }
    for (rsti_window_load *load = loads; load < loads + n_loads; load++)
        load->offset = sources[load->source].short_bytes ? 0 : load->offset;
    const int64_t stretch = stretch_of(&unit, runs * taken * unit.position_bytes);
    *plan = (shuffle_step){
        plan->step,
        unit.kernels,
        {loads, stores, n_stores, taken, unit.rounds.to, unit.rounds.extent / taken,
         (taken - unit.rounds.extent % taken) % taken, stretch, .shares_loads = unit.shares_loads},
        to_place,
        n_loops,
        unit.n_sources,
        parts->shape.to,
        sources,
        .loops = loops};
    choose_rows(plan);
    /* Its prefetches overlap its work, which the pipeline's bursts do not: a fifth faster on Zen 3.
     */
    bool in_one_pass = is_one_pass(&unit);
    for (int k = 0; k < unit.n_sources; k++)
        in_one_pass &= stride_of(&unit, k) > 0;
    plan->lists.ahead = in_one_pass ? builder->ahead : 0;
    builder->prefetches |= plan->lists.ahead != 0;
    builder->reported += calls_of(&unit) * runs * unit.rounds.extent * unit.position_bytes;
    return true;
}
