/* A library that is no plugin. */
int rst_no_entry(void) {
    return 0;
}
