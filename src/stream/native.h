/* Making streams of the OS's own descriptors and handles. */
#ifndef PIER_STREAM_NATIVE_H
#define PIER_STREAM_NATIVE_H

#include "stream/lifecycle.h"

#include <pier/native.h>

/* Checks the loop, which may be NULL, and finds out what `native` is. It changes nothing. */
pier_status pier__native_examine(pier_loop *loop, pier_native native, pier__handle_info *info);

/* Makes a stream that owns `native`, which is as `info` says. The stream's handle is not open yet,
 * so the caller passes it to pier__stream_open_or_free(), also after a failure, when it may be
 * NULL. */
pier_status pier__stream_of_native(pier_loop *loop, pier_native native, pier__handle_info info,
                                   pier_stream **stream);

/* The same, after it has examined `native`. It sets no socket options. */
pier_status pier__stream_adopt(pier_loop *loop, pier_native native, pier_stream **stream);

#endif
