## What src/runtime adds to the build.
