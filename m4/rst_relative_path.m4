# RST_RELATIVE_PATH(VARIABLE, TO, FROM)
# Substitutes the path from one installation folder to another.
AC_DEFUN([RST_RELATIVE_PATH], [
$1=$(
    test "$prefix" = NONE && prefix=$ac_default_prefix
    test "$exec_prefix" = NONE && exec_prefix=$prefix
    rst_to=$2 rst_from=$3
    for rst_level in 1 2 3; do
        eval "rst_to=\"$rst_to\" rst_from=\"$rst_from\""
    done
    realpath --canonicalize-missing --no-symlinks --relative-to="$rst_from/" "$rst_to/"
) || AC_MSG_ERROR([realpath, from GNU coreutils, is needed])
AC_SUBST([$1])
])
