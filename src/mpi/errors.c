/* Recording a failure, and making it every process's. */
#include "mpi/errors.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local rsti_mpi_error latest;

const char *rst_mpi_last_error(void) {
    return latest.message;
}

rst_status rsti_mpi_fail(rst_status status, const char *format, ...) {
    rsti_mpi_error error = {status, ""};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    return rsti_mpi_raise(&error);
}

rst_status rsti_mpi_no_memory(void) {
    return rsti_mpi_fail(RST_ERROR_MEMORY, "out of memory");
}

rst_status rsti_mpi_core(rst_status status) {
    return status == RST_OK ? RST_OK : rsti_mpi_fail(status, "%s", rst_last_error());
}

rst_status rsti_mpi_call(int code) {
    if (code == MPI_SUCCESS)
        return RST_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return rsti_mpi_fail(RST_ERROR_SYSTEM, "MPI failed: %s", text);
}

void rsti_mpi_keep(rsti_mpi_error *error, rst_status status) {
    if (status != RST_OK && error->status == RST_OK)
        *error = latest;
}

rst_status rsti_mpi_raise(const rsti_mpi_error *error) {
    if (error->status != RST_OK)
        latest = *error;
    return error->status;
}

rst_status rsti_mpi_agree(MPI_Comm comm, rst_status status) {
    int own = INT_MAX, first;
    if (status != RST_OK)
        MPI_Comm_rank(comm, &own);
    int code = MPI_Allreduce(&own, &first, 1, MPI_INT, MPI_MIN, comm);
    if (code != MPI_SUCCESS || first == INT_MAX)
        return rsti_mpi_call(code);
    code = MPI_Bcast(&latest, sizeof latest, MPI_BYTE, first, comm);
    if (code != MPI_SUCCESS)
        return rsti_mpi_call(code);
    return rsti_mpi_fail(latest.status, "process %d: %s", first, latest.message);
}

rst_status rsti_mpi_read_sized(void *ours, size_t our_size, const void *theirs, const char *what) {
    memset(ours, 0, our_size);
    if (!theirs)
        return RST_OK;
    size_t size = *(const size_t *)theirs;
    if (size < sizeof size)
        return rsti_mpi_fail(RST_ERROR_VALUE, "the size of the %s is not set", what);
    for (size_t at = our_size; at < size; at++)
        if (((const char *)theirs)[at])
            return rsti_mpi_fail(RST_ERROR_UNSUPPORTED, "the %s has fields of a newer version",
                                 what);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return RST_OK;
}
