/* What a plan touches when its output is one of its inputs. */
#include "plan/plans.h"

#define IN(alias_, text_, records_)                                                                \
    { .text = (text_), .records = (records_), .alias = (alias_) }

static void an_assignment_touches_only_what_it_assigns(void **state) {
    (void)state;
    ASSERT_PLANS(IN("x", "at(x)[1, ::2].set(v[:3])", "v+0 3:1>2 x+6"),
                 IN("x", "at(x)[3].add(x[0])", "x+0 6:1>1 x+18"),
                 IN("x", "at(x)[:, ::2].set(x[:, 1::2])", "x+1 12:2>2 x+0"));
}

static void a_halo_fill_reads_its_corners_in_place(void **state) {
    (void)state;
    ASSERT_PLANS(IN("x", "at(at(x)[0].set(x[2]))[:, 0].set(at(x)[0].set(x[2])[:, 4])",
                    "x+12 6:1>1 x+0 | x+4 4:6>6 x+0"),
                 IN("v", "pad(v[2:-2], 2, 'wrap')", "v+8 2:-6>10 2:1>1 v+0"));
}

static void what_changes_nothing_is_no_work(void **state) {
    (void)state;
    ASSERT_PLANS(IN("x", "x.T.T", ""), IN("x", "at(x)[1:3].set(x[1:3])", ""),
                 IN("x", "concatenate([x[:3], y[:1]])", "y+0 6:1>1 x+18"));
}

static void only_what_would_be_overwritten_is_saved(void **state) {
    (void)state;
    ASSERT_PLANS(IN("v", "at(v)[1:4].set(v[:3])", "v+0 3:1>1 work+0 | work+0 3:1>1 v+1"),
                 IN("v", "v[::-1]", "v+11 12:-1>1 work+0 | work+0 12:1>1 v+0"),
                 IN("x", "at(x)[:2].set(x[1])", "x+6 6:1>1 work+0 | work+0 2:0>6 6:1>1 x+0"),
                 IN("x", "at(at(x)[0].set(y[0]))[3].set(x[0])",
                    "x+0 6:1>1 work+0 | y+0 6:1>1 x+0 | work+0 6:1>1 x+18"));
}

static void a_scatter_keeps_its_order_unless_positions_cannot_repeat(void **state) {
    (void)state;
    ASSERT_PLANS(
        IN("x", "at(x)[i].set(y[:3])", "check i | ordered y+0 3:6>0 6:1>1 x+0+6*i"),
        {"at(x)[p].set(y)", "check p | y+0 4:6>0 6:1>1 x+0+6*p", "x", RST_PLAN_UNIQUE_INDICES, 0},
        IN("x", "at(x)[[0, 2]].add(y[:2])", "y+0 2:6>12 6:1>1 x+0"),
        IN("x", "at(x)[[1, 1]].add(y[:2])", "ordered y+0 2:6>0 6:1>1 x+6"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_assignment_touches_only_what_it_assigns),
        cmocka_unit_test(a_halo_fill_reads_its_corners_in_place),
        cmocka_unit_test(what_changes_nothing_is_no_work),
        cmocka_unit_test(only_what_would_be_overwritten_is_saved),
        cmocka_unit_test(a_scatter_keeps_its_order_unless_positions_cannot_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
