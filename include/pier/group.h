/** @file
 * Loop groups: several loops, each on a thread of its own.
 *
 * A group is a handle of the loop that made it, its home. Its loops have the home's back end,
 * resolver and allocator, which must be thread-safe, and share its pool. They run, busy or not,
 * with signals blocked, until the group closes. Reach them by pier_post() or pier_serve(), and
 * never run or free one. */
#ifndef PIER_GROUP_H
#define PIER_GROUP_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** Loops on threads. */
typedef struct pier_group pier_group;

/** The most loops in a group. */
#define PIER_MAX_LOOPS 1024

/** How many cores this process may use, at least 1. On Linux that respects its affinity and a
 * container's quota. Any thread. */
PIER_API size_t pier_cores(void);

/** Starts `count` loops (0: one for each core). The caller closes the group, which does not keep
 * `home` busy. On failure `*group` is NULL: PIER_NO_THREADS, or as pier_loop_new(). */
PIER_API pier_status pier_group_open(pier_loop *home, size_t count, pier_group **group);

/** How many loops there are. This and the next two: any thread, until the group has closed. */
PIER_API size_t pier_group_size(const pier_group *group);

/** The loop at `index`, or NULL. The group's loops can post to each other until the last has
 * ended; a post to one that has is refused with PIER_CLOSED. */
PIER_API pier_loop *pier_group_loop(const pier_group *group, size_t index);

/** The index of `loop`, for state that is kept for each loop; or the size, if it is none of them.
 */
PIER_API size_t pier_group_index(const pier_group *group, const pier_loop *loop);

/** Closes the group's servers. Then it ends each loop on its own thread as pier_loop_free() would,
 * and joins the threads, without blocking the home. Otherwise as pier_close(). */
PIER_API pier_status pier_group_close(pier_group *group, pier_cb *cb, void *user);

/** As pier_group_close(), but the servers end as by pier_server_shutdown(), with this operation's
 * deadline and status. The deadline also ends the loops' waits for closed layers; see pier_wrap().
 * If it is refused, the group is as it was. */
PIER_API pier_op pier_group_shutdown(pier_group *group, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
