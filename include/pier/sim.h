/** @file
 * A deterministic simulator with in-memory hosts, network, disks and clock.
 *
 * A seed determines every choice that the simulator makes. To run a loop on a simulated host, set
 * pier_loop_opts.host. Nothing else in the application changes. A loop that selects the back end
 * "sim" without a simulated host gets its own simulation. The environment variables PIER_SIM_SEED,
 * PIER_SIM_FAULTS and PIER_SIM_TRACE set the seed, the faults and the tracing of that simulation.
 *
 * A simulation and all its loops belong to one thread. While one loop waits in pier_loop_run(),
 * pier_loop_step() or pier_loop_free(), the other loops run their turns, and the clock jumps to the
 * next event that is due. Jobs and name look-ups run on the same thread, so they must not block.
 * pier_loop_stop() ends only a pier_loop_run() of the loop that is stopped. The clock never reaches
 * a time that is more than 146 years after the start.
 *
 * Local streams, standard streams, native handles, processes, signals, multicast and broadcast are
 * not simulated, and fail with PIER_UNSUPPORTED. There is no OS error code, so `os_error` holds the
 * status with its sign reversed. */
#ifndef PIER_SIM_H
#define PIER_SIM_H

#include <pier/addr.h>
#include <pier/op.h>

PIER_BEGIN_DECLS

/** A simulation: a set of simulated hosts that share a network and a clock. */
typedef struct pier_sim pier_sim;

/** The faults that a simulation can inject. */
enum {
    PIER_SIM_SHORT_IO = 1 << 0, /**< Reads and writes transfer fewer bytes than they could. */
    PIER_SIM_DELAYS = 1 << 1,   /**< The network, disks, jobs and loops have varying delays. */
    PIER_SIM_REORDER = 1 << 2,  /**< Results for different handles are reordered. */
    /** Cancellations are delayed, so an operation may complete first. */
    PIER_SIM_LATE_CANCELS = 1 << 3,
    PIER_SIM_RESETS = 1 << 4,      /**< Connections are reset. */
    PIER_SIM_LOSS = 1 << 5,        /**< Datagrams are lost, and name look-ups fail. */
    PIER_SIM_DUPLICATES = 1 << 6,  /**< Datagrams arrive twice. */
    PIER_SIM_FULL_DISK = 1 << 7,   /**< A disk is full for a while. */
    PIER_SIM_IO_ERRORS = 1 << 8,   /**< Disk operations fail with PIER_IO_ERROR. */
    PIER_SIM_TORN_WRITES = 1 << 9, /**< A crash keeps part of the data that was not synced. */

    /** The faults that never make an operation fail: PIER_SIM_SHORT_IO, PIER_SIM_DELAYS,
     * PIER_SIM_REORDER and PIER_SIM_LATE_CANCELS. */
    PIER_SIM_TIMING_FAULTS = (1 << 4) - 1,
    /** All the faults in this release. */
    PIER_SIM_ALL_FAULTS = (1 << 10) - 1,
};

/** Options for pier_sim_new(). See PIER_OPTS for the rules of option structs. */
typedef struct pier_sim_opts {
    uint32_t size;   /**< Must be sizeof(pier_sim_opts). */
    uint32_t faults; /**< A combination of PIER_SIM_ faults. The default is no faults. */
    /** The seed of the simulation's PRNG. With the same release of pier, a seed produces the same
     * sequence of events on every platform. */
    uint64_t seed;
    /** Each fault that causes a failure is injected with a probability of 1 in `odds` at each
     * opportunity. The default is 100. */
    uint32_t odds;
    uint32_t reserved; /**< Must be zero. */
    /** If not NULL, this function is called with one line of text for each event. The line has no
     * line terminator, and is valid only during the call. The function must not call pier. */
    void (*trace)(void *context, const char *line);
    void *context; /**< The first argument of `trace`. */
} pier_sim_opts;

/** Creates a simulation that has no simulated hosts.
 *
 * The simulation allocates its memory with malloc().
 *
 * @param opts  The options, or NULL for the defaults.
 * @param sim  Receives the simulation, or NULL on failure. Free it with pier_sim_free().
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `sim` is NULL, or `opts->size` is not valid.
 * - PIER_UNSUPPORTED: an unknown fault or option is set, or `opts->reserved` is not zero.
 * - PIER_NO_MEMORY: there is not enough memory. */
PIER_API pier_status pier_sim_new(const pier_sim_opts *opts, pier_sim **sim);

/** Releases the caller's reference to a simulation.
 *
 * The simulation and its simulated hosts are freed when all its loops have been freed too.
 *
 * @param sim  The simulation to release. NULL is ignored. */
PIER_API void pier_sim_free(pier_sim *sim);

/** The maximum number of simulated hosts in one simulation. */
#define PIER_MAX_SIM_HOSTS 4096

/** Options for pier_sim_add_host(). See PIER_OPTS for the rules of option structs. */
typedef struct pier_sim_host_opts {
    uint32_t size; /**< Must be sizeof(pier_sim_host_opts). */
    /** The number of file descriptors that the simulated host has for its loops, sockets, files and
     * directories. The default is 65,536. */
    uint32_t descriptors;
    /** The capacity of the disk, in bytes. Only data that has been written uses memory. The default
     * is 1 GiB. */
    uint64_t disk_size;
} pier_sim_host_opts;

/** Adds a simulated host to a simulation.
 *
 * The first simulated host has the addresses 10.0.0.1 and fd00::1, the second has 10.0.0.2 and
 * fd00::2, and so on. The disk of a new simulated host contains "/tmp" and "/dev/null".
 *
 * @param name  The host name that the other simulated hosts can look up. The string is copied.
 * @param opts  The options, or NULL for the defaults.
 * @param host  Receives the simulated host, or NULL on failure. The simulation owns it.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `sim`, `name` or `host` is NULL, or `opts->size` is not valid.
 * - PIER_UNSUPPORTED: `opts` sets an unknown field.
 * - PIER_BAD_ADDRESS: `name` is not a valid host name.
 * - PIER_UNSUPPORTED, PIER_NO_DESCRIPTORS: `name` is not ASCII, and pier_host_to_ascii() could not
 *   convert it.
 * - PIER_EXISTS: another simulated host has that name, or the name is "localhost".
 * - PIER_LIMIT: the simulation already has PIER_MAX_SIM_HOSTS simulated hosts.
 * - PIER_NO_MEMORY: there is not enough memory. */
PIER_API pier_status pier_sim_add_host(pier_sim *sim, const char *name,
                                       const pier_sim_host_opts *opts, pier_sim_host **host);

/** Runs all the loops of a simulation until none is busy, or until `duration` has passed.
 *
 * The clock stops when no loop is busy, even if some of `duration` remains.
 *
 * @param duration  The maximum simulated time to run for, in nanoseconds, or PIER_FOREVER.
 * @return PIER_OK if no loop is busy, or else a negative status.
 * @par Errors
 * - PIER_TIMED_OUT: `duration` has passed and a loop is still busy.
 * - PIER_IDLE: `duration` is PIER_FOREVER, and the busy loops wait for something that can never
 *   happen.
 * - PIER_INVALID: `sim` is NULL, or the function was called from a callback or a job. */
PIER_API pier_status pier_sim_run(pier_sim *sim, pier_time duration);

/** Changes which faults a simulation injects from this call onwards.
 *
 * For example, a test can turn all faults off so that the system can recover before it is checked.
 *
 * @param faults  A combination of PIER_SIM_ faults, or 0 for none.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `sim` is NULL.
 * - PIER_UNSUPPORTED: `faults` has a bit that is not in PIER_SIM_ALL_FAULTS. */
PIER_API pier_status pier_sim_set_faults(pier_sim *sim, uint32_t faults);

/** Creates a network partition between two simulated hosts.
 *
 * Datagrams between the simulated hosts are lost. TCP waits for the partition to heal. A connect
 * fails with PIER_NO_RESPONSE after 2 minutes. A connection that has data to send fails with
 * PIER_NO_RESPONSE after 15 minutes.
 *
 * @param other  The second simulated host, or NULL to separate `host` from all the others.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `host` is NULL, `other` is the same as `host`, or `other` belongs to another
 *   simulation. */
PIER_API pier_status pier_sim_cut(pier_sim_host *host, pier_sim_host *other);

/** Removes the network partition between two simulated hosts.
 *
 * @param other  The second simulated host, or NULL to remove all the partitions of `host`.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `host` is NULL, `other` is the same as `host`, or `other` belongs to another
 *   simulation. */
PIER_API pier_status pier_sim_heal(pier_sim_host *host, pier_sim_host *other);

/** Sets the MTU of the link between a simulated host and the network.
 *
 * The MTU affects only the datagrams that must not be fragmented; see PIER_UDP_FRAGMENTATION. If
 * such a datagram exceeds the sender's MTU, the send fails. If it exceeds only the receiver's MTU,
 * it is lost, and the sender gets an ICMP error. Available since version 1.1.
 *
 * @param mtu  The MTU in bytes, from 1,280 to 65,535. The default is 1,500.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `host` is NULL, or `mtu` is outside its range. */
PIER_API pier_status pier_sim_set_mtu(pier_sim_host *host, uint32_t mtu);

/** Suspends the loops and jobs of a simulated host, as heavy swapping would on a real machine.
 *
 * The sockets and the disk of the simulated host continue to work.
 *
 * @param duration  The length of the pause, in nanoseconds of simulated time.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `host` is NULL, `duration` is negative, or the pause would end more than 146
 *   years after the start of the simulation. PIER_FOREVER is therefore not valid. */
PIER_API pier_status pier_sim_pause(pier_sim_host *host, pier_time duration);

/** Simulates a power failure of a simulated host, followed at once by the return of power.
 *
 * The simulated host's sockets disappear, and their peers are not notified. Its disk loses the data
 * that was not synced.
 *
 * The existing loops of the simulated host can no longer affect the simulation. They run turns only
 * while one of them is being run or freed. Free those loops, which delivers their remaining
 * callbacks, and create new loops to restart the application.
 *
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `host` is NULL. */
PIER_API pier_status pier_sim_crash(pier_sim_host *host);

/** Generates a pseudo-random number from the simulation's seed, for the application's own choices.
 *
 * @param limit  The exclusive upper bound, or 0 for any 64-bit value.
 * @return The number, or 0 if `sim` is NULL. */
PIER_API uint64_t pier_sim_random(pier_sim *sim, uint64_t limit);

/** Adds a line of the application's own text to the trace and the digest.
 *
 * The call does nothing if `host` or `text` is NULL.
 *
 * @param text  The digest covers all the text, but the trace shows only the first 400 bytes. */
PIER_API void pier_sim_note(pier_sim_host *host, const char *text);

/** Returns a hash of the simulation's history so far, or 0 if `sim` is NULL.
 *
 * The hash covers every event, with its time, size and status, and every note. */
PIER_API uint64_t pier_sim_digest(const pier_sim *sim);

PIER_END_DECLS

#endif
