## What bindings/fortran adds to the build.
