/* Notifying a connection that its server is shutting down. This code is here, and not in server/,
 * because a layer's handshake also waits for the notification. */
#ifndef PIER_STREAM_SHUTDOWN_NOTICE_H
#define PIER_STREAM_SHUTDOWN_NOTICE_H

#include "stream/extension.h"

#include <pier/server.h>

/* The state that a server attaches to each of its connections. It is the stream's first attachment,
 * and the only attachment with `is_owner_state` set. */
typedef struct pier__server_attachment {
    pier__attachment attachment;
    const bool *is_server_stopping;
} pier__server_attachment;

/* Completes every pier_wait_for_shutdown() on the stream and on the streams above it. */
void pier__shutdown_notify(const pier_stream *stream);

#endif
