#!/usr/bin/env bash
# Compiles and runs examples/first.c, and every C block with a main() in the README and the docs.
# Each must succeed. If the next block is marked `output`, the program must print just that.
set -euo pipefail
shopt -s nullglob
: "${abs_top_srcdir:?}" "${abs_top_builddir:?}" "${CC:?}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Programs are named after their page and line, such as api.md-12.c.
awk '
    FNR == 1 { kind = ""; program = "" }
    !kind && /^```/ { kind = "`" substr($0, 4); text = ""; line = FNR; next }
    kind && /^```$/ {
        if (kind == "`output" && program)
            printf "%s", text > (program ".expected")
        program = ""
        if (kind == "`c" && text ~ /int main\(/) {
            program = FILENAME "-" line
            sub(/.*\//, "", program)
            printf "%s", text > (program ".c")
        }
        kind = ""
    }
    kind { text = text $0 "\n" }
' "$abs_top_srcdir"/README*.md "$abs_top_srcdir"/docs/*.md
sources=(*.c)
if ((${#sources[@]} == 0)); then
    echo "the docs have no C program" >&2
    exit 1
fi
cp "$abs_top_srcdir/examples/first.c" .

configured() {
    sed -n "s/^$1 = *//p" "$abs_top_builddir/Makefile"
}

for source in first.c "${sources[@]}"; do
    program=${source%.c}
    libraries="-lrestride -lm"
    if grep -q 'mpi\.h>' "$source"; then
        if [[ ! -e $abs_top_builddir/.libs/librestride-mpi.so ]]; then
            echo "skipped $source: this build has no MPI"
            continue
        fi
        libraries="-lrestride-mpi $libraries $(configured MPI_CFLAGS) $(configured MPI_LIBS)"
    fi
    echo "$source"
    # shellcheck disable=SC2086 # lists of words
    $CC -std=c11 -Wall -Wextra -Werror ${CFLAGS-} -I"$abs_top_srcdir/include" "$source" \
        -o "$program" ${LDFLAGS-} -L"$abs_top_builddir/.libs" \
        -Wl,-rpath,"$abs_top_builddir/.libs" $libraries
    if [[ $libraries == *-lrestride-mpi* ]]; then
        # MPI libraries leak by design.
        ASAN_OPTIONS=detect_leaks=0 RESTRIDE_DEVICE=cpu "$abs_top_builddir/tests/with-mpi" 2 \
            "./$program" >"$program.printed"
    else
        RESTRIDE_DEVICE=cpu "./$program" >"$program.printed"
    fi
    if [[ -e $program.expected ]]; then
        diff -u "$program.expected" "$program.printed"
    fi
done
