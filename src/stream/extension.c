/* The stream extension, and the list of operations and state that are attached to a stream. */
#include "stream/extension.h"

bool pier__extension_ensure(pier_stream *stream)
{
    if (stream->handle.is_extended)
        return true;
    pier__stream_extension *made = pier__pooled_alloc(stream->handle.loop->buffers, sizeof *made);
    if (!made)
        return false;
    *made = (pier__stream_extension){{stream->handle.type}};
    stream->handle.extension = &made->base;
    stream->handle.is_extended = true;
    return true;
}

pier_status pier__attachment_add(pier__attachment *attachment, pier_stream *stream)
{
    if (stream->handle.closing || stream->handle.is_internal)
        return pier__handle_refusal(&stream->handle);
    return pier__attachment_add_unchecked(attachment, stream);
}

pier_status pier__attachment_add_unchecked(pier__attachment *attachment, pier_stream *stream)
{
    if (!pier__extension_ensure(stream))
        return PIER_NO_MEMORY;
    attachment->stream = stream;
    pier__list_push(&pier__extension_of(stream)->attachments, &attachment->link);
    if (attachment->op)
        pier__handle_retain(&stream->handle);
    return PIER_OK;
}

void pier__attachment_remove(pier__attachment *attachment)
{
    pier_stream *stream = attachment->stream;
    if (!stream)
        return;
    attachment->stream = NULL;
    pier__list_remove(&pier__extension_of(stream)->attachments, &attachment->link);
    if (attachment->op)
        pier__handle_release(&stream->handle);
}

pier__attachment *pier__attachment_next(const pier_stream *stream, const pier__attachment *last)
{
    if (!stream->handle.is_extended)
        return NULL;
    const pier__list *all = &pier__extension_of(stream)->attachments;
    pier__link *link = last ? pier__list_next(all, &last->link) : all->first;
    return link ? PIER__CONTAINER_OF(link, pier__attachment, link) : NULL;
}

pier_status pier__attached_op_new(pier_stream *stream, const pier__op_type *type, pier_cb *cb,
                                  void *user, pier__op **op)
{
    pier_status status = pier__op_new_on(&stream->handle, type, cb, user, op);
    if (status != PIER_OK)
        return status;
    pier__attachment *attachment = (*op)->data;
    *attachment = (pier__attachment){.op = *op};
    status = pier__attachment_add(attachment, stream);
    return status == PIER_OK ? status
                             : (pier_status)pier__op_refuse(stream->handle.loop, *op, status);
}

void pier__attached_op_release(pier__op *op)
{
    pier__attachment_remove(op->data);
}

void pier__attachments_abort(pier_stream *stream)
{
    for (pier__attachment *each = NULL; (each = pier__attachment_next(stream, each));) {
        if (each->op)
            pier__op_interrupt(stream->handle.loop, each->op, PIER_CLOSED);
    }
}

void pier__attachments_free_owner_state(pier_stream *stream)
{
    pier__attachment *first = pier__attachment_next(stream, NULL);
    if (first && first->is_owner_state) {
        pier__attachment_remove(first);
        first->free(first);
    }
}

void pier__extension_free(pier_stream *stream)
{
    pier__stream_extension *extension = pier__extension_of(stream);
    for (pier__link *link; (link = pier__list_pop(&extension->attachments));) {
        pier__attachment *attachment = PIER__CONTAINER_OF(link, pier__attachment, link);
        attachment->free(attachment);
    }
    pier__pooled_free(extension);
}

void pier__attached_op_describe(const pier__op *op, pier__subject *subject)
{
    pier__attachment_describe(op->data, subject);
}
