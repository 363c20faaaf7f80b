/* Puts a backend's report of a bad index into words. */
#include "plan/blob.h"

#include <inttypes.h>
#include <stdio.h>

/* "2" in a list of indices, and "(1, 0)" in an array of higher rank. */
static void word_position(const rsti_note *note, int64_t flat, char *text, size_t capacity) {
    if (note->rank <= 1) {
        (void)snprintf(text, capacity, "%" PRId64, flat);
        return;
    }
    int64_t at[RST_MAX_RANK];
    for (int d = note->rank - 1; d >= 0; flat /= note->shape[d--])
        at[d] = flat % note->shape[d];
    size_t length = 0;
    for (int d = 0; d < note->rank; d++)
        length += (size_t)snprintf(text + length, capacity - length, "%s%" PRId64 "%s",
                                   d ? ", " : "(", at[d], d == note->rank - 1 ? ")" : "");
}

void rsti_word_fault(const rsti_program *program, const rst_fault *fault, char *message,
                     size_t capacity) {
    const rst_header *params = program->params;
    const rst_link *work = rst_follow(params, params->work);
    rst_u32 k = 0;
    while (k < params->n_work && work[k] != fault->check)
        k++;
    if (k == params->n_work || rst_work(params, k)->kind != RST_RECORD_CHECK) {
        (void)snprintf(message, capacity,
                       "the backend reported a bad index in no check of the plan");
        return;
    }
    const rst_check *check = (const rst_check *)rst_work(params, k);
    const rsti_note *note = &program->notes[k];
    char index[24];
    if (check->index_type & RST_INDEX_UNSIGNED)
        (void)snprintf(index, sizeof index, "%" PRIu64, (uint64_t)fault->index);
    else
        (void)snprintf(index, sizeof index, "%" PRId64, fault->index);
    char position[RST_MAX_RANK * 24];
    word_position(note, fault->position, position, sizeof position);
    (void)snprintf(message, capacity,
                   "%s: index %s at position %s is outside axis %d of length %" PRId64,
                   note->operation, index, position, note->axis, check->length);
}
