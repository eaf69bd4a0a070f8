/* Starting a child process, with the descriptors for its redirects. */
#ifndef PIER_UNIX_LAUNCH_H
#define PIER_UNIX_LAUNCH_H

#include "backend/system.h"

#include <sys/types.h>

/* Starts the command, and stores the child's process id in `*id`. This function blocks. On success,
 * the endpoints in `command->pipes` are open. */
pier_status pier__launch(pier__caller *caller, const pier__command *command, pid_t *id);

#endif
