/* Lowering: from expressions to the parameter blob, and what the runtime must know to submit it.
 * Nothing here depends on a device. */
#ifndef RSTI_LOWER_H
#define RSTI_LOWER_H

#include "base/alloc.h"
#include "base/layout.h"

#include <restride.h>
#include <restride/params.h>

/* One of the caller's buffers. Buffer k has slot RST_SLOT_BUFFERS + k. */
typedef struct rsti_buffer_use {
    const char *name; /* an input's, or NULL */
    rst_dtype dtype;
    const char *dtype_name; /* an output's, if the caller has named it; or NULL */
    rsti_layout layout;
    int64_t low, high; /* the span of the layout */
    /* Whether any record reads it or writes it, and a span that holds all they touch. */
    bool read, written;
    int64_t used_low, used_high;
    /* For an output that is an input's buffer, that input; otherwise -1. Records then name only
     * the input's slot, so it is the input that is written, and the output is unused. */
    ptrdiff_t alias;
} rsti_buffer_use;

typedef struct rsti_program {
    const rst_header *params; /* its workspace_bytes includes the temporaries */
    size_t n_inputs, n_outputs;
    rsti_buffer_use *buffers;
    size_t n_boxes;
    uint64_t temporary_bytes;
    uint64_t moved_bytes;           /* that all records write and check: a measure of the work */
    bool needs_fp64;                /* to combine; a backend judges programs for itself */
    struct rsti_note *notes;        /* for each entry of the work list: what words say about it */
    struct rsti_sketches *sketches; /* the maps that were cut into boxes */
    size_t passes;                  /* as in rst_plan_info */
    size_t exchanging_passes;       /* the same on a backend that exchanges */
    struct rsti_lowering *request;  /* kept for rsti_lower_sharing(), with its graph */
    rsti_arena arena;
} rsti_program;

/* Checks the outputs and lowers them. `flags` are those of rst_plan_options. The program outlives
 * rst_graph_free(). On failure there is nothing to free. */
rst_status rsti_lower(size_t count, const rst_output *outputs, uint64_t flags,
                      rsti_program *program);
/* The same, with methods that keep to a budget for workspace if any can. 0 is no budget. */
rst_status rsti_lower_within(size_t count, const rst_output *outputs, uint64_t flags,
                             uint64_t budget, rsti_program *program);
/* Lowers one output with its own elements and axes, and in one pass if any map can do that. */
rst_status rsti_lower_as_written(const rst_expr *expr, rsti_program *program);

/* A buffer's pointer is `offset` bytes past that of buffer `base`, which is itself or an earlier
 * one. One that overlaps no other is its own base, and so is every base. */
typedef struct rsti_sharing {
    size_t base;
    int64_t offset;
} rsti_sharing;

/* Lowers a program's outputs again, for buffers that share memory so. Outputs must not overlap each
 * other. Any thread may call this, unless the program has RST_PLAN_NO_OVERLAP or is a variant. */
rst_status rsti_lower_sharing(const rsti_program *program, const rsti_sharing *sharing,
                              rsti_program *variant);
void rsti_program_free(rsti_program *program);

/* Writes the message for a fault that a backend reported. Its status is RST_ERROR_INDEX. */
void rsti_word_fault(const rsti_program *program, const rst_fault *fault, char *message,
                     size_t capacity);

/* What a device adds to a program. */
typedef struct rsti_placement {
    const char *device;
    uint64_t scratch_bytes;
    void (*describe)(const void *user, uint32_t work, char *text, size_t capacity);
    const void *user;
} rsti_placement;

/* The text of rst_plan_explain(). `placement` is NULL for a plan without a device. */
rst_status rsti_explain(const rsti_program *program, const rsti_placement *placement,
                        rst_format format, char **text);

#endif
