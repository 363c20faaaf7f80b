#!/usr/bin/env bash
# Times a 4 GiB transposition in 256 MiB beside cp and NumPy's memmap. It needs 12 GiB of disk.
source "$(dirname "$0")/common.bash"

need_packages time
need_python bench-files 'numpy>=2.3,<3'
build_default
"$python" -B bench/files.py "$builds/default/bin/restride" "$@"
