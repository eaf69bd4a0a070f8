/* The handles that a child inherits. */
#ifndef PIER_WIN_INHERITED_HANDLES_H
#define PIER_WIN_INHERITED_HANDLES_H

#include "native.h"

#include "backend/system.h"

typedef struct pier__inherited_handles {
    HANDLE standard[3]; /* made for the child; NULL where it gets no such stream */
    bool piped[3];      /* the command's endpoint is open */
    size_t count;
    HANDLE all[3 + PIER_MAX_EXTRAS]; /* each once, and each inheritable */
} pier__inherited_handles;

/* Opens what the command asks for. It blocks. pier__inherited_handles_end() follows, after a
 * failure too. */
pier_status pier__inherited_handles_begin(pier__caller *caller, const pier__command *command,
                                          pier__inherited_handles *inherited);

/* Closes the child's ends in this process, and the command's pipes as well unless it `started`. */
void pier__inherited_handles_end(pier__inherited_handles *inherited, const pier__command *command,
                                 bool started);

#endif
