/* The command line, after the program's name. */
#include "cli/options.h"

#include "cli/failure.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_SECONDS 0.5

enum { LEAST_MEMORY = 1 << 20 };

/* In the order of option_flag's bits. */
static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                      {"device", required_argument, NULL, 'd'},
                                      {"json", no_argument, NULL, 'j'},
                                      {"in-place", required_argument, NULL, 'i'},
                                      {"time", required_argument, NULL, 't'},
                                      {"help", no_argument, NULL, 'h'},
                                      {"version", no_argument, NULL, 'v'},
                                      {"order", required_argument, NULL, 'r'},
                                      {"memory", required_argument, NULL, 'm'},
                                      {"map", required_argument, NULL, 'p'},
                                      {0}};

size_t options_name_length(const char *argument) {
    size_t length = 0;
    while (isalnum((unsigned char)argument[length]) || argument[length] == '_' ||
           argument[length] & 0x80)
        length++;
    return argument[length] == '=' && !isdigit((unsigned char)argument[0]) ? length : 0;
}

bool options_take_file(const options *line) {
    return line->command && (!strcmp(line->command, "convert") || !strcmp(line->command, "list"));
}

/* An expression may start with NAME= as well, as x==0 and "y=x.T; y + y" do. */
static size_t input_name_length(const char *word) {
    size_t length = options_name_length(word);
    bool is_statement = strchr(word, ';') && access(word + length + 1, F_OK) != 0;
    return length && word[length + 1] != '=' && !is_statement ? length : 0;
}

/* The expression may stand before, among or after the inputs. */
static bool take_word(options *line, const char *word) {
    size_t length = line->expression ? options_name_length(word) : input_name_length(word);
    if (!line->command)
        line->command = word;
    else if (options_take_file(line) && line->expression)
        return usage_failure("%s takes one file, and '%s' is a second", line->command, word);
    else if (options_take_file(line) || (!length && !line->expression))
        line->expression = word;
    else if (length && word[length + 1])
        line->inputs[line->n_inputs++] = word;
    else
        return usage_failure("'%s' is not of the form NAME=FILE", word);
    return true;
}

/* As in 256M, 1.5G or 2GiB: each unit is 1024 times the one before. */
static bool read_size(const char *value, int64_t *bytes) {
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(value, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)((int64_t)1 << 10 * (unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    if (end[toupper((unsigned char)*end) == 'B'] || !(size >= LEAST_MEMORY && size < 0x1p62))
        return usage_failure("--memory takes a size of 1M or more, such as 256M or 1.5G, not '%s'",
                             value);
    *bytes = (int64_t)size;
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
    if (letter == 'm')
        return read_size(value, &line->memory);
    if (letter == 'p') {
        const char *equals = strchr(value, '=');
        if (!equals || equals == value || !equals[1])
            return usage_failure("--map takes GLOB=EXPR, not '%s'", value);
        line->rules[line->n_rules++] = value;
    }
    if (letter == 'r') {
        if (value[1] || !strchr("CcFf", *value))
            return usage_failure("--order takes C or F, not '%s'", value);
        line->fortran_order = toupper((unsigned char)*value) == 'F';
    }
    if (letter == 't') {
        char *end;
        line->seconds = strtod(value, &end);
        if (*end || !(line->seconds >= 0 && line->seconds <= 3600))
            return usage_failure("--time takes seconds, from 0 to 3600, not '%s'", value);
    }
    return true;
}

/* Whether a word that looks like an option is the expression, as -x.T is. */
static bool is_negation(const options *line, const char *word) {
    return line->command && !line->expression && !options_take_file(line) && word[0] == '-' &&
           word[1] != '-' && word[1] != 'o' && strcmp(word, "-h") != 0;
}

bool options_parse(int argc, char **argv, options *line) {
    *line = (options){.inputs = calloc((size_t)argc + 1, sizeof(char *)),
                      .outputs = calloc((size_t)argc + 1, sizeof(char *)),
                      .rules = calloc((size_t)argc + 1, sizeof(char *)),
                      .seconds = DEFAULT_SECONDS};
    bool ok = (line->inputs && line->outputs && line->rules) || memory_failure();
    for (int at = optind, letter; ok && at < argc; at = optind) {
        if (is_negation(line, argv[at])) {
            ok = take_word(line, argv[optind++]);
            continue;
        }
        /* "-" hands over the other words in order, whatever POSIXLY_CORRECT says. */
        if ((letter = getopt_long(argc, argv, "-:o:h", known, NULL)) < 0)
            break;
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
    unsigned taken = allowed | (allowed & OPTION_PICTURE ? OPTION_OUTPUT : 0);
    for (unsigned i = 0; known[i].name; i++)
        if (line->given & ~taken & 1u << i)
            return usage_failure("%s does not take --%s", line->command, known[i].name);
    if (takes_expression && !line->expression)
        return usage_failure("%s needs %s", line->command,
                             options_take_file(line) ? "a file" : "an expression");
    if (!takes_expression && (line->expression || line->n_inputs))
        return usage_failure("%s takes no expression or input", line->command);
    if (allowed & OPTION_OUTPUT && !line->n_outputs)
        return usage_failure("%s needs -o OUT", line->command);
    return true;
}

void options_free(options *line) {
    free(line->inputs);
    free(line->outputs);
    free(line->rules);
}
