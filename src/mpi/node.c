/* Lets the processes of a node unpack straight from each other's staging memory.
 *
 * That makes two copies, with the one between them in the cache. A message through MPI costs one or
 * two more. */
#include "mpi/plan.h"

/* Shorter than this part of a chunk, a message costs less than the two notes that replace it. */
enum { SHORTEST_SHARED = 64 };

static bool is_long(const rst_mpi_plan *plan, const rsti_mpi_message *message) {
    return (size_t)message->bytes > plan->options.chunk_bytes / SHORTEST_SHARED;
}

/* Collective. Whether all processes may share memory, and some would gain by it. */
static rst_status is_wanted(const rst_mpi_plan *plan, bool *wanted) {
    const rsti_mpi_list *sends = &plan->lanes[RSTI_MPI_FROM].messages;
    enum { INDIFFERENT, FOR, AGAINST };
    int vote = INDIFFERENT;
    for (size_t k = 0; k < sends->count; k++)
        if (is_long(plan, (const rsti_mpi_message *)sends->items + k))
            vote = FOR;
    if (!plan->on_host || plan->options.flags & RST_MPI_NO_SHARED_MEMORY)
        vote = AGAINST;
    int code = MPI_Allreduce(MPI_IN_PLACE, &vote, 1, MPI_INT, MPI_MAX, plan->comm);
    *wanted = code == MPI_SUCCESS && vote == FOR;
    return rsti_mpi_call(code);
}

/* Collective on the node. Sites do set MPI up without shared windows, and /dev/shm may be small, so
 * a refusal only leaves the plan with messages. */
static rst_status open_window(rst_mpi_plan *plan, MPI_Comm node) {
    rsti_mpi_lane *sends = &plan->lanes[RSTI_MPI_FROM];
    MPI_Info hints;
    MPI_Win window;
    char *ring;
    /* Pages of its own keep each ring on its process's NUMA node. */
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "alloc_shared_noncontig", "true");
    MPI_Comm_set_errhandler(node, MPI_ERRORS_RETURN);
    int refused = MPI_Win_allocate_shared((MPI_Aint)sends->ring_bytes, 1, hints, node, &ring,
                                          &window) != MPI_SUCCESS;
    MPI_Info_free(&hints);
    int code = MPI_Allreduce(MPI_IN_PLACE, &refused, 1, MPI_INT, MPI_MAX, node);
    if (code != MPI_SUCCESS || refused)
        return rsti_mpi_call(code);
    plan->window = window;
    sends->ring = ring;
    return rsti_mpi_call(MPI_Win_lock_all(MPI_MODE_NOCHECK, window));
}

static rst_status find_rings(rst_mpi_plan *plan, MPI_Comm node) {
    MPI_Group everyone, neighbours;
    MPI_Comm_group(plan->comm, &everyone);
    MPI_Comm_group(node, &neighbours);
    int code = MPI_SUCCESS, peer = -1, neighbour = MPI_UNDEFINED;
    for (rsti_mpi_lane *lane = plan->lanes; lane < plan->lanes + 2; lane++)
        for (size_t k = 0; code == MPI_SUCCESS && k < lane->messages.count; k++) {
            rsti_mpi_message *message = (rsti_mpi_message *)lane->messages.items + k;
            if (message->peer != peer)
                MPI_Group_translate_ranks(everyone, 1, &message->peer, neighbours, &neighbour);
            peer = message->peer;
            message->shared = neighbour != MPI_UNDEFINED && is_long(plan, message);
            if (message->shared)
                code = MPI_Win_shared_query(plan->window, neighbour, &(MPI_Aint){0}, &(int){0},
                                            &message->peer_ring);
        }
    MPI_Group_free(&everyone);
    MPI_Group_free(&neighbours);
    return rsti_mpi_call(code);
}

rst_status rsti_mpi_share_memory(rst_mpi_plan *plan) {
    bool wanted;
    MPI_Comm node;
    int neighbours;
    rst_status status = is_wanted(plan, &wanted);
    if (!wanted || (status = rsti_mpi_call(MPI_Comm_split_type(plan->comm, MPI_COMM_TYPE_SHARED, 0,
                                                               MPI_INFO_NULL, &node))) != RST_OK)
        return status;
    MPI_Comm_size(node, &neighbours);
    if (neighbours > 1)
        status = open_window(plan, node);
    if (status == RST_OK && plan->window != MPI_WIN_NULL)
        status = find_rings(plan, node);
    MPI_Comm_free(&node);
    return status;
}

void rsti_mpi_stop_sharing(rst_mpi_plan *plan) {
    if (plan->window == MPI_WIN_NULL)
        return;
    MPI_Win_unlock_all(plan->window);
    MPI_Win_free(&plan->window);
    plan->lanes[RSTI_MPI_FROM].ring = NULL;
}
