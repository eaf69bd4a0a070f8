/* Helpers for the tests of file watches. */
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

/* The changes that have been read since the test began. The first `awaited_count` of them have been
 * consumed by await_change(). */
extern pier_change seen[MAX_SEEN];
extern size_t seen_count, awaited_count;

#define NEEDS_ALL_NOTIFICATIONS(reason)                                                            \
    SKIP_UNLESS(watch_method == PIER_WATCH_SCAN || os_files().notifies_of_all, reason)

pier_watch *watch_with(const char *name, uint32_t flags);
pier_watch *watch_of(const char *name, uint32_t flags);
void close_watch(pier_watch *watch);
void record_changes(const pier_result *result);
/* Reads until a change of one of these kinds is reported for `path`. Only changes after the last
 * awaited change count. */
void await_change(pier_watch *watch, int kinds, const char *path);
bool has_seen(int kinds, const char *path);
void expect_unseen(const char *path);
void touch(const char *name);
void move(const char *from, const char *to);
/* Reads all changes so far. To find their end, it creates a new name in the watched directory, and
 * reads until that name is reported. */
void catch_up(pier_watch *watch, const char *directory);
/* Reads until a loss of changes is reported, or a change to `path` if `path` is not NULL. */
void await_loss_or(pier_watch *watch, const char *path);
/* Reads until the watch has nothing more to report, and discards the changes. */
void await_quiet(pier_watch *watch);
/* Creates files in `directory` until the watch reports one of them by name, rather than as a loss.
 * The watch reports the names under `seen_as`. */
void await_marker(pier_watch *watch, const char *directory, const char *seen_as);
void await_end(pier_watch *watch);

/* Gives the process its own mount namespace, if that is permitted. Call this before any thread is
 * started. */
void os_isolate_mounts(void);
/* Both return false unless os_isolate_mounts() succeeded. os_unmount() undoes os_bind_mount(). */
bool os_bind_mount(const char *source, const char *target);
bool os_unmount(const char *target);

/* Runs the tests with the OS's notifications, and again with scans. */
#define RUN_WITH_BOTH_METHODS(tests) run_with_both_methods(tests, COUNT_OF(tests))
int run_with_both_methods(const struct CMUnitTest *tests, size_t count);

#endif
