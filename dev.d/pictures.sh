#!/usr/bin/env bash
# Draws the manual's pictures again.
source "$(dirname "$0")/common.bash"

build_default
rm -f docs/pictures/*.svg
bash docs/pictures/draw.bash "$builds/default/bin/restride" docs/pictures
