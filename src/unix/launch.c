/* Starting a child process: opening the descriptors for its redirects, and translating a failure
 * into a status. */
#include "unix/launch.h"

#include "unix/error.h"
#include "unix/exec.h"
#include "unix/kernel.h"
#include "unix/open.h"
#include "unix/pending_spawns.h"
#include "unix/stream.h"

enum { STANDARD_COUNT = 3 };

typedef struct launch {
    const pier__command *command;
    int source_count; /* the number of descriptors that the child receives */
    int sources[STANDARD_COUNT + PIER_MAX_EXTRAS];
    pier__pending_pipe pipes[STANDARD_COUNT];
    size_t temporary_count; /* descriptors that are closed again after the spawn */
    int temporaries[2 * STANDARD_COUNT + PIER_MAX_EXTRAS];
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

static int open_pipe(launch *self, int which)
{
    pier__pending_pipe *pipe = &self->pipes[which];
    return pier__pending_pipe_open(pipe) ? pipe->ends[!parent_end(which)] : -1;
}

static int checked_native(pier_native native)
{
    errno = EBADF;
    return native == (int)native && fcntl((int)native, F_GETFD) >= 0 ? (int)native : -1;
}

static int source_for(launch *self, int target)
{
    if (target >= STANDARD_COUNT)
        return checked_native(self->command->extras[target - STANDARD_COUNT]);
    const pier_redirect *redirect = &self->command->redirects[target];
    switch (redirect->to) {
    case PIER_TO_PIPE:
        return open_pipe(self, target);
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
    caller->os_error = pier__exec_child(self->command, self->sources, self->source_count, id);
    if (caller->os_error == ETXTBSY) {
        pier__pending_spawns_wait();
        caller->os_error = pier__exec_child(self->command, self->sources, self->source_count, id);
    }
    switch (caller->os_error) {
    case 0:
        return PIER_OK;
    case EAGAIN:
        return PIER_NO_THREADS;
    case ENOENT: /* the program and the directory exist, so the interpreter is missing */
        return PIER_NOT_EXECUTABLE;
    default:
        return pier__status_of(caller->os_error);
    }
}

pier_status pier__launch(pier__caller *caller, const pier__command *command, pid_t *id)
{
    launch self = {.command = command, .source_count = STANDARD_COUNT + (int)command->extra_count};
    pier_status status = prepare_and_exec(caller, &self, id);

    for (size_t i = 0; i < self.temporary_count; i++)
        close(self.temporaries[i]);
    for (int i = 0; i < STANDARD_COUNT; i++) {
        int fd = pier__pending_pipe_take(&self.pipes[i], parent_end(i));
        if (status == PIER_OK && fd >= 0)
            pier__stream_adopt_pipe(command->pipes[i], fd);
        else
            pier__close_if_open(fd);
    }
    return status;
}
