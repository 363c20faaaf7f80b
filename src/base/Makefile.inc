## Statuses, checked arithmetic, allocation and layouts.
core_sources += \
    src/base/alloc.c \
    src/base/alloc.h \
    src/base/arena.h \
    src/base/checked.h \
    src/base/layout.c \
    src/base/layout.h \
    src/base/status.c \
    src/base/status.h \
    src/base/utf8.h
