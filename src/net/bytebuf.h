/* What puts from other files need of a growing buffer. */
#ifndef PIER_NET_BYTEBUF_H
#define PIER_NET_BYTEBUF_H

#include <pier/bytebuf.h>

/* Records that a put failed. Returns the first failure. */
pier_status pier__bytebuf_fail(pier_bytebuf *bytebuf, pier_status status);

#endif
