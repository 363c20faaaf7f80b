/* Random jobs whose inputs and outputs lie anywhere in one block of memory give what they give out
 * of place, and change no other byte. A budget makes these small arrays go in bands and passes. */
#include "base/checked.h"
#include "oracle/interpreter.h"
#include "plan/lower.h"
#include "support/random.h"
#include "support/testing.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_RANK = 4, X = 0, Y, INDICES, FIRST_OUTPUT, MOST_BUFFERS = FIRST_OUTPUT + 2 };

typedef struct array {
    int64_t offset; /* of its first element, in the block */
    int64_t strides[MOST_RANK];
} array;

/* The text reads x and y, which have one shape, and the indices b for their first axis. */
typedef struct job {
    random_state *random;
    char text[1024];
    rst_dtype dtype;
    int rank;
    int64_t shape[MOST_RANK];
    int64_t half_bytes; /* of the block: room for any array */
    size_t n_outputs;
    array arrays[MOST_BUFFERS];
} job;

static __attribute__((format(printf, 2, 3))) void say(job *j, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t used = strlen(j->text);
    (void)vsnprintf(j->text + used, sizeof j->text - used, format, arguments);
    va_end(arguments);
}

static void say_permutation(job *j) {
    int64_t axes[MOST_RANK];
    random_permutation(j->random, j->rank, axes);
    say(j, ".transpose(");
    for (int d = 0; d < j->rank; d++)
        say(j, "%" PRId64 ",", axes[d]);
    say(j, ")");
}

/* A range of one axis. */
static void say_range(job *j, int axis, int64_t count) {
    int64_t first = random_between(j->random, 0, j->shape[axis] - count);
    say(j, "[%.*s%" PRId64 ":%" PRId64 "]", 2 * axis, ":,:,:,", first, first + count);
}

/* Some reordering of one of the arrays, in the shape of x. */
static void say_operand(job *j, const char *names) {
    char name = names[random_below(j->random, (int64_t)strlen(names))];
    int axis = (int)random_below(j->random, j->rank);
    int64_t length = j->shape[axis];
    int64_t shift = random_below(j->random, random_one_in(j->random, 2) ? 4 : length);
    switch (random_below(j->random, 10)) {
    case 0:
        return say(j, "flip(%c, %d)", name, axis);
    case 1:
        return say(j, "roll(%c, %" PRId64 ", %d)", name, shift, axis);
    case 2:
        return say(j, random_one_in(j->random, 2) ? "fftshift(%c)" : "flip(%c)", name);
    case 3:
        return say(j, "%c[b]", name);
    case 4:
        say(j, "broadcast_to(%c", name);
        say_range(j, axis, 1);
        return say(j, ", x.shape)");
    case 5:
    case 6:
    case 7:
        say(j, random_one_in(j->random, 4) ? "%c[::-1]" : "%c", name);
        say_permutation(j);
        return say(j, ".reshape(x.shape)");
    default:
        return say(j, "%c", name);
    }
}

static void say_step(job *j, const char *names) {
    static const char *const methods[] = {"set", "set", "add", "max"};
    int axis = (int)random_below(j->random, j->rank);
    int64_t count = rsti_max(j->shape[axis] - random_below(j->random, j->shape[axis] / 2 + 1), 1);
    int64_t kind = random_below(j->random, 8);
    say(j, "z = ");
    if (kind < 3) {
        say(j, "at(z)");
        if (kind == 0)
            say(j, "[b]");
        else
            say_range(j, axis, count);
        say(j, ".%s(", RANDOM_ITEM(j->random, methods));
    }
    say_operand(j, names);
    if (kind == 1 || kind == 2)
        say_range(j, axis, count);
    if (kind == 3 || kind == 4) {
        say(j, kind == 3 ? " - " : " * 3 ^ ");
        say_operand(j, "xyzw");
    }
    say(j, kind < 3 ? "); " : "; ");
}

static void draw_text(job *j) {
    say(j, "z = x; w = x; ");
    for (int64_t k = random_below(j->random, 3) + !random_one_in(j->random, 4); k > 0; k--) {
        say_step(j, random_one_in(j->random, 4) ? "xyw" : "z");
        say(j, random_one_in(j->random, 3) ? "w = z; " : " ");
    }
    say(j, "z");
    if (random_one_in(j->random, 4))
        say_permutation(j);
    if (j->n_outputs > 1) {
        say(j, ", ");
        say_operand(j, "xyzw");
    }
}

/* Mostly dense and at the start of its half of the block. */
static array draw_array(const job *j, const int64_t *shape, int half) {
    bool is_plain = !random_one_in(j->random, 4);
    int64_t order[MOST_RANK], size = RST_DTYPE_SIZE(j->dtype), stride = size;
    array a = {half * j->half_bytes, {0}};
    random_permutation(j->random, j->rank, order);
    for (int k = j->rank - 1; k >= 0; k--) {
        int d = is_plain ? k : (int)order[k];
        bool is_flipped = !is_plain && random_one_in(j->random, 4);
        a.strides[d] = is_flipped ? -stride : stride;
        a.offset += is_flipped ? stride * (shape[d] - 1) : 0;
        stride *= shape[d];
        stride += k > 0 && !is_plain && random_one_in(j->random, 4) ? size : 0;
    }
    int64_t room = j->half_bytes - stride;
    if (random_one_in(j->random, 4))
        a.offset += random_one_in(j->random, 2) ? random_below(j->random, room / size) * size
                                                : random_below(j->random, 16);
    return a;
}

static void draw_job(job *j, int64_t elements) {
    static const int64_t sizes[] = {1, 2, 4, 8};
    j->dtype = RST_DTYPE(RST_KIND_UINT, RANDOM_ITEM(j->random, sizes));
    j->rank = (int)random_between(j->random, 1, MOST_RANK);
    int64_t count = 1, side = (int64_t)1 << (64 - __builtin_clzll((uint64_t)elements)) / j->rank;
    for (int d = 0; d < j->rank; count *= j->shape[d++])
        j->shape[d] = d > 0 && random_one_in(j->random, 3) ? j->shape[d - 1]
                                                           : random_between(j->random, 3, side + 3);
    j->half_bytes = (2 * count + 16) * RST_DTYPE_SIZE(j->dtype);
    j->n_outputs = 1 + random_one_in(j->random, 4);
    j->arrays[X] = draw_array(j, j->shape, 0);
    j->arrays[Y] = draw_array(j, j->shape, !random_one_in(j->random, 4));
    draw_text(j);
}

static void run(const job *j, const rsti_program *program, char *in, char *out, int64_t *indices) {
    size_t bytes = program->params->workspace_bytes;
    char *params = (char *)program->params, *workspace = malloc(bytes + 1);
    void *slots[RST_SLOT_BUFFERS + MOST_BUFFERS] = {params, workspace};
    interpreter_bounds bounds[COUNT_OF(slots)] = {{params, params + program->params->bytes},
                                                  {workspace, workspace + bytes}};
    for (size_t k = 0; k < FIRST_OUTPUT + j->n_outputs; k++) {
        char *block = k == INDICES ? (char *)indices : k < INDICES ? in : out;
        slots[RST_SLOT_BUFFERS + k] = block + j->arrays[k].offset;
        bounds[RST_SLOT_BUFFERS + k] = (interpreter_bounds){
            block, block + (k == INDICES ? 8 * j->shape[0] : 2 * j->half_bytes)};
    }
    assert_int_equal(interpret(program->params, slots, bounds).check, 0);
    free(workspace);
}

/* Plans the job for inputs and outputs apart, and as they lie. */
static void plan(job *j, rsti_program *apart, rsti_program *together) {
    rst_graph *graph = rst_graph_new();
    rst_expr *inputs[] = {rst_input(graph, "x", j->dtype, j->rank, j->shape, j->arrays[X].strides),
                          rst_input(graph, "y", j->dtype, j->rank, j->shape, j->arrays[Y].strides)};
    rst_input(graph, "b", RST_I64, 1, j->shape, NULL);
    rst_expr *const *exprs;
    assert_ok(rst_parse_all(graph, j->text, &j->n_outputs, &exprs));
    rst_output outputs[2], declared[2];
    rsti_sharing sharing[MOST_BUFFERS] = {
        [Y] = {X, j->arrays[Y].offset - j->arrays[X].offset}, [INDICES] = {INDICES, 0}};
    for (size_t k = 0; k < j->n_outputs; k++) {
        const int64_t *shape = rst_expr_shape(exprs[k]);
        array *a = &j->arrays[FIRST_OUTPUT + k];
        bool is_input = memcmp(shape, j->shape, (size_t)j->rank * sizeof *shape) == 0 &&
                        (j->arrays[k].offset >= j->half_bytes) == k && !random_one_in(j->random, 4);
        *a = is_input ? j->arrays[k] : draw_array(j, shape, (int)k);
        outputs[k] = declared[k] = (rst_output){.expr = exprs[k], .strides = a->strides};
        declared[k].alias = is_input && random_one_in(j->random, 2) ? inputs[k] : NULL;
        sharing[FIRST_OUTPUT + k] = (rsti_sharing){X, a->offset - j->arrays[X].offset};
    }
    uint64_t budget = (uint64_t)(j->half_bytes / random_between(j->random, 4, 30)) + 1;
    rsti_program first;
    assert_ok(rsti_lower(j->n_outputs, outputs, RST_PLAN_ONE_PASS, apart));
    assert_ok(rsti_lower_within(j->n_outputs, declared, 0, budget, &first));
    assert_ok(rsti_lower_sharing(&first, sharing, together));
    rsti_program_free(&first);
    rst_graph_free(graph);
}

/* Gives whether it went in many steps. */
static bool check_job(uint64_t seed) {
    job j = {.random = &(random_state){seed}};
    draw_job(&j, random_between(j.random, 500, 8000));
    rsti_program apart, together;
    plan(&j, &apart, &together);
    size_t bytes = 2 * (size_t)j.half_bytes;
    char *block = malloc(bytes), *wanted = malloc(bytes);
    int64_t *indices = malloc((size_t)j.shape[0] * sizeof *indices);
    random_bytes(j.random, block, bytes);
    for (int64_t k = 0; k < j.shape[0]; k++)
        indices[k] = random_below(j.random, j.shape[0]);
    run(&j, &apart, block, memcpy(wanted, block, bytes), indices);
    run(&j, &together, block, block, indices);
    if (memcmp(block, wanted, bytes) != 0)
        fail_msg("job %" PRIu64 " is wrong in place: %s", seed, j.text);
    bool is_banded = together.n_boxes > apart.n_boxes + 12;
    rsti_program_free(&apart);
    rsti_program_free(&together);
    free(block);
    free(wanted);
    free(indices);
    return is_banded;
}

static void overlapping_jobs_give_what_they_give_apart(void **state) {
    (void)state;
    const char *more = getenv("RESTRIDE_TEST_ROUNDS");
    uint64_t rounds = more ? strtoull(more, NULL, 10) : 1000, banded = 0;
    for (uint64_t seed = 0; seed < rounds; seed++)
        banded += check_job(seed);
    assert_in_range(banded, rounds / 5, rounds);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_jobs_give_what_they_give_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
