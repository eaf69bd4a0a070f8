/* A stub that replaces zlib_layer.c in a build without zlib. */
#include "zlib_layer.h"

const bool has_zlib = false;

pier_op zlib_wrap(pier_stream *stream, pier_cb *cb, void *user)
{
    (void)stream, (void)cb, (void)user;
    return PIER_UNSUPPORTED;
}
