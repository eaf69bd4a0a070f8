/* Reading and writing sockets and pipes without blocking. The functions that return a bool set the
 * request's result and return true, or return false if the request must wait for readiness. */
#ifndef PIER_UNIX_STREAM_H
#define PIER_UNIX_STREAM_H

#include "unix/descriptor.h"

bool pier__stream_try_read(pier__descriptor *stream, pier__request *request, void *into,
                           size_t size);
bool pier__stream_try_receive(pier__descriptor *stream, pier__request *request,
                              pier__buffers *buffers);
bool pier__stream_try_send(pier__descriptor *stream, pier__request *request);
/* Handles the result of a send that the caller has already made. `sent` is the send's return value.
 * If `sent` is negative, errno must hold the error. */
bool pier__stream_finish_send(pier__descriptor *stream, pier__request *request, ssize_t sent);

/* Initialises an endpoint with one end of a pipe that this process created, and makes that end
 * non-blocking. The endpoint then owns `fd`. */
void pier__stream_adopt_pipe(pier__endpoint *endpoint, int fd);

#endif
