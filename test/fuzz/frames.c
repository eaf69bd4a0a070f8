/* Builds framings from the fuzzer's input, and decodes bytes that arrive in pieces. */
#include "frames.h"

pier_loop *shared_loop(void)
{
    static pier_loop *loop;
    REQUIRE(loop || pier_loop_new(PIER_OPTS(pier_loop_opts, .backend = "poll"), &loop) == PIER_OK);
    return loop;
}

void check_no_buffer_is_held(void)
{
    pier_loop_stats stats = {sizeof stats};
    REQUIRE(pier_loop_get_stats(shared_loop(), &stats) == PIER_OK && stats.buffers == 0);
}

pier_framing take_framing(input *from)
{
    pier_framing framing = {sizeof framing};
    framing.kind = PIER_FRAME_FIXED + take_byte(from) % PIER_FRAME_VARINT;
    framing.flags = take_byte(from) % (2 * PIER_FRAME_CRLF);
    framing.limit = take_byte(from);
    if (framing.kind == PIER_FRAME_FIXED)
        framing.length = take_byte(from);
    if (framing.kind == PIER_FRAME_LENGTH) {
        uint8_t layout = take_byte(from);
        framing.width = 1 + layout % 8U;
        framing.order = layout / 8 % 2U;
        framing.offset = layout / 16U;
        framing.adjustment = take_byte(from) % 32 - 16;
        framing.strip = take_byte(from) % 32U;
    }
    if (framing.kind == PIER_FRAME_DELIMITED) {
        input delimiter = take(from, 1 + take_byte(from) % 6U);
        framing.delimiter = delimiter.size ? (const void *)delimiter.data : "|";
        framing.delimiter_size = delimiter.size ? delimiter.size : 1;
    }
    return framing;
}

static void feed(pier_decoder *decoder, input piece)
{
    if (piece.size == 0) {
        pier_decoder_end(decoder);
        return;
    }
    void *copy = copy_of(piece.data, piece.size);
    pier_buf *buf = pier_buf_wrap(shared_loop(), copy, piece.size, free, copy);
    REQUIRE(pier_decoder_feed(decoder, buf) == PIER_OK);
    pier_buf_release(buf);
}

transcript decode(const pier_framing framings[2], input bytes, input cuts)
{
    transcript made = {0};
    pier_decoder *decoder = pier_decoder_new(shared_loop());
    bool has_ended = false;
    for (size_t pieces = 0; made.count < MAX_FRAMES;) {
        const pier_framing *framing = &framings[made.count % 2];
        pier_status status = pier_decoder_next(decoder, framing, &made.frames[made.count]);
        REQUIRE((status == PIER_OK) == (made.frames[made.count] != NULL));
        if (status == PIER_INCOMPLETE) {
            REQUIRE(!has_ended);
            has_ended = bytes.size == 0;
            feed(decoder,
                 take(&bytes, cuts.size ? 1U + cuts.data[pieces++ % cuts.size] : SIZE_MAX));
            continue;
        }
        made.statuses[made.count++] = status;
        if (status != PIER_OK && !(status == PIER_TOO_LARGE && framing->flags & PIER_FRAME_DISCARD))
            break;
    }
    pier_decoder_free(decoder);
    return made;
}

bool frame_is(pier_buf *frame, const void *data, size_t size)
{
    return frame && are_equal(pier_buf_data(frame), pier_buf_size(frame), data, size);
}

static void compare(const transcript *whole, transcript cut)
{
    REQUIRE(cut.count == whole->count);
    for (size_t i = 0; i < cut.count; i++) {
        pier_buf *frame = cut.frames[i];
        REQUIRE(cut.statuses[i] == whole->statuses[i]);
        REQUIRE(!frame || frame_is(whole->frames[i], pier_buf_data(frame), pier_buf_size(frame)));
    }
    release_frames(&cut);
}

transcript decode_every_way(const pier_framing framings[2], input bytes, input cuts)
{
    transcript whole = decode(framings, bytes, (input){0});
    compare(&whole, decode(framings, bytes, cuts));
    compare(&whole, decode(framings, bytes, (input){(const uint8_t[]){0}, 1}));
    return whole;
}

void release_frames(transcript *self)
{
    for (size_t i = 0; i < self->count; i++)
        pier_buf_release(self->frames[i]);
}
