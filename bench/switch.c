/* pier-switch count=N
 *
 * Measures a bare switch between two stacks, with no loop. Each command, "pier" or "boost", makes N
 * round trips and prints the CPU time of one switch in microseconds.
 *
 * Boost.Context is at its fastest here. The program calls the assembly functions that Boost's C++
 * classes wrap, and it links them statically, as it links pier's. */
#include "measure.h"
#include "settings.h"

#include "base/fiber.h"

#include <stdio.h>
#include <string.h>

enum { STACK_SIZE = 262144 };

typedef struct boost_transfer {
    void *context;
    void *data;
} boost_transfer;

boost_transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *top, size_t size, void (*function)(boost_transfer));

static size_t visits;
static pier__fiber fiber;
static void *boost_context;

static void stay_in_pier(pier__fiber *self)
{
    for (;;) {
        visits++;
        pier__fiber_suspend(self);
    }
}

static void stay_in_boost(boost_transfer from)
{
    for (;;) {
        visits++;
        from = jump_fcontext(from.context, NULL);
    }
}

static void visit_pier(size_t count)
{
    pier__fiber_thread thread = {0};
    for (size_t i = 0; i < count; i++)
        pier__fiber_resume(&fiber, &thread);
    pier__fiber_thread_restore(&thread);
}

static void visit_boost(size_t count)
{
    void *context = boost_context;
    for (size_t i = 0; i < count; i++)
        context = jump_fcontext(context, NULL).context;
    boost_context = context;
}

/* Boost reloads the floating-point state at each switch, which some processors do far more slowly
 * if the two sides have different exception flags. Reading the clock sets the flag for an inexact
 * result, so this function does that before Boost's context inherits the flags. */
static void set_up(void)
{
    static char *stack;
    volatile double now = microseconds(CLOCK_MONOTONIC) / 3;
    (void)now;
    require(pier__fiber_init(&fiber, STACK_SIZE, stay_in_pier) == PIER_OK, "making a fiber");
    stack = allocate(STACK_SIZE, 1);
    boost_context = make_fcontext(stack + STACK_SIZE, STACK_SIZE, stay_in_boost);
}

int main(int argc, char **argv)
{
    (void)argc;
    take_settings(argv);
    size_t count = setting("count");
    set_up();
    for (const char *command; (command = next_command());) {
        void (*visit)(size_t) = strcmp(command, "pier\n") == 0 ? visit_pier : visit_boost;
        visits = 0;
        double start = microseconds(CLOCK_THREAD_CPUTIME_ID);
        visit(count);
        double cpu = microseconds(CLOCK_THREAD_CPUTIME_ID) - start;
        require(count > 0 && visits == count, "making every switch");
        printf("cpu=%g\n", cpu / (2 * (double)count));
    }
    return 0;
}
