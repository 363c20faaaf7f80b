/* Translates bytes with the tables in registers. The file that includes this first defines
 * look_up_bytes(), which takes a table of 256 bytes, and keep_where(). */

RSTI_INLINE void translate_channels(uint8_t *to, const uint8_t *indices, int64_t count,
                                    const uint8_t *tables, int channels) {
    /* Not 0 at the bytes of channel 0. */
    uint8_t marks[VECTOR_BYTES + 2 * RSTI_MAX_CHANNELS];
    for (size_t k = 0; k < sizeof marks; k++)
        marks[k] = k % (size_t)channels ? 0 : UINT8_MAX;
    vector held[RSTI_MAX_CHANNELS][256 / VECTOR_BYTES];
    memcpy(held, tables, (size_t)channels * 256);
    int64_t at = 0;
    for (int phase = 0; at + VECTOR_BYTES <= count;
         at += VECTOR_BYTES, phase = (phase + VECTOR_BYTES) % channels) {
        rsti_prefetch_far((const char *)indices, at + RSTI_INDICES_AHEAD);
        rsti_prefetch_far((const char *)to, at + RSTI_INDICES_AHEAD);
        vector bytes = load((const char *)indices + at), result = look_up_bytes(held[0], bytes);
        RSTI_UNROLL
        for (int channel = 1; channel < channels; channel++)
            result = keep_where(load((const char *)marks + phase + channels - channel),
                                look_up_bytes(held[channel], bytes), result);
        store((char *)to + at, result);
    }
    rsti_translate_singly(to, indices, at, count, tables, channels);
}

static void translate(uint8_t *to, const uint8_t *indices, int64_t count, const uint8_t *tables,
                      int channels) {
    if (channels == 1)
        translate_channels(to, indices, count, tables, 1);
    else if (channels == 3)
        translate_channels(to, indices, count, tables, 3);
    else
        translate_channels(to, indices, count, tables, channels);
}
