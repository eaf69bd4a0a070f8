/* Fuzzes the encoder. A message that it accepts must decode to the same message. It may reject a
 * delimited frame only if the frame would not decode correctly. */
#include "frames.h"

enum { MAX_MESSAGES = 8, MAX_WIRE = 256 + 16 };

/* A read returns the frame from offset `strip` on, which may be before, in or after the length
 * field. */
static bool is_read_back(const pier_framing *framing, pier_buf *frame, input message)
{
    if (framing->kind != PIER_FRAME_LENGTH)
        return frame_is(frame, message.data, message.size);
    uint8_t wire[MAX_WIRE];
    size_t behind = framing->offset + framing->width;
    uint64_t value = (uint64_t)((int64_t)(message.size - framing->offset) - framing->adjustment);
    memcpy(wire, message.data, framing->offset);
    for (size_t i = 0; i < framing->width; i++, value /= 256)
        wire[framing->order == PIER_BIG_ENDIAN ? behind - 1 - i : framing->offset + i] =
            (uint8_t)value;
    memcpy(wire + behind, message.data + framing->offset, message.size - framing->offset);
    size_t strip = framing->strip ? framing->strip : behind;
    return frame_is(frame, wire + strip, message.size + framing->width - strip);
}

static void check_refusal(const pier_framing framings[2], input message, pier_status status)
{
    REQUIRE(status == PIER_TOO_LARGE || status == PIER_BAD_FRAME);
    if (framings->kind != PIER_FRAME_LINE && framings->kind != PIER_FRAME_DELIMITED)
        return;
    input ending = {framings->delimiter, framings->delimiter_size};
    if (framings->kind == PIER_FRAME_LINE) {
        ending = (input){(const uint8_t *)"\r\n", 2};
        take(&ending, !(framings->flags & PIER_FRAME_CRLF));
    }
    uint8_t wire[MAX_WIRE];
    memcpy(wire, message.data, message.size);
    memcpy(wire + message.size, ending.data, ending.size);
    transcript got = decode(framings, (input){wire, message.size + ending.size}, (input){0});
    REQUIRE(!frame_is(got.frames[0], message.data, message.size));
    release_frames(&got);
}

static pier_status try_alone(const pier_framing *framing, input message)
{
    pier_bytebuf *wire = pier_bytebuf_new(shared_loop(), 0);
    pier_status status = pier_bytebuf_put_frame(wire, framing, message.data, message.size);
    REQUIRE(status == PIER_OK || pier_bytebuf_size(wire) == 0);
    pier_bytebuf_free(wire);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input rest = {data, size};
    pier_framing framings[2];
    framings[0] = take_framing(&rest);
    framings[0].flags &= ~(uint32_t)PIER_FRAME_KEEP_MARKS;
    framings[1] = framings[0];
    input cuts = take(&rest, 2);

    input messages[MAX_MESSAGES];
    size_t count = 0;
    pier_bytebuf *wire = pier_bytebuf_new(shared_loop(), 0);
    for (int i = 0; i < MAX_MESSAGES && rest.size > 0; i++) {
        input message = take(&rest, take_byte(&rest));
        pier_status status = try_alone(framings, message);
        if (status != PIER_OK) {
            check_refusal(framings, message, status);
            continue;
        }
        REQUIRE(pier_bytebuf_put_frame(wire, framings, message.data, message.size) == PIER_OK);
        messages[count++] = message;
    }

    size_t total = pier_bytebuf_size(wire);
    transcript got = decode(framings, (input){total ? pier_bytebuf_data(wire) : data, total}, cuts);
    REQUIRE(got.count > count);
    for (size_t i = 0; i < count; i++)
        REQUIRE(is_read_back(framings, got.frames[i], messages[i]));
    /* A fixed frame needs no bytes to be empty, or too large. */
    REQUIRE(got.statuses[count] == PIER_END || framings->kind == PIER_FRAME_FIXED);
    release_frames(&got);
    pier_bytebuf_free(wire);
    check_no_buffer_is_held();
    return 0;
}
