/* A user's argument list, described to libffi. */
#ifndef RESTRIDE_CPU_SIGNATURE_H
#define RESTRIDE_CPU_SIGNATURE_H

#include <ffi.h>
#include <restride/backend.h>

typedef struct rsti_cpu_signature {
    ffi_cif interface;
    void **values; /* the address of each argument; the first, the block's, is left to the caller */
    void *memory;
} rsti_cpu_signature;

/* Describes void f(const rst_block *, args...). The arguments' values must outlast the signature.
 */
rst_status rsti_cpu_signature_create(size_t count, const rst_command_arg *args,
                                     rsti_cpu_signature *signature);
void rsti_cpu_signature_free(rsti_cpu_signature *signature);
/* For x86-64 only. It may add one argument, for which the lists must have room. */
ffi_status rsti_cpu_split_mixed_struct(rsti_cpu_signature *signature);

#endif
