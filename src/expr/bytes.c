/* Index operations on the bytes of elements: views as another dtype, members, and complex parts. */
#include "expr/build.h"

#include "base/checked.h"
#include "base/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct definition {
    rsti_entry entry;
    rst_dtype dtype;
    const char *name;
    size_t n_members;
    rst_member members[];
} definition;

static const definition *find_definition(const rst_graph *graph, rst_dtype dtype) {
    const rsti_entry *entry = rsti_table_bucket(&graph->tables->dtypes, rsti_hash_word(0, dtype));
    while (entry && ((const definition *)entry)->dtype != dtype)
        entry = entry->next;
    return (const definition *)entry;
}

rsti_words rsti_type_words(const rst_graph *graph, rst_dtype dtype) {
    const definition *found = find_definition(graph, dtype);
    if (!found || !found->name)
        return rsti_dtype_words(dtype);
    rsti_words words;
    size_t length = strlen(found->name), kept = length;
    if (length >= sizeof words.text)
        for (kept = sizeof words.text - sizeof "..."; kept && (found->name[kept] & 0xc0) == 0x80;)
            kept--;
    (void)snprintf(words.text, sizeof words.text, "%.*s%s", (int)kept, found->name,
                   kept < length ? "..." : "");
    return words;
}

static rst_status check_member(const rst_member *member, rst_dtype record) {
    if (!member->name)
        return rsti_fail(RST_ERROR_VALUE, "define_dtype: a member's name is NULL");
    rst_status status = rsti_check_dtype("define_dtype", member->dtype);
    if (status || (status = rsti_check_shape("define_dtype", member->rank, member->shape)))
        return status;
    int64_t count, size = RST_DTYPE_SIZE(member->dtype);
    if (member->offset < 0 || !rsti_count(member->rank, member->shape, size, &count) ||
        count * size > RST_DTYPE_SIZE(record) - member->offset)
        return rsti_fail(RST_ERROR_VALUE,
                         "define_dtype: the member '%.80s' leaves its record of %" PRId64 " bytes",
                         member->name, RST_DTYPE_SIZE(record));
    return RST_OK;
}

static const char *copy_name(rst_graph *graph, const char *name) {
    return rsti_arena_copy(&graph->arena, name, strlen(name) + 1, 1);
}

static bool add_definition(rst_graph *graph, rst_dtype dtype, const char *name, size_t n_members,
                           const rst_member *members) {
    definition *made =
        rsti_arena_take(&graph->arena, 1, sizeof *made + n_members * sizeof *members);
    if (!made)
        return false;
    *made = (definition){{NULL, rsti_hash_word(0, dtype)}, dtype, NULL, n_members};
    if (name && !(made->name = copy_name(graph, name)))
        return false;
    for (size_t k = 0; k < n_members; k++) {
        rst_member *member = &made->members[k];
        *member = members[k];
        member->name = copy_name(graph, member->name);
        member->shape = rsti_arena_copy(&graph->arena, member->shape, (size_t)member->rank,
                                        sizeof *member->shape);
        if (!member->name || !member->shape)
            return false;
    }
    return rsti_table_insert(&graph->tables->dtypes, &graph->arena, &made->entry);
}

rst_status rst_define_dtype(rst_graph *graph, rst_dtype dtype, const char *name, size_t n_members,
                            const rst_member *members) {
    if (!graph)
        return rst_expr_status(NULL);
    rst_status status = rsti_check_dtype("define_dtype", dtype);
    if (status == RST_OK)
        status = rsti_check_list("define_dtype", "members", (int64_t)n_members, members);
    for (size_t k = 0; k < n_members && status == RST_OK; k++)
        status = check_member(&members[k], dtype);
    if (status != RST_OK || find_definition(graph, dtype))
        return status;
    if (add_definition(graph, dtype, name, n_members, members))
        return RST_OK;
    return rst_expr_status(rsti_exhausted(graph));
}

static rst_expr *part_of(const char *operation, rst_expr *x, const rst_member *member) {
    if (rsti_failed(x))
        return x;
    int rank = x->rank + member->rank;
    if (rsti_check_rank(operation, rank))
        return rsti_carry(x->graph, RST_ERROR_LIMIT);
    int64_t shape[RST_MAX_RANK];
    for (int d = 0; d < rank; d++)
        shape[d] = d < x->rank ? x->shape[d] : member->shape[d - x->rank];
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_PART, x, rank, shape);
    draft.dtype = member->dtype;
    draft.part_offset = member->offset;
    return rsti_add_node(operation, &draft);
}

rst_expr *rst_select_member(rst_expr *x, const char *name) {
    if (rsti_failed(x))
        return x;
    if (!name)
        return rsti_refuse(x, RST_ERROR_VALUE, "field: the name is NULL");
    const definition *found = find_definition(x->graph, x->dtype);
    for (size_t k = 0; found && k < found->n_members; k++)
        if (!strcmp(found->members[k].name, name))
            return part_of("field", x, &found->members[k]);
    if (x->graph->tables->exhausted)
        return NULL;
    return rsti_refuse(x, found && found->n_members ? RST_ERROR_VALUE : RST_ERROR_INDEX,
                       "%s has no field '%.80s'", rsti_type_words(x->graph, x->dtype).text, name);
}

/* `x` with a last axis of `length`, and that many fewer positions on the one before. At the limit
 * of rank, the others are flattened. */
static rst_expr *in_rows(rst_expr *x, int64_t length) {
    if (rsti_failed(x))
        return x;
    if (x->rank == RST_MAX_RANK)
        return rsti_reshaped("view", x, 2, (int64_t[]){x->count / length, length});
    int64_t shape[RST_MAX_RANK];
    memcpy(shape, x->shape, (size_t)x->rank * sizeof *shape);
    shape[x->rank - 1] /= length;
    shape[x->rank] = length;
    return rsti_reshaped("view", x, x->rank + 1, shape);
}

/* Cuts elements into ones of `dtype`, which lengthens the last axis. */
static rst_expr *narrowed(rst_expr *x, rst_dtype dtype) {
    int64_t shape[RST_MAX_RANK];
    int64_t pieces = RST_DTYPE_SIZE(x->dtype) / RST_DTYPE_SIZE(dtype);
    memcpy(shape, x->shape, (size_t)x->rank * sizeof *shape);
    shape[x->rank - 1] *= pieces;
    rst_expr *parts = part_of("view", x->rank == RST_MAX_RANK ? rsti_flattened(x) : x,
                              &(rst_member){.dtype = dtype, .rank = 1, .shape = &pieces});
    return rsti_reshaped("view", parts, x->rank, shape);
}

static rst_expr *widened(rst_expr *x, rst_dtype dtype) {
    if (rsti_failed(x))
        return x;
    int64_t shape[RST_MAX_RANK];
    int64_t pieces = RST_DTYPE_SIZE(dtype) / RST_DTYPE_SIZE(x->dtype);
    memcpy(shape, x->shape, (size_t)x->rank * sizeof *shape);
    shape[x->rank - 1] /= pieces;
    rst_expr *rows = in_rows(x, pieces);
    if (rsti_failed(rows))
        return rows;
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_MERGE, rows, rows->rank - 1, rows->shape);
    draft.dtype = dtype;
    return rsti_reshaped("view", rsti_add_node("view", &draft), x->rank, shape);
}

rst_expr *rst_reinterpret(rst_expr *x, rst_dtype dtype) {
    if (rsti_failed(x) || x->dtype == dtype)
        return x;
    if (rsti_check_dtype("view", dtype))
        return rsti_carry(x->graph, RST_ERROR_TYPE);
    int64_t from = RST_DTYPE_SIZE(x->dtype), to = RST_DTYPE_SIZE(dtype);
    if (from == to)
        return part_of("view", x, &(rst_member){.dtype = dtype});
    if (x->rank == 0 || (to < from ? from : x->shape[x->rank - 1] * from) % to != 0)
        return rsti_refuse(
            x, RST_ERROR_VALUE, "view: %s of %s, of shape %s, does not make whole elements of %s",
            x->rank && to > from ? "the last axis" : "an element",
            rsti_type_words(x->graph, x->dtype).text, rsti_shape_words(x->rank, x->shape).text,
            rsti_type_words(x->graph, dtype).text);
    if (to < from)
        return narrowed(x, dtype);
    int64_t common = (int64_t)rsti_gcd((uint64_t)from, (uint64_t)to);
    return widened(common < from ? narrowed(x, RST_DTYPE(RST_KIND_OPAQUE, common)) : x, dtype);
}

static rst_expr *complex_part(const char *operation, rst_expr *x, int which) {
    int64_t size = RST_DTYPE_SIZE(x->dtype) / 2;
    rst_dtype dtype = RST_DTYPE(RST_KIND_FLOAT, size) | (x->dtype & RST_SWAPPED);
    return part_of(operation, x, &(rst_member){.offset = which * size, .dtype = dtype});
}

rst_expr *rst_real(rst_expr *x) {
    if (rsti_failed(x) || RST_DTYPE_KIND(x->dtype) != RST_KIND_COMPLEX)
        return x;
    rst_expr *part = complex_part("real", x, 0);
    return x->weak ? rsti_weakened(part) : part;
}

/* Zeros that still depend on `x`, so that its indices are checked. */
static rst_expr *zeros_like(rst_expr *x) {
    rst_expr *parts[] = {rsti_broadcast("imag", rsti_fill_value(x, NULL), 1, &x->count),
                         rsti_emptied("imag", x, 1, &(int64_t){0})};
    return rsti_reshaped("imag", rsti_joined("imag", 2, parts, 0), x->rank, x->shape);
}

rst_expr *rst_imag(rst_expr *x) {
    if (rsti_failed(x))
        return x;
    rst_expr *part =
        RST_DTYPE_KIND(x->dtype) == RST_KIND_COMPLEX ? complex_part("imag", x, 1) : zeros_like(x);
    return x->weak ? rsti_weakened(part) : part;
}
