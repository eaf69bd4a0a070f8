/* Keeping input for a stream's next read: bytes that are put back, and descriptors. */
#include "stream/read_ahead.h"

#include "stream/stream.h"

/* The read-ahead of a stream that has not read a frame. */
typedef struct plain_stock {
    pier__stock stock;
    pier__fitting fitting;
} plain_stock;

static pier_status purge_nothing(pier__stock *stock)
{
    (void)stock;
    return PIER_OK;
}

static void free_stock(pier__fitting *fitting)
{
    plain_stock *self = PIER__OWNER(fitting, plain_stock, fitting);
    pier__backlog_take(&self->stock.backlog, NULL, SIZE_MAX);
    pier__give_back(self);
}

static pier__stock *add_stock(pier_stream *stream)
{
    pier__buffers *buffers = stream->handle.loop->buffers;
    plain_stock *made = pier__borrow(buffers, sizeof *made);
    if (!made)
        return NULL;
    *made = (plain_stock){{{buffers}, purge_nothing, .last_read = -1}, {.free = free_stock}};
    if (pier__fitting_attach(&made->fitting, stream) != PIER_OK) {
        pier__give_back(made);
        return NULL;
    }
    pier__stream_set_stock(stream, &made->stock);
    return &made->stock;
}

void pier__stream_set_stock(pier_stream *stream, pier__stock *stock)
{
    pier__stock *old = pier__stock_of(stream);
    pier__fittings_of(stream)->stock = stock;
    if (!old)
        return;
    assert(!old->cut);
    stock->backlog = old->backlog;
    plain_stock *replaced = PIER__OWNER(old, plain_stock, stock);
    pier__fitting_remove(&replaced->fitting);
    pier__give_back(replaced);
}

bool pier__stream_put_back(pier_stream *stream, pier_buf *input)
{
    pier__stock *stock = pier__stock_of(stream) ? pier__stock_of(stream) : add_stock(stream);
    if (!stock)
        return false;
    assert(pier__backlog_size(&stock->backlog) == 0);
    pier__backlog_add(&stock->backlog, pier_buf_retain(input));
    return true;
}

pier__parcel *pier__stream_take_natives(pier_stream *stream)
{
    pier__parcel *parcel = pier__fittings_of(stream)->natives;
    pier__fittings_of(stream)->natives = NULL;
    return parcel;
}

void pier__stream_close_natives(pier_stream *stream)
{
    pier__parcel *parcel = pier__stream_take_natives(stream);
    for (size_t i = 0; parcel && i < parcel->count; i++)
        stream->handle.loop->system->natives->close(parcel->natives[i]);
    pier__give_back(parcel);
}

void pier__stream_close_passed_natives(pier_stream *stream)
{
    const pier__fittings *fittings = pier__fittings_of(stream);
    if (fittings->natives && fittings->stock->backlog.position >= fittings->natives_end)
        pier__stream_close_natives(stream);
}

void pier__stream_keep_natives(pier_stream *stream, pier__parcel *parcel)
{
    if (parcel->count == 0 && !parcel->is_cut_short) {
        pier__give_back(parcel);
        return;
    }
    /* A frame has needed all the input of the earlier ones. Keeping them too would have no bound.
     */
    pier__stream_close_natives(stream);
    pier__fittings *fittings = pier__fittings_of(stream);
    const pier__backlog *backlog = &fittings->stock->backlog;
    fittings->natives = parcel;
    fittings->natives_end = backlog->position + pier__backlog_size(backlog);
}
