/* Streams that only blocking calls can serve, such as the standard ones. */
#ifndef PIER_STREAM_BLOCKING_H
#define PIER_STREAM_BLOCKING_H

#include "stream/stream.h"

/* Makes the carrier of a stream, and has it adopt `native`. */
pier_status pier__blocking_adopt(pier_stream *stream, pier__caller *caller, pier_native native,
                                 pier__handle_info info);

#endif
