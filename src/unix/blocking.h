/* Streams whose descriptors other processes share, so that their flags must stay as they are. */
#ifndef PIER_UNIX_BLOCKING_H
#define PIER_UNIX_BLOCKING_H

#include "backend/system.h"
#include "unix/descriptor.h"

typedef enum pier__shared_kind {
    PIER__SHARED_FILE, /* or a device that is no terminal */
    PIER__SHARED_PIPE,
    PIER__SHARED_SOCKET,
    PIER__SHARED_TERMINAL,
} pier__shared_kind;

/* In a wide endpoint. */
typedef struct pier__shared_stream {
    pier__descriptor descriptor;
    pier__shared_kind kind;
    int reopened; /* see pier__terminal_reopen(); or -1 */
    bool reads;
} pier__shared_stream;
PIER__FITS_LARGE_ENDPOINT(pier__shared_stream);

static inline pier__shared_stream *pier__shared_stream_of(void *endpoint)
{
    return endpoint;
}

/* The endpoint is wide. Returns false, with errno set, on failure. */
bool pier__blocking_init(pier__endpoint *endpoint, int fd, pier__handle_info info);

/* For a shutdown of what is no socket. A file has nobody to tell. */
pier_status pier__blocking_shutdown_status(int fd);

/* The seam's functions. */
void pier__blocking_perform(pier__work_request *work);
void pier__blocking_close(pier__large_endpoint *stream);

#endif
