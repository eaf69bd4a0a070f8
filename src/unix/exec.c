/* Creating a child process with posix_spawn() or vfork(). The child starts with an empty signal
 * mask and default dispositions. The exception is an ignored SIGHUP, which stays ignored, because
 * nohup is meant to apply to descendants too. */
#include "unix/exec.h"

#include "unix/disposition.h"
#include "unix/kernel.h"
#include "unix/pending_spawns.h"
#include "unix/process_lock.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#ifndef POSIX_SPAWN_SETSID
#define POSIX_SPAWN_SETSID POSIX_SPAWN_SETPGROUP /* FreeBSD: a new group, but no new session */
#endif
#ifndef POSIX_SPAWN_CLOEXEC_DEFAULT
#define POSIX_SPAWN_CLOEXEC_DEFAULT 0 /* only macOS can close all unlisted descriptors */
#endif

typedef struct spawn_params {
    const pier__command *command;
    const int *sources;
    int count;
} spawn_params;

static bool wants_session(const spawn_params *self)
{
    return self->command->flags & (PIER_SPAWN_TREE | PIER_SPAWN_DETACHED);
}

static bool is_inheritable(int fd)
{
    return fcntl(fd, F_GETFD) == 0;
}

/* Returns a number that is greater than every descriptor that a child would inherit. It misses a
 * descriptor that another thread opens at the same time without O_CLOEXEC. */
static int end_of_inheritable(void)
{
    enum { MAX_TO_TRY = 65536 };
    DIR *directory = opendir("/proc/self/fd");
    if (!directory) {
        long limit = sysconf(_SC_OPEN_MAX);
        return limit > 0 && limit < MAX_TO_TRY ? (int)limit : MAX_TO_TRY;
    }
    int end = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= end && is_inheritable(fd))
            end = fd + 1;
    }
    closedir(directory);
    return end;
}

/* Adds the actions that close every descriptor from `first` upwards. Like all the functions below
 * that return an int, it returns 0 or an errno value. */
typedef int close_rest_fn(posix_spawn_file_actions_t *actions, int first);

static int close_one_by_one(posix_spawn_file_actions_t *actions, int first)
{
    int error = 0;
    int end = POSIX_SPAWN_CLOEXEC_DEFAULT ? 0 : end_of_inheritable();
    for (int fd = first; !error && fd < end; fd++) {
        if (is_inheritable(fd))
            error = posix_spawn_file_actions_addclose(actions, fd);
    }
    return error;
}

static int add_actions(const spawn_params *self, posix_spawn_file_actions_t *actions,
                       close_rest_fn *close_rest)
{
    int error = 0;
    for (int target = 0; !error && target < self->count; target++)
        error = posix_spawn_file_actions_adddup2(actions, self->sources[target], target);
    if (!error && self->command->directory)
        error = posix_spawn_file_actions_addchdir_np(actions, self->command->directory);
    return error ? error : close_rest(actions, self->count);
}

static void set_attributes(const spawn_params *self, posix_spawnattr_t *attributes)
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
                (wants_session(self) ? POSIX_SPAWN_SETSID : 0);
    posix_spawnattr_setflags(attributes, (short)flags);
}

static int spawn_with(const spawn_params *self, close_rest_fn *close_rest, pid_t *id)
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

static int spawn(const spawn_params *self, pid_t *id)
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

/* Runs in the child of vfork(), and returns only on failure. */
static int exec_ignoring_hangup(const spawn_params *self, int end)
{
    const pier__command *command = self->command;
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    for (int signal = SIGHUP + 1; signal < NSIG; signal++)
        pier__reset_signal(signal);
    for (int target = 0; target < self->count; target++) {
        if (dup2(self->sources[target], target) < 0 || fcntl(target, F_SETFD, 0) < 0)
            return errno;
    }
    for (int fd = self->count; fd < end; fd++) {
        if (is_inheritable(fd))
            close(fd);
    }
    if ((wants_session(self) && setsid() < 0) ||
        (command->directory && chdir(command->directory) != 0))
        return errno;
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    execve(command->program, command->arguments, command->environment);
    return errno;
}

/* Starts a child that ignores SIGHUP while the parent catches it. posix_spawn() cannot do that, and
 * if the parent ignored the signal during the spawn, its trap could miss a signal. On systems where
 * vfork() does not share memory, such as macOS, a failure is visible only as exit code 127. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static int spawn_ignoring_hangup(const spawn_params *self, pid_t *id)
{
    int end = end_of_inheritable();
    volatile int error = 0;
    /* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork): as posix_spawn() does */
    pid_t child = vfork();
    if (child == 0) {
        error = exec_ignoring_hangup(self, end);
        _exit(127);
    }
    /* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    if (child < 0)
        return errno;
    if (error)
        waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED);
    *id = child;
    return error;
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

int pier__exec_child(const pier__command *command, const int *sources, int count, pid_t *id)
{
    const spawn_params self = {command, sources, count};
    pier__pending_spawn pending_spawn;
    pier__pending_spawns_add(&pending_spawn);
    int error =
        hangup_traps > 0 && ignores_hangup() ? spawn_ignoring_hangup(&self, id) : spawn(&self, id);
    pier__pending_spawns_remove(&pending_spawn);
    return error;
}
