/* Validating a framing, and finding where its frames end. */
#ifndef PIER_STREAM_FRAME_FRAMING_H
#define PIER_STREAM_FRAME_FRAMING_H

#include <pier/frame.h>

/* Validates `given`, and copies it to `framing` with the defaults filled in. The delimiter of a
 * line is LF. */
pier_status pier__framing_read(pier_framing *framing, const pier_framing *given);

/* Works like a pier_decode_fn, for any kind of framing. After PIER_TOO_LARGE, `scan->length` is the
 * frame's length if that is known, and otherwise 0. */
pier_status pier__framing_scan(const pier_framing *framing, pier_scan *scan);

/* Returns the offset of the first delimiter in `data`, which may be a partial delimiter at the end
 * of `data`. Returns `size` if there is no delimiter. */
size_t pier__find_delimiter(const pier_framing *framing, const uint8_t *data, size_t size);

static inline bool pier__is_delimited(const pier_framing *framing)
{
    return framing->kind == PIER_FRAME_LINE || framing->kind == PIER_FRAME_DELIMITED;
}

#endif
