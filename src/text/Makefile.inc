## What src/text adds to the build.
core_sources += \
    src/text/arguments.c \
    src/text/arguments.h \
    src/text/arrays.c \
    src/text/axis_functions.c \
    src/text/brackets.c \
    src/text/call.c \
    src/text/copy_functions.c \
    src/text/einops.c \
    src/text/element.c \
    src/text/functions.h \
    src/text/grammar.c \
    src/text/hints.c \
    src/text/index_functions.c \
    src/text/names.c \
    src/text/new_functions.c \
    src/text/number.c \
    src/text/number_functions.c \
    src/text/operators.c \
    src/text/parse.c \
    src/text/parse.h \
    src/text/reader.h \
    src/text/report.c \
    src/text/scalars.c \
    src/text/string.c \
    src/text/tokens.c \
    src/text/values.c
