/* Short lists of integers, passed by value. */
#include "oracle/evaluate.h"

#include <assert.h>

tuple tuple_of(int count, int64_t value) {
    tuple items = EMPTY_TUPLE;
    while (items.count < count)
        tuple_append(&items, value);
    return items;
}

tuple tuple_range(int count) {
    tuple items = EMPTY_TUPLE;
    while (items.count < count)
        tuple_append(&items, items.count);
    return items;
}

void tuple_append(tuple *items, int64_t value) {
    assert(items->count < RST_MAX_RANK);
    items->at[items->count++] = value;
}

tuple tuple_splice(tuple items, int start, int stop, tuple middle) {
    tuple result = items;
    result.count = start;
    for (int d = 0; d < middle.count; d++)
        tuple_append(&result, middle.at[d]);
    for (int d = stop; d < items.count; d++)
        tuple_append(&result, items.at[d]);
    return result;
}

int64_t tuple_product(tuple items) {
    int64_t product = 1;
    for (int d = 0; d < items.count; d++)
        product *= items.at[d];
    return product;
}

bool tuple_equal(tuple a, tuple b) {
    return a.count == b.count && memcmp(a.at, b.at, (size_t)a.count * sizeof *a.at) == 0;
}

tuple tuple_broadcast(tuple a, tuple b) {
    if (a.count < b.count)
        return tuple_broadcast(b, a);
    for (int d = 0; d < b.count; d++)
        if (b.at[d] != 1)
            a.at[a.count - b.count + d] = b.at[d];
    return a;
}

tuple tuple_steps(tuple shape) {
    tuple steps = tuple_of(shape.count, 1);
    for (int d = shape.count - 1; d > 0; d--)
        steps.at[d - 1] = steps.at[d] * shape.at[d];
    return steps;
}

int64_t tuple_dot(const tuple *a, const tuple *b) {
    int64_t sum = 0;
    for (int d = 0; d < a->count; d++)
        sum += a->at[d] * b->at[d];
    return sum;
}

void tuple_advance(tuple *position, const tuple *shape) {
    for (int d = shape->count - 1; d >= 0 && ++position->at[d] == shape->at[d]; d--)
        position->at[d] = 0;
}

const char *tuple_text(oracle_chain *chain, tuple items) {
    if (items.count < 0)
        return "None";
    char text[RST_MAX_RANK * 24] = "";
    int length = 0;
    for (int d = 0; d < items.count; d++)
        length += sprintf(text + length, "%s%" PRId64, d ? ", " : "", items.at[d]);
    return oracle_text(chain, "(%s%s)", text, items.count == 1 ? "," : "");
}

const int *tuple_axes(oracle_chain *chain, tuple axes) {
    if (axes.count < 0)
        return NULL;
    int *list = oracle_alloc(chain, axes.count * (int64_t)sizeof *list);
    for (int d = 0; d < axes.count; d++)
        list[d] = (int)axes.at[d];
    return list;
}
