/* What the plug-in and its host know of each other. */
#ifndef TEST_PLUGIN_H
#define TEST_PLUGIN_H

#include <stdbool.h>

/* The host's, so that it stays loaded. `wait` returns once the plug-in has been unloaded. */
typedef struct loader_hooks {
    void (*wait)(void);
    bool (*is_waiting)(void);
} loader_hooks;

/* Makes a loop, starts a task on it, and frees it. `task` is "timer", "lookup", or a program to run
 * with the argument "copy". Returns whether all went well. */
typedef bool plugin_fn(const char *task, const loader_hooks *hooks);

#endif
