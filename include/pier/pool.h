/** @file
 * The thread pool, which runs file system calls, name look-ups and the application's own jobs.
 *
 * The pool starts threads on demand, and a thread exits after it has been idle for some time. Each
 * kind of work has its own lane: a queue with threads that no other kind of work can occupy. In the
 * following list of lanes, `threads` and `lookup_threads` are the fields of pier_pool_opts.
 *
 * - Short file system calls and jobs share up to `threads` threads. One of those threads is always
 *   reserved for short file system calls, and one is always reserved for jobs.
 * - Syncs, truncations, writes of more than 1 MiB, durable renames and small file replacements have
 *   up to `threads` threads.
 * - Small copies, small tree removals and the scans of a watch have up to `threads` threads.
 * - Long file work has up to `threads` threads. File work is long if it copies or replaces more
 *   than 4 MiB, frees more than 32 MiB, visits more than 1,024 directory entries, or waits for a
 *   lease on Linux or a busy file on Windows.
 * - Spawns of child processes have up to `threads` threads.
 * - Copies from or to a pipe or a device, and writes that wait for a terminal, have up to 64
 *   threads.
 * - Name look-ups have up to `lookup_threads` threads.
 * - The work that a layer's handshake pauses for (pier_layer_work) has up to `lookup_threads`
 *   threads.
 *
 * If the OS cannot start a thread, work in a lane that has no thread fails with PIER_NO_THREADS.
 * Such work does not wait for a thread of another lane, which may stay busy for a long time. */
#ifndef PIER_POOL_H
#define PIER_POOL_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** The maximum value of `threads` and of `lookup_threads` in pier_pool_opts. */
#define PIER_MAX_THREADS 1024

/** Options for pier_pool_new(). See PIER_OPTS for the rules of option structs. */
typedef struct pier_pool_opts {
    /** Must be sizeof(pier_pool_opts). */
    uint32_t size;
    /** The maximum number of threads in each lane for file work, jobs or spawns, as pool.h lists
     * them. The value must be from 2 to PIER_MAX_THREADS. The default is 4. */
    uint32_t threads;
    /** The maximum number of threads for name look-ups, and separately for the work of paused
     * handshakes. The value must not exceed PIER_MAX_THREADS. The default is 4. */
    uint32_t lookup_threads;
    /** Must be zero. */
    uint32_t reserved;
    /** How long a thread waits for work before it exits, in nanoseconds. A value above about 24
     * days is reduced to that limit. The default is 10 seconds. */
    pier_time idle;
    /** The pool's allocator, which pier copies. The default is malloc() and free(). */
    const pier_allocator *allocator;
} pier_pool_opts;

/** Creates a thread pool that loops can share through the `pool` field of pier_loop_opts.
 *
 * @param opts  The options, or NULL for the defaults.
 * @param pool  Receives the new pool, or NULL on failure. The caller releases its reference with
 *     pier_pool_free().
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `pool` is NULL, `opts->size` is not valid, `threads` is 1, `idle` is negative, or
 *   a function of the allocator is NULL.
 * - PIER_LIMIT: `threads` or `lookup_threads` is greater than PIER_MAX_THREADS.
 * - PIER_UNSUPPORTED: `reserved` is not zero, or `opts` sets an unknown field.
 * - PIER_NO_MEMORY: pier could not allocate the pool. */
PIER_API pier_status pier_pool_new(const pier_pool_opts *opts, pier_pool **pool);

/** Releases the caller's reference to a thread pool.
 *
 * pier destroys the pool, and joins its threads, when every loop that uses the pool has also been
 * freed. pier does not wait for a thread that is stuck in a name look-up.
 *
 * Any thread may call this function.
 *
 * @param pool  The pool to release. NULL is ignored. */
PIER_API void pier_pool_free(pier_pool *pool);

/** A running job. The job's function passes this object to pier_job_cancelled(). */
typedef struct pier_job pier_job;

/** The function that does the work of a job.
 *
 * The function runs on a thread of the pool, with signals blocked. The only pier functions that it
 * may call are those that any thread may call.
 *
 * @param user  The pointer that the caller passed to pier_job_start().
 * @param job  The running job. It is valid until the function returns.
 * @return The `status` for the job's callback. A job that stops early because pier_job_cancelled()
 *     is true should return PIER_CANCELLED. pier replaces that value with the actual reason:
 *     PIER_CANCELLED, PIER_TIMED_OUT or PIER_CLOSED. */
typedef pier_status pier_job_fn(void *user, const pier_job *job);

/** Runs a function on the thread pool, and then runs a callback on the loop.
 *
 * The loop hands jobs to the pool only while the loop runs. Jobs begin in the order in which they
 * were started.
 *
 * A cancellation or a deadline removes a job that has not begun. A job that has begun is not
 * interrupted: pier_job_cancelled() becomes true, and `cb` runs only after `work` has returned.
 *
 * @param work  The function to run on the pool. It must not be NULL.
 * @param user  The pointer that pier passes to both `work` and `cb`.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * If `work` ran, `status` is its return value, as pier_job_fn describes.
 * @par Errors
 * - PIER_INVALID (returned): `work` is NULL.
 * - PIER_NO_THREADS: the pool has no thread for jobs and cannot start one. `work` did not run.
 * - Any status that `work` returns.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_job_start(pier_loop *loop, pier_job_fn *work, pier_cb *cb, void *user);

/** Does what pier_job_start() does, but passes different pointers to `work` and to `cb`.
 *
 * Available since version 1.1.
 *
 * @param argument  The pointer that pier passes to `work`.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * If `work` ran, `status` is its return value, as pier_job_fn describes.
 * @par Errors
 * - PIER_INVALID (returned): `work` is NULL.
 * - PIER_NO_THREADS: the pool has no thread for jobs and cannot start one. `work` did not run.
 * - Any status that `work` returns.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_job_start_with(pier_loop *loop, pier_job_fn *work, void *argument,
                                     pier_cb *cb, void *user);

/** Returns whether a running job should stop early.
 *
 * The result is true if the job was cancelled, its deadline has passed or its loop is being freed.
 * A long job should call this function at intervals.
 *
 * Any thread may call this function, until the job's function returns. */
PIER_API bool pier_job_cancelled(const pier_job *job);

PIER_END_DECLS

#endif
