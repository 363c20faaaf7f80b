/* The writer and the prefetcher. The latter fetches only as far as the second cache: on Zen 4,
 * fetching into the first was a tenth slower. An instruction set's vector.h comes before this file.
 */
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

RSTI_INLINE void write_lines(char *to, const char *from, int64_t bytes, bool non_temporal) {
    _Pragma("GCC unroll 8") for (int64_t at = 0; non_temporal && at < bytes; at += RSTI_LINE_BYTES)
        stream_line(to + at, from + at);
    for (int64_t at = 0; !non_temporal && at < bytes; at += RSTI_LINE_BYTES) {
        copy_line(to + at, from + at);
        __asm__ volatile(""); /* keeps the loop from becoming a call */
    }
}

/* Where a run's whole lines are, counted from its start. A line that is carried in starts before
 * that. */
typedef struct middle {
    int64_t start, bytes;
} middle;

/* Stores the ragged ends of a run that no other block shares. Runs are `step` apart. */
RSTI_INLINE middle store_ends(char *to, const char *from, int64_t bytes, int64_t step,
                              bool carried_in, bool carried_out) {
    int64_t skew = rsti_skew(to), head = -skew;

    if (skew && !carried_in) {
        head = RSTI_LINE_BYTES - skew < bytes ? RSTI_LINE_BYTES - skew : bytes;
        rsti_prefetch(to, RUNS_AHEAD * step);
        store_few(to, from, head);
    }
    int64_t tail = (bytes - head) & (RSTI_LINE_BYTES - 1);
    if (tail && !carried_out) {
        rsti_prefetch(to, RUNS_AHEAD * step + bytes - 1);
        store_few(to + bytes - tail, from + bytes - tail, tail);
    }
    return (middle){head, bytes - head - tail};
}

RSTI_INLINE void carry_over(char *carry_to, const char *from, int64_t bytes) {
    copy_line(carry_to - RSTI_LINE_BYTES, from + bytes - RSTI_LINE_BYTES);
}

/* Takes the next few runs. Memory serves short runs in several pages faster when they are read
 * together, and other runs when they are read in order. */
RSTI_INLINE bool take_next_runs(rsti_prefetcher *prefetcher) {
    while (!prefetcher->runs.shape) {
        if (prefetcher->next == prefetcher->last)
            return false;
        prefetcher->source = prefetcher->places[prefetcher->next->place];
        rsti_runs_start(&prefetcher->runs, &prefetcher->next->runs);
        prefetcher->next++;
    }
    const rsti_shape *shape = prefetcher->runs.shape;
    bool together =
        shape->rank && shape->axes[0].from >= NEARBY_BYTES && shape->width < LONG_RUN_BYTES;
    int most = together ? RSTI_STREAMS : 1, count = 0;
    uintptr_t skew = 0;
    for (; count < most && prefetcher->runs.shape; count++, rsti_runs_step(&prefetcher->runs)) {
        prefetcher->starts[count] = prefetcher->source + prefetcher->runs.from;
        skew |= (uintptr_t)prefetcher->starts[count] % RSTI_LINE_BYTES;
    }
    prefetcher->count = count;
    prefetcher->at = 0;
    prefetcher->end = shape->width + (int64_t)skew;
    return true;
}

/* Fetches `lines` lines of each of `count` runs at a time, while that many are left and owed. */
RSTI_INLINE void prefetch_rounds(rsti_prefetcher *prefetcher, int count, int lines) {
    int64_t at = prefetcher->at, owed = prefetcher->owed;
    for (const int64_t end = prefetcher->end - (lines - 1) * RSTI_LINE_BYTES; at < end && owed > 0;
         at += lines * RSTI_LINE_BYTES, owed -= count * lines * RSTI_PREFETCH_UNIT) {
        _Pragma("GCC unroll 8") for (int i = 0; i < count * lines; i++)
            rsti_prefetch_far(prefetcher->starts[i / lines], at + i % lines * RSTI_LINE_BYTES);
    }
    prefetcher->at = at;
    prefetcher->owed = owed;
}

static __attribute__((noinline)) void prefetch_ahead(rsti_prefetcher *prefetcher, int64_t bytes) {
    prefetcher->owed += bytes * prefetcher->rate;
    while (prefetcher->owed > 0 &&
           (prefetcher->at < prefetcher->end || take_next_runs(prefetcher))) {
        if (prefetcher->count == 1) {
            prefetch_rounds(prefetcher, 1, 4);
            prefetch_rounds(prefetcher, 1, 1);
        } else if (prefetcher->count == RSTI_STREAMS) {
            prefetch_rounds(prefetcher, RSTI_STREAMS, 1);
        } else {
            prefetch_rounds(prefetcher, prefetcher->count, 1);
        }
    }
}

/* Runs that have not been started may be carried over within one buffer. */
static void finish_writing(rsti_pipeline *pipeline) {
    rsti_writer *writer = &pipeline->writer;
    write_lines(writer->to, writer->from, writer->bytes, pipeline->non_temporal);
    writer->bytes = 0;
    char *const carry_to = writer->carry_to;
    const bool carried_in = writer->carried_in;
    for (rsti_runs *runs = &writer->runs; runs->shape;) {
        const int64_t bytes = runs->shape->width;
        char *to = writer->destination + runs->to;
        const char *from = writer->staging + runs->from;
        char *spare = carry_to ? carry_to + runs->from : NULL;
        const rsti_cpu_axis row = rsti_runs_take(runs, INT64_MAX);
        for (int64_t i = 0; i < row.extent; i++) {
            char *out = to + i * row.to;
            const char *in = from + i * row.from;
            if (pipeline->prefetcher.rate)
                prefetch_ahead(&pipeline->prefetcher, bytes);
            middle lines = store_ends(out, in, bytes, row.to, carried_in, carry_to);
            write_lines(out + lines.start, in + lines.start, lines.bytes, pipeline->non_temporal);
            if (carry_to && lines.start + lines.bytes < bytes)
                carry_over(spare + i * row.from, in, bytes);
        }
    }
}

RSTI_INLINE void open_run(rsti_writer *writer) {
    const rsti_shape *shape = writer->runs.shape;
    char *to = writer->destination + writer->runs.to;
    const char *from = writer->staging + writer->runs.from;
    middle lines = store_ends(to, from, shape->width, shape->rank ? shape->axes[0].to : 0,
                              writer->carried_in, writer->carry_to);
    if (writer->carry_to && lines.start + lines.bytes < shape->width)
        carry_over(writer->carry_to + writer->runs.from, from, shape->width);
    writer->to = to + lines.start;
    writer->from = from + lines.start;
    writer->bytes = lines.bytes;
    rsti_runs_step(&writer->runs);
}

static __attribute__((noinline)) void write_across_runs(rsti_writer *writer, bool non_temporal) {
    for (int64_t wanted = RSTI_PIPELINE_STEP; wanted > 0;) {
        if (writer->bytes == 0) {
            if (!writer->runs.shape)
                return;
            open_run(writer);
        }
        int64_t bytes = writer->bytes < wanted ? writer->bytes : wanted;
        char *to = writer->to;
        const char *from = writer->from;
        writer->bytes -= bytes;
        writer->to += bytes;
        writer->from += bytes;
        wanted -= bytes;
        write_lines(to, from, bytes, non_temporal);
    }
}

RSTI_INLINE void write_step(rsti_writer *writer, bool non_temporal) {
    if (writer->bytes < RSTI_PIPELINE_STEP) {
        write_across_runs(writer, non_temporal);
        return;
    }
    char *to = writer->to;
    const char *from = writer->from;
    writer->to += RSTI_PIPELINE_STEP;
    writer->from += RSTI_PIPELINE_STEP;
    writer->bytes -= RSTI_PIPELINE_STEP;
    write_lines(to, from, RSTI_PIPELINE_STEP, non_temporal);
}

static void advance(rsti_pipeline *pipeline) {
    int64_t credit = pipeline->credit;
    for (; credit >= pipeline->price; credit -= pipeline->price) {
        if (pipeline->prefetcher.rate)
            prefetch_ahead(&pipeline->prefetcher, RSTI_PIPELINE_STEP);
        write_step(&pipeline->writer, pipeline->non_temporal);
    }
    pipeline->credit = credit;
}

static void add_pipeline(rsti_kernels *table) {
    table->advance = advance;
    table->finish_writing = finish_writing;
    table->fence = fence;
}
