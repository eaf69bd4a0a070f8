/* The interface between the plug-in and the loader. */
#ifndef TEST_PLUGIN_H
#define TEST_PLUGIN_H

#include <stdbool.h>

/* These functions are in the loader, so they stay loaded. `wait` returns once the plug-in has been
 * unloaded. */
typedef struct loader_hooks {
    void (*wait)(void);
    bool (*is_waiting)(void);
} loader_hooks;

/* Creates a loop, starts a task on it, and frees the loop. `task` is "timer", "lookup", or a
 * program to run with the argument "copy". Returns true on success. */
typedef bool plugin_fn(const char *task, const loader_hooks *hooks);

#endif
