/* Streams whose descriptors other processes share, so that their flags must stay as they are. */
#ifndef PIER_UNIX_BLOCKING_H
#define PIER_UNIX_BLOCKING_H

#include "backend/system.h"

/* The endpoint is wide. Returns false, with errno set, on failure. */
bool pier__blocking_init(pier__endpoint *endpoint, int fd, pier__handle_info info);

/* For a shutdown of what is no socket. A file has nobody to tell. */
pier_status pier__blocking_shutdown_status(int fd);

/* The seam's functions. */
void pier__blocking_perform(pier__work_request *work);
void pier__blocking_close(pier__large_endpoint *stream);

#endif
