## What src/plan adds to the build.
