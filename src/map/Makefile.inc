## Index maps: composition and simplification.
core_sources += \
    src/map/compose.c \
    src/map/compose.h \
    src/map/fold.c \
    src/map/form.c \
    src/map/form.h \
    src/map/lookup.c \
    src/map/stage.c \
    src/map/stage.h
