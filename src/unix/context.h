/* The context switch under a fiber. context_registers.c defines these functions for the processors
 * that it knows, and context_portable.c defines them for the others.
 *
 * A context is the state of code that is not running. It is stored on that code's own stack, and is
 * known by its address. A fiber and its resumer never run together, so they share one variable,
 * `other`, which holds the context of whichever is not running.
 *
 * The callee-saved registers and the floating-point control state belong to a context. The signal
 * mask and errno belong to the thread, so a switch does not change them. */
#ifndef PIER_UNIX_CONTEXT_H
#define PIER_UNIX_CONTEXT_H

#include "base/fiber.h"

/* The register switch needs 64-bit pointers, and does not sign them as Apple's arm64e does. */
#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__) && !defined(__arm64e__) &&  \
    (defined(__ELF__) || defined(__APPLE__)) && !defined(PIER_PORTABLE_CONTEXT)
#define PIER__REGISTER_SWITCH
#endif

/* Returns whether the calling thread can switch stacks. */
bool pier__context_is_supported(void);

/* Saves the caller's context in `*other`, and calls `function` on the `size` bytes at `stack`, with
 * the caller's floating-point control state. When `function` returns, the context that is then in
 * `*other` continues, and `*other` becomes NULL. */
__attribute__((visibility("hidden"))) void pier__context_start(pier__fiber *fiber, void **other,
                                                               void (*function)(pier__fiber *),
                                                               char *stack, size_t size);

/* Continues the context in `*other`, and puts the caller's context in its place. */
__attribute__((visibility("hidden"))) void pier__context_swap(void **other);

#endif
