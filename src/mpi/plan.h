/* A plan across processes, and the stages that make it:
 *
 *     the core's plan    ->  pieces           ->  transfers          ->  messages and steps
 *     over dense global      linear in both       between two boxes,     bounded chunks, with the
 *     arrays                 arrays' positions    in local offsets       core's plans to pack them
 *
 * Every stage is deterministic, so the two ends of a message find the same contents on their own.
 */
#ifndef RSTI_MPI_PLAN_H
#define RSTI_MPI_PLAN_H

#include "mpi/layout.h"
#include "mpi/list.h"
#include "mpi/region.h"

#include <restride/params.h>

/* Arrays of two are indexed by RST_SIDE_SOURCE and RST_SIDE_DESTINATION. */
enum { RSTI_MPI_FROM = RST_SIDE_SOURCE, RSTI_MPI_TO = RST_SIDE_DESTINATION };

/* Memory that steps use: the plan's own two, then the caller's inputs and outputs. */
enum { RSTI_MPI_CONSTANTS, RSTI_MPI_STAGING, RSTI_MPI_ARRAYS };

typedef struct rsti_mpi_place {
    size_t buffer;
    int64_t offset;
} rsti_mpi_place;

typedef struct rsti_mpi_buffer {
    int64_t bytes;
    char *data;
    /* Of an input: the output in which it may have the same place, and how much of it does not. */
    size_t twin;
    int64_t moving_elements;
    bool in_place; /* in this run */
    void *copy;    /* of an input that this run overwrites */
} rsti_mpi_buffer;

/* One run of the core. */
typedef struct rsti_mpi_step {
    rst_plan *plan;
    size_t first_place, n_places; /* the buffers of the plan */
    size_t idle_for;              /* the input that makes it needless by being in place, or 0 */
} rsti_mpi_step;

typedef struct rsti_mpi_message {
    int peer, bytes;
    rsti_mpi_step step; /* packs or unpacks it */
    int64_t staged_at;
    size_t waits_for;      /* so many earlier messages must be done before its staging is free */
    rsti_mpi_place direct; /* where it already lies as one run, if not in buffer 0 */
    /* The receiver reads it in the sender's ring, and only notes pass through MPI. */
    bool shared;
    char *peer_ring;
    int64_t peer_staged_at;
} rsti_mpi_message;

/* How many messages may be in flight each way. */
enum { RSTI_MPI_WINDOW = 64 };

/* The messages in one direction, which are posted and finished in order. */
typedef struct rsti_mpi_lane {
    rsti_mpi_list messages;
    char *ring; /* staging memory */
    size_t ring_bytes;
    size_t posted, done;
    MPI_Request requests[RSTI_MPI_WINDOW];
} rsti_mpi_lane;

struct rst_mpi_plan {
    MPI_Comm comm;
    MPI_Win window; /* if not MPI_WIN_NULL, it holds the ring for sends */
    rst_queue *queue;
    rst_mpi_options options;
    bool on_host; /* the queue is the CPU backend's */
    rst_mpi_plan_info info;
    size_t n_inputs, n_buffers;
    rsti_mpi_buffer *buffers;
    rsti_mpi_lane lanes[2]; /* sends, then receives */
    rsti_mpi_list copies;   /* steps within this process */
    rsti_mpi_list places;
    rst_buffer *arguments; /* room for any step's */
    /* The run in progress. */
    bool running;
    size_t copied;
    rsti_mpi_error error;
};

/* ---- What exists only while planning ---- */

typedef struct rsti_mpi_dim {
    int64_t extent, strides[2];
    /* If not NULL, position i lies picks[i] strides along, not i. At most one dimension has any. */
    const int64_t *picks[2];
} rsti_mpi_dim;

/* A strided block between one box of an input, or the constants, and one box of an output. */
typedef struct rsti_mpi_transfer {
    int processes[2];
    rsti_mpi_place places[2];
    int64_t order[4]; /* sorts those between two processes the same way on both */
    rst_dtype dtype;
    int rank;
    size_t first_dim;
} rsti_mpi_transfer;

typedef struct rsti_mpi_planner {
    rst_mpi_plan *plan;
    int process, processes;
    rst_plan *global;
    char *constants; /* the global plan's blob, and then its workspace */
    size_t constant_bytes;
    rsti_mpi_form *registers; /* for tracing */
    size_t n_slots;
    size_t *buffer_of_slot;  /* 0 for an input without a layout */
    rst_mpi_layout *layouts; /* for each buffer from RSTI_MPI_ARRAYS on */
    size_t n_gathered;       /* the layouts before this one own their rows */
    rsti_mpi_list transfers, dims;
    int64_t *picks; /* of the dims */
} rsti_mpi_planner;

/* Positions at which each side's coordinates are linear. Constants have one: the byte offset. */
typedef struct rsti_mpi_piece {
    int64_t number;
    const rsti_mpi_region *region;
    size_t buffers[2];
    rsti_mpi_form coordinates[2][RST_MAX_RANK];
} rsti_mpi_piece;

/* constants.c: fills in the constants, by running the records that write no output. */
bool rsti_mpi_is_constant_work(const rst_record *record);
rst_status rsti_mpi_compute_constants(rsti_mpi_planner *planner);
/* pieces.c: cuts the global plan, and hands each piece that may concern this process on. */
rst_status rsti_mpi_find_pieces(rsti_mpi_planner *planner);
/* transfers.c: adds the transfers of a piece that this process takes part in. */
rst_status rsti_mpi_add_transfers(rsti_mpi_planner *planner, const rsti_mpi_piece *piece);
/* bundles.c: puts the transfers in the order of the exchange, and joins those that it can. */
rst_status rsti_mpi_bundle_transfers(rsti_mpi_planner *planner);
/* messages.c: turns the transfers into the plan's messages and copies. */
rst_status rsti_mpi_make_messages(rsti_mpi_planner *planner);
/* node.c: both collective. The first may put the ring for sends in a window, and marks the messages
 * that use it. */
rst_status rsti_mpi_share_memory(rst_mpi_plan *plan);
void rsti_mpi_stop_sharing(rst_mpi_plan *plan);

#endif
