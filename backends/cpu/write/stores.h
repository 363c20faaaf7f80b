/* The one rule for stores. A job within the last cache uses plain ones. Beyond it, neither those
 * nor non-temporal ones win on every processor, so jobs time both, and the process remembers. */
#ifndef RESTRIDE_CPU_WRITE_STORES_H
#define RESTRIDE_CPU_WRITE_STORES_H

#include "cpu/job.h"

/* What makes a job's stores. */
typedef enum rsti_writer_kind {
    RSTI_WRITER_LISTS,
    RSTI_WRITER_TABLES,   /* a gather of single elements */
    RSTI_WRITER_ELEMENTS, /* a copy of long elements */
    RSTI_WRITER_RUN,      /* blocks that are one run of the destination */
    RSTI_WRITER_RUNS,
    RSTI_WRITER_SWEEP
} rsti_writer_kind;
enum { RSTI_STORE_KINDS = 2 * RSTI_WRITER_SWEEP + 3 };

/* Whether the bytes overflow most of the last cache. Plain C has no choice of stores to make. */
static inline bool rsti_is_beyond_cache(const rsti_cpu_resources *resources, int64_t read,
                                        int64_t written) {
    return read + written > resources->last_bytes / 4 * 3 && resources->isa != RSTI_ISA_GENERIC;
}

/* Jobs of one kind share a verdict. One that reads little is more like a fill than a copy. */
static inline int rsti_store_kind(rsti_writer_kind writer, int64_t read, int64_t written) {
    return 1 + 2 * (int)writer + (read < written / 3);
}

struct rsti_cpu_loop;

/* Like rsti_cpu_share(). It sets `*stores`, which the tasks read, whenever none is running. */
void rsti_share_with_best_stores(const rst_backend_queue *queue, const struct rsti_cpu_loop *loop,
                                 int kind, rsti_stores *stores);

/* Adds a timing to those of a kind of job on so many threads. */
void rsti_vote_on_stores(int kind, int threads, rsti_stores faster);

#endif
