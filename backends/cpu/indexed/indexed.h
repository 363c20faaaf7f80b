/* Checks, maps, and boxes that are not plain: each record is planned as a job of independent tasks.
 * However the tasks are shared out, the result has the same bits. A job is immutable and
 * holds no address of data. */
#ifndef RESTRIDE_CPU_INDEXED_H
#define RESTRIDE_CPU_INDEXED_H

#include "cpu/indexed/mover.h"
#include "cpu/indexed/walk.h"

typedef struct rsti_cpu_job rsti_cpu_job;

struct rsti_cpu_job {
    /* Runs tasks first..end-1, with this thread's scratch. False if a check met a bad index. */
    bool (*run)(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                void *scratch);
    const char *kernel; /* its name */
    rsti_cpu_division division;
    int64_t tasks; /* the division's, for each strip or each task of a block */
    int64_t cost;  /* as pool.h weighs it */
    size_t scratch_bytes;

    const rst_header *params;
    const rst_record *record;
    rsti_isa isa;
    rsti_cpu_mover mover;

    /* Boxes only. */
    int64_t unit_bytes; /* of an element, or of a last dimension that is dense on both sides */
    int row;            /* the dimension that is moved whole for each position of the walk, or -1 */
    int64_t strip;      /* unless 0, the walk is repeated for each strip of this many columns */
    bool guarded, fetch_source, fetch_destination;
    rsti_strided_job *block; /* for the dimensions after the walk's, or NULL */
    int64_t block_tasks;

    /* Boxes whose offsets on one side come from tables. */
    bool tabled;
    unsigned table_side;
    unsigned in_row;                   /* a bit for each lookup that goes into the table */
    bool same_rows;                    /* none of those changes from row to row */
    bool even_rows;                    /* nor does any other, from one row to the next */
    bool joins_rows;                   /* one table may cover several */
    bool reads_indices;                /* a gather may do without it */
    rst_link fill;                     /* of all its guards */
    int64_t fetch_offset, fetch_bytes; /* the part of a row that a table can reach */

    /* Maps only. */
    int64_t line;  /* the product of the dimensions after the walk's */
    int64_t lanes; /* of a block: a multiple of RSTI_CPU_LANE_GROUP, or 0 if there are only runs */
    bool dense;    /* a block's destinations follow one another */
};

/* Fails only for lack of memory, and then leaves nothing to free. */
rst_status rsti_cpu_job_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine,
                                const rst_header *params, const rst_record *record);
void rsti_cpu_job_free(rsti_cpu_job *job);

/* Names the kernel, as snprintf would write it. */
void rsti_cpu_job_describe(const rsti_cpu_job *job, char *text, size_t capacity);

/* Sets `fault` to the first bad index of a check's job. False if there is none. */
bool rsti_cpu_check_find(const rsti_cpu_job *job, void *const *addresses, rst_fault *fault);

/* ---- For the files of this folder ---- */

/* Each sets the kernel, the cost, the division and the tasks. */
void rsti_cpu_check_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine);
rst_status rsti_cpu_box_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine);
void rsti_cpu_map_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine);

/* Divides a job whose cost is known, for a walk over its first `rank` dimensions. Dimensions from
 * `whole_from` on are never cut. `most_owners` is how many threads may each visit every position
 * before that costs more than it saves. */
void rsti_cpu_job_divide(rsti_cpu_job *job, int threads, int rank, int whole_from, int most_owners);

static inline void rsti_cpu_job_walk(const rsti_cpu_job *job, int64_t first, int64_t end,
                                     rsti_cpu_walk *walk) {
    int rank = (int)((const rst_check *)job->record)->rank;
    rsti_cpu_walk_start(walk, rst_dims(job->record), rank, &job->division, first, end);
}

#endif
