## DLPack tensors, as DLPack's own header lays them out.
unit_tests += tests/dlpack/tensors
tests_dlpack_tensors_SOURCES = tests/dlpack/tensors.c
tests_dlpack_tensors_LDADD = $(public_ldadd)
