## What bindings use: DLPack tensors, and the plan cache.
restrideinclude_HEADERS += include/restride/cache.h include/restride/dlpack.h
core_sources += src/dlpack/abi.h src/dlpack/array.c src/runtime/plan_cache.c
