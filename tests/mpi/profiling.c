/* Takes the place of some MPI functions, through the profiling interface: to watch the library, and
 * to pretend a larger job, several nodes, or an MPI without shared windows. */
#include "mpi/suite.h"

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    if (datatype == MPI_BYTE) {
        suite.longest_send = (int)larger(suite.longest_send, count);
        suite.latest_send = buf;
        suite.sent_to |= 1u << dest;
    }
    /* A synchronous send never ends before its receive starts, so a possible deadlock is real. */
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Comm_size(MPI_Comm comm, int *size) {
    *size = suite.pretended_processes;
    return *size && comm == MPI_COMM_SELF ? MPI_SUCCESS : PMPI_Comm_size(comm, size);
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
    if (suite.pretended_nodes)
        return MPI_Comm_split(comm, suite.process % suite.pretended_nodes, key, newcomm);
    return PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
}

int MPI_Win_allocate_shared(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                            void *baseptr, MPI_Win *win) {
    if (!suite.refuses_windows)
        return PMPI_Win_allocate_shared(size, disp_unit, info, comm, baseptr, win);
    MPI_Comm_call_errhandler(comm, MPI_ERR_NO_MEM);
    return MPI_ERR_NO_MEM;
}
