/* Compression as a layer: one zlib stream (RFC 1950) each way. */
#ifndef ZLIB_LAYER_H
#define ZLIB_LAYER_H

#include <pier.h>

/* False in a build without zlib, where zlib_wrap() returns PIER_UNSUPPORTED. */
extern const bool has_zlib;

/* Takes over `stream`, as pier_wrap() does. There is no handshake to wait for. A read of the new
 * stream fails with PIER_BAD_FRAME if the input is corrupt, and with PIER_TRUNCATED if the end of
 * the zlib stream is missing. */
pier_op zlib_wrap(pier_stream *stream, pier_cb *cb, void *user);

#endif
