/* Turns a choice between computed parts, where cutting could not remove it, into a program that
 * computes them all and selects. The operands of each part then read zeros wherever another part is
 * chosen, since their own offsets may be anything there. */
#include "plan/planner.h"

/* A larger map could not fit a program, and would only take long to find that out. */
enum { MOST_STAGES = 4 * RST_PARAMS_MAX_INSTRUCTIONS, ZERO_BYTES = 16 };

/* Zeros of any type, or a bool that is true. */
static const rsti_stage *constant(rsti_planner *planner, bool is_true, int64_t bytes) {
    static const char bits[ZERO_BYTES + 1] = {[ZERO_BYTES] = 1};
    if (!planner->bits && !(planner->bits = rsti_place_of_data(planner, bits, sizeof bits, 1)))
        return rsti_stage_drop();
    rsti_form offset = rsti_number(is_true ? ZERO_BYTES : 0);
    return rsti_stage_buffer(&planner->algebra, planner->bits, &offset, bytes);
}

/* `inside` where a choice takes its part k, and `outside` elsewhere. */
static const rsti_stage *only_in_part(rsti_algebra *algebra, const rsti_stage *choice, size_t k,
                                      const rsti_stage *inside, const rsti_stage *outside) {
    rsti_part *parts = rsti_take(algebra, 3, sizeof *parts);
    if (!parts)
        return rsti_stage_drop();
    size_t count = 0;
    if (k > 0)
        parts[count++] = (rsti_part){INT64_MIN, outside};
    parts[count++] = (rsti_part){choice->parts[k].first, inside};
    if (k + 1 < choice->n_parts)
        parts[count++] = (rsti_part){choice->parts[k + 1].first, outside};
    return rsti_stage_parts(algebra, &choice->form, parts, count);
}

/* Whether a stage is one element, which lies in its buffer. */
static bool is_safe_anywhere(const rsti_stage *stage) {
    return stage->action == RSTI_BUFFER && stage->form.count == 0 &&
           stage->form.constant >= stage->place->buffer->low &&
           stage->form.constant <= stage->place->buffer->high - stage->bytes;
}

/* Guards each operand of a program that gives `type`. */
static const rsti_stage *guard(rsti_planner *planner, const rsti_stage *choice, size_t k,
                               const rsti_stage *stage, unsigned type) {
    rsti_algebra *algebra = &planner->algebra;
    if (stage->action == RSTI_COMPUTE) {
        rsti_part *operands = rsti_take(algebra, stage->n_parts, sizeof *operands);
        for (size_t j = 0; operands && j < stage->n_parts; j++)
            operands[j] = (rsti_part){
                0, guard(planner, choice, k, stage->parts[j].stage, rsti_operand_type(stage, j))};
        return operands ? rsti_stage_like(algebra, stage, operands) : rsti_stage_drop();
    }
    if (is_safe_anywhere(stage))
        return stage;
    const rsti_stage *nothing = stage;
    while (nothing->computes && nothing->n_parts)
        nothing = nothing->parts[0].stage;
    /* Where the operand is a position, any will do. */
    nothing = stage->computes
                  ? rsti_stage_buffer(algebra, nothing->place, &(rsti_form){0}, nothing->bytes)
                  : constant(planner, false, rst_type_bytes(type));
    return only_in_part(algebra, choice, k, stage, nothing);
}

static const rsti_stage *without_choices(rsti_planner *planner, const rsti_stage *stage,
                                         unsigned type) {
    rsti_algebra *algebra = &planner->algebra;
    if (!stage->computes || stage->n_parts == 0)
        return stage;
    rsti_part *parts = rsti_take(algebra, stage->n_parts, sizeof *parts);
    if (!parts)
        return rsti_stage_drop();
    bool is_choice = stage->action == RSTI_PARTS;
    for (size_t k = 0; k < stage->n_parts; k++)
        parts[k] = (rsti_part){0, without_choices(planner, stage->parts[k].stage,
                                                  is_choice ? type : rsti_operand_type(stage, k))};
    if (!is_choice)
        return rsti_stage_like(algebra, stage, parts);
    const rsti_stage *chosen = guard(planner, stage, 0, parts[0].stage, type);
    for (size_t k = 1; k < stage->n_parts; k++) {
        rsti_part *operands = rsti_take_zeroed(planner, 3, sizeof *operands);
        if (!operands)
            break;
        operands[0].stage = only_in_part(algebra, stage, k, constant(planner, true, 1),
                                         constant(planner, false, 1));
        operands[1].stage = guard(planner, stage, k, parts[k].stage, type);
        operands[2].stage = chosen;
        chosen = rsti_stage_compute(algebra, (rst_instruction){RST_DO_SELECT, type, type, 0},
                                    operands, 3);
    }
    return chosen;
}

static bool chooses(const rsti_stage *stage) {
    bool found = stage->computes && stage->action == RSTI_PARTS;
    for (size_t k = 0; stage->computes && !found && k < stage->n_parts; k++)
        found = chooses(stage->parts[k].stage);
    return found;
}

void rsti_select(rsti_planner *planner, rsti_piece *piece) {
    if (!chooses(piece->src.stage))
        return;
    bool is_small = piece->src.stage->size <= MOST_STAGES;
    if (is_small)
        piece->src.stage = without_choices(planner, piece->src.stage, rsti_type_for(piece->dtype));
    if (rsti_goes_on(planner) && !(is_small && rsti_program_fits(piece)))
        planner->wanted |= RSTI_STORE_PARTS;
}
