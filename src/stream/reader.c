/* The read queue of a stream. Only the first read in the queue has a request in flight. That read
 * completes only after its request has completed, so bytes that arrive before a cancellation takes
 * effect are delivered and never dropped.
 *
 * Depending on the type of the read, the operation's `data` is the caller's memory, the buffer or
 * descriptor message that was received, or the copy of a framing. The operation's `size` is the
 * number of bytes requested and, after completion, the number of bytes received.
 *
 * A frame is always extracted from the stream's read-ahead. Other reads consume the read-ahead
 * before they submit a request.
 *
 * No read completes inside its start function, because the caller may go on to set a deadline that
 * has already passed, and the read must then consume no input. */
#include "stream/reader.h"

#include "loop/defer.h"
#include "loop/request.h"
#include "stream/read_ahead.h"
#include "stream/stack.h"
#include "stream/throttle.h"

#include <pier/local.h>

/* The maximum size of one request that reads into the caller's memory. */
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

/* A receive that also accepts descriptors. When the operation has its input, its type changes to
 * `message_type` or `no_natives_type`. */
static const pier__op_type natives_type = {interrupt, pier__stream_fill_result, NULL,
                                           .borrows_nothing = true, .name = "recv_natives"};
static const pier__op_type message_type = {interrupt,
                                           fill_message_result,
                                           release_message,
                                           .releases_result = true,
                                           .borrows_nothing = true,
                                           .name = "recv_natives"};
static const pier__op_type read_type = {interrupt, fill_read_result, NULL, .name = "read"};
static const pier__op_type exact_type = {interrupt, fill_read_result, NULL, .name = "read_exactly"};
static const pier__op_type discard_type = {interrupt, NULL, NULL, .name = "discard"};
/* When a frame read has its frame, its type changes to `found_frame_type`. */
static const pier__op_type frame_type = {interrupt, pier__stream_fill_result, release_framing,
                                         .borrows_nothing = true, .name = "read_frame"};

/* The types whose result is one buffer. They differ only in the name that a listing shows. */
#define BUFFER_TYPE(kind)                                                                          \
    {                                                                                              \
        interrupt, fill_receive_result, release_receive, .releases_result = true,                  \
                                                         .borrows_nothing = true, .name = (kind)   \
    }
static const pier__op_type receive_type = BUFFER_TYPE("recv");
static const pier__op_type found_frame_type = BUFFER_TYPE("read_frame");
static const pier__op_type no_natives_type = BUFFER_TYPE("recv_natives");

/* While the queue is empty, the request is unused. The end of its scratch space then holds the id
 * of the read that left the queue last. */
static pier_op *last_read_of(pier_stream *stream)
{
    static_assert(sizeof(pier__deferred) <= 3 * sizeof(uint64_t), "deferral_of() leaves it free");
    return (pier_op *)&stream->request.scratch[3];
}

static void finish(pier_stream *stream, pier__op *op, uint64_t got, pier_status status,
                   int32_t os_error)
{
    pier__list_remove(&stream->reads, &op->link);
    if (pier__list_empty(&stream->reads))
        *last_read_of(stream) = pier__op_id(op);
    op->size = got;
    pier_loop *loop = stream->handle.loop;
    pier__op_complete(loop, op, status, os_error);

    pier__read_ahead *read_ahead = pier__read_ahead_of(stream);
    if (!read_ahead)
        return;
    pier__stream_close_skipped_natives(stream);
    if (pier__throttle_of(stream) && (got > 0 || status == PIER_OK))
        pier__throttle_note_input(pier__throttle_of(stream));
    /* Run this callback next only if the running callback is that of the stream's previous read.
     * Otherwise this read could overtake an earlier read. */
    if (read_ahead->last_read == loop->delivering && status == PIER_OK)
        pier__op_run_next(loop, op);
    read_ahead->last_read = pier__op_id(op);
}

static pier_status status_of_success(const pier__op *op)
{
    const pier__descriptor_message *message = op->type == &message_type ? op->data : NULL;
    return message && message->is_truncated ? PIER_NO_DESCRIPTORS : PIER_OK;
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
        request->size = (uint32_t)op->size;
    } else {
        request->kind = PIER__READ;
        request->data = (char *)op->data + got;
        request->size = (uint32_t)pier__min_u64(op->size - got, MAX_READ_BYTES);
    }
    pier__stream_submit(stream, request);
}

/* Submits a request for a read that has `got` bytes so far. If the read side has ended, completes
 * the read instead. */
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
    pier__pooled_free(op->data); /* the framing, if this is a frame read */
    if (op->type == &frame_type)
        op->type = &found_frame_type;
    else if (op->type == &natives_type)
        op->type = message ? &message_type : &no_natives_type;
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

/* Tries to satisfy a read from the read-ahead. Returns one of these statuses:
 * - PIER_OK: the read has completed, or has submitted a request for its remaining bytes.
 * - PIER_INCOMPLETE: the read-ahead needs more input.
 * - PIER__AGAIN: the read-ahead is empty, so the read must submit its own request. */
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
        buf = pier__input_buffer_take_front(
            &read_ahead->buffer, op->type == &natives_type ? (size_t)op->size : SIZE_MAX);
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

/* Begins the queued reads in order, until a request is in flight or the queue is empty. */
static void serve(pier_stream *stream)
{
    for (pier__op *op; !stream->request.in_flight && (op = pier__op_of(stream->reads.first));) {
        if (pier__op_interrupted(op))
            finish(stream, op, 0, PIER_CANCELLED, 0);
        else
            begin(stream, op);
    }
}

/* Moves the request's input to the operation. Returns the total number of bytes that the operation
 * has received, or 0 for a discarding read. */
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

/* Returns the status to report for a request's `status`. A status that is not transient also ends
 * the read side. */
static pier_status take_status(pier_stream *stream, pier_status status)
{
    if (status == PIER_OK)
        return PIER_OK;
    if (stream->read_status == PIER_CLOSED)
        return PIER_CLOSED; /* a forced close, which must not look like the peer's end of stream */
    status = pier__stream_note_failure(stream, status);
    if (!pier__is_transient(status))
        stream->read_status = (int16_t)status;
    return status;
}

/* Returns true if the throttle holds back the request's result. The throttle then completes the
 * request again later. */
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

    /* Even an interrupted read looks for its frame, because the frame may have arrived in time. */
    if (!pier__op_is_overdue(op) && read_buffered(stream, read_ahead, op) != PIER_OK &&
        status != PIER_OK)
        finish(stream, op, 0, status, os_error);
    serve(stream);
}

/* Returns the `got` bytes of a read as a buffer, which the caller must release. Returns NULL if
 * there is no memory. */
static pier_buf *input_of(const pier__op *op, uint64_t got)
{
    if (op->type == &message_type)
        return pier_buf_retain(((pier__descriptor_message *)op->data)->buf);
    if (op->type == &receive_type)
        return pier_buf_retain(op->data);
    return pier__buf_copy(op->handle->loop->buffers, op->data, (size_t)got);
}

/* Moves the `got` bytes of an overdue read to the read-ahead, for the next read. If there is no
 * memory, returns false, and the bytes stay with the overdue read. */
static bool put_back(pier_stream *stream, pier__op *op, uint64_t got)
{
    if (got == 0)
        return true;
    pier_buf *input = input_of(op, got);
    bool is_kept = input && pier__stream_put_back(stream, input);
    pier_buf_release(input);
    if (!is_kept || op->type == &read_type || op->type == &exact_type)
        return is_kept;
    if (op->type == &message_type) {
        pier__stream_keep_natives(stream, op->data);
        op->type = &no_natives_type;
    }
    pier_buf_release(input); /* the operation's own reference */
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

/* The request is unused until the first read begins, so its scratch space can hold the deferred
 * call. */
static pier__deferred *deferral_of(pier_stream *stream)
{
    return (pier__deferred *)stream->request.scratch;
}

static void on_deferred(pier__deferred *deferred)
{
    pier_stream *stream = PIER__CONTAINER_OF(deferred, pier_stream, request.scratch);
    stream->handle.is_start_deferred = false;
    serve(stream);
}

/* Cancels the deferred start of the reads. Returns whether their start was deferred. */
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
        begin(stream, op); /* input that has already arrived takes priority over the cancellation */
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
    /* The input of a blocking stream belongs to whoever reads its native handle next. */
    if (stream->handle.kind == PIER__KIND_BLOCKING)
        stream->request.is_input_unwanted = true;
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

bool pier__stream_is_being_read(const pier_stream *stream)
{
    for (pier__attachment *each = NULL; (each = pier__attachment_next(stream, each));) {
        if (each->does_io && pier__op_find(stream->handle.loop, pier__op_id(each->op)))
            return true;
    }
    return !pier__list_empty(&stream->reads);
}

bool pier__reads_await_callback(pier_stream *stream)
{
    assert(pier__list_empty(&stream->reads));
    return pier__op_look_up(stream->handle.loop, *last_read_of(stream)) != NULL;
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

pier_op pier__recv_natives(pier_stream *stream, size_t size, pier_cb *cb, void *user)
{
    return start(stream, &natives_type, NULL, size, cb, user);
}

pier_op pier_recv_natives(pier_stream *stream, pier_cb *cb, void *user)
{
    if (!stream || !cb)
        return PIER_INVALID;
    if (!pier__stream_passes_natives(stream))
        return pier__stream_natives_refusal(stream);
    return pier__recv_natives(stream, PIER__BUF_MAX, cb, user);
}
