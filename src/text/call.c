/* Finds a function, and matches a call's arguments to its parameters. */
#include "text/functions.h"

static const rsti_function *find_function(const rsti_value *name, unsigned form) {
    const rsti_function *const tables[] = {rsti_axis_functions, rsti_copy_functions,
                                           rsti_index_functions, rsti_number_functions,
                                           rsti_new_functions};
    for (size_t k = 0; k < sizeof tables / sizeof *tables; k++)
        for (const rsti_function *function = tables[k]; function->name; function++)
            if (function->flags & form && rsti_spells(name, function->name))
                return function;
    return NULL;
}

static void reject_function(rsti_reader *reader, const rsti_value *owner, const rsti_value *name) {
    const char *hint = rsti_hint_for(name);
    if (owner && owner->kind == RSTI_VALUE_TORCH)
        rsti_reject(reader, owner->at, RST_ERROR_SYNTAX,
                    "the language has NumPy's names, not PyTorch's%s",
                    *hint ? hint : ": leave out 'torch.'");
    if (find_function(name, RSTI_FUNCTION))
        hint = ", but the function is";
    else if (find_function(name, RSTI_METHOD))
        hint = ", but the method is";
    else if (find_function(name, RSTI_TARGET_METHOD))
        hint = ", except after at(x)[keys]";
    if (owner && owner->kind != RSTI_VALUE_ARRAY)
        rsti_reject(reader, name->at, RST_ERROR_TYPE, "%s has no method '%.*s'",
                    rsti_describe(owner), rsti_shown(name), name->text.bytes);
    rsti_reject(reader, name->at, RST_ERROR_SYNTAX, "the %s '%.*s' is not in the language%s",
                owner ? "method" : "function", rsti_shown(name), name->text.bytes, hint);
}

static void bind_keyword(rsti_call *call, const rsti_value *keyword) {
    const rsti_function *function = call->function;
    for (int k = 0; k < RSTI_MAX_PARAMETERS && function->parameters[k]; k++) {
        if (!rsti_spells(keyword, function->parameters[k]))
            continue;
        if (call->arguments[k].value && function->flags & RSTI_MORE_KEYWORDS)
            return; /* an einops axis may be called a */
        if (call->arguments[k].value)
            rsti_reject(call->reader, keyword->at, RST_ERROR_TYPE, "%s: '%s' is given twice",
                        function->name, function->parameters[k]);
        call->arguments[k].value = keyword + 1;
        return;
    }
    if (!(function->flags & RSTI_MORE_KEYWORDS))
        rsti_reject(call->reader, keyword->at, RST_ERROR_TYPE,
                    "%s: the argument '%.*s' is not in the language%s", function->name,
                    rsti_shown(keyword), keyword->text.bytes, rsti_hint_for(keyword));
}

static void bind_arguments(rsti_call *call, int first, const rsti_value *positional, size_t count) {
    const rsti_function *function = call->function;
    for (size_t k = 0; k < count; k++) {
        if (first + k == RSTI_MAX_PARAMETERS || !function->parameters[first + k]) {
            rsti_reject(call->reader, positional[k].at, RST_ERROR_TYPE,
                        "%s: %zu arguments are too many: it takes %zu", function->name, count, k);
            return;
        }
        call->arguments[first + k].value = &positional[k];
    }
    for (size_t k = 0; k < call->n_keywords; k++)
        bind_keyword(call, &call->keywords[2 * k]);
    for (int k = 0; k < function->n_required; k++)
        if (!call->arguments[k].value)
            rsti_reject(call->reader, call->at, RST_ERROR_TYPE, "%s: the argument '%s' is missing",
                        function->name, function->parameters[k]);
}

static unsigned form_of(const rsti_value *owner) {
    if (!owner)
        return RSTI_FUNCTION;
    if (owner->kind == RSTI_VALUE_TARGET)
        return RSTI_TARGET_METHOD;
    return owner->kind == RSTI_VALUE_ARRAY ? RSTI_METHOD : 0;
}

rsti_value rsti_call_named(rsti_reader *reader, const rsti_value *owner, const rsti_value *name,
                           const rsti_value *arguments, size_t count) {
    if (owner && owner->kind == RSTI_VALUE_NUMPY)
        owner = NULL;
    const rsti_function *function = find_function(name, form_of(owner));
    if (!function) {
        reject_function(reader, owner, name);
        return (rsti_value){0};
    }
    size_t n_positional = 0;
    while (n_positional < count && arguments[n_positional].kind != RSTI_VALUE_NAME)
        n_positional++;
    rsti_call call = {.reader = reader,
                      .function = function,
                      .at = name->at,
                      .keywords = arguments + n_positional,
                      .n_keywords = (count - n_positional) / 2};
    for (int k = 0; k < RSTI_MAX_PARAMETERS; k++)
        call.arguments[k] =
            (rsti_argument){reader, function->name, function->parameters[k], k ? NULL : owner};
    rsti_value tuple = {
        .kind = RSTI_VALUE_TUPLE, .at = name->at, .list = {arguments, n_positional}};
    if (function->flags & RSTI_ALL_IN_ONE ||
        (owner && function->flags & RSTI_SPREAD && n_positional > 1))
        bind_arguments(&call, owner != NULL, &tuple, 1);
    else
        bind_arguments(&call, owner != NULL, arguments, n_positional);
    if (!reader->failed && !(function->flags & RSTI_NO_ARRAY))
        call.x = rsti_as_array(call.arguments[0], 0);
    rst_expr *result = reader->failed ? NULL : function->run(&call);
    return call.result.kind ? call.result : rsti_array_value(reader, name->at, result);
}
