/* Writes from memory, and gathering several queued writes into one vectored send.
 *
 * The bytes that a send does not accept must be gathered again for the next request. To limit that
 * repeated work, the number of bytes gathered (the window) adapts to the number that sends
 * accept. */
#include "base/memory.h"
#include "buf/bytebuf.h"
#include "buf/chain.h"
#include "stream/throttle.h"
#include "stream/writer.h"

#include <pier/local.h>

#include <string.h>

enum {
    /* Adjacent pieces of up to this many bytes are copied into one piece. The OS takes longer to
     * process such a piece than pier takes to copy it, and thousands of small writes then fit in
     * one system call. */
    SMALL_PIECE = 512,
    MAX_COPIED_BYTES = 48 * 1024,
    MIN_WINDOW = 16,
    WINDOW_GROWTH = 4,
};

/* A request that is being built. It is gathered twice: first with `pieces` NULL, to measure the
 * memory that it needs, and then into that memory. */
typedef struct batch {
    pier_bytes *pieces;
    char *copies;
    size_t count, copied, bytes;
    bool ends_in_copy;
} batch;

/* Adds as much of a piece as fits. Returns whether the request has room for more. */
static bool add_piece(batch *self, pier_bytes piece)
{
    piece.size = pier__min_size(piece.size, PIER__MAX_SEND_BYTES - self->bytes);
    bool copy = piece.size <= SMALL_PIECE && self->copied + piece.size <= MAX_COPIED_BYTES;
    bool joins = copy && self->ends_in_copy;

    if (self->pieces) {
        if (copy)
            piece.data = memcpy(self->copies + self->copied, piece.data, piece.size);
        if (joins)
            self->pieces[self->count - 1].size += piece.size;
        else
            self->pieces[self->count] = piece;
    }
    self->count += !joins;
    self->copied += copy ? piece.size : 0;
    self->bytes += piece.size;
    self->ends_in_copy = copy;
    return self->bytes < PIER__MAX_SEND_BYTES && self->count < PIER__MAX_REQUEST_PIECES;
}

/* Gathers writes, starting with `op`, until the window is full or a write cannot be gathered. */
static void gather(pier__writer *writer, pier__op *op, batch *self)
{
    size_t empty_writes = 0; /* each counts as one byte of the window */
    for (uint64_t sent = writer->sent; op && pier__write_type_of(op)->pieces; sent = 0) {
        pier_bytes room;
        pier__piece_range rest = pier__write_type_of(op)->pieces(op, sent, &room);
        writer->last_in_request = op;
        if (rest.count == 0 && self->bytes + ++empty_writes >= writer->window)
            return;
        for (size_t i = 0; i < rest.count; i++) {
            if (!add_piece(self, rest.items[i]) || self->bytes + empty_writes >= writer->window)
                return;
        }
        op = pier__write_after(writer, op);
    }
}

static bool send_gathered(pier__writer *writer, pier__op *first)
{
    batch measure = {0};
    gather(writer, first, &measure);
    size_t array_size = measure.count * sizeof(pier_bytes);
    if (measure.count > 0)
        writer->staging =
            pier__pooled_alloc(writer->stream->handle.loop->buffers, array_size + measure.copied);
    if (!writer->staging) {
        writer->last_in_request = first;
        return false;
    }
    batch filled = {.pieces = writer->staging, .copies = (char *)writer->staging + array_size};
    gather(writer, first, &filled);
    writer->gathered = filled.bytes;
    pier__writer_send(writer, filled.pieces, filled.count);
    return true;
}

/* The window shrinks by at most half each time, so that one short send does not slow down a fast
 * connection. */
void pier__gathered_send_end(pier__writer *writer)
{
    pier__pooled_free(writer->staging);
    writer->staging = NULL;
    size_t taken = writer->request.bytes;
    size_t half = pier__min_size(writer->window, writer->gathered) / 2;
    size_t window = taken == writer->gathered ? WINDOW_GROWTH * writer->window
                    : 2 * taken > half        ? 2 * taken
                                              : half;
    writer->window =
        window < MIN_WINDOW ? MIN_WINDOW : pier__min_size(window, PIER__MAX_SEND_BYTES);
}

static void attempt(pier__writer *writer, pier__op *first)
{
    pier_bytes room;
    pier__piece_range rest = pier__write_type_of(first)->pieces(first, writer->sent, &room);
    if (rest.count == 0) {
        pier__writer_advance(writer, 0, PIER_OK, 0);
        return;
    }
    if ((rest.count > 1 || pier__write_after(writer, first)) && send_gathered(writer, first))
        return;

    /* Sending a single piece allocates nothing, so writes continue even when memory has run out. */
    writer->piece = rest.items[0];
    writer->piece.size = pier__min_size(writer->piece.size, PIER__MAX_SEND_BYTES);
    pier__writer_send(writer, &writer->piece, 1);
}

static pier__piece_range borrowed_pieces(const pier__op *op, uint64_t sent, pier_bytes *room)
{
    return pier__piece_from(op->source, op->size, sent, room);
}

static pier__piece_range buffer_pieces(const pier__op *op, uint64_t sent, pier_bytes *room)
{
    return pier__piece_from(pier_buf_data(op->data), op->size, sent, room);
}

static pier__piece_range vector_pieces(const pier__op *op, uint64_t sent, pier_bytes *room)
{
    (void)room;
    return pier__pieces_from(op->data, sent);
}

/* A write of spans is a vectored write with an array of buffers after its array of pieces. */
static pier_buf **buffers_of(pier__pieces *pieces)
{
    return (void *)(pieces->items + pieces->count);
}

static void release_spans(pier__op *op)
{
    pier__pieces *pieces = op->data;
    for (size_t i = 0; i < pieces->count; i++)
        pier_buf_release(buffers_of(pieces)[i]);
}

static void release_buffer(pier__op *op)
{
    pier_buf_release(op->data);
}

static const pier__write_type borrowed_type = {
    .op = {pier__write_interrupt, pier__write_fill_result, NULL, .name = "write"},
    .attempt = attempt,
    .is_memory = true,
    .pieces = borrowed_pieces,
};
static const pier__write_type buffer_type = {
    .op = {pier__write_interrupt, pier__write_fill_result, release_buffer, .name = "write"},
    .attempt = attempt,
    .is_memory = true,
    .pieces = buffer_pieces,
};
static const pier__write_type vector_type = {
    .op = {pier__write_interrupt, pier__write_fill_result, NULL, sizeof(pier__pieces),
           .name = "write"},
    .attempt = attempt,
    .is_memory = true,
    .pieces = vector_pieces,
};
static const pier__write_type spans_type = {
    .op = {pier__write_interrupt, pier__write_fill_result, release_spans, sizeof(pier__pieces),
           .name = "write"},
    .attempt = attempt,
    .is_memory = true,
    .pieces = vector_pieces,
};

pier_op pier_write(pier_stream *stream, const void *data, size_t size, pier_cb *cb, void *user)
{
    if (!stream || (size && !data))
        return PIER_INVALID;
    pier__op *op;
    pier_status status = pier__write_new(stream, &borrowed_type, size, 0, cb, user, &op);
    if (status != PIER_OK)
        return status;
    op->source = data;
    return pier__write_add(stream, op);
}

pier_op pier_writev(pier_stream *stream, const pier_bytes *pieces, size_t count, pier_cb *cb,
                    void *user)
{
    uint64_t size;
    pier__op *op;
    pier_status status = stream ? pier__pieces_measure(pieces, count, &size) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__write_new(stream, &vector_type, size, count * sizeof *pieces, cb, user, &op);
    if (status != PIER_OK)
        return status;
    pier__pieces_copy(op->data, pieces, count);
    return pier__write_add(stream, op);
}

pier_op pier_write_copy(pier_stream *stream, const void *data, size_t size, pier_cb *cb, void *user)
{
    if (!stream || (size && !data))
        return PIER_INVALID;
    pier__op *op;
    pier_status status = pier__write_new(stream, &buffer_type, size, 0, cb, user, &op);
    if (status != PIER_OK)
        return status;
    op->data = pier__buf_copy(stream->handle.loop->buffers, data, size);
    return op->data ? pier__write_add(stream, op)
                    : pier__op_refuse(stream->handle.loop, op, PIER_NO_MEMORY);
}

pier_op pier_write_buf(pier_stream *stream, pier_buf *buf, pier_cb *cb, void *user)
{
    if (!stream || !buf)
        return PIER_INVALID;
    pier__op *op;
    pier_status status =
        pier__write_new(stream, &buffer_type, pier_buf_size(buf), 0, cb, user, &op);
    if (status != PIER_OK)
        return status;
    op->data = pier_buf_retain(buf);
    return pier__write_add(stream, op);
}

pier_op pier__write_spans(pier_stream *stream, const pier__span *spans, size_t count, pier_cb *cb,
                          void *user)
{
    uint64_t size = 0;
    size_t filled = 0;
    for (size_t i = 0; i < count; i++) {
        size += spans[i].size;
        filled += spans[i].size > 0;
    }
    pier__op *op;
    pier_status status = pier__write_new(
        stream, &spans_type, size, count * (sizeof(pier_bytes) + sizeof(void *)), cb, user, &op);
    if (status != PIER_OK)
        return status;
    pier__pieces *pieces = op->data;
    *pieces = (pier__pieces){.count = filled};
    for (size_t i = 0, next = 0; i < count; i++) {
        if (spans[i].size == 0)
            continue;
        buffers_of(pieces)[next] = pier_buf_retain(spans[i].buf);
        pieces->items[next++] = (pier_bytes){spans[i].data, spans[i].size};
    }
    return pier__write_add(stream, op);
}

pier_op pier_write_chain(pier_stream *stream, const pier_chain *chain, pier_cb *cb, void *user)
{
    if (!stream || !chain)
        return PIER_INVALID;
    size_t count;
    const pier__span *spans = pier__chain_spans(chain, &count);
    return pier__write_spans(stream, spans, count, cb, user);
}

pier_op pier_write_bytebuf(pier_stream *stream, pier_bytebuf *bytebuf, pier_cb *cb, void *user)
{
    pier_buf *all;
    pier_status status = pier__bytebuf_slice(bytebuf, pier_bytebuf_size(bytebuf), &all);
    pier_op write = status == PIER_OK ? pier_write_buf(stream, all, cb, user) : status;
    pier_buf_release(all);
    if (write > 0)
        pier_bytebuf_clear(bytebuf);
    return write;
}

/* The descriptors are sent with the write's first byte, so a descriptor message is never gathered
 * with other writes. */
static void attempt_message(pier__writer *writer, pier__op *op)
{
    pier__descriptor_message *message = op->data;
    pier__piece_from(message->piece.data, op->size, writer->sent, &writer->piece);
    writer->piece.size = pier__min_size(writer->piece.size, PIER__MAX_SEND_BYTES);
    if (writer->sent > 0 || message->count == 0) {
        pier__writer_send(writer, &writer->piece, 1);
        return;
    }
    message->piece = writer->piece;
    writer->request.kind = PIER__SEND_NATIVES;
    writer->request.data = message;
    writer->stream->handle.loop->sends++;
    pier__stream_submit(writer->stream, &writer->request);
}

static const pier__write_type message_type = {
    .op = {pier__write_interrupt, pier__write_fill_result, NULL, sizeof(pier__descriptor_message),
           .name = "write_natives"},
    .attempt = attempt_message,
    .is_memory = true,
};

pier_op pier_write_natives(pier_stream *stream, const void *data, size_t size,
                           const pier_native *natives, size_t count, pier_cb *cb, void *user)
{
    if (!stream || !data || !size || (count && !natives))
        return PIER_INVALID;
    if (!pier__stream_passes_natives(stream))
        return pier__stream_natives_refusal(stream);
    if (count > PIER_MAX_NATIVES)
        return PIER_LIMIT;
    pier__op *op;
    pier_status status =
        pier__write_new(stream, &message_type, size, count * sizeof *natives, cb, user, &op);
    if (status != PIER_OK)
        return status;
    pier__descriptor_message *message = op->data;
    *message = (pier__descriptor_message){.piece = {data, size}, .count = count};
    if (count)
        memcpy(message->natives, natives, count * sizeof *natives);
    return pier__write_add(stream, op);
}
