/* The jobs of records that combine, or whose destinations may repeat.
 *
 * Dimensions that are plain strides and never share a destination make a row. The others number
 * the keys. A round takes as many keys as the scratch memory holds, in three turns: finding where
 * each key goes, giving each destination an owner, and writing the rows. Rounds follow each other,
 * so later keys take effect later. */
#include "shape.h"

enum { TURN_LOCATE, TURN_CLAIM, TURN_WRITE, N_TURNS };

/* Over rows this long, finding owners costs less than an atomic for each element. */
enum { OWNED_ROW = 16 };

/* Rounds are listed in the tables, so their number is bounded. */
enum { MOST_ROUNDS = 1 << 16 };

/* A fill value has no strides, so a box that may read one has no rows. */
static bool belongs_to_row(const struct builder *builder, const rst_box *box, uint32_t index) {
    const rst_lookup *lookups = rst_follow(builder->params, box->lookups);
    struct dimension dimension = rsti_gpu_dimension(builder, &box->move.record, index);
    for (uint32_t i = 0; i < box->n_lookups; i++)
        if (dimension.strides[FIRST_LOOKUP + i] != 0 || lookup_fills(&lookups[i]))
            return false;
    return !(box->move.flags & RST_MOVE_ORDERED) ||
           (rst_dims(&box->move.record)[index].flags & RST_DIM_DISTINCT);
}

/* Returns the task that locates all keys, and extends `row`. */
static struct task split_keys(struct builder *builder, const rst_move *move, struct shape *row) {
    if (move->record.kind == RST_RECORD_MAP)
        return rsti_gpu_map_task(builder, (const rst_map *)move);
    const rst_box *box = (const rst_box *)move;
    struct shape keys;
    keys.rank = 0;
    for (uint32_t left = move->rank; left > 0; left--)
        rsti_gpu_extend(belongs_to_row(builder, box, left - 1) ? row : &keys,
                        rsti_gpu_dimension(builder, &move->record, left - 1));
    return rsti_gpu_gather_task(builder, box, &keys, 1);
}

static bool is_float64(const rst_move *move) {
    return (move->number == RST_NUMBER_FLOAT && move->element_bytes == 8) ||
           (move->number == RST_NUMBER_COMPLEX && move->element_bytes == 16);
}

static bool is_integer(const rst_move *move) {
    return move->number == RST_NUMBER_INT || move->number == RST_NUMBER_UINT;
}

static bool rounds_floats(const rst_move *move) {
    return !is_integer(move) &&
           (move->combine == RST_COMBINE_ADD || move->combine == RST_COMBINE_MULTIPLY);
}

static rst_status check_arithmetic(const struct builder *builder, const rst_move *move) {
    if (move->combine == RST_COMBINE_SET)
        return RST_OK;
    if (is_float64(move) && !builder->limits.float64)
        return builder->services->fail(RST_ERROR_UNSUPPORTED,
                                       "this device has no float64 arithmetic, which a combining "
                                       "assignment of float64 or complex128 needs");
    /* The least float16 product is still a normal float32. */
    bool is_float16 = move->number == RST_NUMBER_FLOAT && move->element_bytes == 2;
    if (rounds_floats(move) && !is_float64(move) && !is_float16 &&
        builder->limits.flushes_denormals)
        return builder->services->fail(RST_ERROR_UNSUPPORTED,
                                       "this device flushes float32 denormals to zero, so it "
                                       "cannot add or multiply this type exactly");
    return RST_OK;
}

/* A float's minimum and maximum depend on the order, through NaNs and the signs of zeros. */
static bool suits_atomics(const struct builder *builder, const rst_move *move,
                          uint64_t row_length) {
    uint64_t bits = builder->alignment | (uint64_t)move->dst_low |
                    (move->dst_places > 1 ? (uint64_t)move->dst_grain : 0);
    if (!builder->atomics || (move->flags & ~RST_MOVE_ANY_ORDER) != RST_MOVE_ORDERED ||
        row_length >= OWNED_ROW || lowest_bit(bits) < move->element_bytes)
        return false;
    if (move->element_bytes == 4)
        return is_integer(move) || rounds_floats(move);
    return move->element_bytes == 8 && builder->limits.int64_atomics && is_integer(move) &&
           move->combine == RST_COMBINE_ADD;
}

static enum kernel choose_writer(struct builder *builder, const rst_move *move,
                                 uint64_t row_length) {
    if (move->combine == RST_COMBINE_SET)
        return KERNEL_ASSIGN;
    if (!suits_atomics(builder, move, row_length))
        return is_float64(move) ? KERNEL_COMBINE_FLOAT64 : KERNEL_COMBINE;
    rsti_gpu_rely_on(builder, move->dst_slot, move->element_bytes);
    builder->plan->is_atomic[move->dst_slot] = true;
    builder->plan->public.atomic_slots = builder->plan->is_atomic;
    return move->element_bytes == 4 ? KERNEL_ATOMIC32 : KERNEL_ATOMIC64;
}

/* Adds the tasks for the keys that `locate` has in this round. */
static void add_round(struct builder *builder, struct task locate, struct task write, bool claims) {
    uint32_t n_keys = (uint32_t)(locate.job.end - locate.job.first);
    locate.job.first_entry = write.job.first_entry = builder->round_keys;
    locate.turn = builder->round * N_TURNS + TURN_LOCATE;
    rsti_gpu_add_task(builder, &locate);

    write.job.n_details = n_keys;
    if (claims) {
        struct task claim = {write.job, KERNEL_CLAIM, .turn = locate.turn + TURN_CLAIM};
        claim.job.end = n_keys;
        rsti_gpu_add_task(builder, &claim);
    }
    write.job.end = n_keys * write.job.row_length.extent;
    write.turn = locate.turn + TURN_WRITE;
    rsti_gpu_add_task(builder, &write);

    builder->round_keys += n_keys;
    builder->most_keys = greatest(builder->most_keys, builder->round_keys);
    if (builder->round_keys == builder->limits.round_keys) {
        builder->round++;
        builder->round_keys = 0;
    }
}

void rsti_gpu_add_scatter(struct builder *builder, const rst_move *move, struct choice *choice) {
    builder->status = check_arithmetic(builder, move);
    struct shape row;
    row.rank = 0;
    uint32_t width = move->element_bytes;
    if (move->combine == RST_COMBINE_SET)
        rsti_gpu_start_with_bytes(&row, width);
    struct task locate = split_keys(builder, move, &row);
    locate.job.flags |= RSTI_JOB_ENTRIES;
    if (move->combine == RST_COMBINE_SET) {
        /* The kernel looks at the addresses, and splits an access that they do not allow. */
        width = lowest_bit(WIDEST_ACCESS | row.dimensions[0].extent);
        rsti_gpu_widen(&row, width);
    }

    uint64_t n_keys = locate.job.end;
    uint64_t row_length = rsti_gpu_count(builder, &row);
    uint64_t count = add_span(0, least(n_keys, builder->limits.round_keys), (int64_t)row_length);
    if (count > INT64_MAX || n_keys / builder->limits.round_keys > MOST_ROUNDS)
        rsti_gpu_refuse_size(builder);
    bool wide = rsti_gpu_is_wide(builder, count);
    struct task write = {
        .kernel = choose_writer(builder, move, row_length),
        .job = {.walk = rsti_gpu_store_walk(builder, &row, 1, wide),
                .record = link_to(builder, move),
                .flags = wide ? RSTI_JOB_WIDE : 0,
                .width = width,
                .row_length = rsti_gpu_axis(row_length, wide)},
    };
    bool claims = (move->flags & RST_MOVE_ORDERED) && write.kernel != KERNEL_ATOMIC32 &&
                  write.kernel != KERNEL_ATOMIC64;
    *choice = (struct choice){locate.kernel, write.kernel, width, width};

    for (uint64_t done = 0; done < n_keys && builder->status == RST_OK; done = locate.job.end) {
        locate.job.first = done;
        locate.job.end = least(n_keys, done + builder->limits.round_keys - builder->round_keys);
        add_round(builder, locate, write, claims);
    }
}
