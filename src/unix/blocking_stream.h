/* The state of a blocking stream, whose descriptor is shared with other processes. */
#ifndef PIER_UNIX_BLOCKING_STREAM_H
#define PIER_UNIX_BLOCKING_STREAM_H

#include "unix/descriptor.h"

typedef enum pier__shared_kind {
    PIER__SHARED_FILE, /* a file, or a device that is not a terminal */
    PIER__SHARED_PIPE,
    PIER__SHARED_SOCKET,
    PIER__SHARED_TERMINAL,
} pier__shared_kind;

/* Stored in a large endpoint. */
typedef struct pier__shared_stream {
    pier__descriptor descriptor;
    pier__shared_kind kind;
    int reopened; /* the result of pier__terminal_reopen(), or -1 */
    bool reads;
} pier__shared_stream;
PIER__FITS_LARGE_ENDPOINT(pier__shared_stream);

static inline pier__shared_stream *pier__shared_stream_of(void *endpoint)
{
    return endpoint;
}

#endif
