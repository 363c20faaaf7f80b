/* The values of names and attributes. */
#include "text/functions.h"

#include <math.h>
#include <stdio.h>

typedef struct part {
    rsti_entry entry;
    rsti_value name, value;
} part;

static uint64_t hash_of(const rsti_value *name) {
    return rsti_hash_bytes(0, name->text.bytes, name->text.length);
}

static part *find_part(const rsti_reader *reader, const rsti_value *name) {
    if (!reader->parts.n_entries)
        return NULL;
    for (rsti_entry *entry = rsti_table_bucket(&reader->parts, hash_of(name)); entry;
         entry = entry->next) {
        part *found = (part *)entry;
        if (found->name.text.length == name->text.length &&
            !memcmp(found->name.text.bytes, name->text.bytes, name->text.length))
            return found;
    }
    return NULL;
}

void rsti_name_part(rsti_reader *reader, const rsti_value *name, const rsti_value *value) {
    part *named = find_part(reader, name);
    if (named) {
        named->value = *value;
    } else if ((named = rsti_scratch(reader, 1, sizeof *named))) {
        *named = (part){.entry.hash = hash_of(name), .name = *name, .value = *value};
        if (!rsti_table_insert(&reader->parts, &reader->arena, &named->entry))
            rsti_adopt(reader, NULL);
    }
}

static bool is_reserved(const rsti_value *name) {
    static const char *const words[] = {"and", "as", "else",   "for", "if",
                                        "in",  "is", "lambda", "not", "or"};
    for (size_t k = 0; k < sizeof words / sizeof *words; k++)
        if (rsti_spells(name, words[k]))
            return true;
    return false;
}

static void reject_name(rsti_reader *reader, const rsti_value *name) {
    enum { LISTED = 6 };
    const rst_graph *graph = reader->graph;
    char known[LISTED * 32] = "there are no named inputs";
    size_t used = 0;
    for (size_t k = 0, listed = 0; k < graph->n_inputs && listed <= LISTED; k++) {
        const char *input = graph->inputs[k]->array.name;
        if (!input)
            continue;
        used += snprintf(known + used, sizeof known - used, "%s%.20s",
                         listed ? ", " : "the inputs are ", listed < LISTED ? input : "...");
        listed++;
    }
    bool is_ascii = true;
    for (size_t k = 0; k < name->text.length; k++)
        is_ascii &= !(name->text.bytes[k] & 0x80);
    if (is_reserved(name))
        rsti_reject(reader, name->at, RST_ERROR_SYNTAX, "'%.*s' is not in the language",
                    rsti_shown(name), name->text.bytes);
    else
        rsti_reject(reader, name->at, RST_ERROR_VALUE, "unknown name '%.*s'%s: %s",
                    rsti_shown(name), name->text.bytes,
                    is_ascii ? "" : ", which has characters outside ASCII", known);
}

/* The names that may stand alone or after `np.`. */
static bool find_constant(const rsti_value *name, rsti_value *value) {
    static const char *const dtypes[] = {"bool", "int", "uint", "float", "bfloat", "complex"};
    bool is_nan = rsti_spells(name, "nan");
    *value = (rsti_value){.at = name->at};
    if (is_nan || rsti_spells(name, "inf")) {
        value->kind = RSTI_VALUE_REAL;
        value->real = is_nan ? NAN : INFINITY;
        return true;
    }
    /* Short names such as i4 are more likely to be a mistyped input. */
    char word[RST_DTYPE_NAME_SIZE];
    (void)snprintf(word, sizeof word, "%.*s", rsti_shown(name), name->text.bytes);
    for (size_t k = 0; k < sizeof dtypes / sizeof *dtypes; k++)
        if (!strncmp(word, dtypes[k], strlen(dtypes[k])) && !rst_dtype_parse(word, &value->dtype))
            value->kind = RSTI_VALUE_DTYPE;
    return value->kind || rsti_spells(name, "newaxis");
}

/* The number, or the tuple of integers, that a weak constant stands for. */
static rsti_value weak_value(rsti_reader *reader, uint32_t at, const rst_expr *x) {
    const void *data = x->array.data;
    if (x->rank)
        return rsti_integers_value(reader, at, data, x->count);
    if (x->dtype == RST_I64)
        return rsti_integer_value(at, *(const int64_t *)data);
    if (x->dtype == RST_U64)
        return rsti_integer_value(at, *(const uint64_t *)data);
    if (x->dtype == RST_BOOL)
        return (rsti_value){.kind = RSTI_VALUE_BOOL, .at = at, .integer = *(const char *)data != 0};
    const double *parts = data;
    if (x->dtype == RST_F64)
        return (rsti_value){.kind = RSTI_VALUE_REAL, .at = at, .real = parts[0]};
    return (rsti_value){.kind = RSTI_VALUE_COMPLEX, .at = at, .real = parts[0], .imag = parts[1]};
}

/* What the caller gave that name. A list is kept as a part, so that it is made only once. */
static bool find_given(rsti_reader *reader, const rsti_value *name, rsti_value *value) {
    rst_expr *x, *const *items;
    size_t count;
    bool is_tuple;
    if (rsti_find_list(reader->graph, name->text.bytes, name->text.length, &count, &items,
                       &is_tuple))
        *value = rsti_arrays_value(reader, name->at, items, count);
    else if (!rsti_find_name(reader->graph, name->text.bytes, name->text.length, &x))
        return false;
    else if (rsti_is_weak(x) && rsti_is_constant(x))
        *value = weak_value(reader, name->at, x);
    else
        *value = rsti_array_value(reader, name->at, x);
    if (is_tuple && rsti_is_sequence(value))
        value->kind = RSTI_VALUE_TUPLE;
    if (rsti_is_sequence(value))
        rsti_name_part(reader, name, value);
    return true;
}

rsti_value rsti_name_value(rsti_reader *reader, const rsti_value *name) {
    const part *named = find_part(reader, name);
    rsti_value value;
    if (named)
        return named->value;
    if (find_given(reader, name, &value))
        return value;
    if (rsti_spells(name, "np") || rsti_spells(name, "numpy"))
        return (rsti_value){.kind = RSTI_VALUE_NUMPY, .at = name->at};
    if (rsti_spells(name, "torch"))
        return (rsti_value){.kind = RSTI_VALUE_TORCH, .at = name->at};
    if (find_constant(name, &value))
        return value;
    if (reader->graph->tables->exhausted)
        rsti_adopt(reader, NULL);
    reject_name(reader, name);
    return value;
}

static void get_of_module(rsti_reader *reader, rsti_value *module, const rsti_value *name) {
    if (module->kind == RSTI_VALUE_TORCH)
        rsti_reject(reader, module->at, RST_ERROR_SYNTAX,
                    "the language has NumPy's names, not PyTorch's: leave out 'torch.'");
    else if (!rsti_spells(name, "fft") && !rsti_spells(name, "lib") &&
             !rsti_spells(name, "stride_tricks") && !find_constant(name, module))
        rsti_reject(reader, name->at, RST_ERROR_SYNTAX, "'np.%.*s' is not in the language",
                    rsti_shown(name), name->text.bytes);
}

static rsti_value of_array(rsti_reader *reader, rst_expr *x, const rsti_value *name) {
    uint32_t at = name->at;
    if (rsti_spells(name, "T"))
        return rsti_array_value(reader, at, rst_permute(x, 0, NULL));
    if (rsti_spells(name, "mT"))
        return rsti_array_value(reader, at, rsti_swap_axes("mT", x, -2, -1));
    if (rsti_spells(name, "shape"))
        return rsti_integers_value(reader, at, x->shape, x->rank);
    if (rsti_spells(name, "ndim") || rsti_spells(name, "size"))
        return rsti_integer_value(at, rsti_spells(name, "ndim") ? x->rank : x->count);
    if (rsti_spells(name, "dtype"))
        return (rsti_value){.kind = RSTI_VALUE_DTYPE, .at = at, .dtype = x->dtype};
    if (rsti_spells(name, "real") || rsti_spells(name, "imag"))
        return rsti_array_value(reader, at, rsti_spells(name, "real") ? rst_real(x) : rst_imag(x));
    if (rsti_spells(name, "at"))
        return (rsti_value){.kind = RSTI_VALUE_AT, .at = at, .array = x};
    rsti_reject(reader, at, RST_ERROR_SYNTAX,
                "the attribute '%.*s' is not in the language, which has T, mT, shape, ndim, size, "
                "dtype, real, imag and at",
                rsti_shown(name), name->text.bytes);
    return (rsti_value){.at = at};
}

void rsti_get_attribute(rsti_reader *reader, rsti_value *owner, const rsti_value *name) {
    bool is_part = rsti_spells(name, "real") || rsti_spells(name, "imag");
    if (owner->kind == RSTI_VALUE_ARRAY) {
        *owner = of_array(reader, owner->array, name);
    } else if (owner->kind == RSTI_VALUE_NUMPY || owner->kind == RSTI_VALUE_TORCH) {
        get_of_module(reader, owner, name);
    } else if (is_part && rsti_is_whole(owner)) {
        *owner = rsti_integer_value(owner->at, rsti_spells(name, "real") ? owner->integer : 0);
    } else if (is_part && rsti_is_number(owner)) {
        *owner = (rsti_value){.kind = RSTI_VALUE_REAL,
                              .at = owner->at,
                              .real = rsti_spells(name, "real") ? owner->real : owner->imag};
    } else {
        rsti_reject(reader, name->at, RST_ERROR_TYPE, "'%.*s' belongs to an array, not %s",
                    rsti_shown(name), name->text.bytes, rsti_describe(owner));
    }
}
