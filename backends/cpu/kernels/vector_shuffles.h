/* The shuffle. Its lists hold all that depends on the width and the pattern, so one kernel serves
 * steps, reversals, channels and small pads. The file that includes this first defines
 *
 *     WINDOW_BYTES, and WINDOWS, which a vector holds: each for another round
 *     load_places(), take_windows() and store_windows()
 */

/* So many vectors share the work of reading the lists. */
enum { SHUFFLED_VECTORS = 4 };

/* `apart` is 1, or 0 for all the windows of a vector to be the same round's. */
RSTI_INLINE void shuffle_rounds(char *to, const char *const *sources, const rsti_shuffle *plan,
                                rsti_pipeline *pipeline, int vectors, int apart) {
    const int64_t to_round = plan->taken * plan->to;
    const rsti_window_load *in = plan->loads;
    for (const rsti_window_store *out = plan->stores, *end = out + plan->n_stores; out < end;
         out++) {
        vector values[SHUFFLED_VECTORS];
        RSTI_UNROLL
        for (int i = 0; i < vectors; i++)
            values[i] = (vector){0};
        const rsti_window_store window = *out;
        const rsti_window_load *last = in + window.loads;
        do {
            const char *from = sources[in->source] + in->offset;
            const vector places = load_places(in);
            RSTI_UNROLL
            for (int i = 0; i < vectors; i++)
                values[i] = take_windows(values[i], from + i * WINDOWS * in->stride,
                                         apart * in->stride, in->bytes, places);
        } while (++in < last);
        RSTI_UNROLL
        for (int i = 0; i < vectors; i++)
            store_windows(to + window.offset + i * WINDOWS * to_round, apart * to_round,
                          window.bytes, values[i]);
        rsti_report(pipeline, window.bytes * (apart ? vectors * WINDOWS : 1));
    }
}

static void shuffle_windows(char *to, const char *const *starts, const rsti_shuffle *shared,
                            rsti_pipeline *pipeline) {
    const rsti_shuffle plan = *shared;
    const int64_t many = SHUFFLED_VECTORS * WINDOWS * plan.taken;
    const int64_t size = plan.extent >= many ? many : plan.taken;
    for (int64_t next = 0; next < plan.extent;) {
        const bool few = size < many || plan.extent - next <= plan.taken;
        const int64_t at = rsti_step_start(next, few ? plan.taken : many, plan.extent);
        const char *sources[RSTI_MAX_SHUFFLED];
        for (int i = 0; i < plan.n_sources; i++)
            sources[i] = starts[i] + at * plan.from[i];
        if (few)
            shuffle_rounds(to + at * plan.to, sources, &plan, pipeline, 1, 0);
        else
            shuffle_rounds(to + at * plan.to, sources, &plan, pipeline, SHUFFLED_VECTORS, 1);
        next += few ? plan.taken : many;
    }
}

static void add_shuffle(rsti_kernels *table) {
    table->shuffle = shuffle_windows;
    table->window_bytes = WINDOW_BYTES;
    table->has_masks = WINDOW_BYTES == 64;
}
