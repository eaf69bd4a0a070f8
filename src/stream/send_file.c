/* pier_send_file(): a file range in a stream's write queue. By default, each part of the range is
 * read into a pooled buffer and sent from there. The OS sends the range directly (sendfile,
 * TransmitFile) only if the application has promised not to change the file, because the socket
 * then refers to the file's pages until the peer has received them. */
#include "base/memory.h"
#include "fs/file.h"
#include "loop/request.h"
#include "stream/throttle.h"
#include "stream/writer.h"

enum {
    MAX_DIRECT_ATTEMPT = 2 * 1024 * 1024,
    SHORT_RANGE = 1024 * 1024, /* a socket's buffer soon accepts all of such a range */
    FEW_BUFFER_BYTES = 3 * PIER__BULK_MAX,
};

typedef struct send_file_state {
    pier__work work;
    pier_stream *stream;
    pier_file *file; /* retained */
    uint64_t offset;
    bool direct;

    pier_op barrier; /* waits for the file's earlier changes; 0 if there is no wait */
    bool waits_for_barrier;
    bool is_aborted; /* one of the file's earlier changes failed */

    pier_buf *buf; /* holds the bytes of the range from `buf_start` up to `buf_end` */
    uint64_t buf_start, buf_end;
    pier_bytes space;
} send_file_state;

static void on_complete(pier__request *request)
{
    send_file_state *self = PIER__CONTAINER_OF(request, send_file_state, work.call.request);
    pier__writer *writer = self->stream->writer;
    if (request->kind == PIER__FILE_READ) {
        self->buf_end += request->bytes;
        pier__writer_advance(writer, 0, request->status, request->os_error);
    } else if (request->status == PIER_UNSUPPORTED) {
        self->direct = false;
        pier__writer_advance(writer, 0, PIER_OK, 0);
    } else if (request->status == PIER_IO_ERROR) { /* the only error that is certainly the file's */
        pier__writer_advance(writer, request->bytes, request->status, request->os_error);
    } else {
        pier__writer_finish_request(writer, request);
    }
}

/* If the writer is waiting for the barrier, completes an empty read so that the writer
 * continues. */
static void stop_waiting(pier_loop *loop, send_file_state *self)
{
    if (!self->waits_for_barrier)
        return;
    self->waits_for_barrier = false;
    self->work.call.request.kind = PIER__FILE_READ;
    pier__request_begin(&self->work.call.request);
    pier__request_complete(loop, &self->work.call.request);
}

static void on_barrier(void *user, const pier_result *result)
{
    send_file_state *self = user;
    self->barrier = 0;
    self->is_aborted = result->status != PIER_OK;
    stop_waiting(result->loop, self);
}

static void submit(send_file_state *self, pier__request_kind kind, pier__endpoint *endpoint,
                   uint32_t size)
{
    self->work.call.endpoint = endpoint;
    self->work.call.request.kind = (uint8_t)kind;
    self->work.call.request.size = size;
    self->work.call.offset = self->offset + self->stream->writer->sent;
    pier__work_submit(self->stream->handle.loop, &self->work);
}

/* Large parts need fewer system calls and fewer round trips to the thread pool. They are used only
 * while few of the loop's buffers are in use, so that the buffer cache can supply them and slow
 * peers cannot tie up many of them. For a long range, they are used only after SHORT_RANGE bytes
 * have been sent, which shows that the peer is reading. */
static size_t size_of_next_part(const send_file_state *self, uint64_t sent, uint64_t rest)
{
    size_t most = self->buf ? pier_buf_size(self->buf) : PIER__BUF_MAX;
    if (rest > most && most < PIER__BULK_MAX && self->stream->handle.kind == PIER__KIND_TCP &&
        (sent + rest <= SHORT_RANGE || sent >= SHORT_RANGE)) {
        pier_loop_stats stats;
        pier__buffers_report(self->stream->handle.loop->buffers, &stats);
        most = stats.buffer_bytes <= FEW_BUFFER_BYTES ? PIER__BULK_MAX : most;
    }
    return rest < most ? (size_t)rest : most;
}

static void fill_buffer(send_file_state *self, pier__writer *writer, uint64_t rest)
{
    size_t size = size_of_next_part(self, writer->sent, rest);
    if (!self->buf || size > pier_buf_size(self->buf)) {
        pier_buf_release(self->buf);
        self->buf = pier_buf_new(self->stream->handle.loop, size);
    }
    if (!self->buf) {
        pier__writer_advance(writer, 0, PIER_NO_MEMORY, 0);
        return;
    }
    self->buf_start = self->buf_end = writer->sent;
    self->space = (pier_bytes){pier_buf_data(self->buf), size};
    self->work.call.request.data = &self->space;
    submit(self, PIER__FILE_READ, &self->file->endpoint, 1);
}

static void attempt(pier__writer *writer, pier__op *op)
{
    send_file_state *self = op->data;
    uint64_t rest = op->size - writer->sent;
    size_t step = pier__min_size(pier__throttle_max_send_file(self->stream), MAX_DIRECT_ATTEMPT);
    self->direct &= step > 0;
    if (rest == 0) {
        pier__writer_advance(writer, 0, PIER_OK, 0);
    } else if (self->barrier) {
        self->waits_for_barrier = true;
    } else if (self->is_aborted) {
        pier__writer_advance(writer, 0, PIER_ABORTED, 0);
    } else if (self->direct) {
        self->stream->handle.loop->sends++;
        submit(self, PIER__SEND_FILE, &self->stream->endpoint, (uint32_t)pier__min_u64(rest, step));
    } else if (writer->sent < self->buf_end) {
        pier__piece_from(pier_buf_data(self->buf), self->buf_end - self->buf_start,
                         writer->sent - self->buf_start, &writer->piece);
        pier__writer_send(writer, &writer->piece, 1);
    } else {
        fill_buffer(self, writer, rest);
    }
}

static void cancel(pier_loop *loop, pier__op *op)
{
    send_file_state *self = op->data;
    if (self->work.call.endpoint) /* NULL until the first request after the barrier */
        pier__work_cancel(loop, &self->work);
    stop_waiting(loop, self);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const send_file_state *self = op->data;
    pier__write_fill_result(op, result);
    result->file = self->file;
}

static void release(pier__op *op)
{
    send_file_state *self = op->data;
    pier__op_detach(self->file->handle.loop, self->barrier);
    pier__handle_release(&self->file->handle);
    pier_buf_release(self->buf);
}

static const pier__write_type send_file_type = {
    .op = {pier__write_interrupt, fill_result, release, sizeof(send_file_state),
           .name = "send_file"},
    .attempt = attempt,
    .cancel = cancel,
};

static bool sends_directly(const pier_stream *stream, const pier_file *file, uint64_t size)
{
    const pier_loop *loop = stream->handle.loop;
    if (stream->handle.kind != PIER__KIND_TCP)
        return false;
    if (loop->send_file != PIER_SEND_FILE_AUTO)
        return loop->send_file == PIER_SEND_FILE_DIRECT;
    /* A range that fits in one buffer is faster to copy, because a read from the OS's cache needs
     * no thread. */
    return (file->flags & PIER_FILE_UNCHANGING) && loop->backend->prefers_send_file &&
           size > PIER__BUF_MAX;
}

pier_op pier_send_file(pier_stream *stream, pier_file *file, uint64_t offset, uint64_t size,
                       pier_cb *cb, void *user)
{
    if (!stream || !file || file->handle.loop != stream->handle.loop ||
        !(file->flags & PIER_FILE_READ) || (file->flags & PIER_FILE_DIRECT))
        return PIER_INVALID;
    if (file->handle.closing)
        return PIER_CLOSED;
    if (!pier__range_fits(offset, size))
        return PIER_LIMIT;

    pier_loop *loop = stream->handle.loop;
    pier__op *op;
    pier_status status = pier__write_new(stream, &send_file_type, size, 0, cb, user, &op);
    if (status != PIER_OK)
        return status;

    send_file_state *self = op->data;
    *self = (send_file_state){.stream = stream,
                              .file = file,
                              .offset = offset,
                              .direct = sends_directly(stream, file, size)};
    pier__work_init(&self->work, NULL, on_complete);
    self->work.call.file = &file->endpoint;
    pier__handle_retain(&file->handle);
    self->barrier = pier__op_make_inner(loop, pier__file_barrier(file, on_barrier, self));
    return self->barrier < 0 ? pier__op_refuse(loop, op, (pier_status)self->barrier)
                             : pier__write_add(stream, op);
}
