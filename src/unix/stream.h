/* Reading and writing sockets and pipes without blocking. These answer the request and return true,
 * or return false if it has to wait for readiness. */
#ifndef PIER_UNIX_STREAM_H
#define PIER_UNIX_STREAM_H

#include "unix/descriptor.h"

bool pier__stream_try_read(pier__descriptor *stream, pier__request *request, void *into,
                           size_t size);
bool pier__stream_try_receive(pier__descriptor *stream, pier__request *request,
                              pier__buffers *buffers);
bool pier__stream_try_send(pier__descriptor *stream, pier__request *request);
/* The same for a send that has been made, and returned `sent` and errno. */
bool pier__stream_finish_send(pier__descriptor *stream, pier__request *request, ssize_t sent);

/* Makes an endpoint of one end of a pipe that this process made. */
void pier__stream_adopt_pipe(pier__endpoint *endpoint, int fd);

#endif
