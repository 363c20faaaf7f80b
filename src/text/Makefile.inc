## What src/text adds to the build.
