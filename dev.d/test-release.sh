#!/usr/bin/env bash
# Runs `make distcheck`, then installs the tarball as a site's administrator would.
source "$(dirname "$0")/common.bash"

need_packages git environment-modules
build_default
rm -f "$builds"/default/restride-*.tar.gz
say "make distcheck"
# The other builds have the optimiser, the debugger's tables and the warnings. This one is in a
# folder of its own, so it need not take make_in's turn. They run the tests too, and
# release.sh sees that the tarball has them all, so one is enough here.
quietly "$builds/default/distcheck.log" make -s -C "$builds/default" -j "$(nproc)" distcheck \
    DISTCHECK_CONFIGURE_FLAGS='CFLAGS=-O0 --without-cmocka' TESTS=tests/cli/run.sh
bash tests/install/release.sh "$builds"/default/restride-*.tar.gz
