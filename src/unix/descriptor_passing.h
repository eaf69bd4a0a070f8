/* Passing file descriptors over a Unix socket. These functions set the request's result and return
 * true, or return false if the request must wait for readiness. */
#ifndef PIER_UNIX_DESCRIPTOR_PASSING_H
#define PIER_UNIX_DESCRIPTOR_PASSING_H

#include "unix/descriptor.h"

bool pier__descriptors_try_send(const pier__descriptor *socket, pier__request *request);
bool pier__descriptors_try_receive(pier__descriptor *socket, pier__request *request,
                                   pier__buffers *buffers);

#endif
