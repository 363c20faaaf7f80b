/* restride bench: the speed of an expression beside the device's copy ceiling. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/print.h"
#include "cli/trial.h"

#include <inttypes.h>
#include <stdio.h>

static double gigabytes_per_second(size_t bytes, double seconds) {
    return (double)bytes / seconds / 1e9;
}

static void print_speed(const char *label, size_t bytes, double seconds) {
    const char *unit = seconds < 1e-6 ? "ns" : seconds < 1e-3 ? "us" : "ms";
    double scale = seconds < 1e-6 ? 1e9 : seconds < 1e-3 ? 1e6 : 1e3;
    printf("%-10s%7.2f GB/s  %7.2f %s\n", label, gigabytes_per_second(bytes, seconds),
           seconds * scale, unit);
}

static void print_text(const trial *test, const timing *result) {
    printf("%-10s", "device");
    print_device(rst_queue_device(test->work.queue));
    printf("%-10s%zu, median of %zu rounds\n", "bytes", result->bytes, result->rounds);
    if (test->any_bound)
        printf("%-10srandom below %" PRId64 " where no bound was given\n", "integers",
               test->any_bound);
    print_speed("restride", result->bytes, result->seconds);
    print_speed("ceiling", result->bytes, result->ceiling_seconds);
    printf("%-10s%7.2f of the copy ceiling\n", "fraction",
           result->ceiling_seconds / result->seconds);
}

static void print_json(const options *line, const trial *test, const timing *result) {
    print_json_string("{\"expression\": ", line->expression);
    fputs(",\n \"device\": ", stdout);
    print_device_json(rst_queue_device(test->work.queue));
    printf(",\n \"bytes\": %zu, \"rounds\": %zu, \"seconds\": %.6g, \"ceiling_seconds\": %.6g,\n"
           " \"gb_per_s\": %.6g, \"ceiling_gb_per_s\": %.6g, \"fraction\": %.6g}\n",
           result->bytes, result->rounds, result->seconds, result->ceiling_seconds,
           gigabytes_per_second(result->bytes, result->seconds),
           gigabytes_per_second(result->bytes, result->ceiling_seconds),
           result->ceiling_seconds / result->seconds);
}

bool command_bench(const options *line) {
    rst_device *device;
    if (!succeeded(rst_device_select(line->device, &device)))
        return false;
    trial test;
    timing result;
    bool ok = trial_open(&test, line, device, 0) && trial_time(&test, line->seconds, &result);
    if (ok && line->given & OPTION_JSON)
        print_json(line, &test, &result);
    else if (ok)
        print_text(&test, &result);
    trial_close(&test);
    return ok;
}
