/* What the planner concludes about layouts, against a map of the bytes that they cover. */
#include "base/layout.h"
#include "support/random.h"
#include "support/testing.h"

enum { TRIALS = 20000, MOST_RANK = 3, MIDDLE = 1024 };

typedef struct sample {
    rsti_layout layout;
    int64_t shape[MOST_RANK], strides[MOST_RANK];
    unsigned char uses[2 * MIDDLE]; /* of each byte */
} sample;

static void cover(sample *s, int d, int64_t offset) {
    if (d == s->layout.rank)
        for (int64_t k = 0; k < s->layout.element_bytes; k++)
            s->uses[MIDDLE + offset + k]++;
    else
        for (int64_t i = 0; i < s->shape[d]; i++)
            cover(s, d + 1, offset + i * s->strides[d]);
}

static void draw(random_state *random, sample *s) {
    memset(s, 0, sizeof *s);
    s->layout = (rsti_layout){.shape = s->shape, .strides = s->strides};
    s->layout.offset = random_between(random, -40, 40);
    s->layout.element_bytes = random_between(random, 1, 5);
    s->layout.rank = (int)random_below(random, MOST_RANK + 1);
    for (int d = 0; d < s->layout.rank; d++) {
        s->shape[d] = random_one_in(random, 20) ? 0 : random_between(random, 1, 5);
        s->strides[d] = random_between(random, -60, 60);
    }
    cover(s, 0, s->layout.offset);
}

static void a_span_runs_from_the_first_byte_to_the_last(void **state) {
    (void)state;
    random_state random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        sample s;
        draw(&random, &s);
        int64_t low, high, first = 0, end = 0;
        for (int64_t k = -MIDDLE; k < MIDDLE; k++)
            if (s.uses[MIDDLE + k]) {
                first = first == end ? k : first;
                end = k + 1;
            }
        assert_true(rsti_span(&s.layout, &low, &high));
        assert_true(low == first && high == end);
    }
}

static void an_injective_layout_uses_no_byte_twice(void **state) {
    (void)state;
    random_state random = {2};
    int injective = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        sample s;
        draw(&random, &s);
        if (!rsti_is_injective(&s.layout))
            continue;
        injective++;
        for (size_t k = 0; k < sizeof s.uses; k++)
            if (s.uses[k] > 1)
                fail_msg("trial %d uses byte %zu twice", trial, k);
    }
    assert_in_range(injective, TRIALS / 2, TRIALS - TRIALS / 20);
}

static void layouts_overlap_just_when_they_share_a_byte(void **state) {
    (void)state;
    random_state random = {3};
    int overlapping = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        sample a, b;
        draw(&random, &a);
        draw(&random, &b);
        bool shared = false;
        for (size_t k = 0; k < sizeof a.uses; k++)
            shared |= a.uses[k] && b.uses[k];
        if (rsti_may_overlap(&a.layout, &b.layout) != shared)
            fail_msg("trial %d: they share %s byte", trial, shared ? "a" : "no");
        overlapping += shared;
    }
    assert_in_range(overlapping, TRIALS / 10, TRIALS - TRIALS / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_span_runs_from_the_first_byte_to_the_last),
        cmocka_unit_test(an_injective_layout_uses_no_byte_twice),
        cmocka_unit_test(layouts_overlap_just_when_they_share_a_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
