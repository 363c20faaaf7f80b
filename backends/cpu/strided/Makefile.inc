## What backends/cpu/strided adds to the build.
