#!/usr/bin/env bash
# Builds, and runs all the tests of `make check`.
source "$(dirname "$0")/common.bash"

[[ $# == 0 ]] || die "there is no './dev test $1'; './dev help' lists the commands"
build_default
check_in default
