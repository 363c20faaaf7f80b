#!/usr/bin/env bash
# Does with a release what a site's administrator would: release.sh TARBALL
source "$(dirname "$0")/../cli/harness.bash"
tarball=$(realpath "$1")
top=$(cd "$(dirname "$0")/../.." && pwd)
version=$(basename "$tarball" .tar.gz | sed 's/.*-//')
unset RESTRIDE_PLUGIN_PATH RESTRIDE_DEVICE

unpack() {
    tar -xf "$tarball" --strip-components=1 --no-same-owner
}

# Fills a folder with the system's commands, less those that a release must do without.
make_bare_path() {
    mkdir "$1"
    find /usr/bin/ -mindepth 1 -maxdepth 1 -regextype posix-extended ! -regex \
        '.*/(auto|aclocal|libtool|m4|perl|python|clang|llvm|spirv|cmake|.*pkg-?conf|.*fortran|f77|f95|mpi).*' \
        -exec ln -s -t "$1" {} +
}

unprivileged() {
    if [[ $EUID == 0 ]]; then
        setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
    else
        "$@"
    fi
}

loads_as_a_module() {
    need modulecmd
    eval "$(MODULEPATH=$1 modulecmd bash load "restride/$version")"
    equal "$(command -v restride)" "$2/bin/restride"
    equal "$(realpath "$(pkg-config --variable=libdir restride)")" "$2/lib64"
    [[ -f ${MANPATH%%:*}/man1/restride.1 ]]
}

# The shell commands under one heading of the manual.
manual_section() {
    code_blocks sh <(sed -n "/^## $1/,/^## /p" "$top/docs/install.md")
}

the_rest_of_the_manual_runs() {
    mkdir user && cd user || return
    cp "$top/tests/install/consumer.c" program.c
    code_blocks cmake "$top/docs/install.md" >CMakeLists.txt
    PREFIX=$1 exits 0 bash -e <<END
module() { eval "\$(modulecmd bash "\$@")"; }
$(manual_section 'What is installed' && manual_section Linking)
./program
./static-program
cmake -B project
cmake --build project
END
    says "$1/lib64/restride/restride-cpu.so" 'from within' 'Built target program'
}

test_the_tarball_has_every_tracked_file() {
    equal "$(comm -23 <(git -C "$top" ls-files -- . ':!.ci' ':!*.gitignore' ':!*.clang-tidy' | sort) \
        <(tar -tf "$tarball" | cut -d/ -f2- | sort))" ''
}

test_a_bare_machine_builds_as_the_manual_says_a_tree_that_works_after_it_is_moved() {
    unpack
    make_bare_path path
    if [[ $EUID == 0 ]]; then
        chmod a+x ..
        chown -R --no-dereference nobody .
    fi
    exits 0 unprivileged env -i "PATH=$PWD/path" PREFIX=/site/restride "DESTDIR=$PWD/stage" \
        CFLAGS='-O0 -frecord-gcc-switches' bash -ec "$(manual_section Building)"
    says 'from the release'

    mkdir elsewhere
    mv stage/site/restride elsewhere/tree
    equal "$(find stage ! -type d)" ''
    tree=$PWD/elsewhere/tree
    find "$tree" -name '*.la' -delete
    [[ -f $tree/lib64/restride/restride-level_zero.so && ! -e $tree/lib ]]
    for binary in lib64/librestride.so lib64/restride/restride-cpu.so bin/restride; do
        exits 0 readelf -p .GCC.command.line "$tree/$binary"
        says -O0
        [[ $output != *-O2* && $output != *-march=native* ]]
    done
    bash "$top/tests/install/consumers.sh" "$tree/bin" "$tree/lib64"

    (loads_as_a_module "$tree/share/modulefiles" "$tree")
    mkdir -p modules/restride
    ln -s "$tree/share/modulefiles/restride/$version" modules/restride/
    (loads_as_a_module "$PWD/modules" "$tree")
    (the_rest_of_the_manual_runs "$tree")
}

test_a_part_that_is_asked_for_and_missing_stops_configure_with_its_package() {
    unpack
    mkdir empty
    for case in level-zero:libze-dev opencl:ocl-icd-opencl-dev mpi:libopenmpi-dev fortran:gfortran \
        cmocka:libcmocka-dev hdf5:libhdf5-dev; do
        exits 1 ./configure --without-fortran "--with-${case%:*}=$PWD/empty"
        says "--with-${case%:*} needs" "${case#*:}"
    done
}

test_a_part_that_is_turned_off_is_not_probed() {
    unpack
    exits 0 ./configure --without-{level-zero,opencl,mpi,fortran,cmocka}
    says 'no (--without-'{level-zero,opencl,mpi,fortran,cmocka}')'
    equal "$(grep '^checking' <<<"$output" | grep -iE 'ze_api|CL/|spirv|\bmpi|fortran|cmocka')" ''
}

test_a_part_is_taken_from_the_folder_that_is_named() {
    unpack
    mkdir -p site/include site/lib64
    cp -r /usr/include/level_zero site/include
    cp "$(cc -print-file-name=libze_loader.so)" site/lib64
    exits 0 ./configure --with-level-zero="$PWD/site" --without-{opencl,mpi,fortran,cmocka}
    exits 0 grep '^LEVEL_ZERO_' Makefile
    says "-I$PWD/site/include" "-L$PWD/site/lib64" "-rpath,$PWD/site/lib64"
}

test_the_manual_and_the_spack_recipe_know_every_optional_part() {
    unpack
    mapfile -t parts < <(./configure --help | sed -n 's/^  --with-\([a-z0-9-]*\)\[=DIR\] *\(build.*\)\?$/\1/p')
    equal "${#parts[@]}" 8
    output=$(cat docs/install.md)
    says "${parts[@]/#/--with-}"
    output=$(tr _ - <packaging/spack/package.py)
    says "${parts[@]}" "version(\"$version\")"
}

run_tests
