/* Prints the records of a work list as formulas. */
#include "plan/formula.h"

#include "base/checked.h"
#include "base/utf8.h"

#include <inttypes.h>

/* A map with shared stages would unfold without end. */
enum { MOST_LINES = 60 };

static const char *const fold_names[] = {"from_end", "wrap",      "clip",   "guard", "trim",
                                         "reflect",  "symmetric", "divide", ""};
static const char *const combine_signs[] = {"=", "+=", "*=", "min=", "max="};

/* Stands for the source's slot in an operand that is a position. */
#define NO_SLOT UINT32_MAX

void rsti_print_slot(const rsti_printer *printer, rst_u32 slot) {
    const rsti_program *program = printer->program;
    size_t index = slot - RST_SLOT_BUFFERS;
    if (slot == NO_SLOT)
        fputs("position", printer->out);
    else if (slot < RST_SLOT_BUFFERS)
        fputs(slot == RST_SLOT_PARAMS ? "constants" : "workspace", printer->out);
    else if (index >= program->n_inputs)
        fprintf(printer->out, "out%zu", index - program->n_inputs);
    else if (program->buffers[index].name)
        rsti_write_json_text(printer->out, program->buffers[index].name);
    else
        fprintf(printer->out, "in%zu", index);
}

static void new_line(rsti_printer *printer, int indent) {
    fprintf(printer->out, "%s%*s", printer->json ? "\\n" : "\n", indent, "");
    printer->lines_left--;
}

/* Prints the sign and the weight of a sum's next addend, if it has any. */
static bool print_weight(FILE *out, int64_t weight, bool *is_first) {
    if (weight == 0)
        return false;
    fputs(weight < 0 ? (*is_first ? "-" : " - ") : (*is_first ? "" : " + "), out);
    if (rsti_magnitude(weight) != 1)
        fprintf(out, "%" PRIu64 "*", rsti_magnitude(weight));
    *is_first = false;
    return true;
}

static void print_constant(FILE *out, int64_t constant, bool is_first) {
    if (is_first)
        fprintf(out, "%" PRId64, constant);
    else if (constant)
        fprintf(out, " %c %" PRIu64, constant < 0 ? '-' : '+', rsti_magnitude(constant));
}

/* slot[strides * i + offset], where the strides are `step` bytes apart, with the lookups of a side.
 */
static void print_element(const rsti_printer *printer, rst_u32 slot, rst_u32 rank,
                          const void *strides, size_t step, int64_t offset, const rst_box *box,
                          rst_u32 side) {
    bool is_first = true;
    rsti_print_slot(printer, slot);
    fputc('[', printer->out);
    for (rst_u32 d = 0; d < rank; d++)
        if (print_weight(printer->out, *(const rst_i64 *)((const char *)strides + d * step),
                         &is_first))
            fprintf(printer->out, "i%u", d);
    for (rst_u32 k = 0; box && k < box->n_lookups; k++) {
        const rst_lookup *lookup = (const rst_lookup *)rst_follow(printer->blob, box->lookups) + k;
        if (lookup->side == side && print_weight(printer->out, lookup->stride, &is_first))
            fprintf(printer->out, "k%u", k);
    }
    print_constant(printer->out, offset, is_first);
    fputc(']', printer->out);
}

static void print_lookups(rsti_printer *printer, const rst_box *box, int indent) {
    rst_u32 rank = box->move.rank;
    for (rst_u32 k = 0; k < box->n_lookups; k++) {
        const rst_lookup *lookup = (const rst_lookup *)rst_follow(printer->blob, box->lookups) + k;
        new_line(printer, indent);
        fprintf(printer->out, "k%u = %s(", k, fold_names[lookup->fold]);
        print_element(printer, lookup->slot, rank, rst_follow(printer->blob, lookup->strides),
                      sizeof(rst_i64), lookup->offset, NULL, 0);
        fprintf(printer->out, ", %" PRId64 ")", lookup->length);
    }
}

static void print_destination(rsti_printer *printer, const rst_move *move, int64_t offset,
                              const rst_box *box, int indent) {
    const rst_dim *dims = rst_dims(&move->record);
    new_line(printer, indent);
    print_element(printer, move->dst_slot, move->rank, move->rank ? &dims->dst_stride : NULL,
                  sizeof *dims, offset, box, RST_SIDE_DESTINATION);
    fprintf(printer->out, " %s ", combine_signs[move->combine]);
}

static void print_source(const rsti_printer *printer, const rst_box *box) {
    const rst_dim *dims = rst_dims(&box->move.record);
    rst_u32 rank = box->move.rank;
    print_element(printer, box->move.flags & RST_MOVE_POSITION ? NO_SLOT : box->src_slot, rank,
                  rank ? &dims->src_stride : NULL, sizeof *dims, box->src_offset, box,
                  RST_SIDE_SOURCE);
}

static void print_form(const rsti_printer *printer, const rst_form *form, rst_u32 rank) {
    const rst_addend *addends = rst_follow(printer->blob, form->addends);
    bool is_first = true;
    for (rst_u32 k = 0; k < form->n_addends; k++)
        if (print_weight(printer->out, addends[k].weight, &is_first))
            fprintf(printer->out, "%c%u", addends[k].source < rank ? 'i' : 't',
                    addends[k].source - (addends[k].source < rank ? 0 : rank));
    print_constant(printer->out, form->constant, is_first);
}

static void print_access(const rsti_printer *printer, rst_u32 slot, const rst_form *form,
                         rst_u32 rank) {
    rsti_print_slot(printer, slot);
    fputc('[', printer->out);
    print_form(printer, form, rank);
    fputc(']', printer->out);
}

static void print_term(const rsti_printer *printer, const rst_term *term, rst_u32 rank) {
    bool folds = term->fold != RST_FOLD_NONE;
    fprintf(printer->out, "t%u = %s%s", term->target - rank, fold_names[term->fold],
            folds ? "(" : "");
    if (term->index_type)
        print_access(printer, term->slot, &term->form, rank);
    else
        print_form(printer, &term->form, rank);
    if (folds)
        fprintf(printer->out, ", %" PRId64 ")", term->length);
}

/* `role` starts the line that names the element. */
static void print_stage(rsti_printer *printer, rst_link link, const rst_move *move,
                        const char *role, int indent) {
    rst_u32 rank = move->rank;
    const rst_stage *stage = rst_follow(printer->blob, link);
    const rst_term *terms = (const rst_term *)(stage + 1);
    for (rst_u32 k = 0; k < stage->n_terms; k++) {
        new_line(printer, indent);
        print_term(printer, &terms[k], rank);
    }
    if (stage->action != RST_STAGE_PARTS) {
        new_line(printer, indent);
        fputs(stage->action == RST_STAGE_DROP ? "drop" : role, printer->out);
        if (stage->action == RST_STAGE_BUFFER)
            print_access(printer, move->flags & RST_MOVE_POSITION ? NO_SLOT : stage->slot,
                         &stage->form, rank);
        return;
    }
    const rst_part *parts = rst_follow(printer->blob, stage->parts);
    for (rst_u32 k = 0; k < stage->n_parts; k++) {
        if (printer->lines_left <= 0) {
            new_line(printer, indent);
            fputs("...", printer->out);
            return;
        }
        if (stage->n_parts > 1)
            new_line(printer, indent);
        if (k + 1 < stage->n_parts) {
            fputs(k ? "elif " : "if ", printer->out);
            print_form(printer, &stage->form, rank);
            fprintf(printer->out, " < %" PRId64 ":", parts[k + 1].first);
        } else if (k) {
            fputs("else:", printer->out);
        }
        print_stage(printer, parts[k].stage, move, role, indent + (stage->n_parts > 1 ? 2 : 0));
    }
}

static const char *const type_names[RST_TYPE_COUNT] = {
    "bool",     "int8",    "int16",   "int32",         "int64",       "uint8",
    "uint16",   "uint32",  "uint64",  "float8_e4m3fn", "float8_e5m2", "float16",
    "bfloat16", "float32", "float64", "complex64",     "complex128"};
static const char *const instruction_names[RST_DO_COUNT] = {
    "",   "",    "where", "",     "view_", "byteswap", "real",   "imag", "-",
    "~",  "abs", "conj",  "rint", "floor", "ceil",     "+",      "-",    "*",
    "/",  "//",  "%",     "&",    "|",     "^",        "<<",     ">>",   "<",
    "<=", ">",   ">=",    "==",   "!=",    "minimum",  "maximum"};

/* A program as a tree: the instructions that gave each one's operands. */
typedef struct tree {
    const rst_instruction *instructions;
    rst_u32 operands[RST_PARAMS_MAX_INSTRUCTIONS][3];
} tree;

static int operands_of(rst_u32 action) {
    return action == RST_DO_LOAD ? 0 : action == RST_DO_SELECT ? 3 : action < RST_DO_ADD ? 1 : 2;
}

/* Gives the instruction whose value is the result. */
static rst_u32 read_program(tree *t, rst_u32 count) {
    rst_u32 stack[RST_PARAMS_MAX_DEPTH] = {0};
    int depth = 0;
    for (rst_u32 k = 0; k < count; k++) {
        int n = operands_of(t->instructions[k].action);
        if (t->instructions[k].action == RST_DO_EXCHANGE) {
            rst_u32 top = stack[depth - 1];
            stack[depth - 1] = stack[depth - 2];
            stack[depth - 2] = top;
            continue;
        }
        depth -= n;
        for (int j = 0; j < n; j++)
            t->operands[k][j] = stack[depth + j];
        stack[depth++] = k;
    }
    return stack[0];
}

static void print_value(FILE *out, const tree *t, rst_u32 index, bool is_nested) {
    const rst_instruction *instruction = &t->instructions[index];
    rst_u32 action = instruction->action;
    if (action == RST_DO_LOAD) {
        fprintf(out, "v%u", instruction->operand);
        return;
    }
    if (action >= RST_DO_ADD && action < RST_DO_MINIMUM) {
        fputs(is_nested ? "(" : "", out);
        print_value(out, t, t->operands[index][0], true);
        fprintf(out, " %s ", instruction_names[action]);
        print_value(out, t, t->operands[index][1], true);
        fputs(is_nested ? ")" : "", out);
        return;
    }
    bool is_typed = action == RST_DO_CONVERT || action == RST_DO_REINTERPRET;
    fprintf(out, "%s%s(", instruction_names[action],
            is_typed ? type_names[instruction->result] : "");
    for (int k = 0; k < operands_of(action); k++) {
        fputs(k ? ", " : "", out);
        print_value(out, t, t->operands[index][k], false);
    }
    fputc(')', out);
}

static void print_compute(rsti_printer *printer, const rst_compute *compute, int indent) {
    tree t = {rst_instructions(printer->blob, compute), {{0}}};
    for (rst_u32 k = 0; k < compute->n_operands; k++) {
        const rst_move *operand = rst_operand(printer->blob, compute, k);
        const rst_instruction *load = t.instructions;
        while (load->action != RST_DO_LOAD || load->operand != k)
            load++;
        char role[40];
        (void)snprintf(role, sizeof role, "v%u: %s = ", k, type_names[load->type]);
        if (operand->record.kind == RST_RECORD_MAP) {
            print_stage(printer, ((const rst_map *)operand)->src, operand, role, indent);
            continue;
        }
        print_lookups(printer, (const rst_box *)operand, indent);
        new_line(printer, indent);
        fputs(role, printer->out);
        print_source(printer, (const rst_box *)operand);
    }
    print_destination(printer, &compute->move, compute->dst_offset, NULL, indent);
    print_value(printer->out, &t, read_program(&t, compute->n_instructions), false);
}

void rsti_print_record(rsti_printer *printer, const rst_record *record, int indent) {
    const rst_check *check = (const rst_check *)record;
    const rst_move *move = (const rst_move *)record;
    rst_u32 rank = record->kind == RST_RECORD_CHECK ? check->rank : move->rank;
    const rst_dim *dims = rst_dims(record);
    printer->lines_left = MOST_LINES;
    fprintf(printer->out, "%*s%s", indent, "", rank ? "for " : "once");
    for (rst_u32 d = 0; d < rank; d++)
        fprintf(printer->out, "%si%u < %" PRId64, d ? ", " : "", d, dims[d].extent);
    bool ordered = record->kind != RST_RECORD_CHECK && (move->flags & RST_MOVE_ORDERED);
    fputs(ordered ? ", in order:" : ":", printer->out);
    indent += 2;
    if (record->kind == RST_RECORD_CHECK) {
        new_line(printer, indent);
        fprintf(printer->out, "%" PRId64 " <= ", -check->length);
        print_element(printer, check->slot, rank, rank ? &dims->src_stride : NULL, sizeof *dims,
                      check->offset, NULL, 0);
        fprintf(printer->out, " < %" PRId64, check->length);
    } else if (record->kind == RST_RECORD_BOX) {
        const rst_box *box = (const rst_box *)record;
        print_lookups(printer, box, indent);
        print_destination(printer, move, box->dst_offset, box, indent);
        print_source(printer, box);
    } else if (record->kind == RST_RECORD_COMPUTE) {
        print_compute(printer, (const rst_compute *)record, indent);
    } else {
        const rst_map *map = (const rst_map *)record;
        char role[16];
        (void)snprintf(role, sizeof role, "  %s ", combine_signs[move->combine]);
        print_stage(printer, map->dst, move, "to ", indent);
        print_stage(printer, map->src, move, move->combine ? role + 2 : "from ", indent);
    }
}
