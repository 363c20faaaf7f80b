/* Plans shuffles. A unit of the destination is a cell, the short axes around it, and a few
 * positions of the next axis. Once the source of each of its bytes is known, each window of the
 * unit takes loads, from its lowest source up, until it has them all. */
#include "cpu/read/strided.h"

enum {
    MAX_UNIT_BYTES = 4096,
    PLANNED_SHARE =
        64, /* a job is at least this many units, or planning would take longer than it */
    ABSORBED_BYTES = 512, /* an axis this short would make too few rounds */
    MAX_SHUFFLED_WIDTH = 32,
    ROUND_VECTORS = 4, /* as in the kernel */
    SOURCE_SHIFT = 56
};

/* A key is a source's number and an offset in it, so sorting keys sorts by both. */
#define KEY(source, offset)                                                                        \
    (((int64_t)(source) << SOURCE_SHIFT) + ((int64_t)1 << (SOURCE_SHIFT - 1)) + (offset))

typedef struct shuffle_unit {
    const rsti_kernels *kernels;
    const rsti_cpu_part *sources[RSTI_MAX_SHUFFLED]; /* a part that reads each */
    int n_sources, rank, axis; /* `rank` counts the shared axes, and `axis` is that of the rounds */
    rsti_cpu_axis rounds;
    int64_t position_bytes, max_bytes, filled;
    int64_t low[RSTI_MAX_SHUFFLED], high[RSTI_MAX_SHUFFLED]; /* the keys of one position */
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
    if (unit->n_sources == RSTI_MAX_SHUFFLED)
        return -1;
    unit->sources[unit->n_sources] = part;
    return unit->n_sources++;
}

static void fill_positions(shuffle_unit *unit, int64_t count) {
    int64_t strides[RSTI_MAX_SHUFFLED];
    for (int source = 0; source < unit->n_sources; source++)
        strides[source] = stride_of(unit, source);
    for (; unit->filled < count * unit->position_bytes; unit->filled++) {
        int64_t key = unit->keys[unit->filled - unit->position_bytes];
        unit->keys[unit->filled] = key + strides[key >> SOURCE_SHIFT];
    }
}

static bool find_unit(shuffle_unit *unit, const rsti_builder *builder, const rsti_cpu_part *parts,
                      int count, int64_t cell_bytes) {
    unit->kernels = builder->request->kernels;
    unit->max_bytes = rsti_cpu_min(
        rsti_cpu_max(builder->job_bytes / PLANNED_SHARE, RSTI_MAX_WINDOW), MAX_UNIT_BYTES);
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
        bool has_rounds = shared_axis(parts, unit->axis + 1).extent >= ROUND_VECTORS;
        if (next.extent > 1 && (next.to != unit->position_bytes || bytes > unit->max_bytes ||
                                bytes > (has_rounds ? ABSORBED_BYTES : 2 * RSTI_MAX_WINDOW)))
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

/* Covers one window's keys, and lists the loads unless `loads` is NULL. Gives their number. */
static int cover_window(const shuffle_unit *unit, const int64_t *keys, int64_t bytes, int64_t taken,
                        rsti_window_load *loads) {
    const int64_t window = unit->kernels->window_bytes;
    int count = 0;
    for (int64_t covered = 0;; count++) {
        int64_t start = INT64_MAX;
        for (int64_t byte = 0; byte < bytes; byte++)
            start = keys[byte] >= covered && keys[byte] < start ? keys[byte] : start;
        if (start == INT64_MAX)
            return count;
        const int64_t source = start >> SOURCE_SHIFT, stride = stride_of(unit, source),
                      first = start;
        if (!unit->kernels->has_masks)
            start = rsti_cpu_min(start, unit->low[source] + (taken - 1) * rsti_cpu_min(stride, 0) +
                                            rsti_cpu_max(span_of(unit, source, taken) - window, 0));
        covered = start + window;
        if (!loads)
            continue;
        rsti_window_load *load = &loads[count];
        *load = (rsti_window_load){
            .offset = start - KEY(source, 0), .stride = stride * taken, .source = (int)source};
        memset(load->places, 0x80, sizeof load->places);
        for (int64_t byte = 0; byte < bytes; byte++) {
            if (keys[byte] >= first && keys[byte] < covered) {
                load->places[byte] = (uint8_t)(keys[byte] - start);
                load->bytes = (int)rsti_cpu_max(load->bytes, keys[byte] - start + 1);
            }
        }
    }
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

/* Tries the positions that fit one window, and those that fill whole windows. Gives the cycles for
 * the rounds of one call. */
static int64_t choose_round(shuffle_unit *unit, int64_t budget, int64_t *best,
                            int64_t *best_loads) {
    const int64_t window = unit->kernels->window_bytes, bytes = unit->position_bytes;
    const int64_t extent = unit->rounds.extent,
                  windows = unit->kernels->has_masks ? 1 : unit->kernels->vector_bytes / window;
    const int64_t most =
        unit->rounds.to == bytes ? rsti_cpu_min(extent, unit->max_bytes / bytes) : 1;
    const int64_t tries[] = {rsti_cpu_max(window / bytes, 1),
                             window / rsti_cpu_min(bytes & -bytes, window)};
    int64_t lowest = RSTI_DECLINED;
    for (int64_t k = 0, before = 0; k < 2; k++) {
        int64_t taken = rsti_cpu_min(tries[k], most);
        while (!has_room(unit, taken) && taken < most)
            taken = rsti_cpu_min(2 * taken, most);
        if (taken == before || !has_room(unit, taken))
            continue;
        before = taken;
        /* In halves of a cycle. Reading the lists costs about as much as one more vector. */
        int64_t many = ROUND_VECTORS * windows * taken,
                stores = rsti_divide_up(taken * bytes, window);
        int64_t passes = rsti_divide_up(extent, extent >= many ? many : taken);
        int64_t each = passes * (extent >= many ? ROUND_VECTORS + 1 : 2) *
                       (window > RSTI_LANE_BYTES ? 3 : 1 + windows);
        int64_t max_loads = rsti_cpu_min(budget, lowest) / each * 2 + 1;
        int64_t loads = cover_unit(unit, taken, max_loads, NULL, NULL);
        int64_t cycles = each * (loads + stores) / 2 + 4 * passes + 20;
        if (loads <= max_loads && cycles < lowest) {
            lowest = cycles;
            *best = taken;
            *best_loads = loads;
        }
    }
    return lowest;
}

static int64_t calls_of(const shuffle_unit *unit) {
    int64_t calls = 1;
    for (int axis = unit->axis + 1; axis < unit->rank; axis++)
        calls *= shared_axis(unit->sources[0], axis).extent;
    return calls;
}

int64_t rsti_shuffle_cost(const rsti_builder *builder, const rsti_cpu_part *parts, int count,
                          int64_t cell_bytes, int64_t budget) {
    const rsti_kernels *kernels = builder->request->kernels;
    if (!kernels->shuffle)
        return RSTI_DECLINED;
    if (count == 1) {
        const rsti_cpu_axis inner = shared_axis(parts, 0);
        const int64_t window = kernels->window_bytes;
        if (cell_bytes > MAX_SHUFFLED_WIDTH || inner.to != cell_bytes)
            return RSTI_DECLINED;
        /* The inner axis alone may need too many loads. */
        int64_t loads = rsti_cpu_min(inner.extent, window / cell_bytes) *
                        rsti_cpu_min(rsti_cpu_abs(inner.from), window) / window;
        if (rsti_shape_bytes(&parts->shape) / window * (loads + 1) + 20 >= budget)
            return RSTI_DECLINED;
    }
    shuffle_unit unit;
    if (!find_unit(&unit, builder, parts, count, cell_bytes))
        return RSTI_DECLINED;
    int64_t calls = calls_of(&unit), taken, loads;
    int64_t cycles =
        choose_round(&unit, rsti_cpu_min(budget, RSTI_CPU_MAX_COST) / calls, &taken, &loads);
    return cycles == RSTI_DECLINED ? cycles : cycles * calls;
}

typedef struct shuffle_source {
    int place;
    int64_t low, short_bytes; /* of one that is copied to a window; otherwise 0 bytes */
} shuffle_source;

typedef struct shuffle_loop {
    int64_t extent, to, from[RSTI_MAX_SHUFFLED];
} shuffle_loop;

typedef struct shuffle_step {
    rsti_cpu_step step;
    const rsti_kernels *kernels;
    rsti_shuffle lists;
    int to_place, n_loops;
    int64_t to;
    shuffle_source *sources;
    shuffle_loop *loops; /* innermost first, after the axis of the rounds */
} shuffle_step;

static void run_loops(const shuffle_step *plan, int level, char *to, const char *const *starts,
                      rsti_pipeline *pipeline) {
    const shuffle_loop *loop = &plan->loops[level];
    for (int64_t i = 0; i < (level ? loop->extent : 1); i++) {
        char copies[RSTI_MAX_SHUFFLED][RSTI_LANE_BYTES];
        const char *sources[RSTI_MAX_SHUFFLED];
        for (int k = 0; k < plan->lists.n_sources; k++) {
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
    const char *starts[RSTI_MAX_SHUFFLED];
    for (int k = 0; k < plan->lists.n_sources; k++)
        starts[k] = block->places[plan->sources[k].place];
    run_loops(plan, plan->n_loops, (char *)block->places[plan->to_place] + plan->to, starts,
              block->pipeline);
}

bool rsti_plan_shuffle(rsti_builder *builder, const rsti_cpu_part *parts, int count,
                       int64_t cell_bytes, int to_place) {
    shuffle_unit unit;
    int64_t taken = 1, n_loads = 0;
    find_unit(&unit, builder, parts, count, cell_bytes);
    choose_round(&unit, RSTI_CPU_MAX_COST, &taken, &n_loads);
    const int64_t window = unit.kernels->window_bytes,
                  n_stores = rsti_divide_up(taken * unit.position_bytes, window);
    const int n_loops = (int)rsti_cpu_max(unit.rank - unit.axis - 1, 0);
    rsti_cpu_arena *arena = builder->request->arena;
    shuffle_step *plan = rsti_add_step(builder, sizeof *plan, run);
    rsti_window_load *loads = rsti_cpu_arena_take(arena, (size_t)n_loads, sizeof *loads);
    rsti_window_store *stores = rsti_cpu_arena_take(arena, (size_t)n_stores, sizeof *stores);
    shuffle_source *sources = rsti_cpu_arena_take(arena, (size_t)unit.n_sources, sizeof *sources);
    shuffle_loop *loops = rsti_cpu_arena_take(arena, (size_t)n_loops + 1, sizeof *loops);
    if (!plan || !loads || !stores || !sources || !loops)
        return false;
    cover_unit(&unit, taken, INT64_MAX, loads, stores);
    for (int k = 0; k < unit.n_sources; k++) {
        bool is_short = !unit.kernels->has_masks && span_of(&unit, k, taken) < window;
        sources[k] = (shuffle_source){unit.sources[k]->place, unit.low[k] - KEY(k, 0),
                                      is_short ? span_of(&unit, k, taken) : 0};
        for (int level = 0; level <= n_loops; level++) {
            rsti_cpu_axis axis = shared_axis(unit.sources[k], unit.axis + level);
            loops[level].extent = axis.extent;
            loops[level].to = axis.to;
            loops[level].from[k] = axis.from;
        }
    }
    for (rsti_window_load *load = loads; load < loads + n_loads; load++)
        load->offset = sources[load->source].short_bytes ? 0 : load->offset;
    *plan = (shuffle_step){plan->step,
                           unit.kernels,
                           {loads, stores, n_stores, taken, unit.rounds.extent, unit.rounds.to,
                            unit.n_sources, loops->from},
                           to_place,
                           n_loops,
                           parts->shape.to,
                           sources,
                           loops};
    builder->reported += calls_of(&unit) * unit.rounds.extent * unit.position_bytes;
    return true;
}
