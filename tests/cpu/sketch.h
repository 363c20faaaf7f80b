/* Runs boxes through the loop planner between guard pages, and compares with the obvious loop. */
#ifndef TESTS_CPU_SKETCH_H
#define TESTS_CPU_SKETCH_H

#include "cpu/job.h"
#include "cpu/reached.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TRIAL_MAX_RANK = 24, TRIAL_SOURCES = 2 };

/* A box as a test writes it: outermost axis first, in any order of strides, and with strides and
 * offsets that count elements. Offsets may be negative, since buffers are made to fit. */
typedef struct sketch {
    int rank;
    struct sketch_axis {
        int64_t extent, from, to;
    } axes[TRIAL_MAX_RANK];
    int64_t from, to;
    int source; /* below TRIAL_SOURCES */
} sketch;

/* The caches that boxes are planned for. */
typedef enum trial_caches {
    TRIAL_LARGE_CACHES,  /* those of a real machine, with one thread */
    TRIAL_SMALL_CACHES,  /* small blocks in many tasks, with plain stores */
    TRIAL_NO_LAST_CACHE, /* the same beyond the cache, with either kind of store */
    TRIAL_LARGER_BLOCKS  /* likewise, with larger blocks */
} trial_caches;

/* What a job looked like under the best instruction set. */
typedef struct trial_report {
    char kernel[160]; /* of the first box */
    int64_t tasks;
    size_t scratch_bytes;
} trial_report;

/* Fails the test unless every instruction set moves exactly the right bytes. */
trial_report trial_run(int64_t width, size_t count, const sketch *boxes, trial_caches caches);

/* The same for all caches. Reports on TRIAL_NO_LAST_CACHE. */
trial_report trial_run_everywhere(int64_t width, size_t count, const sketch *boxes);

/* Plans the boxes with each allocation failing in turn. Returns how many there are. */
int trial_starve(int64_t width, size_t count, const sketch *boxes, trial_caches caches);

/* A dense array of these extents, with its axes permuted into a dense destination. */
sketch trial_permutation(int rank, const int64_t *extents, const int *order);

/* Runs the boxes, and fails unless every instruction set from `first` on describes them so. */
void trial_expect(int64_t width, size_t count, const sketch *boxes, trial_caches caches,
                  rsti_isa first, const char *pattern);

/* A number from low to high, from a sequence that is the same in every run. */
int64_t trial_random(int64_t low, int64_t high);

#endif
