/* What random chains show without running: shapes, views, and plans of one pass. */
#include "oracle/oracle.h"
#include "support/testing.h"

#include <restride/params.h>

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

/* Otherwise the planner has got so good that the chains no longer test some kernels. */
static void the_chains_reach_every_kind_of_work(void **state) {
    (void)state;
    enum { BOX, LOOKUP, MAP, CHECK, ORDERED_BOX, ORDERED_MAP, COMBINING, TEMPORARY, N_KINDS };
    int counts[N_KINDS] = {0};
    for (uint64_t seed = 0; seed < CHAINS; seed++) {
        oracle_chain *chain =
            oracle_generate(seed, (oracle_recipe){.repertoire = ORACLE_EVERYTHING});
        rst_plan *plan = NULL;
        assert_ok(oracle_plan(chain, NULL, 0, &plan));
        const rst_header *params = rst_plan_get_info(plan)->params;
        unsigned kinds = (unsigned)(rst_plan_get_info(plan)->temporary_bytes > 0) << TEMPORARY;
        for (uint32_t i = 0; i < params->n_work; i++) {
            const rst_record *record = rst_work(params, i);
            const rst_move *move = (const rst_move *)record;
            bool is_map = record->kind == RST_RECORD_MAP;
            if (record->kind == RST_RECORD_CHECK) {
                kinds |= 1 << CHECK;
                continue;
            }
            kinds |= 1 << (is_map ? MAP : ((const rst_box *)record)->n_lookups ? LOOKUP : BOX);
            kinds |= move->flags & RST_MOVE_ORDERED ? 1 << (is_map ? ORDERED_MAP : ORDERED_BOX) : 0;
            kinds |= move->combine != RST_COMBINE_SET ? 1 << COMBINING : 0;
        }
        for (int kind = 0; kind < N_KINDS; kind++)
            counts[kind] += (int)(kinds >> kind & 1);
        rst_plan_release(plan);
        oracle_free(chain);
    }
    for (int kind = 0; kind < N_KINDS; kind++)
        if (counts[kind] < CHAINS / 50)
            fail_msg("only %d of %d chains have work of kind %d", counts[kind], CHAINS, kind);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearly_all_reading_chains_need_no_temporary),
        cmocka_unit_test(a_reported_view_holds_the_right_elements),
        cmocka_unit_test(the_chains_reach_every_kind_of_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
