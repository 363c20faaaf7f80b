#!/usr/bin/env bash
# Compares the expression language with NumPy, on COUNT random texts and the manual's examples.
source "$(dirname "$0")/common.bash"

need_python language 'numpy>=2.3,<3' 'einops>=0.8,<0.9' 'ml_dtypes>=0.5,<0.6'
build_default
RESTRIDE_LIBRARY=$builds/default/.libs/librestride.so \
    "$python" -B tests/language/differential.py "$@"
