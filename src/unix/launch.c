/* Starting a child process: opening the descriptors for its redirects. */
#include "unix/launch.h"

#include "unix/error.h"
#include "unix/exec.h"
#include "unix/kernel.h"
#include "unix/open.h"
#include "unix/pending_spawns.h"
#include "unix/pty.h"
#include "unix/stream.h"

typedef struct launch {
    const pier__command *command;
    int source_count; /* the number of descriptors that the child receives */
    int sources[PIER__MAX_STREAMS + PIER_MAX_EXTRAS];
    pier__pending_pipe pipes[PIER__MAX_STREAMS];
    size_t temporary_count; /* descriptors that are closed again after the spawn */
    int temporaries[2 * PIER__MAX_STREAMS + PIER_MAX_EXTRAS];
} launch;

/* Records `fd` to be closed after the spawn. Like the functions below that provide a source, it
 * returns the descriptor, or -1 with errno set. */
static int temporary(launch *self, int fd)
{
    if (fd >= 0)
        self->temporaries[self->temporary_count++] = fd;
    return fd;
}

static int open_file(launch *self, const char *path, int flags)
{
    /* O_NONBLOCK prevents the open of a FIFO from waiting for the other end. */
    int fd = temporary(self, pier__open_at(AT_FDCWD, path, flags | O_NOCTTY | O_NONBLOCK, 0666));
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0)
        return -1;
    pier__set_blocking(fd, true);
    return S_ISDIR(info.st_mode) ? pier__fail_with(EISDIR) : fd;
}

/* Returns the index of the pipe end that the parent keeps. */
static int parent_end(int which)
{
    return which == STDIN_FILENO;
}

static int open_socket_pair(int ends[2], const void *context)
{
    (void)context;
    return pier__new_socket_pair(ends);
}

/* A program can open a pipe or a terminal again, as with /dev/stdout, only if its user owns it. The
 * descriptor itself works without that, so a refusal is no failure. */
static void give_to_user(const pier__command *command, int fd)
{
    if (command->flags & PIER_SPAWN_USER)
        (void)!fchown(fd, command->user, (gid_t)-1);
}

static int open_pipe(launch *self, int which, pier__pipe_opener *open_ends, const void *context)
{
    pier__pending_pipe *pipe = &self->pipes[which];
    if (!pier__pending_pipe_open(pipe, open_ends, context))
        return -1;
    int fd = pipe->ends[!parent_end(which)];
    if (open_ends == open_socket_pair)
        pier__set_blocking(fd, true);
    give_to_user(self->command, fd);
    return fd;
}

/* Makes the ends of a terminal's output from the ends of its input, which are in `context`. */
static int duplicate_reversed(int ends[2], const void *context)
{
    const int *original = context;
    ends[0] = fcntl(original[1], F_DUPFD_CLOEXEC, 0);
    ends[1] = ends[0] < 0 ? -1 : fcntl(original[0], F_DUPFD_CLOEXEC, 0);
    if (ends[1] >= 0)
        return 0;
    pier__close_if_open(ends[0]);
    return pier__fail_with(EMFILE);
}

static int open_terminal(launch *self, int which)
{
    if (which == STDIN_FILENO)
        return open_pipe(self, which, pier__pty_open, &self->command->terminal_size);
    if (which == STDOUT_FILENO)
        return open_pipe(self, which, duplicate_reversed, self->pipes[STDIN_FILENO].ends);
    return self->sources[STDOUT_FILENO];
}

static int checked_native(pier_native native)
{
    errno = EBADF;
    return native == (int)native && fcntl((int)native, F_GETFD) >= 0 ? (int)native : -1;
}

static int source_for(launch *self, int target)
{
    int stream_count = (int)self->command->stream_count;
    if (target >= stream_count)
        return checked_native(self->command->extras[target - stream_count]);
    const pier_redirect *redirect = &self->command->redirects[target];
    switch (redirect->to) {
    case PIER_TO_PIPE:
        return open_pipe(self, target, NULL, NULL);
    case PIER_TO_DUPLEX_PIPE:
        return open_pipe(self, target, open_socket_pair, NULL);
    case PIER__TO_TERMINAL:
        return open_terminal(self, target);
    case PIER_TO_FILE:
        return open_file(self, redirect->path,
                         target == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC);
    case PIER_TO_FILE_END:
        return open_file(self, redirect->path, O_WRONLY | O_CREAT | O_APPEND);
    case PIER_TO_NATIVE:
        return checked_native(redirect->native);
    default:
        if (redirect->to == PIER_TO_PARENT && pier__has_standard_stream(target))
            return target;
        return open_file(self, "/dev/null", O_RDWR);
    }
}

/* Chooses the source for the child's descriptor `target`. Returns 0 or an errno value. */
static int prepare_source(launch *self, int target)
{
    if (target == STDERR_FILENO && self->command->redirects[target].to == PIER_TO_OUTPUT) {
        self->sources[target] = STDOUT_FILENO;
        return 0;
    }
    int source = source_for(self, target);
    /* The child's descriptors are filled in increasing order. A source with a lower number than its
     * target would already be overwritten, so it is duplicated to a higher number. */
    if (source >= 0 && source < target) {
        source = temporary(self, fcntl(source, F_DUPFD_CLOEXEC, self->source_count));
        if (source < 0)
            return EMFILE;
    }
    self->sources[target] = source;
    return source < 0 ? errno : 0;
}

static pier_status prepare_and_exec(pier__caller *caller, launch *self, pid_t *id)
{
    for (int target = 0; target < self->source_count; target++) {
        caller->os_error = prepare_source(self, target);
        if (caller->os_error)
            return pier__status_of(caller->os_error);
    }
    const pier__command *command = self->command;
    pier_status status = pier__exec_child(caller, command, self->sources, self->source_count, id);
    if (caller->os_error != ETXTBSY)
        return status;
    pier__pending_spawns_wait();
    return pier__exec_child(caller, command, self->sources, self->source_count, id);
}

pier_status pier__launch(pier__caller *caller, const pier__command *command, pid_t *id)
{
    launch self = {command, .source_count = (int)(command->stream_count + command->extra_count)};
    pier_status status = prepare_and_exec(caller, &self, id);

    for (size_t i = 0; i < self.temporary_count; i++)
        close(self.temporaries[i]);
    for (int i = 0; i < (int)command->stream_count; i++) {
        int fd = pier__pending_pipe_take(&self.pipes[i], parent_end(i));
        if (status != PIER_OK || fd < 0)
            pier__close_if_open(fd);
        else if (command->redirects[i].to == PIER_TO_DUPLEX_PIPE)
            *pier__descriptor_of(command->pipes[i]) = (pier__descriptor){fd, .is_local = true};
        else
            pier__stream_adopt_pipe(command->pipes[i], fd);
    }
    return status;
}
