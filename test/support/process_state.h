/* The state that a program may have inherited or set up around pier: signal dispositions and masks,
 * limits, sandboxes and forks. A function that returns bool says whether this platform could. */
#ifndef TEST_PROCESS_STATE_H
#define TEST_PROCESS_STATE_H

#include "children.h"

/* A test after which all of that state is as usual again. */
int process_state_tear_down(void **state);
#define PROCESS_STATE_CASE(name)                                                                   \
    cmocka_unit_test_setup_teardown(name, fixture_set_up, process_state_tear_down)
void os_restore_process_state(void);

#define SIGNALS(...) (const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__}))
pier_trap *open_trap(const int *signals, size_t count);
void close_trap(pier_trap *trap);
int next_signal(pier_trap *trap);

/* A child that runs until its input is closed, and then exits with 0. */
child start_waiting_child(void);

/* Lets it end, waits for it, and closes its handle. */
void finish_child(child waiting);

typedef enum os_disposition {
    OS_DEFAULT,
    OS_IGNORED,
    OS_HANDLED,
    OS_DEFAULT_WITHOUT_ZOMBIES, /* SA_NOCLDWAIT */
    OS_HANDLED_WITHOUT_ZOMBIES,
    OS_TRAPPED, /* by a handler that is not the test's */
} os_disposition;

/* Windows has only the first two, for the interrupt. */
bool os_set_disposition(int signal, os_disposition disposition);
os_disposition os_disposition_of(int signal);

/* For the calling thread. */
bool os_block(int signal, bool blocks);
bool os_is_blocked(int signal);

/* SIGCHLD, or 0. */
extern const int os_child_signal;
#define NEEDS_SIGCHLD() SKIP_UNLESS(os_child_signal, "Windows has no SIGCHLD and no zombies")

/* Waits for a child, as a handler that calls waitpid(-1) would. Returns its exit code as a shell
 * does. */
int os_reap(int64_t id);

/* Starts a child without pier, and returns when it is a zombie with the exit code 7. */
int64_t os_make_zombie(void);

/* Whether the exit status of a child can still be had after other code has reaped it. */
bool os_keeps_reaped_statuses(void);

/* Whether dlclose() or FreeLibrary() ever unloads anything. */
extern const bool os_unloads_modules;

/* 0 if that is not known. */
size_t os_count_threads(void);

bool os_limit_descriptors(size_t count);

/* Puts a variable or any other text before the rest of the environment, whatever that has. */
bool os_prepend_to_environment(const char *entry);

/* Has the calls that only newer kernels have fail, for this thread and those that it starts: either
 * as unknown, or as forbidden. */
bool os_enter_sandbox(bool as_forbidden);

/* Runs `main`, which must not assert, in a forked child. Returns its id, or 0 on Windows. */
int64_t os_fork(int (*main)(void *argument), void *argument);

#endif
