#!/usr/bin/env bash
# Times the Fortran module beside gfortran's intrinsics, on all cores and on one.
source "$(dirname "$0")/common.bash"

# usage: ./dev bench fortran [SECONDS FOR EACH TIMING]
configure_default
build=$builds/default
quietly "$build/make.log" make_in default librestride.la librestride-fortran.a plugins/restride-cpu.la
gfortran -O3 -march=native -I"$build" bindings/fortran/speed.f90 "$build/librestride-fortran.a" \
    -L"$build/.libs" -lrestride -Wl,-rpath,"$build/.libs" -pthread -o "$build/bindings/fortran/speed"

export RESTRIDE_PLUGIN_PATH=$build/plugins/.libs
# The intrinsics allocate temporaries. This keeps them from paying for fresh pages each time.
export GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=$((1 << 40))
say "restride on $(nproc) cores"
"$build/bindings/fortran/speed" "$@"
say "restride on one core, like the intrinsics"
OMP_NUM_THREADS=1 "$build/bindings/fortran/speed" "$@"
