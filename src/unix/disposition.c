/* Changing and restoring signal dispositions. The application may also change a disposition at any
 * time. So pier reads the current disposition first, and restores the saved disposition only if the
 * current one is still pier's. */
#include "unix/disposition.h"

#include "unix/crash.h"
#include "unix/process_lock.h"

#include <pier/signal.h>

#include <signal.h>

static struct disposition {
    size_t traps;
    struct sigaction saved; /* the application's disposition */
} dispositions[PIER_MAX_SIGNAL + 1];

static void (*trap_handler)(int);
static size_t children;
static bool keeps_statuses; /* pier has changed SIGCHLD to keep its children's exit statuses */

static bool discards_statuses(const struct sigaction *action)
{
    return action->sa_handler == SIG_IGN || (action->sa_flags & SA_NOCLDWAIT);
}

/* Returns the substitute that pier installs, while it has children, for a SIGCHLD disposition that
 * discards exit statuses. SIGURG in the mask and SA_NODEFER are harmless markers. They distinguish
 * the substitute from a similar disposition that the application sets later. */
static struct sigaction substitute_for(struct sigaction action)
{
    action.sa_flags &= ~SA_NOCLDWAIT;
    sigaddset(&action.sa_mask, SIGURG);
    if (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) {
        action.sa_handler = SIG_DFL;
        action.sa_flags |= SA_NODEFER;
    }
    return action;
}

static bool is_substitute_for(const struct sigaction *current, const struct sigaction *saved)
{
    const struct sigaction expected = substitute_for(*saved);
    return current->sa_handler == expected.sa_handler && sigismember(&current->sa_mask, SIGURG) &&
           !((current->sa_flags ^ expected.sa_flags) & (SA_NOCLDWAIT | SA_NODEFER));
}

/* `trap_handler` is NULL before the first trap, and must not match SIG_DFL, which is also a null
 * pointer. */
static bool is_trap(const struct sigaction *action)
{
    return trap_handler && action->sa_handler == trap_handler;
}

static bool is_own(int signal, const struct sigaction *current)
{
    return is_trap(current) || (signal == SIGCHLD && keeps_statuses &&
                                is_substitute_for(current, &dispositions[signal].saved));
}

/* Restores the application's disposition for a signal that no trap catches. While pier has
 * children, a SIGCHLD disposition that discards exit statuses is replaced by its substitute. */
static void restore(int signal)
{
    struct disposition *self = &dispositions[signal];
    struct sigaction current;
    sigaction(signal, NULL, &current);
    if (self->traps > 0 && is_trap(&current))
        return;
    bool was_own = is_own(signal, &current);
    struct sigaction action = was_own ? self->saved : current;
    if (signal == SIGCHLD)
        keeps_statuses = children > 0 && discards_statuses(&action);
    if (signal == SIGCHLD && keeps_statuses) {
        self->saved = action;
        action = substitute_for(action);
    } else if (!was_own) {
        return;
    }
    sigaction(signal, &action, NULL);
}

bool pier__disposition_catch(int signal, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigaction before;
    sigemptyset(&action.sa_mask);
    if (pier__is_crash_signal(signal) || sigaction(signal, &action, &before) != 0)
        return false;
    trap_handler = handler;
    if (!is_own(signal, &before))
        dispositions[signal].saved = before;
    dispositions[signal].traps++;
    return true;
}

void pier__disposition_release(int signal)
{
    if (--dispositions[signal].traps == 0)
        restore(signal);
}

void pier__disposition_add_child(void)
{
    children++;
    restore(SIGCHLD);
}

void pier__disposition_remove_child(void)
{
    if (--children == 0)
        restore(SIGCHLD);
}

bool pier__disposition_is_ignored(int signal)
{
    struct sigaction current;
    sigaction(signal, NULL, &current);
    return (is_trap(&current) ? dispositions[signal].saved : current).sa_handler == SIG_IGN;
}

void pier__dispositions_after_fork(void)
{
    children = 0;
    for (int signal = 1; signal <= PIER_MAX_SIGNAL; signal++) {
        bool was_changed = dispositions[signal].traps > 0 || (signal == SIGCHLD && keeps_statuses);
        dispositions[signal].traps = 0;
        if (was_changed)
            restore(signal);
    }
}
