/* Starting a child without copying the parent's memory. */
#ifndef PIER_UNIX_LAUNCH_H
#define PIER_UNIX_LAUNCH_H

#include "backend/system.h"

#include <sys/types.h>

/* Blocks. On success the command's pipes are open. */
pier_status pier__launch(pier__caller *caller, const pier__command *command, pid_t *id);

#endif
