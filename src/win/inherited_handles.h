/* The Windows handles that a child process inherits. */
#ifndef PIER_WIN_INHERITED_HANDLES_H
#define PIER_WIN_INHERITED_HANDLES_H

#include "native.h"

#include "backend/system.h"

typedef struct pier__inherited_handles {
    HANDLE standard[3]; /* opened for the child; NULL if the child lacks that stream */
    bool piped[3];      /* the command's pipe endpoint for that stream is open */
    size_t count;
    HANDLE all[3 + PIER_MAX_EXTRAS]; /* the inheritable handles, without repeats */
} pier__inherited_handles;

/* Opens the standard streams that the command specifies, and collects all the handles to inherit.
 * The call blocks. The caller must call pier__inherited_handles_end() afterwards, even after a
 * failure. */
pier_status pier__inherited_handles_begin(pier__caller *caller, const pier__command *command,
                                          pier__inherited_handles *inherited);

/* Closes this process's copies of the child's standard streams. If the child was not `started`,
 * this also closes the parent's ends of the command's pipes. */
void pier__inherited_handles_end(pier__inherited_handles *inherited, const pier__command *command,
                                 bool started);

#endif
