/* As much of <restride/params.h> as the runtime's tests need: checks, and boxes that set elements
 * or add 32-bit integers, with 64-bit indices. */
#include "mock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void mock_require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "the mock plugin requires that %s\n", what);
        abort();
    }
}

static char *reach(const mock_slot *slot, int64_t offset, size_t bytes) {
    char *place = slot->address + offset;
    mock_require(slot->address && place >= slot->low && place + bytes <= slot->high,
                 "a plan stays within device memory");
    return place;
}

static int64_t index_at(const mock_slot *slot, int64_t offset, uint32_t type) {
    mock_require(type == sizeof(int64_t), "indices are int64");
    int64_t index;
    memcpy(&index, reach(slot, offset, sizeof index), sizeof index);
    return index;
}

static bool advance(int64_t *position, const rst_dim *dims, int rank) {
    for (int d = rank - 1; d >= 0; d--) {
        if (++position[d] < dims[d].extent)
            return true;
        position[d] = 0;
    }
    return false;
}

static bool passes(const rst_check *check, const mock_slot *slots, rst_fault *fault) {
    const rst_dim *dims = rst_dims(&check->record);
    int64_t position[RST_PARAMS_MAX_RANK] = {0}, counted = 0;
    do {
        int64_t offset = check->offset;
        for (uint32_t d = 0; d < check->rank; d++)
            offset += position[d] * dims[d].src_stride;
        int64_t index = index_at(&slots[check->slot], offset, check->index_type);
        if (index < -check->length || index >= check->length) {
            rst_link link = (const char *)check - slots[RST_SLOT_PARAMS].address;
            *fault = (rst_fault){.check = link, .position = counted, .index = index};
            return false;
        }
        counted++;
    } while (advance(position, dims, check->rank));
    return true;
}

static void move_one(const rst_box *box, const mock_slot *slots, const int64_t *position) {
    const void *params = slots[RST_SLOT_PARAMS].address;
    const rst_dim *dims = rst_dims(&box->move.record);
    int64_t offsets[] = {box->src_offset, box->dst_offset};
    for (uint32_t d = 0; d < box->move.rank; d++) {
        offsets[RST_SIDE_SOURCE] += position[d] * dims[d].src_stride;
        offsets[RST_SIDE_DESTINATION] += position[d] * dims[d].dst_stride;
    }
    for (uint32_t k = 0; k < box->n_lookups; k++) {
        const rst_lookup *lookup = (const rst_lookup *)rst_follow(params, box->lookups) + k;
        int64_t offset = lookup->offset;
        for (uint32_t d = 0; d < box->move.rank; d++)
            offset += position[d] * ((const int64_t *)rst_follow(params, lookup->strides))[d];
        int64_t index = index_at(&slots[lookup->slot], offset, lookup->index_type);
        offsets[lookup->side] += (index < 0 ? index + lookup->length : index) * lookup->stride;
    }
    size_t bytes = box->move.element_bytes;
    const char *from = reach(&slots[box->src_slot], offsets[RST_SIDE_SOURCE], bytes);
    char *to = reach(&slots[box->move.dst_slot], offsets[RST_SIDE_DESTINATION], bytes);
    if (box->move.combine == RST_COMBINE_SET)
        memcpy(to, from, bytes);
    else
        *(int32_t *)to += *(const int32_t *)from;
}

static void move_all(const rst_box *box, const mock_slot *slots) {
    const rst_dim *dims = rst_dims(&box->move.record);
    int64_t position[RST_PARAMS_MAX_RANK] = {0}, count = 0;
    for (uint32_t d = 0; d < box->move.rank; d++)
        mock_require(dims[d].extent >= 2, "no extent is below 2");
    do {
        move_one(box, slots, position);
        count++;
    } while (advance(position, dims, box->move.rank));
    mock_require(count == box->move.count, "a box's count is the product of its extents");
}

void mock_interpret(const rst_header *params, const mock_slot *slots, rst_fault *fault) {
    mock_require(params->bytes % 16 == 0, "a blob's size is a multiple of 16");
    for (uint32_t k = 0; k < params->n_work; k++) {
        const rst_record *record = rst_work(params, k);
        if (record->kind == RST_RECORD_BOX)
            move_all((const rst_box *)record, slots);
        else if (!passes((const rst_check *)record, slots, fault))
            return;
    }
}
