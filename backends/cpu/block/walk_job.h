/* Jobs that visit a record's positions in row-major order: checks, maps, gathers and scatters. */
#ifndef RESTRIDE_CPU_BLOCK_WALK_JOB_H
#define RESTRIDE_CPU_BLOCK_WALK_JOB_H

#include "cpu/block/walk.h"
#include "cpu/job.h"
#include "cpu/write/mover.h"

typedef struct rsti_walk_job {
    rsti_cpu_job base;  /* its tasks are the division's, for each strip */
    const char *kernel; /* its name */
    rsti_cpu_division division;
    rsti_cpu_mover mover;
    rsti_isa isa;
    const rst_header *params;
    const rst_record *record;
    /* The record's, or for a reader those of one block. A map and a check have only the start. */
    rst_box box;
    const rst_dim *dims;
    const rst_lookup *lookups;
    const rst_i64 *index_strides[RST_PARAMS_MAX_LOOKUPS];

    /* Boxes only. */
    int64_t unit_bytes; /* of an element, or of a last dimension that is dense on both sides */
    int row;            /* the dimension that is moved whole for each position of the walk, or -1 */
    int64_t strip;      /* unless 0, the walk is repeated for each strip of this many columns */
    bool guarded, fetch_source, fetch_destination;

    /* Boxes whose offsets on one side come from tables. */
    bool tabled;
    unsigned table_side;
    int table_rank; /* unless 0, a row is so many dimensions, with so many columns: */
    int64_t table_columns;
    unsigned in_row;                   /* a bit for each lookup that goes into the table */
    bool same_rows;                    /* none of those changes from row to row */
    bool even_rows;                    /* nor does any other, from one row to the next */
    bool joins_rows;                   /* one table may cover several */
    bool reads_indices;                /* a gather may do without it */
    rst_link fill;                     /* of all its guards */
    int64_t fetch_offset, fetch_bytes; /* the part of a row that a table can reach */

    /* Maps only. */
    int64_t line;   /* the product of the dimensions after the walk's */
    int64_t lanes;  /* of a block: a multiple of RSTI_CPU_LANE_GROUP, or 0 if there are only runs */
    bool dense;     /* a block's destinations follow one another */
    bool is_reader; /* it fills a dense tile, whatever the record's destination */
} rsti_walk_job;

/* Starts a job for a record, whose strategy goes on to choose its kernel. NULL for no memory. */
rsti_walk_job *rsti_new_walk_job(const rsti_cpu_request *request, const rst_record *record);

/* Divides a job whose cost is known, for a walk over its first `rank` dimensions. Dimensions from
 * `whole_from` on are never cut. `max_owners` is how many threads may each visit every position
 * before that costs more than it saves. */
void rsti_divide_walk(rsti_walk_job *job, int threads, int rank, int whole_from, int max_owners);

static inline void rsti_walk_tasks(const rsti_walk_job *job, int64_t first, int64_t end,
                                   rsti_cpu_walk *walk) {
    rsti_cpu_walk_start(walk, job->dims, (int)job->box.move.rank, &job->division, first, end);
}

#endif
