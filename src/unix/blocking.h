/* Blocking streams. Other processes share their descriptors, so pier must not change the
 * descriptors' flags. */
#ifndef PIER_UNIX_BLOCKING_H
#define PIER_UNIX_BLOCKING_H

#include "backend/system.h"

/* Initialises a large endpoint as a blocking stream on `fd`. Returns false and sets errno on
 * failure. */
bool pier__blocking_init(pier__endpoint *endpoint, int fd, pier__handle_info info);

/* Returns the result of a shutdown for a descriptor that is not a socket. The shutdown of a
 * terminal or a pipe is unsupported. The shutdown of a file succeeds, because a file has no peer to
 * notify. */
pier_status pier__blocking_shutdown_status(int fd);

/* The back-end interface's `perform` for blocking reads and writes, and its `close_blocking`. */
void pier__blocking_perform(pier__work_request *work);
void pier__blocking_close(pier__large_endpoint *stream);

#endif
