/* Walks a plan's steps for one submit: the address table's copy, the launches, the fault's copy. */
#include "builder.h"

#include <string.h>

enum { FIRST_TABLE_SLOT = RSTI_LAST_DIRECT_SLOT + 1 };

static_assert(RSTI_GPU_POINTERS == 3 + RSTI_LAST_DIRECT_SLOT, "tables, scratch, slots, mailbox");

uint32_t rsti_gpu_variant(const rsti_gpu_plan *usual, const rst_command *command,
                          uint32_t atomic_kinds) {
    const uint8_t *alignments = ((const struct plan *)usual)->alignments;
    bool lacks_atomics = false;
    for (uint32_t slot = 0; usual->atomic_slots && slot < usual->n_slots; slot++)
        lacks_atomics |= usual->atomic_slots[slot] && !(atomic_kinds >> command->kinds[slot] & 1);
    bool suits = !lacks_atomics;
    uintptr_t bits = RSTI_VECTOR;
    for (uint32_t slot = RST_SLOT_BUFFERS; slot < usual->n_slots; slot++) {
        uintptr_t address = (uintptr_t)command->addresses[slot];
        suits &= lowest_bit(address | RSTI_VECTOR) >= alignments[slot];
        bits |= address;
    }
    if (suits)
        return 0;
    return (uint32_t)__builtin_ctz(RSTI_VECTOR / lowest_bit(bits)) +
           (lacks_atomics ? N_ALIGNMENTS : 0);
}

rsti_gpu_cursor rsti_gpu_begin(const rsti_gpu_plan *plan, const rsti_gpu_memory *memory) {
    if (plan->mailbox_bytes)
        memset(memory->mailbox, 0, plan->mailbox_bytes);
    if (plan->indirect) {
        uint64_t *table = (uint64_t *)((char *)memory->mailbox + RSTI_ADDRESS_TABLE);
        for (uint32_t slot = FIRST_TABLE_SLOT; slot < plan->n_slots; slot++)
            *table++ = (uintptr_t)memory->addresses[slot];
    }
    return (rsti_gpu_cursor){.plan = plan, .memory = *memory};
}

static rsti_gpu_step launch_step(const rsti_gpu_cursor *cursor, const struct step *planned) {
    const rsti_gpu_memory *memory = &cursor->memory;
    rsti_gpu_step step = {
        .kind = RSTI_GPU_LAUNCH,
        .barrier = planned->barrier && cursor->next > 0,
        .kernel = planned->kernel,
        .group_size = planned->group_size,
        .group_count = planned->group_count,
        .pointers = {memory->tables, cursor->plan->scratch_bytes ? memory->scratch : NULL},
        .value = planned->launch,
        .local_bytes = planned->local_bytes,
    };
    for (uint32_t slot = 1; slot < least(cursor->plan->n_slots, FIRST_TABLE_SLOT); slot++)
        step.pointers[1 + slot] = memory->addresses[slot];
    if (planned->kernel == KERNEL_CHECK &&
        ((const struct plan *)cursor->plan)->limits.reaches_mailbox)
        step.pointers[RSTI_GPU_POINTERS - 1] = memory->mailbox;
    return step;
}

bool rsti_gpu_next(rsti_gpu_cursor *cursor, rsti_gpu_step *step) {
    const struct plan *plan = (const struct plan *)cursor->plan;
    char *scratch = cursor->memory.scratch;
    char *mailbox = cursor->memory.mailbox;
    uint32_t first_launch = plan->public.indirect;
    uint32_t end_of_launches = first_launch + plan->n_steps;
    uint32_t count = plan->public.max_steps;
    if (cursor->next == count)
        return false;

    if (cursor->next < first_launch) {
        *step = (rsti_gpu_step){.kind = RSTI_GPU_COPY,
                                .to = scratch + RSTI_ADDRESS_TABLE,
                                .from = mailbox + RSTI_ADDRESS_TABLE,
                                .bytes = plan->public.mailbox_bytes - RSTI_ADDRESS_TABLE};
    } else if (cursor->next < end_of_launches) {
        *step = launch_step(cursor, &plan->steps[cursor->next - first_launch]);
    } else {
        *step = (rsti_gpu_step){.kind = RSTI_GPU_COPY,
                                .barrier = true,
                                .to = mailbox,
                                .from = scratch,
                                .bytes = sizeof(rst_fault)};
    }
    step->last = ++cursor->next == count;
    return true;
}
