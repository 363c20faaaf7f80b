/* restride selftest: checks every family of kernels on a device against the CPU, and times it. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/print.h"
#include "cli/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 3, LONGEST_INPUT = 80 };

/* In `inputs`, # is the length of the one axis that grows, and a missing type is the one under
 * test. An input named y is overwritten. */
typedef struct family {
    const char *name;
    const char *expression;
    const char *inputs[MOST_INPUTS];
    size_t row_elements; /* of x, for each unit of # */
    bool combines;
} family;

static const family families[] = {
    {"copy", "x", {"x=[#,1024]"}, 1024, false},
    {"rows", "x[:, 16:-16]", {"x=[#,1024]"}, 1024, false},
    {"odd rows", "x[:, 1:-2]", {"x=[#,1021]"}, 1021, false},
    {"step", "x[:, ::2]", {"x=[#,1022]"}, 1022, false},
    {"reverse", "x[:, ::-1]", {"x=[#,1024]"}, 1024, false},
    {"broadcast", "broadcast_to(x[:, :1], x.shape)", {"x=[#,1024]"}, 1024, false},
    {"transpose", "x.T", {"x=[#,1024]"}, 1024, false},
    {"permute", "x.transpose(3, 1, 0, 2)", {"x=[#,3,19,37]"}, 2109, false},
    {"deinterleave", "x.transpose(0, 2, 1)", {"x=[#,1024,3]"}, 3072, false},
    {"interleave", "x.transpose(0, 2, 1)", {"x=[#,3,1024]"}, 3072, false},
    {"pad", "pad(x, ((0, 0), (1, 1), (2, 2)), constant_values=1)", {"x=[#,14,60]"}, 840, false},
    {"many boxes", "roll(x, (3, 5, 7), (0, 1, 2))", {"x=[#,16,64]"}, 1024, false},
    {"row gather", "take(x, i, axis=0)", {"x=[#,512]", "i=int64[#]<#"}, 512, false},
    {"element gather", "take(x, i, axis=1)", {"x=[#,999]", "i=int32[999]<999"}, 999, false},
    {"gather along", "take_along_axis(x, i, 1)", {"x=[#,250]", "i=uint8[#,250]<250"}, 250, false},
    {"row scatter", "at(y)[i].set(x)", {"x=[#,512]", "y=[#,512]", "i=int64[#]<#"}, 512, false},
    {"element scatter",
     "scatter_along_axis(y, i, x, 1)",
     {"x=[#,250]", "y=[#,250]", "i=int16[#,250]<250"},
     250,
     false},
    {"scatter add", "at(y)[i].add(x)", {"x=[#,64]", "y=[#,64]", "i=int32[#]<#"}, 64, true},
    {"scatter multiply",
     "at(y)[i].multiply(x)",
     {"x=[#,64]", "y=[#,64]", "i=int32[#]<#"},
     64,
     true},
    {"scatter max", "at(y)[i].max(x)", {"x=[#,64]", "y=[#,64]", "i=int32[#]<#"}, 64, true},
    {"general",
     "roll(x.transpose(0, 2, 1).reshape(-1, 31, 37), 5, 2).transpose(0, 2, 1).reshape(-1, 31)[:, "
     "1:]",
     {"x=[#,31,37]"},
     1147,
     false},
};

/* Every width that has kernels of its own, and one that has none. The first is timed. Combining
 * takes integers, whose result does not depend on the order. */
static const char *const moved_types[] = {"float32",    "uint8", "uint16", "int64",
                                          "complex128", "S3",    NULL};
static const char *const combined_types[] = {"int32", "uint8", "int16", "uint64", NULL};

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

/* With `result`, also times it. The CPU is checked against its own unsimplified plans. */
static bool check(const example *made, rst_device *device, rst_device *cpu, double seconds,
                  timing *result) {
    trial tested, reference = {0};
    bool ok = trial_open(&tested, &made->line, device, 0) &&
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
    const char *const *types = kind->combines ? combined_types : moved_types;
    example made;
    int checks = 0;
    for (const char *const *type = types; *type; type++)
        for (size_t i = 0; i < sizeof checked_lengths / sizeof *checked_lengths; i++, checks++) {
            make_example(&made, kind, *type, checked_lengths[i]);
            if (!check(&made, device, cpu, 0, NULL))
                return false;
        }
    if (seconds == 0) {
        printf("%6d  ok\n", checks);
        return true;
    }
    timing result = {0};
    size_t length = timed_bytes(device) / 4 / kind->row_elements / 64 * 64 + 64;
    make_example(&made, kind, types[0], length);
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

    size_t count = sizeof families / sizeof *families, failed = 0;
    for (size_t i = 0; i < count; i++) {
        printf("%-18s", families[i].name);
        fflush(stdout);
        if (!test_family(&families[i], device, cpu, line->seconds)) {
            printf("FAILED: %s\n", failure_message());
            failed++;
        }
    }
    if (failed)
        return failure("%zu of %zu families failed", failed, count);
    printf("\nAll %zu families agree with the CPU.\n", count);
    return true;
}
