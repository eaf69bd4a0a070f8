/* The parts of the POSIX pier__local_calls that have files of their own. */
#ifndef PIER_UNIX_LOCAL_H
#define PIER_UNIX_LOCAL_H

#include "backend/local_calls.h"

extern const pier__identity_calls pier__unix_identities;
extern const pier__handoff_calls pier__unix_handoffs;

#endif
