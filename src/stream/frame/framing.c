/* The kinds of framing: fixed size, line, delimiter, length prefix, varint and custom. Each kind
 * works like an application's pier_decode_fn, and knows nothing about buffers. */
#include "stream/frame/framing.h"

#include "base/memory.h"
#include "base/opts.h"
#include "buf/integers.h"

#include <string.h>

enum {
    KNOWN_FLAGS =
        PIER_FRAME_DISCARD | PIER_FRAME_KEEP_MARKS | PIER_FRAME_NEED_END | PIER_FRAME_CRLF,
    DEFAULT_WIDTH = 4,
};

static pier_status check_delimiter(pier_framing *framing)
{
    if (!framing->delimiter)
        return PIER_INVALID;
    if (framing->delimiter_size == 0)
        framing->delimiter_size = strlen(framing->delimiter);
    if (framing->delimiter_size == 0)
        return PIER_INVALID;
    return framing->delimiter_size <= PIER_MAX_DELIMITER ? PIER_OK : PIER_LIMIT;
}

static pier_status check_length_field(pier_framing *framing)
{
    if (framing->width == 0)
        framing->width = DEFAULT_WIDTH;
    if (!pier__is_integer_layout(framing->width, framing->order))
        return PIER_INVALID;
    bool fits = framing->offset <= PIER_MAX_FRAME_HEAD - framing->width &&
                framing->strip <= PIER_MAX_FRAME_HEAD;
    if (framing->strip == 0)
        framing->strip = framing->offset + framing->width;
    return fits ? PIER_OK : PIER_LIMIT;
}

pier_status pier__framing_read(pier_framing *framing, const pier_framing *given)
{
    pier_status status = pier__opts_read(framing, sizeof *framing, given);
    if (status == PIER_OK)
        status = pier__check_flags(framing->flags, KNOWN_FLAGS);
    if (status != PIER_OK)
        return status;
    if (framing->limit > PIER_MAX_FRAME)
        return PIER_LIMIT;
    if (framing->limit == 0)
        framing->limit = PIER_DEFAULT_FRAME_LIMIT;
    if (framing->kind != PIER_FRAME_DELIMITED) {
        framing->delimiter = "\n";
        framing->delimiter_size = 1;
    }

    switch (framing->kind) {
    case 0:
        return PIER_INVALID;
    case PIER_FRAME_DELIMITED:
        return check_delimiter(framing);
    case PIER_FRAME_LENGTH:
        return check_length_field(framing);
    case PIER_FRAME_CUSTOM:
        return framing->decode ? PIER_OK : PIER_INVALID;
    case PIER_FRAME_FIXED:
    case PIER_FRAME_LINE:
    case PIER_FRAME_VARINT:
        return PIER_OK;
    default:
        return PIER_UNSUPPORTED;
    }
}

size_t pier__find_delimiter(const pier_framing *framing, const uint8_t *data, size_t size)
{
    const uint8_t *delimiter = framing->delimiter;
    for (size_t at = 0; at < size; at++) {
        const uint8_t *first = memchr(data + at, delimiter[0], size - at);
        if (!first)
            break;
        at = (size_t)(first - data);
        size_t shown = pier__min_size(framing->delimiter_size, size - at);
        if (shown == 1 || memcmp(first, delimiter, shown) == 0)
            return at;
    }
    return size;
}

static pier_status scan_delimited(const pier_framing *framing, pier_scan *scan)
{
    size_t scanned = (size_t)scan->state[0];
    size_t at = scanned + pier__find_delimiter(framing, scan->data + scanned, scan->size - scanned);
    scan->state[0] = at;
    bool found = scan->size - at >= framing->delimiter_size;
    bool has_cr = framing->kind == PIER_FRAME_LINE && at > 0 && scan->data[at - 1] == '\r';
    size_t content = found || !scan->ended ? at - has_cr : scan->size;

    scan->length = found ? at + framing->delimiter_size : 0;
    if (content > framing->limit)
        return PIER_TOO_LARGE;
    if (!found && (!scan->ended || (framing->flags & PIER_FRAME_NEED_END)))
        return PIER_INCOMPLETE;
    if (!found)
        scan->length = scan->size;
    scan->tail = (uint32_t)(scan->length - content);
    return PIER_OK;
}

static pier_status scan_field(const pier_framing *framing, pier_scan *scan)
{
    uint32_t header = framing->offset + framing->width;
    if (scan->size < header)
        return PIER_INCOMPLETE;
    uint64_t value =
        pier_load_uint(scan->data + framing->offset, framing->width, (pier_order)framing->order);
    /* Clamp a huge length to avoid overflow. Such a frame will never arrive completely, so its
     * exact length does not matter. */
    int64_t rest = (int64_t)(value < INT64_MAX / 2 ? value : INT64_MAX / 2) + framing->adjustment;
    if (rest < 0)
        return PIER_BAD_FRAME;
    scan->length = header + (uint64_t)rest;
    scan->head = framing->strip;
    return PIER_OK;
}

static pier_status scan_varint(pier_scan *scan)
{
    uint64_t value;
    int size = pier__varint_load(scan->data, scan->size, 32, &value);
    if (size < 0)
        return size;
    scan->head = (uint32_t)size;
    scan->length = scan->head + value;
    return PIER_OK;
}

static pier_status scan_custom(const pier_framing *framing, pier_scan *scan)
{
    /* Limit the decoder's input, so that it sees no more if the bytes arrive in one large piece
     * than if they arrive in many small pieces. */
    size_t most = (size_t)framing->limit + PIER_MAX_FRAME_HEAD;
    bool is_full = scan->size >= most;
    scan->ended &= !is_full;
    scan->size = pier__min_size(scan->size, most);

    scan->length = scan->head = scan->tail = 0;
    pier_status status = framing->decode(framing->context, scan);
    if (status == PIER_OK)
        return scan->length > 0 ? PIER_OK : PIER_INVALID;
    if (status != PIER_TOO_LARGE)
        scan->length = 0;
    if (status > 0 || status < INT16_MIN)
        return PIER_INVALID;
    return status == PIER_INCOMPLETE && is_full ? PIER_TOO_LARGE : status;
}

pier_status pier__framing_scan(const pier_framing *framing, pier_scan *scan)
{
    if (pier__is_delimited(framing))
        return scan_delimited(framing, scan);

    pier_status status = PIER_OK;
    if (framing->kind == PIER_FRAME_FIXED)
        scan->length = framing->length;
    else if (framing->kind == PIER_FRAME_LENGTH)
        status = scan_field(framing, scan);
    else
        status =
            framing->kind == PIER_FRAME_VARINT ? scan_varint(scan) : scan_custom(framing, scan);
    if (status != PIER_OK)
        return status;

    uint64_t dropped = (uint64_t)scan->head + scan->tail;
    if (dropped > scan->length)
        return PIER_BAD_FRAME;
    bool fits = scan->length - dropped <= framing->limit && scan->head <= PIER_MAX_FRAME_HEAD &&
                scan->tail <= PIER_MAX_FRAME_HEAD;
    return fits ? PIER_OK : PIER_TOO_LARGE;
}
