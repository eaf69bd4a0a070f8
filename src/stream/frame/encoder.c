/* The frame encoder. It refuses any data that a read with the same framing would not decode as
 * exactly one frame. */
#include "buf/bytebuf.h"
#include "buf/integers.h"
#include "stream/frame/framing.h"
#include "stream/writer.h"

#include <string.h>

/* Up to this many bytes, copying a frame is cheaper than writing it as separate pieces. */
enum { SMALL_FRAME = 512 };

/* An encoded frame consists of the first `offset` bytes of `data`, the length `field`, the rest of
 * `data`, and `ending`. */
typedef struct frame_layout {
    const uint8_t *data;
    size_t size, offset;
    uint8_t field[PIER__MAX_VARINT];
    size_t field_size;
    pier_bytes ending;
} frame_layout;

static size_t total_of(const frame_layout *frame)
{
    return frame->size + frame->field_size + frame->ending.size;
}

/* Returns whether a reader would find the delimiter too early: either inside the data, or starting
 * in the data and overlapping the real delimiter. */
static bool contains_delimiter(const pier_framing *framing, const uint8_t *data, size_t size)
{
    const uint8_t *delimiter = framing->delimiter;
    for (size_t at = 0; (at += pier__find_delimiter(framing, data + at, size - at)) < size; at++) {
        size_t inside = size - at;
        if (inside >= framing->delimiter_size ||
            memcmp(delimiter + inside, delimiter, framing->delimiter_size - inside) == 0)
            return true;
    }
    return false;
}

static pier_status plan_ending(const pier_framing *framing, frame_layout *frame)
{
    frame->ending = (pier_bytes){framing->delimiter, framing->delimiter_size};
    if (framing->kind == PIER_FRAME_LINE && (framing->flags & PIER_FRAME_CRLF))
        frame->ending = (pier_bytes){"\r\n", 2};
    else if (framing->kind == PIER_FRAME_LINE && frame->size &&
             frame->data[frame->size - 1] == '\r')
        return PIER_BAD_FRAME;
    return contains_delimiter(framing, frame->data, frame->size) ? PIER_BAD_FRAME : PIER_OK;
}

static pier_status plan_field(const pier_framing *framing, frame_layout *frame)
{
    if (frame->size > (uint64_t)framing->limit + framing->strip)
        return PIER_TOO_LARGE;
    size_t total = frame->size + framing->width;
    int64_t value = (int64_t)frame->size - framing->offset - framing->adjustment;
    if (frame->size < framing->offset || total < framing->strip || value < 0)
        return PIER_BAD_FRAME;
    if (total - framing->strip > framing->limit ||
        !pier__fits_width((uint64_t)value, framing->width))
        return PIER_TOO_LARGE;
    frame->offset = framing->offset;
    frame->field_size = framing->width;
    pier_store_uint(frame->field, (uint64_t)value, framing->width, (pier_order)framing->order);
    return PIER_OK;
}

static pier_status plan(const pier_framing *given, const void *data, size_t size,
                        frame_layout *frame)
{
    pier_framing framing;
    pier_status status = data || !size ? pier__framing_read(&framing, given) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    *frame = (frame_layout){data ? data : "", size, .ending = {"", 0}};
    if (framing.kind == PIER_FRAME_CUSTOM)
        return PIER_INVALID;
    if (framing.kind == PIER_FRAME_LENGTH)
        return plan_field(&framing, frame);
    if (size > framing.limit)
        return PIER_TOO_LARGE;
    if (framing.kind == PIER_FRAME_FIXED)
        return size == framing.length ? PIER_OK : PIER_BAD_FRAME;
    if (pier__is_delimited(&framing))
        return plan_ending(&framing, frame);
    frame->field_size = pier__varint_store(frame->field, size);
    return PIER_OK;
}

static uint8_t *put(uint8_t *into, const void *data, size_t size)
{
    return (uint8_t *)memcpy(into, data, size) + size;
}

static void serialise(const frame_layout *frame, uint8_t *into)
{
    into = put(into, frame->data, frame->offset);
    into = put(into, frame->field, frame->field_size);
    into = put(into, frame->data + frame->offset, frame->size - frame->offset);
    put(into, frame->ending.data, frame->ending.size);
}

static pier_op write_copy(pier_stream *stream, const frame_layout *frame, pier_cb *cb, void *user)
{
    pier_buf *whole = pier_buf_new(stream->handle.loop, total_of(frame));
    if (!whole)
        return PIER_NO_MEMORY;
    serialise(frame, pier_buf_data(whole));
    pier_op write = pier_write_buf(stream, whole, cb, user);
    pier_buf_release(whole);
    return write;
}

/* `owner` is the buffer that holds the frame's data, or NULL if the data is borrowed. */
static pier_op write_vectored(pier_stream *stream, const frame_layout *frame, pier_buf *owner,
                              pier_cb *cb, void *user)
{
    if (frame->size <= SMALL_FRAME)
        return write_copy(stream, frame, cb, user);
    pier_buf *marks = pier_buf_new(stream->handle.loop, frame->field_size + frame->ending.size);
    if (!marks)
        return PIER_NO_MEMORY;
    uint8_t *ending = put(pier_buf_data(marks), frame->field, frame->field_size);
    put(ending, frame->ending.data, frame->ending.size);

    const pier__span spans[] = {
        {owner, {.source = frame->data}, frame->offset},
        {marks, {pier_buf_data(marks)}, frame->field_size},
        {owner, {.source = frame->data + frame->offset}, frame->size - frame->offset},
        {marks, {ending}, frame->ending.size},
    };
    pier_op write = pier__write_spans(stream, spans, sizeof spans / sizeof *spans, cb, user);
    pier_buf_release(marks);
    return write;
}

pier_op pier_write_frame(pier_stream *stream, const pier_framing *framing, const void *data,
                         size_t size, pier_cb *cb, void *user)
{
    frame_layout frame;
    pier_status status = stream ? plan(framing, data, size, &frame) : PIER_INVALID;
    return status == PIER_OK ? write_vectored(stream, &frame, NULL, cb, user) : status;
}

pier_op pier_write_frame_copy(pier_stream *stream, const pier_framing *framing, const void *data,
                              size_t size, pier_cb *cb, void *user)
{
    frame_layout frame;
    pier_status status = stream ? plan(framing, data, size, &frame) : PIER_INVALID;
    return status == PIER_OK ? write_copy(stream, &frame, cb, user) : status;
}

pier_op pier_write_frame_buf(pier_stream *stream, const pier_framing *framing, pier_buf *buf,
                             pier_cb *cb, void *user)
{
    frame_layout frame;
    pier_status status = stream && buf
                             ? plan(framing, pier_buf_data(buf), pier_buf_size(buf), &frame)
                             : PIER_INVALID;
    return status == PIER_OK ? write_vectored(stream, &frame, buf, cb, user) : status;
}

pier_status pier_bytebuf_put_frame(pier_bytebuf *bytebuf, const pier_framing *framing,
                                   const void *data, size_t size)
{
    frame_layout frame;
    pier_status status = plan(framing, data, size, &frame);
    if (status != PIER_OK)
        return pier__bytebuf_fail(bytebuf, status);
    void *space;
    status = pier_bytebuf_extend(bytebuf, total_of(&frame), &space);
    if (space)
        serialise(&frame, space);
    return status;
}
