/* Fuzzes the decoders. They must produce the same frames however their input is split. The frames
 * must match those of a simple implementation of pier/frame.h. */
#include "frames.h"

/* The extent of the frame at the start of some bytes. */
typedef struct extent {
    pier_status status;
    uint64_t length, head, tail;
    bool lacks_delimiter;
} extent;

static extent measure_delimited(const pier_framing *framing, input bytes)
{
    bool is_line = framing->kind == PIER_FRAME_LINE;
    const void *delimiter = is_line ? "\n" : framing->delimiter;
    size_t size = is_line ? 1 : framing->delimiter_size;
    for (size_t at = 0; at + size <= bytes.size; at++) {
        if (memcmp(bytes.data + at, delimiter, size) == 0)
            return (extent){PIER_OK, at + size, 0,
                            size + (is_line && at > 0 && bytes.data[at - 1] == '\r')};
    }
    return (extent){framing->flags & PIER_FRAME_NEED_END ? PIER_INCOMPLETE : PIER_OK, bytes.size,
                    .lacks_delimiter = true};
}

static extent measure_field(const pier_framing *framing, input bytes)
{
    uint32_t header = framing->offset + framing->width;
    if (bytes.size < header)
        return (extent){PIER_TRUNCATED};
    uint64_t value = 0;
    for (uint32_t i = 0; i < framing->width; i++) {
        value = value < UINT32_MAX ? value : UINT32_MAX; /* too large either way */
        value =
            value * 256 +
            bytes.data[framing->order == PIER_BIG_ENDIAN ? framing->offset + i : header - 1 - i];
    }
    int64_t length = header + (int64_t)value + framing->adjustment;
    uint32_t strip = framing->strip ? framing->strip : header;
    return (extent){length < header || length < strip ? PIER_BAD_FRAME : PIER_OK, (uint64_t)length,
                    strip};
}

static extent measure_varint(input bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (i == 4 && bytes.data[i] > 0x0F)
            return (extent){PIER_BAD_FRAME};
        value += (uint64_t)(bytes.data[i] % 128) << 7 * i;
        if (bytes.data[i] < 128)
            return (extent){PIER_OK, i + 1 + value, i + 1};
    }
    return (extent){PIER_TRUNCATED};
}

static extent measure(const pier_framing *framing, input bytes)
{
    extent found = {PIER_OK, framing->length};
    if (framing->kind != PIER_FRAME_FIXED && bytes.size == 0)
        return (extent){PIER_END};
    if (framing->kind == PIER_FRAME_LENGTH)
        found = measure_field(framing, bytes);
    else if (framing->kind == PIER_FRAME_VARINT)
        found = measure_varint(bytes);
    else if (framing->kind != PIER_FRAME_FIXED)
        found = measure_delimited(framing, bytes);

    if (found.status != PIER_OK && found.status != PIER_INCOMPLETE)
        return found;
    uint32_t limit = framing->limit ? framing->limit : PIER_DEFAULT_FRAME_LIMIT;
    if (found.length - found.head - found.tail > limit)
        found.status = PIER_TOO_LARGE;
    else if (found.status == PIER_INCOMPLETE || found.length > bytes.size)
        found.status = bytes.size ? PIER_TRUNCATED : PIER_END;
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input bytes = {data, size};
    pier_framing framings[2];
    framings[0] = take_framing(&bytes);
    framings[1] = take_byte(&bytes) % 2 ? take_framing(&bytes) : framings[0];
    input cuts = take(&bytes, 3);
    transcript got = decode_every_way(framings, bytes, cuts);

    bool is_skipping = false; /* a frame whose end never came */
    for (size_t i = 0; i < got.count; i++) {
        extent expected = is_skipping ? (extent){PIER_END} : measure(&framings[i % 2], bytes);
        is_skipping = expected.length > bytes.size ||
                      (expected.status == PIER_TOO_LARGE && expected.lacks_delimiter);
        REQUIRE(got.statuses[i] == expected.status);
        input frame = take(&bytes, (size_t)expected.length);
        if (framings[i % 2].flags & PIER_FRAME_KEEP_MARKS)
            expected.head = expected.tail = 0;
        REQUIRE(expected.status != PIER_OK ||
                frame_is(got.frames[i], frame.data + expected.head,
                         (size_t)(frame.size - expected.head - expected.tail)));
    }
    release_frames(&got);
    check_no_buffer_is_held();
    return 0;
}
