/* The context switch for any processor, with the C library's ucontext functions. Each switch makes
 * two system calls for the signal mask. If the C library lacks the functions, there are no
 * fibers. */
#include "unix/context.h"

#if !defined(PIER__REGISTER_SWITCH) && defined(PIER_HAVE_UCONTEXT)

#include <signal.h>
#include <ucontext.h>

/* A context must be on the real stack, and AddressSanitizer would move it to a fake one. */
#define ON_REAL_STACK __attribute__((no_sanitize_address))

typedef struct launch {
    pier__fiber *fiber;
    void **other;
    void (*function)(pier__fiber *);
} launch;

/* A switch installs the signal mask that is stored in its target. That mask is stale if the thread
 * has started or stopped a trap since, or if the loop has moved to another thread. */
static ucontext_t *exchange(void **other, ucontext_t *saved)
{
    ucontext_t *target = *other;
    *other = saved;
    pthread_sigmask(SIG_BLOCK, NULL, &target->uc_sigmask);
    return target;
}

/* makecontext() passes only integers, so the address of the launch comes in two halves. This
 * function never returns, so ThreadSanitizer must not record that it was called. */
#if __has_attribute(disable_sanitizer_instrumentation)
__attribute__((disable_sanitizer_instrumentation))
#endif
__attribute__((no_sanitize_thread)) ON_REAL_STACK static void
enter(unsigned high, unsigned low)
{
    launch own = *(launch *)(uintptr_t)((uint64_t)high << 32 | low);
    own.function(own.fiber);
    setcontext(exchange(own.other, NULL));
}

bool pier__context_is_supported(void)
{
    return true;
}

ON_REAL_STACK void pier__context_start(pier__fiber *fiber, void **other,
                                       void (*function)(pier__fiber *), char *stack, size_t size)
{
    launch given = {fiber, other, function};
    uint64_t address = (uintptr_t)&given;
    ucontext_t first = {0};
    getcontext(&first);
    first.uc_stack.ss_sp = stack;
    first.uc_stack.ss_size = size;
    makecontext(&first, (void (*)(void))enter, 2, (unsigned)(address >> 32), (unsigned)address);

    ucontext_t saved = {0};
    *other = &saved;
    swapcontext(&saved, &first);
} /* NOLINT(clang-analyzer-core.StackAddressEscape): the switch back has replaced `*other` */

ON_REAL_STACK void pier__context_swap(void **other)
{
    ucontext_t saved = {0};
    swapcontext(&saved, exchange(other, &saved));
} /* NOLINT(clang-analyzer-core.StackAddressEscape): the switch back has replaced `*other` */

#elif !defined(PIER__REGISTER_SWITCH)

#include <assert.h>

bool pier__context_is_supported(void)
{
    return false;
}

void pier__context_start(pier__fiber *fiber, void **other, void (*function)(pier__fiber *),
                         char *stack, size_t size)
{
    (void)fiber, (void)other, (void)function, (void)stack, (void)size;
    assert(!"no fiber can have been initialised");
}

void pier__context_swap(void **other)
{
    (void)other;
    assert(!"no fiber can have been initialised");
}

#endif
