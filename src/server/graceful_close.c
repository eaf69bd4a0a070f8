/* The graceful close of a server or a group, as an operation. */
#include "server/graceful_close.h"

#include "loop/op.h"

typedef struct close_state {
    pier__handle *handle;
    pier__force_close_fn *force_close;
    pier_status status;
    const char *name;
} close_state;

static void on_closed(void *user, const pier_result *result)
{
    pier__op *op = user;
    pier__op_complete(result->loop, op, ((close_state *)op->data)->status, 0);
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    (void)loop;
    close_state *self = op->data;
    if (self->force_close(self->handle))
        self->status = PIER_CANCELLED;
}

static void describe(const pier__op *op, pier__subject *subject)
{
    const close_state *self = op->data;
    subject->kind = self->name;
    subject->handle = pier__op_is_pending(op) ? self->handle : NULL;
}

static const pier__op_type close_type = {interrupt, NULL, .state_size = sizeof(close_state),
                                         .name = "graceful_close", .describe = describe};

pier_op pier__graceful_close(pier__handle *handle, const char *name,
                             pier__force_close_fn *force_close, pier_cb *cb, void *user)
{
    pier__op *op;
    pier_status status =
        handle->closing ? PIER_CLOSED : pier__op_new(handle->loop, &close_type, cb, user, &op);
    if (status != PIER_OK)
        return status;
    *(close_state *)op->data = (close_state){handle, force_close, PIER_OK, name};
    handle->is_inner = true;
    pier__handle_close_when_idle(handle, on_closed, op);
    return pier__op_id(op);
}

void pier__graceful_close_abort(pier__handle *handle)
{
    if (handle->closing && handle->cb == on_closed)
        pier__op_interrupt(handle->loop, handle->user, PIER_CLOSED);
}
