/* An expression over the inputs of a command line, with its plan and queue. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/input.h"
#include "cli/options.h"
#include "cli/types.h"

typedef struct job {
    const char *expression;
    size_t n_inputs, n_numbers, n_outputs;
    input *inputs; /* the arrays, in the order of their buffers, and then the numbers */
    type_table types;
    rst_graph *graph;
    rst_output *outputs;
    size_t alias; /* the input that the first output overwrites; SIZE_MAX if none. With another
                   * shape or dtype the output has no `alias`, and is given the same address. */
    rst_plan *plan;
    rst_queue *queue;
    rst_buffer *buffers; /* inputs, then outputs, for the caller to fill in */
} job;

/* Opens the inputs and parses the expression. Close the job whatever the result. */
bool job_open(job *work, const options *line, bool may_describe);
/* The same for an expression of one array, x, in a file that stays open elsewhere. */
bool job_open_on(job *work, const char *expression, const stored_array *x);
/* Parses the expression again, in another graph, which owns the list of its outputs. */
bool job_parse(const job *work, rst_graph *graph, rst_expr *const **exprs);
bool job_plan(job *work, rst_device *device, uint64_t flags);
void job_close(job *work);

rst_arguments job_arguments(const job *work);
/* Of a planned job, whose sizes are known not to overflow. */
size_t job_output_bytes(const job *work, size_t output);

/* The device that --device or RESTRIDE_DEVICE names, and otherwise the CPU, where files are. */
bool job_select_host_by_default(const options *line, rst_device **device);

#endif
