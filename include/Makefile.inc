## The C API and the plugin ABI. Optional parts install their own headers.
include_HEADERS += include/restride.h
restrideinclude_HEADERS += include/restride/backend.h include/restride/native.h include/restride/numbers.h \
    include/restride/params.h include/restride/positions.h
