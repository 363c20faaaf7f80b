/* How much memory the process has, and may take. */
#include "cli/engine/memory.h"

#include "base/checked.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The number after `key` at the start of a line. `absent` for a missing one, or for "max". */
static int64_t read_number(const char *folder, const char *name, const char *key, int64_t absent) {
    char text[2 * PATH_MAX];
    snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    int64_t number = absent;
    while (file && fgets(text, sizeof text, file)) {
        if (strncmp(text, key, strlen(key)) != 0)
            continue;
        const char *digits = text + strlen(key) + strspn(text + strlen(key), " \t");
        number = isdigit((unsigned char)*digits) ? strtoll(digits, NULL, 10) : absent;
        break;
    }
    if (file)
        fclose(file);
    return number;
}

static int64_t left_in_folder(const char *folder, bool is_unified) {
    int64_t limit = is_unified ? rsti_min(read_number(folder, "memory.max", "", INT64_MAX),
                                          read_number(folder, "memory.high", "", INT64_MAX))
                               : read_number(folder, "memory.limit_in_bytes", "", INT64_MAX);
    if (limit == INT64_MAX)
        return limit;
    int64_t used =
        read_number(folder, is_unified ? "memory.current" : "memory.usage_in_bytes", "", 0);
    used -=
        read_number(folder, "memory.stat", is_unified ? "active_file " : "total_active_file ", 0);
    used -= read_number(folder, "memory.stat",
                        is_unified ? "inactive_file " : "total_inactive_file ", 0);
    return limit - rsti_max(used, 0);
}

/* A line is "number:controllers:group", and version 2 names no controller. A container may mount
 * its own group as the top, so every level is tried. */
static int64_t left_in_group(const char *root, char *line) {
    char *unified = strstr(line, "::/"), *older = strstr(line, ":memory:/");
    char *group = unified ? unified + 2 : older ? older + strlen(":memory:") : NULL;
    int64_t least = INT64_MAX;
    for (char *end = group ? group + strcspn(group, "\n") : NULL; end; end = strrchr(group, '/')) {
        char folder[PATH_MAX];
        *end = 0;
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, unified ? "" : "/memory",
                 group);
        least = rsti_min(least, left_in_folder(folder, unified));
    }
    return least;
}

int64_t memory_available(const char *root) {
    int64_t free_kib = sysconf(_SC_AVPHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
    int64_t least = 1024 * read_number(root, "proc/meminfo", "MemAvailable:", free_kib);
    char line[PATH_MAX / 2];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    while (file && fgets(line, sizeof line, file))
        least = rsti_min(least, left_in_group(root, line));
    if (file)
        fclose(file);
    return rsti_max(least, 0);
}

int64_t memory_resident(void) {
    return 1024 * read_number("", "proc/self/status", "VmRSS:", 0);
}
