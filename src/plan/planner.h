/* The state of one lowering, and its passes:
 *
 *     schedule.c  which nodes go to which buffers, in which steps
 *     step.c      the maps of one step, and whether its order matters
 *     cut.c       a step's maps, cut into pieces that are plain boxes where possible
 *     tabulate.c  a table of offsets instead, where the pieces would be poor
 *     hazard.c    what must be saved before it is overwritten
 *     emit.c      the records, with box.c and stages.c */
#ifndef RSTI_PLANNER_H
#define RSTI_PLANNER_H

#include "map/compose.h"
#include "plan/lower.h"

/* A block of positions, with a map to each one's source and destination. */
typedef struct rsti_piece {
    int rank;
    rsti_term *const *variables; /* outermost first */
    rsti_map src, dst;
    rst_dtype dtype;
    rst_op op;
    bool ordered; /* positions may share a destination */
    struct rsti_piece *next;
} rsti_piece;

/* One copy or assignment, all of it into one buffer. Its pieces are independent. */
typedef struct rsti_step {
    rsti_buffer *buffer;
    rsti_piece whole;
    rsti_piece *pieces;
    rsti_piece *saves; /* copies to the workspace, just before it, of what it overwrites */
    bool was_cut;      /* so the pieces do not show the whole */
    bool stands_alone; /* a plain output, which no other step waits for */
} rsti_step;

/* A gather's index array that must be checked. */
typedef struct rsti_pending_check {
    const rst_expr *gather;
    int axis;
    struct rsti_pending_check *next;
} rsti_pending_check;

typedef struct rsti_planner {
    rsti_program *program;
    const rst_graph *graph;
    uint64_t flags;
    /* Whether the values of an assignment may be read from the buffer that earlier assignments of
     * its nest went to. Otherwise those get temporaries. */
    bool reads_in_place;
    rsti_node_facts *facts;
    rsti_step *steps;
    size_t n_steps;
    size_t first_output_step; /* the checks come just before it */
    rsti_pending_check *checks;
    int64_t workspace_bytes;
    rsti_algebra algebra;
} rsti_planner;

/* A zeroed array in the planner's arena. */
void *rsti_take_zeroed(rsti_planner *planner, size_t count, size_t size);
/* The place of one of the caller's buffers. */
rsti_place *rsti_place_of_buffer(rsti_planner *planner, size_t index);
/* The place of a constant. */
rsti_place *rsti_place_of_constant(rsti_planner *planner, const rst_expr *constant);
/* A place for a dense array in the workspace. */
rsti_place *rsti_place_in_workspace(rsti_planner *planner, int rank, const int64_t *shape,
                                    int64_t element_bytes);

void rsti_schedule(rsti_planner *planner, const rst_output *outputs);

/* Starts a piece over a node's shape, and gives the coordinates of its positions. */
void rsti_piece_over(rsti_algebra *algebra, const rst_expr *node, rsti_piece *piece,
                     rsti_form *coordinates);
/* Each adds a step, and keeps no step for an empty node. */
void rsti_step_copy(rsti_planner *planner, const rst_expr *node, const rsti_place *to);
void rsti_step_assign(rsti_planner *planner, const rst_expr *assignment, const rsti_place *to);

/* Pieces that cover the whole, but for what is dropped. With `keep_order`, there is at most one,
 * and its row-major order is that of the whole. */
rsti_piece *rsti_cut(rsti_algebra *algebra, const rsti_piece *whole, bool keep_order);
/* Gives the pieces of a copy, or one with a table of offsets if that will run faster. */
rsti_piece *rsti_tabulate(rsti_algebra *algebra, const rsti_piece *whole, rsti_piece *pieces);
/* Whether nothing but variables, lookups of variables and their guards is left in a map. */
bool rsti_is_plain(const rsti_stage *stage);

/* Whether the elements at two stages' offsets may share a byte. Each stage ends in a buffer. */
bool rsti_stages_may_overlap(const rsti_stage *a, const rsti_stage *b, int64_t element_bytes);
/* A bit for each dimension of a piece that is RST_DIM_DISTINCT. */
uint64_t rsti_distinct_dimensions(const rsti_piece *piece);

/* Drops pieces that would change nothing, and saves what is overwritten before it is read. False if
 * that needs `reads_in_place` off. */
bool rsti_resolve_hazards(rsti_planner *planner);

void rsti_emit(rsti_planner *planner);

#endif
