/* The report on a plan, for people and as JSON. */
#include "base/status.h"
#include "base/utf8.h"
#include "plan/blob.h"
#include "plan/formula.h"

#include <inttypes.h>
#include <stdlib.h>

/* The text stops listing records here. The JSON has them all. */
enum { MOST_SHOWN = 200 };

typedef struct report {
    rsti_printer printer;
    const rsti_program *program;
    const rsti_placement *placement;
    FILE *out;
} report;

/* Numbers that are `step` bytes apart. */
static void print_list(FILE *out, const void *numbers, size_t step, size_t count) {
    fputc('[', out);
    for (size_t k = 0; k < count; k++)
        fprintf(out, "%s%" PRId64, k ? ", " : "",
                *(const int64_t *)((const char *)numbers + k * step));
    fputc(']', out);
}

static void print_kernel(const report *r, rst_u32 work) {
    char name[256] = "";
    r->placement->describe(r->placement->user, work, name, sizeof name);
    rsti_write_json_text(r->out, name);
}

static uint64_t workspace_bytes(const report *r) {
    return r->program->params->workspace_bytes - r->program->temporary_bytes +
           (r->placement ? r->placement->scratch_bytes : 0);
}

static void print_sketch(report *r, size_t index, int indent) {
    const rsti_sketches *sketches = r->program->sketches;
    r->printer.blob = sketches->bytes;
    rsti_print_record(&r->printer, rst_follow(sketches->bytes, sketches->maps[index]), indent);
    r->printer.blob = r->program->params;
}

static size_t count_sketches(const report *r) {
    return r->program->sketches ? r->program->sketches->count : 0;
}

static void write_output(const report *r, size_t index) {
    const rsti_buffer_use *use = &r->program->buffers[r->program->n_inputs + index];
    char name[RST_DTYPE_NAME_SIZE];
    if (r->printer.json)
        fprintf(r->out, "%s\n    {\"dtype\": \"", index ? "," : "");
    else
        fprintf(r->out, "out%zu: ", index);
    rsti_write_json_text(r->out,
                         use->dtype_name ? use->dtype_name : rst_dtype_name(use->dtype, name));
    fputs(r->printer.json ? "\", \"shape\": " : "", r->out);
    print_list(r->out, use->layout.shape, sizeof(int64_t), (size_t)use->layout.rank);
    if (use->alias >= 0) {
        fputs(r->printer.json ? ", \"alias\": \"" : ", in place in ", r->out);
        rsti_print_slot(&r->printer, (rst_u32)(RST_SLOT_BUFFERS + use->alias));
        fputs(r->printer.json ? "\"" : "", r->out);
    }
    fputs(r->printer.json ? "}" : "\n", r->out);
}

static void write_text(report *r) {
    const rsti_program *program = r->program;
    const rst_header *params = program->params;
    for (size_t k = 0; k < program->n_outputs; k++)
        write_output(r, k);
    if (r->placement) {
        fputs("device: ", r->out);
        rsti_write_json_text(r->out, r->placement->device);
        fputc('\n', r->out);
    }
    fprintf(r->out,
            "%zu %s, %" PRIu64 " bytes of temporaries, %" PRIu64
            " of workspace; offsets are in bytes\n",
            program->n_boxes, program->n_boxes == 1 ? "box" : "boxes", program->temporary_bytes,
            workspace_bytes(r));
    if (program->passes > 1)
        fprintf(r->out, "%zu passes: elements go through the workspace on their way\n",
                program->passes);
    for (size_t k = 0; k < count_sketches(r) && k < MOST_SHOWN; k++) {
        fputs("\nmap, before it was cut into boxes\n", r->out);
        print_sketch(r, k, 2);
        fputc('\n', r->out);
    }
    size_t n_boxes = 0;
    for (rst_u32 k = 0; k < params->n_work && k < MOST_SHOWN; k++) {
        const rst_record *record = rst_work(params, k);
        if (record->kind == RST_RECORD_CHECK)
            fprintf(r->out, "\ncheck for %s", program->notes[k].operation);
        else
            fprintf(r->out, "\nbox %zu", n_boxes++);
        if (r->placement) {
            fputs(", kernel: ", r->out);
            print_kernel(r, k);
        }
        fputc('\n', r->out);
        rsti_print_record(&r->printer, record, 2);
        fputc('\n', r->out);
    }
    if (params->n_work > MOST_SHOWN)
        fprintf(r->out, "\n... and %u more\n", params->n_work - MOST_SHOWN);
}

static void write_json_side(const report *r, const char *key, rst_u32 slot, int64_t offset,
                            const rst_box *box, size_t field) {
    fprintf(r->out, ", \"%s\": {\"buffer\": \"", key);
    rsti_print_slot(&r->printer, slot);
    fprintf(r->out, "\", \"offset\": %" PRId64 ", \"strides\": ", offset);
    print_list(r->out, (const char *)(box + 1) + (box->move.rank ? field : 0), sizeof(rst_dim),
               box->move.rank);
    fputc('}', r->out);
}

static void write_json_move(const report *r, const rst_move *move) {
    static const char *const operations[] = {"set", "add", "multiply", "min", "max"};
    const rst_box *box = move->record.kind == RST_RECORD_BOX ? (const rst_box *)move : NULL;
    const char *kind = move->record.kind == RST_RECORD_COMPUTE ? "computed" : "general";
    if (box)
        kind = box->n_lookups ? "indexed" : "strided";
    fprintf(r->out,
            "\"kind\": \"%s\", \"phase\": %u, \"op\": \"%s\", \"ordered\": %s, \"shape\": ", kind,
            move->phase, operations[move->combine],
            move->flags & RST_MOVE_ORDERED ? "true" : "false");
    print_list(r->out, rst_dims(&move->record), sizeof(rst_dim), move->rank);
    if (box) {
        write_json_side(r, "source", box->src_slot, box->src_offset, box,
                        offsetof(rst_dim, src_stride));
        write_json_side(r, "destination", move->dst_slot, box->dst_offset, box,
                        offsetof(rst_dim, dst_stride));
    }
    fputs(", ", r->out);
}

static void write_json_work(report *r, bool checks) {
    const char *separator = "";
    fprintf(r->out, "  \"%s\": [", checks ? "checks" : "boxes");
    for (rst_u32 k = 0; k < r->program->params->n_work; k++) {
        const rst_record *record = rst_work(r->program->params, k);
        if ((record->kind == RST_RECORD_CHECK) != checks)
            continue;
        fprintf(r->out, "%s\n    {", separator);
        if (!checks)
            write_json_move(r, (const rst_move *)record);
        if (r->placement) {
            fputs("\"kernel\": \"", r->out);
            print_kernel(r, k);
            fputs("\", ", r->out);
        }
        fputs("\"formula\": \"", r->out);
        rsti_print_record(&r->printer, record, 0);
        fputs("\"}", r->out);
        separator = ",";
    }
    fputs("],\n", r->out);
}

static void write_json(report *r) {
    fputs("{\n  \"outputs\": [", r->out);
    for (size_t k = 0; k < r->program->n_outputs; k++)
        write_output(r, k);
    fputs("],\n", r->out);
    if (r->placement) {
        fputs("  \"device\": \"", r->out);
        rsti_write_json_text(r->out, r->placement->device);
        fputs("\",\n", r->out);
    }
    fputs("  \"maps\": [", r->out);
    for (size_t k = 0; k < count_sketches(r); k++) {
        fprintf(r->out, "%s\n    \"", k ? "," : "");
        print_sketch(r, k, 0);
        fputc('"', r->out);
    }
    fputs("],\n", r->out);
    write_json_work(r, true);
    write_json_work(r, false);
    fprintf(r->out, "  \"passes\": %zu,\n", r->program->passes);
    fprintf(r->out, "  \"temporary_bytes\": %" PRIu64 ",\n  \"workspace_bytes\": %" PRIu64 "\n}\n",
            r->program->temporary_bytes, workspace_bytes(r));
}

rst_status rsti_explain(const rsti_program *program, const rsti_placement *placement,
                        rst_format format, char **text) {
    if (format != RST_FORMAT_TEXT && format != RST_FORMAT_JSON)
        return rsti_fail(RST_ERROR_VALUE, "explain: %d is no format", (int)format);
    size_t length;
    *text = NULL;
    FILE *out = open_memstream(text, &length);
    bool failed = !out;
    if (out) {
        bool json = format == RST_FORMAT_JSON;
        report r = {{out, program, program->params, json, 0}, program, placement, out};
        (json ? write_json : write_text)(&r);
        failed = ferror(out);
        failed |= fclose(out) != 0 || !*text;
    }
    if (!failed)
        return RST_OK;
    free(*text);
    *text = NULL;
    return rsti_fail(RST_ERROR_MEMORY, "out of host memory for the explanation");
}
