/* Runs a fuzz target without libFuzzer, on each line of the file beside its source: the program
 * tests/fuzz/NAME reads tests/fuzz/NAME.txt. Lines that start with # are comments. */
#include "fuzz/target.h"

#include <string.h>

int main(int argc, char **argv) {
    const char *sources = getenv("abs_top_srcdir");
    char *path, *line = NULL;
    require(argc == 1 && sources);
    require(asprintf(&path, "%s/tests/fuzz/%s.txt", sources, basename(argv[0])) > 0);
    FILE *cases = fopen(path, "r");
    require(cases);
    int count = 0;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, cases)) > 0;) {
        if (*line == '#' || *line == '\n')
            continue;
        fprintf(stderr, "%3d  %s", ++count, line);
        LLVMFuzzerTestOneInput((const uint8_t *)line, length - 1);
    }
    fclose(cases);
    free(line);
    free(path);
    return count == 0;
}
