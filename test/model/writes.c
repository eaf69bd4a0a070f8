/* Writes of every kind, shutdowns and drains. Writes must be whole and in order, with no gap.
 *
 * A write's `subject` is the previous write, and its `offset` is its total number of bytes. */
#include "streams.h"

#include <stdlib.h>

enum { MAX_WRITE = 400000, MAX_LOG = 1500000, FRAME_HEAD = 3 };

static void append_to_log(end *self, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    if (self->log_size + size > self->log_capacity) {
        self->log_capacity = 2 * (self->log_size + size);
        uint8_t *larger = realloc(self->write_log, self->log_capacity);
        if (!larger)
            abort();
        self->write_log = larger;
    }
    memcpy(self->write_log + self->log_size, bytes, size);
    self->log_size += size;
}

bool allows_write_failure(const end *self, pier_status status)
{
    if (status == PIER_RESET)
        return may_see_reset(self);
    return status == PIER_ABORTED && self->first_failure;
}

static bool write_allows(const operation *op, pier_status status)
{
    return allows_write_failure((const end *)op->on, status);
}

static bool send_file_allows(const operation *op, pier_status status)
{
    return write_allows(op, status) || is_disk_fault(status) ||
           (status == PIER_END && op->size < op->offset);
}

static void check_write(operation *op, const pier_result *result)
{
    end *self = (end *)op->on;
    const operation *ahead = op->subject;
    REQUIRE(result->stream == self->stream, "a result names its stream");
    REQUIRE(result->status == PIER_OK ? result->bytes == op->offset : result->bytes <= op->offset,
            "a write that succeeds is whole");

    bool is_behind_failure = self->first_failure && self->first_failure->number < op->number;
    if (result->status == PIER_OK || result->bytes > 0) {
        REQUIRE(!is_overtaking(op, OUTPUT), "writes leave in order");
        REQUIRE(!is_behind_failure, "nothing leaves after a write that failed");
    } else if (result->status != PIER_CANCELLED && result->status != PIER_TIMED_OUT) {
        REQUIRE(!ahead || ahead->state == DONE, "writes fail in order");
    }
    check_failure(self, op, result);
    self->taken += (size_t)result->bytes;
    if (result->status != PIER_OK && !is_behind_failure)
        self->first_failure = op;
}

static const operation_type write_type = {"write", check_write, write_allows, OUTPUT};
static const operation_type shutdown_type = {"shutdown", check_write, write_allows, OUTPUT};
static const operation_type send_file_type = {"send file", check_write, send_file_allows, OUTPUT};

/* Returns an upper bound on the bytes that the stream has queued. */
static uint64_t most_queued(const end *self)
{
    uint64_t bytes = 0;
    for (const operation *op = self->last_write; op; op = op->subject)
        bytes += op->state == PENDING ? op->offset : 0;
    return bytes;
}

static pier_status allowed_refusal_of(const end *self, pier_op id)
{
    if (id == PIER_QUEUE_FULL && self->has_cap && first_pending(&self->handle, OUTPUT))
        return PIER_QUEUE_FULL;
    return self->has_shut_down ? PIER_CLOSED : PIER_OK;
}

static bool queue(end *self, operation *op, pier_op id, pier_status allowed_refusal)
{
    if (!started(op, id, allowed_refusal))
        return false;
    op->subject = self->last_write;
    self->last_write = op;
    REQUIRE(pier_stream_queued(self->stream) <= most_queued(self),
            "only what is pending is queued");
    return true;
}

/* Bytes that are written after a shutdown are not logged, so a read fails its check if they ever
 * arrive. */
static void queue_bytes(end *self, operation *op, pier_op id, pier_bytes head, const void *bytes)
{
    if (!queue(self, op, id, allowed_refusal_of(self, id)) || self->has_shut_down)
        return;
    append_to_log(self, head.data, head.size);
    append_to_log(self, bytes, op->size);
}

static pier_op write_pieces(pier_stream *stream, operation *op)
{
    pier_bytes pieces[MAX_CUTS];
    size_t count = random_pieces(op->memory, op->size, pieces);
    return pier_writev(stream, pieces, count, on_result, op);
}

static pier_op write_copy(pier_stream *stream, operation *op, const pier_framing *framing)
{
    void *copy = memcpy(zeroed(op->size), op->memory, op->size);
    pier_op id = framing ? pier_write_frame_copy(stream, framing, copy, op->size, on_result, op)
                         : pier_write_copy(stream, copy, op->size, on_result, op);
    free(copy);
    return id;
}

static pier_op write_buf(pier_stream *stream, operation *op, const pier_framing *framing)
{
    pier_buf *buf = pier_buf_copy(model.loop, op->memory, op->size);
    pier_op id = framing ? pier_write_frame_buf(stream, framing, buf, on_result, op)
                         : pier_write_buf(stream, buf, on_result, op);
    pier_buf_release(buf);
    return id;
}

static pier_op write_chain(pier_stream *stream, operation *op)
{
    pier_bytes pieces[MAX_CUTS];
    size_t count = random_pieces(op->memory, op->size, pieces);
    pier_chain *chain = pier_chain_new(model.loop);
    for (size_t i = 0; i < count; i++) {
        pier_buf *buf = pier_buf_copy(model.loop, pieces[i].data, pieces[i].size);
        pier_chain_append(chain, buf);
        pier_buf_release(buf);
    }
    pier_op id = pier_write_chain(stream, chain, on_result, op);
    pier_chain_free(chain);
    return id;
}

static pier_op write_bytebuf(pier_stream *stream, operation *op)
{
    pier_bytebuf *bytebuf = pier_bytebuf_new(model.loop, 0);
    pier_bytebuf_put(bytebuf, op->memory, op->size);
    pier_op id = pier_write_bytebuf(stream, bytebuf, on_result, op);
    pier_bytebuf_free(bytebuf);
    return id;
}

static pier_op write_somehow(pier_stream *stream, operation *op, const pier_framing *framing)
{
    switch (random_int(framing ? 3 : 6)) {
    case 0:
        return framing ? pier_write_frame(stream, framing, op->memory, op->size, on_result, op)
                       : pier_write(stream, op->memory, op->size, on_result, op);
    case 1:
        return write_copy(stream, op, framing);
    case 2:
        return write_buf(stream, op, framing);
    case 3:
        return write_pieces(stream, op);
    case 4:
        return write_chain(stream, op);
    default:
        return write_bytebuf(stream, op);
    }
}

/* Prefers a stream that can still write, because little happens on the others. */
static end *pick_writer(void)
{
    end *self = pick_handle(STREAM);
    if (self && (self->first_failure || self->has_shut_down))
        self = pick_handle(STREAM);
    return self && self->log_size < MAX_LOG ? self : NULL;
}

static void write_some(void)
{
    end *self = pick_writer();
    if (!self)
        return;
    operation *op = new_operation(&write_type, &self->handle);
    size_t size = random_size(MAX_WRITE) - 1;
    attach_buffer(op, size);
    bool is_frame = one_in(4);
    const uint8_t field[FRAME_HEAD] = {(uint8_t)(size >> 16), (uint8_t)(size >> 8), (uint8_t)size};
    const pier_framing *framing = PIER_FRAMING(PIER_FRAME_LENGTH, .width = FRAME_HEAD);
    pier_bytes head = {field, is_frame ? FRAME_HEAD : 0};
    op->offset = head.size + size;
    pier_op id = write_somehow(self->stream, op, is_frame ? framing : NULL);
    queue_bytes(self, op, id, head, op->memory);
}

static void send_file(void)
{
    handle *record;
    end *self = pick_writer();
    pier_file *file = pick_source(&record);
    if (!self || !file)
        return;
    operation *op = new_operation(&send_file_type, &self->handle);
    op->size = one_in(2) ? random_size(SOURCE_SIZE) : SOURCE_SIZE - random_int(SOURCE_SIZE / 2);
    bool overruns = one_in(16);
    size_t offset = SOURCE_SIZE - op->size;
    if (!overruns)
        offset = random_int((uint32_t)offset + 1);
    op->offset = op->size + overruns;
    pier_op id = pier_send_file(self->stream, file, offset, op->offset, on_result, op);
    if (record->state == OPEN)
        queue_bytes(self, op, id, (pier_bytes){0}, source_bytes() + offset);
    else
        REQUIRE(!started(op, id, PIER_CLOSED), "a file that is closing cannot be sent");
}

void start_shutdown(end *self)
{
    operation *op = new_operation(&shutdown_type, &self->handle);
    pier_op id = pier_shutdown(self->stream, on_result, op);
    if (queue(self, op, id, self->has_shut_down ? PIER_CLOSED : PIER_OK))
        self->has_shut_down = true;
}

static void shut_down(void)
{
    end *self = pick_handle(STREAM);
    if (self)
        start_shutdown(self);
}

/* The callbacks of sent writes run before the drain's, and only the oldest pending write can be
 * partly sent. */
static void check_drain(operation *op, const pier_result *result)
{
    const operation *oldest = first_pending(op->on, OUTPUT);
    uint64_t queued = 0;
    for (const operation *ahead = op->subject; ahead; ahead = ahead->subject)
        queued += ahead->state == PENDING && ahead != oldest ? ahead->offset : 0;
    check_failure((end *)op->on, op, result);
    REQUIRE(result->status != PIER_OK || queued <= op->size, "a drain waits for its mark");
}

static const operation_type drain_type = {"drain", check_drain, write_allows, .waits = true};

static void drain(void)
{
    end *self = pick_handle(STREAM);
    if (!self)
        return;
    operation *op = new_operation(&drain_type, &self->handle);
    op->size = random_size(MAX_WRITE) - 1;
    op->subject = self->last_write;
    started(op, pier_drain(self->stream, op->size, on_result, op), PIER_OK);
}

static void set_cap(void)
{
    end *self = pick_handle(STREAM);
    if (!self || self->handle.state != OPEN)
        return;
    self->has_cap = one_in(2);
    pier_stream_set_cap(self->stream, self->has_cap ? random_size(MAX_WRITE) : PIER_NO_CAP);
}

static const action actions[] = {
    {write_some, 50}, {send_file, 6}, {shut_down, 2}, {drain, 4}, {set_cap, 1}};
const topic write_topic = {actions, COUNT_OF(actions)};
