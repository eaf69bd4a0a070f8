/* The frame decoder, which extracts frames from an input buffer, for pier_read_frame() and for a
 * pier_decoder. The progress on a frame is kept if a read is cancelled or times out, so that the
 * same bytes are not scanned repeatedly. */
#include "stream/frame/framing.h"
#include "stream/read_ahead.h"
#include "stream/reader.h"

#include <string.h>

/* If a framing cannot find the end of its frame, the next scan sees twice as many contiguous bytes,
 * plus this many. */
enum { MIN_GROWTH = 256 };

/* A copy of the caller's framing and of its delimiter, in pooled memory. */
typedef struct framing_copy {
    pier_framing framing;
    uint8_t delimiter[];
} framing_copy;

typedef enum progress {
    SCANNING,
    MEASURED,              /* `scan` has the frame's length */
    SKIPPING_BYTES,        /* `scan.length` bytes remain to be discarded */
    SKIPPING_TO_DELIMITER, /* the delimiter is discarded too */
} progress;

struct pier_decoder {
    pier__read_ahead read_ahead;
    framing_copy *copy; /* the most recent framing */
    progress progress;
    bool ended;     /* pier_decoder_end() has been called */
    uint64_t start; /* the input position of the frame that `scan` describes */
    pier_scan scan;
};

static pier_decoder *decoder_of(pier__read_ahead *read_ahead)
{
    return PIER__CONTAINER_OF(read_ahead, pier_decoder, read_ahead);
}

static pier_status copy_framing(pier__buffers *buffers, const pier_framing *given,
                                framing_copy **made)
{
    pier_framing framing;
    pier_status status = pier__framing_read(&framing, given);
    if (status != PIER_OK)
        return status;
    *made = pier__pooled_alloc(buffers, sizeof **made + framing.delimiter_size);
    if (!*made)
        return PIER_NO_MEMORY;
    (*made)->framing = framing;
    (*made)->framing.delimiter =
        memcpy((*made)->delimiter, framing.delimiter, framing.delimiter_size);
    return PIER_OK;
}

static bool scans_alike(const pier_framing *a, const pier_framing *b)
{
    return a->kind == b->kind && a->decode == b->decode && a->context == b->context &&
           a->delimiter_size == b->delimiter_size &&
           memcmp(a->delimiter, b->delimiter, a->delimiter_size) == 0;
}

static void restart_scan(pier_decoder *self)
{
    self->progress = SCANNING;
    self->start = self->read_ahead.buffer.position;
    self->scan = (pier_scan){0};
}

static void set_framing(pier_decoder *self, framing_copy *next)
{
    const pier_framing *last = self->copy ? &self->copy->framing : NULL;
    bool resumes = last && self->start == self->read_ahead.buffer.position &&
                   scans_alike(last, &next->framing);
    /* With a lower limit, a custom decoder could be given fewer bytes than it has already seen. In
     * that case the scan restarts. */
    if (resumes && last->kind == PIER_FRAME_CUSTOM && next->framing.limit < last->limit)
        resumes = pier__input_buffer_size(&self->read_ahead.buffer) <=
                  (size_t)next->framing.limit + PIER_MAX_FRAME_HEAD;
    if (resumes && self->progress == SCANNING)
        self->scan.size = 0; /* keeps the scan's state, but forces another call */
    else if (!resumes || memcmp(last, &next->framing, offsetof(pier_framing, delimiter)) != 0)
        restart_scan(self);
    pier__pooled_free(self->copy);
    self->copy = next;
}

static pier_status skip_to_delimiter(pier__input_buffer *buffer, const pier_framing *framing)
{
    for (;;) {
        const pier__span *front = pier__input_buffer_front(buffer);
        size_t at = pier__find_delimiter(framing, front->data, front->size);
        bool found = front->size - at >= framing->delimiter_size;
        bool saw_all = front->size == pier__input_buffer_size(buffer);
        pier__input_buffer_take(buffer, NULL, found ? at + framing->delimiter_size : at);
        if (found || saw_all)
            return found ? PIER_OK : PIER_INCOMPLETE;
        if (!pier__input_buffer_join(buffer, 2 * framing->delimiter_size))
            return PIER_NO_MEMORY;
    }
}

static pier_status skip(pier__read_ahead *read_ahead)
{
    pier_decoder *self = decoder_of(read_ahead);
    pier_status status;
    if (self->progress == SKIPPING_BYTES) {
        size_t most = self->scan.length < SIZE_MAX ? (size_t)self->scan.length : SIZE_MAX;
        self->scan.length -= pier__input_buffer_take(&read_ahead->buffer, NULL, most);
        status = self->scan.length > 0 ? PIER_INCOMPLETE : PIER_OK;
    } else if (self->progress == SKIPPING_TO_DELIMITER) {
        status = skip_to_delimiter(&read_ahead->buffer, &self->copy->framing);
    } else {
        return PIER_OK;
    }
    if (status == PIER_OK)
        restart_scan(self);
    return status;
}

/* A decoder that has no stream runs in the application's own call, which is timed already. */
static pier_status scan_input(pier_decoder *self)
{
    const pier_framing *framing = &self->copy->framing;
    pier_stream *stream =
        framing->kind == PIER_FRAME_CUSTOM ? self->read_ahead.attachment.stream : NULL;
    const pier__timing *timing = stream ? stream->handle.loop->timing : NULL;
    return timing ? timing->decode(stream, framing, &self->scan)
                  : pier__framing_scan(framing, &self->scan);
}

/* Scans a growing part of the input buffer, until the framing can determine the frame's length. */
static pier_status measure(pier_decoder *self, bool ended)
{
    pier__input_buffer *buffer = &self->read_ahead.buffer;
    const pier_framing *framing = &self->copy->framing;
    pier_scan *scan = &self->scan;
    buffer->expected = (size_t)framing->limit + PIER_MAX_FRAME_HEAD + PIER__BUF_MAX;
    for (;;) {
        const pier__span *front = pier__input_buffer_front(buffer);
        bool is_all = front->size == pier__input_buffer_size(buffer);
        bool has_new_input = front->size > scan->size || (ended && is_all && front->size > 0);
        pier_status status = PIER_INCOMPLETE;
        if (has_new_input || framing->kind == PIER_FRAME_FIXED) {
            scan->data = front->data;
            scan->size = front->size;
            scan->ended = ended && is_all;
            status = scan_input(self);
        }
        if (status != PIER_INCOMPLETE || is_all)
            return status;
        if (!pier__input_buffer_join(buffer, 2 * front->size + MIN_GROWTH))
            return PIER_NO_MEMORY;
    }
}

/* Handles a frame that could not be measured. If the frame is too large and the framing has
 * PIER_FRAME_DISCARD, begins to skip the frame. Returns the status for the read. */
static pier_status fail_frame(pier_decoder *self, pier_status failure)
{
    const pier_framing *framing = &self->copy->framing;
    bool discards = failure == PIER_TOO_LARGE && (framing->flags & PIER_FRAME_DISCARD);
    if (discards && self->scan.length > 0)
        self->progress = SKIPPING_BYTES;
    else if (discards && pier__is_delimited(framing))
        self->progress = SKIPPING_TO_DELIMITER;
    else
        restart_scan(self);
    /* If the frame cannot be skipped, report PIER_BAD_FRAME. After PIER_TOO_LARGE, the application
     * would assume that the frame was skipped, and would retry for ever. */
    return discards && self->progress == SCANNING ? PIER_BAD_FRAME : failure;
}

static pier_status take_frame(pier_decoder *self, pier_buf **frame)
{
    pier__input_buffer *buffer = &self->read_ahead.buffer;
    const pier_scan *scan = &self->scan;
    size_t length = (size_t)scan->length;
    buffer->expected = length;
    if (pier__input_buffer_size(buffer) < length)
        return PIER_INCOMPLETE;
    if (!pier__input_buffer_join(buffer, length))
        return PIER_NO_MEMORY;
    bool keeps_marks = self->copy->framing.flags & PIER_FRAME_KEEP_MARKS;
    *frame = pier__span_slice(buffer->buffers, pier__input_buffer_front(buffer),
                              keeps_marks ? 0 : scan->head,
                              keeps_marks ? length : length - scan->head - scan->tail);
    if (!*frame)
        return PIER_NO_MEMORY;
    pier__input_buffer_take(buffer, NULL, length);
    restart_scan(self); /* the application may change the frame's bytes, and then put them back */
    return PIER_OK;
}

static pier_status next_frame(pier__read_ahead *read_ahead, void **next_framing, bool ended,
                              pier_buf **frame)
{
    pier_decoder *self = decoder_of(read_ahead);
    if (*next_framing)
        set_framing(self, *next_framing);
    *next_framing = NULL;

    pier_status status = self->progress == MEASURED ? PIER_OK : measure(self, ended);
    if (status == PIER_OK) {
        self->progress = MEASURED;
        status = take_frame(self, frame);
    } else if (status != PIER_INCOMPLETE) {
        status = fail_frame(self, status);
    }
    if (status != PIER_INCOMPLETE || !ended)
        return status;
    return pier__input_buffer_size(&read_ahead->buffer) > 0 ? PIER_TRUNCATED : PIER_END;
}

static pier_decoder *set_up(pier_decoder *made, pier__buffers *buffers)
{
    if (made)
        *made = (pier_decoder){.read_ahead = {{buffers}, skip, next_frame, .last_read = -1}};
    return made;
}

pier_decoder *pier_decoder_new(pier_loop *loop)
{
    if (!loop)
        return NULL;
    return set_up(pier__pooled_alloc_for_user(loop->buffers, sizeof(pier_decoder)), loop->buffers);
}

void pier_decoder_free(pier_decoder *decoder)
{
    if (!decoder)
        return;
    pier__input_buffer_take(&decoder->read_ahead.buffer, NULL, SIZE_MAX);
    pier__pooled_free(decoder->copy);
    pier__pooled_free(decoder);
}

pier_status pier_decoder_feed(pier_decoder *decoder, pier_buf *buf)
{
    if (!decoder || !buf)
        return PIER_INVALID;
    if (decoder->ended)
        return PIER_CLOSED;
    if (pier_buf_size(buf) == 0)
        return PIER_OK;
    if (!pier__input_buffer_prepare(&decoder->read_ahead.buffer))
        return PIER_NO_MEMORY;
    pier__input_buffer_add(&decoder->read_ahead.buffer, pier_buf_retain(buf));
    return PIER_OK;
}

void pier_decoder_end(pier_decoder *decoder)
{
    if (decoder)
        decoder->ended = true;
}

static pier_status take_raw(pier__input_buffer *buffer, pier_buf **bytes)
{
    if (pier__input_buffer_size(buffer) == 0)
        return PIER_INCOMPLETE;
    *bytes = pier__input_buffer_take_front(buffer, SIZE_MAX);
    return *bytes ? PIER_OK : PIER_NO_MEMORY;
}

pier_status pier_decoder_next(pier_decoder *decoder, const pier_framing *framing, pier_buf **frame)
{
    if (frame)
        *frame = NULL;
    if (!decoder || !frame)
        return PIER_INVALID;
    pier__read_ahead *read_ahead = &decoder->read_ahead;
    framing_copy *made = NULL;
    pier_status status =
        framing ? copy_framing(read_ahead->buffer.buffers, framing, &made) : PIER_OK;
    void *unused = made;
    if (status == PIER_OK)
        status = skip(read_ahead);
    if (status == PIER_OK)
        status = made ? next_frame(read_ahead, &unused, decoder->ended, frame)
                      : take_raw(&read_ahead->buffer, frame);
    pier__pooled_free(unused);
    return status == PIER_INCOMPLETE && decoder->ended ? PIER_END : status;
}

static void free_with_stream(pier__attachment *attachment)
{
    pier_decoder_free(PIER__CONTAINER_OF(attachment, pier_decoder, read_ahead.attachment));
}

static pier_status attach_decoder(pier_stream *stream)
{
    pier__buffers *buffers = stream->handle.loop->buffers;
    pier_decoder *decoder = set_up(pier__pooled_alloc(buffers, sizeof *decoder), buffers);
    if (!decoder)
        return PIER_NO_MEMORY;
    decoder->read_ahead.attachment.free = free_with_stream;
    pier_status status = pier__attachment_add(&decoder->read_ahead.attachment, stream);
    if (status == PIER_OK)
        pier__stream_set_read_ahead(stream, &decoder->read_ahead);
    else
        pier_decoder_free(decoder);
    return status;
}

pier_op pier_read_frame(pier_stream *stream, const pier_framing *framing, pier_cb *cb, void *user)
{
    if (!stream)
        return PIER_INVALID;
    framing_copy *made;
    const pier__read_ahead *read_ahead = pier__read_ahead_of(stream);
    pier_status status = read_ahead && read_ahead->next_frame ? PIER_OK : attach_decoder(stream);
    if (status == PIER_OK)
        status = copy_framing(stream->handle.loop->buffers, framing, &made);
    return status == PIER_OK ? pier__read_frame(stream, made, cb, user) : status;
}
