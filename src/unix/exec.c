/* Creating a child process with posix_spawn(), where that is enough. The child starts with an empty
 * signal mask and default dispositions. The exception is an ignored SIGHUP, which stays ignored,
 * because nohup is meant to apply to descendants too. */
#include "unix/exec.h"

#include "unix/disposition.h"
#include "unix/fork_exec.h"
#include "unix/kernel.h"
#include "unix/pending_spawns.h"
#include "unix/process_lock.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>

#ifndef POSIX_SPAWN_SETSID
#define POSIX_SPAWN_SETSID POSIX_SPAWN_SETPGROUP /* FreeBSD: a new group, but no new session */
#endif
#ifndef POSIX_SPAWN_CLOEXEC_DEFAULT
#define POSIX_SPAWN_CLOEXEC_DEFAULT 0 /* only macOS can close all unlisted descriptors */
#endif

/* Adds the actions that close every descriptor from `first` upwards. Like all the functions below
 * that return an int, it returns 0 or an errno value. */
typedef int close_rest_fn(posix_spawn_file_actions_t *actions, int first);

static int close_one_by_one(posix_spawn_file_actions_t *actions, int first)
{
    int error = 0;
    int end = POSIX_SPAWN_CLOEXEC_DEFAULT ? 0 : pier__end_of_inheritable();
    for (int fd = first; !error && fd < end; fd++) {
        if (pier__is_inheritable(fd))
            error = posix_spawn_file_actions_addclose(actions, fd);
    }
    return error;
}

static int add_actions(const pier__spawn_params *self, posix_spawn_file_actions_t *actions,
                       close_rest_fn *close_rest)
{
    int error = 0;
    for (int target = 0; !error && target < self->count; target++)
        error = posix_spawn_file_actions_adddup2(actions, self->sources[target], target);
    if (!error && self->command->directory)
        error = posix_spawn_file_actions_addchdir_np(actions, self->command->directory);
    return error ? error : close_rest(actions, self->count);
}

static void set_attributes(const pier__spawn_params *self, posix_spawnattr_t *attributes)
{
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    /* sigfillset() omits the C library's internal signals, and the child would then ignore them. */
    memset(&signals, 0xFF, sizeof signals);
    sigdelset(&signals, SIGKILL);
    sigdelset(&signals, SIGSTOP);
    sigdelset(&signals, SIGHUP);
    posix_spawnattr_setsigdefault(attributes, &signals);
    int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_CLOEXEC_DEFAULT |
                (pier__wants_session(self->command) ? POSIX_SPAWN_SETSID : 0);
    posix_spawnattr_setflags(attributes, (short)flags);
}

static int spawn_with(const pier__spawn_params *self, close_rest_fn *close_rest, pid_t *id)
{
    const pier__command *command = self->command;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = add_actions(self, &actions, close_rest);
    if (!error)
        error = posix_spawnattr_init(&attributes);
    if (!error) {
        set_attributes(self, &attributes);
        error = posix_spawn(id, command->program, &actions, &attributes, command->arguments,
                            command->environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int spawn(const pier__spawn_params *self, pid_t *id)
{
#ifdef PIER_HAVE_SPAWN_CLOSEFROM
    /* glibc's closefrom action needs close_range() or /proc. A sandbox may provide neither, and the
     * resulting error looks the same as an error about the program. So after such an error, the
     * spawn is retried without that action. */
    int error = spawn_with(self, posix_spawn_file_actions_addclosefrom_np, id);
    if (error != ENOENT && error != EACCES && error != EPERM)
        return error;
#endif
    return spawn_with(self, close_one_by_one, id);
}

static atomic_size_t hangup_traps;

static bool ignores_hangup(void)
{
    pier__process_lock();
    bool is_ignored = pier__disposition_is_ignored(SIGHUP);
    pier__process_unlock();
    return is_ignored;
}

void pier__exec_add_hangup_trap(void)
{
    hangup_traps++;
    if (ignores_hangup())
        pier__pending_spawns_wait();
}

void pier__exec_remove_hangup_trap(void)
{
    hangup_traps--;
}

/* posix_spawn() cannot make a child ignore SIGHUP while the parent catches it. If the parent
 * ignored the signal during the spawn, its trap could miss a signal. */
static bool needs_fork(const pier__command *command)
{
    return command->flags & (PIER_SPAWN_TERMINAL | PIER_SPAWN_USER | PIER_SPAWN_KILL_WITH_PARENT) ||
           (hangup_traps > 0 && ignores_hangup());
}

pier_status pier__exec_child(pier__caller *caller, const pier__command *command, const int *sources,
                             int count, pid_t *id)
{
    const pier__spawn_params self = {command, sources, count};
    pier__pending_spawn pending_spawn;
    pier__pending_spawns_add(&pending_spawn);
    /* nohup protects from the hang-up of the parent's terminal, and not of the child's own. */
    pier__spawn_result result = needs_fork(command)
                                    ? pier__fork_exec(&self, !command->pty && ignores_hangup(), id)
                                    : pier__exec_result(spawn(&self, id));
    pier__pending_spawns_remove(&pending_spawn);
    caller->os_error = result.error;
    return result.status;
}
