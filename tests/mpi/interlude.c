/* Preloaded into restride-mpi. Process 0 runs the shell command $INTERLUDE while all are planning,
 * which is after they have opened the inputs and the drafts, and before they read. */
#include <mpi.h>
#include <stdlib.h>

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
    int process;
    MPI_Comm_rank(comm, &process);
    unsetenv("LD_PRELOAD");
    if (process == 0 && system(getenv("INTERLUDE")) != 0) /* NOLINT(cert-env33-c) */
        abort();
    return PMPI_Comm_dup(comm, newcomm);
}
