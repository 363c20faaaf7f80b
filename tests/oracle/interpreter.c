/* The slowest obvious way to run records. */
#include "oracle/interpreter.h"

#include "oracle/elements.h"

#include <restride/positions.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first registers are the coordinates. */
typedef struct position {
    const rst_header *params;
    void *const *addresses;
    const interpreter_bounds *bounds;
    const rst_dim *dims;
    uint32_t rank;
    int64_t registers[RST_PARAMS_MAX_REGISTERS];
} position;

/* One value on a program's stack. */
typedef struct value {
    uint32_t type;
    char bytes[16];
} value;

const rst_dtype interpreter_dtypes[RST_TYPE_COUNT] = {
    RST_BOOL,      RST_I8,      RST_I16, RST_I32,  RST_I64, RST_U8,  RST_U16, RST_U32, RST_U64,
    RST_F8_E4M3FN, RST_F8_E5M2, RST_F16, RST_BF16, RST_F32, RST_F64, RST_C64, RST_C128};

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "the interpreter requires that %s\n", what);
        abort();
    }
}

static bool advance(position *at) {
    for (uint32_t d = at->rank; d-- > 0; at->registers[d] = 0)
        if (++at->registers[d] < at->dims[d].extent)
            return true;
    return false;
}

static char *reach(const position *at, uint32_t slot, int64_t offset, uint32_t bytes) {
    require(slot < at->params->n_slots && at->addresses[slot], "a slot exists");
    char *place = (char *)at->addresses[slot] + offset;
    require(!at->bounds ||
                (place >= at->bounds[slot].low && place + bytes <= at->bounds[slot].high),
            "a plan stays within its memory");
    return place;
}

static int64_t index_at(const position *at, uint32_t slot, int64_t offset, uint32_t type) {
    return rst_index_load(reach(at, slot, offset, type & RST_INDEX_SIZE), type);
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

/* Where an element is. A dropped one has no slot. */
typedef struct place {
    bool is_dropped;
    uint32_t slot;
    int64_t offset;
} place;

static place locate_in_box(const position *at, const rst_box *box, unsigned side) {
    bool reads = side == RST_SIDE_SOURCE;
    int64_t offset = (reads ? box->src_offset : box->dst_offset) + strided_offset(at, side);
    const rst_lookup *lookup = rst_follow(at->params, box->lookups);
    for (uint32_t k = 0; k < box->n_lookups; k++, lookup++) {
        if (lookup->side != side)
            continue;
        const int64_t *strides = rst_follow(at->params, lookup->strides);
        int64_t index = lookup->offset;
        for (uint32_t d = 0; d < at->rank; d++)
            index += at->registers[d] * strides[d];
        index = index_at(at, lookup->slot, index, lookup->index_type);
        index = fold(lookup->fold, index, lookup->index_type, lookup->length);
        if (index < 0)
            return (place){!reads, RST_SLOT_PARAMS, lookup->fill};
        offset += index * lookup->stride;
    }
    return (place){false, reads ? box->src_slot : box->move.dst_slot, offset};
}

static int64_t sum_of(const position *at, const rst_form *form) {
    const rst_addend *addends = rst_follow(at->params, form->addends);
    int64_t sum = form->constant;
    for (uint32_t k = 0; k < form->n_addends; k++)
        sum += addends[k].weight * at->registers[addends[k].source];
    return sum;
}

static place locate_in_map(position *at, rst_link link) {
    const rst_stage *stage = rst_follow(at->params, link);
    const rst_term *term = (const rst_term *)(stage + 1);
    for (uint32_t t = 0; t < stage->n_terms; t++, term++) {
        int64_t i = sum_of(at, &term->form);
        if (term->index_type)
            i = index_at(at, term->slot, i, term->index_type);
        at->registers[term->target] = fold(term->fold, i, term->index_type, term->length);
    }
    int64_t k = sum_of(at, &stage->form);
    if (stage->action != RST_STAGE_PARTS)
        return (place){stage->action == RST_STAGE_DROP, stage->slot, k};
    const rst_part *part = (const rst_part *)rst_follow(at->params, stage->parts) + stage->n_parts;
    while ((--part)->first > k)
        continue;
    return locate_in_map(at, part->stage);
}

static place locate(position *at, const rst_move *move, unsigned side) {
    if (move->record.kind == RST_RECORD_BOX)
        return locate_in_box(at, (const rst_box *)move, side);
    require(move->record.kind == RST_RECORD_MAP, "a record has a known kind");
    const rst_map *map = (const rst_map *)move;
    return locate_in_map(at, side == RST_SIDE_SOURCE ? map->src : map->dst);
}

static void move_one(position *at, const rst_move *move) {
    static const rst_kind kinds[] = {RST_KIND_OPAQUE, RST_KIND_INT,    RST_KIND_UINT,
                                     RST_KIND_FLOAT,  RST_KIND_BFLOAT, RST_KIND_COMPLEX};
    place to = locate(at, move, RST_SIDE_DESTINATION);
    if (to.is_dropped)
        return;
    place from = locate(at, move, RST_SIDE_SOURCE);
    uint32_t bytes = move->element_bytes;
    rst_dtype order = move->flags & RST_MOVE_SWAPPED ? RST_SWAPPED : 0;
    combine(RST_DTYPE(kinds[move->number], bytes) | order, (rst_op)move->combine,
            reach(at, to.slot, to.offset, bytes), reach(at, from.slot, from.offset, bytes));
}

static value load(position *at, const rst_move *operand, uint32_t type) {
    require(operand->element_bytes == rst_type_bytes(type), "an operand has its type's size");
    require(operand->rank == at->rank, "an operand has its record's rank");
    const rst_dim *own = at->dims;
    at->dims = rst_dims(&operand->record);
    place from = locate(at, operand, RST_SIDE_SOURCE);
    at->dims = own;
    value loaded = {.type = type};
    if (operand->flags & RST_MOVE_POSITION)
        memcpy(loaded.bytes, &from.offset, sizeof from.offset);
    else
        memcpy(loaded.bytes, reach(at, from.slot, from.offset, operand->element_bytes),
               operand->element_bytes);
    return loaded;
}

bool interpreter_takes(uint32_t action, uint32_t type) {
    static const char *const lists[RST_DO_COUNT] = {[RST_DO_SWAP_BYTES] = "IFC",
                                                    "C",
                                                    "C",
                                                    "IFC",
                                                    "I",
                                                    "IF",
                                                    "C",
                                                    "FC",
                                                    "F",
                                                    "F",
                                                    [RST_DO_ADD] = "IFC",
                                                    "IFC",
                                                    "IFC",
                                                    "FC",
                                                    "I",
                                                    "I",
                                                    "I",
                                                    "I",
                                                    "I",
                                                    "I",
                                                    "I",
                                                    [RST_DO_LESS] = "IF",
                                                    "IF",
                                                    "IF",
                                                    "IF",
                                                    "IFC",
                                                    "IFC",
                                                    "IF",
                                                    "IF"};
    rst_dtype dtype = interpreter_dtypes[type];
    if (!lists[action])
        return true;
    if ((action == RST_DO_SWAP_BYTES && rst_type_bytes(type) == 1) ||
        (action == RST_DO_ABS && RST_DTYPE_KIND(dtype) == RST_KIND_UINT))
        return false;
    return !is_bool(dtype) && !is_float8(dtype) &&
           strchr(lists[action], is_integer(dtype)   ? 'I'
                                 : is_complex(dtype) ? 'C'
                                                     : 'F');
}

void interpreter_apply(const rst_instruction *step, char *to, const char *a, const char *b) {
    static const rst_unary_op operations[] = {RST_UNARY_NEGATE, RST_UNARY_INVERT, RST_UNARY_ABS,
                                              RST_UNARY_CONJ,   RST_UNARY_RINT,   RST_UNARY_FLOOR,
                                              RST_UNARY_CEIL};
    require(interpreter_takes(step->action, step->type), "an instruction is defined for its type");
    rst_dtype dtype = interpreter_dtypes[step->type];
    uint32_t bytes = rst_type_bytes(step->result);
    if (step->action == RST_DO_CONVERT)
        convert(interpreter_dtypes[step->result], to, dtype, a);
    else if (step->action == RST_DO_SWAP_BYTES)
        reverse_bytes(dtype, to, a);
    else if (step->action <= RST_DO_IMAG)
        memcpy(to, a + (step->action == RST_DO_IMAG ? bytes : 0), bytes);
    else if (step->action < RST_DO_ADD)
        apply_unary(operations[step->action - RST_DO_NEGATE], dtype, to, a);
    else
        apply_binary((rst_binary_op)(step->action - RST_DO_ADD), dtype, to, a, b);
}

/* `top` is past the last value, and so is the result. */
static value *execute(const rst_instruction *step, value *top) {
    value b = top[-1];
    require(b.type == step->type, "an instruction names the type that is on top");
    if (step->action == RST_DO_EXCHANGE) {
        top[-1] = top[-2];
        top[-2] = b;
        return top;
    }
    if (step->action > RST_DO_SELECT && step->action < RST_DO_ADD) {
        interpreter_apply(step, top[-1].bytes, b.bytes, NULL);
        top[-1].type = step->result;
        return top;
    }
    value a = top[-2];
    require(a.type == b.type, "two operands have one type");
    if (step->action == RST_DO_SELECT) {
        require(top[-3].type == RST_TYPE_BOOL, "a condition is a bool");
        top[-3] = top[-3].bytes[0] ? a : b;
        return top - 2;
    }
    rst_binary_op op = (rst_binary_op)(step->action - RST_DO_ADD);
    interpreter_apply(step, top[-2].bytes, a.bytes, b.bytes);
    top[-2].type = is_comparison(op) ? RST_TYPE_BOOL : a.type;
    return top - 1;
}

static void compute_one(position *at, const rst_compute *compute) {
    value stack[RST_PARAMS_MAX_DEPTH + 1] = {0}, *top = stack;
    const rst_instruction *step = rst_instructions(at->params, compute);
    for (uint32_t k = 0; k < compute->n_instructions; k++, step++) {
        int needed = step->action == RST_DO_SELECT ? 3 : 1;
        needed += step->action == RST_DO_EXCHANGE || step->action >= RST_DO_ADD;
        require(step->action == RST_DO_LOAD || top - stack >= needed, "the stack never runs out");
        if (step->action == RST_DO_LOAD)
            *top++ = load(at, rst_operand(at->params, compute, step->operand), step->type);
        else
            top = execute(step, top);
        require(top - stack <= compute->depth && compute->depth <= RST_PARAMS_MAX_DEPTH,
                "the stack keeps to its depth");
        require(top[-1].type == step->result, "an instruction names its result's type");
        require(compute->types >> step->type & compute->types >> step->result & 1,
                "a record lists its types");
    }
    uint32_t bytes = compute->move.element_bytes;
    require(top == stack + 1 && rst_type_bytes(stack->type) == bytes,
            "a program leaves an element");
    int64_t offset = compute->dst_offset + strided_offset(at, RST_SIDE_DESTINATION);
    memcpy(reach(at, compute->move.dst_slot, offset, bytes), stack->bytes, bytes);
}

static rst_fault check_all(position *at, const rst_check *check) {
    int64_t counted = 0;
    do {
        int64_t offset = check->offset + strided_offset(at, RST_SIDE_SOURCE);
        int64_t index = index_at(at, check->slot, offset, check->index_type);
        if (!rst_index_is_valid(index, (check->index_type & RST_INDEX_UNSIGNED) != 0,
                                check->length))
            return (rst_fault){(rst_link)((const char *)check - (const char *)at->params), 0,
                               counted, index};
        counted++;
    } while (advance(at));
    return (rst_fault){0};
}

static void move_all(position *at, const rst_move *move) {
    int64_t counted = 0;
    do {
        if (move->record.kind == RST_RECORD_COMPUTE)
            compute_one(at, (const rst_compute *)move);
        else
            move_one(at, move);
        counted++;
    } while (advance(at));
    require(counted == move->count, "a record's count is the product of its extents");
}

rst_fault interpret(const rst_header *params, void *const *addresses,
                    const interpreter_bounds *bounds) {
    require(params->bytes % 16 == 0, "a blob's size is a multiple of 16");
    rst_fault fault = {0};
    for (uint32_t work = 0; work < params->n_work && !fault.check; work++) {
        const rst_record *record = rst_work(params, work);
        const rst_check *check = (const rst_check *)record;
        position at = {params, addresses, bounds, rst_dims(record), check->rank, {0}};
        for (uint32_t d = 0; d < at.rank; d++)
            require(at.dims[d].extent >= 2, "no extent is below 2");
        if (record->kind == RST_RECORD_CHECK)
            fault = check_all(&at, check);
        else
            move_all(&at, (const rst_move *)record);
    }
    return fault;
}
