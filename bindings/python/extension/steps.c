/* Building a call's graph, one step after another, through the library's own functions. */
#include "core.h"

#include "base/status.h"
#include "expr/build.h"
#include "text/parse.h"

#include <limits.h>

/* One step, with its operands found. */
typedef struct step {
    rstpy_graph *graph;
    rst_expr *x; /* the first operand */
    rst_expr **operands;
    size_t n_operands;
    const int64_t *integers;
    int64_t count; /* of integers */
    const char *bytes;
    size_t n_bytes;
} step;

static rst_expr *carry(const step *s, rst_status status) {
    return status == RST_OK ? s->x : rsti_carry(s->graph->graph, status);
}

/* An axis that no int can hold is one that no array has. None is RST_FLAT. */
static int axis_of(int64_t axis) {
    return axis == RST_NONE ? RST_FLAT : axis > INT_MAX || axis < -INT_MAX ? INT_MAX : (int)axis;
}

/* Lists longer than any rank are refused before they are read to the end. */
enum { MOST_AXES = 2 * RST_MAX_RANK + 2 };

typedef struct axes {
    int count, items[MOST_AXES];
} axes;

static axes axes_of(const int64_t *integers, int64_t count) {
    axes read = {count < MOST_AXES ? (int)count : MOST_AXES, {0}};
    for (int k = 0; k < read.count; k++)
        read.items[k] = axis_of(integers[k]);
    return read;
}

static rst_expr *do_name(const step *s) {
    return rst_define(s->x, s->bytes);
}

static rst_expr *do_list(const step *s) {
    return carry(s, rst_define_list(s->graph->graph, s->bytes, s->n_operands, s->operands,
                                    (int)s->integers[0]));
}

static rst_expr *do_tuple(const step *s) {
    return rst_weak(rst_constant(s->graph->graph, RST_I64, 1, &s->count, s->integers));
}

static rst_expr *do_text(const step *s) {
    rstpy_graph *graph = s->graph;
    graph->is_text = true;
    rst_status status = rsti_parse_outputs(graph->graph, s->bytes, &graph->n_results,
                                           &graph->results, &graph->is_sequence);
    return status == RST_OK ? graph->results[0] : carry(s, status);
}

/* The integers are the places of the inputs whose gradients are wanted. */
static rst_expr *do_gradient(const step *s) {
    rstpy_graph *graph = s->graph;
    rst_expr **wanted = rsti_arena_take(&graph->graph->arena, (size_t)s->count, sizeof *wanted);
    if (!wanted)
        return NULL;
    if (s->n_operands != graph->n_results)
        return carry(s, rsti_fail(RST_ERROR_VALUE, "each result needs one gradient"));
    for (int64_t k = 0; k < s->count; k++)
        wanted[k] = graph->inputs[s->integers[k]];
    return carry(s, rstpy_differentiate(graph, s->operands, (size_t)s->count, wanted));
}

static rst_expr *do_stack(const step *s) {
    return rst_stack(s->n_operands, s->operands, axis_of(s->integers[0]));
}

static rst_expr *do_concatenate(const step *s) {
    return rst_concatenate(s->n_operands, s->operands, axis_of(s->integers[0]));
}

/* The bytes are the pattern, then a name for each integer, with zeros between them. */
static rst_expr *do_rearrange(const step *s) {
    const char *names[MOST_AXES], *name = s->bytes;
    int count = s->count < MOST_AXES ? (int)s->count : MOST_AXES;
    for (int k = 0; k < count; k++)
        name = names[k] = name + strlen(name) + 1;
    return rst_rearrange(s->x, s->bytes, count, names, s->integers);
}

/* The dtype, then the shape. */
static rst_expr *do_constant(const step *s) {
    return rst_constant(s->graph->graph, (rst_dtype)s->integers[0], (int)s->count - 1,
                        s->integers + 1, s->bytes);
}

/* Four integers for each key: its kind, start, stop and step. */
static rst_expr *subscript(rst_expr *x, rst_expr **indices, const int64_t *integers,
                           int64_t count) {
    rst_key keys[MOST_AXES];
    int n_keys = 0;
    for (; n_keys < count / 4 && n_keys < MOST_AXES; n_keys++, integers += 4) {
        rst_key_kind kind = (rst_key_kind)integers[0];
        keys[n_keys] =
            (rst_key){kind,        integers[1], integers[2],
                      integers[3], 0,           kind == RST_KEY_ARRAY ? *indices++ : NULL};
    }
    return rst_subscript(x, n_keys, keys);
}

static rst_expr *do_subscript(const step *s) {
    return subscript(s->x, s->operands + 1, s->integers, s->count);
}

/* The values come before the indices, and the op before the keys. */
static rst_expr *do_assign(const step *s) {
    rst_expr *view = subscript(s->x, s->operands + 2, s->integers + 1, s->count - 1);
    return rst_assign(s->x, view, s->operands[1], (rst_op)s->integers[0]);
}

static rst_expr *do_permute(const step *s) {
    axes read = axes_of(s->integers, s->count);
    return rst_permute(s->x, read.count, read.items);
}

static rst_expr *do_squeeze(const step *s) {
    axes read = axes_of(s->integers, s->count);
    return rst_squeeze(s->x, read.count, read.items);
}

static rst_expr *do_flip(const step *s) {
    axes read = axes_of(s->integers, s->count);
    return rst_flip(s->x, read.count, read.items);
}

static rst_expr *do_reshape(const step *s) {
    return rst_reshape_order(s->x, (int)s->count - 1, s->integers + 1, (rst_order)s->integers[0]);
}

static rst_expr *do_broadcast(const step *s) {
    return rst_broadcast(s->x, (int)s->count, s->integers);
}

static rst_expr *do_rot90(const step *s) {
    return rst_rot90(s->x, s->integers[0], axis_of(s->integers[1]), axis_of(s->integers[2]));
}

static rst_expr *do_diagonal(const step *s) {
    return rst_diagonal(s->x, s->integers[0], axis_of(s->integers[1]), axis_of(s->integers[2]));
}

/* This and the next have a number for each axis, then the axes. */
static rst_expr *do_windows(const step *s) {
    axes read = axes_of(s->integers + s->count / 2, s->count / 2);
    return rst_windows(s->x, read.count, s->integers, read.items);
}

static rst_expr *do_roll(const step *s) {
    axes read = axes_of(s->integers + s->count / 2, s->count / 2);
    return rst_roll(s->x, read.count, s->integers, read.items);
}

static rst_expr *do_tile(const step *s) {
    return rst_tile(s->x, (int)s->count, s->integers);
}

static rst_expr *do_repeat(const step *s) {
    return rst_repeat(s->x, axis_of(s->integers[0]), s->count - 1, s->integers + 1);
}

/* The mode, the widths before, and those after. Any bytes are the fill value, here and below. */
static rst_expr *do_pad(const step *s) {
    return rst_pad(s->x, s->integers + 1, s->integers + 1 + s->count / 2,
                   (rst_pad_mode)s->integers[0], s->n_bytes ? s->bytes : NULL);
}

static rst_expr *do_take(const step *s) {
    return rst_take(s->x, s->operands[1], axis_of(s->integers[0]), (rst_mode)s->integers[1],
                    s->n_bytes ? s->bytes : NULL);
}

static rst_expr *do_take_along_axis(const step *s) {
    return rst_take_along_axis(s->x, s->operands[1], axis_of(s->integers[0]));
}

static rst_expr *do_cast(const step *s) {
    return rst_cast(s->x, (rst_dtype)s->integers[0]);
}

/* A dtype with a tag holds only in this process, so an empty array of it is given instead. */
static rst_expr *do_reinterpret(const step *s) {
    return rst_reinterpret(s->x,
                           s->count ? (rst_dtype)s->integers[0] : rst_expr_dtype(s->operands[1]));
}

static rst_expr *do_member(const step *s) {
    return rst_select_member(s->x, s->bytes);
}

static rst_expr *do_real(const step *s) {
    return rst_real(s->x);
}

static rst_expr *do_imag(const step *s) {
    return rst_imag(s->x);
}

static rst_expr *do_unary(const step *s) {
    return rst_unary((rst_unary_op)s->integers[0], s->x);
}

static rst_expr *do_binary(const step *s) {
    return rst_binary((rst_binary_op)s->integers[0], s->x, s->operands[1]);
}

static rst_expr *do_where(const step *s) {
    return rst_where(s->x, s->operands[1], s->operands[2]);
}

static const struct {
    const char *name;
    rst_expr *(*build)(const step *s);
} operations[] = {
    [RSTPY_NAME] = {"name", do_name},
    [RSTPY_LIST] = {"list", do_list},
    [RSTPY_TUPLE] = {"tuple", do_tuple},
    [RSTPY_TEXT] = {"text", do_text},
    [RSTPY_GRADIENT] = {"gradient", do_gradient},
    [RSTPY_STACK] = {"stack", do_stack},
    [RSTPY_REARRANGE] = {"rearrange", do_rearrange},
    {"concatenate", do_concatenate},
    {"constant", do_constant},
    {"subscript", do_subscript},
    {"assign", do_assign},
    {"permute", do_permute},
    {"squeeze", do_squeeze},
    {"flip", do_flip},
    {"reshape", do_reshape},
    {"broadcast", do_broadcast},
    {"rot90", do_rot90},
    {"diagonal", do_diagonal},
    {"windows", do_windows},
    {"roll", do_roll},
    {"tile", do_tile},
    {"repeat", do_repeat},
    {"pad", do_pad},
    {"take", do_take},
    {"take_along_axis", do_take_along_axis},
    {"cast", do_cast},
    {"reinterpret", do_reinterpret},
    {"member", do_member},
    {"real", do_real},
    {"imag", do_imag},
    [RSTPY_UNARY] = {"unary", do_unary},
    {"binary", do_binary},
    {"where", do_where},
};

PyObject *rstpy_operation_names(void) {
    PyObject *names = PyTuple_New(sizeof operations / sizeof *operations);
    for (Py_ssize_t k = 0; names && k < PyTuple_Size(names); k++) {
        PyObject *name = PyUnicode_FromString(operations[k].name);
        if (!name || PyTuple_SetItem(names, k, name) < 0)
            Py_CLEAR(names);
    }
    return names;
}

rst_expr *rstpy_take_step(rstpy_graph *graph, const int64_t *words) {
    size_t n_operands = (size_t)words[RSTPY_N_OPERANDS];
    const int64_t *places = words + RSTPY_OPERANDS;
    step s = {
        .graph = graph,
        .operands = rsti_arena_take(&graph->graph->arena, n_operands, sizeof(rst_expr *)),
        .n_operands = n_operands,
        .integers = places + n_operands,
        .count = words[RSTPY_N_INTEGERS],
        .bytes = (const char *)(places + n_operands + words[RSTPY_N_INTEGERS]),
        .n_bytes = (size_t)words[RSTPY_N_BYTES],
    };
    if (!s.operands)
        return NULL;
    for (size_t k = 0; k < n_operands; k++)
        s.operands[k] = places[k] < 0 ? graph->inputs[~places[k]] : graph->values[places[k]];
    s.x = n_operands ? s.operands[0] : NULL;
    return operations[words[RSTPY_OPERATION]].build(&s);
}
