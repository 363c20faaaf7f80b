/* Whole jobs, cut into blocks and tasks for small caches: single boxes, and boxes that tile. */
#include "cpu/sketch.h"

#include <stdlib.h>

enum { MOST_PARTS = 243 };

static int64_t random_width(void) {
    return trial_random(0, 3) ? (int64_t)1 << trial_random(0, 4) : trial_random(1, 40);
}

static void shuffle(int *order, int rank) {
    for (int i = 0; i < rank; i++) {
        int other = (int)trial_random(0, i);
        order[i] = i == other ? i : order[other];
        order[other] = i;
    }
}

/* About `elements` in all, with the axes in order or shuffled. */
static sketch random_permutation(int rank, int64_t elements, bool shuffled) {
    int64_t extents[TRIAL_MAX_RANK], count = 1;
    int order[TRIAL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        extents[axis] = 1;
        order[axis] = axis;
    }
    while (count < elements) {
        int64_t *extent = &extents[trial_random(0, rank - 1)];
        count /= *extent;
        *extent += trial_random(1, *extent / 2 + 1);
        count *= *extent;
    }
    if (shuffled)
        shuffle(order, rank);
    return trial_permutation(rank, extents, order);
}

static void random_permutations_are_right_in_every_block(void **state) {
    (void)state;
    for (int round = 0; round < 120; round++) {
        int64_t width = random_width();
        sketch box = random_permutation((int)trial_random(2, 8), 30000 / (width + 1), true);
        trial_run_everywhere(width, 1, &box);
    }
}

static void steps_flips_broadcasts_and_gaps_are_right_in_every_block(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        int64_t width = random_width();
        sketch box = random_permutation((int)trial_random(1, 5), 16000 / (width + 1), round % 2);
        int64_t padded = box.axes[trial_random(0, box.rank - 1)].to * trial_random(1, 4);
        for (struct sketch_axis *axis = box.axes; axis < box.axes + box.rank; axis++) {
            axis->from *= trial_random(0, 2) ? 1 : trial_random(-3, 3);
            axis->to *=
                (axis->to >= padded && round % 3 == 0 ? 2 : 1) * (trial_random(0, 5) ? 1 : -1);
        }
        trial_run_everywhere(width, 1, &box);
    }
}

static void many_axes_of_two_are_transposed_in_tiles(void **state) {
    (void)state;
    int64_t extents[15];
    int order[15];
    for (int64_t width = 1; width <= 16; width *= 2) {
        for (int axis = 0; axis < 15; axis++)
            extents[axis] = 2;
        shuffle(order, 15);
        sketch box = trial_permutation(15, extents, order);
        trial_run_everywhere(width, 1, &box);
    }
}

static void long_runs_are_cut_and_streamed_only_beyond_the_cache(void **state) {
    (void)state;
    sketch box = {.rank = 2, .axes = {{3, 1, 200011}, {200001, 1, 1}}};
    trial_report streamed = trial_run(1, 1, &box, TRIAL_NO_LAST_CACHE);
    trial_report cached = trial_run(1, 1, &box, TRIAL_SMALL_CACHES);
    trial_expect(1, 1, &box, TRIAL_NO_LAST_CACHE, RSTI_ISA_AVX2, "copy*from the source");
    assert_true(streamed.tasks > 3 && cached.tasks > 3);
    assert_int_equal(cached.scratch_bytes, 0);
}

static void long_elements_are_streamed_wherever_they_meet(void **state) {
    (void)state;
    for (int round = 0; round < 60; round++) {
        int64_t width = round % 3 ? trial_random(256, 1400) : 64 * trial_random(4, 9);
        sketch box = random_permutation((int)trial_random(2, 5), 400000 / width, true);
        for (int axis = 0; round % 4 == 0 && axis < box.rank; axis++)
            box.axes[axis].to *= box.axes[axis].to > 1 ? 2 : 1;
        trial_expect(width, 1, &box, TRIAL_NO_LAST_CACHE, RSTI_ISA_AVX2, "*from the source");
    }
}

static void large_transpositions_are_swept_whatever_their_edges(void **state) {
    (void)state;
    for (int round = 0; round < 24; round++) {
        int64_t width = (int64_t)1 << round % 4, columns = trial_random(330, 600) / width;
        int64_t rows = trial_random(130, 280), split = round % 5 ? 1 : 5;
        columns = round % 3 ? columns : columns / (64 / width) * (64 / width);
        int64_t extents[] = {3000000 / (columns * rows * width), columns / split, split, rows};
        sketch box = trial_permutation(4, extents, (int[]){0, 3, 2, 1});
        box.axes[1].from *= round % 7 ? 1 : -1;
        box.axes[3].to *= round % 11 ? 1 : -1;
        trial_expect(width, 1, &box, TRIAL_NO_LAST_CACHE, RSTI_ISA_AVX512, "*sweep");
    }
}

static void a_tiny_job_is_one_task_without_scratch(void **state) {
    (void)state;
    sketch box = trial_permutation(2, (int64_t[]){8, 8}, (int[]){1, 0});
    trial_report needs = trial_run_everywhere(4, 1, &box);
    assert_int_equal(needs.tasks, 1);
    assert_int_equal(needs.scratch_bytes, 0);
}

/* Cuts a box in two along an axis. The second part becomes a fill or reads from elsewhere. */
static void cut(sketch *first, sketch *second, int axis, int64_t at, bool fill) {
    *second = *first;
    first->axes[axis].extent = at;
    second->axes[axis].extent -= at;
    second->to += at * first->axes[axis].to;
    second->from -= trial_random(0, 50);
    second->source = (int)trial_random(0, TRIAL_SOURCES - 1);
    for (int i = 0; fill && i < second->rank; i++)
        second->axes[i].from = 0;
}

/* Cuts parts[0] at random, and returns how many parts there are. */
static size_t cut_at_random(sketch *parts, int64_t cuts) {
    size_t count = 1;
    for (; cuts > 0; cuts--) {
        sketch *part = &parts[trial_random(0, (int64_t)count - 1)];
        int axis = (int)trial_random(part->rank > 1 && trial_random(0, 3), part->rank - 1);
        int64_t extent = part->axes[axis].extent;
        if (extent > 1)
            cut(part, &parts[count++], axis,
                trial_random(0, 2) ? trial_random(1, extent - 1) : extent / 2, !trial_random(0, 3));
    }
    return count;
}

static void boxes_that_tile_an_output_or_leave_holes_are_right(void **state) {
    (void)state;
    static sketch parts[MOST_PARTS];
    for (int round = 0; round < 300; round++) {
        int64_t width = random_width();
        parts[0] = random_permutation((int)trial_random(1, 5), 12000 / (width + 1), round % 3 == 0);
        size_t count = cut_at_random(parts, trial_random(1, round % 10 ? 8 : MOST_PARTS - 1));
        bool hole = count > 2 && round % 4 == 0;
        trial_run_everywhere(width, count - hole, parts);
    }
}

static void tiny_boxes_are_right_alone_and_as_one_list_of_moves(void **state) {
    (void)state;
    static sketch parts[MOST_PARTS];
    for (int round = 0; round < 600; round++) {
        parts[0] =
            random_permutation((int)trial_random(1, 6), trial_random(4, 120), round % 3 == 0);
        trial_run(random_width(), cut_at_random(parts, trial_random(1, 40)), parts,
                  TRIAL_LARGE_CACHES);
    }
    sketch halves[] = {{.rank = 2, .axes = {{2, 30, 30}, {11, 1, 1}}, .from = 19},
                       {.rank = 2, .axes = {{2, 30, 30}, {19, 1, 1}}, .to = 11}};
    trial_expect(8, 2, halves, TRIAL_LARGE_CACHES, RSTI_ISA_GENERIC, "listed moves*");
}

/* 40 planes of 10 x 12 in a frame, whose sides are as high as the plane. */
static const sketch padding[] = {
    {.rank = 3, .axes = {{40, 120, 168}, {10, 12, 14}, {12, 1, 1}}, .to = 15},
    {.rank = 1, .axes = {{480, 0, 14}}, .to = 0, .source = 1},
    {.rank = 1, .axes = {{480, 0, 14}}, .to = 13, .source = 1},
    {.rank = 2, .axes = {{40, 0, 168}, {12, 0, 1}}, .to = 1, .source = 1},
    {.rank = 2, .axes = {{40, 0, 168}, {12, 0, 1}}, .to = 155, .source = 1},
};

static void the_boxes_of_a_pad_share_streamed_blocks(void **state) {
    (void)state;
    trial_run_everywhere(4, 5, padding);
    trial_expect(4, 5, padding, TRIAL_NO_LAST_CACHE, RSTI_ISA_AVX2, "*shared*streamed*");
}

static void a_wide_transposition_keeps_its_tiles_beside_other_boxes(void **state) {
    (void)state;
    sketch parts[2] = {trial_permutation(2, (int64_t[]){700, 300}, (int[]){1, 0})};
    cut(&parts[0], &parts[1], 0, 695, true);
    trial_expect(4, 2, parts, TRIAL_LARGE_CACHES, RSTI_ISA_GENERIC,
                 "transpose of 4-byte elements, in blocks*");
}

static void boxes_that_read_the_same_lines_become_one(void **state) {
    (void)state;
    sketch quarters[4];
    for (int i = 0; i < 4; i++)
        quarters[i] = (sketch){.rank = 3,
                               .axes = {{3, 8000, 8000}, {20, 400, 100}, {100, 2, 1}},
                               .from = i % 2 * 200 + i / 2,
                               .to = i * 2000};
    trial_run_everywhere(4, 4, quarters);
    trial_expect(4, 4, quarters, TRIAL_LARGE_CACHES, RSTI_ISA_AVX2, "*elements, in blocks");
}

static void ten_thousand_boxes_are_right_side_by_side_and_end_to_end(void **state) {
    (void)state;
    enum { COUNT = 10000 };
    sketch *parts = calloc(COUNT, sizeof *parts);
    assert_non_null(parts);
    for (int side_by_side = 0; side_by_side < 2; side_by_side++) {
        for (int i = 0; i < COUNT; i++)
            parts[i] = (sketch){.rank = 1,
                                .axes = {{5, 1, side_by_side ? COUNT : 1}},
                                .from = trial_random(0, 50000),
                                .to = side_by_side ? i : 5 * i,
                                .source = i % TRIAL_SOURCES};
        trial_expect(4, COUNT, parts, TRIAL_NO_LAST_CACHE, RSTI_ISA_GENERIC, "*shared*");
    }
    free(parts);
}

static void large_transpositions_take_each_route(void **state) {
    (void)state;
    sketch box = trial_permutation(2, (int64_t[]){1024, 100}, (int[]){1, 0});
    trial_expect(4, 1, &box, TRIAL_LARGE_CACHES, RSTI_ISA_GENERIC, "transpose*, in blocks");
    box = trial_permutation(2, (int64_t[]){200, 300}, (int[]){1, 0});
    trial_expect(16, 1, &box, TRIAL_NO_LAST_CACHE, RSTI_ISA_AVX2, "transpose*, streamed");
    box = trial_permutation(2, (int64_t[]){9000, 12}, (int[]){1, 0});
    trial_expect(2, 1, &box, TRIAL_NO_LAST_CACHE, RSTI_ISA_AVX2, "*, streamed*");
    box = (sketch){.rank = 2, .axes = {{40, -1000, 2000}, {1000, -1, 1}}};
    trial_expect(2, 1, &box, TRIAL_LARGER_BLOCKS, RSTI_ISA_AVX2, "shuffle*in a pipeline");
}

static void stepped_sources_are_compacted_before_they_are_transposed(void **state) {
    (void)state;
    for (int round = 0; round < 40; round++) {
        sketch box = random_permutation((int)trial_random(2, 4), 30000, true);
        int64_t step = trial_random(2, 5) * (round % 3 ? 1 : -1);
        for (int axis = 0; axis < box.rank; axis++)
            box.axes[axis].from *= step;
        trial_run_everywhere(trial_random(1, 4), 1, &box);
    }
    sketch channel = {.rank = 2, .axes = {{300, 4, 400}, {400, 1200, 1}}};
    trial_expect(1, 1, &channel, TRIAL_LARGE_CACHES, RSTI_ISA_AVX2, "two-step transpose*");
    sketch channels = {.rank = 3, .axes = {{3, 1, 6000}, {2000, 3, 3}, {3, 6000, 1}}};
    trial_run_everywhere(1, 1, &channels);
}

static void long_stepped_rows_are_transposed_a_few_at_a_time(void **state) {
    (void)state;
    for (int64_t rows = 63; rows < 200; rows += rows < 65 ? 1 : 31) {
        int64_t step = trial_random(2, 4), sign = trial_random(0, 1) ? 1 : -1;
        sketch box = {.rank = 2, .axes = {{900, sign * step, rows}, {rows, 900 * step + 1, 1}}};
        for (int64_t width = 1; width <= 2; width++)
            trial_expect(width, 1, &box, TRIAL_LARGER_BLOCKS, RSTI_ISA_AVX2, "two-step*");
    }
}

/* Each column has its own width, and is an array's, a reversed one's or a constant. */
static void narrow_columns_of_several_sources_are_shuffled_together(void **state) {
    (void)state;
    forget_reached();
    for (int round = 0; round < 150; round++) {
        sketch parts[6];
        int64_t count = trial_random(2, 6), rows = trial_random(20, 1500),
                planes = trial_random(1, 4), cell = 0;
        for (int i = 0; i < count; i++) {
            int64_t columns = trial_random(1, 5), step = trial_random(-1, 2);
            parts[i] =
                (sketch){3,
                         {{planes, 20000, 0}, {rows, step * columns, 0}, {columns, step != 0, 1}},
                         trial_random(0, 99),
                         cell,
                         i % TRIAL_SOURCES};
            cell += columns;
        }
        for (int i = 0; i < count; i++) {
            parts[i].axes[1].to = cell;
            parts[i].axes[0].to = rows * cell + round % 2;
        }
        trial_run_everywhere(trial_random(1, 4), (size_t)count, parts);
    }
    assert_reached_from(RSTI_ISA_AVX2, "joint shuffle*, in shared blocks");
    assert_reached_from(RSTI_ISA_AVX2, "joint shuffle*, streamed in a pipeline");
}

/* The columns differ in length, so they form no group. */
static void interleaved_boxes_go_through_the_destination_side_by_side(void **state) {
    (void)state;
    sketch columns[5];
    for (int i = 0; i < 5; i++)
        columns[i] = (sketch){.rank = 1, .axes = {{20000 - i, 1, 5}}, .from = 7 * i, .to = i};
    assert_int_equal(trial_run_everywhere(2, 5, columns).tasks, 199980 / 4096);
}

static void planning_survives_the_failure_of_any_allocation(void **state) {
    (void)state;
    static sketch parts[MOST_PARTS];
    int most = 0;
    for (int round = 0; round < 100; round++) {
        parts[0] = random_permutation(6, round % 2 ? 200000 : 3000, true);
        size_t count = cut_at_random(parts, round % 7);
        int allocations = trial_starve(2, count, parts, (trial_caches)(round % 3));
        most = allocations > most ? allocations : most;
    }
    assert_true(most > 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_permutations_are_right_in_every_block),
        cmocka_unit_test(steps_flips_broadcasts_and_gaps_are_right_in_every_block),
        cmocka_unit_test(many_axes_of_two_are_transposed_in_tiles),
        cmocka_unit_test(long_runs_are_cut_and_streamed_only_beyond_the_cache),
        cmocka_unit_test(long_elements_are_streamed_wherever_they_meet),
        cmocka_unit_test(large_transpositions_are_swept_whatever_their_edges),
        cmocka_unit_test(a_tiny_job_is_one_task_without_scratch),
        cmocka_unit_test(boxes_that_tile_an_output_or_leave_holes_are_right),
        cmocka_unit_test(tiny_boxes_are_right_alone_and_as_one_list_of_moves),
        cmocka_unit_test(the_boxes_of_a_pad_share_streamed_blocks),
        cmocka_unit_test(a_wide_transposition_keeps_its_tiles_beside_other_boxes),
        cmocka_unit_test(boxes_that_read_the_same_lines_become_one),
        cmocka_unit_test(ten_thousand_boxes_are_right_side_by_side_and_end_to_end),
        cmocka_unit_test(large_transpositions_take_each_route),
        cmocka_unit_test(stepped_sources_are_compacted_before_they_are_transposed),
        cmocka_unit_test(long_stepped_rows_are_transposed_a_few_at_a_time),
        cmocka_unit_test(narrow_columns_of_several_sources_are_shuffled_together),
        cmocka_unit_test(interleaved_boxes_go_through_the_destination_side_by_side),
        cmocka_unit_test(planning_survives_the_failure_of_any_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
