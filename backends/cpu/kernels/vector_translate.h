/* Translates bytes with shuffles. The file that includes this first defines keep_where(), and
 * look_up_bytes(), which takes a table of 256 bytes as prepare_table() has left it.
 *
 * It takes as many vectors as there are channels. They are turned, if need be, until each place has
 * another channel in each of them. Blends then collect a vector for each table, and deal it back.
 */

/* Gives out[i] the bytes of in[k] at the places whose mark is (out_step * i + in_step * k), modulo
 * the channels. */
RSTI_INLINE void deal(vector *out, const vector *in, const vector *marks, int channels,
                      int out_step, int in_step) {
    RSTI_UNROLL
    for (int i = 0; i < channels; i++) {
        out[i] = in[0];
        RSTI_UNROLL
        for (int k = 1; k < channels; k++)
            out[i] = keep_where(marks[(out_step * i + in_step * k) % channels], in[k], out[i]);
    }
}

RSTI_INLINE void translate_channels(uint8_t *to, const uint8_t *indices, int64_t count,
                                    const uint8_t *tables, int channels) {
    /* Place p of vector v has channel (p + skew * v) % channels. */
    const bool turns = channels > 1 && VECTOR_BYTES % channels == 0;
    const int skew = turns ? 1 : VECTOR_BYTES % channels, back = channels - skew;
    _Alignas(RSTI_LINE_BYTES) uint8_t held[RSTI_MAX_CHANNELS][256];
    vector marks[RSTI_MAX_CHANNELS], turned[RSTI_MAX_CHANNELS];
    for (int k = 0; k < channels; k++) {
        uint8_t mark[VECTOR_BYTES], place[VECTOR_BYTES];
        for (int p = 0; p < VECTOR_BYTES; p++) {
            mark[p] = p % channels == k ? UINT8_MAX : 0;
            place[p] = (uint8_t)((p - p % channels + (p + k) % channels) % RSTI_LANE_BYTES);
        }
        marks[k] = load((const char *)mark);
        turned[k] = load((const char *)place);
        prepare_table(held[k], tables + 256 * k);
    }
    int64_t at = 0;
    for (; at + channels * VECTOR_BYTES <= count; at += channels * VECTOR_BYTES) {
        vector pixels[RSTI_MAX_CHANNELS], planes[RSTI_MAX_CHANNELS];
        RSTI_UNROLL
        for (int v = 0; v < channels; v++) {
            rsti_prefetch_far((const char *)indices, at + v * VECTOR_BYTES + RSTI_INDICES_AHEAD);
            rsti_prefetch_far((const char *)to, at + v * VECTOR_BYTES + RSTI_INDICES_AHEAD);
            pixels[v] = load((const char *)indices + at + v * VECTOR_BYTES);
            pixels[v] = turns && v ? shuffle(pixels[v], turned[v]) : pixels[v];
        }
        deal(planes, pixels, marks, channels, 1, back);
        RSTI_UNROLL
        for (int channel = 0; channel < channels; channel++)
            planes[channel] = look_up_bytes(held[channel], planes[channel]);
        deal(pixels, planes, marks, channels, back, 1);
        RSTI_UNROLL
        for (int v = 0; v < channels; v++)
            store((char *)to + at + v * VECTOR_BYTES,
                  turns && v ? shuffle(pixels[v], turned[channels - v]) : pixels[v]);
    }
    rsti_translate_singly(to, indices, at, count, tables, channels);
}

static void translate(uint8_t *to, const uint8_t *indices, int64_t count, const uint8_t *tables,
                      int channels) {
    if (channels == 1)
        translate_channels(to, indices, count, tables, 1);
    else if (channels == 2)
        translate_channels(to, indices, count, tables, 2);
    else if (channels == 3)
        translate_channels(to, indices, count, tables, 3);
    else
        translate_channels(to, indices, count, tables, 4);
}
