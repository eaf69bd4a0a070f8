/* Streams that only blocking calls can serve: synchronous pipes, files, devices and the console,
 * and sockets and overlapped handles that other processes share. Their endpoints are wide. */
#ifndef PIER_WIN_BLOCKING_H
#define PIER_WIN_BLOCKING_H

#include "native.h"

#include "backend/system.h"
#include "win/console.h"

/* Keeps `handle` in the endpoint's pier__object, and touches nothing else of that. */
pier_status pier__blocking_init(pier__caller *caller, pier__large_endpoint *stream, HANDLE handle);

/* Does a PIER__BLOCKING_READ or a PIER__BLOCKING_WRITE. Any thread; the loop may be gone. */
void pier__blocking_perform(pier__work_request *work);

/* Answers a PIER__SHUTDOWN at once. If that closes the handle, it leaves INVALID_HANDLE_VALUE. */
void pier__blocking_shutdown(pier__endpoint *endpoint, pier__request *request);

/* An entry of pier__native_calls. */
bool pier__blocking_interrupt(pier__work_request *work, bool is_closing);

/* NULL if the stream is no console. */
pier__console *pier__blocking_console(pier__large_endpoint *stream);

#endif
