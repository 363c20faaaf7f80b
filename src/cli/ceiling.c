/* The ceiling: how fast a device copies, on buffers that it has copied before. */
#include "cli/ceiling.h"

#include "cli/failure.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* A thread copies its least share in about the time that it takes to hand it the work. */
enum { LINE_BYTES = 64, LEAST_SHARE_BYTES = 32 << 10 };

typedef void copier(char *to, const char *from, size_t bytes);

typedef struct team {
    const ceiling *copy;
    copier *method;
    long repeats;
    size_t threads;
    atomic_size_t joined, ready, finished;
    atomic_bool started;
} team;

double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool queue_is_on_host(const rst_queue *queue) {
    return strcmp(rst_device_get_info(rst_queue_device(queue))->backend, "cpu") == 0;
}

static void copy_plainly(char *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes);
}

/* Plain stores with both sides prefetched, which Intel's servers like best. */
__attribute__((always_inline)) static inline void copy_lines(char *to, const char *from,
                                                             size_t bytes) {
    typedef char line __attribute__((vector_size(LINE_BYTES)));
    enum { AHEAD = 2048 };
    size_t at = 0;
    for (; at + AHEAD + LINE_BYTES <= bytes; at += LINE_BYTES) {
        __builtin_prefetch(from + at + AHEAD, 0);
        __builtin_prefetch(to + at + AHEAD, 1);
        *(line *)(to + at) = *(const line *)(from + at);
    }
    memcpy(to + at, from + at, bytes - at);
}

static void copy_prefetched(char *to, const char *from, size_t bytes) {
    copy_lines(to, from, bytes);
}

#ifdef __x86_64__
__attribute__((target("avx512f"))) static void copy_prefetched_wide(char *to, const char *from,
                                                                    size_t bytes) {
    copy_lines(to, from, bytes);
}

__attribute__((target("avx"))) static void copy_streaming(char *to, const char *from,
                                                          size_t bytes) {
    size_t at = 0;
    for (; at + LINE_BYTES <= bytes; at += LINE_BYTES) {
        const __m256i *line = (const __m256i *)(from + at);
        _mm256_stream_si256((__m256i *)(to + at), _mm256_load_si256(line));
        _mm256_stream_si256((__m256i *)(to + at) + 1, _mm256_load_si256(line + 1));
    }
    _mm_sfence();
    memcpy(to + at, from + at, bytes - at);
}
#endif

static copier *host_method(int method) {
#ifdef __x86_64__
    if (method == 1 && __builtin_cpu_supports("avx"))
        return copy_streaming;
    if (method == 2 && __builtin_cpu_supports("avx512f"))
        return copy_prefetched_wide;
#endif
    return method == 2 ? copy_prefetched : copy_plainly;
}

static void copy_share(const team *crew, size_t member, long repeats) {
    size_t share = crew->copy->bytes / crew->threads / LINE_BYTES * LINE_BYTES;
    size_t begin = member * share;
    size_t bytes = member + 1 == crew->threads ? crew->copy->bytes - begin : share;
    for (long i = 0; i < repeats; i++) {
        crew->method((char *)crew->copy->to + begin, (char *)crew->copy->from + begin, bytes);
        atomic_signal_fence(memory_order_seq_cst); /* keeps the compiler from dropping repeats */
    }
}

/* A short copy is repeated, and then each thread first brings its share into its own cache. */
static void *copy_as_member(void *argument) {
    team *crew = argument;
    size_t member = ++crew->joined;
    copy_share(crew, member, crew->repeats > 1);
    crew->ready++;
    while (!crew->started)
        sched_yield();
    copy_share(crew, member, crew->repeats);
    crew->finished++;
    return NULL;
}

static bool time_on_host(const ceiling *copy, int method, long repeats, double *seconds) {
    size_t threads = (size_t)rst_device_get_info(rst_queue_device(copy->queue))->compute_units;
    size_t useful = copy->bytes / LEAST_SHARE_BYTES + 1;
    team crew = {.copy = copy,
                 .method = host_method(method),
                 .repeats = repeats,
                 .threads = threads < useful ? threads : useful};
    pthread_t *members = calloc(crew.threads, sizeof *members);
    if (!members)
        return memory_failure();
    size_t others = 0;
    while (others + 1 < crew.threads &&
           pthread_create(&members[others], NULL, copy_as_member, &crew) == 0)
        others++;

    copy_share(&crew, 0, repeats > 1);
    while (crew.ready < others)
        sched_yield();
    double start = monotonic_seconds();
    crew.started = true;
    copy_share(&crew, 0, repeats);
    while (crew.finished < others)
        sched_yield();
    *seconds = (monotonic_seconds() - start) / (double)repeats;

    for (size_t i = 0; i < others; i++)
        pthread_join(members[i], NULL);
    free(members);
    return others + 1 == crew.threads || failure("cannot start %zu threads", crew.threads);
}

bool time_plan(rst_queue *queue, rst_plan *plan, const rst_arguments *arguments, long repeats,
               double *seconds) {
    bool on_host = queue_is_on_host(queue);
    rst_status status = RST_OK;
    double start = monotonic_seconds();
    for (long i = 0; status == RST_OK && i < repeats; i++)
        status =
            on_host ? rst_run(queue, plan, arguments) : rst_submit(queue, plan, arguments, NULL);
    bool ok = succeeded(status) && succeeded(rst_queue_wait(queue));
    *seconds = (monotonic_seconds() - start) / (double)repeats;
    return ok;
}

static bool time_driver(const ceiling *copy, long repeats, double *seconds) {
    bool ok = true;
    double start = monotonic_seconds();
    for (long i = 0; ok && i < repeats; i++)
        ok = succeeded(rst_memcpy(copy->queue, copy->to, copy->from, copy->bytes, 0, NULL, NULL));
    ok = ok && succeeded(rst_queue_wait(copy->queue));
    *seconds = (monotonic_seconds() - start) / (double)repeats;
    return ok;
}

bool ceiling_time(const ceiling *copy, int method, long repeats, double *seconds) {
    if (!copy->plan)
        return time_on_host(copy, method, repeats, seconds);
    if (method == 0)
        return time_driver(copy, repeats, seconds);
    rst_buffer buffers[] = {{.data = copy->from}, {.data = copy->to}};
    rst_arguments arguments = {.size = sizeof arguments, .n_buffers = 2, .buffers = buffers};
    return time_plan(copy->queue, copy->plan, &arguments, repeats, seconds);
}

static bool plan_copy(ceiling *copy) {
    int64_t length = (int64_t)copy->bytes;
    rst_graph *graph = rst_graph_new();
    rst_output output = {.expr = rst_input(graph, NULL, RST_U8, 1, &length, NULL)};
    bool ok = succeeded(
        rst_plan_create(NULL, rst_queue_device(copy->queue), 1, &output, NULL, &copy->plan));
    rst_graph_free(graph);
    return ok;
}

bool ceiling_open(ceiling *copy, rst_queue *queue, size_t bytes) {
    static const char pattern[] = {1}; /* some hardware moves zeros faster */
    *copy = (ceiling){.queue = queue, .bytes = bytes};
    return succeeded(rst_malloc(queue, RST_MEMORY_DEVICE, bytes, &copy->to)) &&
           succeeded(rst_malloc(queue, RST_MEMORY_DEVICE, bytes, &copy->from)) &&
           succeeded(rst_fill(queue, copy->from, pattern, 1, bytes, 0, NULL, NULL)) &&
           succeeded(rst_queue_wait(queue)) && (queue_is_on_host(queue) || plan_copy(copy));
}

void ceiling_close(ceiling *copy) {
    rst_queue_wait(copy->queue);
    rst_plan_release(copy->plan);
    rst_free(copy->queue, copy->to);
    rst_free(copy->queue, copy->from);
}
