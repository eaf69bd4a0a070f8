/* Watching. A read waits, for the OS's word or for the next scan, and then collects on the pool
 * into its `data`. A file is watched as one name of its directory. */
#include "core/fs.h"
#include "core/opts.h"
#include "core/path.h"
#include "core/request.h"
#include "core/resource.h"
#include "core/scan.h"
#include "core/timer.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_INTERVAL (250 * PIER_MILLISECOND)

enum { REST_PER_SCAN = 9 };

struct pier_watch {
    pier__resource resource;
    const pier__watch_calls *notifier; /* NULL if it scans */
    char *directory;
    char *only; /* the name of a watched file */
    bool recursive;
    pier_status end; /* what has ended it for good */
    bool unfinished; /* the last collect was cut short, so the next cannot wait for news */
    pier__changes *collecting;
    pier__changes unread; /* what was collected for an overdue read */

    pier__snapshot snapshot;
    pier_time interval, scan_took, next_scan;
    pier_op timer;
};

static pier_loop *loop_of(const pier_watch *watch)
{
    return watch->resource.handle.loop;
}

/* Timed here, on the pool, so that a wait for a thread or for a busy loop does not count. */
static pier_status scan(pier__caller *caller, pier_watch *watch, pier__changes *changes)
{
    const pier__backend *backend = caller->backend;
    pier_time began = backend->type->now(backend);
    pier_status status =
        pier__scan(caller, &watch->snapshot, watch->directory, watch->recursive, changes);
    watch->scan_took = backend->type->now(backend) - began;
    return status;
}

static pier_status collect(pier__chore *chore)
{
    pier_watch *watch = pier__resource_of_chore(chore);
    if (watch->notifier)
        return watch->notifier->collect(&chore->caller, &watch->resource.wide, watch->collecting);
    return scan(&chore->caller, watch, watch->collecting);
}

static void plan_scan(pier_watch *watch)
{
    pier_time rest = watch->scan_took * REST_PER_SCAN;
    watch->next_scan =
        pier__from_now(loop_of(watch), rest > watch->interval ? rest : watch->interval);
}

static void move_changes(pier__changes *to, pier__changes *from)
{
    *to = *from;
    *from = (pier__changes){0};
}

static void on_collected(pier__request *request)
{
    pier_watch *watch = pier__resource_of_request(request);
    plan_scan(watch);
    pier_status status = request->status;
    watch->unfinished = pier__will_pass(status);
    /* A scan starts afresh each time, but a notifier that has failed has missed something. */
    if (status == PIER_END || status == PIER_LIMIT || (watch->notifier && !watch->unfinished))
        watch->end = status;
    if (pier__op_is_overdue(pier__queue_first(&watch->resource.queue))) {
        if (pier__changes_any(watch->collecting))
            move_changes(&watch->unread, watch->collecting);
        pier__queue_conclude(&watch->resource.queue, PIER_CANCELLED, 0);
    } else if (pier__changes_any(watch->collecting)) {
        pier__queue_conclude(&watch->resource.queue, PIER_OK, 0);
    } else {
        pier__resource_retry(request);
    }
}

static void after_waiting(pier_watch *watch, pier_status status, int32_t os_error)
{
    pier__queue *queue = &watch->resource.queue;
    if (status != PIER_OK || pier__op_interrupted(pier__queue_first(queue))) {
        pier__queue_conclude(
            queue, status == PIER_OK || status == PIER_CLOSED ? PIER__AGAIN : status, os_error);
        return;
    }
    pier__chore_submit_to(loop_of(watch), watch->notifier ? PIER__FILE_LANE : PIER__SLOW_LANE,
                          &watch->resource.chore, collect, on_collected);
}

static void on_news(pier__request *request)
{
    after_waiting(pier__resource_of_request(request), request->status, request->os_error);
}

static void on_scan_due(void *user, const pier_result *result)
{
    after_waiting(user, result->status, 0);
}

static pier_status arm(pier_watch *watch, pier__caller *caller)
{
    bool needed = watch->notifier && watch->notifier->arm;
    return needed ? watch->notifier->arm(caller, &watch->resource.wide) : PIER_OK;
}

static void attempt(pier__queue *queue, pier__op *first)
{
    pier_watch *watch = pier__resource_of_queue(queue);
    pier_loop *loop = loop_of(watch);
    if (pier__changes_any(&watch->unread)) {
        move_changes(first->data, &watch->unread);
        pier__queue_conclude(queue, PIER_OK, 0);
        return;
    }
    watch->collecting = first->data;
    watch->collecting->only = watch->only;
    pier__caller caller = {loop->backend};
    pier_status status = watch->end != PIER_OK ? watch->end : arm(watch, &caller);
    if (status == PIER_OK && watch->notifier && !watch->unfinished) {
        pier__resource_await(&watch->resource, on_news);
        return;
    }
    if (status == PIER_OK) {
        watch->timer =
            pier__op_hide(loop, pier_timer_at(loop, watch->next_scan, on_scan_due, watch));
        if (watch->timer > 0)
            return;
        status = (pier_status)watch->timer;
    }
    pier__queue_conclude(queue, status, status == PIER_END ? 0 : caller.os_error);
}

static void recall(pier__queue *queue)
{
    pier_watch *watch = pier__resource_of_queue(queue);
    pier_cancel(loop_of(watch), watch->timer);
    pier__resource_recall(queue);
}

static void describe_read(const pier__op *op, pier_result *result)
{
    static const pier_change lost = {"", PIER_CHANGE_LOST};
    const pier__changes *changes = op->data;
    result->watch = pier__resource_of_op(op);
    result->changes = changes->lost ? &lost : changes->items;
    result->count = changes->lost ? 1 : changes->count;
}

static void release_read(pier__op *op)
{
    pier__changes_free(op->data);
    pier__give_back(op->data);
}

static const pier__op_type read_type = {pier__queue_interrupt, describe_read, release_read};

pier_op pier_watch_read(pier_watch *watch, pier_cb *cb, void *user)
{
    return pier__resource_start(watch, &read_type, sizeof(pier__changes), cb, user);
}

static void dispose(pier__resource *resource)
{
    pier_watch *watch = PIER__OWNER(resource, pier_watch, resource);
    if (watch->notifier)
        watch->notifier->close(&resource->wide);
    pier__snapshot_free(&watch->snapshot);
    pier__changes_free(&watch->unread);
    free(watch->directory);
    free(watch->only);
}

static const pier__resource_type watch_type = {
    sizeof(pier_watch), {attempt, recall}, dispose, .dispose_blocks = true};

pier_status pier_watch_close(pier_watch *watch, pier_cb *cb, void *user)
{
    return pier__resource_close(watch, cb, user);
}

typedef struct opening {
    pier__errand errand;
    pier_watch *watch;
    uint32_t flags;
} opening;

static pier_status locate(pier__caller *caller, pier_watch *watch, const char *path)
{
    const pier__fs_calls *fs = pier__fs(caller);
    char *real;
    pier_status status = fs->real_path(caller, path, &real);
    if (status != PIER_OK)
        return status;
    pier_stat stat;
    status = fs->stat(caller, (pier__place){real, true}, &stat);
    if (status != PIER_OK || stat.type == PIER_TYPE_DIRECTORY) {
        watch->directory = real;
        return status;
    }
    watch->directory = pier__path_parent(fs, real);
    watch->only = pier__concatenate(real + pier__path_name_start(fs, real, strlen(real)), "", "");
    watch->recursive = false;
    free(real);
    return watch->directory && watch->only ? PIER_OK : PIER_NO_MEMORY;
}

static pier_status begin(pier__caller *caller, pier_watch *watch, uint32_t flags)
{
    const pier__watch_calls *notifier = pier__system_of(caller)->watches;
    bool insists = flags & PIER_WATCH_NOTIFY;
    pier_status status = PIER_UNSUPPORTED;
    if (notifier && !(flags & PIER_WATCH_SCAN) && (insists || !caller->backend->prefers_scans))
        status = notifier->open(caller, &watch->resource.wide, watch->directory, watch->recursive);
    if (status == PIER_OK)
        watch->notifier = notifier;
    if (insists || (status != PIER_UNSUPPORTED && status != PIER_LIMIT))
        return status;
    return scan(caller, watch, &(pier__changes){watch->only});
}

static pier_status run_open(pier__chore *chore)
{
    opening *self = PIER__OWNER(chore, opening, errand.chore);
    pier_status status = self->watch->directory /* from a run that was too long */
                             ? PIER_OK
                             : locate(&chore->caller, self->watch, self->errand.path);
    return status == PIER_OK ? begin(&chore->caller, self->watch, self->flags) : status;
}

static pier_status settle_open(pier__errand *errand, pier_status status)
{
    opening *self = PIER__OWNER(errand, opening, errand);
    if (status == PIER_OK)
        status = arm(self->watch, &errand->chore.caller);
    if (status == PIER_OK)
        plan_scan(self->watch);
    else
        dispose(&self->watch->resource);
    self->watch = pier__resource_settle(&self->watch->resource, status);
    return status;
}

static void describe_open(const pier__op *op, pier_result *result)
{
    result->watch = ((const opening *)op->data)->watch;
}

static const pier__errand_type open_type = {
    {pier__errand_interrupt, describe_open, pier__op_give_back},
    sizeof(opening),
    run_open,
    settle_open};

static pier_status read_opts(pier_watch_opts *opts, const pier_watch_opts *given)
{
    const uint32_t ways = PIER_WATCH_SCAN | PIER_WATCH_NOTIFY;
    pier_status status = pier__opts_read(opts, sizeof *opts, given);
    if (status != PIER_OK)
        return status;
    if (opts->interval < 0)
        return PIER_INVALID;
    if (opts->flags & ~(ways | PIER_WATCH_RECURSIVE))
        return PIER_UNSUPPORTED;
    return (opts->flags & ways) == ways ? PIER_INVALID : PIER_OK;
}

pier_op pier_watch_open(pier_loop *loop, const char *path, const pier_watch_opts *opts, pier_cb *cb,
                        void *user)
{
    pier_watch_opts chosen;
    opening *self;
    pier_status status = path && cb ? read_opts(&chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__errand_new(loop, &open_type, path, NULL, cb, user, &self);
    if (status != PIER_OK)
        return status;
    status = pier__resource_new(loop, &watch_type, &self->watch);
    if (status != PIER_OK)
        return pier__errand_refuse(&self->errand, status);
    self->errand.lane = PIER__SLOW_LANE;
    self->flags = chosen.flags;
    self->watch->recursive = chosen.flags & PIER_WATCH_RECURSIVE;
    self->watch->interval = chosen.interval ? chosen.interval : DEFAULT_INTERVAL;
    return pier__errand_start(&self->errand);
}
