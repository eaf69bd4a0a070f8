/* Tying things to a stream. */
#include "base/memory.h"
#include "stream/read_ahead.h"
#include "stream/stream.h"

#include <string.h>

pier_status pier__transport_fill(pier_loop *loop, pier__request *read, pier__span *input)
{
    size_t size = pier__min_size(input->size, read->size);
    if (read->kind == PIER__READ)
        memcpy(read->data, input->data, size);
    else if (size == pier_buf_size(input->buf))
        read->data = pier_buf_retain(input->buf);
    else
        read->data = pier__span_slice(loop->buffers, input, 0, size);
    if (!read->data)
        return PIER_NO_MEMORY;
    pier__span_skip(input, size);
    read->bytes = (uint32_t)size;
    return PIER_OK;
}

static bool ensure_extension(pier_stream *stream)
{
    if (stream->handle.is_extended)
        return true;
    pier__stream_extension *made = pier__pooled_alloc(stream->handle.loop->buffers, sizeof *made);
    if (!made)
        return false;
    *made = (pier__stream_extension){*stream->handle.type};
    stream->handle.own_type = &made->type;
    stream->handle.is_extended = true;
    return true;
}

pier_status pier__attachment_add(pier__attachment *attachment, pier_stream *stream)
{
    if (stream->handle.closing || stream->handle.covered)
        return pier__handle_refusal(&stream->handle);
    return pier__attachment_add_unchecked(attachment, stream);
}

pier_status pier__attachment_add_unchecked(pier__attachment *attachment, pier_stream *stream)
{
    if (!ensure_extension(stream))
        return PIER_NO_MEMORY;
    attachment->stream = stream;
    pier__list_push(&pier__extension_of(stream)->all, &attachment->link);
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
    pier__list_remove(&pier__extension_of(stream)->all, &attachment->link);
    if (attachment->op)
        pier__handle_release(&stream->handle);
}

pier__attachment *pier__attachment_next(const pier_stream *stream, const pier__attachment *last)
{
    if (!stream->handle.is_extended)
        return NULL;
    const pier__list *all = &pier__extension_of(stream)->all;
    pier__link *link = last ? pier__list_next(all, &last->link) : all->first;
    return link ? PIER__CONTAINER_OF(link, pier__attachment, link) : NULL;
}

pier_status pier__attached_op_new(pier_stream *stream, const pier__op_type *type, size_t size,
                                  pier_cb *cb, void *user, pier__op **op)
{
    pier_loop *loop = stream->handle.loop;
    pier_status status = pier__op_new_on(&stream->handle, type, cb, user, op);
    if (status == PIER_OK)
        status = pier__op_borrow(loop, *op, size);
    if (status != PIER_OK)
        return status;
    pier__attachment *attachment = (*op)->data;
    *attachment = (pier__attachment){.op = *op};
    status = pier__attachment_add(attachment, stream);
    if (status != PIER_OK) {
        pier__pooled_free(attachment);
        pier__op_abandon(loop, *op);
    }
    return status;
}

void pier__attached_op_release(pier__op *op)
{
    pier__attachment_remove(op->data);
    pier__pooled_free(op->data);
}

pier_status pier__stream_cover(pier_stream *stream, pier_stream *above)
{
    if (!ensure_extension(stream))
        return PIER_NO_MEMORY;
    pier__extension_of(stream)->above = above;
    pier__handle_unregister(&stream->handle);
    stream->handle.covered = true;
    return PIER_OK;
}

pier_time pier__layer_grace_period(const pier_stream *covered)
{
    const pier__stream_extension *extension = pier__extension_of(covered);
    return extension->owes_write && !extension->is_flush_over ? 5 * PIER_SECOND
                                                              : 10 * PIER_MILLISECOND;
}

void pier__stream_uncover(pier_stream *stream)
{
    pier__extension_of(stream)->above = NULL;
    stream->handle.covered = false;
    pier__handle_open(&stream->handle);
}

void pier__attachments_abort(pier_stream *stream)
{
    for (pier__attachment *each = NULL; (each = pier__attachment_next(stream, each));) {
        if (each->op)
            pier__op_interrupt(stream->handle.loop, each->op, PIER_CLOSED);
    }
}

void pier__attachments_end_ownership(pier_stream *stream)
{
    for (pier__attachment *each = pier__attachment_next(stream, NULL), *next; each; each = next) {
        next = pier__attachment_next(stream, each);
        if (each->is_owners) {
            pier__attachment_remove(each);
            each->free(each);
        }
    }
}

void pier__extension_free(pier_stream *stream)
{
    if (!stream->handle.is_extended)
        return;
    pier__stream_extension *extension = pier__extension_of(stream);
    pier__stream_close_natives(stream);
    for (pier__link *link; (link = pier__list_pop(&extension->all));) {
        pier__attachment *attachment = PIER__CONTAINER_OF(link, pier__attachment, link);
        attachment->free(attachment);
    }
    pier__pooled_free(extension);
}
