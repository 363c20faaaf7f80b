/* What the C half of the Fortran module shares. It uses only restride's public API.
 *
 * Dimension d of a Fortran array of rank r is axis r - d here, so that array element order is
 * row-major order. */
#ifndef RESTRIDE_FORTRAN_BINDING_H
#define RESTRIDE_FORTRAN_BINDING_H

#include <restride.h>
#include <restride/cache.h>

#include <stdbool.h>

/* restride.f90 has the same numbers. */
enum { N_INPUTS = 6, MESSAGE_BYTES = 1024 };

enum { FORTRAN_MAX_RANK = 15 };

/* A Fortran array without its address, in Fortran's order of dimensions. */
struct layout {
    rst_dtype dtype; /* 0 if the argument is absent */
    int64_t rank;
    struct dimension {
        int64_t extent, stride;
    } dimensions[FORTRAN_MAX_RANK];
};

/* One call of the module. */
struct call {
    struct layout layouts[N_INPUTS + 1]; /* the inputs, then the destination */
    void *data[N_INPUTS + 1];
    bool in_place; /* the destination is the first input */
    bool is_text;
    const void *source; /* a chain's words, or text and names that each end in a zero */
    size_t source_bytes;
    char *message;
};

/* How an integer of the user's becomes a position from 0, along a dimension of length n. */
enum rule {
    RULE_SUBSCRIPT, /* 1 to n, and anything else is an error */
    RULE_CIRCULAR,  /* a shift, as the start of a window over the dimension twice */
    RULE_END_OFF    /* a shift, as the start of a window over it between n boundary values */
};

struct conversion {
    enum rule rule;
    int dim;
    int64_t length;
    int input; /* whose integers are converted on each call */
};

/* The graph of one call. The plan's inputs are the arguments that are present, then the
 * positions of each conversion. */
struct translation {
    const struct call *call;
    rst_graph *graph;
    rst_expr *inputs[N_INPUTS];
    rst_expr *result;
    size_t n_conversions;
    struct conversion *conversions;
};

struct CFI_cdesc_t;

#pragma GCC visibility push(hidden)

/* call.c */
rst_dtype rstf_dtype_of(const struct CFI_cdesc_t *array);

/* message.c */
rst_status rstf_fail(char *message, rst_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Takes the library's message if `status` is a failure. */
rst_status rstf_checked(char *message, rst_status status);

/* Text for a message, such as "[3, 4]" and "real(8)". */
struct words {
    char text[RST_MAX_RANK * 22 + 3];
};
struct words rstf_shape_words(int rank, const int64_t *axes);
struct words rstf_type_words(rst_dtype dtype);

/* positions.c */
rst_dtype rstf_position_type(const struct conversion *conversion);
int64_t rstf_count(const struct layout *layout);
/* Writes the positions in array element order. */
rst_status rstf_convert(const struct call *call, const struct conversion *conversion,
                        const struct layout *layout, const void *integers, void *positions);

/* chain.c: sets the result. */
rst_status rstf_read_chain(struct translation *translation);

/* plan.c: the call's plan, to release, with its conversions as the note. */
rst_status rstf_find_plan(const struct call *call, rst_queue *queue, const rst_cached **cached);

/* arithmetic.c: a logical of any kind as `dtype`, which is one too. Anything else is given back. */
rst_expr *rstf_as_logical(rst_graph *graph, rst_expr *x, rst_dtype dtype);

/* queue.c: replaces NULL by a queue on the CPU. */
rst_status rstf_find_queue(rst_queue **queue);

#pragma GCC visibility pop

/* Tags of the dtypes that restride moves without looking into them. */
enum { TAG_LOGICAL = 1, TAG_DERIVED, TAG_WIDE_NUMBER };

#endif
