/* The expressions of workloads.h. */
#include "level_zero/workloads.h"

const struct workload workloads[] = {
    {"x", RST_F32, false},
    {"x[::2, 1:]", RST_U8, false},
    {"x.reshape(64, 144).T", RST_F32, false},
    {"x.reshape(64, 144).T", RST_U8, false},
    {"x.reshape(64, 144).T", RST_C128, false},
    {"x.transpose(2, 0, 1)", RST_U8, false},
    {"roll(x, (5, 7), (0, 1))", RST_I16, false},
    {"pad(x, 2, mode='reflect')", RST_F64, false},
    {"x.T.reshape(128, 72).T.reshape(48, 192).T[1:].reshape(-1)[5::7]", RST_F32, false},
    {"concatenate([x, values])", RST_F32, false},
    {"x[i]", RST_F32, false},
    {"x[i, i, 1]", RST_F32, false},
    {"at(x)[i].set(values)", RST_F32, false},
    {"at(x)[i].add(values)", RST_F32, false},
    {"at(x)[i].add(values)", RST_I64, false},
    {"at(x)[i, i].add(values[:, 0])", RST_I32, false},
    {"at(x)[i].max(values)", RST_I16, false},
    {"at(x)[i].multiply(values)", RST_F64, false},
    {"at(x)[i].add(values)", RST_C128, false},
    {"at(x)[i, i].add(values[:, 0])", RST_F32, false},
    {"at(x)[i, i].add(values[:, 0])", RST_I64, false},
    {"x.T * 2 + 1", RST_F32, false},
    {"x.T * 2 + 1", RST_I64, false},
    {"x.T * 2 + 1", RST_F64, false},
    {"x[:, 1, 1]", RST_U8, true},
    {"x[:, :, ::2]", RST_U8, true},
    {"x[i, i, 1]", RST_U8, true},
    {"x.T.reshape(128, 72).T.reshape(48, 192).T[1:].reshape(-1)[5::7]", RST_U8, true},
};
const size_t workload_count = sizeof workloads / sizeof *workloads;

rst_status plan_workload(const struct workload *workload, rst_device *device, rst_plan **plan) {
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", workload->dtype, 3, (int64_t[]){64, 48, 3},
              workload->spread ? (int64_t[]){SPREAD_ROW_BYTES, 3, 1} : NULL);
    rst_input(graph, "values", workload->dtype, 3, (int64_t[]){40, 48, 3}, NULL);
    rst_input(graph, "i", RST_I32, 1, (int64_t[]){40}, NULL);
    rst_output output = {.expr = rst_parse(graph, workload->text)};
    rst_status status = rst_plan_create(NULL, device, 1, &output, NULL, plan);
    rst_graph_free(graph);
    return status;
}
