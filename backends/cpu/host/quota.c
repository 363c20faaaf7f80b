/* Reads CPU quotas from both versions of Linux control groups, which hwloc does not report. */
#include "cpu/host/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_file(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length > 0 && length < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number in column 0 or 1 of a file. Not positive for "max", -1 or a missing file. */
static long long read_number(const char *folder, const char *name, int column) {
    FILE *file = open_file(folder, name);
    if (!file)
        return 0;
    char line[64];
    char *text = fgets(line, sizeof line, file);
    fclose(file);
    if (text && column == 1)
        text = strchr(text, ' ');
    return text ? strtoll(text, NULL, 10) : 0;
}

static int quota_of_folder(const char *folder, bool unified) {
    long long quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0)
        return INT_MAX;
    long long period = read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    if (period <= 0 || quota / period >= INT_MAX)
        return INT_MAX;
    return (int)((quota - 1) / period + 1);
}

/* A container may mount its own group as the top, so folders that are missing are passed over. */
static int quota_of_group(const char *root, char *group, bool unified) {
    int least = INT_MAX;
    for (;;) {
        char folder[PATH_MAX];
        int length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root,
                              unified ? "" : "/cpu", group);
        int quota = length > 0 && length < PATH_MAX ? quota_of_folder(folder, unified) : INT_MAX;
        least = quota < least ? quota : least;
        char *slash = strrchr(group, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

static bool names_cpu(char *controllers) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

int rsti_cpu_quota(const char *root) {
    FILE *file = open_file(root, "proc/self/cgroup");
    if (!file)
        return INT_MAX;
    int least = INT_MAX;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        /* Each line is "number:controllers:group". Version 2 names no controller. */
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        bool unified = *controllers == '\0';
        int quota =
            unified || names_cpu(controllers) ? quota_of_group(root, group, unified) : least;
        least = quota < least ? quota : least;
    }
    fclose(file);
    return least;
}
