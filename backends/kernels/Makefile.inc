## The GPU kernels and their launch geometry, which both GPU plugins link as libgpu.la.
EXTRA_DIST += backends/kernels/launches.h
