/* The thread pool.
 *
 * Each kind of work has a lane, so that work that hangs in one lane never delays another lane. The
 * lane for short file calls and the lane for jobs share one limit on their threads, but each always
 * leaves one thread for the other. Every other lane has its own limit.
 *
 * The size of some work is known only after the work has begun. If the work is too long for its
 * lane, it stops and starts again in the lane for long work. In the same way, work that finds that
 * it must wait for a pipe moves to the pipe lane. */
#include "loop/pool.h"

#include "base/memory.h"
#include "base/opts.h"

#include <string.h>

#define DEFAULT_IDLE (10 * PIER_SECOND)

enum { DEFAULT_THREADS = 4 };

/* The limit of the pipe lane. It is high because these threads mostly wait, and one of them may be
 * waiting for data that another has yet to write. */
enum { PIPE_THREADS = 64 };
enum { LANE_COUNT = PIER__LANE_COUNT, SHARING_LANES = 2 };

/* While no thread can be started, a lane without a thread waits for at most this many work requests
 * of other lanes. After that, its queued work fails. */
enum { MAX_OVERTAKING = 1024 };

/* The ownership of the work that a thread is running. */
enum {
    OWNED,     /* the loop owns the work */
    ABANDONED, /* the thread owns the work */
    DETACHED,  /* the thread owns the work, and the pool has been freed */
    FINISHED,
};

/* The number of waiting and of running work requests in each lane. These counts decide which lane
 * runs next. They are separate from the queues, so that count_startable() can work on a copy. */
typedef struct load {
    size_t waiting[LANE_COUNT];
    uint32_t running[LANE_COUNT];
} load;

typedef struct pool_thread {
    pier__thread thread;
    pier_pool *pool;
    const pier__work *work; /* the work that the thread is running, or NULL */
    /* The ownership of `work`. The variable is on the thread's stack, because the thread may
     * outlive the pool. */
    atomic_int *ownership;
    bool live; /* the thread has started, and has not decided to exit */
    /* The thread was started and has not been joined. The thread itself never uses this field. */
    bool joinable;
} pool_thread;

struct pier_pool {
    pier_allocator allocator;
    uint32_t lane_limits[LANE_COUNT], max_threads, idle_ms;

    pier__mutex lock; /* guards all the fields below */
    pier__condition work_arrived;
    size_t ref_count;
    /* The fields from here on are zero in a new pool. reset_after_fork() relies on that. */
    pier__list queues[LANE_COUNT];
    load load;
    uint32_t threads, sleeping_threads;
    int32_t thread_error; /* the OS's error code, if the last thread failed to start */
    uint32_t overtaking;  /* short work requests that have begun since that failure */
    bool is_waking;       /* a sleeping thread was signalled, and none has woken yet */
    pool_thread pool_threads[];
};

static size_t size_of_pool(uint32_t threads)
{
    return sizeof(pier_pool) + threads * sizeof(pool_thread);
}

static uint32_t count_free_threads(const pier_pool *pool)
{
    uint32_t count = pool->threads;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        count -= pool->load.running[lane];
    return count;
}

/* Returns whether the lane may use one more thread. A lane may always use its first thread. */
static bool may_take_thread(const pier_pool *pool, const load *counts, int lane)
{
    uint32_t taken = counts->running[lane];
    if (taken == 0)
        return true;
    if (pool->thread_error && !counts->running[PIER__SHORT_LANE] && count_free_threads(pool) <= 1)
        return false; /* during a shortage, keep the last thread for short file calls */
    if (lane == PIER__SHORT_LANE || lane == PIER__JOB_LANE) {
        uint32_t other =
            counts->running[lane == PIER__SHORT_LANE ? PIER__JOB_LANE : PIER__SHORT_LANE];
        taken += other ? other : 1;
    }
    return taken < pool->lane_limits[lane];
}

/* Returns the lane that a free thread should serve, or -1 if there is none. The lane with the
 * fewest running threads has priority. */
static int choose_lane(const pier_pool *pool, const load *counts)
{
    int chosen = -1;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        if (counts->waiting[lane] &&
            (chosen < 0 || counts->running[lane] < counts->running[chosen]) &&
            may_take_thread(pool, counts, lane))
            chosen = lane;
    }
    return chosen;
}

/* Returns how many of the waiting work requests could begin now, if there were enough threads. */
static uint32_t count_startable(const pier_pool *pool)
{
    load projected = pool->load;
    uint32_t count = 0;
    for (int lane; (lane = choose_lane(pool, &projected)) >= 0; count++) {
        projected.waiting[lane]--;
        projected.running[lane]++;
    }
    return count;
}

static void enqueue(pier_pool *pool, pier__work *work)
{
    pier__list_push(&pool->queues[work->call.lane], &work->link);
    pool->load.waiting[work->call.lane]++;
    work->is_queued = true;
}

static pier__work *dequeue(pier_pool *pool, pier__link *link)
{
    pier__work *work = PIER__CONTAINER_OF(link, pier__work, link);
    pier__list_remove(&pool->queues[work->call.lane], link);
    pool->load.waiting[work->call.lane]--;
    work->is_queued = false;
    return work;
}

/* Completes work that the pool will not run. */
static void reject(pier__work *work, pier_status status, int32_t os_error)
{
    pier__request_set_status(&work->call.request, status, os_error);
    pier__inbox_send(work->inbox, &work->call.request);
}

/* Returns whether the caller must signal a sleeping thread. Threads are woken one at a time, and
 * each wakes the next if work remains, because a wake-up costs more than many work requests do. */
static bool begin_wake(pier_pool *pool)
{
    if (pool->is_waking || !pool->sleeping_threads || choose_lane(pool, &pool->load) < 0)
        return false;
    pool->is_waking = true;
    return true;
}

static void start_needed_threads(pier_pool *pool);

/* Queues work again, in another lane. If the work was cancelled while it ran, the cancel could not
 * remove it from a queue, so the work completes here instead. */
static void move_to_lane(pier_pool *pool, pier__work *work, pier__lane lane)
{
    if (atomic_load(&work->call.cancelled)) {
        reject(work, PIER_CANCELLED, 0);
        return;
    }
    pier__request_set_status(&work->call.request, PIER_OK, 0);
    work->call.lane = (uint8_t)lane;
    enqueue(pool, work);
    start_needed_threads(pool);
}

/* Runs the first work request of a lane. The caller holds the lock, which is released while the
 * work runs. Returns true with the lock held. If the thread no longer belongs to the pool, returns
 * false without the lock. */
static bool run_first_of(pool_thread *self, int lane)
{
    pier_pool *pool = self->pool;
    pier__work *work = dequeue(pool, pool->queues[lane].first);
    atomic_int ownership = OWNED;
    self->work = work;
    self->ownership = &ownership;
    work->thread_index = (uint16_t)(self - pool->pool_threads);
    pool->load.running[lane]++;
    if (pool->thread_error) {
        pool->overtaking = lane < PIER__LONG_LANE ? pool->overtaking + 1 : 0;
        start_needed_threads(pool);
    }
    if (begin_wake(pool))
        pier__condition_signal(&pool->work_arrived);
    pier__mutex_unlock(&pool->lock);

    work->call.is_brief = lane < PIER__LONG_LANE;
    work->call.perform(&work->call);
    work->call.is_brief = false;
    bool needs_pipe_lane =
        lane < PIER__PIPE_LANE && work->call.request.status == PIER__NEEDS_PIPE_LANE;
    bool changes_lane =
        needs_pipe_lane || (lane < PIER__LONG_LANE && work->call.request.status == PIER__TOO_LONG);
    int owner = atomic_exchange(&ownership, FINISHED);
    if (owner != OWNED)
        work->discard(work);
    else if (!changes_lane)
        pier__inbox_send(work->inbox, &work->call.request);
    if (owner == DETACHED)
        return false; /* NOLINT(clang-analyzer-core.StackAddressEscape): `self` has been freed */

    pier__mutex_lock(&pool->lock);
    if (!self->live) { /* a job called fork(), and this is the child */
        pier__mutex_unlock(&pool->lock);
        return false;
    }
    self->work = NULL;
    self->ownership = NULL;
    pool->load.running[lane]--;
    if (changes_lane)
        move_to_lane(pool, work, needs_pipe_lane ? PIER__PIPE_LANE : PIER__LONG_LANE);
    return true;
}

static bool transfer_ownership(const pool_thread *thread, int from, int to)
{
    return thread->ownership && atomic_compare_exchange_strong(thread->ownership, &from, to);
}

static void thread_main(pier__thread *thread)
{
    pool_thread *self = PIER__CONTAINER_OF(thread, pool_thread, thread);
    pier_pool *pool = self->pool;
    bool timed_out = false;

    pier__mutex_lock(&pool->lock);
    for (;;) {
        int lane = choose_lane(pool, &pool->load);
        if (lane >= 0) {
            if (!run_first_of(self, lane))
                return;
            timed_out = false;
        } else if (timed_out || pool->ref_count == 0) {
            break;
        } else {
            pool->sleeping_threads++;
            timed_out = !pier__condition_wait(&pool->work_arrived, &pool->lock, pool->idle_ms);
            pool->sleeping_threads--;
            pool->is_waking = false;
        }
    }
    self->live = false;
    pool->threads--;
    pier__mutex_unlock(&pool->lock);
}

/* Starts a thread in a free slot. Returns 0, or the OS's error code. */
static int32_t add_thread(pier_pool *pool)
{
    pool_thread *slot = pool->pool_threads;
    while (slot->live)
        slot++;
    if (slot->joinable)
        pier__thread_join(&slot->thread);

    *slot = (pool_thread){.thread.main = thread_main, .pool = pool};
    int32_t error = pier__thread_start(&slot->thread);
    if (!error) {
        slot->live = slot->joinable = true;
        pool->threads++;
    }
    return error;
}

/* Returns whether a lane without a thread may wait for the thread of another lane. pier's own work
 * may wait for a thread that runs short file calls, because that thread will soon be free. Long
 * work may also wait for a thread of the sync lane or the slow lane, where such work begins. */
static bool may_wait_for_another_lane(const pier_pool *pool, int lane)
{
    if (lane == PIER__SHORT_LANE || lane >= PIER__JOB_LANE || pool->overtaking >= MAX_OVERTAKING)
        return false;
    int last = lane == PIER__LONG_LANE ? PIER__SLOW_LANE : PIER__SHORT_LANE;
    for (int other = PIER__SHORT_LANE; other <= last; other++) {
        if (pool->load.running[other] || pool->load.waiting[other])
            return true;
    }
    return false;
}

/* Runs when a thread could not be started. A lane that has no thread could then wait for ever, so
 * its queued work fails with PIER_NO_THREADS instead. */
static void fail_unserved_lanes(pier_pool *pool)
{
    uint32_t free_threads = count_free_threads(pool);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        if (pool->load.running[lane] || !pool->load.waiting[lane])
            continue;
        if (free_threads) {
            free_threads--;
            continue;
        }
        while (pool->load.waiting[lane] && !may_wait_for_another_lane(pool, lane))
            reject(dequeue(pool, pool->queues[lane].first), PIER_NO_THREADS, pool->thread_error);
    }
    pool->overtaking %= MAX_OVERTAKING;
}

/* Starts a thread for each work request that may begin now and has no free thread. After an earlier
 * failure, it also tries to have one spare thread for short file calls. That attempt shows whether
 * the shortage of threads has ended. */
static void start_needed_threads(pier_pool *pool)
{
    int32_t error = pool->thread_error;
    pool->thread_error = 0;
    const load *counts = &pool->load;
    bool wants_spare =
        error && !counts->running[PIER__SHORT_LANE] && !counts->waiting[PIER__SHORT_LANE];
    uint32_t wanted = count_startable(pool) + wants_spare;
    bool has_failed = false;
    while (!has_failed && count_free_threads(pool) < wanted && pool->threads < pool->max_threads) {
        error = add_thread(pool);
        has_failed = error != 0;
    }
    pool->thread_error = error;
    if (has_failed)
        fail_unserved_lanes(pool);
    else
        pool->overtaking = 0;
}

void pier__pool_submit(pier_pool *pool, pier__list batch)
{
    pier__mutex_lock(&pool->lock);
    for (pier__link *link; (link = pier__list_pop(&batch));)
        enqueue(pool, PIER__CONTAINER_OF(link, pier__work, link));
    start_needed_threads(pool);
    bool must_signal = begin_wake(pool);
    pier__mutex_unlock(&pool->lock);

    if (must_signal)
        pier__condition_signal(&pool->work_arrived);
}

void pier__pool_cancel_queued(pier_pool *pool, pier__work *work)
{
    pier__mutex_lock(&pool->lock);
    if (work->is_queued)
        reject(dequeue(pool, &work->link), PIER_CANCELLED, 0);
    pier__mutex_unlock(&pool->lock);
}

bool pier__pool_abandon(pier_pool *pool, pier__work *work)
{
    pier__mutex_lock(&pool->lock);
    const pool_thread *last = &pool->pool_threads[work->thread_index];
    bool abandoned = last->work == work && transfer_ownership(last, OWNED, ABANDONED);
    pier__mutex_unlock(&pool->lock);
    return abandoned;
}

void pier__pool_report(pier_pool *pool, pier_loop_stats *stats)
{
    pier__mutex_lock(&pool->lock);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        stats->pool_backlog += pool->load.waiting[lane];
    stats->pool_threads = pool->threads;
    pier__mutex_unlock(&pool->lock);
}

pier_pool *pier__pool_retain(pier_pool *pool)
{
    pier__mutex_lock(&pool->lock);
    pool->ref_count++;
    pier__mutex_unlock(&pool->lock);
    return pool;
}

/* Empties the pool in the child of a fork(). The child has none of the pool's threads, and the
 * queued work belongs to the parent's loops. */
static void reset_after_fork(pier__mutex *lock)
{
    pier_pool *pool = PIER__CONTAINER_OF(lock, pier_pool, lock);
    memset(pool->queues, 0, size_of_pool(pool->max_threads) - offsetof(pier_pool, queues));
    pier__condition_init(&pool->work_arrived);
}

static pier_status read_opts(pier_pool_opts *opts, const pier_pool_opts *user_opts)
{
    pier_status status = pier__opts_read(opts, sizeof *opts, user_opts);
    if (status != PIER_OK)
        return status;
    if (!opts->lookup_threads)
        opts->lookup_threads = DEFAULT_THREADS;
    if (!opts->threads)
        opts->threads = DEFAULT_THREADS;
    if (!opts->idle)
        opts->idle = DEFAULT_IDLE;
    if (opts->reserved)
        return PIER_UNSUPPORTED;
    if (opts->threads < SHARING_LANES || opts->idle < 0)
        return PIER_INVALID;
    return opts->threads > PIER_MAX_THREADS || opts->lookup_threads > PIER_MAX_THREADS ? PIER_LIMIT
                                                                                       : PIER_OK;
}

static uint32_t lane_limit_of(const pier_pool_opts *opts, int lane)
{
    if (lane == PIER__PIPE_LANE)
        return PIPE_THREADS;
    return pier__can_be_abandoned((pier__lane)lane) ? opts->lookup_threads : opts->threads;
}

static pier_status new_pool(const pier_allocator *allocator, const uint32_t lane_limits[LANE_COUNT],
                            pier_time idle, pier_pool **pool)
{
    uint32_t threads = 0;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        threads += lane == PIER__JOB_LANE ? 0 : lane_limits[lane];
    pier_pool *created = pier__allocate_zeroed(allocator, size_of_pool(threads));
    if (!created || !pier__monitor_init(&created->lock, &created->work_arrived)) {
        pier__deallocate(allocator, created, size_of_pool(threads));
        return PIER_NO_MEMORY;
    }
    created->allocator = *allocator;
    memcpy(created->lane_limits, lane_limits, sizeof created->lane_limits);
    created->max_threads = threads;
    pier_time idle_ms = (idle - 1) / PIER_MILLISECOND + 1;
    created->idle_ms = idle_ms < INT32_MAX ? (uint32_t)idle_ms : INT32_MAX;
    created->ref_count = 1;
    created->lock.after_fork = reset_after_fork;
    *pool = created;
    return PIER_OK;
}

pier_status pier__pool_new_private(const pier_allocator *allocator, pier__lane lane,
                                   uint32_t threads, pier_pool **pool)
{
    uint32_t lane_limits[LANE_COUNT] = {0};
    lane_limits[lane] = threads;
    return new_pool(allocator, lane_limits, DEFAULT_IDLE, pool);
}

pier_status pier_pool_new(const pier_pool_opts *opts, pier_pool **pool)
{
    if (!pool)
        return PIER_INVALID;
    *pool = NULL;
    pier_pool_opts chosen;
    pier_allocator allocator;
    pier_status status = read_opts(&chosen, opts);
    if (status == PIER_OK)
        status = pier__allocator_init(&allocator, chosen.allocator);
    if (status != PIER_OK)
        return status;

    uint32_t lane_limits[LANE_COUNT];
    for (int lane = 0; lane < LANE_COUNT; lane++)
        lane_limits[lane] = lane_limit_of(&chosen, lane);
    return new_pool(&allocator, lane_limits, chosen.idle, pool);
}

/* An abandoned call may never return, so its thread is detached instead of joined. */
static void detach_abandoned_threads(pier_pool *pool)
{
    for (uint32_t i = 0; i < pool->max_threads; i++) {
        if (transfer_ownership(&pool->pool_threads[i], ABANDONED, DETACHED)) {
            pier__thread_detach(&pool->pool_threads[i].thread);
            pool->pool_threads[i].joinable = false;
        }
    }
}

void pier_pool_free(pier_pool *pool)
{
    if (!pool)
        return;
    pier__mutex_lock(&pool->lock);
    bool last = --pool->ref_count == 0;
    if (last)
        detach_abandoned_threads(pool);
    pier__mutex_unlock(&pool->lock);
    if (!last)
        return;

    pier__condition_broadcast(&pool->work_arrived);
    for (uint32_t i = 0; i < pool->max_threads; i++) {
        if (pool->pool_threads[i].joinable)
            pier__thread_join(&pool->pool_threads[i].thread);
    }
    pier__condition_destroy(&pool->work_arrived);
    pier__mutex_destroy(&pool->lock);
    pier__deallocate(&pool->allocator, pool, size_of_pool(pool->max_threads));
}
