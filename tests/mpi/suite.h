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
    int reductions; /* calls of MPI_Allreduce and MPI_Iallreduce */
} suite;

#define assert_mpi_ok(call)                                                                        \
    do {                                                                                           \
        if ((call) != RST_OK)                                                                      \
            fail_msg("%s: %s", #call, rst_mpi_last_error());                                       \
    } while (0)

/* Each gives how many of its tests failed. */
int test_layouts(void), test_random(void), test_exchanges(void), test_failures(void);
int test_halos(void), test_matrices(void), test_arithmetic(void);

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

/* The last failure had this status, and these words in its message. */
void assert_says(rst_status status, rst_status expected, const char *words);

/* ---- spread.c ---- */

/* Every process draws the same numbers. An output's boxes may overlap if `is_output`. */
rst_mpi_layout *random_distribution(const oracle_array *x, bool is_output);
rst_mpi_options random_options(oracle_chain *chain, const oracle_array *y);

/* A buffer with this process's boxes of x, and a pattern in the bytes between them. */
char *share_of(const oracle_array *x, const rst_mpi_layout *layout);
/* The values of an expression of the chain's inputs, from one process's CPU. */
oracle_array *evaluate_alone(oracle_chain *chain, rst_expr *expr);
/* A random input with a name for text. */
oracle_array *named_input(oracle_chain *chain, const char *name, rst_dtype dtype, tuple shape);

#define TWO_BUFFERS(from, to)                                                                      \
    (&(rst_arguments){sizeof(rst_arguments), 2, (rst_buffer[]){{.data = (from)}, {.data = (to)}},  \
                      0, NULL})

#endif
