/* The transposition within lanes that all tiles start with. An instruction set's vector.h comes
 * before this file. */

/* Takes a vector for each column, and leaves each lane's elements in row-major order across the
 * vectors. Every round is a perfect shuffle. The compiler drops the zips that nobody reads. */
RSTI_INLINE void transpose_lanes(vector *values, int columns, int width) {
    RSTI_UNROLL
    for (int round = 0; round < rsti_log2(columns); round++) {
        vector zipped[RSTI_MAX_TILE_SIDE];
        RSTI_UNROLL
        for (int i = 0; i < columns / 2; i++) {
            zipped[2 * i] = zip_low(values[i], values[i + columns / 2], width);
            zipped[2 * i + 1] = zip_high(values[i], values[i + columns / 2], width);
        }
        RSTI_UNROLL
        for (int i = 0; i < columns; i++)
            values[i] = zipped[i];
    }
}
