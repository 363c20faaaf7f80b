/* Composition: folding all that an expression says into one index map. */
#ifndef RSTI_COMPOSE_H
#define RSTI_COMPOSE_H

#include "expr/node.h"
#include "map/stage.h"

/* What is known of one node of the graph. */
typedef struct rsti_node_facts {
    const rsti_place *place;   /* needed for each array, arange and assignment that is read */
    const rsti_place *indices; /* needed for each node that a gather uses as indices */
    /* Whether its map may have a computation or positions. That map is never shared, so whoever
     * sets this must keep it small. It is false for the operand of a merge, and for that of a part
     * unless rsti_part_instruction() has one. */
    bool computed;
    size_t walk;         /* the last composition that came by */
    rsti_shared *shared; /* in that composition */
} rsti_node_facts;

/* The map of a node that is not empty, at the given coordinates. `facts` is indexed by node id.
 *
 * With a `target`, the node is the view of an assignment to that node, whose elements are at
 * `destination`, and the map drops what the view would fill. */
rsti_map rsti_compose(rsti_algebra *algebra, rsti_node_facts *facts, const rst_expr *node,
                      const rsti_form *coordinates, const rst_expr *target,
                      const rsti_place *destination);

/* The instruction that takes a part from a computed element, or RST_DO_COUNT if none can. */
unsigned rsti_part_instruction(const rst_expr *part);

/* The RST_TYPE_ that a program holds a dtype's bits in. Its size is that of some type. */
unsigned rsti_type_for(rst_dtype dtype);

/* The index type of <restride/params.h> for an integer dtype. */
unsigned rsti_index_type(rst_dtype dtype);

#endif
