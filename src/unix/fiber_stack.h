/* The stack of a fiber on POSIX, and what the sanitizers and Valgrind are told about it. */
#ifndef PIER_UNIX_FIBER_STACK_H
#define PIER_UNIX_FIBER_STACK_H

#include "base/fiber.h"
#include "unix/context.h"

/* This is stored in the `opaque` field of a fiber. */
typedef struct pier__fiber_stack {
    void *other;  /* see context.h; NULL while the fiber is idle */
    char *bottom; /* the lowest usable address, just above the guard */
    size_t size;
    bool is_sanitized; /* whether the process has a sanitizer that must hear of each switch */
    unsigned valgrind_id;
    void *tsan_fiber;
    void *fake_stack;      /* where AddressSanitizer keeps the fiber's local variables, or NULL */
    size_t fake_root_size; /* how much of the fake stack LeakSanitizer searches for pointers */
} pier__fiber_stack;

_Static_assert(sizeof(pier__fiber_stack) <= sizeof((pier__fiber *)0)->opaque, "it must fit");

static inline pier__fiber_stack *pier__fiber_stack_of(pier__fiber *fiber)
{
    return (pier__fiber_stack *)(void *)fiber->opaque;
}

/* Does the work of pier__fiber_resume(), without telling any tool. */
static inline void pier__fiber_enter(pier__fiber *fiber)
{
    pier__fiber_stack *stack = pier__fiber_stack_of(fiber);
    if (stack->other)
        pier__context_swap(&stack->other);
    else
        pier__context_start(fiber, &stack->other, fiber->main, stack->bottom, stack->size);
}

#endif
