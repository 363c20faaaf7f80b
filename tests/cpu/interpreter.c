/* The slowest obvious way to run records. */
#include "cpu/interpreter.h"

#include "support/testing.h"

#include <restride/positions.h>
#include <stdbool.h>

/* The first registers are the coordinates. */
typedef struct position {
    const rst_header *params;
    void *const *addresses;
    const rst_dim *dims;
    uint32_t rank;
    int64_t registers[RST_PARAMS_MAX_REGISTERS];
} position;

static bool advance(position *at) {
    for (uint32_t d = at->rank; d-- > 0; at->registers[d] = 0)
        if (++at->registers[d] < at->dims[d].extent)
            return true;
    return false;
}

static char *address_of(const position *at, uint32_t slot, int64_t offset) {
    return (char *)at->addresses[slot] + offset;
}

static int64_t strided_offset(const position *at, unsigned side) {
    int64_t offset = 0;
    for (uint32_t d = 0; d < at->rank; d++)
        offset += at->registers[d] *
                  (side == RST_SIDE_SOURCE ? at->dims[d].src_stride : at->dims[d].dst_stride);
    return offset;
}

static int64_t fold(uint32_t kind, int64_t i, uint32_t type, int64_t length) {
    uint64_t reciprocal = kind == RST_FOLD_NONE ? 0 : rst_reciprocal(rst_fold_period(kind, length));
    return rst_fold(kind, i, (type & RST_INDEX_UNSIGNED) != 0, length, reciprocal);
}

/* NULL if the element is dropped. */
static char *locate_in_box(const position *at, const rst_box *box, unsigned side) {
    bool reads = side == RST_SIDE_SOURCE;
    int64_t offset = (reads ? box->src_offset : box->dst_offset) + strided_offset(at, side);
    const rst_lookup *lookup = rst_follow(at->params, box->lookups);
    for (uint32_t k = 0; k < box->n_lookups; k++, lookup++) {
        if (lookup->side != side)
            continue;
        const char *index = address_of(at, lookup->slot, lookup->offset);
        for (uint32_t d = 0; d < at->rank; d++)
            index +=
                at->registers[d] * ((const int64_t *)rst_follow(at->params, lookup->strides))[d];
        int64_t place = fold(lookup->fold, rst_index_load(index, lookup->index_type),
                             lookup->index_type, lookup->length);
        if (place < 0)
            return reads ? address_of(at, RST_SLOT_PARAMS, lookup->fill) : NULL;
        offset += place * lookup->stride;
    }
    return address_of(at, reads ? box->src_slot : box->move.dst_slot, offset);
}

static int64_t sum_of(const position *at, const rst_form *form) {
    const rst_addend *addends = rst_follow(at->params, form->addends);
    int64_t sum = form->constant;
    for (uint32_t k = 0; k < form->n_addends; k++)
        sum += addends[k].weight * at->registers[addends[k].source];
    return sum;
}

static char *locate_in_map(position *at, rst_link link) {
    const rst_stage *stage = rst_follow(at->params, link);
    const rst_term *term = (const rst_term *)(stage + 1);
    for (uint32_t t = 0; t < stage->n_terms; t++, term++) {
        int64_t i = sum_of(at, &term->form);
        if (term->index_type)
            i = rst_index_load(address_of(at, term->slot, i), term->index_type);
        at->registers[term->target] = fold(term->fold, i, term->index_type, term->length);
    }
    int64_t k = sum_of(at, &stage->form);
    if (stage->action != RST_STAGE_PARTS)
        return stage->action == RST_STAGE_DROP ? NULL : address_of(at, stage->slot, k);
    const rst_part *part = (const rst_part *)rst_follow(at->params, stage->parts) + stage->n_parts;
    while ((--part)->first > k)
        continue;
    return locate_in_map(at, part->stage);
}

#define ADD_AS(type)                                                                               \
    do {                                                                                           \
        type a, b;                                                                                 \
        memcpy(&a, to, sizeof a);                                                                  \
        memcpy(&b, from, sizeof b);                                                                \
        memcpy(to, &(type){(type)(a + b)}, sizeof a);                                              \
    } while (0)

static void apply(const rst_move *move, char *to, const char *from) {
    if (move->combine == RST_COMBINE_SET)
        memcpy(to, from, move->element_bytes);
    else if (move->combine != RST_COMBINE_ADD || move->flags & RST_MOVE_SWAPPED)
        fail_msg("the interpreter cannot combine in this way");
    else if (move->number == RST_NUMBER_FLOAT && move->element_bytes == 4)
        ADD_AS(float);
    else if (move->number == RST_NUMBER_FLOAT && move->element_bytes == 8)
        ADD_AS(double);
    else if (move->element_bytes == 2)
        ADD_AS(uint16_t);
    else
        ADD_AS(uint8_t);
}

static void move_one(position *at, const rst_move *move) {
    const rst_box *box = (const rst_box *)move;
    const rst_map *map = (const rst_map *)move;
    bool is_box = move->record.kind == RST_RECORD_BOX;
    char *to = is_box ? locate_in_box(at, box, RST_SIDE_DESTINATION) : locate_in_map(at, map->dst);
    if (to)
        apply(move, to,
              is_box ? locate_in_box(at, box, RST_SIDE_SOURCE) : locate_in_map(at, map->src));
}

rst_fault interpret(const rst_header *params, void *const *addresses) {
    for (uint32_t work = 0; work < params->n_work; work++) {
        const rst_record *record = rst_work(params, work);
        const rst_check *check = (const rst_check *)record;
        position at = {params, addresses, rst_dims(record), check->rank, {0}};
        int64_t counted = 0;
        do {
            if (record->kind != RST_RECORD_CHECK) {
                move_one(&at, (const rst_move *)record);
                continue;
            }
            int64_t offset = check->offset + strided_offset(&at, RST_SIDE_SOURCE);
            int64_t index = rst_index_load(address_of(&at, check->slot, offset), check->index_type);
            bool is_unsigned = check->index_type & RST_INDEX_UNSIGNED;
            if (!rst_index_is_valid(index, is_unsigned, check->length))
                return (rst_fault){(rst_link)((const char *)check - (const char *)params), 0,
                                   counted, index};
            counted++;
        } while (advance(&at));
    }
    return (rst_fault){0};
}
