#!/usr/bin/env bash
# Builds build/gpu-kit, a folder to copy to a GPU node that has nothing but its driver.
#
# Its script `run` checks and measures restride there, and writes one JSON report.
source "$(dirname "$0")/common.bash"

need_packages python3
configure_default
from=$builds/default kit=$builds/gpu-kit
say "Making build/gpu-kit"
quietly "$from/kit.log" make_in default bin/restride plugins/restride-{cpu,level_zero,opencl}.la \
    tests/conformance/suite packaging/kit/record
rm -rf "$kit"
mkdir -p "$kit"/{bin,lib/restride,spare/{libc,c++,level_zero},speed}
cp "$from"/{bin/.libs/restride,packaging/kit/record} "$kit/bin"
cp "$from/tests/conformance/suite" "$kit/bin/conformance"
cp "$from"/plugins/.libs/restride-*.so "$kit/lib/restride"

# The spares are those of which a node's own is better, if it has one.
while read -r name path; do
    case $name in
    libc.so.* | libm.so.* | libresolv.so.*) folder=spare/libc ;;
    libstdc++.so.* | libgcc_s.so.*) folder=spare/c++ ;;
    libze_loader.so.*) folder=spare/level_zero ;;
    *) folder=lib ;;
    esac
    cp --dereference "$path" "$kit/$folder/$name"
done < <(LD_LIBRARY_PATH=$from/.libs ldd "$kit"/bin/* "$kit"/lib/restride/* |
    awk '$2 == "=>" { print $1, $3 }' | sort -u)
# A driver that was built for an older C library asks for these, which must match the kit's.
for name in libpthread.so.0 libdl.so.2 librt.so.1 libutil.so.1; do
    cp --dereference "$(gcc -print-file-name=$name)" "$kit/spare/libc"
done
readelf --program-headers "$kit/bin/record" | sed -n 's/.*interpreter: \(.*\)]/\1/p' >"$kit/spare/loader"
cp --dereference "$(<"$kit/spare/loader")" "$kit/spare/libc"
gcc -dumpmachine >"$kit/spare/triplet"
strip "$kit"/bin/* "$kit"/lib/librestride.* "$kit"/lib/restride/*

install packaging/kit/run.sh "$kit/run"
python3 packaging/kit/list_cases.py bench/{cases,families}.json >"$kit/cases.sh"
cp packaging/kit/time_torch.py bench/{cases,families}.json "$kit"
cp bench/speed/{__init__,cases,peer_torch,spelling}.py "$kit/speed"
say "Copy $kit ($(du -sh "$kit" | cut -f1)) to the node, and start its script \`run\`"
