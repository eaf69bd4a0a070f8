/* Reads. Only the first in the queue has a request out, and it completes only when that request is
 * back, so bytes that beat a cancel are delivered and never dropped.
 *
 * An operation's `data` is the caller's memory, the buffer or the parcel that a receive got, or the
 * rule of a frame. Its `size` is what it asks for and, once complete, what it got.
 *
 * A frame is always cut from the stream's stock. Other reads empty the stock before they go to the
 * back end.
 *
 * No read completes inside the call that starts it, since a deadline that has passed may follow. */
#include "stream/reader.h"

#include "loop/defer.h"
#include "loop/request.h"
#include "stream/read_ahead.h"
#include "stream/stack.h"
#include "stream/throttle.h"

#include <pier/local.h>

enum { MAX_READ_BYTES = 1024 * 1024 };

static void interrupt(pier_loop *loop, pier__op *op);

static void fill_read_result(const pier__op *op, pier_result *result)
{
    result->stream = pier__stream_of(op->handle);
    result->data = op->data;
    result->bytes = op->size;
}

static void fill_receive_result(const pier__op *op, pier_result *result)
{
    fill_read_result(op, result);
    result->buf = op->data;
    result->data = pier_buf_data(op->data);
}

static void release_receive(pier__op *op)
{
    pier_buf_release(op->data);
}

static void fill_message_result(const pier__op *op, pier_result *result)
{
    const pier__descriptor_message *message = op->data;
    fill_read_result(op, result);
    result->buf = message->buf;
    result->data = pier_buf_data(message->buf);
    result->natives = message->count ? message->natives : NULL;
    result->count = message->count;
}

static void release_message(pier__op *op)
{
    pier__descriptor_message *message = op->data;
    pier_buf_release(message->buf);
    pier__pooled_free(message);
}

static void release_framing(pier__op *op)
{
    pier__pooled_free(op->data);
}

/* A receive that takes descriptors too. It becomes one of the next type, or a plain receive. */
static const pier__op_type natives_type = {interrupt, pier__stream_fill_result, NULL};
static const pier__op_type message_type = {interrupt, fill_message_result, release_message};
static const pier__op_type read_type = {interrupt, fill_read_result, NULL};
static const pier__op_type exact_type = {interrupt, fill_read_result, NULL};
static const pier__op_type receive_type = {interrupt, fill_receive_result, release_receive};
static const pier__op_type discard_type = {interrupt, NULL, NULL};
/* Once it has its frame, it becomes a receive. */
static const pier__op_type frame_type = {interrupt, pier__stream_fill_result, release_framing};

static void finish(pier_stream *stream, pier__op *op, uint64_t got, pier_status status,
                   int32_t os_error)
{
    pier__list_remove(&stream->reads, &op->link);
    op->size = got;
    pier_loop *loop = stream->handle.loop;
    pier__op_complete(loop, op, status, os_error);

    pier__read_ahead *read_ahead = pier__read_ahead_of(stream);
    if (!read_ahead)
        return;
    pier__stream_close_skipped_natives(stream);
    if (pier__throttle_of(stream) && (got > 0 || status == PIER_OK))
        pier__throttle_note_input(pier__throttle_of(stream));
    /* Only from the callback of the last, or it might overtake another read. */
    if (read_ahead->last_read == loop->delivering && status == PIER_OK)
        pier__op_run_next(loop, op);
    read_ahead->last_read = pier__op_id(op);
}

static pier_status status_of_success(const pier__op *op)
{
    const pier__descriptor_message *message = op->type == &message_type ? op->data : NULL;
    return message && message->is_cut_short ? PIER_NO_DESCRIPTORS : PIER_OK;
}

static void on_complete(pier__request *request);
static void on_refilled(pier__request *request);

static void submit_read(pier_stream *stream, const pier__op *op, uint64_t got)
{
    pier__request *request = &stream->request;
    request->on_complete = on_complete;
    if (op->type == &receive_type || op->type == &discard_type) {
        request->kind = PIER__RECEIVE;
        request->size = op->type == &receive_type ? (uint32_t)op->size : PIER__BUF_MAX;
    } else if (op->type == &natives_type) {
        request->kind = PIER__RECEIVE_NATIVES;
        request->size = PIER__BUF_MAX;
    } else {
        request->kind = PIER__READ;
        request->data = (char *)op->data + got;
        request->size =
            op->size - got < MAX_READ_BYTES ? (uint32_t)(op->size - got) : MAX_READ_BYTES;
    }
    pier__stream_submit(stream, request);
}

/* Gives a read that has `got` bytes so far to the back end. */
static void continue_read(pier_stream *stream, pier__op *op, uint64_t got)
{
    if (stream->read_status == PIER_OK)
        submit_read(stream, op, got);
    else
        finish(stream, op, got, stream->read_status, 0);
}

static void finish_with_buffer(pier_stream *stream, pier__op *op, pier_buf *buf)
{
    pier__descriptor_message *message =
        op->type == &natives_type ? pier__stream_take_natives(stream) : NULL;
    pier__pooled_free(op->data); /* a frame's rule */
    op->type = message ? &message_type : &receive_type;
    op->data = message ? (void *)message : buf;
    if (message)
        message->buf = buf;
    finish(stream, op, pier_buf_size(buf), status_of_success(op), 0);
}

static void copy_buffered(pier_stream *stream, pier__input_buffer *buffer, pier__op *op)
{
    size_t got = pier__input_buffer_take(buffer, op->data, (size_t)op->size);
    if (op->type == &read_type || got == op->size)
        finish(stream, op, got, PIER_OK, 0);
    else if (pier__op_interrupted(op))
        finish(stream, op, got, PIER_CANCELLED, 0);
    else
        continue_read(stream, op, got);
}

/* Serves a read from the stock. PIER_INCOMPLETE: the stock needs more. PIER__AGAIN: it has no part
 * in this read. */
static pier_status read_buffered(pier_stream *stream, pier__read_ahead *read_ahead, pier__op *op)
{
    pier_buf *buf = NULL;
    pier_status status = read_ahead->skip(read_ahead);
    if (status == PIER_INCOMPLETE)
        return status;
    if (status == PIER_OK && op->type == &frame_type) {
        status =
            read_ahead->next_frame(read_ahead, &op->data, stream->read_status == PIER_END, &buf);
    } else if (status == PIER_OK) {
        if (pier__input_buffer_size(&read_ahead->buffer) == 0)
            return PIER__AGAIN;
        if (op->type == &read_type || op->type == &exact_type) {
            copy_buffered(stream, &read_ahead->buffer, op);
            return PIER_OK;
        }
        buf = pier__input_buffer_take_front(&read_ahead->buffer);
        status = buf ? PIER_OK : PIER_NO_MEMORY;
    }
    if (status == PIER_INCOMPLETE)
        return status;
    if (status == PIER_OK)
        finish_with_buffer(stream, op, buf);
    else
        finish(stream, op, 0, status, 0);
    return PIER_OK;
}

static void refill_read_ahead(pier_stream *stream, pier__read_ahead *read_ahead, pier__op *op)
{
    pier_status status = stream->read_status;
    if (status == PIER_OK && !pier__input_buffer_prepare(&read_ahead->buffer))
        status = PIER_NO_MEMORY;
    if (status != PIER_OK) {
        finish(stream, op, 0, status, 0);
        return;
    }
    stream->request.on_complete = on_refilled;
    stream->request.kind =
        pier__stream_passes_natives(stream) ? PIER__RECEIVE_NATIVES : PIER__RECEIVE;
    stream->request.size = PIER__BUF_MAX;
    pier__stream_submit(stream, &stream->request);
}

static void begin(pier_stream *stream, pier__op *op)
{
    if (op->type == &exact_type && op->size == 0) {
        finish(stream, op, 0, PIER_OK, 0);
        return;
    }
    pier__read_ahead *read_ahead = op->type == &discard_type ? NULL : pier__read_ahead_of(stream);
    pier_status status = read_ahead ? read_buffered(stream, read_ahead, op) : PIER__AGAIN;
    if (status == PIER__AGAIN)
        continue_read(stream, op, 0);
    else if (status == PIER_INCOMPLETE)
        refill_read_ahead(stream, read_ahead, op);
}

static void serve(pier_stream *stream)
{
    for (pier__op *op; !stream->request.in_flight && (op = pier__op_of(stream->reads.first));) {
        if (pier__op_interrupted(op))
            finish(stream, op, 0, PIER_CANCELLED, 0);
        else
            begin(stream, op);
    }
}

/* Returns how many bytes the operation has now. */
static uint64_t take_bytes(pier__op *op, const pier__request *request)
{
    if (request->kind == PIER__READ)
        return (uint64_t)((char *)request->data - (char *)op->data) + request->bytes;
    if (request->bytes == 0)
        return 0;
    if (op->type == &discard_type) {
        pier_buf_release(request->data);
        op->size += request->bytes;
        return 0;
    }
    if (op->type == &natives_type)
        op->type = &message_type;
    op->data = request->data;
    return request->bytes;
}

static pier_status take_status(pier_stream *stream, pier_status status)
{
    if (status == PIER_OK)
        return PIER_OK;
    if (stream->read_status == PIER_CLOSED)
        return PIER_CLOSED; /* it was severed, which is no end of the peer's */
    status = pier__stream_note_failure(stream, status);
    if (!pier__is_transient(status))
        stream->read_status = (int16_t)status;
    return status;
}

static bool is_throttled(pier_stream *stream, pier__request *request)
{
    return pier__throttle_of(stream) &&
           pier__throttle_holds_input(pier__throttle_of(stream), request);
}

static void on_refilled(pier__request *request)
{
    pier_stream *stream = PIER__CONTAINER_OF(request, pier_stream, request);
    if (is_throttled(stream, request))
        return;
    pier__read_ahead *read_ahead = pier__read_ahead_of(stream);
    pier__op *op = pier__op_of(stream->reads.first);
    pier__descriptor_message *message =
        request->kind == PIER__RECEIVE_NATIVES ? request->data : NULL;
    if (request->bytes > 0)
        pier__input_buffer_add(&read_ahead->buffer, message ? message->buf : request->data);
    if (request->bytes > 0 && message)
        pier__stream_keep_natives(stream, message);
    pier_status status = take_status(stream, request->status);
    int32_t os_error = request->os_error;

    /* Even for a read that is interrupted, since its frame may have come in time. */
    if (!pier__op_is_overdue(op) && read_buffered(stream, read_ahead, op) != PIER_OK &&
        status != PIER_OK)
        finish(stream, op, 0, status, os_error);
    serve(stream);
}

/* The `got` bytes of a read as a buffer, with a reference for the caller. NULL without memory. */
static pier_buf *input_of(const pier__op *op, uint64_t got)
{
    if (op->type == &message_type)
        return pier_buf_retain(((pier__descriptor_message *)op->data)->buf);
    if (op->type == &receive_type)
        return pier_buf_retain(op->data);
    return pier__buf_copy(op->handle->loop->buffers, op->data, (size_t)got);
}

/* Keeps the `got` bytes of an overdue read for the next. If that fails they stay its own. */
static bool put_back(pier_stream *stream, pier__op *op, uint64_t got)
{
    if (got == 0)
        return true;
    pier_buf *input = input_of(op, got);
    bool is_kept = input && pier__stream_put_back(stream, input);
    pier_buf_release(input);
    if (!is_kept || op->type == &read_type || op->type == &exact_type)
        return is_kept;
    if (op->type == &message_type)
        pier__stream_keep_natives(stream, op->data);
    pier_buf_release(input); /* the operation's own reference */
    op->type = &receive_type;
    op->data = NULL;
    return true;
}

static void on_complete(pier__request *request)
{
    pier_stream *stream = PIER__CONTAINER_OF(request, pier_stream, request);
    if (is_throttled(stream, request))
        return;
    pier__op *op = pier__op_of(stream->reads.first);
    uint64_t got = take_bytes(op, request);
    pier_status status = take_status(stream, request->status);

    if (pier__op_is_overdue(op) && put_back(stream, op, got))
        finish(stream, op, 0, PIER_CANCELLED, 0);
    else if (op->type == &exact_type ? got == op->size : got > 0)
        finish(stream, op, got, status_of_success(op), 0);
    else if (status != PIER_OK)
        finish(stream, op, got, status, request->os_error);
    else if (pier__op_interrupted(op))
        finish(stream, op, got, PIER_CANCELLED, 0);
    else
        submit_read(stream, op, got);
    serve(stream);
}

/* The request is not in use until the first read begins. */
static pier__deferred *deferral_of(pier_stream *stream)
{
    static_assert(sizeof(pier__deferred) <= sizeof stream->request.scratch, "it fits a request");
    return (pier__deferred *)stream->request.scratch;
}

static void on_deferred(pier__deferred *deferred)
{
    pier_stream *stream = PIER__CONTAINER_OF(deferred, pier_stream, request.scratch);
    stream->handle.is_start_deferred = false;
    serve(stream);
}

/* Returns whether the reads were deferred. */
static bool stop_deferring(pier_stream *stream)
{
    if (!stream->handle.is_start_deferred)
        return false;
    stream->handle.is_start_deferred = false;
    pier__defer_cancel(stream->handle.loop, deferral_of(stream));
    return true;
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    (void)loop;
    pier_stream *stream = pier__stream_of(op->handle);
    bool is_first = stream->reads.first == &op->link;
    if (!is_first || (stream->handle.is_start_deferred && pier__op_is_overdue(op))) {
        finish(stream, op, 0, PIER_CANCELLED, 0);
        if (pier__list_empty(&stream->reads))
            stop_deferring(stream);
        return;
    }
    if (stop_deferring(stream))
        begin(stream, op); /* input that has come beats a cancel */
    if (op->state == PIER__OP_COMPLETE) {
        serve(stream);
        return;
    }
    stream->request.is_input_unwanted = pier__op_is_overdue(op);
    pier__stream_cancel(stream, &stream->request);
}

void pier__reads_abort(pier_stream *stream)
{
    if (stop_deferring(stream))
        serve(stream);
    if (pier__list_empty(&stream->reads))
        return;
    pier__op_interrupt_queue(stream->handle.loop, &stream->reads, PIER_CLOSED);
    pier__stream_cancel(stream, &stream->request);
}

void pier__reads_add(pier_stream *stream, pier__op *op)
{
    bool is_first = pier__list_empty(&stream->reads);
    pier__list_push(&stream->reads, &op->link);
    if (!is_first)
        return;
    if (!pier__read_ahead_of(stream) && stream->read_status == PIER_OK && op->size > 0) {
        submit_read(stream, op, 0);
        return;
    }
    stream->handle.is_start_deferred = true;
    pier__defer(stream->handle.loop, deferral_of(stream), on_deferred);
}

pier_status pier__discard_new(pier_stream *stream, pier_cb *cb, void *user, pier__op **op)
{
    return pier__op_new_on(&stream->handle, &discard_type, cb, user, op);
}

static pier_op start(pier_stream *stream, const pier__op_type *type, void *into, size_t size,
                     pier_cb *cb, void *user)
{
    if (!stream || !cb)
        return PIER_INVALID;
    pier__op *op;
    pier_status status = pier__op_new_on(&stream->handle, type, cb, user, &op);
    if (status != PIER_OK)
        return status;
    op->data = into;
    op->size = size;
    pier__reads_add(stream, op);
    return pier__op_id(op);
}

pier_op pier_read(pier_stream *stream, void *into, size_t size, pier_cb *cb, void *user)
{
    return size && into ? start(stream, &read_type, into, size, cb, user) : PIER_INVALID;
}

pier_op pier_read_exactly(pier_stream *stream, void *into, size_t size, pier_cb *cb, void *user)
{
    return into || !size ? start(stream, &exact_type, into, size, cb, user) : PIER_INVALID;
}

pier_op pier_recv(pier_stream *stream, pier_cb *cb, void *user)
{
    return start(stream, &receive_type, NULL, PIER__BUF_MAX, cb, user);
}

pier_op pier__recv_bulk(pier_stream *stream, pier_cb *cb, void *user)
{
    return start(stream, &receive_type, NULL, PIER__BULK_MAX, cb, user);
}

pier_op pier__read_frame(pier_stream *stream, void *framing, pier_cb *cb, void *user)
{
    pier_op id = start(stream, &frame_type, framing, 0, cb, user);
    if (id < 0)
        pier__pooled_free(framing);
    return id;
}

pier_op pier_recv_natives(pier_stream *stream, pier_cb *cb, void *user)
{
    if (!stream || !cb)
        return PIER_INVALID;
    if (!pier__stream_passes_natives(stream))
        return PIER_UNSUPPORTED;
    return start(stream, &natives_type, NULL, PIER__BUF_MAX, cb, user);
}
