/* The restride command: finds the subcommand, and turns its result into an exit status. */
#include "cli/commands.h"
#include "cli/failure.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: restride run EXPR NAME=ARRAY... -o OUT [-o OUT2...] [--order F] [--memory SIZE]\n"
    "       restride convert FILE -o OUT [--map 'GLOB=EXPR']... [--order F] [--memory SIZE]\n"
    "       restride list FILE [--json]\n"
    "       restride explain EXPR NAME=ARRAY... [--in-place NAME] [--json]\n"
    "       restride draw EXPR NAME=ARRAY... [-o FILE.svg]\n"
    "       restride bench EXPR NAME=ARRAY... [--in-place NAME] [--time SECONDS] [--json]\n"
    "       restride info [--json]\n"
    "       restride selftest [--time SECONDS]\n"
    "\n"
    "Runs any chain of index operations, conversions and arithmetic, written as in NumPy, in\n"
    "one pass, on files of any size.\n"
    "\n"
    "  run       evaluate EXPR and write each output, whole or not at all\n"
    "  convert   write every array of FILE, and its metadata, in OUT's format\n"
    "  list      show the names, dtypes and shapes in FILE\n"
    "  explain   show the simplified map, the boxes and the kernel for each\n"
    "  draw      show where the elements of small arrays go\n"
    "  bench     measure GB/s, and the fraction of the device's copy ceiling\n"
    "  info      list plugins, devices and environment variables\n"
    "  selftest  check a device's kernels against the CPU, and time them\n"
    "\n"
    "ARRAY is FILE.npy, FILE.npz:NAME, FILE.safetensors:NAME, FILE.h5:/PATH, FILE.nc:NAME,\n"
    "a raw 'FILE:>f8[512,256]:order=F:offset=4', a number, or a list such as [3,0]. For explain,\n"
    "draw and bench it may be a description: 'float32[64,56,56,96]', 'int64[4096]<1000' (random\n"
    "indices below 1000) or 'int64[4096]:permutation'.\n"
    "\n"
    "  -o, --output OUT   FILE or FILE:NAME, which may be an input; the extension picks the\n"
    "                     format, .raw and .bin are raw, and a file's other arrays are kept\n"
    "  --map GLOB=EXPR    an array x whose name matches becomes EXPR; the first match counts\n"
    "  --order C|F        F writes Fortran order, where the format has it\n"
    "  --memory SIZE      bound the resident size, as in 256M (default: half of what is free)\n"
    "  --device SELECTOR  cpu, gpu, or BACKEND:N such as level_zero:0 (default: RESTRIDE_DEVICE)\n"
    "  --in-place NAME    the first output overwrites this input\n"
    "  --time SECONDS     how long to measure (default 0.5); 0 makes selftest only check\n"
    "  --json             print JSON\n"
    "  -h, --help         print this help\n"
    "  --version          print the version\n"
    "\n"
    "Examples:\n"
    "  restride run 'x.transpose(0, 3, 1, 2)' x=images.npy -o planar.npy\n"
    "  restride run 'take(x, i, axis=0)[:, ::-1]' x=images.npy i=chosen.npy -o batch.npy\n"
    "  restride run 'split(x, 2)' x=images.npy -o halves.h5:/first -o halves.h5:/second\n"
    "  restride convert halves.h5 -o halves.safetensors --map '*=x.T'\n"
    "  restride list halves.safetensors\n"
    "  restride explain 'roll(x, 3, axis=1).T' x='float32[512,512]'\n"
    "  restride bench 'take(x, i, axis=0)' x='float32[5000,768]' i='int64[2048]<5000'\n"
    "\n"
    "Exit status: 0 on success, 1 for a bad expression, input or device, 2 for bad usage.\n";

enum { WRITING = OPTION_OUTPUT | OPTION_DEVICE | OPTION_ORDER | OPTION_MEMORY };

static const struct command {
    const char *name;
    bool (*run)(const options *line);
    bool takes_expression;
    unsigned options;
} commands[] = {
    {"run", command_run, true, WRITING},
    {"convert", command_convert, true, WRITING | OPTION_MAP},
    {"list", command_list, true, OPTION_JSON},
    {"explain", command_explain, true, OPTION_DEVICE | OPTION_IN_PLACE | OPTION_JSON},
    {"draw", command_draw, true, OPTION_PICTURE},
    {"bench", command_bench, true, OPTION_DEVICE | OPTION_IN_PLACE | OPTION_TIME | OPTION_JSON},
    {"info", command_info, false, OPTION_JSON},
    {"selftest", command_selftest, false, OPTION_DEVICE | OPTION_TIME},
};

static bool dispatch(const options *line) {
    if (line->given & OPTION_HELP) {
        fputs(help, stdout);
        return true;
    }
    if (line->given & OPTION_VERSION) {
        printf("restride %s\n", rst_version());
        return true;
    }
    if (!line->command)
        return usage_failure(
            "a command is needed: run, convert, list, explain, draw, bench, info or selftest");
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(line->command, commands[i].name) == 0)
            return options_check(line, commands[i].options, commands[i].takes_expression) &&
                   commands[i].run(line);
    return usage_failure("unknown command '%s'", line->command);
}

int main(int argc, char **argv) {
    options line;
    bool ok = options_parse(argc, argv, &line) && dispatch(&line);
    options_free(&line);
    if ((fflush(stdout) != 0 || ferror(stdout)) && ok)
        ok = failure("cannot write to standard output: %s", strerror(errno));
    if (ok)
        return EXIT_SUCCESS;
    fprintf(stderr, "restride: %s\n", failure_message());
    if (failure_exit_status() == EXIT_USAGE)
        fputs("Try 'restride --help'.\n", stderr);
    return failure_exit_status();
}
