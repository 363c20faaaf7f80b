/* The jobs of records that combine, or whose destinations may repeat.
 *
 * Dimensions that are plain strides and never share a destination make a row. The others number
 * the keys. A round takes as many keys as the scratch memory holds, and first finds where each
 * goes. An assignment then gives each destination an owner, which writes the last row. Other
 * operations sort the keys by destination and combine them in order, or use atomics where no order
 * shows. Rounds follow each other, so later keys take effect later. */
#include "shape.h"

/* Short lists are cheap to search, so the first pass of a sort merges more of them. Together the
 * passes sort 2^31 keys. */
enum { FIRST_WAYS = 32, WAYS = 4, MOST_PASSES = 14 };

enum { TURN_LOCATE, TURN_CLAIM, TURN_SORT, TURN_WRITE = TURN_SORT + MOST_PASSES, N_TURNS };

/* Over rows this long, sorting costs less than an atomic for each element. */
enum { SORTED_ROW = 16 };

/* The kernels that follow the one that locates the keys. */
struct method {
    bool claims, sorts;
    bool swaps; /* a few compare-and-swaps come first, and only the keys that lost go on */
    enum kernel writer;
};

/* One work-item takes in all of a round's keys that share a destination. This keeps a launch far
 * from a watchdog's limit when they all do. Atomics get no more, since all variants of a plan must
 * need the same scratch memory. */
enum { MOST_COMBINED_KEYS = 1 << 18 };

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
        return rsti_gpu_map_task(builder, (const rst_map *)move, false);
    const rst_box *box = (const rst_box *)move;
    struct shape keys;
    keys.rank = 0;
    for (uint32_t left = move->rank; left > 0; left--)
        rsti_gpu_extend(belongs_to_row(builder, box, left - 1) ? row : &keys,
                        rsti_gpu_dimension(builder, &move->record, left - 1));
    return rsti_gpu_gather_task(builder, box, &keys, 1, false);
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

static void check_arithmetic(struct builder *builder, const rst_move *move) {
    /* The least float16 product is still a normal float32. */
    bool is_float16 = move->number == RST_NUMBER_FLOAT && move->element_bytes == 2;
    if (move->combine != RST_COMBINE_SET)
        rsti_gpu_need_floats(builder, is_float64(move),
                             rounds_floats(move) && !is_float64(move) && !is_float16);
}

static bool allows_atomics(const struct builder *builder, const rst_move *move) {
    uint64_t bits = builder->alignment | (uint64_t)move->dst_low |
                    (move->dst_places > 1 ? (uint64_t)move->dst_grain : 0);
    return builder->atomics && !(move->flags & RST_MOVE_SWAPPED) &&
           lowest_bit(bits) >= move->element_bytes;
}

/* A float's minimum and maximum depend on the order, through NaNs and the signs of zeros. */
static struct method choose_method(const struct builder *builder, const rst_move *move,
                                   uint64_t row_length) {
    bool repeats = move->flags & RST_MOVE_ORDERED;
    if (move->combine == RST_COMBINE_SET)
        return (struct method){.claims = repeats, .writer = KERNEL_ASSIGN};
    struct method method = {.sorts = repeats,
                            .writer = is_float64(move) ? KERNEL_COMBINE_FLOAT64 : KERNEL_COMBINE};
    if (!repeats || row_length >= SORTED_ROW || !allows_atomics(builder, move))
        return method;
    if (move->element_bytes == 8 && builder->limits.int64_atomics && is_integer(move) &&
        move->combine == RST_COMBINE_ADD)
        return (struct method){.writer = KERNEL_ATOMIC64};
    if (move->element_bytes == 4 && is_integer(move) && move->combine != RST_COMBINE_MULTIPLY)
        return (struct method){.writer = KERNEL_ATOMIC32};
    method.swaps =
        move->element_bytes == 4 && row_length == 1 &&
        (is_integer(move) || (rounds_floats(move) && (move->flags & RST_MOVE_ANY_ORDER)));
    return method;
}

static void add_turn(struct builder *builder, rsti_job job, enum kernel kernel, uint32_t turn) {
    rsti_gpu_add_task(builder,
                      &(struct task){job, kernel, .turn = builder->round * N_TURNS + turn});
}

static void exchange_entries(rsti_job *job) {
    int64_t spare = job->dst_offset;
    job->dst_offset = job->src_offset;
    job->src_offset = spare;
}

/* Leaves the job's src_offset at the sorted entries. */
static void add_sort(struct builder *builder, rsti_job *job) {
    uint32_t turn = TURN_SORT;
    for (uint32_t length = 1, ways = FIRST_WAYS; length < job->n_keys;
         length *= ways, ways = WAYS) {
        rsti_job pass = *job;
        pass.width = length;
        pass.n_details = ways;
        add_turn(builder, pass, KERNEL_SORT, turn++);
        exchange_entries(job);
    }
}

/* Adds the tasks for the keys that `locate` has in this round. */
static void add_round(struct builder *builder, struct task locate, rsti_job job,
                      struct method method) {
    uint32_t n_keys = (uint32_t)(locate.job.end - locate.job.first);
    uint32_t start = rsti_gpu_scratch_start(builder);
    uint32_t bytes = n_keys * sizeof(rsti_entry);
    locate.job.n_keys = job.n_keys = n_keys;
    locate.job.entries = job.entries = start + builder->round_bytes + RSTI_COUNTER_BYTES;
    locate.turn = builder->round * N_TURNS + TURN_LOCATE;
    rsti_gpu_add_task(builder, &locate);

    job.src_offset = job.entries;
    job.dst_offset = job.entries + bytes;
    job.end = n_keys;
    job.n_details = builder->limits.most_swaps;
    if (method.claims || method.swaps)
        add_turn(builder, job, method.claims ? KERNEL_CLAIM : KERNEL_ATOMIC32, TURN_CLAIM);
    if (method.swaps) {
        job.flags |= RSTI_JOB_COUNTED;
        exchange_entries(&job);
    }
    if (method.sorts)
        add_sort(builder, &job);
    job.end *= job.row_length.extent;
    add_turn(builder, job, method.writer, TURN_WRITE);

    builder->round_keys += n_keys;
    builder->round_bytes += RSTI_COUNTER_BYTES + 2 * bytes;
    rsti_gpu_use_scratch(builder, start + builder->round_bytes);
}

void rsti_gpu_add_scatter(struct builder *builder, const rst_move *move, struct choice *choice) {
    check_arithmetic(builder, move);
    struct shape row;
    row.rank = 0;
    uint32_t width = move->element_bytes;
    if (move->combine == RST_COMBINE_SET)
        rsti_gpu_start_with_bytes(&row, width);
    struct task locate = split_keys(builder, move, &row);
    locate.job.flags |= RSTI_JOB_ENTRIES;
    if (move->combine == RST_COMBINE_SET) {
        /* The kernel looks at the addresses, and splits an access that they do not allow. */
        width = lowest_bit(RSTI_VECTOR | row.dimensions[0].extent);
        rsti_gpu_widen(&row, width);
    }

    uint64_t n_keys = locate.job.end;
    uint64_t row_length = rsti_gpu_count(builder, &row);
    uint32_t room = builder->limits.round_keys;
    uint64_t most_keys = move->combine == RST_COMBINE_SET ? room : least(room, MOST_COMBINED_KEYS);
    uint64_t count = add_span(0, least(n_keys, most_keys), (int64_t)row_length);
    if (count > INT64_MAX || n_keys / room > MOST_ROUNDS)
        rsti_gpu_refuse_size(builder);
    bool wide = rsti_gpu_is_wide(builder, count);
    rsti_job job = {.walk = rsti_gpu_store_walk(builder, &row, 1, wide),
                    .record = link_to(builder, move),
                    .flags = wide ? RSTI_JOB_WIDE : 0,
                    .width = width,
                    .row_length = rsti_gpu_axis(row_length, wide)};
    struct method method = choose_method(builder, move, row_length);
    if (method.swaps || method.writer == KERNEL_ATOMIC32 || method.writer == KERNEL_ATOMIC64) {
        rsti_gpu_rely_on(builder, move->dst_slot, move->element_bytes);
        builder->plan->is_atomic[move->dst_slot] = true;
        builder->plan->public.atomic_slots = builder->plan->is_atomic;
    }
    *choice = (struct choice){.kernel = locate.kernel,
                              .last = method.swaps ? KERNEL_ATOMIC32 : method.writer};

    for (uint64_t done = 0; done < n_keys && builder->status == RST_OK; done = locate.job.end) {
        locate.job.first = done;
        locate.job.end = least(n_keys, done + least(most_keys, room - builder->round_keys));
        add_round(builder, locate, job, method);
        if (locate.job.end < n_keys || builder->round_keys == room) {
            builder->round++;
            builder->round_keys = builder->round_bytes = 0;
        }
    }
}
