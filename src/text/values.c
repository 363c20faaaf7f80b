/* Makes the values that hold arrays and lists. */
#include "text/reader.h"

#include <inttypes.h>

rsti_value rsti_array_value(rsti_reader *reader, uint32_t at, rst_expr *x) {
    if (rsti_failed(rsti_adopt(reader, x)))
        return (rsti_value){.at = at};
    return (rsti_value){.kind = RSTI_VALUE_ARRAY, .at = at, .array = x};
}

rsti_value rsti_list_value(rsti_reader *reader, rsti_value_kind kind, uint32_t at,
                           const rsti_value *items, size_t count) {
    rsti_value *copy = reader->syntax_only ? NULL : rsti_scratch(reader, count, sizeof *copy);
    if (!copy)
        return (rsti_value){.at = at};
    size_t nested = 0;
    uint32_t depth = 0;
    for (size_t k = 0; k < count; k++) {
        copy[k] = items[k];
        if (rsti_is_sequence(&items[k])) {
            nested += items[k].list.count + items[k].nested;
            depth = items[k].depth < depth ? depth : items[k].depth + 1;
        }
    }
    if (count + nested > RSTI_MAX_ITEMS || depth > RSTI_MAX_NESTING) {
        rsti_reject(reader, at, RST_ERROR_LIMIT,
                    "a list is above the limit of %d items in all, or of %d levels", RSTI_MAX_ITEMS,
                    RSTI_MAX_NESTING);
        return (rsti_value){.at = at};
    }
    return (rsti_value){
        .kind = kind, .at = at, .nested = nested, .depth = depth, .list = {copy, count}};
}

rsti_value rsti_arrays_value(rsti_reader *reader, uint32_t at, rst_expr *const *arrays,
                             size_t count) {
    rsti_value *items = rsti_scratch(reader, count, sizeof *items);
    if (!items)
        return (rsti_value){.at = at};
    for (size_t k = 0; k < count; k++)
        items[k] = rsti_array_value(reader, at, arrays[k]);
    return (rsti_value){.kind = RSTI_VALUE_LIST, .at = at, .list = {items, count}};
}

rsti_value rsti_integers_value(rsti_reader *reader, uint32_t at, const int64_t *integers,
                               size_t count) {
    rsti_value *items = rsti_scratch(reader, count, sizeof *items);
    if (!items)
        return (rsti_value){.at = at};
    for (size_t k = 0; k < count; k++)
        items[k] = rsti_integer_value(at, integers[k]);
    return (rsti_value){.kind = RSTI_VALUE_TUPLE, .at = at, .list = {items, count}};
}

rsti_value rsti_items_value(rsti_reader *reader, const rsti_value *value) {
    if (value->kind != RSTI_VALUE_ARRAY || !value->array->rank)
        return *value;
    int64_t count = value->array->shape[0];
    if (count > RSTI_MAX_NODES)
        rsti_reject(reader, value->at, RST_ERROR_LIMIT,
                    "%" PRId64 " parts are above the limit of %d", count, RSTI_MAX_NODES);
    rst_expr **parts = rsti_scratch(reader, count, sizeof *parts);
    for (int64_t k = 0; k < count && !reader->failed; k++)
        parts[k] = rsti_adopt(reader, rst_index(value->array, 0, k));
    return rsti_arrays_value(reader, value->at, parts, count);
}
