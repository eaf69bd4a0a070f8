/* pier_wait_for_shutdown(): waiting until a connection's server begins to shut down. */
#include "stream/shutdown_notice.h"

#include "stream/stack.h"

static const pier__op_type notice_type = {pier__op_complete_cancelled,
                                          pier__stream_fill_result,
                                          pier__attached_op_release,
                                          sizeof(pier__attachment),
                                          .consumes_nothing = true,
                                          .name = "wait_for_shutdown",
                                          .describe = pier__attached_op_describe};

void pier__shutdown_notify(const pier_stream *stream)
{
    for (; stream; stream = pier__stream_above(stream)) {
        for (pier__attachment *each = NULL; (each = pier__attachment_next(stream, each));) {
            if (each->op && each->op->type == &notice_type && each->op->state == PIER__OP_PENDING)
                pier__op_complete(stream->handle.loop, each->op, PIER_OK, 0);
        }
    }
}

pier_op pier_wait_for_shutdown(pier_stream *stream, pier_cb *cb, void *user)
{
    if (!stream)
        return PIER_INVALID;
    if (stream->handle.closing)
        return PIER_CLOSED;
    const pier_stream *bottom = pier__stream_bottom(stream);
    pier__attachment *first = pier__attachment_next(bottom, NULL);
    if (!first || !first->is_owner_state)
        return bottom->read_status == PIER_CLOSED ? PIER_CLOSED : PIER_INVALID;
    pier__op *op;
    pier_status status = pier__attached_op_new(stream, &notice_type, cb, user, &op);
    if (status != PIER_OK)
        return status;
    if (*PIER__CONTAINER_OF(first, pier__server_attachment, attachment)->is_server_stopping)
        pier__op_complete(stream->handle.loop, op, PIER_OK, 0);
    return pier__op_id(op);
}
