#!/usr/bin/env bash
# Runs the tests built by clang, under AddressSanitizer and UBSan.
source "$(dirname "$0")/sanitizers.bash"

configure_sanitizers
check_in sanitizers
