#!/usr/bin/env bash
# Compares the expression language with NumPy, on COUNT random texts and the manual's examples.
source "$(dirname "$0")/common.bash"

need_packages python3-venv
build_default
venv=$builds/language-venv
if ! "$venv/bin/python" -c 'import einops, numpy' 2>/dev/null; then
    say "Installing NumPy and einops in build/language-venv"
    quietly "$builds/language-venv.log" python3 -m venv "$venv"
    quietly "$builds/language-venv.log" "$venv/bin/pip" install 'numpy>=2.3,<3' 'einops>=0.8,<0.9'
fi
RESTRIDE_LIBRARY=$builds/default/.libs/librestride.so \
    "$venv/bin/python" -B tests/language/differential.py "$@"
