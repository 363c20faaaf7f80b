/* Spans of strided arrays, and overlap within and between them. */
#include "base/layout.h"

#include "base/checked.h"

__extension__ typedef __int128 wide;

/* Slices of one array need a few steps for each axis. */
enum { SEARCH_STEPS = 4096 };

/* stride * (0..steps) */
typedef struct axis {
    uint64_t stride;
    wide steps;
    wide reach;       /* the largest sum of this axis and those after it */
    uint64_t divisor; /* of every such sum */
} axis;

bool rsti_count(int rank, const int64_t *shape, int64_t element_bytes, int64_t *count) {
    bool overflow = false;
    bool empty = false;
    int64_t product = 1;
    for (int d = 0; d < rank; d++) {
        empty |= shape[d] == 0;
        product = rsti_mul(product, rsti_max(shape[d], 1), &overflow);
    }
    rsti_mul(product, element_bytes, &overflow);
    *count = empty ? 0 : product;
    return !overflow;
}

void rsti_dense_strides(int rank, const int64_t *shape, int64_t element_bytes, int64_t *strides) {
    for (int d = rank - 1; d >= 0; d--) {
        strides[d] = element_bytes;
        element_bytes *= rsti_max(shape[d], 1);
    }
}

static bool is_empty(const rsti_layout *layout) {
    for (int d = 0; d < layout->rank; d++)
        if (layout->shape[d] == 0)
            return true;
    return false;
}

bool rsti_span(const rsti_layout *layout, int64_t *low, int64_t *high) {
    *low = *high = 0;
    if (is_empty(layout))
        return true;
    bool overflow = false;
    *low = layout->offset;
    *high = rsti_add(layout->offset, layout->element_bytes, &overflow);
    for (int d = 0; d < layout->rank; d++) {
        int64_t reach = rsti_mul(layout->shape[d] - 1, layout->strides[d], &overflow);
        int64_t *end = reach < 0 ? low : high;
        *end = rsti_add(*end, reach, &overflow);
    }
    rsti_sub(*high, *low, &overflow);
    return !overflow;
}

/* Adds the layout's axes to a list that is sorted by falling stride. */
static int insert_axes(axis *axes, int count, const rsti_layout *layout) {
    for (int d = 0; d < layout->rank; d++) {
        if (layout->shape[d] < 2)
            continue;
        axis added = {.stride = rsti_magnitude(layout->strides[d]), .steps = layout->shape[d] - 1};
        int k = count++;
        for (; k > 0 && axes[k - 1].stride < added.stride; k--)
            axes[k] = axes[k - 1];
        axes[k] = added;
    }
    return count;
}

bool rsti_is_injective(const rsti_layout *layout) {
    if (is_empty(layout))
        return true;
    axis axes[RSTI_LAYOUT_MAX_RANK];
    wide covered = layout->element_bytes;
    for (int k = insert_axes(axes, 0, layout) - 1; k >= 0; k--) {
        if (axes[k].stride < covered)
            return false;
        covered += axes[k].stride * axes[k].steps;
    }
    return true;
}

/* Whether some sum of the axes lies in low..high. Out of budget, the answer is yes. */
static bool reaches(const axis *axes, int count, wide low, wide high, int *budget) {
    if (count == 0)
        return low <= 0 && high >= 0;
    if (high < 0 || low > axes->reach || high - high % axes->divisor < low)
        return false;
    wide rest = count > 1 ? axes[1].reach : 0;
    wide first = low > rest ? (low - rest + axes->stride - 1) / axes->stride : 0;
    for (wide k = first; k <= axes->steps && k * axes->stride <= high; k++)
        if (--*budget < 0 ||
            reaches(axes + 1, count - 1, low - k * axes->stride, high - k * axes->stride, budget))
            return true;
    return false;
}

/* The larger axes move in multiples of their common divisor, which the smaller ones may be too
 * short to make up for. That tells columns apart, however the rows are ordered. */
static bool misses(const axis *axes, int count, wide low, wide high) {
    uint64_t divisor = 0;
    for (int k = 0; k < count && high >= 0; k++) {
        wide rest = k + 1 < count ? axes[k + 1].reach : 0;
        divisor = rsti_gcd(axes[k].stride, divisor);
        if (rest < divisor && high - high % divisor < low - rest)
            return true;
    }
    return false;
}

bool rsti_may_overlap(const rsti_layout *a, const rsti_layout *b) {
    int64_t a_low, a_high, b_low, b_high;
    if (!rsti_span(a, &a_low, &a_high) || !rsti_span(b, &b_low, &b_high))
        return true;
    if (a_low == a_high || b_low == b_high || a_high <= b_low || b_high <= a_low)
        return false;

    /* Count a's elements up from its lowest and b's down from its highest. They meet when the two
     * distances add up to the gap between those ends, give or take an element. */
    axis axes[2 * RSTI_LAYOUT_MAX_RANK];
    int listed = insert_axes(axes, insert_axes(axes, 0, a), b);
    int count = 0;
    for (int k = 0; k < listed && axes[k].stride; k++) {
        if (count && axes[count - 1].stride == axes[k].stride)
            axes[count - 1].steps += axes[k].steps;
        else
            axes[count++] = axes[k];
    }
    for (int k = count - 1; k >= 0; k--) {
        bool last = k == count - 1;
        axes[k].reach = axes[k].stride * axes[k].steps + (last ? 0 : axes[k + 1].reach);
        axes[k].divisor = rsti_gcd(axes[k].stride, last ? 0 : axes[k + 1].divisor);
    }
    wide gap = (wide)b_high - b->element_bytes - a_low;
    int budget = SEARCH_STEPS;
    wide low = gap - a->element_bytes + 1, high = gap + b->element_bytes - 1;
    return !misses(axes, count, low, high) && reaches(axes, count, low, high, &budget);
}
