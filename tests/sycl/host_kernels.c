/* Users' kernels on the CPU: each argument arrives whole, and each item is visited once. */
#include "support/testing.h"

#include <stdatomic.h>

static void run(void (*function)(void), rst_nd_range range, size_t count, const rst_arg *args) {
    rst_device *cpu = NULL;
    rst_queue *queue = NULL;
    rst_kernel *kernel = NULL;
    rst_kernel_source source = {.size = sizeof source, .host = function};
    assert_ok(rst_device_select("cpu", &cpu));
    assert_ok(rst_queue_create(NULL, cpu, NULL, &queue));
    assert_ok(rst_kernel_create(NULL, cpu, &source, &kernel));
    assert_ok(rst_launch(queue, kernel, &range, count, args, 0, NULL, NULL));
    assert_ok(rst_queue_wait(queue));
    rst_kernel_release(kernel);
    rst_queue_release(queue);
}

/* Structs without padding, of each class that calling conventions tell apart. */
/* clang-format off */
typedef struct { int8_t a[3]; } bytes3;
typedef struct { int64_t a; double b; } integer_double;
typedef struct { double a; void *b; } double_pointer;
typedef struct { int32_t a; float b[2]; } integer_floats;
typedef struct { float a; struct { uint16_t a[2]; float b; } b; float c; } nested;
typedef struct { float a[3]; } floats3;
typedef struct { uint32_t a[3]; } integers3;
typedef struct { double a[2]; uint64_t b[3]; } large;

#define FIELD(kind, length) {RST_ARG_##kind, length, 0, NULL}
static const rst_field
    bytes3_fields[] = {FIELD(I8, 3)},
    integer_double_fields[] = {FIELD(I64, 0), FIELD(F64, 0)},
    double_pointer_fields[] = {FIELD(F64, 0), FIELD(POINTER, 0)},
    integer_floats_fields[] = {FIELD(I32, 0), FIELD(F32, 2)},
    inner_fields[] = {FIELD(U16, 2), FIELD(F32, 0)},
    nested_fields[] = {FIELD(F32, 0), {RST_ARG_STRUCT, 0, 2, inner_fields}, FIELD(F32, 0)},
    floats3_fields[] = {FIELD(F32, 3)},
    integers3_fields[] = {FIELD(U32, 3)},
    large_fields[] = {FIELD(F64, 2), FIELD(U64, 3)};
/* clang-format on */

enum { MOST_BYTES = sizeof(large), MOST_ARGS = 20 };

static unsigned char sent[MOST_ARGS][MOST_BYTES], received[MOST_ARGS][MOST_BYTES];
static size_t n_received, sizes[MOST_ARGS];

static void receive(const void *value, size_t bytes) {
    sizes[n_received] = bytes;
    memcpy(received[n_received++], value, bytes);
}

/* `shape` has a letter for each argument: int64, double, float, int8, or the struct. */
static void check_arguments(void (*function)(void), const char *name, const char *shape,
                            size_t n_fields, const rst_field *fields) {
    static const rst_arg_kind kinds[] = {['i'] = RST_ARG_I64,
                                         ['d'] = RST_ARG_F64,
                                         ['f'] = RST_ARG_F32,
                                         ['b'] = RST_ARG_I8,
                                         ['s'] = RST_ARG_STRUCT};
    rst_arg args[MOST_ARGS] = {0};
    size_t count = strlen(shape);
    for (size_t k = 0; k < count; k++) {
        for (size_t i = 0; i < MOST_BYTES; i++)
            sent[k][i] = (unsigned char)(0x81 + (5 * k + i) % 113);
        args[k] = (rst_arg){kinds[(int)shape[k]], sent[k], n_fields, fields};
    }
    n_received = 0;
    run(function, (rst_nd_range){.rank = 1, .global = {1}}, count, args);
    assert_int_equal(n_received, count);
    for (size_t k = 0; k < count; k++)
        if (memcmp(received[k], sent[k], sizes[k]) != 0)
            fail_msg("%s: argument %zu is wrong", name, k);
}

/* Lists of parameters that put the struct on each side of the last register of either kind. */
#define GET(name) receive(&(name), sizeof(name))
#define DECLARE_0
#define DECLARE_3 int64_t i1, int64_t i2, int64_t i3,
#define DECLARE_4 DECLARE_3 int64_t i4,
#define DECLARE_5 DECLARE_4 int64_t i5,
#define DECLARE_NO_DOUBLE
#define DECLARE_1_DOUBLE double d1,
#define DECLARE_7_DOUBLES                                                                          \
    double d1, double d2, double d3, double d4, double d5, double d6, double d7,
#define DECLARE_8_DOUBLES DECLARE_7_DOUBLES double d8,
#define GET_0
#define GET_3 GET(i1), GET(i2), GET(i3),
#define GET_4 GET_3 GET(i4),
#define GET_5 GET_4 GET(i5),
#define GET_NO_DOUBLE
#define GET_1_DOUBLE GET(d1),
#define GET_7_DOUBLES GET(d1), GET(d2), GET(d3), GET(d4), GET(d5), GET(d6), GET(d7),
#define GET_8_DOUBLES GET_7_DOUBLES GET(d8),

#define EACH_LIST(X, type)                                                                         \
    X(type, 0, NO_DOUBLE, "")                                                                      \
    X(type, 3, 1_DOUBLE, "iiid")                                                                   \
    X(type, 4, NO_DOUBLE, "iiii")                                                                  \
    X(type, 4, 1_DOUBLE, "iiiid")                                                                  \
    X(type, 4, 7_DOUBLES, "iiiiddddddd")                                                           \
    X(type, 4, 8_DOUBLES, "iiiidddddddd")                                                          \
    X(type, 5, 1_DOUBLE, "iiiiid")
#define EACH_KERNEL(X)                                                                             \
    EACH_LIST(X, bytes3)                                                                           \
    EACH_LIST(X, integer_double)                                                                   \
    EACH_LIST(X, double_pointer)                                                                   \
    EACH_LIST(X, integer_floats)                                                                   \
    EACH_LIST(X, nested)                                                                           \
    EACH_LIST(X, floats3)                                                                          \
    EACH_LIST(X, integers3)                                                                        \
    EACH_LIST(X, large)

#define DEFINE(type, integers, doubles, shape)                                                     \
    static void type##_##integers##_##doubles(const rst_block *block,                              \
                                              DECLARE_##integers DECLARE_##doubles type first,     \
                                              type second, float f, int8_t b) {                    \
        (void)block;                                                                               \
        GET_##integers GET_##doubles GET(first), GET(second), GET(f), GET(b);                      \
    }
EACH_KERNEL(DEFINE)

#define CHECK(type, integers, doubles, shape)                                                      \
    check_arguments((void (*)(void))type##_##integers##_##doubles, #type " after " shape,          \
                    shape "ssfb", sizeof type##_fields / sizeof(rst_field), type##_fields);

static void structs_and_scalars_arrive_whole_wherever_the_registers_run_out(void **state) {
    (void)state;
    EACH_KERNEL(CHECK)
}

static void visit(const rst_block *block, atomic_int *visits, atomic_int *blocks) {
    for (size_t z = block->begin[2]; z < block->end[2]; z++)
        for (size_t y = block->begin[1]; y < block->end[1]; y++)
            for (size_t x = block->begin[0]; x < block->end[0]; x++)
                visits[x + block->global[0] * (y + block->global[1] * z)]++;
    ++*blocks;
}

static void blocks_cover_a_range_once_and_are_its_groups_if_it_has_any(void **state) {
    (void)state;
    enum { ITEMS = 7 * 15 * 22 };
    const struct {
        rst_nd_range range;
        int groups;
    } cases[] = {{{1, {ITEMS}, {0}}, 0},     {{2, {ITEMS / 3, 3}, {0}}, 0},
                 {{3, {7, 15, 22}, {0}}, 0}, {{3, {ITEMS, 1, 1}, {0}}, 0},
                 {{1, {ITEMS}, {10}}, 231},  {{3, {7, 15, 22}, {7, 5, 2}}, 33}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        atomic_int visits[ITEMS + 1] = {0}, blocks = 0, *pointers[] = {visits, &blocks};
        const rst_arg args[] = {{.kind = RST_ARG_POINTER, .value = &pointers[0]},
                                {.kind = RST_ARG_POINTER, .value = &pointers[1]}};
        run((void (*)(void))visit, cases[c].range, 2, args);
        for (size_t k = 0; k <= ITEMS; k++)
            assert_int_equal(visits[k], k < ITEMS);
        assert_true(cases[c].groups ? blocks == cases[c].groups : blocks < ITEMS / 4);
    }
}

int main(void) {
    setenv("RESTRIDE_NUM_THREADS", "3", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structs_and_scalars_arrive_whole_wherever_the_registers_run_out),
        cmocka_unit_test(blocks_cover_a_range_once_and_are_its_groups_if_it_has_any),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
