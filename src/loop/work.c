/* The core's own blocking work. */
#include "loop/work.h"

#include "base/path.h"
#include "loop/request.h"

#include <string.h>

static void perform(pier__task *task)
{
    pier__chore *chore = PIER__CONTAINER_OF(task, pier__chore, task);
    chore->caller.is_brief = task->is_brief;
    chore->caller.may_wait = task->lane == PIER__PIPE_LANE;
    pier_status status = chore->run(chore);
    pier__request_set_status(&task->request, status,
                             status < PIER_END ? chore->caller.os_error : 0);
}

void pier__chore_submit_to(pier_loop *loop, pier__lane lane, pier__chore *chore,
                           pier__chore_fn *run, void (*on_complete)(pier__request *))
{
    pier__task_init(&chore->task, NULL, on_complete);
    chore->task.request.kind = PIER__WORK;
    chore->task.lane = (uint8_t)lane;
    chore->task.perform = perform;
    chore->caller = (pier__caller){loop->backend, &chore->task.cancelled};
    chore->run = run;
    pier__task_submit(loop, &chore->task);
}

pier_status pier__errand_new(pier_loop *loop, const pier__errand_type *type, const char *path,
                             const char *other, pier_cb *cb, void *user, void *errand)
{
    if (!loop)
        return PIER_INVALID;
    size_t path_size = pier__path_size(path ? path : "");
    size_t other_size = pier__path_size(other ? other : "");
    if (!path_size || !other_size)
        return PIER_LIMIT;
    pier__op *op;
    pier_status status = pier__op_new(loop, &type->op, cb, user, &op);
    if (status == PIER_OK)
        status = pier__op_borrow(loop, op, type->size + path_size + other_size);
    if (status != PIER_OK)
        return status;

    pier__errand *made = memset(op->data, 0, type->size);
    char *text = (char *)op->data + type->size;
    made->loop = loop;
    made->op = op;
    made->path = path ? memcpy(text, path, path_size) : NULL;
    made->other = other ? memcpy(text + path_size, other, other_size) : NULL;
    memcpy(errand, &op->data, sizeof op->data);
    return PIER_OK;
}

static const pier__errand_type *type_of(const pier__errand *errand)
{
    return (const pier__errand_type *)errand->op->type;
}

static void on_returned(pier__request *request)
{
    pier__errand *errand = PIER__CONTAINER_OF(request, pier__errand, chore.task.request);
    pier_status status = request->status;
    if (type_of(errand)->settle)
        status = type_of(errand)->settle(errand, status);
    if (status != PIER__AGAIN)
        pier__op_complete(errand->loop, errand->op, status, request->os_error);
}

pier_op pier__errand_start(pier__errand *errand)
{
    pier__chore_submit_to(errand->loop, errand->lane, &errand->chore, type_of(errand)->run,
                          on_returned);
    return errand->op->id;
}

pier_op pier__errand_refuse(pier__errand *errand, pier_status status)
{
    pier_loop *loop = errand->loop;
    pier__op *op = errand->op;
    op->type->release(op);
    pier__op_abandon(loop, op);
    return status;
}

void pier__errand_interrupt(pier_loop *loop, pier__op *op)
{
    pier__errand *errand = op->data;
    pier__task_cancel(loop, &errand->chore.task);
}
