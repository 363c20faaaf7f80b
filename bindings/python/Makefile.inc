## What bindings/python adds to the build.
