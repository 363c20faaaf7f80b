## DLPack tensors.
restrideinclude_HEADERS += include/restride/dlpack.h
core_sources += src/dlpack/abi.h src/dlpack/array.c
