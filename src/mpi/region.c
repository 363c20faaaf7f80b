/* Cuts a region by bounds on linear forms. */
#include "mpi/region.h"

#include "base/checked.h"

#include <stdlib.h>

rsti_mpi_range rsti_mpi_range_of(const rsti_mpi_form *form, const rsti_mpi_region *region) {
    rsti_mpi_range range = {form->constant, form->constant};
    for (int d = 0; d < region->rank; d++) {
        int64_t first = form->weights[d] * region->begin[d];
        int64_t last = form->weights[d] * (region->end[d] - 1);
        range.low += rsti_min(first, last);
        range.high += rsti_max(first, last);
    }
    return range;
}

/* The dimension with the fewest slices that a bound can cut through. */
static int steepest(const rsti_mpi_form *form, const rsti_mpi_region *region, int64_t span) {
    int best = 0;
    int64_t fewest = INT64_MAX;
    for (int d = 0; d < region->rank; d++) {
        int64_t weight = llabs(form->weights[d]), last = region->end[d] - region->begin[d] - 1;
        if (weight == 0 || last == 0)
            continue;
        int64_t slices = rsti_min(last, (span - weight * last) / weight);
        if (slices < fewest) {
            fewest = slices;
            best = d;
        }
    }
    return best;
}

/* The i with low <= weight * i <= high. */
static rsti_mpi_range solve(int64_t weight, int64_t low, int64_t high) {
    if (weight < 0)
        return solve(-weight, -high, -low);
    return (rsti_mpi_range){-rsti_floor_div(-low, weight), rsti_floor_div(high, weight)};
}

rst_status rsti_mpi_clip(const rsti_mpi_region *region, rsti_mpi_bounds bounds,
                         rsti_mpi_region_visitor *visit, void *user) {
    rsti_mpi_range range;
    for (;; bounds.count--, bounds.forms++, bounds.begin++, bounds.end++) {
        if (bounds.count == 0)
            return visit(user, region);
        range = rsti_mpi_range_of(bounds.forms, region);
        if (range.high < *bounds.begin || range.low >= *bounds.end)
            return RST_OK;
        if (range.low < *bounds.begin || range.high >= *bounds.end)
            break;
    }
    /* Along one dimension, the slices that lie wholly inside stay together. Those that lie partly
     * inside are cut one by one. */
    int d = steepest(bounds.forms, region, range.high - range.low);
    int64_t weight = bounds.forms->weights[d], low = *bounds.begin, high = *bounds.end - 1;
    rsti_mpi_region part = *region;
    part.begin[d] = 0;
    part.end[d] = 1;
    rsti_mpi_range rest = rsti_mpi_range_of(bounds.forms, &part);
    rsti_mpi_range partly = solve(weight, low - rest.high, high - rest.low);
    rsti_mpi_range wholly = solve(weight, low - rest.low, high - rest.high);
    int64_t stop = rsti_min(partly.high + 1, region->end[d]);
    rst_status status = RST_OK;
    for (int64_t i = rsti_max(partly.low, region->begin[d]); status == RST_OK && i < stop;) {
        part.begin[d] = i;
        i = part.end[d] =
            i >= wholly.low && i <= wholly.high ? rsti_min(wholly.high + 1, stop) : i + 1;
        status = rsti_mpi_clip(&part, bounds, visit, user);
    }
    return status;
}
