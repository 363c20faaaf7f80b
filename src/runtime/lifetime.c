/* Forking, exiting and unloading. */
#include "runtime/lifetime.h"

#include "runtime/forked_backend.h"
#include "runtime/memory.h"

#include <stdlib.h>
#include <string.h>

static bool watching_exit, watching_forks, exiting;

/* The plugins' lock is not taken: it is held across calls to drivers, which may fork. */
static void before_fork(void) {
    pthread_mutex_lock(&rsti_allocations_lock);
    rsti_lock();
}

static void after_fork(void) {
    rsti_unlock();
    pthread_mutex_unlock(&rsti_allocations_lock);
}

/* The threads that were doing the work are gone, and may have left it in any state. So it fails,
 * and what it holds is never freed. */
static void abandon_work(rst_queue *queue) {
    for (rst_event *event = queue->pending.first; event; event = event->next) {
        event->status = RST_ERROR_SYSTEM;
        event->message = strdup("the work was unfinished when the process forked");
        event->queue = NULL;
        event->stage = RSTI_COMPLETE;
    }
    if (queue->pending.first) {
        queue->pending.last->next = queue->abandoned;
        queue->abandoned = queue->pending.first;
    }
    queue->pending = (rsti_event_list){0};
    queue->barrier = queue->held = NULL;
    queue->activity = 0;
    queue->handing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (rsti_lease *lease = queue->leases; lease; lease = lease->next)
        lease->n_users = 0;
}

static void in_child(void) {
    rsti_plugins_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (rsti_plugin *plugin = rsti_plugins_found(); plugin; plugin = plugin->next)
        if (plugin->started && !plugin->backend.execute)
            rsti_plugin_cut_off(plugin);
    rsti_workers_forget();
    rsti_events_forget_sweeps();
    for (rst_queue *queue = rsti_queues(); queue; queue = queue->next)
        abandon_work(queue);
    after_fork();
}

static void note_exit(void) {
    exiting = true;
}

rst_status rsti_lifetime_watch(void) {
    watching_exit = watching_exit || atexit(note_exit) == 0;
    watching_forks = watching_forks || pthread_atfork(before_fork, after_fork, in_child) == 0;
    if (watching_exit && watching_forks)
        return RST_OK;
    return rsti_fail(RST_ERROR_MEMORY, "out of host memory to register fork and exit handlers");
}

/* exit() calls note_exit() before this, and dlclose() calls it after. At exit nothing is torn down:
 * other threads may be working, a host task may never return, and drivers may have gone. */
__attribute__((destructor)) static void unload(void) {
    if (exiting)
        return;
    for (rsti_plugin *plugin = rsti_plugins_found(); plugin; plugin = plugin->next) {
        for (rst_device *device = plugin->devices; device; device = device->next) {
            rst_queue_release(atomic_exchange(&device->queue, NULL));
            rst_context_release(atomic_exchange(&device->context, NULL));
        }
    }
    rsti_lock();
    if (!rsti_queues())
        rsti_workers_stop();
    rsti_unlock();
    if (!rsti_contexts_remain())
        rsti_plugins_unload();
}
