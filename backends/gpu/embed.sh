#!/bin/sh
# Writes C that holds each file named: main.spv becomes rsti_gpu_main_spv and its _bytes.
set -eu
echo '#include <stddef.h>'
for file; do
    name=rsti_gpu_$(basename "$file" | tr . _)
    echo "_Alignas(4) const unsigned char ${name}[] = {"
    od -A n -v -t u1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo "};"
    echo "const size_t ${name}_bytes = sizeof $name;"
done
