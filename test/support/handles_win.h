/* Tracks the Windows handles that pier and the test have opened and not yet closed.
 *
 * Counting all the handles of the process would not work, because Windows and Wine open handles of
 * their own on first use, and keep them. So each call that opens or closes a handle is wrapped, in
 * the import tables of pier's DLLs and of the test program. The program's own calls are tracked
 * because tests pass their handles to pier, and because test/faults links pier statically. */
#ifndef TEST_HANDLES_WIN_H
#define TEST_HANDLES_WIN_H

#include <stdbool.h>
#include <stddef.h>

/* Counts the open handles that `matches` accepts, or all of them if it is NULL. `matches` must not
 * make or close a handle. */
size_t find_handles(bool (*matches)(void *handle, void *what), void *what);

/* Whether the calls of a function with this name are wrapped. */
bool is_tracked_call(const char *name);

#endif
