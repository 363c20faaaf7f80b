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
    /* Of the elements that are read. Where those are parts of the node's own, or run on past them,
     * the position counts bytes. */
    int64_t bytes;
    bool counts_bytes;
    rsti_form position;
    const rsti_stage *stage;
    struct rsti_shared *next;
    struct rsti_shared *sibling; /* of the same node */
    rst_link link;               /* for whoever writes the map out */
} rsti_shared;

typedef enum rsti_action {
    RSTI_BUFFER, /* the element is at offset `form` in the place's buffer */
    RSTI_DROP,   /* there is none: a destination that would have been filled */
    RSTI_PARTS,  /* go on with the last part whose `first` is at most `form`, or else the first */
    RSTI_SHARED, /* go on at position `form` of a shared map, which computes nothing */
    RSTI_COMPUTE /* the element is an instruction's result, on the elements of all parts */
} rsti_action;

struct rsti_stage {
    rsti_action action;
    bool computes; /* it or a part is a computation, or reads positions */
    /* A computation's: see rst_instruction. */
    uint8_t instruction, type, result;
    int64_t bytes; /* of the element in a buffer */
    rsti_form form;
    uint64_t variables; /* of this stage and its parts */
    size_t size;        /* how many stages that is */
    const rsti_place *place;
    rsti_shared *shared;
    const rsti_part *parts; /* two or more, or a computation's operands */
    size_t n_parts;
};

typedef struct rsti_map {
    const rsti_stage *stage;
    rsti_shared *shared; /* all that the stages lead to */
} rsti_map;

const rsti_stage *rsti_stage_drop(void);
const rsti_stage *rsti_stage_buffer(rsti_algebra *algebra, const rsti_place *place,
                                    const rsti_form *offset, int64_t bytes);
/* Takes over `operands`, which must be in the arena. */
const rsti_stage *rsti_stage_compute(rsti_algebra *algebra, rst_instruction instruction,
                                     const rsti_part *operands, size_t count);
/* A choice or a computation like `stage`, with these parts. */
const rsti_stage *rsti_stage_like(rsti_algebra *algebra, const rsti_stage *stage, rsti_part *parts);
/* Whether both are the same element of the same place. */
bool rsti_lead_the_same_way(const rsti_stage *a, const rsti_stage *b);
const rsti_stage *rsti_stage_shared(rsti_algebra *algebra, rsti_shared *shared,
                                    const rsti_form *position);
/* Takes over `parts`, which must be in the arena, and joins neighbours that lead the same way. */
const rsti_stage *rsti_stage_parts(rsti_algebra *algebra, const rsti_form *form, rsti_part *parts,
                                   size_t count);

/* The type of a computation's operand. */
static inline unsigned rsti_operand_type(const rsti_stage *stage, size_t k) {
    return stage->instruction == RST_DO_SELECT && k == 0 ? RST_TYPE_BOOL : stage->type;
}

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
