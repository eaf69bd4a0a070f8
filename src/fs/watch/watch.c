/* The handle of a file system watch (libuv's uv_fs_event_t and uv_fs_poll_t), and its reads. A read
 * waits until the mailbox has events or a periodic update is due. The thread pool then updates the
 * watch's target. */
#include "base/opts.h"
#include "fs/watch/target.h"
#include "loop/queued_handle.h"
#include "loop/timer.h"

#define DEFAULT_INTERVAL (250 * PIER_MILLISECOND)

/* A symbolic link or a directory is often replaced in two steps, and Windows has no other way. So a
 * watch ends only if its path has led to no directory for this long. */
#define GRACE_PERIOD (250 * PIER_MILLISECOND)

/* The minimum delay between periodic updates grows by this much for each periodic watch of the
 * loop. The first value is about ten times the cost of the cheapest update, including the round
 * trip to the pool. */
#define DELAY_PER_SCANNING_WATCH (200 * PIER_MICROSECOND)
#define DELAY_PER_NOTIFIED_WATCH PIER_MILLISECOND

enum { DELAY_TO_SCAN_RATIO = 9, UPDATES_PER_GRACE_PERIOD = 5 };

typedef enum state {
    IDLE,
    INTERRUPTED, /* the last update was cancelled, so the next update need not wait */
    FAILED, /* the last update failed, so the next update waits for `due` even if events arrive */
    READY,  /* the target has changes for the next read */
} state;

struct pier_watch {
    pier__queued_handle base;
    pier__watch_target target; /* owned by a pool thread while an update is in flight */
    state state;
    pier_status end; /* the status that ended the watch permanently, or PIER_OK */

    bool is_waiting;  /* a read is waiting for events or for `due` */
    bool is_periodic; /* the watch is counted in the loop's `periodic_watches` */
    pier_time interval, update_duration;
    pier_time due;         /* the time of the next update, if no events arrive */
    pier_time ends_at;     /* the end of the grace period, or PIER_FOREVER if there is none */
    bool has_second_grace; /* `ends_at` has been postponed once */
    pier_time recheck_at;  /* PIER__WATCH_RECHECK alone causes no update before this time */
    pier__timer timer;
};

static pier_loop *loop_of(const pier_watch *watch)
{
    return watch->base.handle.loop;
}

static pier_time longer_of(pier_time one, pier_time other)
{
    return one > other ? one : other;
}

static bool is_final(pier_status status)
{
    return status == PIER_END || status == PIER_LIMIT || status == PIER_UNSUPPORTED;
}

/* Starts or ends the grace period. If no read was pending for a while, the directory may have
 * reappeared and vanished again in that time, so the grace period restarts. It restarts only once,
 * because otherwise an application that reads rarely would never receive PIER_END. */
static void track_absence(pier_watch *watch, pier_time now)
{
    bool is_new = watch->ends_at == PIER_FOREVER;
    bool is_late = !is_new && !watch->has_second_grace && now - watch->due > GRACE_PERIOD;
    if (watch->target.last.presence != PIER__NO_DIRECTORY) {
        watch->ends_at = PIER_FOREVER;
    } else if (is_new || is_late) {
        watch->ends_at = pier__time_add(now, GRACE_PERIOD);
        watch->has_second_grace = is_late;
    }
}

/* The update is timed here, on the pool thread, so that time spent waiting for a thread or for a
 * busy loop is not counted. */
static pier_status run_update(pier__work *work)
{
    pier_watch *watch = pier__queued_handle_of_work(work);
    const pier__backend *backend = work->caller.backend;
    pier_time began = backend->type->now(backend);
    pier_status status = pier__watch_target_update(&work->caller, &watch->target);
    watch->update_duration = backend->type->now(backend) - began;

    track_absence(watch, began);
    if (status == PIER_OK && began >= watch->ends_at)
        status = PIER_END;
    if (is_final(status))
        pier__watch_target_stop(&watch->target);
    return status;
}

static void set_periodic(pier_watch *watch, bool is_periodic)
{
    loop_of(watch)->periodic_watches += (size_t)is_periodic - (size_t)watch->is_periodic;
    watch->is_periodic = is_periodic;
}

/* Returns the delay before the next periodic update. The delay keeps one long scan, or many short
 * scans, to about a tenth of the time at most. A watch that has notifications only checks for what
 * they miss, so it gets a smaller share of the time. */
static pier_time update_delay(const pier_watch *watch)
{
    bool scans = watch->target.scans;
    pier_time delay = scans
                          ? longer_of(watch->interval, watch->update_duration * DELAY_TO_SCAN_RATIO)
                          : DEFAULT_INTERVAL;
    if (watch->state == FAILED && !scans)
        delay = pier__min_time(delay, watch->interval);
    else if (watch->state != FAILED && watch->ends_at != PIER_FOREVER)
        delay = pier__min_time(delay, GRACE_PERIOD / UPDATES_PER_GRACE_PERIOD);
    pier_time watches = (pier_time)loop_of(watch)->periodic_watches;
    return longer_of(delay,
                     watches * (scans ? DELAY_PER_SCANNING_WATCH : DELAY_PER_NOTIFIED_WATCH));
}

/* Returns the time that is `delay` from the present, rounded up by at most an eighth of `delay`, so
 * that the updates of many watches coincide. Waking the loop and a pool thread costs several times
 * as much as an update. */
static pier_time rounded_from_now(const pier_loop *loop, pier_time delay)
{
    pier_time unit = 1;
    while (unit <= delay / 16)
        unit *= 2;
    pier_time due = pier__from_now(loop, delay);
    return pier__time_add(due, unit - 1 - due % unit);
}

static void plan_update(pier_watch *watch)
{
    bool is_periodic = watch->state == FAILED || pier__watch_target_is_periodic(&watch->target);
    set_periodic(watch, is_periodic && watch->end == PIER_OK);
    watch->due = is_periodic ? rounded_from_now(loop_of(watch), update_delay(watch)) : PIER_FOREVER;
    if (watch->target.scans)
        pier__notifier_leave(&watch->target.mailbox);
}

static state state_after(const pier_watch *watch, pier_status status)
{
    if (status == PIER_OK || status == PIER_END)
        return pier__changes_any(&watch->target.changes) ? READY : IDLE;
    return status == PIER_CANCELLED && !watch->target.scans ? INTERRUPTED : FAILED;
}

static void deliver(pier_watch *watch, pier__op *read)
{
    *(pier__changes *)read->data = pier__changes_take(&watch->target.changes);
    watch->state = IDLE;
    pier__op_queue_end_attempt(&watch->base.queue, PIER_OK, 0);
}

static void on_updated(pier__request *request)
{
    pier_watch *watch = pier__queued_handle_of_request(request);
    pier__op_queue *queue = &watch->base.queue;
    pier_status status = request->status;
    if (is_final(status))
        watch->end = status;
    watch->state = state_after(watch, status);
    plan_update(watch);

    pier__op *read = pier__op_queue_first(queue);
    if (watch->state == READY && !pier__op_is_overdue(read))
        deliver(watch, read);
    else if (status == PIER_OK || pier__op_is_overdue(read))
        pier__op_queue_end_attempt(queue, PIER__AGAIN, 0);
    else
        pier__op_queue_end_attempt(queue, status, request->os_error);
}

static uint32_t events_of(const pier_watch *watch)
{
    return watch->target.scans ? 0 : atomic_load(&watch->target.mailbox.events);
}

/* Setting a directory's times makes every watch below that directory recheck its path, as a mount
 * does. A series of such changes must not have quadratic cost, so the rechecks are spaced out if
 * there are many watches. */
static pier_time next_update_time(const pier_watch *watch)
{
    uint32_t events = watch->state == FAILED ? 0 : events_of(watch);
    if (watch->state == INTERRUPTED || (events & ~(uint32_t)PIER__WATCH_RECHECK))
        return 0;
    return events ? pier__min_time(watch->due, watch->recheck_at) : watch->due;
}

static void start_update(pier_watch *watch)
{
    pier_loop *loop = loop_of(watch);
    if (events_of(watch) & PIER__WATCH_RECHECK)
        watch->recheck_at =
            pier__from_now(loop, (pier_time)loop->notified_watches * DELAY_PER_SCANNING_WATCH);
    pier__work_run(loop, &watch->base.work,
                   watch->target.scans ? PIER__SLOW_LANE : PIER__SHORT_LANE, run_update,
                   on_updated);
}

static void attempt(pier__op_queue *queue, pier__op *first)
{
    pier_watch *watch = pier__queued_handle_of_queue(queue);
    if (watch->state == READY) {
        deliver(watch, first);
    } else if (watch->end != PIER_OK) {
        pier__op_queue_end_attempt(queue, watch->end, 0);
    } else if (next_update_time(watch) <= pier_now(loop_of(watch))) {
        start_update(watch);
    } else {
        watch->is_waiting = true;
        pier__timer_set(loop_of(watch), &watch->timer, next_update_time(watch));
    }
}

/* Ends a read's wait. The queue then makes another attempt, unless the read has been
 * interrupted. */
static void stop_waiting(pier_watch *watch)
{
    if (!watch->is_waiting)
        return;
    watch->is_waiting = false;
    pier__timer_stop(loop_of(watch), &watch->timer);
    pier__op_queue_end_attempt(&watch->base.queue, PIER__AGAIN, 0);
}

static void on_mailbox_events(pier__mailbox *mailbox)
{
    stop_waiting(PIER__CONTAINER_OF(mailbox, pier_watch, target.mailbox));
}

static void on_due(pier__timer *timer)
{
    stop_waiting(PIER__CONTAINER_OF(timer, pier_watch, timer));
}

static void cancel(pier__op_queue *queue)
{
    pier_watch *watch = pier__queued_handle_of_queue(queue);
    if (watch->is_waiting)
        stop_waiting(watch);
    else
        pier__queued_handle_cancel(queue);
}

static void fill_read_result(const pier__op *op, pier_result *result)
{
    static const pier_change lost = {"", PIER_CHANGE_LOST};
    const pier__changes *changes = op->data;
    result->watch = pier__queued_handle_of_op(op);
    result->changes = changes->lost ? &lost : changes->items;
    result->count = changes->lost ? 1 : changes->count;
}

static void release_read(pier__op *op)
{
    pier__changes_free(op->data);
}

static const pier__op_type read_type = {pier__op_queue_interrupt,
                                        fill_read_result,
                                        release_read,
                                        .state_size = sizeof(pier__changes),
                                        .releases_result = true,
                                        .borrows_nothing = true,
                                        .name = "watch_read"};

pier_op pier_watch_read(pier_watch *watch, pier_cb *cb, void *user)
{
    return pier__queued_handle_start(watch, &read_type, cb, user);
}

static void dispose(pier__queued_handle *base)
{
    pier__watch_target_free(&PIER__CONTAINER_OF(base, pier_watch, base)->target);
}

static void leave_notifier(pier__queued_handle *base)
{
    pier_watch *watch = PIER__CONTAINER_OF(base, pier_watch, base);
    set_periodic(watch, false);
    pier__notifier_leave(&watch->target.mailbox);
}

static void describe(pier__queued_handle *base, pier__subject *subject)
{
    if (!pier__handle_is_released(&base->handle))
        subject->text = PIER__CONTAINER_OF(base, pier_watch, base)->target.path;
}

static const pier__queued_handle_type watch_type = {sizeof(pier_watch),
                                                    {attempt, cancel},
                                                    dispose,
                                                    .dispose_blocks = true,
                                                    .after_dispose = leave_notifier,
                                                    .name = "watch",
                                                    .describe = describe};

pier_status pier_watch_close(pier_watch *watch, pier_cb *cb, void *user)
{
    return pier__handle_close(watch, cb, user);
}

typedef struct open_op {
    pier__work_op base;
    pier_status notifier_status; /* why the watch could not join the notifier */
    int32_t os_error;
} open_op;

static pier_status run_open(pier__work *work)
{
    open_op *self = PIER__CONTAINER_OF(work, open_op, base.work);
    pier__watch_target *target = &((pier_watch *)self->base.handle)->target;
    work->caller.os_error = self->os_error;
    pier_status status = self->notifier_status;
    if (status == PIER_OK)
        status = pier__watch_target_open(&work->caller, target, self->base.path);
    if (status != PIER_OK && status != PIER__TOO_LONG)
        pier__watch_target_free(target);
    return status;
}

static pier_status after_open(pier__work_op *base, pier_status status)
{
    if (status == PIER_OK) {
        plan_update(base->handle);
    } else {
        dispose(base->handle);
        leave_notifier(base->handle);
    }
    return status;
}

static void fill_open_result(const pier__op *op, pier_result *result)
{
    result->watch = ((const open_op *)op->data)->base.handle;
}

static const pier__work_op_type open_type = {
    .op = {pier__work_op_interrupt, fill_open_result, .state_size = sizeof(open_op),
           .name = "watch_open", .describe = pier__work_op_describe},
    .run = run_open,
    .after_work = after_open,
    .lane = PIER__SLOW_LANE,
};

static pier_status read_opts(pier_watch_opts *opts, const pier_watch_opts *given)
{
    const uint32_t methods = PIER_WATCH_SCAN | PIER_WATCH_NOTIFY;
    pier_status status = pier__opts_read(opts, sizeof *opts, given);
    if (status != PIER_OK)
        return status;
    if (opts->interval < 0)
        return PIER_INVALID;
    if (opts->flags & ~(methods | PIER_WATCH_RECURSIVE))
        return PIER_UNSUPPORTED;
    return (opts->flags & methods) == methods ? PIER_INVALID : PIER_OK;
}

/* Joins the loop's notifier, or falls back on scanning if the flags allow that. */
static void choose_method(pier_loop *loop, open_op *self, uint32_t flags)
{
    pier__watch_target *target = &((pier_watch *)self->base.handle)->target;
    pier__caller caller = {loop->backend};
    target->may_scan = !(flags & PIER_WATCH_NOTIFY);
    bool prefers_scans = (flags & PIER_WATCH_SCAN) || loop->backend->prefers_scans;
    pier_status status = PIER_UNSUPPORTED;
    if (pier__system_of(&caller)->watches && !(prefers_scans && target->may_scan))
        status = pier__notifier_join(&caller, &target->mailbox);
    target->scans = target->may_scan && (status == PIER_UNSUPPORTED || status == PIER_LIMIT);
    if (status == PIER_OK) {
        pier__notifier_drain(target->mailbox.notifier);
    } else if (!target->scans) {
        self->notifier_status = status;
        self->os_error = caller.os_error;
    }
}

pier_op pier_watch_open(pier_loop *loop, const char *path, const pier_watch_opts *opts, pier_cb *cb,
                        void *user)
{
    pier_watch_opts chosen;
    open_op *self;
    pier_status status = path && cb ? read_opts(&chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__work_op_new(loop, &open_type, path, NULL, cb, user, &self);
    if (status != PIER_OK)
        return status;
    status = pier__queued_handle_new(loop, &watch_type, &self->base.handle);
    if (status != PIER_OK)
        return pier__op_refuse(loop, self->base.op, status);
    pier_watch *watch = self->base.handle;
    watch->interval = chosen.interval ? chosen.interval : DEFAULT_INTERVAL;
    watch->ends_at = PIER_FOREVER;
    watch->timer = pier__timer_for(on_due);
    watch->target.recursive = chosen.flags & PIER_WATCH_RECURSIVE;
    watch->target.mailbox.wake = on_mailbox_events;
    choose_method(loop, self, chosen.flags);
    return pier__work_op_start(&self->base);
}
