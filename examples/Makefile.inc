## Example programs. tests/docs compiles and runs first.c.
EXTRA_DIST += examples/first.c
