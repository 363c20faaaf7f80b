## What src/map adds to the build.
