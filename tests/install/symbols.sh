#!/usr/bin/env bash
# What the libraries and plugins export and import.
source "$(dirname "$0")/../cli/harness.bash"
libs=${abs_top_builddir:?}/.libs
export LC_ALL=C

# With versions, but without the symbol that stands for a version itself.
exports() {
    need readelf
    readelf -W --dyn-syms "$1" | awk '$1 ~ /[0-9]:/ && $5 != "LOCAL" && $7 ~ /^[0-9]+$/ { print $8 }' |
        sort
}

test_each_library_exports_exactly_its_list() {
    for library in "$libs"/librestride*.so; do
        diff "${abs_top_srcdir:?}/packaging/$(basename "$library" .so).symbols" <(exports "$library")
    done
}

test_every_function_of_the_headers_is_exported() {
    read -ra cc <<<"$CC"
    output=$(exports "$libs/librestride.so")
    mapfile -t names < <("${cc[@]}" -E -P -I"$abs_top_srcdir/include" - <<<'#include <restride/native.h>' |
        grep -oE '\brst_[a-z0-9_]+\(' | tr '(' @)
    [[ ${#names[@]} -gt 50 ]]
    says "${names[@]}"
}

test_the_core_has_a_versioned_soname_and_links_no_backend_library() {
    need readelf
    exits 0 readelf -d "$libs/librestride.so"
    says '[librestride.so.0]'
    equal "$(grep NEEDED <<<"$output" | grep -iE 'hwloc|ffi|ze_loader|opencl|mpi|omp|fortran')" ''
}

test_a_plugin_exports_its_entry_and_imports_nothing_from_the_core() {
    for plugin in "$RESTRIDE_PLUGIN_PATH"/restride-*.so; do
        equal "$(exports "$plugin")" rst_backend_entry
        equal "$(nm -D --undefined-only "$plugin" | grep -E ' rsti?_')" ''
    done
}

test_the_static_library_takes_no_name_that_a_program_may_use() {
    equal "$(nm -g --defined-only "$abs_top_builddir/librestride.a" |
        awk 'NF == 3 && $3 !~ /^(rsti?_|__)/ { print $3 }')" ''
}

run_tests
