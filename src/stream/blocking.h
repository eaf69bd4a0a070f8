/* Streams that only blocking calls can serve, such as the standard ones. */
#ifndef PIER_STREAM_STDIO_BLOCKING_H
#define PIER_STREAM_STDIO_BLOCKING_H

#include "stream/stream.h"

/* Makes the carrier of a stream, and has it adopt `native`. */
pier_status pier__blocking_adopt(pier_stream *stream, pier__caller *caller, pier_native native,
                                 pier__handle_info info);

const pier__endpoint *pier__blocking_endpoint(const pier_stream *stream);

/* As pier_is_terminal(), but also for one that has hung up or is closing. */
bool pier__blocking_is_terminal(const pier_stream *stream);

/* Ends a stream's hold on raw mode now, since the process may end before a close is complete. Any
 * other sort of stream is ignored. */
void pier__blocking_release_terminal(pier_stream *stream);

/* In the child of a fork(), closes the child's copies of the stream's descriptors. */
void pier__blocking_close_after_fork(pier_stream *stream);

#endif
