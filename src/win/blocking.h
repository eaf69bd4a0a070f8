/* Blocking streams, which only blocking calls can serve. These are synchronous pipes, files,
 * devices and the console, and also sockets and overlapped handles that other processes share. A
 * blocking stream has a large endpoint. */
#ifndef PIER_WIN_BLOCKING_H
#define PIER_WIN_BLOCKING_H

#include "native.h"

#include "backend/system.h"
#include "win/console.h"

/* Prepares the endpoint of a blocking stream. In the endpoint's pier__object, this sets only
 * `handle`. */
pier_status pier__blocking_init(pier__caller *caller, pier__large_endpoint *stream, HANDLE handle);

/* Performs a PIER__BLOCKING_READ or a PIER__BLOCKING_WRITE. It runs on any thread, and the loop may
 * have been freed. */
void pier__blocking_perform(pier__work_request *work);

/* Performs a PIER__SHUTDOWN immediately. If the shutdown closes the Windows handle, the endpoint
 * then stores INVALID_HANDLE_VALUE. */
void pier__blocking_shutdown(pier__endpoint *endpoint, pier__request *request);

/* Implements `interrupt` in pier__native_calls. */
bool pier__blocking_interrupt(pier__work_request *work, bool is_closing);

bool pier__blocking_is_two_way_pipe(const pier__endpoint *endpoint);

/* Returns whether the stream is a two-way pipe that is also overlapped. Only then does a query not
 * wait for a read that is in progress. */
bool pier__blocking_is_local(const pier__endpoint *endpoint);

/* Returns whether the other end of a synchronous pipe has closed. It returns false rather than wait
 * for a call in progress, because the peer's close would end that call. */
bool pier__blocking_has_peer_closed(const pier__endpoint *endpoint);

/* Returns the stream's console state, or NULL if the stream is not a console. */
pier__console *pier__blocking_console(pier__large_endpoint *stream);

#endif
