/* The scheduler, which decides which loop runs its next turn.
 *
 * The simulation embeds its loops as any other event loop would. Each loop parks with the time at
 * which it next has work, and an event steps the loop at that time. If the application runs or
 * frees a loop itself, that loop fires the simulation's events while it waits, until its own turn
 * is due. */
#include "sim/loop.h"

/* The simulated duration of a turn. Without it, time would stand still for a loop that never
 * sleeps. */
#define TURN_TIME PIER_MICROSECOND

enum { REAL_WAIT_MS = 60000 };

static pier__sim_loop *next_loop_on(const pier_sim_host *host, const pier__sim_loop *after)
{
    pier__link *link = after ? pier__list_next(&host->loops, &after->host_link) : host->loops.first;
    return link ? PIER__CONTAINER_OF(link, pier__sim_loop, host_link) : NULL;
}

static int deferred_by_age(const void *loop, const pier__link *node)
{
    return pier__compare_numbers(
        ((const pier__sim_loop *)loop)->serial,
        PIER__CONST_CONTAINER_OF(node, pier__sim_loop, deferred_link)->serial);
}

/* Woken loops are sorted by age, so that the result does not depend on which of two real threads
 * called first. */
static int woken_by_age(const void *loop, const pier__link *node)
{
    return pier__compare_numbers(((const pier__sim_loop *)loop)->serial,
                                 PIER__CONST_CONTAINER_OF(node, pier__sim_loop, wake)->serial);
}

static void set_turn(pier__sim_loop *self, pier_time at)
{
    pier_sim *sim = self->host->sim;
    pier_time after = at > sim->now ? at - sim->now : 0;
    pier__event_set(sim, &self->turn,
                    after && at > PIER__SIM_HORIZON
                        ? PIER_FOREVER
                        : pier__time_add(after, pier__sim_delay(sim, TURN_TIME) + 1));
}

static void schedule_turn_soon(pier__sim_loop *self)
{
    if (self->turn.entry.at - self->host->sim->now > TURN_TIME)
        set_turn(self, 0);
}

/* A group member's loop has no thread of its own. While that loop is being freed, the turns of
 * other loops run nested inside its wait, on the same stack. If a callback in such a turn freed the
 * group's home loop, the callback would wait for the member for ever. Therefore only younger group
 * members may run. They include every loop that the exiting member can be waiting for. */
static bool must_defer(const pier__sim_loop *self)
{
    const pier__sim_loop *exiting = self->host->sim->exiting_member;
    return exiting && !(self->base.run->owner && self->serial > exiting->serial);
}

static void defer_turn(pier__sim_loop *self)
{
    if (!self->is_deferred)
        pier__splay_add(&self->host->sim->deferred, deferred_by_age, self, &self->deferred_link);
    self->is_deferred = true;
}

static void resume_deferred_turns(pier_sim *sim)
{
    for (pier__link *link; (link = pier__splay_pop(&sim->deferred));) {
        pier__sim_loop *each = PIER__CONTAINER_OF(link, pier__sim_loop, deferred_link);
        each->is_deferred = false;
        schedule_turn_soon(each);
    }
}

static void on_turn(pier__event *turn)
{
    pier__sim_loop *self = PIER__CONTAINER_OF(turn, pier__sim_loop, turn);
    const pier_sim_host *host = self->host;
    if (!self->has_crashed && host->paused_until > host->sim->now) {
        set_turn(self, host->paused_until);
    } else if (self->is_waiting) {
        self->is_waiting = false;
    } else if (must_defer(self)) {
        defer_turn(self);
    } else if (self->base.run->state == PIER__LOOP_IDLE &&
               (!self->has_crashed || host->crashed_waiters > 0)) {
        self->is_stepped = true;
        pier_loop_step(self->base.loop, 0); /* this may free the loop */
    }
}

void pier__sim_add_loop(pier__sim_loop *loop)
{
    pier_sim *sim = loop->host->sim;
    sim->references++;
    loop->serial = ++sim->last_serial;
    pier__list_push(&sim->loops, &loop->link);
    pier__list_push(&loop->host->loops, &loop->host_link);
    loop->base.run->is_embedded = true;
    loop->turn = pier__event_for(on_turn);
    set_turn(loop, 0);
}

void pier__sim_remove_loop(pier__sim_loop *loop)
{
    pier_sim *sim = loop->host->sim;
    pier__event_set(sim, &loop->turn, PIER_FOREVER);
    pier__list_remove(&sim->loops, &loop->link);
    pier__list_remove(&loop->host->loops, &loop->host_link);
    if (loop->is_entered)
        pier__list_remove(&sim->entered, &loop->entered_link);
    if (loop->is_deferred)
        pier__splay_remove(&sim->deferred, deferred_by_age, loop);
    if (sim->last_busy == loop)
        sim->last_busy = NULL;
    pier__mutex_lock(&sim->lock);
    if (loop->is_woken)
        pier__splay_remove(&sim->wakes, woken_by_age, loop);
    pier__mutex_unlock(&sim->lock);
    pier_sim_free(sim);
}

void pier__sim_crash_loops(const pier_sim_host *host)
{
    for (pier__sim_loop *each = NULL; (each = next_loop_on(host, each));)
        each->has_crashed = true;
}

void pier__sim_complete(pier__sim_loop *loop, pier__request *request)
{
    pier__link *link = pier__link_of_request(request);
    pier__list *list = &loop->completed.classes[pier__class_of(request)];
    pier__list_push(list, link);
    if (pier__sim_inject_half(loop->host->sim, PIER_SIM_REORDER))
        list->first = link; /* the list is circular, so this moves the request to the front */
    schedule_turn_soon(loop);
}

void pier__sim_park(pier__backend *backend, pier_time until)
{
    pier__sim_loop *self = (pier__sim_loop *)backend;
    self->is_stepped = false;
    set_turn(self, pier__fair_queue_empty(&self->completed) ? until : 0);
}

void pier__sim_wake(pier__backend *backend)
{
    pier__sim_loop *self = (pier__sim_loop *)backend;
    pier_sim *sim = self->host->sim;
    pier__mutex_lock(&sim->lock);
    if (!self->is_woken)
        pier__splay_add(&sim->wakes, woken_by_age, self, &self->wake);
    self->is_woken = true;
    atomic_store(&sim->has_wakes, true);
    pier__condition_signal(&sim->woken);
    pier__mutex_unlock(&sim->lock);
}

/* Schedules the loops that have been woken, and fires the next event. Returns false if there is no
 * event, in which case only a real thread can cause one. */
static bool advance(pier_sim *sim)
{
    if (atomic_load(&sim->has_wakes)) {
        pier__mutex_lock(&sim->lock);
        atomic_store(&sim->has_wakes, false);
        for (pier__link *wake; (wake = pier__splay_pop(&sim->wakes));) {
            pier__sim_loop *each = PIER__CONTAINER_OF(wake, pier__sim_loop, wake);
            each->is_woken = false;
            schedule_turn_soon(each);
        }
        pier__mutex_unlock(&sim->lock);
    }
    return pier__events_advance(sim);
}

static void wait_for_real_thread(pier_sim *sim)
{
    pier__mutex_lock(&sim->lock);
    while (!atomic_load(&sim->has_wakes))
        pier__condition_wait(&sim->woken, &sim->lock, REAL_WAIT_MS);
    pier__mutex_unlock(&sim->lock);
}

/* A crashed loop that is being freed may have to wait for the members of its group, which crashed
 * with it. This lets those loops run turns again. */
static void wake_crashed_loops(const pier__sim_loop *self)
{
    self->host->crashed_waiters++;
    for (pier__sim_loop *each = NULL; (each = next_loop_on(self->host, each));) {
        if (each != self && each->has_crashed)
            schedule_turn_soon(each);
    }
}

void pier__sim_wait(pier__backend *backend, pier_time until)
{
    pier__sim_loop *self = (pier__sim_loop *)backend;
    pier_sim *sim = self->host->sim;
    if (!self->is_entered)
        pier__list_push(&sim->entered, &self->entered_link);
    self->is_entered = true;
    /* During a step by the scheduler, the scheduler's caller fires the events. */
    if (self->is_stepped && backend->run->state != PIER__LOOP_FREEING)
        return;
    bool has_crashed = self->has_crashed;
    if (has_crashed)
        wake_crashed_loops(self);
    pier__sim_loop *exiting = sim->exiting_member;
    if (backend->run->owner)
        sim->exiting_member = self;
    pier__sim_park(backend, until);
    self->is_waiting = backend->run->is_parked = true;
    while (self->is_waiting) {
        if (!advance(sim))
            wait_for_real_thread(sim);
    }
    sim->exiting_member = exiting;
    resume_deferred_turns(sim);
    backend->run->is_parked = false;
    self->host->crashed_waiters -= has_crashed;
}

/* This is called before every event, so the search starts at the loop that was busy last time. */
static bool is_any_busy(pier_sim *sim)
{
    pier__list ring = {sim->last_busy ? &sim->last_busy->link : sim->loops.first};
    for (pier__link *link = ring.first; link; link = pier__list_next(&ring, link)) {
        pier__sim_loop *each = PIER__CONTAINER_OF(link, pier__sim_loop, link);
        if (!each->has_crashed && pier_loop_busy(each->base.loop)) {
            sim->last_busy = each;
            return true;
        }
    }
    return false;
}

/* Returns whether any loop is being run, stepped or freed. A loop always waits before it runs a
 * callback, so only the loops in the `entered` list need to be checked. */
static bool is_any_running(pier_sim *sim)
{
    for (; sim->entered.first; pier__list_pop(&sim->entered)) {
        pier__sim_loop *each = PIER__CONTAINER_OF(sim->entered.first, pier__sim_loop, entered_link);
        if (each->base.run->state != PIER__LOOP_IDLE)
            return true;
        each->is_entered = false;
    }
    return false;
}

static void do_nothing(pier__event *event)
{
    (void)event;
}

pier_status pier_sim_run(pier_sim *sim, pier_time duration)
{
    if (!sim || sim->is_running || is_any_running(sim))
        return PIER_INVALID;
    if (duration > PIER__SIM_HORIZON - sim->now)
        duration = PIER_FOREVER;
    pier__event end = pier__event_for(do_nothing);
    pier__event_set(sim, &end, duration > 0 ? duration : 1);
    bool has_end = pier__event_is_set(&end);
    sim->references++;
    sim->is_running = true;
    pier_status status = PIER_OK;
    while (status == PIER_OK && is_any_busy(sim)) {
        if (has_end && !pier__event_is_set(&end))
            status = PIER_TIMED_OUT;
        else if (!advance(sim))
            status = PIER_IDLE;
    }
    pier__event_set(sim, &end, PIER_FOREVER);
    sim->is_running = false;
    pier_sim_free(sim);
    return status;
}
