/* Plans the ghosts of an unstructured mesh. Each process tells the owners which of their rows it
 * wants, so nobody sees a list that does not concern it. */
#include "base/checked.h"
#include "mpi/block.h"
#include "mpi/layout.h"

#include <inttypes.h>
#include <limits.h>

enum { OWNED = RSTI_MPI_ARRAYS, GHOSTS };

/* Rows, grouped by the process at the other end. */
typedef struct lists {
    int *counts, *starts;
    int64_t *rows;
} lists;

typedef struct mesh {
    rst_mpi_plan *plan;
    rst_dtype dtype;
    int64_t width, n_owned;
    size_t n_ghosts;
    const int64_t *ghosts;
    int64_t *ends;   /* of each process's rows */
    int *owners;     /* of each ghost */
    int64_t *places; /* among the ghosts, of each row that is wanted */
    lists wanted, asked;
} mesh;

static rst_status set_up(mesh *m) {
    size_t processes = (size_t)m->plan->processes;
    int64_t element_bytes = RST_DTYPE_SIZE(m->dtype);
    if (element_bytes == 0 || m->width < 1 || m->n_owned < 0 || (m->n_ghosts > 0 && !m->ghosts))
        return rsti_mpi_fail(RST_ERROR_VALUE, "ghosts need a dtype, a width of 1 or more, a number "
                                              "of owned rows, and their list");
    int64_t most_rows = RSTI_MPI_MOST_BYTES / element_bytes / m->width / m->plan->processes;
    if (m->n_ghosts > INT_MAX ||
        rsti_max(rsti_max(m->n_owned, (int64_t)m->n_ghosts), 1) > most_rows)
        return rsti_mpi_fail(RST_ERROR_LIMIT, "a process may list 2^31 - 1 ghosts, and the rows of "
                                              "all may take 2^56 bytes");
    m->plan->buffers[OWNED].bytes = m->n_owned * m->width * element_bytes;
    m->plan->buffers[GHOSTS].bytes = (int64_t)m->n_ghosts * m->width * element_bytes;
    m->plan->buffers[OWNED].dtype = m->plan->buffers[GHOSTS].dtype = m->dtype;
    m->plan->buffers[OWNED].moving_bytes = m->plan->buffers[OWNED].bytes;
    /* A GPU would take a launch for each partner's list. */
    m->plan->joins_rows =
        !m->plan->on_host && (size_t)(m->width * element_bytes) <= m->plan->options.chunk_bytes;
    m->ends = calloc(processes, sizeof *m->ends);
    m->owners = calloc(m->n_ghosts + 1, sizeof *m->owners);
    m->wanted.counts = calloc(processes, 4 * sizeof(int));
    m->wanted.rows = calloc(m->n_ghosts + 1, sizeof *m->wanted.rows);
    m->places = calloc(m->n_ghosts + 1, sizeof *m->places);
    if (!m->ends || !m->owners || !m->wanted.counts || !m->wanted.rows || !m->places)
        return rsti_mpi_no_memory();
    m->wanted.starts = m->wanted.counts + processes;
    m->asked.counts = m->wanted.starts + processes;
    m->asked.starts = m->asked.counts + processes;
    return RST_OK;
}

static int owner_of(const mesh *m, int64_t row) {
    int low = 0;
    for (int high = m->plan->processes - 1; low < high;) {
        int middle = low + (high - low) / 2;
        if (m->ends[middle] > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int64_t find_starts(lists *l, int processes) {
    int64_t total = 0;
    for (int p = 0; p < processes; total += l->counts[p++])
        l->starts[p] = (int)rsti_min(total, INT_MAX);
    return total;
}

/* Sorts the ghosts by their owners, and numbers them as those do. */
static rst_status sort_ghosts(mesh *m) {
    int processes = m->plan->processes;
    for (int p = 1; p < processes; p++)
        m->ends[p] += m->ends[p - 1];
    for (size_t k = 0; k < m->n_ghosts; k++) {
        if (m->ghosts[k] < 0 || m->ghosts[k] >= m->ends[processes - 1])
            return rsti_mpi_fail(RST_ERROR_INDEX,
                                 "ghost %zu is row %" PRId64 ", but the processes own %" PRId64
                                 " rows",
                                 k, m->ghosts[k], m->ends[processes - 1]);
        m->wanted.counts[m->owners[k] = owner_of(m, m->ghosts[k])]++;
    }
    find_starts(&m->wanted, processes);
    for (size_t k = 0; k < m->n_ghosts; k++) {
        int owner = m->owners[k], at = m->wanted.starts[owner]++;
        m->wanted.rows[at] = m->ghosts[k] - (owner ? m->ends[owner - 1] : 0);
        m->places[at] = (int64_t)k;
    }
    find_starts(&m->wanted, processes);
    return RST_OK;
}

static rst_status make_room(mesh *m) {
    int64_t total = find_starts(&m->asked, m->plan->processes);
    if (total > INT_MAX)
        return rsti_mpi_fail(RST_ERROR_LIMIT,
                             "the others list over 2^31 - 1 of its rows as ghosts");
    m->asked.rows = calloc((size_t)total + 1, sizeof *m->asked.rows);
    return m->asked.rows ? RST_OK : rsti_mpi_no_memory();
}

/* Collective. */
static rst_status ask_owners(mesh *m, MPI_Comm comm) {
    rst_status status =
        rsti_mpi_call(MPI_Allgather(&m->n_owned, 1, MPI_INT64_T, m->ends, 1, MPI_INT64_T, comm));
    if ((status = rsti_mpi_agree(comm, status == RST_OK ? sort_ghosts(m) : status)) != RST_OK)
        return status;
    status = rsti_mpi_call(
        MPI_Alltoall(m->wanted.counts, 1, MPI_INT, m->asked.counts, 1, MPI_INT, comm));
    if ((status = rsti_mpi_agree(comm, status == RST_OK ? make_room(m) : status)) != RST_OK)
        return status;
    return rsti_mpi_call(MPI_Alltoallv(m->wanted.rows, m->wanted.counts, m->wanted.starts,
                                       MPI_INT64_T, m->asked.rows, m->asked.counts, m->asked.starts,
                                       MPI_INT64_T, comm));
}

/* Each end knows the picks of its own side only. How rows are cut into messages depends on neither.
 */
static rst_status add_rows(const mesh *m, int from, int to) {
    int own = m->plan->process, count = from == own ? m->asked.counts[to] : m->wanted.counts[from];
    int64_t bytes = RST_DTYPE_SIZE(m->dtype), row_bytes = bytes * m->width;
    rsti_mpi_dim dims[] = {{.extent = count, .strides = {row_bytes, row_bytes}},
                           {.extent = m->width, .strides = {bytes, bytes}}};
    rsti_mpi_transfer transfer = {.processes = {from, to},
                                  .places = {{OWNED, 0}, {GHOSTS, 0}},
                                  .dtype = m->dtype,
                                  .rank = m->width > 1 ? 2 : 1};
    if (count == 0)
        return RST_OK;
    for (unsigned side = 0; side < 2; side++) {
        if (transfer.processes[side] != own)
            continue;
        const int64_t *picks = side == RSTI_MPI_FROM ? m->asked.rows + m->asked.starts[to]
                                                     : m->places + m->wanted.starts[from];
        int run = 1;
        while (run < count && picks[run] == picks[0] + run)
            run++;
        if (run == count) {
            transfer.places[side].offset = picks[0] * row_bytes;
            continue;
        }
        int64_t *kept = rsti_mpi_new_picks(m->plan, (size_t)count);
        if (!kept)
            return rsti_mpi_no_memory();
        memcpy(kept, picks, (size_t)count * sizeof *kept);
        dims->picks[side] = kept - (int64_t *)m->plan->picks.items;
        dims->reaches[side] = side == RSTI_MPI_FROM ? m->n_owned : (int64_t)m->n_ghosts;
    }
    return rsti_mpi_add_transfer(m->plan, &transfer, dims);
}

static rst_status add_transfers(const mesh *m) {
    rst_status status = RST_OK;
    for (int p = 0; status == RST_OK && p < m->plan->processes; p++)
        if ((status = add_rows(m, m->plan->process, p)) == RST_OK && p != m->plan->process)
            status = add_rows(m, p, m->plan->process);
    rsti_mpi_sort_transfers(m->plan);
    return status;
}

rst_status rst_mpi_ghost_plan(MPI_Comm comm, rst_queue *queue, rst_dtype dtype, int64_t width,
                              int64_t n_owned, size_t n_ghosts, const int64_t *ghosts,
                              const rst_mpi_options *options, rst_mpi_plan **plan) {
    rst_status status = rsti_mpi_begin(comm, plan);
    if (status != RST_OK)
        return status;
    mesh m = {
        .dtype = dtype, .width = width, .n_owned = n_owned, .n_ghosts = n_ghosts, .ghosts = ghosts};
    if ((status = rsti_mpi_plan_new(comm, queue, options, 1, 1, &m.plan)) == RST_OK)
        status = set_up(&m);
    int64_t rows = rsti_mpi_digest(width, &dtype, sizeof dtype);
    if ((status = rsti_mpi_compare(comm, status, m.plan, 0, rows)) == RST_OK &&
        (status = ask_owners(&m, comm)) == RST_OK)
        status = rsti_mpi_conclude(comm, add_transfers(&m), m.plan, plan);
    else
        rst_mpi_plan_free(m.plan);
    free(m.ends);
    free(m.owners);
    free(m.wanted.counts);
    free(m.wanted.rows);
    free(m.asked.rows);
    free(m.places);
    return status;
}
