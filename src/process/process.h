/* The state of a child process. */
#ifndef PIER_PROCESS_PROCESS_H
#define PIER_PROCESS_PROCESS_H

#include "loop/queued_handle.h"

struct pier_process {
    pier__queued_handle base;
    int64_t id;
    bool has_tree;
};

/* As pier__resource_new(). */
pier_status pier__process_new(pier_loop *loop, pier_process **process);

#endif
