/* The command line, after the program's name. */
#include "cli/options.h"

#include "cli/failure.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_SECONDS 0.5

/* In the order of option_flag's bits. */
static const struct option known[] = {
    {"output", required_argument, NULL, 'o'}, {"device", required_argument, NULL, 'd'},
    {"json", no_argument, NULL, 'j'},         {"in-place", required_argument, NULL, 'i'},
    {"time", required_argument, NULL, 't'},   {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},      {0}};

size_t options_name_length(const char *argument) {
    size_t length = 0;
    while (isalnum((unsigned char)argument[length]) || argument[length] == '_' ||
           argument[length] & 0x80)
        length++;
    return argument[length] == '=' && !isdigit((unsigned char)argument[0]) ? length : 0;
}

/* No expression starts with NAME=, so it may stand before, among or after the inputs. */
static bool take_word(options *line, const char *word) {
    size_t length = options_name_length(word);
    if (!line->command)
        line->command = word;
    else if (length && word[length + 1])
        line->inputs[line->n_inputs++] = word;
    else if (!length && !line->expression)
        line->expression = word;
    else
        return usage_failure("'%s' is not of the form NAME=FILE.npy", word);
    return true;
}

static bool take_option(options *line, int letter, const char *value) {
    for (unsigned i = 0; known[i].name; i++)
        if (known[i].val == letter) {
            if (known[i].has_arg && !*value)
                return usage_failure("--%s needs a value", known[i].name);
            line->given |= 1u << i;
        }
    if (letter == 'o')
        line->outputs[line->n_outputs++] = value;
    if (letter == 'd')
        line->device = value;
    if (letter == 'i')
        line->in_place = value;
    if (letter == 't') {
        char *end;
        line->seconds = strtod(value, &end);
        if (*end || !(line->seconds >= 0 && line->seconds <= 3600))
            return usage_failure("--time takes seconds, from 0 to 3600, not '%s'", value);
    }
    return true;
}

bool options_parse(int argc, char **argv, options *line) {
    *line = (options){.inputs = calloc((size_t)argc + 1, sizeof(char *)),
                      .outputs = calloc((size_t)argc + 1, sizeof(char *)),
                      .seconds = DEFAULT_SECONDS};
    bool ok = (line->inputs && line->outputs) || memory_failure();
    /* "-" hands over the other words in order, whatever POSIXLY_CORRECT says. */
    for (int at = optind, letter;
         ok && (letter = getopt_long(argc, argv, "-:o:h", known, NULL)) >= 0; at = optind) {
        if (letter == '?')
            ok = usage_failure("unknown option %s", argv[at]);
        else if (letter == ':')
            ok = usage_failure("%s needs a value", argv[at]);
        else
            ok = letter == 1 ? take_word(line, optarg) : take_option(line, letter, optarg);
    }
    for (; ok && optind < argc; optind++)
        ok = take_word(line, argv[optind]);
    return ok;
}

bool options_check(const options *line, unsigned allowed, bool takes_expression) {
    for (unsigned i = 0; known[i].name; i++)
        if (line->given & ~allowed & 1u << i)
            return usage_failure("%s does not take --%s", line->command, known[i].name);
    if (takes_expression && !line->expression)
        return usage_failure("%s needs an expression", line->command);
    if (!takes_expression && (line->expression || line->n_inputs))
        return usage_failure("%s takes no expression or input", line->command);
    if (allowed & OPTION_OUTPUT && !line->n_outputs)
        return usage_failure("%s needs -o OUT.npy", line->command);
    return true;
}

void options_free(options *line) {
    free(line->inputs);
    free(line->outputs);
}
