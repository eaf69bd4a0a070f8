/* Keeping code loaded that may still run after every loop has been freed: on the reaper, in an
 * abandoned call or in a signal handler. dlclose() and FreeLibrary() then leave its module alone.
 *
 * Pin when such work begins, not when it is left behind: a plug-in may free its loop while it is
 * being unloaded, and then it is too late. Pinning takes the loader's lock, so hold no other, and
 * do it on the loop's thread, which may have that lock already. */
#ifndef PIER_BASE_PIN_H
#define PIER_BASE_PIN_H

typedef void pier__code(void);

/* Pins the module that has this function, which may be NULL. Only the first call is slow. */
#define PIER__PIN(function) pier__pin((pier__code *)(function))
void pier__pin(pier__code *function);

/* Pins the module that has pier, unless the linker has already. */
void pier__pin_self(void);

/* Each platform defines this. */
void pier__pin_module_at(const void *address);

#endif
