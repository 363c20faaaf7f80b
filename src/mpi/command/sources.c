/* The expression of a command line, over its input files. */
#include "mpi/command/sources.h"

#include "cli/failure.h"
#include "mpi/command/share.h"

#include <restride/params.h>
#include <stdlib.h>
#include <string.h>

const char *sources_path(const sources *files, size_t input) {
    const char *argument = files->line->inputs[input];
    return argument + options_name_length(argument) + 1;
}

static bool declare_constant(sources *files, size_t input, const char *name) {
    const npy_header *header = &files->headers[input];
    int64_t shape[RST_MAX_RANK];
    for (int d = 0; d < header->rank; d++)
        shape[d] = header->shape[header->fortran_order ? header->rank - 1 - d : d];
    void *data = malloc((size_t)header->data_bytes + 1);
    bool ok =
        (data || memory_failure()) && read_bytes(sources_path(files, input), header->data_offset,
                                                 (size_t)header->data_bytes, data);
    if (ok) {
        rst_expr *expr = rst_constant(files->graph, header->type.dtype, header->rank, shape, data);
        expr = header->fortran_order ? rst_permute(expr, header->rank, NULL) : expr;
        ok = succeeded(rst_expr_status(rst_define(expr, name)));
    }
    free(data);
    return ok;
}

static bool parse(sources *files, const bool *marked) {
    const options *line = files->line;
    rst_graph_free(files->graph);
    files->graph = rst_graph_new();
    bool ok = true;
    for (size_t i = 0; ok && i < line->n_inputs; i++) {
        const npy_header *header = &files->headers[i];
        rst_kind kind = RST_DTYPE_KIND(header->type.dtype);
        bool is_index = marked[i] && (kind == RST_KIND_INT || kind == RST_KIND_UINT);
        char *name = strndup(line->inputs[i], options_name_length(line->inputs[i]));
        files->inputs[i] = is_index ? NULL
                                    : rst_input(files->graph, name, header->type.dtype,
                                                header->rank, header->shape, NULL);
        ok = !name      ? memory_failure()
             : is_index ? declare_constant(files, i, name)
                        : succeeded(rst_expr_status(files->inputs[i]));
        free(name);
    }
    size_t count;
    if (!ok || !succeeded(rst_parse_all(files->graph, line->expression, &count, &files->outputs)))
        return false;
    return count == line->n_outputs ||
           usage_failure("-o must be given once for each output, and the expression has %zu",
                         count);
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

/* Marks the slots from which temporary arrays are computed. */
static bool mark_ingredients(const rst_header *params, bool *slots) {
    bool *seen = calloc(params->bytes / 8, sizeof *seen);
    if (!seen)
        return memory_failure();
    for (rst_u32 k = 0; k < params->n_work; k++) {
        const rst_move *move = (const rst_move *)rst_work(params, k);
        if (move->record.kind == RST_RECORD_BOX && move->dst_slot == RST_SLOT_WORKSPACE)
            slots[((const rst_box *)move)->src_slot] = true;
        if (move->record.kind == RST_RECORD_MAP && move->dst_slot == RST_SLOT_WORKSPACE)
            mark_ends(params, ((const rst_map *)move)->src, seen, slots);
    }
    free(seen);
    return true;
}

/* The core's plan shows which inputs are indices. */
static bool find_indices(const sources *files, bool *slots) {
    size_t count = files->line->n_outputs;
    rst_output *outputs = calloc(count, sizeof *outputs);
    if (!outputs)
        return memory_failure();
    for (size_t k = 0; k < count; k++)
        outputs[k].expr = files->outputs[k];
    rst_plan *plan = NULL;
    bool ok = succeeded(rst_plan_create(NULL, NULL, count, outputs, NULL, &plan));
    const rst_plan_info *info = ok ? rst_plan_get_info(plan) : NULL;
    for (rst_link at = 0; ok && at + sizeof(rst_record) < info->params_bytes;) {
        const rst_record *record = rst_follow(info->params, at);
        mark_indices(info->params, record, slots);
        at += record->size ? (record->size + 7) / 8 * 8 : 8;
    }
    ok = ok && (!slots[RST_SLOT_WORKSPACE] || mark_ingredients(info->params, slots));
    rst_plan_release(plan);
    free(outputs);
    return ok;
}

bool sources_open(sources *files, const options *line) {
    *files = (sources){.line = line,
                       .headers = calloc(line->n_inputs + 1, sizeof *files->headers),
                       .inputs = calloc(line->n_inputs + 1, sizeof *files->inputs)};
    bool *slots = calloc(RST_SLOT_BUFFERS + line->n_inputs + line->n_outputs, sizeof *slots);
    bool ok = (files->headers && files->inputs && slots) || memory_failure();
    for (size_t i = 0; ok && i < line->n_inputs; i++) {
        npy_header header;
        if ((ok = read_header(sources_path(files, i), &header)))
            files->headers[i] = header;
    }
    ok = ok && npy_tag_inputs(line->n_inputs, files->headers) &&
         parse(files, slots + RST_SLOT_BUFFERS) && find_indices(files, slots) &&
         parse(files, slots + RST_SLOT_BUFFERS);
    free(slots);
    return ok;
}

void sources_close(sources *files) {
    for (size_t i = 0; files->headers && i < files->line->n_inputs; i++)
        npy_header_free(&files->headers[i]);
    rst_graph_free(files->graph);
    free(files->headers);
    free(files->inputs);
}
