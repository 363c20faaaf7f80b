/* Takes the place of some MPI functions, through the profiling interface: to watch the library, and
 * to pretend a larger job or several nodes. */
#include "mpi/suite.h"

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    if (datatype == MPI_BYTE) {
        suite.longest_send = (int)larger(suite.longest_send, count);
        suite.latest_send = buf;
        suite.sent_to |= 1u << dest;
    }
    /* A synchronous send never ends before its receive starts, so a possible deadlock is real. */
    if (suite.pretended_processes)
        return PMPI_Issend(buf, count, datatype, 0, dest, comm, request);
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

/* A pretended process sends back what it gets. */
int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request) {
    if (suite.pretended_processes)
        return PMPI_Irecv(buf, count, datatype, 0, source, comm, request);
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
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

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
    suite.reductions++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request) {
    suite.reductions++;
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}
