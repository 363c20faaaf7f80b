/* Transposes a square whose sides are a vector long. With AVX-512 that is a line, so each line is
 * loaded or stored once, and it does not matter how few sets of the cache the rows share. */
#ifndef RESTRIDE_CPU_KERNELS_AVX512_SQUARE_H
#define RESTRIDE_CPU_KERNELS_AVX512_SQUARE_H

#include "cpu/kernels/avx512/vector.h"
#include "cpu/kernels/vector_zips.h"

/* These give a square its columns, and take its rows. Each is called with constant numbers. */
typedef vector square_reader(const void *context, int column);
typedef void square_writer(const void *context, int row, vector value);

/* `width` is 1, 2, 4, 8 or 16. */
RSTI_INLINE void transpose_square(int width, square_reader *read, square_writer *write,
                                  const void *context) {
    const int count = RSTI_LANE_BYTES / width;
    vector bands[LANES][RSTI_LANE_BYTES];
    RSTI_UNROLL
    for (int band = 0; band < LANES; band++) {
        RSTI_UNROLL
        for (int i = 0; i < count; i++)
            bands[band][i] = read(context, band * count + i);
        transpose_lanes(bands[band], count, width);
    }
    _Pragma("GCC unroll 4") for (int i = 0; i < count; i++) {
        vector even_01 = even_lanes(bands[0][i], bands[1][i]);
        vector odd_01 = odd_lanes(bands[0][i], bands[1][i]);
        vector even_23 = even_lanes(bands[2][i], bands[3][i]);
        vector odd_23 = odd_lanes(bands[2][i], bands[3][i]);
        write(context, i, even_lanes(even_01, even_23));
        write(context, count + i, even_lanes(odd_01, odd_23));
        write(context, 2 * count + i, odd_lanes(even_01, even_23));
        write(context, 3 * count + i, odd_lanes(odd_01, odd_23));
    }
}

#endif
