/* Streams that support only blocking calls, such as the standard streams. */
#ifndef PIER_STREAM_BLOCKING_H
#define PIER_STREAM_BLOCKING_H

#include "stream/stream.h"

/* Creates the stream's blocking transport, which adopts `native`. */
pier_status pier__blocking_adopt(pier_stream *stream, pier__caller *caller, pier_native native,
                                 pier__handle_info info);

#endif
