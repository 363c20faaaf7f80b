## The loop planner for plain boxes.
cpu_sources += backends/cpu/strided/strided.h
