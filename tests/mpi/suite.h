/* What the parts of the MPI suite share. Every test runs on every process. */
#ifndef TESTS_MPI_SUITE_H
#define TESTS_MPI_SUITE_H

#include "oracle/evaluate.h"
#include "support/testing.h"

#include <restride/mpi.h>

extern struct suite {
    int process, processes;
    uint64_t first_seed, chains;
    rst_queue *queue;
    bool on_host;
    /* Sends of data, seen through MPI's profiling interface. */
    int longest_send;
    const void *latest_send;
    unsigned sent_to; /* a bit for each process */
    /* If not 0, the size of MPI_COMM_SELF, and the nodes to which the processes are dealt. */
    int pretended_processes, pretended_nodes;
    bool refuses_windows;
} suite;

#define assert_mpi_ok(call)                                                                        \
    do {                                                                                           \
        if ((call) != RST_OK)                                                                      \
            fail_msg("%s: %s", #call, rst_mpi_last_error());                                       \
    } while (0)

/* Each gives how many of its tests failed. */
int test_layouts(void), test_random(void), test_exchanges(void), test_failures(void);

/* A test's teardown. */
int stop_pretending(void **state);

/* Writes this process's boxes of x into its buffer. */
void store_share(const oracle_array *x, const rst_mpi_layout *layout, char *buffer);

/* Memory of the suite's device, with a copy of `data`. NULL if it is empty. */
void *upload(const void *data, size_t bytes);
/* Compares and frees it. */
bool holds(void *memory, const void *expected, size_t bytes);

/* Plans one output of one input, on the suite's queue. */
rst_status plan_pair(rst_expr *x, const rst_mpi_layout *from, rst_expr *y, const rst_mpi_layout *to,
                     const rst_mpi_options *options, rst_mpi_plan **plan);

#define TWO_BUFFERS(from, to)                                                                      \
    (&(rst_arguments){sizeof(rst_arguments), 2, (rst_buffer[]){{.data = (from)}, {.data = (to)}},  \
                      0, NULL})

#endif
