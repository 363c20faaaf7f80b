/* The benchmark's cases, and how each is done without restride. */
#ifndef BENCH_MPI_PEERS_H
#define BENCH_MPI_PEERS_H

#include <restride/mpi.h>

/* Arrays have three axes, of which the last is 1 long in a matrix. Cut axes divide evenly. */
typedef struct problem {
    const char *name;
    int doubles; /* in an element */
    int64_t shape[3];
    int from_axis, to_axis; /* the axis that is cut in the input, and in the output */
    int axes[3];            /* the permutation */
    int halo;               /* if not 0, the problem is a periodic halo exchange of this width */
} problem;

/* A way to solve a problem. It may overwrite its input. */
typedef struct method {
    void (*run)(void *state, double *from, double *to);
    void (*free)(void *state);
    void *state;
} method;

/* One MPI_Alltoallw(), with subarray types. Where axes change order, which those cannot express,
 * the receiver's type is nested vectors. */
method alltoallw_method(const problem *p);

/* FFTW's transpose, planned with FFTW_PATIENT on these buffers. `run` is NULL unless the problem
 * swaps the first two axes between slabs. */
method fftw_method(const problem *p, double *from, double *to);

#endif
