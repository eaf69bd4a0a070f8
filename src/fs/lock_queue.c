/* Waiting for file locks without a thread. POSIX has no event for the release of a lock, and a
 * blocking call could not be cancelled. So the first waiter of each queue makes attempts that do
 * not wait: at once after this loop has released a lock on the file, and otherwise after growing
 * pauses.
 *
 * Only the OS decides who has a lock. A queue decides nothing but the order of the attempts. */
#include "fs/lock_queue.h"

#include "base/memory.h"
#include "loop/timer.h"
#include "loop/work.h"

/* Each pause is a quarter longer than the one before. So the delay in noticing a release stays a
 * small part of the time that has been waited. */
#define FIRST_PAUSE PIER_MILLISECOND
#define MAX_PAUSE (100 * PIER_MILLISECOND)

/* A queue exists for as long as it has a waiter. Between two calls, either its `work` is in flight
 * for the first waiter, or its `timer` is set. */
typedef struct pier__lock_queue {
    pier__link link; /* in the loop's `lock_queues` */
    pier_loop *loop;
    pier__file_id id;
    pier__list ops;
    pier__list due; /* the waiters that have a `last_attempt`, in the order of that number */
    pier__work work;
    uint64_t attempts; /* the number of attempts that have been started */
    bool is_stale;     /* the lock may have become free since the latest attempt was started */
    pier__timer timer;
    pier_time pause;
} lock_queue;

static int compare_ids(const void *key, const pier__link *node)
{
    const pier__file_id *one = key;
    const pier__file_id *other = &PIER__CONST_CONTAINER_OF(node, lock_queue, link)->id;
    return one->device != other->device ? pier__compare_numbers(one->device, other->device)
                                        : pier__compare_numbers(one->inode, other->inode);
}

/* The files of some network drives all have the inode number 0. Each such handle gets a queue of
 * its own, so that it never waits behind the lock of a different file. */
void pier__lock_set_id(pier__file_lock *lock, const pier_stat *stat)
{
    lock->id = (pier__file_id){stat->inode ? stat->device : (uintptr_t)lock, stat->inode};
    lock->has_id = true;
}

static lock_queue *find_queue(pier_loop *loop, const pier__file_id *id)
{
    pier__link *found = pier__splay_find(&loop->lock_queues, compare_ids, id);
    return found ? PIER__CONTAINER_OF(found, lock_queue, link) : NULL;
}

static pier__lock_waiter *first_of(const lock_queue *queue)
{
    return pier__op_of(queue->ops.first)->data;
}

static bool is_attempting(const lock_queue *queue)
{
    return queue->work.call.request.in_flight;
}

static void complete(pier__lock_waiter *waiter, pier_status status, int32_t os_error)
{
    lock_queue *queue = waiter->queue;
    pier__list_remove(&queue->ops, &waiter->op->link);
    if (waiter->last_attempt)
        pier__list_remove(&queue->due, &waiter->due_link);
    pier__op_complete(queue->loop, waiter->op, status, os_error);
}

static void on_attempted(pier__request *request);

static void attempt(lock_queue *queue)
{
    if (is_attempting(queue)) {
        queue->is_stale = true;
        return;
    }
    const pier__lock_waiter *first = first_of(queue);
    pier__timer_stop(queue->loop, &queue->timer);
    queue->attempts++;
    queue->is_stale = false;
    pier__work_init(&queue->work, first->file, on_attempted);
    queue->work.call.request.kind = PIER__FILE_LOCK;
    queue->work.call.request.size = first->mode;
    pier__work_submit(queue->loop, &queue->work);
}

/* Serves the waiter that has become the first, or frees the queue if there is none. */
static void serve_next(lock_queue *queue)
{
    if (!pier__list_empty(&queue->ops)) {
        queue->pause = FIRST_PAUSE;
        attempt(queue);
        return;
    }
    pier__timer_stop(queue->loop, &queue->timer);
    pier__splay_remove(&queue->loop->lock_queues, compare_ids, &queue->id);
    pier__pooled_free(queue);
}

/* The first waiter has found the lock taken, and goes on waiting. Nobody may overtake that waiter,
 * so this times out the waiters whose deadline came before the attempt. */
static void time_out_due(lock_queue *queue)
{
    while (!pier__list_empty(&queue->due)) {
        pier__lock_waiter *due = PIER__CONTAINER_OF(queue->due.first, pier__lock_waiter, due_link);
        if (due->last_attempt > queue->attempts)
            return;
        complete(due, PIER_CANCELLED, 0);
    }
}

static void wait_for_release(lock_queue *queue)
{
    time_out_due(queue);
    if (queue->is_stale) {
        attempt(queue);
        return;
    }
    pier__timer_start(queue->loop, &queue->timer, queue->pause);
    queue->pause = pier__min_time(queue->pause + queue->pause / 4, MAX_PAUSE);
}

static bool has_given_up(const pier__lock_waiter *waiter)
{
    return waiter->last_attempt ? waiter->last_attempt <= waiter->queue->attempts
                                : pier__op_interrupted(waiter->op);
}

static void on_attempted(pier__request *request)
{
    lock_queue *queue = PIER__CONTAINER_OF(request, lock_queue, work.call.request);
    pier__lock_waiter *first = first_of(queue);
    if (request->status == PIER_BUSY && !has_given_up(first)) {
        wait_for_release(queue);
        return;
    }
    first->lock->is_held = request->status == PIER_OK;
    complete(first, request->status == PIER_BUSY ? PIER_CANCELLED : request->status,
             request->os_error);
    serve_next(queue);
}

static void on_paused(pier__timer *timer)
{
    attempt(PIER__CONTAINER_OF(timer, lock_queue, timer));
}

static lock_queue *new_queue(pier_loop *loop, const pier__file_id *id)
{
    lock_queue *queue = pier__pooled_alloc(loop->buffers, sizeof *queue);
    if (!queue)
        return NULL;
    *queue = (lock_queue){.loop = loop, .id = *id, .timer = pier__timer_for(on_paused)};
    pier__splay_add(&loop->lock_queues, compare_ids, &queue->id, &queue->link);
    return queue;
}

void pier__lock_queue_join(pier__lock_waiter *waiter)
{
    pier__op *op = waiter->op;
    pier_loop *loop = op->handle->loop;
    lock_queue *found = find_queue(loop, &waiter->lock->id);
    waiter->queue = found ? found : new_queue(loop, &waiter->lock->id);
    if (!waiter->queue) {
        pier__op_complete(loop, op, PIER_NO_MEMORY, 0);
        return;
    }
    pier__list_push(&waiter->queue->ops, &op->link);
    if (!found)
        serve_next(waiter->queue);
    if (pier__op_interrupted(op))
        pier__lock_queue_interrupt(waiter);
}

void pier__lock_queue_interrupt(pier__lock_waiter *waiter)
{
    lock_queue *queue = waiter->queue;
    bool is_first = waiter == first_of(queue);
    if (pier__lock_gets_last_attempt(waiter->op)) {
        waiter->last_attempt = queue->attempts + 1;
        pier__list_push(&queue->due, &waiter->due_link);
        attempt(queue);
    } else if (is_first && is_attempting(queue)) {
        pier__work_cancel(queue->loop, &queue->work);
    } else {
        complete(waiter, PIER_CANCELLED, 0);
        if (is_first)
            serve_next(queue);
    }
}

void pier__lock_note_release(pier_loop *loop, pier__file_lock *lock)
{
    lock->is_held = false;
    lock_queue *queue = find_queue(loop, &lock->id);
    if (queue)
        attempt(queue);
}
