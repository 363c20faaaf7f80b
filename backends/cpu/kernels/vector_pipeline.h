/* The writer and the prefetcher. The latter fetches only as far as the second cache: on Zen 4,
 * fetching into the first was a tenth slower. An instruction set's vector.h comes before this file.
 */
#include "cpu/kernels/loops.h"

/* A plain store that misses holds up every store behind it, so its line is fetched this many runs
 * earlier. */
enum { RUNS_AHEAD = 8 };

enum { NEARBY_BYTES = 1536 };

RSTI_INLINE void copy_line(char *to, const char *from) {
    RSTI_UNROLL
    for (int at = 0; at < RSTI_LINE_BYTES; at += VECTOR_BYTES)
        store(to + at, load(from + at));
}

/* Writes the whole lines from `at` on that end by `end`, and gives the place after them. */
RSTI_INLINE int64_t write_lines(char *to, const char *from, int64_t at, int64_t end,
                                bool non_temporal) {
    for (; at <= end - RSTI_LINE_BYTES; at += RSTI_LINE_BYTES) {
        if (non_temporal)
            stream_line(to + at, from + at);
        else
            copy_line(to + at, from + at);
        __asm__ volatile(""); /* keeps the loop from becoming a call */
    }
    return at;
}

/* Gives where a run's whole lines start: before the run, if one is carried in. */
RSTI_INLINE int64_t open_run(char *to, const char *from, int64_t width, int64_t step,
                             bool carried_in) {
    if (carried_in || !rsti_skew(to))
        return -rsti_skew(to);
    const int64_t head = rsti_cpu_min(RSTI_LINE_BYTES - rsti_skew(to), width);
    rsti_prefetch(to, RUNS_AHEAD * step);
    store_few(to, from, head);
    return head;
}

/* Carries over or stores what follows the whole lines, which end at `at`. */
RSTI_INLINE void close_run(char *to, const char *from, int64_t at, int64_t width, int64_t step,
                           bool carries, int64_t carry) {
    if (at < width && carries) {
        copy_line((char *)from + carry - RSTI_LINE_BYTES, from + width - RSTI_LINE_BYTES);
    } else if (at < width) {
        rsti_prefetch(to, RUNS_AHEAD * step + width - 1);
        store_few(to + at, from + at, width - at);
    }
}

/* A run `in_middle` is carried in and out, which leaves its loop no call and no state in memory. */
RSTI_INLINE void write_short_runs(rsti_writer *writer, bool non_temporal, bool in_middle) {
    const int64_t width = writer->width, carry = writer->carry;
    rsti_cpu_axis row = writer->row;
    char *to = writer->to;
    const char *from = writer->from;
    int64_t owed = writer->owed;
    for (; owed > 0 && row.extent; row.extent--, owed -= width) {
        int64_t at = open_run(to, from, width, row.to, in_middle || writer->carried_in);
        close_run(to, from, write_lines(to, from, at, width, non_temporal), width, row.to,
                  in_middle || writer->carries, carry);
        to = rsti_ahead(to, row.to);
        from = rsti_ahead(from, row.from);
    }
    writer->to = to;
    writer->from = from;
    writer->owed = owed;
    writer->row.extent = row.extent;
}

RSTI_INLINE void write_long_run(rsti_writer *writer, bool non_temporal) {
    char *to = writer->to;
    const char *from = writer->from;
    const int64_t width = writer->width, done = writer->at;
    int64_t at = done ? done : open_run(to, from, width, writer->row.to, writer->carried_in);
    at = write_lines(to, from, at,
                     rsti_cpu_min(at + rsti_cpu_max(writer->owed, 2 * RSTI_LINE_BYTES), width),
                     non_temporal);
    writer->owed -= at - done;
    writer->at = at;
    if (at + RSTI_LINE_BYTES <= width)
        return;
    close_run(to, from, at, width, writer->row.to, writer->carries, writer->carry);
    writer->to = rsti_ahead(to, writer->row.to);
    writer->from = rsti_ahead(from, writer->row.from);
    writer->row.extent--;
    writer->at = 0;
}

RSTI_INLINE void write_owed(rsti_writer *writer, bool non_temporal) {
    while (writer->owed > 0 && (writer->row.extent || writer->runs.shape)) {
        if (!writer->row.extent) {
            writer->to = writer->destination + writer->runs.to;
            writer->from = writer->staging + writer->runs.from;
            writer->row = rsti_runs_take(&writer->runs, INT64_MAX);
        }
        if (writer->width > RSTI_PIPELINE_STEP)
            write_long_run(writer, non_temporal);
        else if (writer->carries && writer->carried_in)
            write_short_runs(writer, non_temporal, true);
        else
            write_short_runs(writer, non_temporal, false);
    }
}

static void write_more(rsti_pipeline *pipeline, int64_t bytes) {
    pipeline->writer.owed += bytes;
    if (pipeline->non_temporal)
        write_owed(&pipeline->writer, true);
    else
        write_owed(&pipeline->writer, false);
}

/* Takes the next few runs. Memory serves runs in several pages faster when they are read together,
 * and neighbouring runs when they are read in order. */
RSTI_INLINE bool take_next_runs(rsti_prefetcher *prefetcher) {
    while (!prefetcher->runs.shape) {
        if (prefetcher->next == prefetcher->last)
            return false;
        prefetcher->source = prefetcher->places[prefetcher->next->place];
        rsti_runs_start(&prefetcher->runs, &prefetcher->next->runs);
        prefetcher->next++;
    }
    const rsti_shape *shape = prefetcher->runs.shape;
    bool together = shape->rank && shape->axes[0].from >= NEARBY_BYTES;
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

RSTI_INLINE void prefetch_ahead(rsti_prefetcher *prefetcher, int64_t bytes) {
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

static void finish_writing(rsti_pipeline *pipeline) {
    write_more(pipeline, RSTI_CPU_MAX_COST);
    pipeline->writer.owed = 0;
}

static void advance(rsti_pipeline *pipeline) {
    int64_t credit = pipeline->credit;
    for (; credit >= pipeline->price; credit -= pipeline->price) {
        if (pipeline->prefetcher.rate)
            prefetch_ahead(&pipeline->prefetcher, pipeline->step);
        write_more(pipeline, pipeline->step);
    }
    pipeline->credit = credit;
}

static void add_pipeline(rsti_kernels *table) {
    table->advance = advance;
    table->finish_writing = finish_writing;
    table->fence = fence;
}
