/* Starting to lock and unlock a file. A handle has at most one lock, which is never converted to
 * the other mode: POSIX gives up the old lock before it tries for the new one, and Windows would
 * stack the two. */
#include "fs/file.h"

static void interrupt(pier_loop *loop, pier__op *op)
{
    pier__lock_waiter *waiter = op->data;
    if (waiter->queue)
        pier__lock_queue_interrupt(waiter);
    else if (!pier__lock_gets_last_attempt(op))
        pier_cancel(loop, waiter->step);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    result->file = pier__file_of(op->handle);
}

static const pier__op_type lock_type = {interrupt, fill_result,
                                        .state_size = sizeof(pier__lock_waiter),
                                        .borrows_nothing = true, .name = "file_lock"};

static void on_examined(void *user, const pier_result *result)
{
    pier__lock_waiter *waiter = user;
    pier_file *file = result->file;
    if (result->status != PIER_OK || file->lock.is_held) {
        pier_status status = result->status == PIER_OK ? PIER_INVALID : result->status;
        pier__op_complete(result->loop, waiter->op, status, result->os_error);
        return;
    }
    pier__lock_set_id(&file->lock, result->stat);
    pier__lock_queue_join(waiter);
}

static bool is_undelivered(const pier_file *file, pier_op id)
{
    return pier__op_look_up(file->handle.loop, id) != NULL;
}

static pier_status check_no_lock_is_pending(const pier_file *file)
{
    if (!file)
        return PIER_INVALID;
    pier_status status = file->handle.closing ? PIER_CLOSED : pier__loop_check(file->handle.loop);
    return status == PIER_OK && is_undelivered(file, file->lock.last_lock) ? PIER_INVALID : status;
}

pier_op pier_file_lock(pier_file *file, uint32_t mode, pier_cb *cb, void *user)
{
    bool is_valid = cb && (mode == PIER_LOCK_SHARED || mode == PIER_LOCK_EXCLUSIVE);
    pier_status status = is_valid ? check_no_lock_is_pending(file) : PIER_INVALID;
    if (status == PIER_OK && file->lock.is_held && !is_undelivered(file, file->lock.last_unlock))
        return PIER_INVALID;
    pier__op *op;
    if (status == PIER_OK)
        status = pier__op_new_on(&file->handle, &lock_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    pier_loop *loop = file->handle.loop;
    pier__lock_waiter *waiter = op->data;
    *waiter = (pier__lock_waiter){op, &file->endpoint, &file->lock, mode};
    /* A stat finds the file's id, and also completes only after the pending unlocks. */
    if (!file->lock.has_id || is_undelivered(file, file->lock.last_unlock))
        waiter->step = pier__op_make_inner(loop, pier_file_stat(file, on_examined, waiter));
    else
        pier__lock_queue_join(waiter);
    return file->lock.last_lock = pier__op_id_or_refuse(loop, op, waiter->step);
}

pier_op pier_file_unlock(pier_file *file, pier_cb *cb, void *user)
{
    pier_status status = check_no_lock_is_pending(file);
    pier_op id = status == PIER_OK ? pier__file_start_unlock(file, cb, user) : status;
    if (id > 0)
        file->lock.last_unlock = id;
    return id;
}
