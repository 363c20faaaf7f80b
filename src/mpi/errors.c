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

/* Open MPI's handles are pointers, and those of MPICH and its descendants are integers. */
#ifdef OPEN_MPI
#define OWN_MPI "Open MPI"
static const char *const foreign_mpis[] = {"MPICH", "MVAPICH", "Intel(R) MPI"};
#elif defined MPICH_VERSION
#define OWN_MPI "MPICH"
static const char *const foreign_mpis[] = {"Open MPI"};
#else
#define OWN_MPI "another MPI"
static const char *const foreign_mpis[] = {"Open MPI", "MPICH"};
#endif

static rst_status check_mpi(void) {
    char version[8192 + MPI_MAX_LIBRARY_VERSION_STRING] = ""; /* as long as MPICH's, too */
    MPI_Get_library_version(version, &(int){0});
    version[strcspn(version, ",\n")] = 0;
    for (size_t k = 0; k < sizeof foreign_mpis / sizeof *foreign_mpis; k++)
        if (strstr(version, foreign_mpis[k]))
            return rsti_mpi_fail(RST_ERROR_UNSUPPORTED,
                                 "librestride-mpi was built for " OWN_MPI
                                 ", but the program uses %s",
                                 foreign_mpis[k]);
    int started, finished;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (!started || finished)
        return rsti_mpi_fail(RST_ERROR_VALUE, "MPI is not running, or is not " OWN_MPI
                                              ", which librestride-mpi was built for");
    return RST_OK;
}

rst_status rsti_mpi_check_communicator(MPI_Comm comm) {
    int is_inter = 0;
    rst_status status = check_mpi();
    if (status != RST_OK)
        return status;
    if (comm == MPI_COMM_NULL || MPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter)
        return rsti_mpi_fail(RST_ERROR_VALUE, "the communicator is null, or an intercommunicator");
    return RST_OK;
}

rst_status rst_mpi_comm_from_fortran(MPI_Fint handle, MPI_Comm *comm) {
    rst_status status =
        comm ? check_mpi()
             : rsti_mpi_fail(RST_ERROR_VALUE, "the place for the communicator is NULL");
    return status == RST_OK ? rsti_mpi_check_communicator(*comm = MPI_Comm_f2c(handle)) : status;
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

/* FNV-1a, in 63 bits: some MPIs compare unsigned integers as signed. */
int64_t rsti_mpi_digest(int64_t start, const void *data, size_t bytes) {
    uint64_t hash = (uint64_t)start ^ UINT64_C(0xcbf29ce484222325);
    for (size_t k = 0; k < bytes; k++)
        hash = (hash ^ ((const unsigned char *)data)[k]) * UINT64_C(0x100000001b3);
    return (int64_t)(hash >> 1);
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
