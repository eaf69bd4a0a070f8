/* Starting to lock and unlock a file. A handle has at most one lock, which is never converted to
 * the other mode: POSIX gives up the old lock before it tries for the new one, and Windows would
 * stack the two.
 *
 * A lock operation first waits for the handle's pending unlocks. It then finds the file's id if
 * that is not known yet, and joins the queue of that file. */
#include "fs/file.h"

typedef struct lock_op {
    pier__lock_waiter waiter;
    pier__work work; /* the stat that finds the id */
    pier_stat stat;
} lock_op;

/* At a deadline, the operation still waits for calls that are under way, so that a try-lock gets a
 * lock that is free. It does not wait for an unlock that is queued behind reads or writes. */
static void interrupt(pier_loop *loop, pier__op *op)
{
    lock_op *self = op->data;
    pier__file_lock *lock = self->waiter.lock;
    bool gives_up = !pier__lock_gets_last_attempt(op) || lock->waiting_unlocks > 0;
    if (self->waiter.queue) {
        pier__lock_queue_interrupt(&self->waiter);
    } else if (gives_up && lock->deferred) {
        lock->deferred = NULL;
        pier__op_complete_cancelled(loop, op);
    } else if (gives_up) {
        pier__work_cancel(loop, &self->work);
    }
}

static void fill_result(const pier__op *op, pier_result *result)
{
    result->file = pier__file_of(op->handle);
}

static const pier__op_type lock_type = {interrupt, fill_result, .state_size = sizeof(lock_op),
                                        .borrows_nothing = true, .name = "file_lock"};

static void on_examined(pier__request *request)
{
    lock_op *self = PIER__CONTAINER_OF(request, lock_op, work.call.request);
    pier__op *op = self->waiter.op;
    if (request->status != PIER_OK) {
        pier__op_complete(op->handle->loop, op, request->status, request->os_error);
        return;
    }
    pier__lock_set_id(self->waiter.lock, &self->stat);
    pier__lock_queue_join(&self->waiter);
}

/* The stat bypasses the handle's order of operations, so that earlier writes do not delay it. */
static void begin(pier_file *file, pier__op *op)
{
    lock_op *self = op->data;
    if (file->lock.is_held) {
        pier__op_complete(file->handle.loop, op, PIER_INVALID, 0);
    } else if (file->lock.has_id) {
        pier__lock_queue_join(&self->waiter);
    } else {
        pier__work_init(&self->work, &file->endpoint, on_examined);
        self->work.call.request.kind = PIER__FILE_STAT;
        self->work.call.request.data = &self->stat;
        pier__work_submit(file->handle.loop, &self->work);
    }
}

void pier__file_end_unlock(pier_file *file)
{
    pier__op *deferred = file->lock.deferred;
    if (--file->lock.unlocks > 0 || !deferred)
        return;
    file->lock.deferred = NULL;
    begin(file, deferred);
}

static pier_status check_no_lock_is_pending(const pier_file *file)
{
    if (!file)
        return PIER_INVALID;
    pier_loop *loop = file->handle.loop;
    pier_status status = file->handle.closing ? PIER_CLOSED : pier__loop_check(loop);
    return status == PIER_OK && pier__op_look_up(loop, file->lock.last_lock) ? PIER_INVALID
                                                                             : status;
}

pier_op pier_file_lock(pier_file *file, uint32_t mode, pier_cb *cb, void *user)
{
    bool is_valid = cb && (mode == PIER_LOCK_SHARED || mode == PIER_LOCK_EXCLUSIVE);
    pier_status status = is_valid ? check_no_lock_is_pending(file) : PIER_INVALID;
    if (status == PIER_OK && file->lock.is_held && file->lock.unlocks == 0)
        return PIER_INVALID;
    pier__op *op;
    if (status == PIER_OK)
        status = pier__op_new_on(&file->handle, &lock_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    lock_op *self = op->data;
    self->waiter = (pier__lock_waiter){op, &file->endpoint, &file->lock, mode};
    if (file->lock.unlocks > 0)
        file->lock.deferred = op;
    else
        begin(file, op);
    return file->lock.last_lock = pier__op_id(op);
}

pier_op pier_file_unlock(pier_file *file, pier_cb *cb, void *user)
{
    pier_status status = check_no_lock_is_pending(file);
    pier_op id = status == PIER_OK ? pier__file_start_unlock(file, cb, user) : status;
    if (id > 0)
        file->lock.unlocks++;
    return id;
}
