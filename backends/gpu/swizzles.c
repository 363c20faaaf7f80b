/* Chooses how a tile's words are spread over the banks of local memory, by trying swizzles on a few
 * of the accesses that work-items make together. Different words of one bank are served in turn. */
#include "tiling.h"

enum { SAMPLES_PER_PATTERN = 4 };

/* The different words of one access. */
struct sample {
    uint32_t count;
    uint32_t offsets[N_BANKS];
};

/* Adds the local offset of `position` to `offset`, and returns how often it passed the end. */
static uint32_t walk(const struct shape *shape, uint32_t position, uint32_t *offset) {
    for (uint32_t i = 0; i < shape->rank; i++) {
        uint32_t extent = (uint32_t)shape->dimensions[i].extent;
        *offset += position % extent * (uint32_t)shape->dimensions[i].strides[DESTINATION];
        position /= extent;
    }
    return position;
}

/* Samples start at different work-items, and take different pieces of theirs. */
static struct sample take_sample(const struct pattern *pattern, uint32_t number) {
    uint32_t n_pieces = count_positions(pattern->pieces);
    uint32_t per_run = divide_up(n_pieces, pattern->per_item);
    uint32_t n_accesses = divide_up((uint64_t)per_run * count_positions(pattern->runs), N_BANKS);
    uint32_t first = number * (number + 1) / 2 % n_accesses * N_BANKS;
    struct sample sample = {0};
    for (uint32_t item = first; item < first + N_BANKS; item++) {
        uint32_t offset = pattern->origin;
        uint32_t skew = RSTI_SKEW(pattern->skew_mask, item) * pattern->per_item / RSTI_VECTOR;
        uint32_t piece = item % per_run * pattern->per_item + (number + skew) % pattern->per_item;
        if (walk(pattern->runs, item / per_run, &offset) || walk(pattern->pieces, piece, &offset))
            continue;
        offset -= offset % RSTI_WORD;
        uint32_t same = 0;
        while (same < sample.count && sample.offsets[same] != offset)
            same++;
        sample.offsets[same] = offset;
        sample.count += same == sample.count;
    }
    return sample;
}

/* The extra turns that the samples take. Stops counting at `enough`. */
static uint32_t count_conflicts(const struct sample *samples, rsti_swizzle swizzle,
                                uint32_t enough) {
    uint32_t conflicts = 0;
    for (int s = 0; s < 2 * SAMPLES_PER_PATTERN && conflicts < enough; s++) {
        uint8_t uses[N_BANKS] = {0};
        uint32_t turns = 1;
        for (uint32_t k = 0; k < samples[s].count; k++) {
            uint32_t offset = samples[s].offsets[k];
            turns = greatest(turns, ++uses[RSTI_SWIZZLED(swizzle, offset) / RSTI_WORD % N_BANKS]);
        }
        conflicts += turns - 1;
    }
    return conflicts;
}

uint32_t rsti_gpu_choose_swizzle(const struct pattern patterns[2], rsti_swizzle *best) {
    struct sample samples[2 * SAMPLES_PER_PATTERN];
    for (uint32_t s = 0; s < 2 * SAMPLES_PER_PATTERN; s++)
        samples[s] = take_sample(&patterns[s % 2], s / 2);

    /* Work-items that take neighbouring vectors need the near part, and those that cross rows the
     * far one. A mask is a range of the five bits that number the banks. */
    static const uint32_t near_masks[] = {0x0c, 0x7c, 0};
    static const uint32_t far_masks[] = {0x78, 0x70, 0x7c, 0x60, 0x40,
                                         0x0c, 0x08, 0x04, 0x1c, 0x18};
    *best = (rsti_swizzle){near_masks[0], 0, 0};
    uint32_t fewest = count_conflicts(samples, *best, UINT32_MAX);
    for (size_t near = 0; near < sizeof near_masks / sizeof *near_masks; near++) {
        for (size_t far = 0; far < sizeof far_masks / sizeof *far_masks && fewest > 0; far++) {
            /* The last shift leaves nothing of a tile's offsets. */
            for (uint32_t shift = 2; shift <= 12 && fewest > 0; shift++) {
                rsti_swizzle swizzle = {near_masks[near], far_masks[far], shift};
                uint32_t conflicts = count_conflicts(samples, swizzle, fewest);
                if (conflicts < fewest) {
                    fewest = conflicts;
                    *best = swizzle;
                }
            }
        }
    }
    return fewest;
}
