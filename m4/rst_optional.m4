# The parts that a build may have or lack.
#
# A PROBE is shell code that sets rst_found to yes or no. It may read rst_dir, the folder that the
# user gave (or nothing), and may replace rst_missing, the name of what to install.

# RST_OPTIONAL(NAME, WHAT IT BUILDS, WHAT IT NEEDS, PROBE)
# Adds --with-NAME[=DIR], the shell variable have_NAME, the Automake conditional HAVE_NAME and a
# line of the closing summary.
AC_DEFUN([RST_OPTIONAL], [
m4_pushdef([part], m4_translit([$1], [-], [_]))
AC_ARG_WITH([$1],
    [AS_HELP_STRING([--with-$1@<:@=DIR@:>@], [build $2, with the software installed under DIR
        @<:@default: if found@:>@])],
    [rst_wanted=$withval], [rst_wanted=auto])
rst_found=no
rst_missing="$3"
AS_CASE([$rst_wanted], [yes|no|auto], [rst_dir=], [rst_dir=$rst_wanted])
AS_IF([test "$rst_wanted" != no], [$4])
AS_CASE([$rst_found,$rst_wanted],
    [yes,*], [rst_state=yes],
    [no,no], [rst_state="no (--without-$1)"],
    [no,auto], [rst_state="no: needs $rst_missing"],
    [AC_MSG_ERROR([--with-$1 needs $rst_missing${rst_dir:+, looked for under $rst_dir}])])
have_[]part=$rst_found
rst_summary="$rst_summary
  m4_format([%-15s], [$1]) $rst_state"
AM_CONDITIONAL([HAVE_]m4_toupper(part), [test "$rst_found" = yes])
m4_popdef([part])
])

# RST_REQUIRED(WHAT IT NEEDS, PROBE)
AC_DEFUN([RST_REQUIRED], [
rst_dir=
$2
AS_IF([test "$rst_found" = no], [AC_MSG_ERROR([restride needs $1])])
])
