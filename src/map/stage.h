/* Index maps: stages that lead from a position to an element. */
#ifndef RSTI_STAGE_H
#define RSTI_STAGE_H

#include "map/form.h"

/* Where the elements of an expression are in memory, once `ready` steps of the plan are done. */
typedef struct rsti_place {
    rsti_buffer *buffer;
    int64_t offset;
    const int64_t *strides;
    size_t ready;
} rsti_place;

typedef struct rsti_stage rsti_stage;

typedef struct rsti_part {
    int64_t first;
    const rsti_stage *stage;
} rsti_part;

/* A map of one node over its flat position, which any number of stages lead to. It keeps a map
 * small when a graph uses its parts many times over, or is very deep. */
typedef struct rsti_shared {
    const rst_expr *node;
    rsti_form position;
    const rsti_stage *stage;
    struct rsti_shared *next;
    rst_link link; /* for whoever writes the map out */
} rsti_shared;

typedef enum rsti_action {
    RSTI_BUFFER, /* the element is at offset `form` in the place's buffer */
    RSTI_DROP,   /* there is none: a destination that would have been filled */
    RSTI_PARTS,  /* go on with the last part whose `first` is at most `form`, or else the first */
    RSTI_SHARED  /* go on at position `form` of a shared map */
} rsti_action;

struct rsti_stage {
    rsti_action action;
    rsti_form form;
    uint64_t variables; /* of this stage and its parts */
    size_t size;        /* how many stages that is */
    const rsti_place *place;
    rsti_shared *shared;
    const rsti_part *parts; /* two or more */
    size_t n_parts;
};

typedef struct rsti_map {
    const rsti_stage *stage;
    rsti_shared *shared; /* all that the stages lead to */
} rsti_map;

const rsti_stage *rsti_stage_drop(void);
const rsti_stage *rsti_stage_buffer(rsti_algebra *algebra, const rsti_place *place,
                                    const rsti_form *offset);
const rsti_stage *rsti_stage_shared(rsti_algebra *algebra, rsti_shared *shared,
                                    const rsti_form *position);
/* Takes over `parts`, which must be in the arena, and joins neighbours that lead the same way. */
const rsti_stage *rsti_stage_parts(rsti_algebra *algebra, const rsti_form *form, rsti_part *parts,
                                   size_t count);

/* The index of the part that `value` falls in. */
size_t rsti_part_at(const rsti_stage *stage, int64_t value);

/* If the stage is the guard of one index array, between a fill or a drop (its first part) and what
 * is read (its second), that lookup. Otherwise NULL. */
rsti_term *rsti_guard_of(const rsti_stage *stage);
/* The stage that is left when all such guards pass. */
const rsti_stage *rsti_past_guards(const rsti_stage *stage);

/* A variable and the form to put in its place. */
typedef struct rsti_substitution {
    const rsti_term *variable;
    rsti_form value;
    size_t walk; /* 0 at first */
} rsti_substitution;

/* The stage after a substitution, simplified anew. */
const rsti_stage *rsti_substitute(rsti_algebra *algebra, const rsti_stage *stage,
                                  rsti_substitution *substitution);

#endif
