## What tests/cpu_strided adds to the build.
