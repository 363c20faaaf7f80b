/* The conformance suite's command line, and the device that it runs on. */
#include "conformance/suite.h"

#include <getopt.h>
#include <inttypes.h>

static const char usage[] =
    "usage: suite [OPTION...]\n"
    "  --device SELECTOR  by default RESTRIDE_DEVICE, or the default device\n"
    "  --chains N         how many random chains (300)\n"
    "  --seed N           the first chain's seed; with --chains 1, reruns one\n"
    "  --only PATTERN     runs the tests that match, such as 'random*'\n"
    "  --skip PATTERN     leaves out the tests that match\n"
    "  --memory KIND      only plain, host, device or shared memory, instead of each in turn\n"
    "  --huge             also moves more than 2^32 elements, in 4 GiB of memory\n"
    "  --all-floats       also converts every float32 to every real type, for a minute\n"
    "  --keep-going       prints every chain that fails\n"
    "  --verbose          prints each chain before it runs\n";

static const char *const memory_names[] = {"plain", "host", "device", "shared"};

struct suite suite = {.chains = 300};

bool suite_try(oracle_chain *chain, uint64_t turn, uint64_t flags) {
    rst_memory memory = suite.memories[turn % COUNT_OF(suite.memories)];
    bool in_order = turn % 3 == 0;
    if (suite.verbose)
        oracle_print(chain, stderr);
    bool right = oracle_check(chain, in_order ? suite.in_order : suite.out_of_order, memory, flags);
    if (!right) {
        fprintf(stderr, "With %s memory, an %s queue and plan flags %" PRIu64 ", ",
                memory_names[memory], in_order ? "in-order" : "out-of-order", flags);
        oracle_print(chain, stderr);
    }
    oracle_free(chain);
    return right;
}

oracle_array *case_input(rst_dtype dtype, tuple shape) {
    /* The seed comes from the case, so it does not depend on which others run. */
    uint64_t seed = dtype;
    for (int d = 0; d < shape.count; d++)
        seed = random_bits(&(random_state){seed + (uint64_t)shape.at[d]}) >> 40;
    oracle_chain *chain = oracle_new(seed);
    chain->floats = ORACLE_WHOLE;
    return oracle_input(oracle_values(chain, dtype, shape, ORACLE_DATA), ORACLE_DENSE);
}

oracle_array *input_like(const oracle_array *x, tuple shape) {
    return oracle_input(oracle_values(x->chain, x->dtype, shape, ORACLE_DATA), ORACLE_DENSE);
}

void case_check_outputs(oracle_chain *chain, uint64_t flags) {
    assert_true(suite_try(chain, chain->seed, flags));
}

void case_check(oracle_array *x) {
    oracle_add_output(x, ORACLE_DENSE);
    case_check_outputs(x->chain, 0);
}

static bool open_device(const char *selector, int only_memory) {
    rst_device *device;
    rst_queue_options options = {.size = sizeof options, .flags = RST_QUEUE_OUT_OF_ORDER};
    if (rst_device_select(selector, &device) != RST_OK ||
        rst_queue_create(NULL, device, NULL, &suite.in_order) != RST_OK ||
        rst_queue_create(NULL, device, &options, &suite.out_of_order) != RST_OK)
        return false;
    suite.device = rst_device_get_info(device);
    bool cpu = strcmp(suite.device->backend, "cpu") == 0;
    bool shared = suite.device->aspects & RST_ASPECT_SHARED_MEMORY;
    void *probe = NULL;
    rst_status status = rst_malloc(suite.in_order, RST_MEMORY_HOST, 1, &probe);
    suite.has_host_memory = status == RST_OK;
    if (status == RST_OK)
        status = rst_free(suite.in_order, probe);
    if (status != RST_OK && (shared || status != RST_ERROR_UNSUPPORTED))
        return false;
    suite.memories[0] = suite.memories[2] = cpu ? RST_MEMORY_PLAIN : RST_MEMORY_DEVICE;
    suite.memories[1] = cpu ? RST_MEMORY_DEVICE : RST_MEMORY_PLAIN;
    suite.memories[3] = shared ? RST_MEMORY_SHARED : RST_MEMORY_DEVICE;
    for (size_t k = 0; only_memory >= 0 && k < COUNT_OF(suite.memories); k++)
        suite.memories[k] = (rst_memory)only_memory;
    printf("%s: %s %s\n", suite.device->backend, suite.device->name, suite.device->isa);
    return true;
}

static bool read_options(int argc, char **argv, const char **selector, int *memory) {
    static const struct option options[] = {
        {"device", 1, NULL, 'd'},     {"chains", 1, NULL, 'c'}, {"seed", 1, NULL, 's'},
        {"only", 1, NULL, 'o'},       {"skip", 1, NULL, 'x'},   {"memory", 1, NULL, 'm'},
        {"verbose", 0, NULL, 'v'},    {"huge", 0, NULL, 'h'},   {"all-floats", 0, NULL, 'f'},
        {"keep-going", 0, NULL, 'k'}, {NULL, 0, NULL, 0}};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (letter == 'd')
            *selector = optarg;
        if (letter == 'c' || letter == 's')
            *(letter == 'c' ? &suite.chains : &suite.first_seed) = strtoull(optarg, NULL, 10);
        if (letter == 'o' || letter == 'x')
            (letter == 'o' ? cmocka_set_test_filter : cmocka_set_skip_filter)(optarg);
        for (int k = 0; letter == 'm' && k < (int)COUNT_OF(memory_names); k++)
            *memory = strcmp(optarg, memory_names[k]) == 0 ? k : *memory;
        suite.verbose |= letter == 'v';
        suite.all_floats |= letter == 'f';
        suite.huge |= letter == 'h';
        suite.keep_going |= letter == 'k';
        if (letter == '?' || (letter == 'm' && *memory < 0))
            return false;
    }
    return optind == argc;
}

int main(int argc, char **argv) {
    const char *selector = NULL;
    int memory = -1;
    if (!read_options(argc, argv, &selector, &memory)) {
        fputs(usage, stderr);
        return 2;
    }
    if (!open_device(selector, memory)) {
        fprintf(stderr, "%s\n", rst_last_error());
        return 1;
    }
    const test_list lists[] = {ordering_tests,
                               strided_tests,
                               indexed_tests,
                               chain_tests,
                               suite.all_floats ? all_floats_tests : (test_list){NULL, 0},
                               in_place_tests,
                               arithmetic_tests,
                               suite.huge ? huge_tests : (test_list){NULL, 0}};
    struct CMUnitTest tests[96] = {0};
    size_t count = 0;
    for (size_t k = 0; k < COUNT_OF(lists); k++)
        for (size_t i = 0; i < lists[k].count; i++)
            tests[count++] = lists[k].tests[i];
    int failed = _cmocka_run_group_tests("conformance", tests, count, NULL, NULL);
    rst_queue_release(suite.in_order);
    rst_queue_release(suite.out_of_order);
    return failed != 0;
}
