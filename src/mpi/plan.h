/* A plan across processes: its transfers, and the messages and steps that carry them out.
 *
 * Every stage of planning is deterministic, so the two ends of a message find the same contents on
 * their own. */
#ifndef RSTI_MPI_PLAN_H
#define RSTI_MPI_PLAN_H

#include "mpi/errors.h"
#include "mpi/list.h"

#include <restride/params.h>

/* Arrays of two are indexed by RST_SIDE_SOURCE and RST_SIDE_DESTINATION. */
enum { RSTI_MPI_FROM = RST_SIDE_SOURCE, RSTI_MPI_TO = RST_SIDE_DESTINATION };

/* What steps read and write: the plan's own memory, then the caller's inputs and outputs. */
enum {
    RSTI_MPI_CONSTANTS,
    RSTI_MPI_POSITIONS, /* no memory: an element is its own offset, as in arange */
    RSTI_MPI_PICKS,
    RSTI_MPI_TEMPORARIES,
    RSTI_MPI_STAGING,
    RSTI_MPI_ARRAYS
};

typedef struct rsti_mpi_place {
    size_t buffer;
    int64_t offset;
} rsti_mpi_place;

typedef struct rsti_mpi_buffer {
    int64_t bytes;
    char *data;
    rst_dtype dtype;
    bool is_local; /* a source of which every process has its own copy */
    /* Of an input: the output in which it may have the same place, and how much of it does not. */
    size_t twin;
    int64_t moving_bytes;
    /* Whether arithmetic changes it in its twin, and whether it is also read for another place. */
    bool is_updated, is_read_elsewhere;
    bool in_place; /* in this run */
    void *copy;    /* of an input that this run overwrites */
} rsti_mpi_buffer;

typedef struct rsti_mpi_dim {
    int64_t extent, strides[2];
    /* If `picks` is not 0, position i does not lie i strides along, but as many as the plan's
     * picks[picks + i] says. All of those are below `reaches`. */
    int64_t picks[2], reaches[2];
} rsti_mpi_dim;

/* A strided block between one process's share of an input and one's share of an output. */
typedef struct rsti_mpi_transfer {
    int processes[2];
    rsti_mpi_place places[2];
    int64_t order[4]; /* sorts those between two processes the same way on both */
    rst_dtype dtype;  /* in a message */
    const struct rsti_mpi_operand *operand; /* NULL unless it feeds arithmetic */
    int rank;
    size_t first_dim;
} rsti_mpi_transfer;

/* One run of the core. */
typedef struct rsti_mpi_step {
    rst_plan *plan;
    size_t first_place, n_places; /* the buffers of the plan */
    size_t idle_for;              /* the input that makes it needless by being in place, or 0 */
} rsti_mpi_step;

typedef struct rsti_mpi_message {
    int peer, bytes;
    int64_t staged_at;
    MPI_Request request;
    /* The receiver reads it in the sender's ring, and only notes pass through MPI. */
    bool shared;
    char *peer_ring;
    int64_t peer_staged_at;
} rsti_mpi_message;

/* Messages that lie side by side in staging memory, and are packed or unpacked together. A GPU has
 * many in a wave, since each launch is dear, and the CPU has one. */
typedef struct rsti_mpi_wave {
    size_t first_message, n_messages, first_step, n_steps;
    int64_t staged_at, bytes;
    size_t waits_for;      /* so many earlier waves must be done before its staging is free */
    rsti_mpi_place direct; /* where it already lies as one run, if not in buffer 0 */
} rsti_mpi_wave;

/* The waves in one direction, which are posted and finished in order. */
typedef struct rsti_mpi_lane {
    rsti_mpi_list messages, waves, steps;
    char *ring; /* staging memory */
    size_t ring_bytes;
    enum { RSTI_MPI_RING_OF_QUEUE, RSTI_MPI_RING_PLAIN, RSTI_MPI_RING_SHARED } ring_kind;
    size_t posted, done; /* waves */
    size_t completed;    /* messages */
} rsti_mpi_lane;

struct rst_mpi_plan {
    MPI_Comm comm;
    int process, processes;
    rst_queue *queue;
    rst_mpi_options options;
    bool on_host; /* the queue is the CPU backend's */
    bool computes, is_reversed;
    /* All blocks are lists of whole rows of one array, and those of a step become one list. */
    bool joins_rows;
    rst_op op;
    rst_mpi_plan_info info;
    size_t n_inputs, n_buffers;
    rsti_mpi_buffer *buffers;
    rsti_mpi_list transfers, dims, picks; /* kept for the way back */
    rsti_mpi_lane lanes[2];               /* sends, then receives */
    rsti_mpi_list copies;                 /* steps within this process */
    /* So many copies come before all unpacking, and so many received waves before other copies. */
    size_t early_copies, early_waves;
    rsti_mpi_list places;
    rsti_mpi_list mappings; /* of shared memory */
    rst_buffer *arguments;  /* room for any step's */
    /* The run in progress. */
    bool running;
    size_t copied;
    rsti_mpi_error error;
    int failed_partner; /* or -1 */
    bool overwrites, is_called_off;
    MPI_Request vote; /* on `all_started` */
    int all_started;
};

/* ---- plan.c: what all ways of making a plan share ---- */

/* A plan with buffers of no bytes and no transfers. Conclude or free it whatever the result. */
rst_status rsti_mpi_plan_new(MPI_Comm comm, rst_queue *queue, const rst_mpi_options *options,
                             size_t n_inputs, size_t n_outputs, rst_mpi_plan **result);
/* Collective. Agrees on `status`, and then sees that all have the same options and digests. */
rst_status rsti_mpi_compare(MPI_Comm comm, rst_status status, const rst_mpi_plan *plan,
                            int64_t expression, int64_t layouts);
/* Collective. Makes the plan's messages if `status` is RST_OK, connects the processes, and sets
 * `*result`. After a failure on any process, it frees the plan instead. */
rst_status rsti_mpi_conclude(MPI_Comm comm, rst_status status, rst_mpi_plan *plan,
                             rst_mpi_plan **result);
/* The first checks of a call that makes a plan. Nothing collective can follow a failure. */
rst_status rsti_mpi_begin(MPI_Comm comm, rst_mpi_plan **result);

/* Adds a transfer, and the `rank` dimensions that it gets. */
rst_status rsti_mpi_add_transfer(rst_mpi_plan *plan, const rsti_mpi_transfer *transfer,
                                 const rsti_mpi_dim *dims);
/* Room for picks, or NULL. It moves at the next call. */
int64_t *rsti_mpi_new_picks(rst_mpi_plan *plan, size_t count);
/* Gives one of the plan's own buffers the device's memory, with a copy of `data`. */
rst_status rsti_mpi_upload(rst_mpi_plan *plan, size_t buffer, const void *data, size_t bytes);

/* The number of strides to position i. */
static inline int64_t rsti_mpi_pick(const rst_mpi_plan *plan, const rsti_mpi_dim *dim,
                                    unsigned side, int64_t i) {
    return dim->picks[side] ? ((const int64_t *)plan->picks.items)[dim->picks[side] + i] : i;
}

static inline const rsti_mpi_dim *rsti_mpi_dims_of(const rst_mpi_plan *plan,
                                                   const rsti_mpi_transfer *transfer) {
    return (const rsti_mpi_dim *)plan->dims.items + transfer->first_dim;
}

/* ---- The stages ---- */

/* bundles.c: puts the transfers in the order of the exchange, and then joins those that it can. */
void rsti_mpi_sort_transfers(rst_mpi_plan *plan);
rst_status rsti_mpi_bundle_transfers(rst_mpi_plan *plan);
/* messages.c: turns the sorted transfers into messages and copies. */
rst_status rsti_mpi_make_messages(rst_mpi_plan *plan);
/* node.c: the first is collective. It may put the ring for sends in shared memory, and marks the
 * messages that use it. */
rst_status rsti_mpi_share_memory(rst_mpi_plan *plan);
void rsti_mpi_stop_sharing(rst_mpi_plan *plan);

#endif
