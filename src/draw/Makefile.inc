## Pictures of where the elements go.
restrideinclude_HEADERS += include/restride/draw.h
core_sources += \
    src/draw/cells.c \
    src/draw/draw.c \
    src/draw/picture.h \
    src/draw/sources.c \
    src/draw/svg.c \
    src/draw/terminal.c
