/* Pinning a module (a shared library or DLL), so that dlclose() and FreeLibrary() do not unload it.
 * Code must be pinned if it may still run after every loop has been freed: on the reaper thread, in
 * an abandoned call or in a signal handler.
 *
 * Pin the code when such work begins, and not when the work is abandoned. A plug-in may free its
 * loop while the plug-in is being unloaded, and then it is too late to pin.
 *
 * Pinning acquires the dynamic loader's lock, so the caller must hold no other lock. Pin on the
 * loop's thread, because that thread may already hold the loader's lock. */
#ifndef PIER_BASE_PIN_H
#define PIER_BASE_PIN_H

typedef void pier__code(void);

/* Pins the module that contains `function`, or does nothing if `function` is NULL. Only the first
 * call for a function is slow. */
#define PIER__PIN(function) pier__pin((pier__code *)(function))
void pier__pin(pier__code *function);

/* Pins the module that contains pier, unless that module was linked so that it is never
 * unloaded. */
void pier__pin_self(void);

/* Pins the module that contains `address`. Each platform defines this function. */
void pier__pin_module_at(const void *address);

#endif
