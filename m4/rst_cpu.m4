# RST_VECTOR_KERNELS
# Finds which instruction sets the compiler can build the CPU backend's kernels for.
AC_DEFUN([RST_VECTOR_KERNELS], [
AS_CASE([$host_cpu], [x86_64], [RST_COMPILER_FLAG([AVX2_CFLAGS], [-mavx2 -mf16c])])
vector_kernels=none
AS_IF([test -n "$AVX2_CFLAGS"],
    [vector_kernels=AVX2
     AC_DEFINE([RST_HAVE_AVX2], [1], [The AVX2 kernels are built.])],
    [test "$host_cpu" = aarch64],
    [vector_kernels=NEON
     AC_DEFINE([RST_HAVE_NEON], [1], [The NEON kernels are built.])])
AM_CONDITIONAL([HAVE_AVX2], [test "$vector_kernels" = AVX2])
AM_CONDITIONAL([HAVE_NEON], [test "$vector_kernels" = NEON])
AS_IF([test -n "$AVX2_CFLAGS"],
    [RST_COMPILER_FLAG([AVX512_CFLAGS], [-mavx512bw -mavx512dq -mavx512vl -mf16c])
     RST_COMPILER_FLAG([VBMI_CFLAGS], [-mavx512vbmi])])
AS_IF([test -n "$AVX512_CFLAGS" && test -n "$VBMI_CFLAGS"],
    [vector_kernels="AVX2, AVX-512"
     AC_DEFINE([RST_HAVE_AVX512], [1], [The AVX-512 kernels are built.])])
AM_CONDITIONAL([HAVE_AVX512], [test "$vector_kernels" = "AVX2, AVX-512"])
])
