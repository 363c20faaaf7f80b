## The programs in the README and the docs.
script_tests += tests/docs/examples.sh
