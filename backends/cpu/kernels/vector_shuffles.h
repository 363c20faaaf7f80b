/* Vector kernels that rearrange bytes by masks. The masks hold all that depends on the width, so
 * one kernel serves every width. An instruction set's vector.h comes before this file. */

typedef struct mask_set {
    vector of[RSTI_MAX_CHANNELS][RSTI_MAX_CHANNELS];
} mask_set;

RSTI_INLINE void load_masks(mask_set *masks, const rsti_shuffle *plan, int outputs, int inputs) {
    RSTI_UNROLL
    for (int out = 0; out < outputs; out++) {
        RSTI_UNROLL
        for (int in = 0; in < inputs; in++)
            masks->of[out][in] = splat((const char *)plan->masks[out][in], RSTI_LANE_BYTES);
    }
}

RSTI_INLINE vector combine(const vector *values, const vector *masks, int inputs) {
    vector result = shuffle(values[0], masks[0]);
    RSTI_UNROLL
    for (int in = 1; in < inputs; in++)
        result = unite(result, shuffle(values[in], masks[in]));
    return result;
}

/* Makes one vector of each row. `lane_step` is how far the source moves for one lane. */
RSTI_INLINE void pick_vector(char *to, const char *from, int64_t to_row, int64_t lane_step,
                             const int64_t *loads, const mask_set *masks, int rows, int inputs) {
    vector values[RSTI_MAX_CHANNELS];
    RSTI_UNROLL
    for (int in = 0; in < inputs; in++)
        values[in] = load_lanes(from + loads[in], from + loads[in] + lane_step * (LANES - 1));
    RSTI_UNROLL
    for (int row = 0; row < rows; row++)
        store(to + row * to_row, combine(values, masks->of[row], inputs));
}

RSTI_INLINE void pick(char *to, const char *from, const rsti_patch *shared, rsti_flow *flow,
                      int rows, int inputs) {
    const rsti_patch patch = *shared;
    mask_set masks;
    load_masks(&masks, patch.shuffle, rows, inputs);
    int64_t loads[RSTI_MAX_CHANNELS];
    memcpy(loads, patch.shuffle->loads[0], sizeof loads);
    int64_t per_lane = RSTI_LANE_BYTES >> rsti_log2(patch.width);
    int64_t lane_step = per_lane * patch.columns.from;
    int64_t last = patch.columns.extent - per_lane * LANES;
    for (int64_t layer = 0; layer < patch.layers.extent; layer++) {
        char *out = to + layer * patch.layers.to;
        const char *in = from + layer * patch.layers.from;
        _Pragma("GCC unroll 2") for (int64_t i = 0; i * VECTOR_BYTES < last * patch.width; i++)
            pick_vector(out + i * VECTOR_BYTES, in + i * lane_step * LANES, patch.rows.to,
                        lane_step, loads, &masks, rows, inputs);
        pick_vector(out + last * patch.width, in + last * patch.columns.from, patch.rows.to,
                    lane_step, loads, &masks, rows, inputs);
        rsti_flow_report(flow, patch.columns.extent * patch.width * rows);
    }
}

RSTI_INLINE void interleave_vector(char *to, const char *from, int64_t from_row,
                                   const mask_set *masks, int rows) {
    vector values[RSTI_MAX_CHANNELS], results[RSTI_MAX_CHANNELS];
    RSTI_UNROLL
    for (int row = 0; row < rows; row++)
        values[row] = load(from + row * from_row);
    RSTI_UNROLL
    for (int out = 0; out < rows; out++)
        results[out] = combine(values, masks->of[out], rows);
    RSTI_UNROLL
    for (int lane = 0; lane < LANES * rows; lane++)
        store_piece(to + lane * RSTI_LANE_BYTES, results[lane % rows], lane / rows, 0,
                    RSTI_LANE_BYTES);
}

RSTI_INLINE void interleave(char *to, const char *from, const rsti_patch *shared, rsti_flow *flow,
                            int rows) {
    const rsti_patch patch = *shared;
    mask_set masks;
    load_masks(&masks, patch.shuffle, rows, rows);
    int64_t last = patch.columns.extent * patch.width - VECTOR_BYTES;
    for (int64_t layer = 0; layer < patch.layers.extent; layer++) {
        char *out = to + layer * patch.layers.to;
        const char *in = from + layer * patch.layers.from;
        for (int64_t at = 0; at < last; at += VECTOR_BYTES)
            interleave_vector(out + at * rows, in + at, patch.rows.from, &masks, rows);
        interleave_vector(out + last * rows, in + last, patch.rows.from, &masks, rows);
        rsti_flow_report(flow, (last + VECTOR_BYTES) * rows);
    }
}

/* A vector's lanes do the same for two rounds, `first` and `last`. */
RSTI_INLINE void shuffle_rounds(char *to, const char *const *sources, const rsti_axis *columns,
                                int64_t first, int64_t last, const vector *masks, int inputs) {
    vector values[RSTI_MAX_CHANNELS];
    RSTI_UNROLL
    for (int in = 0; in < inputs; in++)
        values[in] =
            load_lanes(sources[in] + first * columns->from, sources[in] + last * columns->from);
    vector result = combine(values, masks, inputs);
    store_piece(to + first * columns->to, result, 0, 0, RSTI_LANE_BYTES);
    if (LANES > 1)
        store_piece(to + last * columns->to, result, 1, 0, RSTI_LANE_BYTES);
}

RSTI_INLINE void shuffle_layer(char *to, const char *from, const rsti_patch *patch, rsti_flow *flow,
                               int inputs) {
    const rsti_shuffle *plan = patch->shuffle;
    const int64_t step = plan->positions, last = patch->columns.extent - step;
    for (int64_t lane = 0; lane < patch->rows.extent; lane++) {
        vector masks[RSTI_MAX_CHANNELS];
        const char *sources[RSTI_MAX_CHANNELS];
        RSTI_UNROLL
        for (int in = 0; in < inputs; in++) {
            masks[in] = splat((const char *)plan->masks[lane][in], RSTI_LANE_BYTES);
            sources[in] = from + plan->loads[lane][in];
        }
        char *out = to + plan->stores[lane];
        int64_t at = 0;
        for (; at + (LANES - 1) * step < last; at += LANES * step)
            shuffle_rounds(out, sources, &patch->columns, at, at + (LANES - 1) * step, masks,
                           inputs);
        shuffle_rounds(out, sources, &patch->columns, at < last ? at : last, last, masks, inputs);
    }
    int64_t round_bytes = plan->stores[patch->rows.extent - 1] + RSTI_LANE_BYTES;
    rsti_flow_report(flow, patch->columns.extent * (step > 1 ? patch->columns.to : round_bytes));
}

RSTI_KERNEL(shuffle_1, shuffle_layer, 1)
RSTI_KERNEL(shuffle_2, shuffle_layer, 2)
RSTI_KERNEL(shuffle_3, shuffle_layer, 3)
RSTI_KERNEL(shuffle_4, shuffle_layer, 4)

#define PICK(rows, inputs)                                                                         \
    static void pick_##rows##_##inputs(char *to, const char *from, const rsti_patch *patch,        \
                                       rsti_flow *flow) {                                          \
        pick(to, from, patch, flow, rows, inputs);                                                 \
    }

#define INTERLEAVE(rows)                                                                           \
    static void interleave_##rows(char *to, const char *from, const rsti_patch *patch,             \
                                  rsti_flow *flow) {                                               \
        interleave(to, from, patch, flow, rows);                                                   \
    }

PICK(1, 1)
PICK(1, 2)
PICK(1, 3)
PICK(1, 4)
PICK(2, 2)
PICK(3, 3)
PICK(3, 4)
PICK(4, 4)
INTERLEAVE(2)
INTERLEAVE(3)
INTERLEAVE(4)

static void add_shuffles(rsti_kernels *table) {
    table->pick[0][0] = pick_1_1;
    table->pick[0][1] = pick_1_2;
    table->pick[0][2] = pick_1_3;
    table->pick[0][3] = pick_1_4;
    table->pick[1][1] = pick_2_2;
    table->pick[2][2] = pick_3_3;
    table->pick[2][3] = pick_3_4;
    table->pick[3][3] = pick_4_4;
    table->interleave[1] = interleave_2;
    table->interleave[2] = interleave_3;
    table->interleave[3] = interleave_4;
    table->shuffle[0] = shuffle_1;
    table->shuffle[1] = shuffle_2;
    table->shuffle[2] = shuffle_3;
    table->shuffle[3] = shuffle_4;
}
