## DLPack tensors, as DLPack's own header lays them out.
unit_tests += tests/dlpack/tensors
tests_dlpack_tensors_SOURCES = tests/dlpack/tensors.c
tests_dlpack_tensors_LDADD = $(public_ldadd)

## The plan cache, and the one-call functions that use it.
unit_tests += tests/dlpack/one_call
tests_dlpack_one_call_SOURCES = tests/dlpack/one_call.c
tests_dlpack_one_call_LDADD = $(public_ldadd)
