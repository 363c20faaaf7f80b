/* Prints checks, boxes and maps as formulas. */
#include "plan/formula.h"

#include "base/checked.h"
#include "base/utf8.h"

#include <inttypes.h>

/* A map with shared stages would unfold without end. */
enum { MOST_LINES = 60 };

static const char *const fold_names[] = {"from_end", "wrap",      "clip",   "guard", "trim",
                                         "reflect",  "symmetric", "divide", ""};
static const char *const combine_signs[] = {"=", "+=", "*=", "min=", "max="};

void rsti_print_slot(const rsti_printer *printer, rst_u32 slot) {
    const rsti_program *program = printer->program;
    size_t index = slot - RST_SLOT_BUFFERS;
    if (slot < RST_SLOT_BUFFERS)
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

static void print_box(rsti_printer *printer, const rst_box *box, int indent) {
    const rst_dim *dims = rst_dims(&box->move.record);
    rst_u32 rank = box->move.rank;
    for (rst_u32 k = 0; k < box->n_lookups; k++) {
        const rst_lookup *lookup = (const rst_lookup *)rst_follow(printer->blob, box->lookups) + k;
        new_line(printer, indent);
        fprintf(printer->out, "k%u = %s(", k, fold_names[lookup->fold]);
        print_element(printer, lookup->slot, rank, rst_follow(printer->blob, lookup->strides),
                      sizeof(rst_i64), lookup->offset, NULL, 0);
        fprintf(printer->out, ", %" PRId64 ")", lookup->length);
    }
    new_line(printer, indent);
    print_element(printer, box->move.dst_slot, rank, rank ? &dims->dst_stride : NULL, sizeof *dims,
                  box->dst_offset, box, RST_SIDE_DESTINATION);
    fprintf(printer->out, " %s ", combine_signs[box->move.combine]);
    print_element(printer, box->src_slot, rank, rank ? &dims->src_stride : NULL, sizeof *dims,
                  box->src_offset, box, RST_SIDE_SOURCE);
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
static void print_stage(rsti_printer *printer, rst_link link, rst_u32 rank, const char *role,
                        int indent) {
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
            print_access(printer, stage->slot, &stage->form, rank);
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
        print_stage(printer, parts[k].stage, rank, role, indent + (stage->n_parts > 1 ? 2 : 0));
    }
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
        print_box(printer, (const rst_box *)record, indent);
    } else {
        const rst_map *map = (const rst_map *)record;
        char role[16];
        (void)snprintf(role, sizeof role, "  %s ", combine_signs[move->combine]);
        print_stage(printer, map->dst, rank, "to ", indent);
        print_stage(printer, map->src, rank, move->combine ? role + 2 : "from ", indent);
    }
}
