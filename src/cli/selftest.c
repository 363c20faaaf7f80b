/* restride selftest: checks every family of kernels on a device against the CPU, and times it. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/far_check.h"
#include "cli/print.h"
#include "cli/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 3, LONGEST_INPUT = 80 };

/* The element types of each kind of family. The first is timed. MOVED has every width with kernels
 * of its own, and one without. */
enum { MOVED, INTEGERS, REALS, NUMBERS, CONVERTED, MOST_TYPES = 7 };
static const char *const types[][MOST_TYPES] = {
    [MOVED] = {"float32", "S1", "float16", "float64", "complex128", "S3"},
    [INTEGERS] = {"int32", "uint8", "int16", "uint64"},
    [REALS] = {"float32", "float16", "bfloat16", "float64"},
    [NUMBERS] = {"float32", "float16", "bfloat16", "float64", "complex64", "int64"},
    [CONVERTED] = {"float32", "uint8", "int32", "float16", "bfloat16", "float64"}};

/* In `inputs`, # is the length of the one axis that grows, and a missing type is the one under
 * test. An input named y is overwritten. No result depends on the order of arithmetic. */
typedef struct family {
    const char *name;
    int types;
    size_t row_elements; /* of x, for each unit of # */
    const char *expression;
    const char *inputs[MOST_INPUTS];
} family;

#define REPEATED_ROWS "x=[#,64]", "y=[#,64]", "i=int32[#]<#"
#define DISTINCT_ROWS "x=[#,64]", "y=[#,64]", "i=int64[#]:permutation"
#define REPEATED_ELEMENTS "x=[#,250]", "y=[#,250]", "i=int16[#,250]<250"
#define UNALIGNED_RESHAPES "x.mT.reshape(-1, 31, 37).mT.reshape(-1, 31, 37)[:, 1:]"

static const family families[] = {
    {"copy", MOVED, 1024, "x", {"x=[#,1024]"}},
    {"rows", MOVED, 1024, "x[:, 16:-16]", {"x=[#,1024]"}},
    {"odd rows", MOVED, 1021, "x[:, 1:-2]", {"x=[#,1021]"}},
    {"step", MOVED, 1022, "x[:, ::2]", {"x=[#,1022]"}},
    {"reverse", MOVED, 1024, "x[:, ::-1]", {"x=[#,1024]"}},
    {"broadcast", MOVED, 1024, "broadcast_to(x[:, :1], x.shape)", {"x=[#,1024]"}},
    {"transpose", MOVED, 1024, "x.T", {"x=[#,1024]"}},
    {"permute", MOVED, 2109, "x.transpose(3, 1, 0, 2)", {"x=[#,3,19,37]"}},
    {"deinterleave", MOVED, 3072, "x.mT", {"x=[#,1024,3]"}},
    {"interleave", MOVED, 3072, "x.mT", {"x=[#,3,1024]"}},
    {"pad", MOVED, 840, "pad(x, ((0, 0), (1, 1), (2, 2)))", {"x=[#,14,60]"}},
    {"many boxes", MOVED, 1024, "roll(x, (3, 5, 7), (0, 1, 2))", {"x=[#,16,64]"}},
    {"general", MOVED, 1147, UNALIGNED_RESHAPES, {"x=[#,31,37]"}},
    {"row gather", MOVED, 512, "x[i]", {"x=[#,512]", "i=int64[#]<#"}},
    {"element gather", MOVED, 999, "x[:, i]", {"x=[#,999]", "i=int32[999]<999"}},
    {"gather along", MOVED, 250, "take_along_axis(x, i, 1)", {"x=[#,250]", "i=uint8[#,250]<250"}},
    {"row scatter", MOVED, 64, "at(y)[i].set(x)", {REPEATED_ROWS}},
    {"element scatter", MOVED, 250, "scatter_along_axis(y, i, x, 1)", {REPEATED_ELEMENTS}},
    {"integer add", INTEGERS, 64, "at(y)[i].add(x)", {REPEATED_ROWS}},
    {"element add", INTEGERS, 250, "scatter_along_axis(y, i, x, 1, 'add')", {REPEATED_ELEMENTS}},
    {"integer max", INTEGERS, 250, "scatter_along_axis(y, i, x, 1, 'max')", {REPEATED_ELEMENTS}},
    {"float min", REALS, 64, "at(y)[i].min(x)", {REPEATED_ROWS}},
    {"add", NUMBERS, 64, "at(y)[i].add(x)", {DISTINCT_ROWS}},
    {"multiply", NUMBERS, 64, "at(y)[i].multiply(x)", {DISTINCT_ROWS}},
    {"convert", CONVERTED, 1021, "x.astype(float32).astype(bfloat16)", {"x=[#,1021]"}},
    {"normalise", CONVERTED, 3072, "(x.mT.astype(float32) - 0.45) / 0.225", {"x=[#,1024,3]"}},
    {"alpha and beta", NUMBERS, 1024, "3 * x.T + 2 * y", {"x=[1024,#]", "y=[#,1024]"}},
};

/* One length that fills whole tiles, and one that does not. */
static const size_t checked_lengths[] = {64, 37};

typedef struct example {
    char text[MOST_INPUTS][LONGEST_INPUT];
    const char *inputs[MOST_INPUTS];
    options line;
} example;

static void make_example(example *made, const family *kind, const char *type, size_t length) {
    made->line = (options){.expression = kind->expression, .inputs = made->inputs};
    for (size_t i = 0; i < MOST_INPUTS && kind->inputs[i]; i++) {
        char *end = made->text[i];
        for (const char *at = kind->inputs[i]; *at; at++) {
            if (*at == '[' && at[-1] == '=')
                end = stpcpy(end, type);
            end += *at == '#' ? sprintf(end, "%zu", length) : sprintf(end, "%c", *at);
        }
        made->inputs[made->line.n_inputs++] = made->text[i];
        if (made->text[i][0] == 'y')
            made->line.in_place = "y";
    }
}

static bool outputs_agree(const trial *tested, const trial *reference) {
    unsigned char *got = trial_read_output(tested, 0);
    unsigned char *wanted = got ? trial_read_output(reference, 0) : NULL;
    bool ok = wanted != NULL;
    for (size_t i = 0, bytes = job_output_bytes(&tested->work, 0); ok && i < bytes; i++)
        if (got[i] != wanted[i])
            ok = failure("byte %zu of %zu is 0x%02x, and should be 0x%02x", i, bytes, got[i],
                         wanted[i]);
    free(got);
    free(wanted);
    return ok;
}

/* With `result`, also times it. One pass keeps each family to its own kernel. The CPU is checked
 * against its own unsimplified plans. */
static bool check(const example *made, rst_device *device, rst_device *cpu, double seconds,
                  timing *result) {
    trial tested, reference = {0};
    bool ok = trial_open(&tested, &made->line, device, RST_PLAN_ONE_PASS) &&
              trial_open(&reference, &made->line, cpu, device == cpu ? RST_PLAN_NO_SIMPLIFY : 0) &&
              outputs_agree(&tested, &reference);
    trial_close(&reference);
    ok = ok && (!result || trial_time(&tested, seconds, result));
    trial_close(&tested);
    return ok ||
           failure("%s with %s: %s", made->line.expression, made->inputs[0], failure_message());
}

/* Four times the cache, so that the figure is one for memory, within what any device can hold. */
static size_t timed_bytes(const rst_device *device) {
    const rst_device_info *info = rst_device_get_info(device);
    uint64_t bytes = 4 * info->cache_bytes, least = 32 << 20, most = 512 << 20;
    bytes = bytes < least ? least : bytes > most ? most : bytes;
    return (size_t)(info->memory_bytes && bytes > info->memory_bytes / 16 ? info->memory_bytes / 16
                                                                          : bytes);
}

static bool test_family(const family *kind, rst_device *device, rst_device *cpu, double seconds) {
    bool has_fp64 = rst_device_get_info(device)->aspects & RST_ASPECT_FP64;
    example made;
    int checks = 0;
    for (const char *const *type = types[kind->types]; *type; type++) {
        if (kind->types != MOVED && !has_fp64 && strcmp(*type, "float64") == 0)
            continue;
        for (size_t i = 0; i < sizeof checked_lengths / sizeof *checked_lengths; i++, checks++) {
            make_example(&made, kind, *type, checked_lengths[i]);
            if (!check(&made, device, cpu, 0, NULL))
                return false;
        }
    }
    if (seconds == 0) {
        printf("%6d  ok\n", checks);
        return true;
    }
    timing result = {0};
    size_t length = timed_bytes(device) / 4 / kind->row_elements / 64 * 64 + 64;
    make_example(&made, kind, types[kind->types][0], length);
    if (!check(&made, device, cpu, seconds, &result))
        return false;
    printf("%6d  ok    %8.1f  %8.2f\n", checks + 1, (double)result.bytes / result.seconds / 1e9,
           result.ceiling_seconds / result.seconds);
    return true;
}

bool command_selftest(const options *line) {
    rst_device *device, *cpu;
    if (!succeeded(rst_device_select(line->device, &device)) ||
        !succeeded(rst_device_select("cpu", &cpu)))
        return false;
    print_device(device);
    printf("\n%-18s%s%s\n", "family", "checks",
           line->seconds > 0 ? "            GB/s   of copy" : "");

    size_t listed = sizeof families / sizeof *families, count = listed + 1, failed = 0;
    for (size_t i = 0; i < count; i++) {
        printf("%-18s", i < listed ? families[i].name : "past 4 GiB");
        fflush(stdout);
        if (!(i < listed ? test_family(&families[i], device, cpu, line->seconds)
                         : check_far_addresses(device))) {
            printf("FAILED: %s\n", failure_message());
            failed++;
        }
    }
    if (failed)
        return failure("%zu of %zu families failed", failed, count);
    printf("\nAll %zu families agree with the CPU.\n", count);
    return true;
}
