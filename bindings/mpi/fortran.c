/* The C half of the Fortran module restride_mpi. Dimension d is axis d - 1, and storage is
 * column-major. A failure's message goes to `message`, and ends in a zero. */
#include "../fortran/binding.h"

#include <ISO_Fortran_binding.h>
#include <inttypes.h>
#include <limits.h>
#include <restride/mpi.h>
#include <stdlib.h>
#include <string.h>

/* A layout that has not met its array yet. restride_mpi.f90 has the same. */
struct spread {
    int64_t shape[FORTRAN_MAX_RANK], halo[FORTRAN_MAX_RANK], first[2];
    int dims[FORTRAN_MAX_RANK], grid[FORTRAN_MAX_RANK], descriptor[9], place[2];
    int comm, rank, n_dims;
    enum { UNSET, PENCILS, MATRIX, BAD_COMM, BAD_LISTS } kind;
};

/* What a local array must be. */
struct mold {
    rst_dtype dtype;
    size_t bytes;
    bool may_be_longer;
    int rank; /* 0 if any shape will do */
    int64_t extents[FORTRAN_MAX_RANK];
};

struct exchange {
    rst_mpi_plan *plan;
    struct mold molds[2]; /* of the plan's input and output */
    bool is_one_array, is_reversed;
    size_t output_offset; /* within the one array */
    rst_status status;    /* of this process's arguments, from the start to the wait */
    char message[MESSAGE_BYTES];
};

static rst_status checked(char *message, rst_status status) {
    return status == RST_OK ? RST_OK : rstf_fail(message, status, "%s", rst_mpi_last_error());
}

/* Collective. The lowest failure becomes everyone's. */
static rst_status agree(MPI_Comm comm, rst_status status, char *message) {
    int process, first, code = (int)status;
    MPI_Comm_rank(comm, &process);
    MPI_Allreduce(&(int){status == RST_OK ? INT_MAX : process}, &first, 1, MPI_INT, MPI_MIN, comm);
    if (first == INT_MAX)
        return RST_OK;
    char theirs[MESSAGE_BYTES] = "";
    if (first == process)
        memcpy(theirs, message, strlen(message) + 1);
    MPI_Bcast(&code, 1, MPI_INT, first, comm);
    MPI_Bcast(theirs, MESSAGE_BYTES, MPI_CHAR, first, comm);
    return rstf_fail(message, (rst_status)code, "process %d: %s", first, theirs);
}

/* The library knows whether MPI runs, is of its own kind, and has this communicator. */
static rst_status find_comm(const struct spread *s, MPI_Comm *comm, char *message) {
    if (s->kind == UNSET || s->kind == BAD_COMM)
        return rstf_fail(message, RST_ERROR_VALUE, "%s",
                         s->kind == UNSET ? "a layout has no value"
                                          : "comm is neither an integer nor a type(MPI_Comm)");
    return checked(message, rst_mpi_comm_from_fortran(s->comm, comm));
}

/* type(MPI_Comm) is a handle's integer in a type of its own. */
void rst_fortran_mpi_set_comm(struct spread *s, const CFI_cdesc_t *comm) {
    bool fits = comm->rank == 0 && (comm->type == CFI_type_struct ||
                                    RST_DTYPE_KIND(rstf_dtype_of(comm)) == RST_KIND_INT);
    if (fits && comm->elem_len == sizeof(int32_t))
        s->comm = *(const int32_t *)comm->base_addr;
    else if (fits && comm->elem_len == sizeof(int64_t))
        s->comm = (int)*(const int64_t *)comm->base_addr;
    else
        s->kind = BAD_COMM;
}

static rst_status to_axes(int rank, int count, const int *dims, int *axes, char *message) {
    for (int k = 0; k < count; k++) {
        if (dims[k] < 1 || dims[k] > rank)
            return rstf_fail(message, RST_ERROR_AXIS, "an array of rank %d has no dimension %d",
                             rank, dims[k]);
        axes[k] = dims[k] - 1;
        for (int earlier = 0; earlier < k; earlier++)
            if (dims[earlier] == dims[k])
                return rstf_fail(message, RST_ERROR_VALUE, "dimension %d is named twice", dims[k]);
    }
    return RST_OK;
}

static rst_status make_pencils(const struct spread *s, MPI_Comm comm, rst_dtype dtype,
                               rst_mpi_layout **layout, char *message) {
    int axes[FORTRAN_MAX_RANK], order[FORTRAN_MAX_RANK];
    if (s->kind == BAD_LISTS)
        return rstf_fail(message, RST_ERROR_VALUE,
                         "a layout needs up to 15 dimensions, a halo for each, a grid as long as "
                         "dims, and 9 integers for a descriptor");
    rst_status status = to_axes(s->rank, s->n_dims, s->dims, axes, message);
    for (int d = 0; d < s->rank; d++)
        order[d] = s->rank - 1 - d;
    rst_mpi_storage storage = {sizeof storage, order, s->halo, s->halo};
    if (status == RST_OK)
        *layout = rst_mpi_pencils(comm, dtype, s->rank, s->shape, s->n_dims, axes,
                                  s->grid[0] ? s->grid : NULL, &storage);
    return status;
}

/* The subscripts that this process owns. They stay as they are if it has none. */
void rst_fortran_mpi_bounds(const struct spread *s, int *first, int *last) {
    char message[MESSAGE_BYTES];
    rst_mpi_layout *layout = NULL;
    rst_mpi_box box;
    MPI_Comm comm;
    bool holds = find_comm(s, &comm, message) == RST_OK &&
                 make_pencils(s, comm, RST_U8, &layout, message) == RST_OK &&
                 rst_mpi_layout_box(layout, 0, &box) == RST_OK;
    for (int d = 0; holds && d < s->rank; d++) {
        first[d] = (int)box.begin[d] + 1;
        last[d] = (int)box.end[d];
    }
    rst_mpi_layout_free(layout);
}

/* A layout with its global shape, and the local array that it takes. */
struct side {
    rst_mpi_layout *layout;
    int rank;
    int64_t shape[FORTRAN_MAX_RANK];
    struct mold mold;
};

/* Collective. Only the grid's members know the shape of a matrix. */
static void make_matrix(const struct spread *s, MPI_Comm comm, struct side *side) {
    int64_t begin[2];
    for (int d = 0; d < 2; d++) {
        begin[d] = s->first[d] - 1;
        side->shape[d] = s->shape[d] >= 0  ? s->shape[d]
                         : s->place[0] < 0 ? INT64_MIN
                                           : s->descriptor[2 + d] - begin[d];
    }
    MPI_Allreduce(MPI_IN_PLACE, side->shape, 2, MPI_INT64_T, MPI_MAX, comm);
    rst_mpi_layout *whole =
        rst_mpi_scalapack(comm, side->mold.dtype, s->descriptor, s->place[0], s->place[1]);
    side->layout = rst_mpi_section(whole, begin, side->shape);
    side->mold.may_be_longer = true;
    rst_mpi_layout_free(whole);
}

/* Collective. */
static rst_status make_side(const struct spread *s, MPI_Comm comm, const CFI_cdesc_t *array,
                            struct side *side, char *message) {
    *side = (struct side){.rank = s->rank, .mold.dtype = rstf_dtype_of(array)};
    memcpy(side->shape, s->shape, sizeof side->shape);
    MPI_Comm own;
    rst_status status = find_comm(s, &own, message);
    if (status == RST_OK && s->kind != MATRIX)
        status = make_pencils(s, own, side->mold.dtype, &side->layout, message);
    if ((status = agree(comm, status, message)) != RST_OK)
        return status;
    if (s->kind == MATRIX)
        make_matrix(s, own, side);
    side->mold.bytes = rst_mpi_layout_bytes(side->layout);
    rst_mpi_box box;
    status = rst_mpi_layout_box(side->layout, 0, &box);
    if (status == RST_OK && s->kind == PENCILS)
        for (int *d = &side->mold.rank; *d < s->rank; ++*d)
            side->mold.extents[*d] = box.end[*d] - box.begin[*d] + 2 * s->halo[*d];
    return RST_OK;
}

static rst_status check_array(const struct mold *mold, const CFI_cdesc_t *array, const char *name,
                              char *message) {
    if (rstf_dtype_of(array) != mold->dtype)
        return rstf_fail(message, RST_ERROR_TYPE, "%s is %s, but the plan is for %s", name,
                         rstf_type_words(rstf_dtype_of(array)).text,
                         rstf_type_words(mold->dtype).text);
    if (mold->bytes == 0)
        return RST_OK;
    int64_t bytes = (int64_t)array->elem_len;
    for (int d = 0; d < array->rank; bytes *= array->dim[d++].extent) {
        int64_t extent = array->dim[d].extent;
        if (extent > 1 && array->dim[d].sm != bytes)
            return rstf_fail(message, RST_ERROR_VALUE, "%s must be contiguous", name);
        if (extent < 0)
            return rstf_fail(message, RST_ERROR_VALUE,
                             "%s is empty or has an assumed size: pass a section with an end",
                             name);
        if (array->rank == mold->rank && extent != mold->extents[d])
            return rstf_fail(message, RST_ERROR_VALUE,
                             "%s has extent %" PRId64 " in dimension %d, but this process's part "
                             "has %" PRId64,
                             name, extent, d + 1, mold->extents[d]);
    }
    if ((size_t)bytes < mold->bytes || ((size_t)bytes > mold->bytes && !mold->may_be_longer))
        return rstf_fail(message, RST_ERROR_VALUE,
                         "%s has %zu elements, but this process's part has %zu", name,
                         (size_t)bytes / array->elem_len, mold->bytes / array->elem_len);
    return RST_OK;
}

static rst_status new_exchange(struct exchange **e, char *message) {
    if (*e)
        return rstf_fail(message, RST_ERROR_VALUE, "the plan has a value: free it first");
    *e = calloc(1, sizeof **e);
    return *e ? RST_OK : rstf_fail(message, RST_ERROR_MEMORY, "out of memory");
}

/* Frees an exchange that got no plan. */
static int conclude(struct exchange **e, rst_status status) {
    if (*e && !(*e)->plan) {
        free(*e);
        *e = NULL;
    }
    return (int)status;
}

/* Collective. Makes the source's side and the destination's, and reads a permutation if there is
 * one.
 */
static rst_status make_sides(const struct spread *const *spreads, const CFI_cdesc_t *const *arrays,
                             int n_dims, const int *dims, MPI_Comm *comm, struct side *sides,
                             int *axes, char *message) {
    rst_status status = find_comm(spreads[0], comm, message);
    for (int k = 0; status == RST_OK && k < 2; k++)
        status = make_side(spreads[k], *comm, arrays[k], &sides[k], message);
    if (status != RST_OK)
        return status;
    for (int d = 0; d < sides->rank; d++)
        axes[d] = d;
    if (n_dims >= 0 && n_dims != sides->rank)
        status =
            rstf_fail(message, RST_ERROR_VALUE, "dims must name all %d dimensions", sides->rank);
    else
        status = to_axes(sides->rank, n_dims, dims, axes, message);
    for (int k = 0; status == RST_OK && k < 2; k++)
        status = check_array(&sides[k].mold, arrays[k], k ? "to" : "from", message);
    return agree(*comm, status, message);
}

/* `n_dims` is -1 for no permutation. */
int rst_fortran_mpi_plan(struct exchange **e, const CFI_cdesc_t *to, const struct spread *to_spread,
                         const CFI_cdesc_t *from, const struct spread *from_spread, int n_dims,
                         const int *dims, const char *text, rst_queue *queue, char *message) {
    struct side sides[2] = {{0}};
    int axes[FORTRAN_MAX_RANK];
    MPI_Comm comm;
    rst_status status =
        make_sides((const struct spread *[]){from_spread, to_spread},
                   (const CFI_cdesc_t *[]){from, to}, n_dims, dims, &comm, sides, axes, message);
    if (status == RST_OK && (status = agree(comm, new_exchange(e, message), message)) == RST_OK) {
        rst_graph *graph = rst_graph_new();
        rst_expr *x = rst_input(graph, "x", sides->mold.dtype, sides->rank, sides->shape, NULL);
        rst_expr *y = rst_parse(graph, text);
        rst_mpi_array input = {x, sides[0].layout};
        rst_mpi_array output = {n_dims < 0 ? y : rst_permute(y, n_dims, axes), sides[1].layout};
        status = checked(
            message, rst_mpi_plan_create(comm, queue, 1, &input, 1, &output, NULL, &(*e)->plan));
        (*e)->molds[0] = sides[0].mold;
        (*e)->molds[1] = sides[1].mold;
        rst_graph_free(graph);
    }
    rst_mpi_layout_free(sides[0].layout);
    rst_mpi_layout_free(sides[1].layout);
    return conclude(e, status);
}

static rst_status check_scalar(const CFI_cdesc_t *scalar, const CFI_cdesc_t *to, char *message) {
    if (!scalar || (scalar->rank == 0 && rstf_dtype_of(scalar) == rstf_dtype_of(to)))
        return RST_OK;
    return rstf_fail(message, RST_ERROR_TYPE, "alpha and beta must be scalars of to's type, %s",
                     rstf_type_words(rstf_dtype_of(to)).text);
}

int rst_fortran_mpi_axpby(const CFI_cdesc_t *to, const struct spread *to_spread,
                          const CFI_cdesc_t *from, const struct spread *from_spread,
                          const CFI_cdesc_t *alpha, const CFI_cdesc_t *beta, int n_dims,
                          const int *dims, bool conjugate, rst_queue *queue, char *message) {
    struct side sides[2] = {{0}};
    int axes[FORTRAN_MAX_RANK];
    MPI_Comm comm;
    rst_status status =
        make_sides((const struct spread *[]){from_spread, to_spread},
                   (const CFI_cdesc_t *[]){from, to}, n_dims, dims, &comm, sides, axes, message);
    if (status == RST_OK) {
        status = check_scalar(alpha, to, message);
        status = agree(comm, status == RST_OK ? check_scalar(beta, to, message) : status, message);
    }
    if (status == RST_OK)
        status = checked(message, rst_mpi_axpby(comm, queue, alpha ? alpha->base_addr : NULL,
                                                sides[0].layout, from->base_addr, axes,
                                                beta ? beta->base_addr : NULL, sides[1].layout,
                                                to->base_addr, conjugate ? RST_AXPBY_CONJ : 0));
    rst_mpi_layout_free(sides[0].layout);
    rst_mpi_layout_free(sides[1].layout);
    return (int)status;
}

static rst_mpi_options options_of(bool partners_only) {
    return (rst_mpi_options){.size = sizeof(rst_mpi_options),
                             .flags = partners_only ? RST_MPI_PARTNERS_ONLY : 0};
}

int rst_fortran_mpi_halo(struct exchange **e, const CFI_cdesc_t *u, const struct spread *s,
                         int n_periodic, const int *periodic, bool partners_only, rst_queue *queue,
                         char *message) {
    struct side side = {0};
    rst_mpi_options options = options_of(partners_only);
    MPI_Comm comm;
    rst_status status = find_comm(s, &comm, message);
    if (status == RST_OK && (status = make_side(s, comm, u, &side, message)) == RST_OK) {
        if (n_periodic != s->rank)
            status = rstf_fail(message, RST_ERROR_VALUE, "periodic must have %d values", s->rank);
        else if ((status = check_array(&side.mold, u, "the array", message)) == RST_OK)
            status = new_exchange(e, message);
        status = agree(comm, status, message);
    }
    if (status == RST_OK) {
        **e = (struct exchange){.molds = {side.mold, side.mold}, .is_one_array = true};
        status = checked(
            message, rst_mpi_halo_plan(comm, queue, side.layout, periodic, &options, &(*e)->plan));
    }
    rst_mpi_layout_free(side.layout);
    return conclude(e, status);
}

static rst_status read_ghosts(const CFI_cdesc_t *ghosts, size_t count, int64_t total, int64_t *rows,
                              char *message) {
    rst_dtype dtype = rstf_dtype_of(ghosts);
    if (ghosts->rank != 1 || (dtype != RST_I32 && dtype != RST_I64))
        return rstf_fail(message, RST_ERROR_TYPE, "ghosts must be a list of 4- or 8-byte integers");
    for (size_t k = 0; k < count; k++) {
        const void *at = (const char *)ghosts->base_addr + (ptrdiff_t)k * ghosts->dim->sm;
        int64_t row = dtype == RST_I32 ? *(const int32_t *)at : *(const int64_t *)at;
        if (row < 1 || row > total)
            return rstf_fail(message, RST_ERROR_INDEX,
                             "subscript %" PRId64
                             ", element %zu of the ghosts, is outside 1:%" PRId64,
                             row, k + 1, total);
        rows[k] = row - 1;
    }
    return RST_OK;
}

/* The last dimension of `u` has the owned points, and then the ghosts. */
int rst_fortran_mpi_ghosts(struct exchange **e, const struct spread *s, const CFI_cdesc_t *u,
                           int64_t n_owned, const CFI_cdesc_t *ghosts, bool partners_only,
                           rst_queue *queue, char *message) {
    MPI_Comm comm;
    rst_status status = find_comm(s, &comm, message);
    if (status != RST_OK)
        return (int)status;
    size_t count = ghosts->rank == 1 && ghosts->dim->extent > 0 ? (size_t)ghosts->dim->extent : 0;
    int64_t width = 1, total, *rows = calloc(count + 1, sizeof *rows);
    struct mold mold = {.dtype = rstf_dtype_of(u), .rank = u->rank};
    for (int d = 0; d < u->rank; d++) {
        mold.extents[d] = d + 1 < u->rank ? u->dim[d].extent : n_owned + (int64_t)count;
        width *= d + 1 < u->rank ? u->dim[d].extent : 1;
    }
    mold.bytes = u->elem_len * (size_t)width * ((size_t)n_owned + count);
    MPI_Allreduce(&n_owned, &total, 1, MPI_INT64_T, MPI_SUM, comm);
    status = rows ? read_ghosts(ghosts, count, total, rows, message)
                  : rstf_fail(message, RST_ERROR_MEMORY, "out of memory");
    if (status == RST_OK && (status = check_array(&mold, u, "the array", message)) == RST_OK)
        status = new_exchange(e, message);
    rst_mpi_options options = options_of(partners_only);
    if ((status = agree(comm, status, message)) == RST_OK) {
        **e = (struct exchange){.molds = {mold, mold},
                                .is_one_array = true,
                                .output_offset = u->elem_len * (size_t)(width * n_owned)};
        status = checked(message, rst_mpi_ghost_plan(comm, queue, mold.dtype, width, n_owned, count,
                                                     rows, &options, &(*e)->plan));
    }
    free(rows);
    return conclude(e, status);
}

static rst_status no_plan(char *message) {
    return rstf_fail(message, RST_ERROR_VALUE, "the plan has no value");
}

int rst_fortran_mpi_reverse(struct exchange **back, const struct exchange *e, int op,
                            char *message) {
    if (!e)
        return (int)no_plan(message);
    /* With no place for it, the call fails on every process. */
    rst_status own = new_exchange(back, message);
    if (own == RST_OK) {
        **back = *e;
        (*back)->is_reversed = true;
    }
    rst_status status =
        rst_mpi_plan_reverse(e->plan, (rst_op)op, own == RST_OK ? &(*back)->plan : NULL);
    return conclude(back, own == RST_OK ? checked(message, status) : own);
}

/* A process with bad arguments starts without any, so that the others hear of it. */
void rst_fortran_mpi_start(struct exchange *e, const CFI_cdesc_t *to, const CFI_cdesc_t *from) {
    if (!e)
        return;
    int written = !e->is_reversed;
    if (e->is_one_array ? from != NULL : !from)
        e->status = rstf_fail(e->message, RST_ERROR_VALUE, "this plan takes %s",
                              from ? "one array" : "two arrays");
    else if ((e->status = check_array(&e->molds[written], to, from ? "to" : "the array",
                                      e->message)) == RST_OK &&
             from)
        e->status = check_array(&e->molds[!written], from, "from", e->message);
    rst_buffer buffers[2] = {{0}};
    buffers[written].data = to->base_addr;
    buffers[!written].data = (from ? from : to)->base_addr;
    if (e->output_offset)
        buffers[1].data = (char *)buffers[1].data + e->output_offset;
    rst_arguments arguments = {.size = sizeof arguments, .n_buffers = 2, .buffers = buffers};
    rst_mpi_start(e->plan, e->status == RST_OK ? &arguments : NULL);
}

bool rst_fortran_mpi_test(struct exchange *e) {
    return !e || rst_mpi_test(e->plan);
}

int rst_fortran_mpi_wait(struct exchange *e, char *message) {
    if (!e)
        return (int)no_plan(message);
    rst_status status = checked(message, rst_mpi_wait(e->plan));
    if (e->status != RST_OK)
        status = rstf_fail(message, e->status, "%s", e->message);
    e->status = RST_OK;
    return (int)status;
}

void rst_fortran_mpi_free(struct exchange *e) {
    if (e)
        rst_mpi_plan_free(e->plan);
    free(e);
}
