/* A job whose arrays are all in its device's memory, to be timed or checked. */
#include "cli/trial.h"

#include "cli/ceiling.h"
#include "cli/engine/reach.h"
#include "cli/failure.h"
#include "cli/fill.h"

#include <stdlib.h>

enum { LEAST_ROUNDS = 5, MOST_ROUNDS = 1000, CONTENDERS = CEILING_METHODS + 1 };

/* A short run is repeated for this long, so that the clock and the start of threads vanish. */
#define SAMPLE_SECONDS 0.004

static bool overwrites_input(const job *work, size_t buffer) {
    return buffer == work->n_inputs && work->alias != SIZE_MAX;
}

static bool allocate_buffers(job *work) {
    for (size_t i = 0; i < work->n_inputs + work->n_outputs; i++) {
        rst_buffer *buffer = &work->buffers[i];
        if (i < work->n_inputs)
            buffer->bytes = (size_t)work->inputs[i].header.data_bytes;
        else
            buffer->bytes = job_output_bytes(work, i - work->n_inputs);
        if (overwrites_input(work, i))
            *buffer = work->buffers[work->alias];
        else if (!succeeded(rst_malloc(work->queue, RST_MEMORY_DEVICE,
                                       buffer->bytes ? buffer->bytes : 1, &buffer->data)))
            return false;
    }
    return true;
}

static bool copy_and_wait(rst_queue *queue, void *to, const void *from, size_t bytes) {
    return succeeded(rst_memcpy(queue, to, from, bytes, 0, NULL, NULL)) &&
           succeeded(rst_queue_wait(queue));
}

static bool fill_input(const trial *test, size_t index) {
    const job *work = &test->work;
    const rst_buffer *buffer = &work->buffers[index];
    bool on_host = queue_is_on_host(work->queue);
    void *data = on_host ? buffer->data : malloc(buffer->bytes + 1);
    if (!data)
        return memory_failure();
    bool ok = input_fill(&work->inputs[index], index + 1, test->any_bound, data);
    if (on_host)
        return ok;
    ok = ok && copy_and_wait(work->queue, buffer->data, data, buffer->bytes);
    free(data);
    return ok;
}

/* The longest axis of any input that is shorter than `limit`, or 1. */
static int64_t longest_axis_below(const job *work, int64_t limit) {
    int64_t longest = 1;
    for (size_t i = 0; i < work->n_inputs; i++)
        for (int axis = 0; axis < work->inputs[i].header.rank; axis++) {
            int64_t length = work->inputs[i].header.shape[axis];
            if (length > longest && length < limit)
                longest = length;
        }
    return longest;
}

/* Integers without a bound may turn out to be indices. All zeros would flatter a gather, so they
 * are spread over the longest axis length that the expression accepts. */
static bool fill_and_run(trial *test) {
    job *work = &test->work;
    rst_arguments arguments = job_arguments(work);
    rst_status status = RST_ERROR_INDEX;
    for (int64_t bound = INT64_MAX; status == RST_ERROR_INDEX && bound > 1;) {
        bool is_first = bound == INT64_MAX;
        bound = longest_axis_below(work, bound);
        for (size_t i = 0; i < work->n_inputs; i++) {
            bool is_unbounded = input_is_unbounded(&work->inputs[i]);
            if (is_unbounded)
                test->any_bound = bound;
            if ((is_first || is_unbounded) && !fill_input(test, i))
                return false;
        }
        status = rst_run(work->queue, work->plan, &arguments);
        bound = test->any_bound;
    }
    return succeeded(status);
}

bool trial_open(trial *test, const options *line, rst_device *device, uint64_t flags) {
    *test = (trial){0};
    return job_open(&test->work, line, true) && job_plan(&test->work, device, flags) &&
           allocate_buffers(&test->work) && fill_and_run(test);
}

void trial_close(trial *test) {
    job *work = &test->work;
    if (work->queue) {
        rst_queue_wait(work->queue);
        for (size_t i = 0; i < work->n_inputs + work->n_outputs; i++)
            if (!overwrites_input(work, i))
                rst_free(work->queue, work->buffers[i].data);
    }
    job_close(work);
}

void *trial_read_output(const trial *test, size_t output) {
    const job *work = &test->work;
    const rst_buffer *buffer = &work->buffers[work->n_inputs + output];
    void *data = malloc(buffer->bytes + 1);
    if ((data || memory_failure()) && copy_and_wait(work->queue, data, buffer->data, buffer->bytes))
        return data;
    free(data);
    return NULL;
}

/* What a plan reads of one input, counting no byte twice. */
static size_t read_bytes(const job *work, const void *params, size_t index) {
    double bytes = 0;
    for (rst_u32 k = 0; k < ((const rst_header *)params)->n_work; k++)
        for (rst_u32 i = 0; i < record_count_sources(rst_work(params, k)); i++) {
            const rst_move *source = record_source(params, rst_work(params, k), i);
            if (source->record.kind != RST_RECORD_BOX)
                return work->buffers[index].bytes;
            if (((const rst_box *)source)->src_slot == RST_SLOT_BUFFERS + index &&
                !(source->flags & RST_MOVE_POSITION))
                bytes += (double)source->count * source->element_bytes;
        }
    return bytes < (double)work->buffers[index].bytes ? (size_t)bytes : work->buffers[index].bytes;
}

/* Arithmetic may read more or less than it writes, so it counts as a copy of the mean. 0 for a plan
 * that has none. */
static size_t computed_bytes(const job *work) {
    const rst_header *params = rst_plan_get_info(work->plan)->params;
    size_t bytes = 0;
    bool computes = false;
    for (rst_u32 k = 0; k < params->n_work; k++) {
        const rst_move *move = (const rst_move *)rst_work(params, k);
        computes |= move->record.kind == RST_RECORD_COMPUTE;
        if (move->record.kind != RST_RECORD_CHECK && move->dst_slot >= RST_SLOT_BUFFERS)
            bytes += (size_t)move->count * move->element_bytes;
    }
    if (!computes)
        return 0;
    for (size_t i = 0; i < work->n_inputs; i++)
        bytes += read_bytes(work, params, i);
    return (bytes + 1) / 2;
}

/* An assignment in place moves its values, not the whole of its destination. */
static size_t moved_bytes(const job *work) {
    size_t bytes = 0;
    for (size_t i = 0; work->alias != SIZE_MAX && i < work->n_inputs; i++)
        if (i != work->alias && work->buffers[i].bytes > bytes)
            bytes = work->buffers[i].bytes;
    for (size_t i = bytes ? 1 : 0; i < work->n_outputs; i++)
        bytes += job_output_bytes(work, i);
    return bytes;
}

/* The last contender is the plan; the others are the ceiling's methods. */
static bool time_contender(const job *work, const ceiling *copy, int contender, long repeats,
                           double *seconds) {
    if (contender < CEILING_METHODS)
        return ceiling_time(copy, contender, repeats, seconds);
    rst_arguments arguments = job_arguments(work);
    double warm_up;
    return (repeats == 1 || time_plan(work->queue, work->plan, &arguments, 1, &warm_up)) &&
           time_plan(work->queue, work->plan, &arguments, repeats, seconds);
}

static bool choose_repeats(const job *work, const ceiling *copy, int contender, long *repeats) {
    double seconds;
    if (!time_contender(work, copy, contender, 1, &seconds)) /* touches the pages */
        return false;
    for (*repeats = 1; time_contender(work, copy, contender, *repeats, &seconds); *repeats *= 2)
        if (seconds * (double)*repeats >= SAMPLE_SECONDS / 2)
            return true;
    return false;
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_seconds);
    return samples[count / 2];
}

static bool time_in_turns(const job *work, const ceiling *copy, double seconds, timing *result) {
    double samples[CONTENDERS][MOST_ROUNDS];
    long repeats[CONTENDERS];
    for (int i = 0; i < CONTENDERS; i++)
        if (!choose_repeats(work, copy, i, &repeats[i]))
            return false;
    double end = monotonic_seconds() + seconds;
    size_t rounds = 0;
    for (; rounds < LEAST_ROUNDS || (rounds < MOST_ROUNDS && monotonic_seconds() < end); rounds++)
        for (int i = 0; i < CONTENDERS; i++)
            if (!time_contender(work, copy, i, repeats[i], &samples[i][rounds]))
                return false;

    result->rounds = rounds;
    result->seconds = median(samples[CEILING_METHODS], rounds);
    for (int i = 0; i < CEILING_METHODS; i++) {
        double typical = median(samples[i], rounds);
        if (i == 0 || typical < result->ceiling_seconds)
            result->ceiling_seconds = typical;
    }
    return true;
}

bool trial_time(const trial *test, double seconds, timing *result) {
    size_t computed = computed_bytes(&test->work);
    *result = (timing){.bytes = computed ? computed : moved_bytes(&test->work)};
    if (!result->bytes)
        return failure("the result is empty, so there is nothing to time");
    ceiling copy;
    bool ok = ceiling_open(&copy, test->work.queue, result->bytes) &&
              time_in_turns(&test->work, &copy, seconds, result);
    ceiling_close(&copy);
    return ok;
}
