/* The MPI suite's start, and its helpers.
 *
 *     suite DEVICE FIRST_SEED CHAINS PATTERN_OF_TESTS */
#include "mpi/suite.h"

struct suite suite;

int stop_pretending(void **state) {
    (void)state;
    suite.pretended_processes = suite.pretended_nodes = 0;
    return 0;
}

void store_share(const oracle_array *x, const rst_mpi_layout *layout, char *buffer) {
    tuple steps = tuple_steps(x->shape);
    for (size_t k = 0; k < rst_mpi_layout_count(layout); k++) {
        rst_mpi_box box;
        assert_mpi_ok(rst_mpi_layout_box(layout, k, &box));
        oracle_layout local = {x->shape, box.offset, 0, ORACLE_SPACED};
        tuple shape = x->shape;
        int64_t first = 0;
        for (int d = 0; d < shape.count; d++) {
            shape.at[d] = box.end[d] - box.begin[d];
            local.strides.at[d] = box.strides[d];
            first += box.begin[d] * steps.at[d];
        }
        layout_store(values_strided(x, shape, first, steps), &local, buffer);
    }
}

void *upload(const void *data, size_t bytes) {
    void *memory = NULL;
    if (bytes > 0) {
        assert_ok(rst_malloc(suite.queue, RST_MEMORY_DEVICE, bytes, &memory));
        assert_ok(rst_memcpy(suite.queue, memory, data, bytes, 0, NULL, NULL));
    }
    return memory;
}

bool holds(void *memory, const void *expected, size_t bytes) {
    if (bytes == 0)
        return true;
    void *seen = malloc(bytes);
    assert_ok(rst_memcpy(suite.queue, seen, memory, bytes, 0, NULL, NULL));
    assert_ok(rst_queue_wait(suite.queue));
    assert_ok(rst_free(suite.queue, memory));
    bool same = memcmp(seen, expected, bytes) == 0;
    free(seen);
    return same;
}

rst_status plan_pair(rst_expr *x, const rst_mpi_layout *from, rst_expr *y, const rst_mpi_layout *to,
                     const rst_mpi_options *options, rst_mpi_plan **plan) {
    MPI_Comm comm = suite.pretended_processes ? MPI_COMM_SELF : MPI_COMM_WORLD;
    return rst_mpi_plan_create(comm, suite.queue, 1, &(rst_mpi_array){x, from}, 1,
                               &(rst_mpi_array){y, to}, options, plan);
}

void assert_says(rst_status status, rst_status expected, const char *words) {
    if (status != expected || !strstr(rst_mpi_last_error(), words))
        fail_msg("status %d, \"%s\"; expected %d, \"%s\"", status, rst_mpi_last_error(), expected,
                 words);
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fputs("usage: suite DEVICE FIRST_SEED CHAINS PATTERN_OF_TESTS\n", stderr);
        return 2;
    }
    /* A process that fails must end the job, or the others would wait for it. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &suite.process);
    MPI_Comm_size(MPI_COMM_WORLD, &suite.processes);
    setvbuf(stdout, NULL, _IOLBF, 0);
    suite.first_seed = strtoull(argv[2], NULL, 10);
    suite.chains = strtoull(argv[3], NULL, 10);
    cmocka_set_test_filter(argv[4]);
    rst_device *device;
    if (rst_device_select(argv[1], &device) != RST_OK ||
        rst_queue_create(NULL, device, NULL, &suite.queue) != RST_OK) {
        fprintf(stderr, "%s\n", rst_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    suite.on_host = strcmp(rst_device_get_info(device)->backend, "cpu") == 0;
    int failed = test_layouts();
    failed += test_exchanges();
    failed += test_halos();
    failed += test_matrices();
    failed += test_arithmetic();
    failed += test_failures();
    failed += test_random();
    /* A plan may outlive MPI. */
    rst_mpi_plan *plan = NULL;
    failed += rst_mpi_ghost_plan(MPI_COMM_WORLD, suite.queue, RST_U8, 1, 1, 1, (int64_t[]){0}, NULL,
                                 &plan) != RST_OK;
    rst_queue_release(suite.queue);
    MPI_Finalize();
    rst_mpi_plan_free(plan);
    return failed != 0;
}
