/* Tells the sanitizers and Valgrind about fibers, if the process runs under one of those tools. */
#ifndef PIER_UNIX_FIBER_TOOLS_H
#define PIER_UNIX_FIBER_TOOLS_H

#include "unix/fiber_stack.h"

/* Announces a stack that has just been mapped, and sets its `is_sanitized`. */
void pier__fiber_tools_add(pier__fiber_stack *stack);

/* Withdraws a stack that is about to be unmapped. */
void pier__fiber_tools_remove(pier__fiber_stack *stack);

/* Does the work of pier__fiber_resume() for a fiber whose stack `is_sanitized`. */
void pier__fiber_enter_sanitized(pier__fiber *fiber);

#endif
