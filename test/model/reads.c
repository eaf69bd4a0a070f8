/* Reads of every kind. Each read must continue in the peer's write log where the previous read
 * stopped, whatever was cancelled between them. */
#include "streams.h"

enum { MAX_READ = 150000, MAX_QUEUED = 4 };

static const char delimiter[] = "\n";

/* What the peer has written and this end has not read. */
static pier_bytes unread(const end *self)
{
    if (!self->peer || !self->peer->write_log)
        return (pier_bytes){"", 0};
    return (pier_bytes){self->peer->write_log + self->received,
                        self->peer->log_size - self->received};
}

static bool is_interruption(pier_status status)
{
    return status == PIER_CANCELLED || status == PIER_TIMED_OUT || status == PIER_CLOSED;
}

static bool read_allows(const operation *op, pier_status status)
{
    const end *self = (const end *)op->on;
    return (status == PIER_END && may_see_end(self)) ||
           (status == PIER_RESET && may_see_reset(self)) ||
           (status == PIER_TRUNCATED && may_see_truncation(self));
}

static void check_order(const operation *op, const pier_result *result)
{
    end *self = (end *)op->on;
    REQUIRE(result->stream == self->stream, "a result names its stream");
    check_failure(self, op, result);
    if (is_interruption(result->status) && result->bytes == 0)
        return;
    REQUIRE(!is_overtaking(op, INPUT), "reads are served in order");
    REQUIRE(self->read_end == PIER_OK || (result->status == self->read_end && result->bytes == 0),
            "after the end of a stream every read gets the same");
}

/* Checks the result against the unread part of the write log, after skipping `head` bytes. */
static void check_bytes(end *self, const pier_result *result, size_t head)
{
    pier_bytes rest = unread(self);
    REQUIRE(head + result->bytes <= rest.size, "no more is read than was written");
    REQUIRE(result->bytes == 0 ||
                memcmp(result->data, (const char *)rest.data + head, (size_t)result->bytes) == 0,
            "bytes arrive intact and in order");
}

static void note_end(end *self, pier_status status)
{
    if (status != PIER_OK && !is_interruption(status))
        self->read_end = status;
    if (status == PIER_END)
        self->ended_before = self->received + 1;
}

static void take_bytes(operation *op, const pier_result *result)
{
    end *self = (end *)op->on;
    check_order(op, result);
    check_bytes(self, result, 0);
    self->received += (size_t)result->bytes;
    note_end(self, result->status);
}

static void check_read(operation *op, const pier_result *result)
{
    REQUIRE(result->data == op->memory && result->bytes <= op->size, "a read keeps to its memory");
    REQUIRE((result->bytes > 0) == (result->status == PIER_OK), "a read has bytes or a failure");
    take_bytes(op, result);
}

static void check_exact_read(operation *op, const pier_result *result)
{
    REQUIRE(result->data == op->memory && result->bytes <= op->size, "a read keeps to its memory");
    REQUIRE((result->bytes == op->size) == (result->status == PIER_OK), "an exact read is whole");
    take_bytes(op, result);
}

/* Some buffers are kept until after the loop is freed, to check that their memory is not reused. */
enum { MAX_KEPT = 8 };
static struct kept {
    pier_buf *buf;
    const end *writer;
    size_t offset;
} kept[MAX_KEPT];

static void release_kept(struct kept *each)
{
    size_t size = each->buf ? pier_buf_size(each->buf) : 0;
    REQUIRE(size == 0 ||
                memcmp(pier_buf_data(each->buf), each->writer->write_log + each->offset, size) == 0,
            "a buffer that is kept stays as it was");
    pier_buf_release(each->buf);
    each->buf = NULL;
}

static void check_buffer(const end *self, const pier_result *result, size_t head)
{
    REQUIRE((result->buf != NULL) == (result->status == PIER_OK), "success brings a buffer");
    if (!result->buf)
        return;
    REQUIRE(pier_buf_size(result->buf) == result->bytes, "a buffer has the result's size");
    if (one_in(4)) {
        struct kept *slot = &kept[random_int(MAX_KEPT)];
        release_kept(slot);
        *slot = (struct kept){pier_buf_retain(result->buf), self->peer, self->received + head};
    }
}

static void check_receive(operation *op, const pier_result *result)
{
    REQUIRE((result->bytes > 0) == (result->status == PIER_OK), "a read has bytes or a failure");
    check_buffer((end *)op->on, result, 0);
    take_bytes(op, result);
}

/* Any byte sequence is valid in these framings, so a frame read can follow any other read. */
typedef struct frame {
    pier_status status; /* PIER_INCOMPLETE if the write log has only part of it */
    size_t head, size, tail;
} frame;

static frame next_frame(const end *self, const pier_framing *framing)
{
    pier_bytes rest = unread(self);
    const uint8_t *bytes = rest.data;
    frame next = {PIER_OK, .size = framing->length};
    if (framing->kind == PIER_FRAME_DELIMITED) {
        const uint8_t *mark = memchr(bytes, delimiter[0], rest.size);
        next = (frame){PIER_OK, .size = mark ? (size_t)(mark - bytes) : rest.size, .tail = 1};
    } else if (framing->kind == PIER_FRAME_LENGTH) {
        next.head = framing->width;
        for (size_t i = 0; i < next.head && next.head <= rest.size; i++)
            next.size = next.size << 8 | bytes[i];
    }
    if (framing->limit && next.size > framing->limit)
        next.status = PIER_TOO_LARGE;
    else if (next.head + next.size + next.tail > rest.size)
        next.status = PIER_INCOMPLETE;
    return next;
}

static bool frame_allows(const operation *op, pier_status status)
{
    const end *self = (const end *)op->on;
    if (status == PIER_TOO_LARGE)
        return next_frame(self, op->detail).status == PIER_TOO_LARGE;
    return read_allows(op, status) ||
           (status == PIER_TRUNCATED && may_see_end(self) && unread(self).size > 0);
}

/* A frame read that fails leaves its bytes for the next read, so only PIER_END is the end. */
static void check_frame(operation *op, const pier_result *result)
{
    end *self = (end *)op->on;
    frame next = next_frame(self, op->detail);
    size_t length = next.head + next.size + next.tail;
    check_order(op, result);
    check_buffer(self, result, next.head);
    if (result->status == PIER_OK) {
        REQUIRE(next.status == PIER_OK && result->bytes == next.size,
                "a frame ends where its framing says");
        check_bytes(self, result, next.head);
        self->received += length;
    } else if (result->status == PIER_END) {
        note_end(self, PIER_END);
    } else if (result->status == PIER_TRUNCATED && self->layers == 0) {
        self->ended_before = self->received + length;
    }
}

static const operation_type read_type = {"read", check_read, read_allows, INPUT};
static const operation_type exact_type = {"exact read", check_exact_read, read_allows, INPUT};
static const operation_type receive_type = {"receive", check_receive, read_allows, INPUT};
static const operation_type frame_type = {"frame read", check_frame, frame_allows, INPUT};

static end *pick_reader(void)
{
    end *self = pick_handle(STREAM);
    size_t queued = 0;
    for (size_t i = 0; self && i < model.pending_count; i++)
        queued +=
            model.pending[i]->on == &self->handle && model.pending[i]->type->op_queue == INPUT;
    return queued < MAX_QUEUED ? self : NULL;
}

static void read_some(void)
{
    end *self = pick_reader();
    if (!self)
        return;
    bool is_exact = one_in(2);
    operation *op = new_operation(is_exact ? &exact_type : &read_type, &self->handle);
    attach_buffer(op, random_size(MAX_READ));
    started(op,
            (is_exact ? pier_read_exactly : pier_read)(self->stream, op->memory, op->size,
                                                       on_result, op),
            PIER_OK);
}

void start_receive(end *self)
{
    operation *op = new_operation(&receive_type, &self->handle);
    started(op, pier_recv(self->stream, on_result, op), PIER_OK);
}

void cancel_long_reads(const end *self)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        operation *op = model.pending[i];
        if (op->on == &self->handle && (op->type == &exact_type || op->type == &frame_type))
            cancel(op);
    }
}

static void receive_some(void)
{
    end *self = pick_reader();
    if (self)
        start_receive(self);
}

static pier_framing random_framing(void)
{
    uint32_t limit = one_in(4) ? (uint32_t)random_size(1000) : 0;
    switch (random_int(3)) {
    case 0:
        return *PIER_FRAMING(PIER_FRAME_FIXED, .length = (uint32_t)random_size(MAX_READ));
    case 1:
        return *PIER_FRAMING(PIER_FRAME_LENGTH, .limit = limit, .width = 1 + one_in(3));
    default:
        return *PIER_FRAMING(PIER_FRAME_DELIMITED, .flags = PIER_FRAME_NEED_END, .limit = limit,
                             .delimiter = delimiter);
    }
}

static void read_frame(void)
{
    end *self = pick_reader();
    if (!self)
        return;
    operation *op = new_operation(&frame_type, &self->handle);
    pier_framing framing = random_framing();
    op->detail = memcpy(zeroed(sizeof framing), &framing, sizeof framing);
    op->size = framing.length;
    started(op, pier_read_frame(self->stream, &framing, on_result, op), PIER_OK);
}

static void final_check(void)
{
    for (size_t i = 0; i < MAX_KEPT; i++)
        release_kept(&kept[i]);
}

static const action actions[] = {{read_some, 30}, {receive_some, 20}, {read_frame, 20}};
const topic read_topic = {actions, COUNT_OF(actions), .final_check = final_check};
