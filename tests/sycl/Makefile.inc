## What tests/sycl adds to the build.
