/* Checking the arguments and options of pier_spawn(). */
#ifndef PIER_PROCESS_SPAWN_OPTS_H
#define PIER_PROCESS_SPAWN_OPTS_H

#include <pier/process.h>

/* Copies the application's options `given` to `opts`, checks them together with `arguments`, and
 * fills in the default size of a terminal. */
pier_status pier__spawn_opts_read(pier_spawn_opts *opts, const char *const *arguments,
                                  const pier_spawn_opts *given);

/* Returns the redirect of the child's descriptor `which`: a standard stream or an extra stream. */
const pier_redirect *pier__redirect_of(const pier_spawn_opts *opts, size_t which);

static inline bool pier__names_a_file(const pier_redirect *redirect)
{
    return redirect->to == PIER_TO_FILE || redirect->to == PIER_TO_FILE_END;
}

#endif
