/** @file
 * Loop groups: several event loops, each on its own thread.
 *
 * A group is a handle of the loop that opened it, which is called the home loop. The group's loops
 * use the same back end, resolver and allocator as the home loop, so the resolver and the allocator
 * must be thread-safe. The loops also share the thread pool of the home loop.
 *
 * The group's loops run until the group closes, even if they have no pending operations. Their
 * threads have signals blocked. To give work to these loops, use pier_post() or pier_serve(). The
 * application must never run or free a loop of a group. */
#ifndef PIER_GROUP_H
#define PIER_GROUP_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** A set of event loops, each of which runs on its own thread. */
typedef struct pier_group pier_group;

/** The maximum number of loops in a group. */
#define PIER_MAX_LOOPS 1024

/** Returns the number of CPU cores that this process may use, which is at least 1.
 *
 * On Linux, the number respects the CPU affinity of the process and the CPU quota of its container.
 * Any thread may call this function. */
PIER_API size_t pier_cores(void);

/** Creates a group of loops, and starts a thread for each loop.
 *
 * An open group does not keep pier_loop_run() on the home loop from returning.
 *
 * @param home  The loop that owns the group.
 * @param count  The number of loops, at most PIER_MAX_LOOPS, or 0 for one loop for each core.
 * @param group  Receives the group, or NULL on failure. The caller must close the group with
 *     pier_group_close() or pier_group_shutdown().
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `home` or `group` is NULL.
 * - PIER_LIMIT: `count` is above PIER_MAX_LOOPS.
 * - PIER_NO_THREADS: a thread could not be started.
 * - PIER_NO_MEMORY, PIER_NO_DESCRIPTORS: there is not enough memory, or no free file descriptor.
 * - PIER_CLOSED: the home loop is being freed, or its simulated host has crashed.
 * - PIER_FORKED: the home loop was created before a fork(), and this process is the child.
 * - Any error of pier_loop_new(). */
PIER_API pier_status pier_group_open(pier_loop *home, size_t count, pier_group **group);

/** Returns the number of loops in a group, or 0 if `group` is NULL.
 *
 * Any thread may call this function until the group has closed. */
PIER_API size_t pier_group_size(const pier_group *group);

/** Returns the loop of a group that has the given index.
 *
 * While the group is closing, its loops can post to each other until the last loop has ended. A
 * post to a loop that has already ended is refused with PIER_CLOSED.
 *
 * Any thread may call this function until the group has closed.
 *
 * @param index  Counts from 0.
 * @par Errors
 * - NULL: `group` is NULL, or `index` is not below pier_group_size(). */
PIER_API pier_loop *pier_group_loop(const pier_group *group, size_t index);

/** Returns the index of a loop in a group, or pier_group_size() if the loop is not in the group.
 *
 * An application can use the index to keep per-loop state in an array. Any thread may call this
 * function until the group has closed. */
PIER_API size_t pier_group_index(const pier_group *group, const pier_loop *loop);

/** Closes a group, with its servers and its loops.
 *
 * First, the servers that use the group are closed, as by pier_server_close(). Then each loop is
 * freed on its own thread, as by pier_loop_free(), and the threads are joined. The home loop is not
 * blocked meanwhile. Finally the group is freed, and `cb` runs on the home loop. In other respects,
 * the rules of pier_close() apply.
 *
 * @return PIER_OK if the close has started, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `group` is NULL.
 * - PIER_CLOSED: the group is already closing or shutting down.
 * - PIER_FORKED: the home loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_group_close(pier_group *group, pier_cb *cb, void *user);

/** Shuts down the servers of a group gracefully, and then closes the group.
 *
 * The servers shut down as by pier_server_shutdown(). After that, the loops end as in
 * pier_group_close(). The operation belongs to the home loop.
 *
 * If the deadline of this operation passes, or the operation is cancelled, the remaining
 * connections are reset. The loops then also stop waiting for closed layers to send their last
 * bytes (see pier_wrap()). If there is no such connection or layer at that moment, the operation
 * still completes with PIER_OK.
 *
 * Once the operation has started, it closes the group whatever its status is. If the call is
 * refused, the group is unchanged.
 *
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Errors
 * - PIER_CLOSED (returned): the group is already closing or shutting down.
 * - PIER_TIMED_OUT, PIER_CANCELLED: the deadline passed or the operation was cancelled, so pier
 *   reset a connection or stopped waiting for a closed layer.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_group_shutdown(pier_group *group, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
