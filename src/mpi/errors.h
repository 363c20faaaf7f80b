/* Recording a failure, and making it every process's. */
#ifndef RSTI_MPI_ERRORS_H
#define RSTI_MPI_ERRORS_H

#include <restride/mpi.h>
#include <stdbool.h>

/* A failure kept for later. */
typedef struct rsti_mpi_error {
    rst_status status;
    char message[1024];
} rsti_mpi_error;

/* Makes the message this thread's rst_mpi_last_error(), which may be among the arguments. */
rst_status rsti_mpi_fail(rst_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));
rst_status rsti_mpi_no_memory(void);
/* Each passes on the result of a call, of the core or of MPI, with its message. */
rst_status rsti_mpi_core(rst_status status);
rst_status rsti_mpi_call(int code);

/* Keeps the latest failure in `error`, unless that has one already. */
void rsti_mpi_keep(rsti_mpi_error *error, rst_status status);
rst_status rsti_mpi_raise(const rsti_mpi_error *error);

/* Refuses anything but an intracommunicator of a running MPI of the library's own kind. */
rst_status rsti_mpi_check_communicator(MPI_Comm comm);

/* Collective. RST_OK if every process passes that, and otherwise the lowest one's failure. */
rst_status rsti_mpi_agree(MPI_Comm comm, rst_status status);

/* A number that stands for the bytes, when processes compare them. Never negative. */
int64_t rsti_mpi_digest(int64_t start, const void *data, size_t bytes);

/* Copies a caller's sized struct, which may be NULL, older or newer. */
rst_status rsti_mpi_read_sized(void *ours, size_t our_size, const void *theirs, const char *what);

#endif
