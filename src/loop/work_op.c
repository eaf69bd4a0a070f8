/* Operations that run one function on the thread pool. */
#include "loop/work_op.h"

#include "base/path.h"

#include <stdlib.h>
#include <string.h>

static void discard(pier__work *work)
{
    pier__work_op *self = PIER__CONTAINER_OF(work, pier__work_op, work);
    if (self->type->discard)
        self->type->discard(self);
    free(self);
}

pier_status pier__work_op_new(pier_loop *loop, const pier__work_op_type *type, const char *path,
                              const char *other, pier_cb *cb, void *user, void *state)
{
    if (!loop)
        return PIER_INVALID;
    size_t path_size = path ? pier__path_size(path) : 0;
    size_t other_size = other ? pier__path_size(other) : 0;
    if ((path && !path_size) || (other && !other_size))
        return PIER_LIMIT;
    pier__op *op;
    pier_status status =
        pier__op_create(loop, NULL, &type->op, path_size + other_size, cb, user, &op);
    if (status != PIER_OK)
        return status;
    size_t size = type->heap_size ? type->heap_size : type->op.state_size;
    if (type->heap_size && !(op->data = malloc(size + path_size + other_size)))
        return (pier_status)pier__op_refuse(loop, op, PIER_NO_MEMORY);

    pier__work_op *created = memset(op->data, 0, size);
    char *text = (char *)op->data + size;
    created->work.discard = discard;
    created->type = type;
    created->loop = loop;
    created->op = op;
    created->path = path ? memcpy(text, path, path_size) : NULL;
    created->other = other ? memcpy(text + path_size, other, other_size) : NULL;
    created->lane = type->lane;
    memcpy(state, &op->data, sizeof op->data);
    return PIER_OK;
}

pier_op pier__work_op_complete(pier__work_op *self, pier_status status, int32_t os_error)
{
    self->handle = pier__handle_open_or_free(self->handle, status);
    pier__op_complete(self->loop, self->op, status, os_error);
    return pier__op_id(self->op);
}

static void on_complete(pier__request *request)
{
    pier__work_op *self = PIER__CONTAINER_OF(request, pier__work_op, work.call.request);
    pier_status status = request->status;
    if (self->type->after_work)
        status = self->type->after_work(self, status);
    if (status != PIER__AGAIN)
        pier__work_op_complete(self, status, request->os_error);
}

pier_op pier__work_op_start(pier__work_op *self)
{
    pier__work_run(self->loop, &self->work, self->lane, self->type->run, on_complete);
    return pier__op_id(self->op);
}

pier_op pier__work_op_submit(pier__work_op *self, pier__endpoint *endpoint, pier__request_kind kind,
                             void *data)
{
    pier__work_init(&self->work, endpoint, on_complete);
    self->work.call.request.kind = (uint8_t)kind;
    self->work.call.request.data = data;
    pier__work_submit(self->loop, &self->work);
    return pier__op_id(self->op);
}

void pier__work_op_interrupt(pier_loop *loop, pier__op *op)
{
    pier__work_op *self = op->data;
    if (!self->type->heap_size) {
        pier__work_cancel(loop, &self->work);
    } else if (pier__work_abandon(loop, &self->work)) {
        op->data = NULL;
        pier__op_complete(loop, op, PIER_CANCELLED, 0);
    }
}

void pier__work_op_release(pier__op *op)
{
    pier__work_op *self = op->data;
    if (self)
        discard(&self->work);
}

void pier__work_op_describe(const pier__op *op, pier__subject *subject)
{
    const pier__work_op *self = op->data;
    subject->text = self ? self->path : NULL;
    subject->other = self ? self->other : NULL;
}
