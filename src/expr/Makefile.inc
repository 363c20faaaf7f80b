## What src/expr adds to the build.
core_sources += \
    src/expr/arithmetic.c \
    src/expr/assign.c \
    src/expr/build.h \
    src/expr/bytes.c \
    src/expr/convert.c \
    src/expr/dtype.c \
    src/expr/errors.c \
    src/expr/even_join.c \
    src/expr/gather.c \
    src/expr/graph.c \
    src/expr/intern.c \
    src/expr/join.c \
    src/expr/keys.c \
    src/expr/keys.h \
    src/expr/node.h \
    src/expr/oindex.c \
    src/expr/remap.c \
    src/expr/reshape.c \
    src/expr/shift.c \
    src/expr/subscript.c \
    src/expr/table.c \
    src/expr/table.h
