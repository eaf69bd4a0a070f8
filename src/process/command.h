/* Finds a child's program and builds the child's environment. These functions run on a pool thread.
 *
 * `inherited` is this process's environment, in the form that the `environment` call of system.h
 * returns: a sequence of NUL-terminated strings that ends with an empty string. `directory` is the
 * child's working directory, or NULL for the current directory. A change is "NAME=value" to set a
 * variable, or "NAME" to unset it. */
#ifndef PIER_PROCESS_COMMAND_H
#define PIER_PROCESS_COMMAND_H

#include "backend/system.h"

/* Finds the program `name`, and stores its path in `*path`, which the caller frees with free(). The
 * path is absolute, unless the current directory has no usable absolute path. A name without a
 * directory part is searched for in the inherited PATH. Fails with PIER_NO_PROGRAM if there is no
 * such program, and with PIER_DENIED if only a file that is not executable was found. */
pier_status pier__find_program(pier__caller *caller, const char *name, const char *directory,
                               const char *inherited, char **path);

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
