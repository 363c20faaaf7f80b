/* Drains and scouts. Scouts fetch only as far as the second cache: on Zen 4, fetching into the
 * first was a tenth slower.
 * An instruction set's vector.h comes before this file. */
#include "cpu/kernels/loops.h"

/* A plain store that misses holds up every store behind it, so its line is fetched this many runs
 * earlier. */
enum { RUNS_AHEAD = 8 };

enum { NEARBY_BYTES = 1536, LONG_RUN_BYTES = 2048 };

RSTI_INLINE void copy_line(char *to, const char *from) {
    RSTI_UNROLL
    for (int at = 0; at < RSTI_LINE_BYTES; at += VECTOR_BYTES)
        store(to + at, load(from + at));
}

RSTI_INLINE void stream_lines(char *to, const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += RSTI_LINE_BYTES)
        stream_line(to + at, from + at);
}

/* Where a run's whole lines are, counted from its start. An inherited line starts before that. */
typedef struct middle {
    int64_t start, bytes;
} middle;

/* Stores the ragged ends of a run that no other block shares. Runs are `step` apart. */
RSTI_INLINE middle store_ends(char *to, const char *from, int64_t bytes, int64_t step,
                              bool inherited, bool handed_on) {
    int64_t skew = rsti_skew(to), head = -skew;

    if (skew && !inherited) {
        head = RSTI_LINE_BYTES - skew < bytes ? RSTI_LINE_BYTES - skew : bytes;
        rsti_prefetch(to, RUNS_AHEAD * step);
        store_few(to, from, head);
    }
    int64_t tail = (bytes - head) & (RSTI_LINE_BYTES - 1);
    if (tail && !handed_on) {
        rsti_prefetch(to, RUNS_AHEAD * step + bytes - 1);
        store_few(to + bytes - tail, from + bytes - tail, tail);
    }
    return (middle){head, bytes - head - tail};
}

RSTI_INLINE void hand_on(char *heir, const char *from, int64_t bytes) {
    copy_line(heir - RSTI_LINE_BYTES, from + bytes - RSTI_LINE_BYTES);
}

/* Takes the next few runs. Memory serves short runs in several pages faster when they are read
 * together, and other runs when they are read in order. */
RSTI_INLINE bool scout_next_runs(rsti_scout *scout) {
    while (!scout->runs.shape) {
        if (scout->next == scout->last)
            return false;
        scout->source = scout->next->source;
        if (scout->next->runs)
            rsti_walk_start(&scout->runs, scout->next->runs);
        scout->next++;
    }
    const rsti_shape *shape = scout->runs.shape;
    bool together =
        shape->rank && shape->axes[0].from >= NEARBY_BYTES && shape->width < LONG_RUN_BYTES;
    int most = together ? RSTI_STREAMS : 1, count = 0;
    uintptr_t skew = 0;
    for (; count < most && scout->runs.shape; count++, rsti_walk_step(&scout->runs)) {
        scout->starts[count] = scout->source + scout->runs.from;
        skew |= (uintptr_t)scout->starts[count] % RSTI_LINE_BYTES;
    }
    scout->count = count;
    scout->at = 0;
    scout->end = shape->width + (int64_t)skew;
    return true;
}

/* Fetches `lines` lines of each of `count` runs at a time, while that many are left and owed. */
RSTI_INLINE void scout_rounds(rsti_scout *scout, int count, int lines) {
    int64_t at = scout->at, owed = scout->owed;
    for (const int64_t end = scout->end - (lines - 1) * RSTI_LINE_BYTES; at < end && owed > 0;
         at += lines * RSTI_LINE_BYTES, owed -= count * lines * RSTI_SCOUT_UNIT) {
        _Pragma("GCC unroll 8") for (int i = 0; i < count * lines; i++)
            rsti_prefetch_far(scout->starts[i / lines], at + i % lines * RSTI_LINE_BYTES);
    }
    scout->at = at;
    scout->owed = owed;
}

static __attribute__((noinline)) void scout_ahead(rsti_scout *scout, int64_t bytes) {
    scout->owed += bytes * scout->rate;
    while (scout->owed > 0 && (scout->at < scout->end || scout_next_runs(scout))) {
        if (scout->count == 1) {
            scout_rounds(scout, 1, 4);
            scout_rounds(scout, 1, 1);
        } else if (scout->count == RSTI_STREAMS) {
            scout_rounds(scout, RSTI_STREAMS, 1);
        } else {
            scout_rounds(scout, scout->count, 1);
        }
    }
}

/* Runs that have not been started may be handed on within one buffer. */
static void finish_streaming(rsti_flow *flow) {
    rsti_drain *drain = &flow->drain;
    stream_lines(drain->to, drain->from, drain->bytes);
    drain->bytes = 0;
    char *const heir = drain->heir;
    const bool inherited = drain->inherited;
    for (rsti_walk *runs = &drain->runs; runs->shape;) {
        const int64_t bytes = runs->shape->width;
        char *to = drain->destination + runs->to;
        const char *from = drain->staging + runs->from;
        char *spare = heir ? heir + runs->from : NULL;
        const rsti_axis row = rsti_walk_take(runs, INT64_MAX);
        for (int64_t i = 0; i < row.extent; i++) {
            char *out = to + i * row.to;
            const char *in = from + i * row.from;
            if (flow->scout.rate)
                scout_ahead(&flow->scout, bytes);
            middle lines = store_ends(out, in, bytes, row.to, inherited, heir);
            stream_lines(out + lines.start, in + lines.start, lines.bytes);
            if (heir && lines.start + lines.bytes < bytes)
                hand_on(spare + i * row.from, in, bytes);
        }
    }
}

RSTI_INLINE void open_run(rsti_drain *drain) {
    const rsti_shape *shape = drain->runs.shape;
    char *to = drain->destination + drain->runs.to;
    const char *from = drain->staging + drain->runs.from;
    middle lines = store_ends(to, from, shape->width, shape->rank ? shape->axes[0].to : 0,
                              drain->inherited, drain->heir);
    if (drain->heir && lines.start + lines.bytes < shape->width)
        hand_on(drain->heir + drain->runs.from, from, shape->width);
    drain->to = to + lines.start;
    drain->from = from + lines.start;
    drain->bytes = lines.bytes;
    rsti_walk_step(&drain->runs);
}

static __attribute__((noinline)) void drain_across_runs(rsti_drain *drain) {
    for (int64_t wanted = RSTI_FLOW_STEP; wanted > 0;) {
        if (drain->bytes == 0) {
            if (!drain->runs.shape)
                return;
            open_run(drain);
        }
        int64_t bytes = drain->bytes < wanted ? drain->bytes : wanted;
        char *to = drain->to;
        const char *from = drain->from;
        drain->bytes -= bytes;
        drain->to += bytes;
        drain->from += bytes;
        wanted -= bytes;
        stream_lines(to, from, bytes);
    }
}

RSTI_INLINE void drain_step(rsti_drain *drain) {
    if (drain->bytes < RSTI_FLOW_STEP) {
        drain_across_runs(drain);
        return;
    }
    char *to = drain->to;
    const char *from = drain->from;
    drain->to += RSTI_FLOW_STEP;
    drain->from += RSTI_FLOW_STEP;
    drain->bytes -= RSTI_FLOW_STEP;
    RSTI_UNROLL
    for (int at = 0; at < RSTI_FLOW_STEP; at += RSTI_LINE_BYTES)
        stream_line(to + at, from + at);
}

static void advance(rsti_flow *flow) {
    int64_t credit = flow->credit;
    for (; credit >= RSTI_FLOW_STEP; credit -= RSTI_FLOW_STEP) {
        if (flow->scout.rate)
            scout_ahead(&flow->scout, RSTI_FLOW_STEP);
        drain_step(&flow->drain);
    }
    flow->credit = credit;
}

static void add_flow(rsti_kernels *table) {
    table->advance = advance;
    table->finish_streaming = finish_streaming;
    table->fence = fence;
}
