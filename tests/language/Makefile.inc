## What tests/language adds to the build.
