/* Process-wide state that an application may inherit or set up around pier: signal dispositions and
 * masks, resource limits, sandboxes and forks. A function that returns bool returns false if this
 * platform cannot do the work. */
#ifndef TEST_PROCESS_STATE_H
#define TEST_PROCESS_STATE_H

#include "children.h"

/* A tear-down that restores all of this state. */
int process_state_tear_down(void **state);
#define PROCESS_STATE_CASE(name)                                                                   \
    cmocka_unit_test_setup_teardown(name, fixture_set_up, process_state_tear_down)
void os_restore_process_state(void);

#define SIGNALS(...) (const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__}))
pier_trap *open_trap(const int *signals, size_t count);
void close_trap(pier_trap *trap);
int next_signal(pier_trap *trap);

/* Starts a child that runs until its input is closed, and then exits with 0. */
child start_waiting_child(void);

/* Closes such a child's input, waits for its exit, and closes its handle. */
void finish_child(child waiting);

typedef enum os_disposition {
    OS_DEFAULT,
    OS_IGNORED,
    OS_HANDLED,
    OS_DEFAULT_WITHOUT_ZOMBIES, /* SA_NOCLDWAIT */
    OS_HANDLED_WITHOUT_ZOMBIES,
    OS_TRAPPED, /* caught by a handler that is not the test's */
} os_disposition;

/* Windows has only OS_DEFAULT and OS_IGNORED, and only for the interrupt signal. */
bool os_set_disposition(int signal, os_disposition disposition);
os_disposition os_disposition_of(int signal);

/* These use the signal mask of the calling thread. */
bool os_block(int signal, bool blocks);
bool os_is_blocked(int signal);

/* SIGCHLD, or 0 on Windows. */
extern const int os_child_signal;
#define NEEDS_SIGCHLD() SKIP_UNLESS(os_child_signal, "Windows has no SIGCHLD and no zombies")

/* Reaps a child, as a handler that calls waitpid(-1) would. Returns the exit code, or 128 plus the
 * number of the signal that ended the child. */
int os_reap(int64_t id);

/* Starts a child without pier, and returns its id once it is a zombie with the exit code 7. */
int64_t os_make_zombie(void);

/* Whether pier can still get a child's exit status after other code has reaped the child. */
bool os_keeps_reaped_statuses(void);

/* Whether dlclose() or FreeLibrary() ever unloads anything. */
extern const bool os_unloads_modules;

/* Returns 0 if the number of threads is not known. */
size_t os_count_threads(void);

bool os_limit_descriptors(size_t count);

/* Inserts an entry at the start of the environment. The entry may be a duplicate or malformed. */
bool os_prepend_to_environment(const char *entry);

/* Makes the system calls that only newer kernels have fail, on this thread and on the threads that
 * it starts. They fail with EPERM if `as_forbidden` is set, and otherwise with ENOSYS. */
bool os_enter_sandbox(bool as_forbidden);

/* Runs `main` in a forked child. `main` must not use assertions. Returns the child's id, or 0 on
 * Windows. */
int64_t os_fork(int (*main)(void *argument), void *argument);

#endif
