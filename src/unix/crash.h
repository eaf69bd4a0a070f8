/* The signals that report a crash. pier neither blocks nor catches them. */
#ifndef PIER_UNIX_CRASH_H
#define PIER_UNIX_CRASH_H

#include <signal.h>
#include <stdbool.h>

static inline bool pier__is_crash_signal(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGTRAP || signal == SIGSYS || signal == SIGABRT;
}

#endif
