/* Making a loop go: run, step, stop, and the last run of all, which frees it.
 *
 * A turn collects finished requests, runs the callbacks that are ready, and sends what they wrote.
 * A pass asks the OS for events once, looks at the timers and the posts once, and takes a few
 * turns. Every part has a bound, so nothing starves anything else. */
#include "base/memory.h"
#include "loop/end_of_turn.h"
#include "loop/fork.h"
#include "loop/lifecycle.h"
#include "loop/op.h"
#include "loop/request.h"
#include "loop/time_slice.h"
#include "loop/timer.h"
#include "loop/trim.h"

#include <pier/native.h>

enum {
    TURNS_PER_PASS = 8,
    CALLBACKS_PER_TURN = 1024,
    /* A listener or a datagram socket has one callback in a turn, so such turns are short. */
    CALLBACKS_PER_URGENT_TURN = 64,
    POSTS_PER_PASS = 4096,
    TIMERS_PER_PASS = 1024,
    /* How far posts may run ahead of the operations that they start. */
    MAX_POST_DEBT = 4096,
    BUSY_PASS_CALLBACKS = 512, /* callbacks */
    /* A turn with this many callbacks may have taken long enough for a timer to come due. */
    LONG_TURN_CALLBACKS = 8,
};

static bool must_return(const pier_loop *loop)
{
    return loop->run.state == PIER__LOOP_FREE_REQUESTED || pier__loop_is_inherited(loop) ||
           (loop->run.state == PIER__LOOP_RUNNING && atomic_load(&loop->inbox.stopped));
}

/* When the loop next has something to do, if the OS brings nothing: 0 for now. Until then, other
 * threads wake it. */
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

/* One post can start many operations. So while the loop cannot keep up, posts start operations no
 * faster than callbacks end them. Returns whether any post ran. */
static bool run_posts(pier_loop *loop, size_t count)
{
    const pier_result result = {.loop = loop};
    size_t ran = 0;
    for (; ran < count && loop->post_debt < MAX_POST_DEBT && !pier__loop_is_inherited(loop);
         ran++) {
        int64_t before = pier__op_count(loop);
        pier__post post = pier__inbox_take_post(&loop->inbox);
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

/* Runs what is ready now, and returns how many callbacks that was. What those callbacks make ready
 * waits for the next turn. */
static size_t run_callbacks(pier_loop *loop)
{
    size_t limit =
        pier__fair_queue_has_urgent(&loop->ready) ? CALLBACKS_PER_URGENT_TURN : CALLBACKS_PER_TURN;
    /* While an output queue is behind, only catching up with it lets more posts run. */
    bool pays_debt = pier__list_empty(&loop->behind);
    size_t called = 0;
    for (size_t ops = loop->ready_count;
         ops > 0 && called < limit && !pier__loop_is_inherited(loop); ops--)
        called += pier__op_deliver(loop);
    if (pays_debt)
        pay_post_debt(loop, called);
    return called;
}

/* Starts the I/O that callbacks have asked for. Returns whether there was any. */
static bool end_turn(pier_loop *loop)
{
    bool any = !pier__list_empty(&loop->deferred);
    pier__defer_run_all(loop);
    any |= pier__turn_hooks_run(loop);
    if (!pier__list_empty(&loop->behind)) {
        size_t sends = pier__turn_hooks_catch_up(loop);
        if (!pier__list_empty(&loop->behind))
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

/* Returns whether any post ran. */
static bool run_turns(pier_loop *loop)
{
    size_t posts = pier__min_size(pier__inbox_count_posts(&loop->inbox), POSTS_PER_PASS);
    bool any_posted = false;
    for (int turn = 0; turn < TURNS_PER_PASS; turn++) {
        bool collected = pier__requests_collect(loop);
        if (turn == 0 && loop->wheel.count > 0) {
            pier__defer_run_all(loop);
            pier__timers_expire(loop, TIMERS_PER_PASS);
        }
        size_t called = run_callbacks(loop);
        bool posted = turn == 0 && posts > 0 && run_posts(loop, posts);
        any_posted |= posted;
        bool started = end_turn(loop);
        if (!collected && called == 0 && !posted && !started) {
            loop->post_debt = 0; /* what posts have started waits for the outside world */
            break;
        }
        loop->turns++;
        if (must_return(loop) || (called >= LONG_TURN_CALLBACKS && is_timer_due(loop)))
            break;
    }
    return any_posted;
}

static void run_pass(pier_loop *loop, pier_time until)
{
    end_turn(loop); /* for operations that were started outside the loop */
    wait_for_events(loop, until);
    if (loop->slice_used > 0)
        pier__time_slice_renew(loop);
    int64_t pending = pier__op_count(loop);
    uint64_t completed = loop->completed;
    /* While no post runs, a backlog shrinks or causes many callbacks. Without one, none need wait.
     */
    if (!run_turns(loop) && pier__op_count(loop) >= pending &&
        loop->completed - completed < BUSY_PASS_CALLBACKS)
        loop->post_debt = 0;
}

static bool has_foreground_work(const pier_loop *loop)
{
    return loop->op_counts[PIER__OP_FOREGROUND] > 0 || loop->closing_count > 0 ||
           pier__inbox_count_posts(&loop->inbox) > 0;
}

static bool has_only_lingering_work(const pier_loop *loop)
{
    return !has_foreground_work(loop) && loop->op_counts[PIER__OP_BACKGROUND] == 0 &&
           loop->op_counts[PIER__OP_INNER] <= loop->lingering_count;
}

static void interrupt_everything(pier_loop *loop)
{
    const pier__list *handles = &loop->open_handles;
    for (pier__link *link = handles->first; link; link = pier__list_next(handles, link))
        pier__handle_abort(PIER__CONTAINER_OF(link, pier__handle, link));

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

/* Handles stay open until every callback has run, since any of those may still close one. They do
 * not wait for handles that linger, whose peers they may be. */
static void finish_all_work(pier_loop *loop)
{
    loop->run.state = PIER__LOOP_FREEING;
    pier__inbox_refuse_posts(&loop->inbox);
    interrupt_everything(loop);
    while (!has_only_lingering_work(loop) && !pier__loop_is_inherited(loop))
        run_pass(loop, PIER_FOREVER);

    for (; !pier__loop_is_inherited(loop); run_pass(loop, PIER_FOREVER)) {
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
    if (pier__loop_is_inherited(loop)) /* one of the last callbacks has forked */
        pier__loop_free_inherited(loop);
    else if (loop->on_ended)
        loop->on_ended(loop->run.owner);
    else
        pier__loop_destroy(loop);
}

static void park(pier_loop *loop)
{
    loop->run.is_parked = true;
    loop->backend->type->park(loop->backend, next_wake_time(loop));
}

static pier_status begin_run(pier_loop *loop)
{
    if (!loop || loop->run.state != PIER__LOOP_IDLE)
        return loop && pier__loop_is_inherited(loop) ? PIER_FORKED : PIER_INVALID;
    loop->run.state = PIER__LOOP_RUNNING;
    loop->run.is_parked = false;
    return PIER_OK;
}

static pier_status end_run(pier_loop *loop)
{
    if (pier__loop_is_inherited(loop))
        return PIER_FORKED;
    if (loop->run.state == PIER__LOOP_FREE_REQUESTED) {
        tear_down(loop);
        return PIER_CLOSED;
    }
    loop->run.state = PIER__LOOP_IDLE;
    if (loop->run.is_embedded)
        park(loop);
    return PIER_OK;
}

/* As must_return(), and uses the stop up. */
static bool consume_stop(pier_loop *loop)
{
    if (!must_return(loop))
        return false;
    atomic_store(&loop->inbox.stopped, false);
    return true;
}

pier_status pier_loop_run(pier_loop *loop)
{
    pier_status status = begin_run(loop);
    if (status != PIER_OK)
        return status;
    while (!consume_stop(loop) && pier_loop_busy(loop))
        run_pass(loop, PIER_FOREVER);
    return end_run(loop);
}

int pier_loop_step(pier_loop *loop, pier_time timeout)
{
    pier_status status = begin_run(loop);
    if (status != PIER_OK)
        return status;
    pier_time until = timeout > 0 ? pier__from_now(loop, timeout) : 0;
    uint64_t before = loop->completed;

    for (bool is_done = false; !consume_stop(loop) && !is_done;) {
        run_pass(loop, until);
        is_done = loop->completed != before || until == 0 || pier_now(loop) >= until;
    }
    int completed = (int)(loop->completed - before);
    status = end_run(loop);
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

void pier_loop_stop(pier_loop *loop)
{
    if (loop)
        pier__inbox_stop(&loop->inbox);
}

pier_status pier_post(pier_loop *loop, pier_cb *cb, void *user)
{
    return loop && cb ? pier__inbox_post(&loop->inbox, (pier__post){cb, user}) : PIER_INVALID;
}
