/* Finds a child's program and builds the child's environment. These functions run on a pool thread.
 *
 * `inherited` is this process's environment, in the form that the `environment` call of system.h
 * returns: a sequence of NUL-terminated strings that ends with an empty string. `directory` is the
 * child's working directory, or NULL for the current directory. A change is "NAME=value" to set a
 * variable, or "NAME" to unset it. */
#ifndef PIER_PROCESS_COMMAND_H
#define PIER_PROCESS_COMMAND_H

#include "backend/system.h"

/* Returns the PATH to search: that of `environment`, or the inherited one if `environment` is NULL.
 * If there is no PATH, returns the system's default. */
const char *pier__search_path(const pier__process_calls *system, const char *inherited,
                              char *const *environment);

/* Finds the program `name`, and stores its path in `*path`, which the caller frees with free(). The
 * path is absolute, unless the current directory has no usable absolute path. A name without a
 * directory part is searched for in `search_path`. Fails with PIER_NO_PROGRAM if there is no such
 * program, and with PIER_DENIED if only a file that is not executable was found. */
pier_status pier__find_program(pier__caller *caller, const char *name, const char *directory,
                               const char *search_path, char **path);

/* Lists the paths that pier__find_program() would try, for a child that must try them itself. They
 * have the form of `inherited`, and start from the child's directory. The caller frees `*paths`
 * with free(), even after a failure. */
pier_status pier__list_program_paths(pier__caller *caller, const char *name,
                                     const char *search_path, char **paths);

/* If the inherited PWD does not refer to `directory`, stores the change that corrects it in
 * `*change`, which the caller frees with free(). If no change is needed, `*change` is not
 * modified. */
pier_status pier__correct_pwd(pier__caller *caller, const char *directory, const char *inherited,
                              char **change);

/* Returns the child's environment as a sorted, NULL-terminated array, or NULL if memory runs out.
 * The caller frees the array with free(). Its strings point into the arguments.
 *
 * If `clear` is true, only the system's essential variable is inherited. `pwd` is a change that is
 * applied before the NULL-terminated `changes`, or is NULL. */
char **pier__make_environment(const pier__process_calls *system, char *inherited, bool clear,
                              char *pwd, char **changes);

#endif
