/* What random chains show without running: shapes, views, and plans of one pass. */
#include "oracle/oracle.h"
#include "support/testing.h"

enum { CHAINS = 2000 };

static void stop_if_failed(oracle_chain *chain) {
    bool failed = chain->failure;
    if (failed)
        oracle_print(chain, stderr);
    oracle_free(chain);
    assert_false(failed);
}

static void nearly_all_reading_chains_need_no_temporary(void **state) {
    (void)state;
    int one_pass = 0;
    for (uint64_t seed = 0; seed < CHAINS; seed++) {
        oracle_chain *chain = oracle_generate(seed, (oracle_recipe){.repertoire = ORACLE_READING});
        rst_plan *plan = NULL;
        if (oracle_plan(chain, NULL, 0, &plan) == RST_OK)
            one_pass += rst_plan_get_info(plan)->temporary_bytes == 0;
        else
            chain->failure = rst_last_error();
        rst_plan_release(plan);
        stop_if_failed(chain);
    }
    print_message("%d of %d chains take one pass\n", one_pass, CHAINS);
    assert_true(one_pass >= CHAINS * 99 / 100);
}

static void a_reported_view_holds_the_right_elements(void **state) {
    (void)state;
    int views = 0;
    for (uint64_t seed = CHAINS; seed < 2 * CHAINS; seed++) {
        oracle_chain *chain = oracle_generate(seed, (oracle_recipe){.repertoire = ORACLE_READING});
        bool is_view = false;
        views += oracle_check_view(chain->outputs[0].array, &is_view) && is_view;
        stop_if_failed(chain);
    }
    assert_true(views > CHAINS / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearly_all_reading_chains_need_no_temporary),
        cmocka_unit_test(a_reported_view_holds_the_right_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
