/* Builds libffi's types from rst_arg and rst_field, which the core has validated and bounded. */
#include "cpu/launch/signature.h"

#include "cpu/services.h"

static ffi_type *const scalar_types[] = {
    [RST_ARG_I8] = &ffi_type_sint8,        [RST_ARG_U8] = &ffi_type_uint8,
    [RST_ARG_I16] = &ffi_type_sint16,      [RST_ARG_U16] = &ffi_type_uint16,
    [RST_ARG_I32] = &ffi_type_sint32,      [RST_ARG_U32] = &ffi_type_uint32,
    [RST_ARG_I64] = &ffi_type_sint64,      [RST_ARG_U64] = &ffi_type_uint64,
    [RST_ARG_F32] = &ffi_type_float,       [RST_ARG_F64] = &ffi_type_double,
    [RST_ARG_POINTER] = &ffi_type_pointer,
};

static size_t repeats(const rst_field *field) {
    return field->length ? field->length : 1;
}

/* libffi has no arrays: a struct lists each of their elements as a member, and ends with NULL. */
static size_t count_members(size_t n_fields, const rst_field *fields) {
    size_t members = 1;
    for (size_t k = 0; k < n_fields; k++)
        members += repeats(&fields[k]);
    return members;
}

/* The memory that make_type() takes. */
static size_t type_bytes(rst_arg_kind kind, size_t n_fields, const rst_field *fields) {
    if (kind != RST_ARG_STRUCT)
        return 0;
    size_t bytes = sizeof(ffi_type) + count_members(n_fields, fields) * sizeof(ffi_type *);
    for (size_t k = 0; k < n_fields; k++)
        bytes += type_bytes(fields[k].kind, fields[k].n_fields, fields[k].fields);
    return bytes;
}

static void *take(char **memory, size_t bytes) {
    *memory += bytes;
    return *memory - bytes;
}

static ffi_type *make_type(char **memory, rst_arg_kind kind, size_t n_fields,
                           const rst_field *fields) {
    if (kind != RST_ARG_STRUCT)
        return scalar_types[kind];
    ffi_type *type = take(memory, sizeof *type);
    ffi_type **member = take(memory, count_members(n_fields, fields) * sizeof *member);
    *type = (ffi_type){.type = FFI_TYPE_STRUCT, .elements = member};
    for (const rst_field *field = fields; field < fields + n_fields; field++) {
        ffi_type *element = make_type(memory, field->kind, field->n_fields, field->fields);
        for (size_t k = 0; k < repeats(field); k++)
            *member++ = element;
    }
    return type;
}

rst_status rsti_cpu_signature_create(size_t count, const rst_command_arg *args,
                                     rsti_cpu_signature *signature) {
    size_t list_bytes = (count + 2) * sizeof(void *); /* the block, and a struct's second half */
    size_t bytes = 2 * list_bytes;
    for (size_t k = 0; k < count; k++)
        bytes += type_bytes(args[k].arg.kind, args[k].arg.n_fields, args[k].arg.fields);
    char *memory = signature->memory = rsti_cpu_services->allocate(bytes, 1);
    if (!memory)
        return RST_ERROR_MEMORY;

    ffi_type **types = take(&memory, list_bytes);
    signature->values = take(&memory, list_bytes);
    types[0] = &ffi_type_pointer;
    for (size_t k = 0; k < count; k++) {
        const rst_arg *arg = &args[k].arg;
        types[k + 1] = make_type(&memory, arg->kind, arg->n_fields, arg->fields);
        signature->values[k + 1] = (void *)arg->value;
    }
    ffi_status status = ffi_prep_cif(&signature->interface, FFI_DEFAULT_ABI, (unsigned)count + 1,
                                     &ffi_type_void, types);
#ifdef __x86_64__
    if (status == FFI_OK)
        status = rsti_cpu_split_mixed_struct(signature);
#endif
    if (status == FFI_OK)
        return RST_OK;
    rsti_cpu_signature_free(signature);
    return rsti_cpu_services->fail(RST_ERROR_TYPE, "libffi cannot pass this kernel's arguments");
}

void rsti_cpu_signature_free(rsti_cpu_signature *signature) {
    rsti_cpu_services->release(signature->memory);
}
