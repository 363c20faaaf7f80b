/* A job's expression over global arrays. */
#include "mpi/command/sources.h"

#include "cli/failure.h"

#include <restride/params.h>
#include <stdlib.h>

static rst_expr *read_constant(rst_graph *graph, const input *array) {
    const npy_header *header = &array->header;
    int64_t shape[RST_MAX_RANK];
    for (int d = 0; d < header->rank; d++)
        shape[d] = header->shape[header->fortran_order ? header->rank - 1 - d : d];
    void *data = malloc((size_t)header->data_bytes + 1);
    rst_expr *expr = NULL;
    if ((data || memory_failure()) &&
        place_read(stored_array_place(array->stored), data, header->data_bytes)) {
        expr = rst_constant(graph, array->dtype, header->rank, shape, data);
        expr = rst_define(header->fortran_order ? rst_permute(expr, header->rank, NULL) : expr,
                          array->name);
        expr = succeeded(rst_expr_status(expr)) ? expr : NULL;
    }
    free(data);
    return expr;
}

static bool parse(sources *files, const job *work, const bool *marked) {
    files->graph = rst_graph_new();
    bool ok = types_define(&work->types, files->graph);
    for (size_t i = 0; ok && i < work->n_inputs + work->n_numbers; i++) {
        const input *one = &work->inputs[i];
        const npy_header *header = &one->header;
        if (i >= work->n_inputs)
            ok = succeeded(rst_expr_status(input_define_number(one, files->graph)));
        else if (header->data_offset < 0 && header->data_bytes > 0)
            ok =
                failure("the input '%s' is not stored as one run of bytes, so the processes cannot "
                        "each read a part: write it to a .npy file with 'restride run'",
                        one->name);
        else if (marked[i] && (widest_bound(one->dtype) || one->dtype == RST_BOOL))
            ok = read_constant(files->graph, one) != NULL;
        else
            ok = succeeded(
                rst_expr_status(files->inputs[i] = rst_input(files->graph, one->name, one->dtype,
                                                             header->rank, header->shape, NULL)));
    }
    return ok &&
           succeeded(rst_parse_all(files->graph, work->expression, &(size_t){0}, &files->outputs));
}

/* Marks the slots from which a record reads indices. */
static void mark_indices(const void *params, const rst_record *record, bool *slots) {
    if (record->kind == RST_RECORD_CHECK)
        slots[((const rst_check *)record)->slot] = true;
    if (record->kind == RST_RECORD_BOX) {
        const rst_box *box = (const rst_box *)record;
        for (rst_u32 k = 0; k < box->n_lookups; k++)
            slots[((const rst_lookup *)rst_follow(params, box->lookups))[k].slot] = true;
    }
    if (record->kind == RST_RECORD_STAGE) {
        const rst_stage *stage = (const rst_stage *)record;
        const rst_term *terms = (const rst_term *)(stage + 1);
        for (rst_u32 k = 0; k < stage->n_terms; k++)
            slots[terms[k].slot] |= terms[k].index_type != 0;
    }
}

/* Marks the slots in which a stage may end. `seen` has an entry for every 8 bytes of the blob. */
static void mark_ends(const void *params, rst_link link, bool *seen, bool *slots) {
    const rst_stage *stage = rst_follow(params, link);
    if (seen[link / 8])
        return;
    seen[link / 8] = true;
    if (stage->action == RST_STAGE_BUFFER)
        slots[stage->slot] = true;
    for (rst_u32 k = 0; stage->action == RST_STAGE_PARTS && k < stage->n_parts; k++)
        mark_ends(params, ((const rst_part *)rst_follow(params, stage->parts))[k].stage, seen,
                  slots);
}

static void mark_sources(const void *params, const rst_move *move, bool *seen, bool *slots) {
    const rst_compute *compute = (const rst_compute *)move;
    if (move->flags & RST_MOVE_POSITION)
        return;
    if (move->record.kind == RST_RECORD_BOX)
        slots[((const rst_box *)move)->src_slot] = true;
    if (move->record.kind == RST_RECORD_MAP)
        mark_ends(params, ((const rst_map *)move)->src, seen, slots);
    for (rst_u32 k = 0; move->record.kind == RST_RECORD_COMPUTE && k < compute->n_operands; k++)
        mark_sources(params, rst_operand(params, compute, k), seen, slots);
}

/* Marks the slots from which temporary arrays are computed. */
static bool mark_ingredients(const rst_header *params, bool *slots) {
    bool *seen = calloc(params->bytes / 8, sizeof *seen);
    if (!seen)
        return memory_failure();
    for (rst_u32 k = 0; k < params->n_work; k++) {
        const rst_move *move = (const rst_move *)rst_work(params, k);
        if (move->record.kind != RST_RECORD_CHECK && move->dst_slot == RST_SLOT_WORKSPACE)
            mark_sources(params, move, seen, slots);
    }
    free(seen);
    return true;
}

/* The core's plan shows which inputs are indices. */
static bool find_indices(const job *work, bool *slots) {
    rst_plan *plan = NULL;
    rst_plan_options choices = {.size = sizeof choices, .flags = RST_PLAN_ONE_PASS};
    bool ok =
        succeeded(rst_plan_create(NULL, NULL, work->n_outputs, work->outputs, &choices, &plan));
    const rst_plan_info *info = ok ? rst_plan_get_info(plan) : NULL;
    for (rst_link at = 0; ok && at + sizeof(rst_record) < info->params_bytes;) {
        const rst_record *record = rst_follow(info->params, at);
        mark_indices(info->params, record, slots);
        at += record->size ? (record->size + 7) / 8 * 8 : 8;
    }
    ok = ok && (!slots[RST_SLOT_WORKSPACE] || mark_ingredients(info->params, slots));
    rst_plan_release(plan);
    return ok;
}

bool sources_open(sources *files, const job *work) {
    *files = (sources){.inputs = calloc(work->n_inputs + 1, sizeof *files->inputs)};
    bool *slots = calloc(RST_SLOT_BUFFERS + work->n_inputs + work->n_outputs, sizeof *slots);
    bool ok = ((files->inputs && slots) || memory_failure()) && find_indices(work, slots) &&
              parse(files, work, slots + RST_SLOT_BUFFERS);
    free(slots);
    return ok;
}

void sources_close(sources *files) {
    rst_graph_free(files->graph);
    free(files->inputs);
}
