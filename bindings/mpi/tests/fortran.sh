#!/usr/bin/env bash
# Compiles the tests of restride_mpi and its example as a user would, and runs them.
source "${abs_top_srcdir:?}/tests/mpi/common.bash"
build=$PWD
if [[ ! -e librestride-mpi-fortran.a ]]; then
    echo "this build has no Fortran module"
    exit 77
fi
wrapper=$(sed -n 's/^MPICC = *//p' Makefile)
wrapper=${wrapper%/*}/$(basename "$wrapper" | sed 's/mpicc/mpifort/')
[[ -x $wrapper ]] || skip "the tests of restride_mpi need $wrapper"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

for source in bindings/mpi/tests/exchanges examples/mpi_heat; do
    "$wrapper" -O0 -fcheck=bounds -I"$build" "$abs_top_srcdir/$source.f90" -o "${source##*/}" \
        "$build"/librestride{-mpi,}-fortran.a -L"$build/.libs" -lrestride-mpi -lrestride \
        -Wl,-rpath,"$build/.libs"
done
for processes in 1 2 3 4 7; do
    [[ $("$build/tests/with-mpi" "$processes" ./exchanges | tee /dev/stderr) == passed ]]
done
for processes in 1 4; do
    [[ $("$build/tests/with-mpi" "$processes" ./mpi_heat | tee /dev/stderr) == *'line: 36.641' ]]
done
