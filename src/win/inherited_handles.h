/* The Windows handles that a child process inherits. */
#ifndef PIER_WIN_INHERITED_HANDLES_H
#define PIER_WIN_INHERITED_HANDLES_H

#include "native.h"

#include "backend/system.h"

typedef struct pier__inherited_handles {
    HANDLE streams[PIER__MAX_STREAMS]; /* opened for the child; NULL if it inherits none there */
    bool piped[PIER__MAX_STREAMS];     /* the command's pipe endpoint for that stream is open */
    size_t count;
    HANDLE all[PIER__MAX_STREAMS + PIER_MAX_EXTRAS]; /* the inheritable handles, without repeats */
    /* The table from which the child's C runtime takes its file descriptors, for `lpReserved2`. Its
     * size is 0 if the child has only standard streams. */
    BYTE table[sizeof(int) + PIER__MAX_STREAMS * (1 + sizeof(HANDLE))];
    WORD table_size;
} pier__inherited_handles;

/* Opens the streams that the command specifies, and collects all the handles to inherit. The call
 * blocks. The caller must call pier__inherited_handles_end() afterwards, even after a failure. */
pier_status pier__inherited_handles_begin(pier__caller *caller, const pier__command *command,
                                          pier__inherited_handles *inherited);

/* Closes this process's copies of the child's streams. If the child was not `started`,
 * this also closes the parent's ends of the command's pipes. */
void pier__inherited_handles_end(pier__inherited_handles *inherited, const pier__command *command,
                                 bool started);

#endif
