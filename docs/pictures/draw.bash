# shellcheck shell=bash
# draw.bash RESTRIDE FOLDER: draws each picture of the README and the manual. A picture's title is
# the command that draws it, with \" for a quote.
set -euo pipefail
top=$(dirname "$0")/../..
sed -nE 's#.*pictures/([a-z]+\.svg) "restride draw (.*)"\)$#-o \1 \2#p' "$top/README.md" "$top"/docs/*.md |
    sed 's/\\"/"/g' | env -C "$2" xargs -L 1 "$1" draw
