/* The kinds of framing: checking one, and finding where its frames end. */
#ifndef PIER_STREAM_FRAME_FRAMING_H
#define PIER_STREAM_FRAME_FRAMING_H

#include <pier/frame.h>

/* Checks and copies a framing, with its defaults filled in. A line has LF as its delimiter. */
pier_status pier__framing_read(pier_framing *framing, const pier_framing *given);

/* A pier_decode_fn for any kind. After PIER_TOO_LARGE, `length` is 0 unless it is known. */
pier_status pier__framing_scan(const pier_framing *framing, pier_scan *scan);

/* The first place in `data` where the delimiter is, or begins and is cut off; or else `size`. */
size_t pier__find_delimiter(const pier_framing *framing, const uint8_t *data, size_t size);

static inline bool pier__is_delimited(const pier_framing *framing)
{
    return framing->kind == PIER_FRAME_LINE || framing->kind == PIER_FRAME_DELIMITED;
}

#endif
