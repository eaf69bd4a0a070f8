/* Putting input back into a stream, for its next read. */
#include "core/read_ahead.h"

#include "core/stream.h"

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
    if (pier__fitting_add(&made->fitting, stream) != PIER_OK) {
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
    if (stream->handle.closing)
        return true; /* there is no next read */
    pier__stock *stock = pier__stock_of(stream) ? pier__stock_of(stream) : add_stock(stream);
    if (!stock)
        return false;
    assert(pier__backlog_size(&stock->backlog) == 0);
    pier__backlog_add(&stock->backlog, pier_buf_retain(input));
    return true;
}
