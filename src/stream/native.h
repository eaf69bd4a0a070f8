/* Creating streams from native handles. */
#ifndef PIER_STREAM_NATIVE_H
#define PIER_STREAM_NATIVE_H

#include "stream/lifecycle.h"

#include <pier/native.h>

/* Checks that the loop is usable and not NULL, and stores in `*info` what kind of handle `native`
 * is. It does not modify `native`. */
pier_status pier__native_examine(pier_loop *loop, pier_native native, pier__handle_info *info);

/* Gives `native`, which `info` describes, to a new stream that has no socket or pipe yet. */
pier_status pier__stream_open_native(pier_stream *stream, pier_native native,
                                     pier__handle_info info);

/* Creates a stream that owns `native`, which `info` describes. The stream's handle is not open yet.
 * The caller must pass `*stream` to pier__handle_open_or_free(), even after a failure, when
 * `*stream` may be NULL. */
pier_status pier__stream_of_native(pier_loop *loop, pier_native native, pier__handle_info info,
                                   pier_stream **stream);

/* Like pier__stream_of_native(), but examines `native` first. It sets no socket options. */
pier_status pier__stream_adopt(pier_loop *loop, pier_native native, pier_stream **stream);

#endif
