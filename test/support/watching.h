/* What the tests of watching share. */
#ifndef TEST_WATCHING_H
#define TEST_WATCHING_H

#include "files.h"

enum {
    CREATED = 1 << PIER_CHANGE_CREATED,
    MODIFIED = 1 << PIER_CHANGE_MODIFIED,
    REMOVED = 1 << PIER_CHANGE_REMOVED,
    LOST = 1 << PIER_CHANGE_LOST
};

enum { SCAN_MS = 20, MAX_SEEN = 256 };

/* PIER_WATCH_NOTIFY or PIER_WATCH_SCAN. */
extern uint32_t watch_method;

/* What has been read since the test began, and how much of it is accounted for. */
extern pier_change seen[MAX_SEEN];
extern size_t seen_count, awaited_count;

#define NEEDS_ALL_NOTIFICATIONS(reason)                                                            \
    SKIP_UNLESS(watch_method == PIER_WATCH_SCAN || os_files().notifies_of_all, reason)

pier_watch *watch_with(const char *name, uint32_t flags);
pier_watch *watch_of(const char *name, uint32_t flags);
void close_watch(pier_watch *watch);
void note(const pier_result *result);
/* Reads until a change of one of these kinds has come, after the last that was awaited. */
void await_change(pier_watch *watch, int kinds, const char *path);
bool has_seen(int kinds, const char *path);
void expect_unseen(const char *path);
void touch(const char *name);
void move(const char *from, const char *to);
/* Reads all that has happened so far, up to a new name in the watched directory. */
void catch_up(pier_watch *watch, const char *directory);
/* Reads until a loss has been reported, or a change to `path` if that is not NULL. */
void await_loss_or(pier_watch *watch, const char *path);
/* Reads until the watch has nothing more to say, and forgets what it said. */
void await_quiet(pier_watch *watch);
/* Makes files in `directory` until one is reported by its name, in `seen_as`, and not as a loss. */
void await_marker(pier_watch *watch, const char *directory, const char *seen_as);
void await_end(pier_watch *watch);

/* Gives the process mounts of its own, if it may have them. Call it before any thread is started.
 */
void os_isolate_mounts(void);
/* Each returns false unless the mounts were isolated. The second undoes the first. */
bool os_bind_mount(const char *source, const char *target);
bool os_unmount(const char *target);

/* Runs the tests with the OS's notifications, and again with scans. */
#define RUN_WITH_BOTH_METHODS(tests) run_with_both_methods(tests, COUNT_OF(tests))
int run_with_both_methods(const struct CMUnitTest *tests, size_t count);

#endif
