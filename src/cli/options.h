/* The command line, after the program's name. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum option_flag {
    OPTION_OUTPUT = 1,
    OPTION_DEVICE = 2,
    OPTION_JSON = 4,
    OPTION_IN_PLACE = 8,
    OPTION_TIME = 16,
    OPTION_HELP = 32,
    OPTION_VERSION = 64,
    OPTION_ORDER = 128,
    OPTION_MEMORY = 256,
    OPTION_MAP = 512,
    OPTION_PICTURE = 1024 /* allows -o, but does not need it */
} option_flag;

typedef struct options {
    unsigned given; /* option_flag bits */
    const char *command;
    const char *expression; /* or the file, for a command that takes one instead */
    size_t n_inputs, n_outputs, n_rules;
    const char **inputs; /* NAME=VALUE */
    const char **outputs;
    const char **rules; /* GLOB=EXPR */
    const char *device;
    const char *in_place;
    double seconds;
    bool fortran_order;
    int64_t memory; /* in bytes; 0 if not given */
} options;

/* Whether the command takes a file in place of an expression and its inputs. */
bool options_take_file(const options *line);

/* Options may stand anywhere. Free the result whether or not this succeeds. */
bool options_parse(int argc, char **argv, options *line);
/* Whether the line has only the `allowed` options, and an expression just if one is taken. */
bool options_check(const options *line, unsigned allowed, bool takes_expression);
void options_free(options *line);

/* The length of NAME if `argument` is NAME=VALUE, and otherwise 0. */
size_t options_name_length(const char *argument);

#endif
