/* Seeded random chains against the oracle. */
#include "conformance/suite.h"

#include <inttypes.h>

/* Any of the promises that this chain keeps. */
static uint64_t random_promises(oracle_chain *chain) {
    uint64_t kept = RST_PLAN_NO_OVERLAP | (chain->repeats ? 0 : RST_PLAN_UNIQUE_INDICES) |
                    (chain->bad.index ? 0 : RST_PLAN_VALID_INDICES);
    for (int k = 0; k < chain->n_outputs; k++)
        if (chain->outputs[k].host && !chain->outputs[k].declared)
            kept &= ~(uint64_t)RST_PLAN_NO_OVERLAP;
    return random_one_in(&chain->random, 2) ? 0 : kept & random_bits(&chain->random);
}

/* Runs the chains whose seeds are multiples of `every`. Gives how many had a bad index. */
static uint64_t run_chains(oracle_repertoire repertoire, uint64_t every, uint64_t flags) {
    oracle_recipe recipe = {.repertoire = repertoire,
                            .any_order = flags & RST_PLAN_ANY_ORDER,
                            .no_fp64 = !(suite.device->aspects & RST_ASPECT_FP64)};
    uint64_t failures = 0, bad = 0;
    for (uint64_t seed = suite.first_seed; seed - suite.first_seed < suite.chains; seed++) {
        if (seed % every != 0)
            continue;
        oracle_chain *chain = oracle_generate(seed, recipe);
        bad += chain->outputs[0].array->faulty;
        if (suite_try(chain, seed / every, flags | random_promises(chain)))
            continue;
        fprintf(stderr, "Rerun it with: --only '*random*' --seed %" PRIu64 " --chains 1\n", seed);
        failures++;
        if (!suite.keep_going)
            break;
    }
    assert_int_equal(failures, 0);
    return bad;
}

static void random_chains_match_the_oracle(void **state) {
    (void)state;
    assert_int_equal(run_chains(ORACLE_EVERYTHING, 1, 0), 0);
}

static void random_chains_match_it_without_the_simplifier(void **state) {
    (void)state;
    assert_int_equal(run_chains(ORACLE_EVERYTHING, 3, RST_PLAN_NO_SIMPLIFY), 0);
}

static void random_bad_indices_are_named_and_change_nothing(void **state) {
    (void)state;
    assert_true(run_chains(ORACLE_BAD_INDEX, 7, 0) >= suite.chains / 40);
}

static void random_bad_indices_stay_in_bounds_when_unchecked(void **state) {
    (void)state;
    assert_true(run_chains(ORACLE_BAD_INDEX, 19, RST_PLAN_VALID_INDICES) >= suite.chains / 150);
}

static void random_chains_whose_sums_are_exact_match_it_in_any_order(void **state) {
    (void)state;
    assert_int_equal(run_chains(ORACLE_EVERYTHING, 5, RST_PLAN_ANY_ORDER), 0);
}

static void computed_random_chains_match_the_oracle(void **state) {
    (void)state;
    assert_int_equal(run_chains(ORACLE_ARITHMETIC, 1, 0), 0);
}

static void computed_random_chains_match_it_without_the_simplifier(void **state) {
    (void)state;
    assert_int_equal(run_chains(ORACLE_ARITHMETIC, 5, RST_PLAN_NO_SIMPLIFY), 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(random_chains_match_the_oracle),
    cmocka_unit_test(random_chains_match_it_without_the_simplifier),
    cmocka_unit_test(random_bad_indices_are_named_and_change_nothing),
    cmocka_unit_test(random_bad_indices_stay_in_bounds_when_unchecked),
    cmocka_unit_test(random_chains_whose_sums_are_exact_match_it_in_any_order),
    cmocka_unit_test(computed_random_chains_match_the_oracle),
    cmocka_unit_test(computed_random_chains_match_it_without_the_simplifier),
};
const test_list chain_tests = {tests, COUNT_OF(tests)};
