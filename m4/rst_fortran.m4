# RST_PROBE_FORTRAN_HEADER
# Follows RST_PROBE_FORTRAN. Each Fortran compiler lays out array descriptors in its own way, so the
# C compiler must get that one's ISO_Fortran_binding.h, and not one that it has itself.
AC_DEFUN([RST_PROBE_FORTRAN_HEADER], [
AC_ARG_VAR([FORTRAN_BINDING_H], [the path of the Fortran compiler's ISO_Fortran_binding.h])
AS_IF([test "$rst_found" = yes], [
    AC_MSG_CHECKING([for the ISO_Fortran_binding.h of $FC])
    rst_home=`set -- $FC; readlink -f "$(command -v "$[1]")"`
    rst_home=${rst_home%/*/*}
    for rst_try in "`$FC -print-file-name=include 2>/dev/null`" "$rst_home/include/flang" \
        "$rst_home/opt/compiler/include"; do
        test -z "$FORTRAN_BINDING_H" && test -f "$rst_try/ISO_Fortran_binding.h" &&
            FORTRAN_BINDING_H=$rst_try/ISO_Fortran_binding.h
    done
    AS_IF([test -f "$FORTRAN_BINDING_H"], [AC_MSG_RESULT([$FORTRAN_BINDING_H])],
        [AC_MSG_RESULT([no])
         rst_found=no rst_missing="FORTRAN_BINDING_H, the path of ISO_Fortran_binding.h"])])
])
