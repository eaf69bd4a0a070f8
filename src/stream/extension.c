/* Tying things to a stream. */
#include "base/memory.h"
#include "stream/read_ahead.h"
#include "stream/stream.h"

#include <string.h>

pier_status pier__carrier_fill(pier_loop *loop, pier__request *read, pier__span *input)
{
    size_t size = pier__at_most(input->size, read->size);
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

static bool ensure_fittings(pier_stream *stream)
{
    if (stream->handle.fitted)
        return true;
    pier__fittings *made = pier__borrow(stream->handle.loop->buffers, sizeof *made);
    if (!made)
        return false;
    *made = (pier__fittings){*stream->handle.type};
    stream->handle.own_type = &made->type;
    stream->handle.fitted = true;
    return true;
}

pier_status pier__fitting_add(pier__fitting *fitting, pier_stream *stream)
{
    if (stream->handle.closing || stream->handle.covered)
        return pier__handle_refusal(&stream->handle);
    return pier__fitting_attach(fitting, stream);
}

pier_status pier__fitting_attach(pier__fitting *fitting, pier_stream *stream)
{
    if (!ensure_fittings(stream))
        return PIER_NO_MEMORY;
    fitting->stream = stream;
    pier__list_push(&pier__fittings_of(stream)->all, &fitting->link);
    if (fitting->op)
        pier__handle_pin(&stream->handle);
    return PIER_OK;
}

void pier__fitting_remove(pier__fitting *fitting)
{
    pier_stream *stream = fitting->stream;
    if (!stream)
        return;
    fitting->stream = NULL;
    pier__list_remove(&pier__fittings_of(stream)->all, &fitting->link);
    if (fitting->op)
        pier__handle_unpin(&stream->handle);
}

pier__fitting *pier__fitting_next(const pier_stream *stream, const pier__fitting *last)
{
    if (!stream->handle.fitted)
        return NULL;
    const pier__list *all = &pier__fittings_of(stream)->all;
    pier__link *link = last ? pier__list_next(all, &last->link) : all->first;
    return link ? PIER__OWNER(link, pier__fitting, link) : NULL;
}

pier_status pier__fitted_op_new(pier_stream *stream, const pier__op_type *type, size_t size,
                                pier_cb *cb, void *user, pier__op **op)
{
    pier_loop *loop = stream->handle.loop;
    pier_status status = pier__op_new_on(&stream->handle, type, cb, user, op);
    if (status == PIER_OK)
        status = pier__op_borrow(loop, *op, size);
    if (status != PIER_OK)
        return status;
    pier__fitting *fitting = (*op)->data;
    *fitting = (pier__fitting){.op = *op};
    status = pier__fitting_add(fitting, stream);
    if (status != PIER_OK) {
        pier__give_back(fitting);
        pier__op_abandon(loop, *op);
    }
    return status;
}

void pier__fitted_op_release(pier__op *op)
{
    pier__fitting_remove(op->data);
    pier__give_back(op->data);
}

pier_status pier__stream_cover(pier_stream *stream, pier_stream *above)
{
    if (!ensure_fittings(stream))
        return PIER_NO_MEMORY;
    pier__fittings_of(stream)->above = above;
    pier__handle_disown(&stream->handle);
    stream->handle.covered = true;
    return PIER_OK;
}

pier_time pier__last_chance(const pier_stream *covered)
{
    const pier__fittings *fittings = pier__fittings_of(covered);
    return fittings->owes_write && !fittings->is_flush_over ? 5 * PIER_SECOND
                                                            : 10 * PIER_MILLISECOND;
}

void pier__stream_uncover(pier_stream *stream)
{
    pier__fittings_of(stream)->above = NULL;
    stream->handle.covered = false;
    pier__handle_open(&stream->handle);
}

void pier__fittings_abort(pier_stream *stream)
{
    for (pier__fitting *each = NULL; (each = pier__fitting_next(stream, each));) {
        if (each->op)
            pier__op_interrupt(stream->handle.loop, each->op, PIER_CLOSED);
    }
}

void pier__fittings_disown(pier_stream *stream)
{
    for (pier__fitting *each = pier__fitting_next(stream, NULL), *next; each; each = next) {
        next = pier__fitting_next(stream, each);
        if (each->is_owners) {
            pier__fitting_remove(each);
            each->free(each);
        }
    }
}

void pier__fittings_free(pier_stream *stream)
{
    if (!stream->handle.fitted)
        return;
    pier__fittings *fittings = pier__fittings_of(stream);
    pier__stream_close_natives(stream);
    for (pier__link *link; (link = pier__list_pop(&fittings->all));) {
        pier__fitting *fitting = PIER__OWNER(link, pier__fitting, link);
        fitting->free(fitting);
    }
    pier__give_back(fittings);
}
