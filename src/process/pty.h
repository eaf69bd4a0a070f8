/* A child's pseudo-terminal, and the two streams through which the parent uses it. */
#ifndef PIER_PROCESS_PTY_H
#define PIER_PROCESS_PTY_H

#include "backend/process_calls.h"

typedef struct pier__child_terminal pier__child_terminal;

/* Allocates a terminal, and makes `command` ask the spawn to open it. Stores the new input and
 * output streams, which are not open yet, in `streams`. Returns NULL if memory runs out. The caller
 * owns the streams even then.
 *
 * The terminal has three references: one for each stream, and one for the process handle. */
pier__child_terminal *pier__child_terminal_new(pier_loop *loop, pier__command *command,
                                               pier_stream *streams[2]);

/* Frees a terminal that the spawn did not open. Like the next function, it ignores NULL. */
void pier__child_terminal_discard(pier__child_terminal *self);

/* Releases the process handle's reference. */
void pier__child_terminal_release(pier__child_terminal *self);

pier_status pier__child_terminal_resize(pier__child_terminal *self, pier__terminal_size size);

#endif
