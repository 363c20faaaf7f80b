/* Chooses how each operand of arithmetic comes to the process that holds the result. The choice
 * rests only on what all processes know. */
#include "base/checked.h"
#include "mpi/planner.h"
#include "mpi/trace.h"

static int64_t node_bytes(const rsti_mpi_program *program, int node) {
    return RST_DTYPE_SIZE(rsti_mpi_node_dtype(program, node));
}

/* The operand as a box that is just strides, or NULL. */
static const rst_box *plain_box(const rst_move *move) {
    const rst_box *box = (const rst_box *)move;
    return move->record.kind == RST_RECORD_BOX && box->n_lookups == 0 &&
                   !(move->flags & RST_MOVE_POSITION)
               ? box
               : NULL;
}

/* How many different elements the operand may read. */
static int64_t footprint(const rst_move *move) {
    int64_t count = 1;
    for (const rst_dim *dim = rst_dims(&move->record); dim < rst_dims(&move->record) + move->rank;
         dim++)
        count *= plain_box(move) && dim->src_stride == 0 ? 1 : dim->extent;
    return count;
}

static bool is_uniform(const rsti_mpi_planner *planner, const rst_move *move,
                       rsti_mpi_place *place) {
    const rst_box *box = plain_box(move);
    if (!box || footprint(move) > 1)
        return false;
    *place =
        (rsti_mpi_place){planner->buffer_of_slot[box->src_slot],
                         rsti_mpi_slot_start(planner->constants, box->src_slot) + box->src_offset};
    return box->src_slot < RST_SLOT_BUFFERS ||
           (place->buffer && planner->plan->buffers[place->buffer].is_local);
}

/* Whether it looks as if each element were where its result is. That only guides the choice. */
static bool is_at_home(const rsti_mpi_planner *planner, const rst_compute *compute,
                       const rst_move *move) {
    const rst_box *box = plain_box(move);
    if (!box || !planner->buffer_of_slot[box->src_slot])
        return false;
    rsti_mpi_outline from = planner->layouts[planner->buffer_of_slot[box->src_slot]].outline;
    const rsti_mpi_outline *to =
        &planner->layouts[planner->buffer_of_slot[compute->move.dst_slot]].outline;
    int64_t read = move->element_bytes, written = compute->move.element_bytes;
    from.dtype = to->dtype;
    bool same = memcmp(&from, to, sizeof from) == 0 &&
                box->src_offset / read == compute->dst_offset / written;
    for (rst_u32 d = 0; d < move->rank; d++)
        same &= rst_dims(&move->record)[d].src_stride / read ==
                rst_dims(&compute->move.record)[d].dst_stride / written;
    return same;
}

/* Whether the result needs the operand other than through one node. */
static bool is_bypassed(const rsti_mpi_program *program, const rsti_mpi_operand *operand,
                        int through) {
    bool needed[RSTI_MPI_MOST_NODES] = {false};
    needed[program->result] = true;
    for (int node = program->result; node >= 0; node--)
        for (int k = 0; needed[node] && node != through && k < 3; k++)
            if (program->nodes[node].arguments[k] >= 0)
                needed[program->nodes[node].arguments[k]] = true;
    return needed[operand->load];
}

/* The sender computes the narrowest value that can stand for the operand. */
static void choose_sent(rsti_mpi_program *program, int index, rst_u32 uniform) {
    rsti_mpi_operand *operand = &program->operands[index];
    for (int node = operand->load + 1; node <= program->result; node++)
        if ((program->nodes[node].operands & ~uniform) == 1U << index &&
            node_bytes(program, node) < node_bytes(program, operand->sent) &&
            !is_bypassed(program, operand, node))
            operand->sent = node;
}

/* The largest operand that has to travel is carried. */
static void choose_roles(const rsti_mpi_planner *planner, const rst_compute *compute,
                         rsti_mpi_program *program) {
    rst_u32 uniform = 0, at_home = 0;
    int carried = 0, held = -1;
    int64_t best = 0;
    for (int k = 0; k < program->n_operands; k++) {
        const rst_move *move = rst_operand(planner->constants, compute, (rst_u32)k);
        rsti_mpi_operand *operand = &program->operands[k];
        operand->role =
            is_uniform(planner, move, &operand->place) ? RSTI_MPI_UNIFORM : RSTI_MPI_FETCHED;
        uniform |= (rst_u32)(operand->role == RSTI_MPI_UNIFORM) << k;
        at_home |= (rst_u32)is_at_home(planner, compute, move) << k;
        int64_t merit = 2 * footprint(move) - (at_home >> k & 1);
        if (operand->role == RSTI_MPI_FETCHED && merit > best) {
            best = merit;
            carried = k;
        }
    }
    program->operands[carried].role = RSTI_MPI_CARRIED;
    uniform &= ~(1U << carried);
    for (int k = 0; k < program->n_operands; k++) {
        const rsti_mpi_operand *operand = &program->operands[k];
        if (!((uniform | at_home) >> k & 1) || k == carried)
            choose_sent(program, k, uniform);
        if (operand->role == RSTI_MPI_FETCHED && (held < 0 || at_home >> k & 1) &&
            node_bytes(program, operand->sent) == compute->move.element_bytes)
            held = k;
    }
    if (held >= 0)
        program->operands[held].role = RSTI_MPI_HELD;
}

/* An output's temporary arrays have its layout, stretched so that the widest operand fits. Its
 * records write different elements, so they share them. */
static void place_temporaries(const rsti_mpi_planner *planner, size_t output) {
    const rst_header *header = (const rst_header *)planner->constants;
    rsti_mpi_buffer *buffers = planner->plan->buffers;
    int64_t scale = 1, first = buffers[RSTI_MPI_TEMPORARIES].bytes;
    for (int pass = 0; pass < 2; pass++)
        for (rst_u32 work = 0; work < header->n_work; work++) {
            const rst_move *move = (const rst_move *)rst_work(header, work);
            rsti_mpi_program *program = planner->programs[work];
            if (!program || planner->buffer_of_slot[move->dst_slot] != output)
                continue;
            int64_t at = first;
            for (int k = 0; k < program->n_operands; k++) {
                rsti_mpi_operand *operand = &program->operands[k];
                if (operand->role != RSTI_MPI_FETCHED)
                    continue;
                scale = rsti_max(scale, node_bytes(program, operand->sent) / move->element_bytes);
                operand->place = (rsti_mpi_place){RSTI_MPI_TEMPORARIES, at};
                operand->scale = scale;
                at += (scale * buffers[output].bytes + 63) / 64 * 64;
                buffers[RSTI_MPI_TEMPORARIES].bytes =
                    rsti_max(buffers[RSTI_MPI_TEMPORARIES].bytes, at);
            }
        }
}

rst_status rsti_mpi_route_operands(rsti_mpi_planner *planner) {
    const rst_header *header = (const rst_header *)planner->constants;
    rst_mpi_plan *plan = planner->plan;
    if (!(planner->programs = calloc(header->n_work + 1, sizeof *planner->programs)))
        return rsti_mpi_no_memory();
    for (rst_u32 work = 0; work < header->n_work; work++) {
        const rst_record *record = rst_work(header, work);
        if (record->kind != RST_RECORD_COMPUTE || rsti_mpi_is_constant_work(record))
            continue;
        if (!(planner->programs[work] = malloc(sizeof **planner->programs)))
            return rsti_mpi_no_memory();
        rsti_mpi_read_program(header, (const rst_compute *)record, planner->programs[work]);
        choose_roles(planner, (const rst_compute *)record, planner->programs[work]);
        plan->computes = true;
    }
    for (size_t k = RSTI_MPI_ARRAYS + plan->n_inputs; plan->computes && k < plan->n_buffers; k++)
        place_temporaries(planner, k);
    return RST_OK;
}
