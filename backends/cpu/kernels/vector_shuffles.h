/* The shuffle. Its lists hold all that depends on the width and the pattern, so one kernel serves
 * steps, reversals, channels and small pads. The file that includes this first defines
 *
 *     WINDOW_BYTES, and WINDOWS, which a vector holds: each for another round
 *     window_pattern, pattern_of(), load_windows(), take_windows() and store_windows()
 */

enum {
    MOST_WINDOWS = (int)WINDOW_BYTES == RSTI_LANE_BYTES ? RSTI_SHARED_WINDOWS : RSTI_PASS_WINDOWS
};

/* A few windows of the destination and their loads, for a stretch of the axis. */
typedef struct shuffle_pass {
    char *to;
    const char *const *starts;
    const rsti_window_load *loads;
    const rsti_window_store *stores;
    int64_t at, rounds; /* the first position, and the whole rounds from there */
    int64_t row, rows;
    int64_t back; /* unless 0, one more round is moved back by so many positions */
} shuffle_pass;

/* A pass as it is kept in registers. The steps lead to a vector's next window. */
typedef struct pass_state {
    window_pattern patterns[MOST_WINDOWS][MOST_WINDOWS];
    const char *from[MOST_WINDOWS];
    char *to;
    int64_t steps[MOST_WINDOWS], offsets[MOST_WINDOWS], to_step;
    int loaded[MOST_WINDOWS], stored;
} pass_state;

/* How the windows that a vector holds lie in the destination. */
typedef enum window_layout {
    APART,
    NEIGHBOURS,
    IN_TURNS /* with those of the others */
} window_layout;

RSTI_INLINE void store_vectors(const pass_state *now, const vector *values, int stores,
                               window_layout layout) {
    RSTI_UNROLL
    for (int out = 0; out < stores; out++) {
        char *to = now->to + (out ? now->offsets[out] : 0);
#ifdef join_lanes
        const int first = 2 * out, second = first + 1;
        if (layout == NEIGHBOURS)
            store(to, values[out]);
        else if (layout == IN_TURNS)
            store(now->to + out * VECTOR_BYTES,
                  join_lanes(values[first % stores], first / stores, values[second % stores],
                             second / stores));
        else
#endif
            store_windows(to, now->to_step, now->stored, values[out]);
    }
    (void)layout;
}

RSTI_INLINE void shuffle_vectors(const pass_state *now, int loads, int stores, bool adds,
                                 window_layout layout) {
    vector loaded[MOST_WINDOWS], values[MOST_WINDOWS];
    RSTI_UNROLL
    for (int in = 0; in < loads; in++)
        loaded[in] = load_windows(now->from[in], now->steps[stores > 1 ? 0 : in], now->loaded[in]);
    RSTI_UNROLL
    for (int out = 0; out < stores; out++) {
        values[out] = adds ? load_windows(now->to, now->to_step, now->stored) : loaded[0];
        RSTI_UNROLL
        for (int in = 0; in < loads; in++)
            values[out] =
                take_windows(values[out], in == 0 && !adds, loaded[in], &now->patterns[out][in]);
    }
    store_vectors(now, values, stores, layout);
}

/* In each row, `count` vectors from position `at`, whose windows are `apart` positions apart. */
RSTI_INLINE void run_rows(pass_state *now, const shuffle_pass *pass, const rsti_shuffle *plan,
                          int64_t at, int64_t apart, int64_t count, int loads, int stores,
                          bool adds, window_layout layout) {
    const int64_t ahead = adds ? 0 : plan->ahead;
    int64_t to_next_row[MOST_WINDOWS];
    RSTI_UNROLL
    for (int in = 0; in < loads; in++) {
        const rsti_window_load *load = &pass->loads[in];
        const int64_t row_from = plan->row_from[load->source];
        now->from[in] = rsti_ahead(pass->starts[load->source],
                                   load->offset + pass->row * row_from + at * load->stride);
        now->steps[in] = apart * load->stride;
        to_next_row[in] = row_from - count * WINDOWS * now->steps[in];
    }
    now->to = pass->to + (pass->stores->offset + pass->row * plan->row_to + at * plan->to);
    now->to_step = apart * plan->to;
    const int64_t row_to = plan->row_to - count * WINDOWS * now->to_step;
    for (int64_t rows = pass->rows; rows > 0; rows--, now->to = rsti_ahead(now->to, row_to)) {
        for (int64_t left = count; left > 0;
             left--, now->to = rsti_ahead(now->to, WINDOWS * now->to_step)) {
            RSTI_UNROLL
            for (int in = 0; in < loads; in++)
                if (ahead)
                    rsti_prefetch_far(now->from[in], ahead + in % 2 * now->steps[0]);
            shuffle_vectors(now, loads, stores, adds, layout);
            RSTI_UNROLL
            for (int in = 0; in < loads; in++)
                now->from[in] =
                    rsti_ahead(now->from[in], WINDOWS * now->steps[stores > 1 ? 0 : in]);
        }
        RSTI_UNROLL
        for (int in = 0; in < loads; in++)
            now->from[in] = rsti_ahead(now->from[in], to_next_row[in]);
    }
}

/* Unless it `adds` to what an earlier pass stored, it may write anything in the rest of a window.
 */
RSTI_INLINE void run_pass(const shuffle_pass *pass, const rsti_shuffle *plan, int loads, int stores,
                          bool adds) {
    pass_state now;
    RSTI_UNROLL
    for (int in = 0; in < loads; in++) {
        now.loaded[in] = stores > 1 ? WINDOW_BYTES : pass->loads[in].bytes;
        now.offsets[in] = in < stores ? pass->stores[in].offset - pass->stores->offset : 0;
        RSTI_UNROLL
        for (int out = 0; out < stores; out++)
            now.patterns[out][in] = pattern_of(&pass->loads[out * loads + in]);
    }
    now.stored = stores > 1 ? WINDOW_BYTES : pass->stores->bytes;
    const int64_t taken = plan->taken, step = taken * plan->to;
    const int64_t count = (int64_t)((uint64_t)pass->rounds / WINDOWS);
    if (WINDOWS > 1 && step == WINDOW_BYTES)
        run_rows(&now, pass, plan, pass->at, taken, count, loads, stores, adds, NEIGHBOURS);
    else if (WINDOWS > 1 && stores > 1 && step == stores * WINDOW_BYTES &&
             now.offsets[stores - 1] == step - WINDOW_BYTES)
        run_rows(&now, pass, plan, pass->at, taken, count, loads, stores, adds, IN_TURNS);
    else
        run_rows(&now, pass, plan, pass->at, taken, count, loads, stores, adds, APART);
    /* A vector of two windows may have a whole round left, the one that is moved back, or both. */
    const bool left = pass->rounds > count * WINDOWS;
    if (left || pass->back)
        run_rows(&now, pass, plan, pass->at + count * WINDOWS * taken - (left ? 0 : pass->back),
                 left && pass->back ? taken - pass->back : 0, 1, loads, stores, adds, APART);
}

#define PASS(name, loads, stores, adds)                                                            \
    static void name(const shuffle_pass *pass, const rsti_shuffle *plan) {                         \
        if ((loads) <= MOST_WINDOWS)                                                               \
            run_pass(pass, plan, loads, stores, adds);                                             \
    }
PASS(first_1, 1, 1, false)
PASS(first_2, 2, 1, false)
PASS(first_3, 3, 1, false)
PASS(first_4, 4, 1, false)
PASS(add_4, 4, 1, true)
PASS(shared_2, 2, 2, false)
PASS(shared_3, 3, 3, false)
PASS(shared_4, 4, 4, false)
PASS(shared_5, 5, 5, false)
PASS(shared_6, 6, 6, false)
PASS(shared_7, 7, 7, false)
PASS(shared_8, 8, 8, false)

static inline void run_passes(shuffle_pass *pass, const rsti_shuffle *plan,
                              rsti_pipeline *pipeline) {
    static void (*const passes[])(const shuffle_pass *, const rsti_shuffle *) = {
        first_1,  first_2,  first_3,  first_4,  shared_2, shared_3,
        shared_4, shared_5, shared_6, shared_7, shared_8};
    const rsti_window_store *last = plan->stores + plan->n_stores;
    const int64_t rounds = pass->rows * pass->rounds;
    pass->loads = plan->loads;
    pass->stores = plan->stores;
    if (plan->shares_loads) {
        passes[RSTI_PASS_WINDOWS + plan->n_stores - 2](pass, plan);
        rsti_report(pipeline, rounds * plan->n_stores * WINDOW_BYTES);
        return;
    }
    for (; pass->stores < last; pass->stores++) {
        const rsti_window_load *end = pass->loads + pass->stores->loads;
        const unsigned first = (unsigned)(pass->stores->loads - 1) % RSTI_PASS_WINDOWS;
        passes[first](pass, plan);
        for (pass->loads += first + 1; pass->loads < end; pass->loads += RSTI_PASS_WINDOWS)
            add_4(pass, plan);
        rsti_report(pipeline, rounds * pass->stores->bytes);
    }
}

static void shuffle_windows(char *to, const char *const *starts, const rsti_shuffle *plan,
                            rsti_pipeline *pipeline) {
    shuffle_pass pass = {to, .starts = starts};
    for (; pass.row < plan->rows; pass.row += pass.rows) {
        pass.rows = rsti_cpu_min(plan->rows - pass.row, plan->stretch_rows);
        pass.at = 0;
        for (int64_t left = plan->rounds; left > 0;
             left -= pass.rounds, pass.at += pass.rounds * plan->taken) {
            pass.rounds = left < 2 * plan->stretch ? left : plan->stretch;
            pass.back = pass.rounds == left ? plan->back : 0;
            run_passes(&pass, plan, pipeline);
        }
    }
}

static void add_shuffle(rsti_kernels *table) {
    table->shuffle = shuffle_windows;
    table->window_bytes = WINDOW_BYTES;
    table->has_masks = WINDOW_BYTES == 64;
}
