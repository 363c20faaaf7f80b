/* b = alpha * a.transpose(axes) + beta * b in one call, with its plans kept on the communicator. */
#include "mpi/layout.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT = 8 };

/* All that a plan depends on, beside the layouts. It has no padding. */
typedef struct recipe {
    rst_queue *queue;
    uint64_t flags;
    int has_alpha, has_beta;
    int axes[RST_MAX_RANK];
} recipe;

typedef struct entry {
    recipe recipe;
    rst_mpi_layout *a, *b;
    rst_mpi_plan *plan;
} entry;

/* The latest comes first. Every process has the same calls in the same places. */
typedef struct shelf {
    entry entries[KEPT];
} shelf;

static int shelf_key = MPI_KEYVAL_INVALID;

static void discard(entry *e) {
    rst_mpi_plan_free(e->plan);
    rst_mpi_layout_free(e->a);
    rst_mpi_layout_free(e->b);
}

static int free_shelf(MPI_Comm comm, int key, void *value, void *user) {
    (void)comm, (void)key, (void)user;
    for (int k = 0; k < KEPT; k++)
        discard(&((shelf *)value)->entries[k]);
    free(value);
    return MPI_SUCCESS;
}

static void create_key(void) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_shelf, &shelf_key, NULL);
}

static rst_status find_shelf(MPI_Comm comm, shelf **s) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    int found = 0;
    rst_status status = rsti_mpi_call(MPI_Comm_get_attr(comm, shelf_key, s, &found));
    if (status != RST_OK || found)
        return status;
    if (!(*s = calloc(1, sizeof **s)))
        return rsti_mpi_no_memory();
    if ((status = rsti_mpi_call(MPI_Comm_set_attr(comm, shelf_key, *s))) != RST_OK)
        free(*s);
    return status;
}

/* A floating-point zero may have either sign. */
static bool is_zero(rst_dtype dtype, const unsigned char *value) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    int64_t bytes = RST_DTYPE_SIZE(dtype), part = kind == RST_KIND_COMPLEX ? bytes / 2 : bytes;
    bool is_little = (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) == !(dtype & RST_SWAPPED);
    bool has_sign = kind != RST_KIND_INT && kind != RST_KIND_UINT && kind != RST_KIND_BOOL;
    for (int64_t k = 0; k < bytes; k++)
        if (value[k] & (has_sign && k % part == (is_little ? part - 1 : 0) ? 0x7f : 0xff))
            return false;
    return true;
}

static rst_expr *declare(rst_graph *graph, const rst_mpi_layout *layout, rst_mpi_array **next) {
    /* Planning reports a layout that could not be made. */
    static const rsti_mpi_outline none = {.dtype = RST_U8};
    const rsti_mpi_outline *array = layout ? &layout->outline : &none;
    **next = (rst_mpi_array){
        rst_input(graph, NULL, array->dtype, (int)array->rank, array->shape, NULL), layout};
    return (*next)++->expr;
}

/* The inputs are a, and then those of alpha, beta and b that are read. */
static rst_status make_plan(MPI_Comm comm, entry *e) {
    const recipe *r = &e->recipe;
    rst_dtype dtype = e->b->outline.dtype;
    rst_mpi_layout *scalar = rst_mpi_replicated(dtype, 0, NULL);
    rst_mpi_array inputs[4], *next = inputs;
    rst_graph *graph = rst_graph_new();
    rst_expr *sum = rst_permute(declare(graph, e->a, &next), (int)e->a->outline.rank, r->axes);
    if (r->flags & RST_AXPBY_CONJ)
        sum = rst_unary(RST_UNARY_CONJ, sum);
    if (rst_expr_dtype(sum) != dtype)
        sum = rst_cast(sum, dtype);
    if (r->has_alpha)
        sum = rst_binary(RST_BINARY_MULTIPLY, declare(graph, scalar, &next), sum);
    if (r->has_beta) {
        rst_expr *beta = declare(graph, scalar, &next);
        sum = rst_binary(RST_BINARY_ADD, sum,
                         rst_binary(RST_BINARY_MULTIPLY, beta, declare(graph, e->b, &next)));
    }
    rst_mpi_array output = {rst_expr_dtype(sum) == dtype ? sum : rst_cast(sum, dtype), e->b};
    rst_status status = rst_mpi_plan_create(comm, r->queue, (size_t)(next - inputs), inputs, 1,
                                            &output, NULL, &e->plan);
    rst_graph_free(graph);
    rst_mpi_layout_free(scalar);
    return status;
}

/* Collective. Puts the call's entry first on the shelf. */
static rst_status find_entry(MPI_Comm comm, shelf *s, const recipe *r, const rst_mpi_layout *a,
                             const rst_mpi_layout *b) {
    /* A process sees only its own boxes, so an entry fits only if it fits everywhere. */
    int fits = 0;
    for (int k = 0; k < KEPT && s->entries[k].plan; k++) {
        const entry *e = &s->entries[k];
        fits |= (memcmp(&e->recipe, r, sizeof *r) == 0 && rsti_mpi_layouts_equal(e->a, a) &&
                 rsti_mpi_layouts_equal(e->b, b))
                << k;
    }
    rst_status status =
        rsti_mpi_call(MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_BAND, comm));
    if (status != RST_OK)
        return status;
    int at = fits ? __builtin_ctz((unsigned)fits) : KEPT - 1;
    entry found = s->entries[at];
    if (!fits) {
        found = (entry){*r, rsti_mpi_layout_copy(a), rsti_mpi_layout_copy(b), NULL};
        status = rsti_mpi_agree(comm, found.a && found.b ? RST_OK : rsti_mpi_no_memory());
        if (status != RST_OK || (status = make_plan(comm, &found)) != RST_OK) {
            discard(&found);
            return status;
        }
        discard(&s->entries[at]);
    }
    memmove(s->entries + 1, s->entries, (size_t)at * sizeof found);
    s->entries[0] = found;
    return RST_OK;
}

rst_status rst_mpi_axpby(MPI_Comm comm, rst_queue *queue, const void *alpha,
                         const rst_mpi_layout *a_layout, const void *a, const int *axes,
                         const void *beta, const rst_mpi_layout *b_layout, void *b,
                         uint64_t flags) {
    shelf *s = NULL;
    rst_status status = rsti_mpi_check_communicator(comm);
    if (status != RST_OK)
        return status;
    if (flags & ~(uint64_t)RST_AXPBY_CONJ)
        status = rsti_mpi_fail(RST_ERROR_VALUE, "there is an unknown flag");
    else if ((status = rsti_mpi_layout_status(a_layout)) == RST_OK &&
             (status = rsti_mpi_layout_status(b_layout)) == RST_OK)
        status = find_shelf(comm, &s);
    if ((status = rsti_mpi_agree(comm, status)) != RST_OK)
        return status;
    recipe r = {queue, flags, alpha != NULL, beta && !is_zero(b_layout->outline.dtype, beta), {0}};
    for (int d = 0, rank = (int)a_layout->outline.rank; d < rank; d++)
        r.axes[d] = axes ? axes[d] : rank - 1 - d;
    if ((status = find_entry(comm, s, &r, a_layout, b_layout)) != RST_OK)
        return status;
    rst_buffer buffers[5] = {{.data = (void *)a}}, *next = buffers + 1;
    if (r.has_alpha)
        next++->data = (void *)alpha;
    if (r.has_beta) {
        next++->data = (void *)beta;
        next++->data = b;
    }
    next++->data = b;
    rst_arguments arguments = {
        .size = sizeof arguments, .n_buffers = (size_t)(next - buffers), .buffers = buffers};
    return rst_mpi_run(s->entries->plan, &arguments);
}
