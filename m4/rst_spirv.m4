# The tools that turn OpenCL C into SPIR-V. A release carries the result and needs none of them.

# RST_SPIRV_TOOLS
# Sets SPIRV_CLANG and LLVM_SPIRV to a pair from one LLVM release, since the translator reads only
# its own release's bitcode. Conditionals: HAVE_SPIRV_COMPILER (there is such a pair) and
# HAVE_SPIRV (there is a pair, or the sources carry SPIR-V).
AC_DEFUN([RST_SPIRV_TOOLS], [
AC_ARG_VAR([SPIRV_CLANG], [the clang that compiles OpenCL C])
AC_ARG_VAR([LLVM_SPIRV], [the llvm-spirv of the same LLVM release, or "no"])
spirv_origin="none"
AS_IF([test "$with_level_zero,$with_opencl" != no,no], [
    AC_CHECK_PROGS([LLVM_SPIRV], [m4_for([n], 14, 21, 1, [llvm-spirv-n ])llvm-spirv], [no])
    AS_IF([test "$LLVM_SPIRV" != no], [
        rst_llvm=`$LLVM_SPIRV --version | sed -n 's/.*LLVM version \([[0-9]]*\).*/\1/p'`
        AC_CHECK_PROGS([SPIRV_CLANG], [clang-$rst_llvm clang])])
    AC_CHECK_PROGS([SPIRV_VAL], [spirv-val])
    AC_CHECK_PROGS([OCLOC], [ocloc])
    for rst_file in "$srcdir"/backends/gpu/*.spv; do
        test -f "$rst_file" && spirv_origin="from the release"
    done
    test -n "$SPIRV_CLANG" && spirv_origin="built by $SPIRV_CLANG and $LLVM_SPIRV"])
AM_CONDITIONAL([HAVE_SPIRV_COMPILER], [test -n "$SPIRV_CLANG"])
AM_CONDITIONAL([HAVE_SPIRV], [test "$spirv_origin" != none])
])

# RST_PROBE_SPIRV
# Follows the probe of a GPU plugin's library: the plugin also needs the kernels.
AC_DEFUN([RST_PROBE_SPIRV], [
AS_IF([test "$rst_found,$spirv_origin" = yes,none],
    [rst_found=no
     rst_missing="clang and llvm-spirv of one LLVM release (clang-14, llvm-spirv-14)"])
])
