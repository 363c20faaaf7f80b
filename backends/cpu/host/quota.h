/* The CPU time that Linux control groups allow this process. */
#ifndef RESTRIDE_CPU_QUOTA_H
#define RESTRIDE_CPU_QUOTA_H

/* The tightest quota of the process's groups and their ancestors, in CPUs, rounded up. INT_MAX if
 * there is none. /proc and /sys are looked for under `root`. */
int rsti_cpu_quota(const char *root);

#endif
