#!/usr/bin/env bash
# Runs a copy of the GPU kit on PoCL, as on a node that has only a shell and an unregistered driver.
source "$(dirname "$0")/common.bash"

./dev gpu-kit
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
kit="$scratch/a kit"
cp -r "$builds/gpu-kit" "$kit"
(($(du -sb "$kit" | cut -f1) < 40000000)) || die "the kit has 40 MB or more"

mkdir "$scratch"/{layer,tools}
# PoCL links its kernels with ld, which needs one of the libraries that are about to go.
printf '#!/bin/sh\nLD_LIBRARY_PATH="%s/lib" exec %s "$@"\n' "$kit" "$(command -v ld)" >"$scratch/tools/ld"
chmod +x "$scratch/tools/ld"

# In a mount namespace, the sources, the list of drivers and every library that the kit brings,
# but for the C and C++ libraries, are covered up.
on_bare_node() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --map-root-user --mount bash -euc '
        cd "$1" && mount -t tmpfs none "$2" && mount -t tmpfs none /etc/OpenCL
        for library in "$3"/{lib,spare/level_zero}/*.so*; do
            [[ -e layer/${library##*/} ]] || mknod "layer/${library##*/}" c 0 0 # a whiteout
        done
        folder=/usr/lib/$(<"$3/spare/triplet")
        mount -t overlay none -o "lowerdir=$1/layer:$folder" "$folder"
        exec -c /usr/bin/env PATH="$1/tools" HOME="$1" POCL_WORK_GROUP_SPECIALIZATION=0 \
            /bin/sh "$3/run" "${@:4}"
    ' bash "$scratch" "$root" "$kit" "$@"
}

say "A short run"
on_bare_node --report short.json --seconds 3000 --chains 20 --cases 'tiny_t[2a]*'
python3 tests/kit/check_report.py short "$scratch/short.json"

say "With the kit's own C library, on a device that is absent"
! on_bare_node --report absent.json --own-libc --device opencl:9 --cases tiny_t2d ||
    die "the kit reported no failure"
python3 tests/kit/check_report.py absent "$scratch/absent.json"

say "With too little time"
! on_bare_node --report late.json --seconds 10 --chains 1000000 >/dev/null ||
    die "the kit reported no failure"
python3 tests/kit/check_report.py late "$scratch/late.json"
tally 3 0 0
