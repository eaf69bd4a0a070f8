/* Running the event loop: run, step, stop and post, and the final run in pier_loop_free().
 *
 * A turn collects completed requests, runs the callbacks that are ready, and starts the output that
 * those callbacks queued. A pass asks the OS for events once, and then runs a few turns. Only the
 * first turn of a pass expires timers and runs posts. Every part has a limit, so that no kind of
 * work can starve another. */
#include "loop/run.h"

#include "base/memory.h"
#include "loop/end_of_turn.h"
#include "loop/fork.h"
#include "loop/lifecycle.h"
#include "loop/request.h"
#include "loop/scope.h"
#include "loop/time_slice.h"
#include "loop/timer.h"
#include "loop/trim.h"

#include <pier/native.h>

enum {
    TURNS_PER_PASS = 8,
    CALLBACKS_PER_TURN = 1024,
    /* A listener or a UDP socket gets only one callback in a turn. So a turn is short if such an
     * urgent callback is ready. */
    CALLBACKS_PER_URGENT_TURN = 64,
    POSTS_PER_PASS = 4096,
    TIMERS_PER_PASS = 1024,
    /* Posts are paused while the loop's `post_debt` is at least this many operations. */
    MAX_POST_DEBT = 4096,
    /* A pass that runs this many callbacks counts as busy. See pier__run_pass(). */
    BUSY_PASS_CALLBACKS = 512,
    /* A turn that runs this many callbacks may have taken long enough for a timer to become due. */
    LONG_TURN_CALLBACKS = 8,
};

static bool must_return(const pier_loop *loop)
{
    return loop->run.state == PIER__LOOP_FREE_REQUESTED || pier__loop_is_inherited(loop) ||
           (loop->run.state == PIER__LOOP_RUNNING && atomic_load(&loop->inbox.stopped));
}

/* Returns the time at which the loop next has work, if the OS reports no event. Returns 0 if the
 * loop has work now. If the loop sleeps until the returned time, other threads wake it when they
 * send something. */
static pier_time next_wake_time(pier_loop *loop)
{
    pier__trim_if_surplus(loop);
    if (loop->ready_count > 0 || !pier__list_empty(&loop->completed_requests) ||
        !pier__list_empty(&loop->end_of_turn) || !pier__list_empty(&loop->deferred) ||
        !pier__list_empty(&loop->slice_waiters) || !pier__inbox_prepare_to_sleep(&loop->inbox))
        return 0;
    bool is_stopped = loop->run.state != PIER__LOOP_FREEING && atomic_load(&loop->inbox.stopped);
    return is_stopped ? 0 : pier__wheel_next(&loop->wheel);
}

static void wait_for_events(pier_loop *loop, pier_time until)
{
    pier_time wake_time = next_wake_time(loop);
    if (wake_time < until)
        until = wake_time;

    bool is_timed = until > 0 && loop->flags & PIER_LOOP_MEASURE_IDLE;
    pier_time before = is_timed || (until > 0 && until < PIER_FOREVER) ? pier_now(loop) : 0;
    bool sleeps = until > before;
    loop->backend->type->wait(loop->backend, sleeps ? until : 0);
    loop->waits++;
    if (sleeps && is_timed)
        loop->idle += pier_now(loop) - before;
}

/* Runs up to `count` posts, and returns whether any post ran. One post can start many operations.
 * So while the loop is overloaded, `post_debt` lets posts start operations only as fast as other
 * operations complete. */
static bool run_posts(pier_loop *loop, size_t count)
{
    const pier_result result = {.loop = loop};
    size_t ran = 0;
    for (; ran < count && loop->post_debt < MAX_POST_DEBT && !pier__loop_is_inherited(loop);
         ran++) {
        int64_t before = pier__op_count(loop);
        pier__post post = pier__inbox_take_post(&loop->inbox);
        if (loop->timing)
            loop->timing->post(post.cb, post.user, &result);
        else
            post.cb(post.user, &result);
        loop->post_debt += pier__op_count(loop) - before;
    }
    loop->completed += ran;
    return ran > 0;
}

static void pay_post_debt(pier_loop *loop, size_t operations)
{
    if (loop->post_debt > 0)
        loop->post_debt -= (int64_t)operations;
}

/* Runs the callbacks that are ready now, up to the turn's limit, and returns how many ran.
 * Operations that these callbacks complete wait for the next turn. */
static size_t run_callbacks(pier_loop *loop)
{
    size_t limit =
        pier__fair_queue_has_urgent(&loop->ready) ? CALLBACKS_PER_URGENT_TURN : CALLBACKS_PER_TURN;
    /* While an output queue needs to catch up, callbacks do not reduce `post_debt`. Only the sends
     * that end_turn() collects do. */
    bool pays_debt = pier__list_empty(&loop->early_reap_hooks);
    size_t called = 0;
    for (size_t ops = loop->ready_count;
         ops > 0 && called < limit && !pier__loop_is_inherited(loop); ops--)
        called += pier__op_deliver(loop);
    if (pays_debt)
        pay_post_debt(loop, called);
    return called;
}

/* Starts the I/O that callbacks have requested. Returns whether there was any. */
static bool end_turn(pier_loop *loop)
{
    bool any = !pier__list_empty(&loop->deferred);
    pier__defer_run_all(loop);
    any |= pier__turn_hooks_run(loop);
    if (!pier__list_empty(&loop->early_reap_hooks)) {
        size_t sends = pier__turn_hooks_reap_early(loop);
        if (!pier__list_empty(&loop->early_reap_hooks))
            pay_post_debt(loop, sends);
        any |= sends > 0;
    }
    if (loop->backend->type->flush)
        loop->backend->type->flush(loop->backend);
    return any;
}

static bool is_timer_due(pier_loop *loop)
{
    return loop->wheel.count > 0 && pier__wheel_next(&loop->wheel) <= pier_now(loop);
}

/* Runs the turns of one pass. Returns whether any post ran. */
static bool run_turns(pier_loop *loop)
{
    size_t posts = pier__min_size(pier__inbox_count_posts(&loop->inbox), POSTS_PER_PASS);
    bool any_posted = false;
    for (int turn = 0; turn < TURNS_PER_PASS; turn++) {
        uint64_t completed = loop->completed;
        bool collected = pier__requests_collect(loop);
        uint64_t called = loop->completed - completed; /* such as the callbacks of pollers */
        if (turn == 0 && loop->wheel.count > 0) {
            pier__defer_run_all(loop);
            pier__timers_expire(loop, TIMERS_PER_PASS);
        }
        called += run_callbacks(loop);
        bool posted = turn == 0 && posts > 0 && run_posts(loop, posts);
        any_posted |= posted;
        bool started = end_turn(loop);
        if (!collected && called == 0 && !posted && !started) {
            /* The operations that posts started all wait for external events. */
            loop->post_debt = 0;
            break;
        }
        loop->turns++;
        if (must_return(loop) || (called >= LONG_TURN_CALLBACKS && is_timer_due(loop)))
            break;
    }
    return any_posted;
}

void pier__run_pass(pier_loop *loop, pier_time until)
{
    end_turn(loop); /* for operations that were started while the loop was not running */
    wait_for_events(loop, until);
    if (loop->slice_used > 0)
        pier__time_slice_renew(loop);
    int64_t pending = pier__op_count(loop);
    uint64_t completed = loop->completed;
    /* If the loop is overloaded and no post runs, then either the number of operations falls or
     * many callbacks run. If neither has happened, the loop is not overloaded, and posts need not
     * wait. */
    if (!run_turns(loop) && pier__op_count(loop) >= pending &&
        loop->completed - completed < BUSY_PASS_CALLBACKS)
        loop->post_debt = 0;
}

static bool has_foreground_work(const pier_loop *loop)
{
    return loop->op_counts[PIER__OP_FOREGROUND] > 0 || loop->closing_count > 0 ||
           pier__inbox_count_posts(&loop->inbox) > 0;
}

/* Returns whether nothing is pending, except perhaps open scopes and the inner operations of
 * lingering handles. */
static bool has_only_lingering_work(const pier_loop *loop)
{
    const size_t *counts = loop->op_counts;
    return counts[PIER__OP_FOREGROUND] + counts[PIER__OP_BACKGROUND] <= loop->open_scope_count &&
           counts[PIER__OP_INNER] <= loop->lingering_count && loop->closing_count == 0 &&
           pier__inbox_count_posts(&loop->inbox) == 0;
}

/* Interrupts the operations of a loop that is being freed. An inner operation on an internal handle
 * gets the handle's grace period as a timeout instead. */
static void interrupt_everything(pier_loop *loop)
{
    const pier__list *handles = &loop->open_handles;
    for (pier__link *link = handles->first; link; link = pier__list_next(handles, link))
        pier__handle_abort(PIER__CONTAINER_OF(link, pier__handle, link));
    pier__scopes_abort_handles(loop);

    for (size_t slot = 0; slot < pier__slab_extent(&loop->ops); slot++) {
        pier__op *op = pier__slab_at(&loop->ops, slot);
        if (!op)
            continue;
        bool is_internal = op->state == PIER__OP_PENDING && op->handle && op->handle->is_internal;
        if (is_internal && op->role == PIER__OP_INNER)
            pier_timeout(loop, pier__op_id(op),
                         pier__handle_type_of(op->handle)->grace_period(op->handle));
        else if (is_internal || !op->handle)
            pier__op_interrupt(loop, op, PIER_CLOSED);
    }
}

static void run_remaining_callbacks(pier_loop *loop)
{
    while (!has_only_lingering_work(loop) && !pier__loop_is_inherited(loop))
        pier__run_pass(loop, PIER_FOREVER);
}

/* Runs the remaining callbacks of a loop that is being freed, and then closes its open scopes and
 * its open handles. These stay open until every other callback has run, because any callback may
 * still close them. The handles are closed without waiting for the lingering handles, because a
 * lingering handle may be waiting for a peer that is one of the open handles. */
static void finish_all_work(pier_loop *loop)
{
    loop->run.state = PIER__LOOP_FREEING;
    pier__inbox_refuse_posts(&loop->inbox);
    interrupt_everything(loop);
    do
        run_remaining_callbacks(loop);
    while (!pier__loop_is_inherited(loop) && pier__scopes_close_all(loop));

    for (; !pier__loop_is_inherited(loop); pier__run_pass(loop, PIER_FOREVER)) {
        while (!pier__list_empty(&loop->open_handles))
            pier__handle_close(PIER__CONTAINER_OF(loop->open_handles.first, pier__handle, link),
                               NULL, NULL);
        if (has_only_lingering_work(loop) && loop->lingering_count == 0)
            return;
    }
}

static void tear_down(pier_loop *loop)
{
    finish_all_work(loop);
    pier__fiber_thread_restore(&loop->fiber_thread);
    if (pier__loop_is_inherited(loop)) /* one of the last callbacks called fork() */
        pier__loop_free_inherited(loop);
    else if (loop->on_ended)
        loop->on_ended(loop->run.owner);
    else
        pier__loop_destroy(loop);
}

/* Prepares an embedded loop for the time between two steps. The back end will signal the waitable
 * when the loop needs its next step. */
static void park(pier_loop *loop)
{
    loop->run.is_parked = true;
    loop->backend->type->park(loop->backend, next_wake_time(loop));
}

pier_status pier__run_begin(pier_loop *loop)
{
    if (!loop || loop->run.state != PIER__LOOP_IDLE)
        return loop && pier__loop_is_inherited(loop) ? PIER_FORKED : PIER_INVALID;
    loop->run.state = PIER__LOOP_RUNNING;
    loop->run.is_parked = false;
    return PIER_OK;
}

pier_status pier__run_end(pier_loop *loop)
{
    if (pier__loop_is_inherited(loop))
        return PIER_FORKED;
    if (loop->run.state == PIER__LOOP_FREE_REQUESTED) {
        tear_down(loop);
        return PIER_CLOSED;
    }
    loop->run.state = PIER__LOOP_IDLE;
    pier__fiber_thread_restore(&loop->fiber_thread);
    pier__result_memory_release(&loop->last_memory);
    if (loop->run.is_embedded)
        park(loop);
    return PIER_OK;
}

bool pier__run_consume_stop(pier_loop *loop)
{
    if (!must_return(loop))
        return false;
    atomic_store(&loop->inbox.stopped, false);
    return true;
}

pier_status pier_loop_run(pier_loop *loop)
{
    pier_status status = pier__run_begin(loop);
    if (status != PIER_OK)
        return status;
    while (!pier__run_consume_stop(loop) && pier_loop_busy(loop))
        pier__run_pass(loop, PIER_FOREVER);
    return pier__run_end(loop);
}

int pier_loop_step(pier_loop *loop, pier_time timeout)
{
    pier_status status = pier__run_begin(loop);
    if (status != PIER_OK)
        return status;
    pier_time until = timeout > 0 ? pier__from_now(loop, timeout) : 0;
    uint64_t before = loop->completed;

    for (bool is_done = false; !pier__run_consume_stop(loop) && !is_done;) {
        pier__run_pass(loop, until);
        is_done = loop->completed != before || until == 0 || pier_now(loop) >= until;
    }
    int completed = (int)(loop->completed - before);
    status = pier__run_end(loop);
    return status == PIER_OK ? completed : status;
}

pier_status pier_loop_waitable(pier_loop *loop, pier_native *waitable)
{
    if (!loop || !waitable)
        return PIER_INVALID;
    *waitable = PIER_NO_NATIVE;
    if (pier__loop_is_inherited(loop))
        return PIER_FORKED;
    pier_status status = loop->backend->type->get_waitable(loop->backend, waitable);
    if (status != PIER_OK || loop->run.is_embedded)
        return status;
    loop->run.is_embedded = true;
    if (loop->run.state == PIER__LOOP_IDLE)
        park(loop);
    return PIER_OK;
}

void pier_loop_free(pier_loop *loop)
{
    if (loop && loop->on_free_requested)
        loop->on_free_requested(loop);
    if (loop && loop->run.state == PIER__LOOP_IDLE) {
        tear_down(loop);
    } else if (loop && loop->run.state == PIER__LOOP_RUNNING) {
        loop->run.state = PIER__LOOP_FREE_REQUESTED;
        pier__loop_wake_if_parked(loop);
    } else if (loop && pier__loop_is_inherited(loop)) {
        pier__loop_free_inherited(loop);
    }
}

bool pier_loop_busy(const pier_loop *loop)
{
    return loop && !pier__loop_is_inherited(loop) &&
           (has_foreground_work(loop) || loop->lingering_count > 0);
}

bool pier_loop_is_running(const pier_loop *loop)
{
    return loop && loop->run.state != PIER__LOOP_IDLE && !pier__loop_is_inherited(loop);
}

void pier_loop_stop(pier_loop *loop)
{
    if (loop)
        pier__inbox_stop(&loop->inbox);
}

pier_status pier_post(pier_loop *loop, pier_cb *cb, void *user)
{
    return loop && cb ? pier__inbox_post(&loop->inbox, (pier__post){cb, user}) : PIER_INVALID;
}
