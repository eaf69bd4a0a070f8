/* Working out what a child runs, and with which variables, on a pool thread. `inherited` is this
 * process's variables, as the seam gives them. */
#ifndef PIER_PROCESS_COMMAND_H
#define PIER_PROCESS_COMMAND_H

#include "backend/system.h"

/* Finds the absolute path, from malloc, of the program `name` for a child in `directory`. */
pier_status pier__find_program(pier__caller *caller, const char *name, const char *directory,
                               const char *inherited, char **path);

/* The change, from malloc, that makes an inherited PWD true of `directory`; NULL if none is needed.
 */
pier_status pier__correct_pwd(pier__caller *caller, const char *directory, const char *inherited,
                              char **change);

/* The child's variables, sorted and ending in NULL: an array from malloc that points into the
 * arguments. `pwd` is a change that comes before the others, or NULL. NULL without memory. */
char **pier__make_environment(const pier__process_calls *system, char *inherited, bool clear,
                              char *pwd, char **changes);

#endif
