/* Telling a connection that its server is shutting down. It is here, and not with the servers,
 * because a layer's handshake also waits for the notice. */
#ifndef PIER_STREAM_SHUTDOWN_NOTICE_H
#define PIER_STREAM_SHUTDOWN_NOTICE_H

#include "stream/extension.h"

#include <pier/server.h>

/* What a server attaches to each of its connections. It is the stream's first attachment, and the
 * only one that `is_owners`. */
typedef struct pier__served {
    pier__attachment attachment;
    const bool *is_server_stopping;
} pier__served;

/* Completes every pier_wait_for_shutdown() on the stream and on its layers. */
void pier__shutdown_notice_give(const pier_stream *stream);

#endif
