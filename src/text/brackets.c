/* The value of `owner[key]`. */
#include "text/arguments.h"

#include <inttypes.h>

static rst_key slice_key(rsti_argument argument) {
    int64_t bounds[3];
    argument.name = "a slice's bound";
    for (int k = 0; k < 3; k++) {
        rsti_argument bound = rsti_item_of(argument, &argument.value->list.items[k]);
        bounds[k] = rsti_is_absent(bound) ? RST_NONE : rsti_as_bound(bound);
    }
    return (rst_key){
        .kind = RST_KEY_SLICE, .start = bounds[0], .stop = bounds[1], .step = bounds[2]};
}

static rst_key key_of(rsti_argument argument, rst_status wrong_kind) {
    const rsti_value *value = argument.value;
    if (value->kind == RSTI_VALUE_INTEGER && value->integer >= INT64_MIN &&
        value->integer <= INT64_MAX)
        return (rst_key){.kind = RST_KEY_INDEX, .start = (int64_t)value->integer};
    switch (value->kind) {
    case RSTI_VALUE_NONE:
        return (rst_key){.kind = RST_KEY_NEW_AXIS};
    case RSTI_VALUE_ELLIPSIS:
        return (rst_key){.kind = RST_KEY_ELLIPSIS};
    case RSTI_VALUE_SLICE:
        return slice_key(argument);
    case RSTI_VALUE_SEQ:
        return (rst_key){.kind = RST_KEY_SEQUENCE,
                         .start = (int64_t)value->list.items[0].integer,
                         .step = (int64_t)value->list.items[1].integer,
                         .count = (int64_t)value->list.items[2].integer};
    default:
        return (rst_key){.kind = RST_KEY_ARRAY, .indices = rsti_as_indices(argument, wrong_kind)};
    }
}

static const rst_key *keys_of(rsti_argument argument, rst_status wrong_kind, int *count) {
    const rsti_value *value = argument.value;
    bool many = value->kind == RSTI_VALUE_TUPLE;
    size_t length = many ? value->list.count : 1;
    rst_key *keys = rsti_scratch(argument.reader, length, sizeof *keys);
    *count = keys ? (int)length : 0;
    for (int k = 0; k < *count; k++)
        keys[k] = key_of(rsti_item_of(argument, many ? &value->list.items[k] : value), wrong_kind);
    return keys;
}

static rsti_value subscript(rsti_reader *reader, const rsti_value *owner, const rsti_value *key) {
    if (key->kind == RSTI_VALUE_STRING && strlen(key->text.bytes) == key->text.length)
        return rsti_array_value(reader, owner->at,
                                rst_select_member(owner->array, key->text.bytes));
    int count;
    const rst_key *keys =
        keys_of((rsti_argument){reader, "subscript", "indices", key}, RST_ERROR_INDEX, &count);
    return rsti_array_value(reader, owner->at, rst_subscript(owner->array, count, keys));
}

static rsti_value outer_subscript(rsti_reader *reader, const rsti_value *owner,
                                  const rsti_value *key) {
    const rsti_value *items = owner->list.items;
    rst_expr *x = items[0].array;
    const void *fill = rsti_as_fill((rsti_argument){reader, "oindex", "fill_value", &items[2]}, x);
    int count;
    const rst_key *keys =
        keys_of((rsti_argument){reader, "oindex", "indices", key}, RST_ERROR_TYPE, &count);
    return rsti_array_value(reader, owner->at,
                            rst_oindex(x, count, keys, (rst_mode)items[1].integer, fill));
}

static rsti_value slice_of_sequence(rsti_argument key, const rsti_value *owner) {
    /* The rules for an axis of that length hold for a sequence too. */
    int64_t length = (int64_t)owner->list.count;
    rst_key slice = slice_key(key);
    rsti_remap remap;
    if (!rsti_passes(key.reader,
                     rsti_remap_slice(&remap, &(rst_expr){.shape = &length}, 0, 0, &slice)))
        return *owner;
    rsti_value *items = rsti_scratch(key.reader, remap.shape[0], sizeof *items);
    if (!items)
        return *owner;
    for (int64_t k = 0; k < remap.shape[0]; k++)
        items[k] = owner->list.items[remap.rules[0].offset + k * remap.rules[0].steps[0]];
    return rsti_list_value(key.reader, owner->kind, owner->at, items, remap.shape[0]);
}

static rsti_value item_of_sequence(rsti_argument key, const rsti_value *owner) {
    int64_t length = (int64_t)owner->list.count;
    int64_t index = rsti_as_bound(key);
    if (index >= -length && index < length)
        return owner->list.items[index < 0 ? index + length : index];
    rsti_reject(key.reader, key.value->at, RST_ERROR_INDEX,
                "index %" PRId64 " is outside %s of length %" PRId64, index, rsti_describe(owner),
                length);
    return *owner;
}

void rsti_get_item(rsti_reader *reader, rsti_value *owner, const rsti_value *key) {
    rsti_argument index = {reader, "subscript", "the index of a sequence", key};
    if (owner->kind == RSTI_VALUE_ARRAY) {
        *owner = subscript(reader, owner, key);
    } else if (owner->kind == RSTI_VALUE_OINDEX) {
        *owner = outer_subscript(reader, owner, key);
    } else if (owner->kind == RSTI_VALUE_AT) {
        rsti_value target[2] = {*owner, subscript(reader, owner, key)};
        *owner = rsti_list_value(reader, RSTI_VALUE_TARGET, owner->at, target, 2);
    } else if (!rsti_is_sequence(owner)) {
        rsti_reject(reader, key->at, RST_ERROR_TYPE, "%s takes no subscript", rsti_describe(owner));
    } else if (key->kind == RSTI_VALUE_SLICE) {
        *owner = slice_of_sequence(index, owner);
    } else {
        *owner = item_of_sequence(index, owner);
    }
}
