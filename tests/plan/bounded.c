/* Work in place keeps to its share of memory, and gives what the same work gives out of place.
 *
 * Large arrays are only planned. Small ones are planned under a budget, which takes the same
 * methods, and are run by the interpreter. */
#include "oracle/interpreter.h"
#include "plan/lower.h"
#include "support/random.h"
#include "support/testing.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_RANK = 6, FREE_BYTES = 4 << 20, BUDGET_SHARE = 8 };

/* How the plan learns that the output is in x's memory. */
typedef enum manner { ALIAS, SAME_ADDRESS } manner;

/* The text reads x, and the int64 indices b, which has one for each position of x's first axis. */
typedef struct job {
    char text[256];
    rst_dtype dtype;
    int rank;
    int64_t shape[MOST_RANK];
    manner manner;
} job;

static int64_t bytes_of(const job *j) {
    int64_t bytes = RST_DTYPE_SIZE(j->dtype);
    for (int d = 0; d < j->rank; d++)
        bytes *= j->shape[d];
    return bytes;
}

static const char *words_for(const job *j) {
    static char words[512];
    int used = snprintf(words, sizeof words, "%s, on %d-byte elements of shape", j->text,
                        (int)RST_DTYPE_SIZE(j->dtype));
    for (int d = 0; d < j->rank; d++)
        used += snprintf(words + used, sizeof words - (size_t)used, " %" PRId64, j->shape[d]);
    return words;
}

static rsti_program lower(const job *j, bool in_place, uint64_t budget) {
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", j->dtype, j->rank, j->shape, NULL);
    rst_input(graph, "b", RST_I64, 1, j->shape, NULL);
    rst_output output = {.expr = rst_parse(graph, j->text),
                         .alias = in_place && j->manner == ALIAS ? x : NULL};
    rsti_program program, variant;
    assert_ok(rsti_lower_within(1, &output, 0, budget, &program));
    rst_graph_free(graph);
    if (!in_place || j->manner == ALIAS)
        return program;
    assert_ok(rsti_lower_sharing(&program, (rsti_sharing[]){{0, 0}, {1, 0}, {0, 0}}, &variant));
    rsti_program_free(&program);
    return variant;
}

static void run(const rsti_program *program, char *x, char *b, char *out, const job *j) {
    size_t bytes = program->params->workspace_bytes;
    char *params = (char *)program->params, *workspace = calloc(bytes + 1, 1);
    interpreter_bounds bounds[] = {{params, params + program->params->bytes},
                                   {workspace, workspace + bytes},
                                   {x, x + bytes_of(j)},
                                   {b, b + j->shape[0] * 8},
                                   {out, out + bytes_of(j)}};
    assert_int_equal(
        interpret(program->params, (void *[]){params, workspace, x, b, out}, bounds).check, 0);
    free(workspace);
}

static bool takes_at_most(const job *j, const rsti_program *program, int64_t limit) {
    if (program->params->workspace_bytes <= (uint64_t)limit)
        return true;
    print_error("%s takes %" PRIu64 " bytes, over %" PRId64 "\n", words_for(j),
                program->params->workspace_bytes, limit);
    return false;
}

static bool is_bounded(const job *j) {
    rsti_program program = lower(j, true, 0);
    bool bounded =
        takes_at_most(j, &program, bytes_of(j) / 20 > FREE_BYTES ? bytes_of(j) / 20 : FREE_BYTES);
    rsti_program_free(&program);
    return bounded;
}

/* Gives whether it kept to the budget. */
static bool check_values(random_state *random, const job *j) {
    size_t bytes = (size_t)bytes_of(j);
    char *x = malloc(bytes), *wanted = malloc(bytes);
    int64_t *b = malloc((size_t)j->shape[0] * sizeof *b);
    random_bytes(random, x, bytes);
    for (int64_t k = 0; k < j->shape[0]; k++)
        b[k] = random_below(random, j->shape[0]);
    rsti_program apart = lower(j, false, 0), in_place = lower(j, true, bytes / BUDGET_SHARE);
    run(&apart, x, (char *)b, wanted, j);
    run(&in_place, x, (char *)b, x, j);
    if (memcmp(x, wanted, bytes) != 0)
        fail_msg("%s is wrong in place", words_for(j));
    bool kept = in_place.params->workspace_bytes <= bytes / BUDGET_SHARE;
    rsti_program_free(&apart);
    rsti_program_free(&in_place);
    free(x);
    free(wanted);
    free(b);
    return kept;
}

/* About `elements` in all, on axes of very different lengths. */
static void draw_shape(random_state *random, job *j, int rank, int64_t elements) {
    static const int64_t sizes[] = {1, 2, 4, 4, 8, 8};
    int64_t order[MOST_RANK];
    *j = (job){.dtype = RST_DTYPE(RST_KIND_UINT, RANDOM_ITEM(random, sizes)), .rank = rank};
    random_permutation(random, rank, order);
    for (int d = 0; d < rank; d++) {
        int bits = (64 - __builtin_clzll((uint64_t)elements)) / (rank - d);
        int64_t length = random_between(random, 2, 2 + (2 << random_between(random, 0, bits)));
        j->shape[order[d]] = d + 1 < rank || elements < 2 ? length : elements;
        elements = elements / length + 1;
    }
}

static void append_list(job *j, int count, const int64_t *items, const char *end) {
    for (int k = 0; k < count; k++)
        (void)snprintf(j->text + strlen(j->text), 32, "%" PRId64 ",%s", items[k],
                       k + 1 < count ? "" : end);
}

static void draw_permutation(random_state *random, job *j, int64_t elements) {
    int64_t axes[MOST_RANK];
    draw_shape(random, j, (int)random_between(random, 2, MOST_RANK), elements);
    if (random_one_in(random, 4))
        j->dtype = RST_DTYPE(RST_KIND_OPAQUE, random_between(random, 3, 12));
    random_permutation(random, j->rank, axes);
    strcpy(j->text, random_one_in(random, 4) ? "x[::-1].transpose(" : "x.transpose(");
    j->manner = random_one_in(random, 2) ? ALIAS : SAME_ADDRESS;
    append_list(j, j->rank, axes, j->manner == ALIAS ? ").reshape(x.shape)" : ")");
}

static void draw_roll(random_state *random, job *j, int64_t elements) {
    int64_t shifts[MOST_RANK];
    draw_shape(random, j, (int)random_between(random, 1, 3), elements);
    for (int d = 0; d < j->rank; d++)
        shifts[d] = random_one_in(random, 3)
                        ? j->shape[d] / random_between(random, 1, 4) + random_between(random, -2, 2)
                        : random_below(random, j->shape[d]);
    strcpy(j->text, "roll(x, (");
    append_list(j, j->rank, shifts, "), (");
    append_list(j, j->rank, (int64_t[]){0, 1, 2}, "))");
}

static void draw_flip_or_shift(random_state *random, job *j, int64_t elements) {
    static const char *const texts[] = {"x[::-1]",
                                        "flip(x)",
                                        "x[..., ::-1]",
                                        "fftshift(x)",
                                        "ifftshift(x, 0)",
                                        "roll(x, x.size // 3 + 1)",
                                        "concatenate([x[len(x) // 3:], x[:len(x) // 3]])",
                                        "at(x)[1:].set(x[:-1])",
                                        "at(x)[..., :-1].add(x[..., 1:])",
                                        "at(x)[len(x) // 3:].set(x[:len(x) - len(x) // 3])",
                                        "x - roll(x, 1, -1)",
                                        "x + x[::-1]"};
    draw_shape(random, j, (int)random_between(random, 1, 4), elements);
    strcpy(j->text, RANDOM_ITEM(random, texts));
    j->manner = random_one_in(random, 2) ? ALIAS : SAME_ADDRESS;
}

static void draw_square(random_state *random, job *j, int64_t elements) {
    static const char *const texts[] = {"x.mT", "(x + x.mT) >> 1", "rot90(x, 1, (1, 2))",
                                        "at(x)[...].max(x.mT)", "x - x.mT[:, ::-1]"};
    draw_shape(random, j, 3, 8);
    j->shape[0] = random_one_in(random, 2) ? 1 : random_between(random, 2, 40);
    while (j->shape[0] * j->shape[1] * j->shape[1] < elements)
        j->shape[1] += random_between(random, 1, 9);
    j->shape[2] = j->shape[1];
    strcpy(j->text, RANDOM_ITEM(random, texts));
}

static void draw_gather(random_state *random, job *j, int64_t elements) {
    draw_shape(random, j, (int)random_between(random, 2, 4), elements);
    if (bytes_of(j) / j->shape[0] < 32 * RST_DTYPE_SIZE(j->dtype)) {
        j->shape[0] = j->shape[0] / 32 + 1;
        j->shape[1] *= 32;
    }
    strcpy(j->text, random_one_in(random, 3) ? "at(x)[b].set(x[::-1])" : "x[b]");
}

typedef void draw_function(random_state *random, job *j, int64_t elements);

static void check_kind(draw_function *draw) {
    const char *more = getenv("RESTRIDE_TEST_ROUNDS");
    int rounds = more ? (int)strtol(more, NULL, 10) : 16, kept = 0;
    bool bounded = true;
    random_state random = {16};
    job j;
    for (int k = 0; k < rounds; k++) {
        draw(&random, &j, random_between(&random, 1, 8) << random_between(&random, 22, 27));
        bounded &= is_bounded(&j);
        draw(&random, &j, random_between(&random, 20000, 50000));
        kept += check_values(&random, &j);
    }
    assert_true(bounded);
    /* A few bands of so small an array are mostly rounding. */
    assert_in_range(kept, rounds * 3 / 4, rounds);
}

#define KIND(name, draw)                                                                           \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        check_kind(draw);                                                                          \
    }

KIND(any_permutation_is_bounded, draw_permutation)
KIND(any_roll_is_bounded, draw_roll)
KIND(flips_and_shifts_are_bounded, draw_flip_or_shift)
KIND(work_with_the_own_transpose_is_bounded, draw_square)
KIND(a_gather_of_rows_onto_itself_is_bounded, draw_gather)

static void prime_and_thin_sides_are_bounded(void **state) {
    (void)state;
    static const job jobs[] = {{"x.T", RST_F32, 2, {20000003, 3}, SAME_ADDRESS},
                               {"x.T", RST_F32, 2, {3, 20000003}, SAME_ADDRESS},
                               {"x.T", RST_F64, 2, {15013, 20807}, SAME_ADDRESS},
                               {"x.T", RST_U8, 2, {1009, 100003}, SAME_ADDRESS},
                               {"x.T * 2", RST_F64, 2, {4999, 6247}, SAME_ADDRESS},
                               {"x.T", RST_F64, 4, {31, 97, 89, 29}, SAME_ADDRESS},
                               {"x.T", RST_F64, 5, {31, 61, 5, 59, 29}, SAME_ADDRESS},
                               {"x.T", RST_C128, 6, {13, 17, 19, 23, 11, 7}, SAME_ADDRESS}};
    bool bounded = true;
    for (size_t k = 0; k < COUNT_OF(jobs); k++)
        bounded &= is_bounded(&jobs[k]);
    assert_true(bounded);
}

static void work_that_touches_little_moves_little(void **state) {
    (void)state;
    static const char *const texts[] = {"at(x.T)[b[:2]].set(0).T",
                                        "at(x.reshape(-1))[b].set(0).reshape(x.shape)",
                                        "at(at(x.T)[b[0]].set(0).T[::-1])[3].add(1)[::-1]",
                                        "at(x)[:, 0].set(x[:, 1])", "at(x)[0].set(x[:, 1])"};
    for (size_t k = 0; k < 2 * COUNT_OF(texts); k++) {
        job j = {"", RST_U32, 2, {100000, 100000}, k % 2 ? ALIAS : SAME_ADDRESS};
        strcpy(j.text, texts[k / 2]);
        rsti_program program = lower(&j, true, 0);
        assert_in_range(program.moved_bytes, 1, 16 * j.shape[0]);
        assert_true(takes_at_most(&j, &program, 4 * j.shape[0]));
        rsti_program_free(&program);
        j.shape[0] = j.shape[1] = 30;
        check_values(&(random_state){k}, &j);
    }
}

static void temporaries_share_space_once_they_are_dead(void **state) {
    (void)state;
    enum { LENGTH = 1 << 20 };
    rst_graph *graph = rst_graph_new();
    rst_expr *z = rst_input(graph, "z", RST_U8, 1, &(int64_t){LENGTH}, NULL);
    for (int k = 0; k < 1000; k++) {
        rst_expr *value = rst_constant(graph, RST_U8, 0, NULL, &(uint8_t){(uint8_t)k});
        z = rst_roll(rst_assign(z, rst_index(z, 0, k), value, RST_OP_SET), 1, &(int64_t){1}, NULL);
    }
    rsti_program program;
    assert_ok(rsti_lower(1, &(rst_output){.expr = z}, 0, &program));
    assert_int_equal(program.temporary_bytes, 2 * LENGTH);
    assert_int_equal(program.params->workspace_bytes, 2 * LENGTH);
    assert_int_equal(program.passes, 1001);
    rsti_program_free(&program);
    rst_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_permutation_is_bounded),
        cmocka_unit_test(any_roll_is_bounded),
        cmocka_unit_test(flips_and_shifts_are_bounded),
        cmocka_unit_test(work_with_the_own_transpose_is_bounded),
        cmocka_unit_test(a_gather_of_rows_onto_itself_is_bounded),
        cmocka_unit_test(prime_and_thin_sides_are_bounded),
        cmocka_unit_test(work_that_touches_little_moves_little),
        cmocka_unit_test(temporaries_share_space_once_they_are_dead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
