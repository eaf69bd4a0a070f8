/* The parts of the POSIX pier__local_calls that have files of their own. */
#ifndef PIER_UNIX_LOCAL_H
#define PIER_UNIX_LOCAL_H

#include "backend/local_calls.h"

extern const pier__identity_calls pier__unix_identities;
extern const pier__socket_passing_calls pier__unix_socket_passing;

#endif
