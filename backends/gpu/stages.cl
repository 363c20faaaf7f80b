/* Follows a map's stages for one position. Compiled narrow and wide. Registers are in local memory,
 * since they are indexed at run time. One work-item's are a group's size apart, so that neighbours
 * use different banks. */

#define REGISTER(index) registers[(index) * (uint)get_local_size(0)]

INLINE signed_word SIZED(evaluate)(context_t context, global const rst_form *form,
                                   local const word *registers) {
    word sum = form->constant;
    global const rst_addend *addend = FOLLOW(rst_addend, form->addends);
    for (uint left = form->n_addends; left > 0; left--, addend++)
        sum += (word)addend->weight * REGISTER(addend->source);
    return sum;
}

INLINE word SIZED(fold_term)(context_t context, global const rst_term *term, long value) {
    uint fold = term->fold;
    uint type = term->index_type;
    if (type) {
        value = load_index(slot_address(context, term->slot) + value, type);
    } else if (!IS_WIDE && value >= 0 && (fold == RST_FOLD_DIVIDE || fold == RST_FOLD_WRAP)) {
        /* Reshapes make these two by far the commonest. The estimate is short by at most 1. */
        uint length = term->length;
        uint quotient = mul_hi((uint)value, (uint)(term->reciprocal >> 32));
        quotient += (uint)value - quotient * length >= length;
        return fold == RST_FOLD_DIVIDE ? quotient : (uint)value - quotient * length;
    }
    return rst_fold(fold, value, type & RST_INDEX_UNSIGNED, term->length, term->reciprocal);
}

INLINE rst_link SIZED(find_part)(context_t context, global const rst_stage *stage, long k) {
    global const rst_part *part = FOLLOW(rst_part, stage->parts);
    for (uint count = stage->n_parts; count > 1;) {
        uint lower = count / 2;
        part += part[lower].first <= k ? lower : 0;
        count -= lower;
    }
    return part->stage;
}

/* The address that the stages lead to, or 0 if they drop the position. */
INLINE ulong SIZED(follow_stages)(context_t context, job_t job, rst_link link,
                                  local word *registers) {
    for (;;) {
        global const rst_stage *stage = FOLLOW(rst_stage, link);
        global const rst_term *term = (global const rst_term *)(stage + 1);
        for (uint left = stage->n_terms; left > 0; left--, term++) {
            long value = SIZED(evaluate)(context, &term->form, registers);
            REGISTER(term->target) = SIZED(fold_term)(context, term, value);
        }
        long k = SIZED(evaluate)(context, &stage->form, registers);
        if (stage->action != RST_STAGE_PARTS)
            return stage->action == RST_STAGE_DROP ? 0
                                                   : source_start(context, job, stage->slot) + k;
        link = SIZED(find_part)(context, stage, k);
    }
}

INLINE void SIZED(set_coordinates)(context_t context, job_t job, word at, local word *registers) {
    global const rsti_axis *axis = FOLLOW(rsti_axis, job->walk.axes);
    for (uint left = job->walk.rank; left > 0; left--, axis++) {
        word rest = left > 1 ? divide(at, axis, IS_WIDE) : 0;
        REGISTER(left - 1) = at - rest * (word)axis->extent;
        at = rest;
    }
}
