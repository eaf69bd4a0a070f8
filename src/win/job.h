/* The job objects in which children are created. Any thread may call these functions, which return
 * 0 or a Windows error code. */
#ifndef PIER_WIN_JOB_H
#define PIER_WIN_JOB_H

#include "native.h"

/* Creates the job for one PIER_SPAWN_TREE, which the caller closes. */
DWORD pier__job_for_tree(HANDLE *job);

/* Gets the job whose members are killed when this process ends. The caller must not close it. */
DWORD pier__job_of_this_process(HANDLE *job);

#endif
