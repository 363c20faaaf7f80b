/* The state of one lowering, and its passes:
 *
 *     schedule.c   which nodes go to which buffers, in which jobs
 *     invert.c     where a node's operand goes, if the node only renames its elements
 *     fuse.c       how much arithmetic one program takes on
 *     step.c       the maps of one step, and whether its order matters
 *     cut.c        a step's maps, cut into pieces that are plain boxes where possible
 *     tabulate.c   a table of offsets instead, where the pieces would be poor
 *     regroup.c    or two passes instead, where they would be a general map
 *     regroup_bands.c  those two in turns, through a small temporary
 *     select.c     choices between computed parts that could not be cut
 *     in_place.c   how work in place keeps to its share of memory
 *     bands.c      such work as many steps, each of which saves little
 *     permute.c    a permutation in place as three such passes
 *     hazard.c     what must be saved before it is overwritten
 *     exchange.c   which steps then only make elements trade places
 *     emit.c       the records, with box.c and emit_*.c
 *     workspace.c  where each temporary and each save lies */
#ifndef RSTI_PLANNER_H
#define RSTI_PLANNER_H

#include "map/compose.h"
#include "plan/lower.h"

/* What was asked for. Nodes never change, so it holds while the graph grows. */
typedef struct rsti_lowering {
    const rst_output *outputs;
    uint64_t flags;
    uint64_t budget;
    bool as_written;
    rst_graph *graph;
    size_t n_nodes;
    bool has_values;
} rsti_lowering;

/* A block of positions, with a map to each one's source and destination. */
typedef struct rsti_piece {
    int rank;
    rsti_term *const *variables; /* outermost first */
    rsti_map src, dst;           /* where the source computes, the destination is strided */
    rst_dtype dtype;
    rst_op op;
    bool ordered; /* positions may share a destination */
    struct rsti_piece *next;
} rsti_piece;

/* Bytes low..high-1 of a buffer's home. */
typedef struct rsti_interval {
    int64_t low, high;
} rsti_interval;

static inline bool rsti_intervals_meet(rsti_interval a, rsti_interval b) {
    return a.low < b.high && b.low < a.high;
}

/* One copy or assignment, or a band of one, all of it into one buffer. Its pieces are independent.
 */
typedef struct rsti_step {
    rsti_buffer *buffer;
    rsti_piece whole;
    rsti_piece *pieces;
    rsti_piece *saves;     /* copies to the workspace, just before it, of what it overwrites */
    rsti_interval written; /* set by hazard.c */
    bool was_cut;          /* so the pieces do not show the whole */
    bool stands_alone;     /* a plain output, which no other step waits for */
    rst_u32 exchange;      /* RST_MOVE_EXCHANGE or RST_MOVE_EXCHANGED for its pieces, or 0 */
} rsti_step;

/* A gather's index array that must be checked. */
typedef struct rsti_pending_check {
    const rst_expr *gather;
    int axis;
    struct rsti_pending_check *next;
} rsti_pending_check;

/* Shortcuts that rarely fail. When one does, the planning starts again without it. */
enum {
    /* The values of an assignment are not read from the buffer that earlier assignments of its nest
     * went to: those get temporaries. So every source is ready before any input is overwritten. */
    RSTI_STORE_ASSIGNMENTS = 1,
    /* The computed parts of joins and of gathers that fill get temporaries, so no program chooses.
     */
    RSTI_STORE_PARTS = 2
};

typedef struct rsti_planner {
    rsti_program *program;
    const rsti_lowering *request;
    const rsti_sharing *sharing; /* or NULL */
    unsigned cautions;           /* in force */
    unsigned wanted;             /* for the next try, since this one is lost */
    bool overwrites;             /* whether any output is in an input's memory */
    int nesting;                 /* of regroup.c's temporaries */
    rsti_node_facts *facts;
    rsti_place **places; /* of the caller's buffers, as they are needed */
    rsti_step *steps;
    size_t n_steps, step_capacity;
    size_t first_output_step; /* the checks come just before it */
    rsti_pending_check *checks;
    rsti_buffer *constants, *workspace; /* the latest of each */
    const rsti_place *bits;             /* constants for select.c */
    double output_bytes;                /* that the outputs' own steps have to write */
    int64_t workspace_bytes;
    rsti_algebra algebra;
} rsti_planner;

static inline bool rsti_goes_on(const rsti_planner *planner) {
    return planner->algebra.status == RST_OK && !planner->wanted;
}

/* ---- places.c and workspace.c. A place is NULL after a failure. ---- */

/* A zeroed array in the planner's arena. */
void *rsti_take_zeroed(rsti_planner *planner, size_t count, size_t size);
rsti_place *rsti_place_of_buffer(rsti_planner *planner, size_t index);
/* Of a constant or an arange. */
rsti_place *rsti_place_of_node(rsti_planner *planner, const rst_expr *node);
/* Of constant elements that outlive the planning. It has no strides. */
rsti_place *rsti_place_of_data(rsti_planner *planner, const void *data, int64_t count,
                               int64_t size);
/* For a dense array. */
rsti_place *rsti_place_in_workspace(rsti_planner *planner, int rank, const int64_t *shape,
                                    int64_t element_bytes, bool is_temporary);
/* The place as it is after the steps so far. */
rsti_place *rsti_as_of_now(rsti_planner *planner, const rsti_place *place);

/* The slot that a record names for a buffer. */
static inline uint32_t rsti_slot_of(const rsti_buffer *buffer) {
    return buffer->slot == RSTI_SLOT_POSITION ? RST_SLOT_PARAMS : buffer->slot;
}

/* Gives each array of the workspace its base, from the phases that use it. Whether any is not 0. */
bool rsti_lay_out_workspace(rsti_planner *planner);

/* ---- schedule.c, invert.c and fuse.c ---- */

void rsti_schedule(rsti_planner *planner);

/* If a node has all the bytes of its operand, once each, and they are strided where the node is at
 * `*offset` and `strides`, makes those the operand's. Otherwise false. */
bool rsti_invert(const rst_expr *node, int64_t *offset, int64_t strides[RST_MAX_RANK]);

/* Computes a node into a temporary, from nodes that all have what they need. */
const rsti_place *rsti_store(rsti_planner *planner, const rst_expr *node);

/* What the map of a node that is `computed` may cost. */
typedef struct rsti_fusion {
    int instructions, operands, depth; /* of its program, once choices are cut */
    int terms;                         /* that the nodes above its lowest computation add */
    size_t stages;
    size_t uses; /* by other nodes and as an output */
    bool waits;  /* for an assignment that has no temporary */
} rsti_fusion;

/* Sets a node's facts and its entry in `fusions`, from those of its sources. It stores those that
 * would take a program past its limits, and the node itself if that is cheaper. */
void rsti_fuse(rsti_planner *planner, rsti_fusion *fusions, const rst_expr *node);

/* ---- step.c ---- */

/* Starts a piece over a node's shape, and gives the coordinates of its positions. */
void rsti_piece_over(rsti_algebra *algebra, const rst_expr *node, rsti_piece *piece,
                     rsti_form *coordinates);
/* The same with the node's map as its source, simplified whatever the plan's flags. */
void rsti_piece_reading(rsti_planner *planner, const rst_expr *node, rsti_piece *piece,
                        rsti_form *coordinates);
/* The piece that takes `values` to the positions that `view` selects of `target`, which is at `to`.
 * False if it is empty, or after a failure. */
bool rsti_piece_moving(rsti_planner *planner, const rst_expr *values, const rst_expr *view,
                       const rst_expr *target, const rsti_place *to, rsti_piece *whole);
/* Whether each piece that computes has a destination that a compute record can have. */
bool rsti_can_compute(const rsti_piece *pieces);
/* The bytes that it writes, or INT64_MAX if they are more. */
int64_t rsti_piece_bytes(const rsti_piece *piece);
/* Each adds steps, and none for an empty node. */
void rsti_step_copy(rsti_planner *planner, const rst_expr *node, const rsti_place *to);
void rsti_step_assign(rsti_planner *planner, const rst_expr *assignment, const rsti_place *to);
/* Adds one step as it is. `whole` is for explanations, and may be NULL. */
void rsti_step_add(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                   rsti_piece *pieces);

/* ---- cut.c, tabulate.c, regroup.c and select.c ---- */

/* Puts `value` in place of a variable. Its own variables, oldest first, take that one's place in
 * the row-major order. False after a failure. */
bool rsti_piece_substitute(rsti_algebra *algebra, rsti_piece *piece, const rsti_term *variable,
                           rsti_form value);
/* Keeps `count` values of a variable. */
bool rsti_piece_narrow(rsti_algebra *algebra, rsti_piece *piece, const rsti_term *variable,
                       int64_t first, int64_t count);
/* Pieces that cover the whole, but for what is dropped. With `keep_order`, there is at most one,
 * and its row-major order is that of the whole. */
rsti_piece *rsti_cut(rsti_algebra *algebra, const rsti_piece *whole, bool keep_order);
/* Gives the pieces of a copy, or one with a table of offsets if that will run faster. */
rsti_piece *rsti_tabulate(rsti_planner *planner, const rsti_piece *whole, rsti_piece *pieces);
/* Whether nothing but variables, lookups of variables and their guards is left in a map. */
bool rsti_is_plain(const rsti_stage *stage);

/* Adds steps that copy a node by way of a temporary, if those will run faster than its pieces. */
bool rsti_regroup(rsti_planner *planner, const rst_expr *node, const rsti_place *to,
                  const rsti_piece *pieces);

/* The two halves of a copy to `to`, around a dense temporary at `place`. */
typedef struct rsti_halves {
    const rsti_place *place, *to;
    rsti_piece fill, use;
} rsti_halves;

/* Of a band, unless there would be too many. */
#define RSTI_MOST_TEMPORARY_BYTES ((int64_t)8 << 20)

/* False, with no step added, if there are no good bands. */
bool rsti_add_halves_in_bands(rsti_planner *planner, const rsti_halves *halves);

/* Leaves no computation below a choice in a piece's source. */
void rsti_select(rsti_planner *planner, rsti_piece *piece);
/* Whether a piece's source, and its combining, keep to the limits of a program. */
bool rsti_program_fits(const rsti_piece *piece);

/* ---- hazard.c, exchange.c, in_place.c, bands.c and permute.c ---- */

/* Whether the elements of two stages may share a byte. Each stage ends in a buffer. */
bool rsti_stages_may_overlap(const rsti_stage *a, const rsti_stage *b);
/* Whether two stages are the same bytes at each position. */
bool rsti_stages_coincide(const rsti_stage *a, const rsti_stage *b);
/* A bit for each dimension of a piece that is RST_DIM_DISTINCT. */
uint64_t rsti_distinct_dimensions(const rsti_piece *piece);
/* Whether a piece only copies from one buffer to one, with room for another dimension. */
bool rsti_is_one_move(const rsti_piece *piece);
/* Whether a piece writes each element with what it reads there. */
bool rsti_is_identity(const rsti_piece *piece);
/* Whether a list of pieces into `buffer` may write what one piece reads. With `together`, that is
 * one of them. */
bool rsti_overwrites(const rsti_buffer *buffer, const rsti_piece *writers, const rsti_piece *reader,
                     bool together);

/* An interval with all that the pieces write in a buffer's home, or all that they read there. */
rsti_interval rsti_interval_of(const rsti_buffer *buffer, const rsti_piece *pieces, bool written);

/* Drops pieces that would change nothing, and saves what is overwritten before it is read. */
void rsti_resolve_hazards(rsti_planner *planner);
/* After that, sets each step's `exchange`. */
void rsti_find_exchanges(rsti_planner *planner);

/* Adds the pieces of `whole` as one step, or as many if that saves less. */
void rsti_add_sparingly(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                        rsti_piece *pieces);
/* Adds steps that save at most `limit` bytes at once. They write long runs, unless `any_runs`
 * will do. False, with no step added, if it finds none. */
bool rsti_add_in_bands(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                       int64_t limit, bool any_runs);
/* The same for a piece whose outermost `slabs` positions each stay about where they are. */
bool rsti_add_in_slabs(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                       int64_t limit, int64_t slabs);
/* The same for a piece that permutes the axes of its own memory. */
bool rsti_add_in_passes(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *piece,
                        int64_t limit);

/* A band of this size is written back while it is still in the cache. */
enum { RSTI_BAND_BYTES = 2 << 20 };
/* Planning compares all bands in pairs. */
enum { RSTI_MOST_BANDS = 1024 };

void rsti_emit(rsti_planner *planner);

#endif
