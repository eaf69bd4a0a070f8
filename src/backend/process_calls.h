/* The table of system calls for child processes. The rules in system.h apply to it. */
#ifndef PIER_BACKEND_PROCESS_CALLS_H
#define PIER_BACKEND_PROCESS_CALLS_H

#include "backend/caller.h"

#include <pier/process.h>

/* Everything that `spawn` needs to start a child process. */
typedef struct pier__command {
    const char *program;   /* the program's absolute path */
    const char *directory; /* the child's working directory, or NULL to inherit it */
    char **arguments;
    char **environment; /* the child's complete environment, sorted by name */
    uint32_t flags;
    pier_redirect redirects[3];
    /* For each PIER_TO_PIPE redirect, a zeroed endpoint. A successful `spawn` opens it as the
     * parent's end of the pipe. */
    pier__endpoint *pipes[3];
    const pier_native *extras;
    size_t extra_count;
} pier__command;

typedef struct pier__exit {
    int64_t code;
    int32_t signal;
} pier__exit;

/* Reports that a child process has exited. It may be called on any thread. */
typedef void pier__exit_callback(pier__large_endpoint *process);

/* Child processes. The back end keeps its state for a child in a large endpoint. */
typedef struct pier__process_calls {
    /* The separator of the directories in PATH, and the search path to use if PATH is not set. */
    const char *search_separator, *default_search_path;
    /* The file name extensions of programs, such as ".exe", with NULL at the end. */
    const char *const *program_extensions;
    /* The name of an environment variable that every child must have, or NULL. */
    const char *essential_variable;
    /* Optional. Compares the names of two environment variables, as strcmp() does. If this is NULL,
     * names are compared byte by byte. */
    int (*compare_names)(const char *one, size_t one_size, const char *other, size_t other_size);

    /* Copies this process's environment into one block. Each variable ends with a zero byte, and an
     * empty string follows the last variable. */
    pier_status (*environment)(pier__caller *caller, char **block);
    /* Starts a child, opens `process` for it, and stores its process id in `*id`. This function
     * blocks. */
    pier_status (*spawn)(pier__caller *caller, pier__large_endpoint *process,
                         const pier__command *command, int64_t *id);
    /* Stores the child's exit status in `*exit`. Returns PIER__AGAIN if the child is still
     * running. */
    pier_status (*get_exit)(pier__caller *caller, pier__large_endpoint *process, pier__exit *exit);
    /* These two functions are optional. `needs_exit_callback` returns true if PIER__WAIT_EVENT
     * cannot wait for this child. The portable code then uses `set_exit_callback` instead, and the
     * callback is called once. A NULL `callback` withdraws the callback, and then
     * `set_exit_callback` returns false if the callback has already been called. */
    bool (*needs_exit_callback)(const pier__large_endpoint *process);
    bool (*set_exit_callback)(pier__large_endpoint *process, pier__exit_callback *callback);
    /* Sends `signal` to the child or, if `tree` is true, to the child and its descendants. */
    pier_status (*kill)(pier__caller *caller, pier__large_endpoint *process, int signal, bool tree);
    /* Releases the back end's state for the child. */
    void (*release)(pier__large_endpoint *process);
} pier__process_calls;

#endif
