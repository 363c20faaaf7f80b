## What include adds to the build.
