# shellcheck shell=bash
# Makes and reads small .npy files, and runs the command that was built.
source "$(dirname "${BASH_SOURCE[0]}")/harness.bash"
PATH=${abs_top_builddir:?}/bin:$PATH

# save FILE DESCR SHAPE DATA [True]: DATA has printf's escapes; True is Fortran order.
save() {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n%b' \
        "{'descr': $2, 'fortran_order': ${5:-False}, 'shape': $3, }" "$4" >"$1"
}

# holds FILE DESCR SHAPE DATA: the file is, byte for byte, what `save` would write.
holds() {
    save "${scratch:?}/wanted.npy" "${@:2}"
    cmp -s "$1" "$scratch/wanted.npy" || fail "$1 holds: $(od -c "$1")"
}

# only FILE...: the folder has nothing else, hidden files included.
only() {
    equal "$(find . -mindepth 1 -printf '%P\n' | sort)" "$(printf '%s\n' "$@" | sort)"
}
