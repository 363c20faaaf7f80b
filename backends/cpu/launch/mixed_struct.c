/* Works around libffi on x86-64, where 3.4.4 copies all of a struct into the slot of the register
 * that takes its first half. From the last integer register, that runs over into the first
 * floating-point argument. The ABI passes the halves as it would two scalars, so libffi gets those.
 */
#include "cpu/launch/signature.h"

#include <string.h>

enum { INTEGER_REGISTERS = 6, FLOAT_REGISTERS = 8, HALF = 8 };

/* Bit k is set if half k has an integer or a pointer, and so goes in an integer register. */
static unsigned integer_halves(const ffi_type *type, size_t offset) {
    if (type->type != FFI_TYPE_STRUCT)
        return (unsigned)(type->type != FFI_TYPE_FLOAT && type->type != FFI_TYPE_DOUBLE)
               << offset / HALF;
    unsigned halves = 0;
    for (ffi_type *const *member = type->elements; *member; member++) {
        offset += -offset % (*member)->alignment;
        halves |= integer_halves(*member, offset);
        offset += (*member)->size;
    }
    return halves;
}

/* The argument whose halves go in the last integer register and a floating-point one, or `count`.
 */
static unsigned find_mixed_struct(ffi_type *const *types, unsigned count) {
    int integers = 0, floats = 0;
    for (unsigned k = 0; k < count; k++) {
        if (types[k]->size > 2 * HALF)
            continue;
        unsigned halves = integer_halves(types[k], 0);
        int more_integers = __builtin_popcount(halves);
        int more_floats = (types[k]->size > HALF ? 2 : 1) - more_integers;
        if (integers + more_integers > INTEGER_REGISTERS || floats + more_floats > FLOAT_REGISTERS)
            continue;
        integers += more_integers;
        floats += more_floats;
        if (integers == INTEGER_REGISTERS && halves == 1 && more_floats)
            return k;
    }
    return count;
}

ffi_status rsti_cpu_split_mixed_struct(rsti_cpu_signature *signature) {
    ffi_type **types = signature->interface.arg_types;
    void **values = signature->values;
    unsigned count = signature->interface.nargs, k = find_mixed_struct(types, count);
    if (k == count)
        return FFI_OK;
    memmove(&types[k + 1], &types[k], (count - k) * sizeof *types);
    memmove(&values[k + 1], &values[k], (count - k) * sizeof *values);
    types[k + 1] = types[k]->size == 2 * HALF ? &ffi_type_double : &ffi_type_float;
    values[k + 1] = (char *)values[k] + HALF;
    types[k] = &ffi_type_uint64;
    return ffi_prep_cif(&signature->interface, FFI_DEFAULT_ABI, count + 1, &ffi_type_void, types);
}
