/* Fibers on POSIX. Each stack is a mapping of its own, with a guard at its low end. */
#include "base/fiber.h"

#include "base/builtins.h"
#include "unix/fiber_tools.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MAP_STACK
#define MAP_STACK 0
#endif

/* A function with a large frame could step over a guard of one page without touching it. */
enum { GUARD_SIZE = 65536 };

/* Returns the lowest usable address, or NULL. The guard splits the mapping in two, so either call
 * can reach the OS's limit on the number of mappings. */
static char *map_stack(size_t size)
{
    char *guard = mmap(NULL, GUARD_SIZE + size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANON | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED)
        return NULL;
    if (mprotect(guard, GUARD_SIZE, PROT_NONE) != 0) {
        munmap(guard, GUARD_SIZE + size);
        return NULL;
    }
#ifdef MADV_NOHUGEPAGE
    /* A huge page would make far more resident than the fiber touches. This call fails if the
     * kernel has no huge pages. */
    madvise(guard + GUARD_SIZE, size, MADV_NOHUGEPAGE);
#endif
    return guard + GUARD_SIZE;
}

pier_status pier__fiber_init(pier__fiber *fiber, size_t stack_size,
                             void (*main)(pier__fiber *fiber))
{
    if (!pier__context_is_supported())
        return PIER_UNSUPPORTED;
    /* The extra page holds pier's own frames, so that the program can use the stated size. */
    size_t size = stack_size + (size_t)sysconf(_SC_PAGESIZE);
    char *bottom = map_stack(size);
    if (!bottom)
        return PIER_NO_MEMORY;
    fiber->main = main;
    pier__fiber_stack *stack = pier__fiber_stack_of(fiber);
    *stack = (pier__fiber_stack){.bottom = bottom, .size = size};
    pier__fiber_tools_add(stack);
    return PIER_OK;
}

void pier__fiber_destroy(pier__fiber *fiber)
{
    assert(!pier__fiber_is_current(fiber));
    pier__fiber_stack *stack = pier__fiber_stack_of(fiber);
    pier__fiber_tools_remove(stack);
    munmap(stack->bottom - GUARD_SIZE, GUARD_SIZE + stack->size);
}

/* Here and in pier__fiber_suspend() the switch is a tail call. The processor mispredicts each
 * return that follows a switch, so any work after the switch would cost more than the switch. */
void pier__fiber_resume(pier__fiber *fiber, pier__fiber_thread *thread)
{
    (void)thread;
    if (pier__fiber_stack_of(fiber)->is_sanitized)
        pier__fiber_enter_sanitized(fiber);
    else
        pier__fiber_enter(fiber);
}

void pier__fiber_suspend(pier__fiber *fiber)
{
    pier__context_swap(&pier__fiber_stack_of(fiber)->other);
}

/* This uses the frame's address, because a sanitizer may keep local variables elsewhere. */
bool pier__fiber_is_current(const pier__fiber *fiber)
{
    const pier__fiber_stack *stack = (const void *)fiber->opaque;
    return (uintptr_t)PIER__FRAME_ADDRESS() - (uintptr_t)stack->bottom < stack->size;
}

void pier__fiber_thread_restore(pier__fiber_thread *thread)
{
    (void)thread;
}
