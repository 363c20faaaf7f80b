/* Sweeps each kernel's sizes around the edges of its vectors and tiles. */
#include "cpu/sketch.h"

#include <stdio.h>

static trial_report run(int64_t width, sketch box) {
    return trial_run(width, 1, &box, TRIAL_LARGE_CACHES);
}

/* Fails unless the kernel was reached for this width. */
static void assert_kernel(rsti_isa first, const char *kernel, int64_t width) {
    char pattern[80];
    snprintf(pattern, sizeof pattern, "%s of %d-byte elements*", kernel, (int)width);
    assert_reached_from(first, pattern);
}

static void elements_of_every_width_keep_their_bytes_and_gaps(void **state) {
    (void)state;
    for (int64_t width = 1; width < 2200; width += width < 200 ? 1 : 97) {
        run(width, (sketch){.rank = 0});
        run(width, (sketch){.rank = 2, .axes = {{3, 1, 13}, {5, -3, 2}}});
        run(width, (sketch){.rank = 3, .axes = {{2, 50, -40}, {9, 5, 4}, {3, 1, 1}}});
        assert_kernel(RSTI_ISA_GENERIC, "copy", width);
        forget_reached();
    }
}

static void long_elements_are_copied_from_any_place_in_a_page(void **state) {
    (void)state;
    run(1, (sketch){.rank = 2, .axes = {{300, 4096 + 41, 4096}, {2500, 1, 1}}});
}

static void short_inner_axes_of_every_width_are_listed(void **state) {
    (void)state;
    sketch box = {.rank = 4, .axes = {{5, 2, 200}, {20, 1400, 9}, {3, 100, 3}, {3, -370, 1}}};
    for (int64_t width = 1; width <= 64; width++)
        trial_expect(width, 1, &box, TRIAL_LARGE_CACHES, RSTI_ISA_GENERIC,
                     width == 1 || width >= 16 ? "listed copy*" : "*elements*");
}

static void fills_end_with_their_rows(void **state) {
    (void)state;
    for (int64_t width = 1; width <= 17; width++) {
        for (int64_t length = 1; length <= 70; length++)
            run(width, (sketch){.rank = 2, .axes = {{3, 1, length + 1}, {length, 0, 1}}});
        if (16 % width == 0)
            assert_kernel(RSTI_ISA_AVX2, "fill", width);
    }
}

static void steps_and_reversals_read_nothing_past_their_last_element(void **state) {
    (void)state;
    for (int64_t width = 1; width <= 16; width *= 2) {
        for (int64_t step = -5; step <= 5; step++) {
            for (int64_t length = 1; length <= 700 / width; length += 1 + length / 40)
                run(width, (sketch){.rank = 2, .axes = {{2, 4000, length + 1}, {length, step, 1}}});
            if (width <= 2 && step != 0 && step != 1)
                assert_kernel(RSTI_ISA_AVX2, "shuffle", width);
            forget_reached();
        }
    }
}

static void channels_interleave_both_ways(void **state) {
    (void)state;
    for (int64_t width = 1; width <= 8; width *= 2) {
        for (int64_t k = 2; k <= 8; k++) {
            for (int64_t n = 2; n <= 700 / width; n += 1 + n / (k > 4 ? 4 : 30)) {
                run(width, (sketch){2, {{k, 1, n + 1}, {n, k, 1}}, 0, 0, 0});
                run(width, (sketch){2, {{k, n + 1, 1}, {n, 1, k}}, 0, 0, 0});
                run(width, (sketch){2, {{k, 0, 1}, {n, 1, k}}, 0, 0, 0});
                run(width, (sketch){3, {{2, 4000, 5000}, {k, -1, n}, {n, -k, 1}}, 0, 0, 0});
                run(width, (sketch){2, {{k, 1, n}, {n, k + 1, 1}}, 0, 0, 0});
            }
        }
        if (width == 1)
            assert_kernel(RSTI_ISA_AVX2, "shuffle", width);
        forget_reached();
    }
}

static void pixels_are_reversed_and_their_channels_swapped_or_dropped(void **state) {
    (void)state;
    for (int64_t width = 1; width <= 4; width++) {
        for (int64_t k = 2; k <= 7; k++) {
            for (int64_t n = 2; n <= 70; n += 1 + n / 20) {
                run(width, (sketch){3, {{9, 600, 601}, {n, k, k}, {k, -1, 1}}, 0, 0, 0});
                run(width, (sketch){3, {{9, 600, 601}, {n, -k, k}, {k, 1, 1}}, 0, 0, 0});
                run(width, (sketch){3, {{9, 600, 601}, {n, k + 1, k}, {k, 1, 1}}, 0, 0, 0});
                run(width, (sketch){3, {{n + 30, 50, 50}, {k, 1, 5}, {5, k, 1}}, 0, 0, 0});
            }
        }
    }
    assert_kernel(RSTI_ISA_AVX2, "shuffle", 1);
    assert_kernel(RSTI_ISA_AVX2, "shuffle", 3);
}

static void long_tiles_are_right_from_crowded_and_from_chained_axes(void **state) {
    (void)state;
    for (int64_t width = 1; width <= 5; width++) {
        for (int64_t rows = 127; rows <= 300; rows += rows < 130 ? 1 : 43) {
            run(width, (sketch){2, {{rows, 1, 41}, {41, -2048, 1}}, 0, 0, 0});
            sketch chained =
                trial_permutation(4, (int64_t[]){rows, 3, rows / 2, 5}, (int[]){3, 2, 0, 1});
            trial_expect(width, 1, &chained, TRIAL_LARGE_CACHES, RSTI_ISA_GENERIC, "transpose*");
        }
    }
}

static void transposes_are_right_around_every_tile_edge(void **state) {
    (void)state;
    static const int64_t sides[] = {2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 49, 65, 131};
    enum { SIDES = sizeof sides / sizeof *sides };
    for (int64_t width = 1; width <= 64; width += width < 9 ? 1 : width - 2) {
        for (int i = 0; i < SIDES * SIDES; i++) {
            int64_t rows = sides[i / SIDES], columns = sides[i % SIDES];
            int64_t sign = trial_random(0, 3) ? 1 : -1;
            sketch box = {.rank = 2, .axes = {{rows, sign, columns + 1}, {columns, rows + 3, 1}}};
            run(width, box);
        }
        assert_kernel(RSTI_ISA_GENERIC, "transpose", width);
        forget_reached();
    }
}

static void tiles_are_made_of_several_small_axes(void **state) {
    (void)state;
    sketch box = trial_permutation(6, (int64_t[]){3, 6, 3, 4, 5, 2}, (int[]){4, 5, 3, 2, 0, 1});
    box.axes[4].from *= -1;
    for (int64_t width = 1; width <= 8; width *= 2)
        trial_expect(width, 1, &box, TRIAL_LARGE_CACHES, RSTI_ISA_GENERIC, "transpose*");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elements_of_every_width_keep_their_bytes_and_gaps),
        cmocka_unit_test(long_elements_are_copied_from_any_place_in_a_page),
        cmocka_unit_test(short_inner_axes_of_every_width_are_listed),
        cmocka_unit_test(fills_end_with_their_rows),
        cmocka_unit_test(steps_and_reversals_read_nothing_past_their_last_element),
        cmocka_unit_test(channels_interleave_both_ways),
        cmocka_unit_test(pixels_are_reversed_and_their_channels_swapped_or_dropped),
        cmocka_unit_test(long_tiles_are_right_from_crowded_and_from_chained_axes),
        cmocka_unit_test(transposes_are_right_around_every_tile_edge),
        cmocka_unit_test(tiles_are_made_of_several_small_axes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
