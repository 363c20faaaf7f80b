/* The element types of one expression. */
#include "cli/types.h"

#include "cli/failure.h"
#include "cli/lists.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct tagged_type {
    npy_type type;
    char *name;
    npy_fields fields;
    size_t n_members;
    rst_member *members;
} tagged_type;

static int compare_types(const void *a, const void *b) {
    return strcmp(((const npy_type *)a)->descr, ((const npy_type *)b)->descr);
}

static bool enter_fields(type_table *table, tagged_type *entry) {
    if (!npy_type_fields(&entry->type, &entry->fields))
        return false;
    entry->members = calloc(entry->fields.count + 1, sizeof *entry->members);
    if (!entry->members)
        return memory_failure();
    for (size_t k = 0; k < entry->fields.count; k++) {
        const npy_field *field = &entry->fields.items[k];
        if (field->type.item_bytes == 0) /* the library has no such elements */
            continue;
        rst_member *member = &entry->members[entry->n_members++];
        *member = (rst_member){field->name, field->offset, 0, field->rank, field->shape};
        if (!types_enter(table, &field->type, &member->dtype))
            return false;
    }
    return true;
}

bool types_enter(type_table *table, const npy_type *type, rst_dtype *dtype) {
    *dtype = type->dtype;
    if (!type->needs_tag)
        return true;
    npy_type **known = tfind(type, &table->by_descr, compare_types);
    if (known) {
        *dtype = (*known)->dtype;
        return true;
    }
    if (table->count == UINT16_MAX)
        return failure("the inputs have more than %d different dtypes", UINT16_MAX);
    tagged_type *entry = append_new(&table->types, &table->count, sizeof *entry);
    if (!entry || !npy_type_copy(&entry->type, type))
        return false;
    *dtype = entry->type.dtype = (*dtype & ~RST_TAG(UINT16_MAX)) | RST_TAG(table->count);
    entry->name = npy_type_name(type);
    return entry->name && (tsearch(entry, &table->by_descr, compare_types) || memory_failure()) &&
           enter_fields(table, entry);
}

bool types_define(const type_table *table, rst_graph *graph) {
    bool ok = true;
    for (size_t k = 0; ok && k < table->count; k++) {
        const tagged_type *entry = table->types[k];
        ok = succeeded(rst_define_dtype(graph, entry->type.dtype, entry->name, entry->n_members,
                                        entry->members));
    }
    return ok;
}

bool types_find(const type_table *table, rst_dtype dtype, npy_type *type) {
    unsigned tag = RST_DTYPE_TAG(dtype);
    return tag ? npy_type_copy(type, &table->types[tag - 1]->type)
               : npy_type_from_dtype(dtype, type);
}

void types_free(type_table *table) {
    tdestroy(table->by_descr, keep_item);
    for (size_t k = 0; k < table->count; k++) {
        tagged_type *entry = table->types[k];
        npy_fields_free(&entry->fields);
        free(entry->type.descr);
        free(entry->name);
        free(entry->members);
        free(entry);
    }
    free(table->types);
}
