/* MPI_Alltoallw() and FFTW on the benchmark's cases. */
#include "peers.h"

#include <fftw3-mpi.h>
#include <stdlib.h>

enum { MOST_PROCESSES = 256, NEIGHBOURS = 26 };

/* Each array of two is for sending, then receiving. */
typedef struct alltoallw {
    int processes, counts[MOST_PROCESSES], zeros[MOST_PROCESSES];
    MPI_Datatype types[2][MOST_PROCESSES];
} alltoallw;

typedef struct subarray {
    int sizes[3], lengths[3], starts[3];
} subarray;

static MPI_Datatype element_of(const problem *p) {
    return p->doubles == 2 ? MPI_C_DOUBLE_COMPLEX : MPI_DOUBLE;
}

static MPI_Datatype type_of(const problem *p, subarray s) {
    MPI_Datatype type;
    MPI_Type_create_subarray(3, s.sizes, s.lengths, s.starts, MPI_ORDER_C, element_of(p), &type);
    return type;
}

/* The elements of a subarray of the output, in the input's order. */
static MPI_Datatype permuted_type_of(const problem *p, subarray s) {
    MPI_Aint strides[3], stride = 8 * p->doubles, start = 0;
    int lengths[3];
    for (int d = 2; d >= 0; stride *= s.sizes[d--]) {
        strides[p->axes[d]] = stride;
        lengths[p->axes[d]] = s.lengths[d];
        start += s.starts[d] * stride;
    }
    MPI_Datatype nest[4] = {[3] = element_of(p)}, type;
    for (int d = 2; d >= 0; d--)
        MPI_Type_create_hvector(lengths[d], 1, strides[d], nest[d + 1], &nest[d]);
    MPI_Type_create_hindexed_block(1, 1, &start, nest[0], &type);
    for (int d = 0; d < 3; d++)
        MPI_Type_free(&nest[d]);
    return type;
}

/* The part of a slab, cut along `own`, that lies in `peer`'s slab along `other`. */
static subarray meeting(const int64_t *shape, int own, int other, int peer, int processes) {
    subarray s;
    for (int d = 0; d < 3; d++) {
        s.sizes[d] = (int)shape[d] / (d == own ? processes : 1);
        s.lengths[d] = s.sizes[d] / (d == other ? processes : 1);
        s.starts[d] = d == other ? peer * s.lengths[d] : 0;
    }
    return s;
}

static void transpose_types(const problem *p, alltoallw *a, int peer) {
    int64_t shape[3];
    int was_cut = 0;
    for (int d = 0; d < 3; d++) {
        shape[d] = p->shape[p->axes[d]];
        was_cut = p->axes[d] == p->from_axis ? d : was_cut;
    }
    subarray sent = meeting(p->shape, p->from_axis, p->axes[p->to_axis], peer, a->processes);
    subarray received = meeting(shape, p->to_axis, was_cut, peer, a->processes);
    a->types[0][peer] = type_of(p, sent);
    a->types[1][peer] =
        p->axes[0] == 0 && p->axes[1] == 1 ? type_of(p, received) : permuted_type_of(p, received);
}

/* The faces, edges and corners that go to a peer, or come from it, in order of their direction. */
static MPI_Datatype halo_type(const problem *p, int processes, int peer, int receiving) {
    MPI_Datatype parts[NEIGHBOURS], type;
    int process, count = 0, ones[NEIGHBOURS];
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    for (int k = 0; k <= NEIGHBOURS; k++) {
        int way[] = {k / 9 - 1, k / 3 % 3 - 1, k % 3 - 1}, sign = receiving ? -1 : 1;
        if (k == NEIGHBOURS / 2 ||
            (process + sign * way[p->from_axis] + processes) % processes != peer)
            continue;
        subarray s;
        for (int d = 0; d < 3; d++) {
            int inner = (int)p->shape[d] / (d == p->from_axis ? processes : 1);
            s.sizes[d] = inner + 2 * p->halo;
            s.lengths[d] = way[d] ? p->halo : inner;
            s.starts[d] = (way[d] > 0 ? inner : p->halo) - (receiving ? way[d] * inner : 0);
        }
        ones[count] = 1;
        parts[count++] = type_of(p, s);
    }
    MPI_Type_create_struct(count, ones, (MPI_Aint[NEIGHBOURS]){0}, parts, &type);
    while (count > 0)
        MPI_Type_free(&parts[--count]);
    return type;
}

static void run_alltoallw(void *state, double *from, double *to) {
    const alltoallw *a = state;
    MPI_Alltoallw(from, a->counts, a->zeros, a->types[0], to, a->counts, a->zeros, a->types[1],
                  MPI_COMM_WORLD);
}

static void free_alltoallw(void *state) {
    alltoallw *a = state;
    for (int k = 0; k < 2 * a->processes; k++)
        MPI_Type_free(&a->types[k % 2][k / 2]);
    free(a);
}

method alltoallw_method(const problem *p) {
    alltoallw *a = calloc(1, sizeof *a);
    if (!a || (MPI_Comm_size(MPI_COMM_WORLD, &a->processes), a->processes > MOST_PROCESSES))
        abort();
    for (int peer = 0; peer < a->processes; peer++) {
        a->counts[peer] = 1;
        if (!p->halo)
            transpose_types(p, a, peer);
        for (int way = 0; way < 2; way++) {
            if (p->halo)
                a->types[way][peer] = halo_type(p, a->processes, peer, way);
            MPI_Type_commit(&a->types[way][peer]);
        }
    }
    return (method){run_alltoallw, free_alltoallw, a};
}

static void run_fftw(void *state, double *from, double *to) {
    fftw_mpi_execute_r2r(state, from, to);
}

static void free_fftw(void *state) {
    fftw_destroy_plan(state);
}

method fftw_method(const problem *p, double *from, double *to) {
    if (p->axes[0] != 1 || p->axes[1] != 0 || p->from_axis != 0 || p->to_axis != 0)
        return (method){0};
    fftw_mpi_init();
    fftw_plan plan = fftw_mpi_plan_many_transpose(
        p->shape[0], p->shape[1], p->shape[2] * p->doubles, FFTW_MPI_DEFAULT_BLOCK,
        FFTW_MPI_DEFAULT_BLOCK, from, to, MPI_COMM_WORLD, FFTW_PATIENT | FFTW_DESTROY_INPUT);
    return (method){run_fftw, free_fftw, plan};
}
