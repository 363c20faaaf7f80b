/* Lets the processes of a node unpack straight from each other's staging memory.
 *
 * That makes two copies, with the one between them in the cache. A message through MPI costs one or
 * two more. The memory is POSIX's and no MPI window, since MPI_Win_allocate_shared() may fail on
 * one process and leave the others waiting inside it. Here each failure is followed by an
 * agreement, and only leaves the plan with messages. */
#include "mpi/plan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Shorter than this part of a chunk, a message costs less than the two notes that replace it. */
enum { SHORTEST_SHARED = 64 };

typedef struct mapping {
    int process;
    char *ring;
    size_t bytes;
} mapping;

typedef struct name {
    char text[64];
} name;

/* The token is random, so that no other job has it. */
static name name_of(uint64_t token, int process) {
    name result;
    snprintf(result.text, sizeof result.text, "/restride-%016" PRIx64 "-%d", token, process);
    return result;
}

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
    if (!plan->on_host || plan->options.flags & (RST_MPI_NO_SHARED_MEMORY | RST_MPI_PARTNERS_ONLY))
        vote = AGAINST;
    int code = MPI_Allreduce(MPI_IN_PLACE, &vote, 1, MPI_INT, MPI_MAX, plan->comm);
    *wanted = code == MPI_SUCCESS && vote == FOR;
    return rsti_mpi_call(code);
}

/* Collective. */
static bool all_agree(MPI_Comm node, bool ok) {
    int all = ok;
    return MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, node) == MPI_SUCCESS && all;
}

/* Gives a process's ring, or NULL. This process's own is created, with its pages: so they are on
 * its NUMA node, and a full /dev/shm is found now and not by a signal. */
static char *map_ring(rst_mpi_plan *plan, uint64_t token, int process) {
    for (size_t k = plan->mappings.count; k-- > 0;)
        if (((mapping *)plan->mappings.items)[k].process == process)
            return ((mapping *)plan->mappings.items)[k].ring;
    bool own = process == plan->process;
    int file = shm_open(name_of(token, process).text, own ? O_RDWR | O_CREAT | O_EXCL : O_RDONLY,
                        S_IRUSR | S_IWUSR);
    if (file < 0)
        return NULL;
    size_t bytes = plan->lanes[RSTI_MPI_FROM].ring_bytes;
    struct rlimit limit;
    struct stat facts;
    char *ring = MAP_FAILED;
    if ((!own || (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur &&
                  posix_fallocate(file, 0, (off_t)bytes) == 0)) &&
        fstat(file, &facts) == 0)
        ring = mmap(NULL, (size_t)facts.st_size, PROT_READ | (own ? PROT_WRITE : 0),
                    MAP_SHARED | MAP_POPULATE, file, 0);
    close(file);
    if (ring == MAP_FAILED)
        return NULL;
    mapping *kept = rsti_mpi_append(&plan->mappings, 1, sizeof *kept);
    if (kept)
        *kept = (mapping){process, ring, (size_t)facts.st_size};
    else
        munmap(ring, (size_t)facts.st_size);
    return kept ? ring : NULL;
}

/* Marks the long messages within the node, or none if that is MPI_COMM_NULL. */
static void mark_messages(rst_mpi_plan *plan, MPI_Comm node) {
    MPI_Group everyone, neighbours;
    MPI_Comm_group(plan->comm, &everyone);
    MPI_Comm_group(node == MPI_COMM_NULL ? MPI_COMM_SELF : node, &neighbours);
    int peer = -1, neighbour = MPI_UNDEFINED;
    for (rsti_mpi_lane *lane = plan->lanes; lane < plan->lanes + 2; lane++)
        for (size_t k = 0; k < lane->messages.count; k++) {
            rsti_mpi_message *message = (rsti_mpi_message *)lane->messages.items + k;
            if (message->peer != peer)
                MPI_Group_translate_ranks(everyone, 1, &message->peer, neighbours, &neighbour);
            peer = message->peer;
            message->shared = neighbour != MPI_UNDEFINED && is_long(plan, message);
        }
    MPI_Group_free(&everyone);
    MPI_Group_free(&neighbours);
}

/* Maps the rings in which one direction's shared messages lie. */
static bool map_rings(rst_mpi_plan *plan, uint64_t token, unsigned side) {
    rsti_mpi_lane *lane = &plan->lanes[side];
    for (size_t k = 0; k < lane->messages.count; k++) {
        rsti_mpi_message *message = (rsti_mpi_message *)lane->messages.items + k;
        char **ring = side == RSTI_MPI_FROM ? &lane->ring : &message->peer_ring;
        if (message->shared &&
            !(*ring = map_ring(plan, token, side == RSTI_MPI_FROM ? plan->process : message->peer)))
            return false;
    }
    return true;
}

/* Collective on the node. */
static void share_rings(rst_mpi_plan *plan, MPI_Comm node) {
    uint64_t token = 0;
    bool ok = getrandom(&token, sizeof token, 0) == sizeof token;
    ok &= MPI_Bcast(&token, 1, MPI_UINT64_T, 0, node) == MPI_SUCCESS;
    mark_messages(plan, node);
    ok = all_agree(node, ok && map_rings(plan, token, RSTI_MPI_FROM)) &&
         all_agree(node, map_rings(plan, token, RSTI_MPI_TO));
    shm_unlink(name_of(token, plan->process).text);
    if (plan->lanes[RSTI_MPI_FROM].ring)
        plan->lanes[RSTI_MPI_FROM].ring_kind = RSTI_MPI_RING_SHARED;
    if (!ok) {
        mark_messages(plan, MPI_COMM_NULL);
        rsti_mpi_stop_sharing(plan);
    }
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
        share_rings(plan, node);
    MPI_Comm_free(&node);
    return RST_OK;
}

void rsti_mpi_stop_sharing(rst_mpi_plan *plan) {
    const mapping *mappings = plan->mappings.items;
    for (size_t k = 0; k < plan->mappings.count; k++)
        munmap(mappings[k].ring, mappings[k].bytes);
    free(plan->mappings.items);
    plan->mappings = (rsti_mpi_list){0};
    if (plan->lanes[RSTI_MPI_FROM].ring_kind == RSTI_MPI_RING_SHARED)
        plan->lanes[RSTI_MPI_FROM].ring = NULL;
}
