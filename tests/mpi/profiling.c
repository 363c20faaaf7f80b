/* Takes the place of some MPI functions, through the profiling interface: to watch the library, to
 * pretend a larger job, and to wait politely. Some MPIs spin in a blocking call until the scheduler
 * stops them, which makes seven processes on two cores crawl. */
#include "mpi/suite.h"

#include <sched.h>

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    suite.longest_send = (int)larger(suite.longest_send, count);
    suite.latest_send = buf;
    /* A synchronous send never ends before its receive starts, so a possible deadlock is real. */
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Comm_size(MPI_Comm comm, int *size) {
    *size = suite.pretended_processes;
    return *size ? MPI_SUCCESS : PMPI_Comm_size(comm, size);
}

static MPI_Request pending;

static int yield_until_done(int code) {
    int done = 0;
    while (code == MPI_SUCCESS && (code = MPI_Test(&pending, &done, MPI_STATUS_IGNORE), !done))
        sched_yield();
    return code;
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
    return yield_until_done(MPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, &pending));
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    return yield_until_done(
        MPI_Iallgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, &pending));
}

int MPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                   MPI_Comm comm) {
    return yield_until_done(MPI_Iallgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts,
                                            displs, recvtype, comm, &pending));
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
    return yield_until_done(MPI_Ibcast(buffer, count, datatype, root, comm, &pending));
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
    return yield_until_done(MPI_Comm_idup(comm, newcomm, &pending));
}
