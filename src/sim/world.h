/* The state of a simulation and its simulated hosts, and the services that the whole simulator
 * uses: the PRNG, the trace and the event queue.
 *
 * The sequence of events must not depend on the compiler or on memory addresses. Therefore pointers
 * are never ordered or hashed, and no expression draws two random numbers. */
#ifndef PIER_SIM_WORLD_H
#define PIER_SIM_WORLD_H

#include "base/splay.h"
#include "base/thread.h"
#include "base/wheel.h"

#include <pier/name.h>
#include <pier/sim.h>

#include <stdatomic.h>

/* A callback that is scheduled at a simulated time. It fits in a request's scratch area. */
typedef struct pier__event {
    pier__wheel_entry entry;
    void (*fire)(struct pier__event *event);
} pier__event;

struct pier_sim {
    pier_sim_opts opts;
    size_t references; /* the application, each loop, and a pier_sim_run() in progress */
    uint64_t prng, digest;
    uint32_t last_number; /* the last number given to a socket or a disk node */

    pier_sim_host **hosts;
    size_t host_count, host_capacity;
    pier__splay hosts_by_name;
    pier__list loops;   /* oldest first */
    pier__list entered; /* the loops that may be running or being freed */
    uint64_t last_serial;
    struct pier__sim_loop *exiting_member; /* the innermost group member that is being freed */
    pier__splay deferred; /* loops whose turns wait for `exiting_member`, oldest first */
    bool is_running;      /* in pier_sim_run() */
    struct pier__sim_loop *last_busy; /* the loop that was last found busy, or NULL */
    pier__list datagrams;             /* the datagrams in flight */

    /* Real threads may post to a loop, so waking a loop needs a lock. */
    pier__mutex lock;
    pier__condition woken;
    pier__splay wakes; /* the loops that have been woken, oldest first */
    atomic_bool has_wakes;

    pier_time now;
    pier__list immediate;
    pier__wheel events;
};

enum { PIER__SIM_EPHEMERAL_PORTS = 28232 };

struct pier_sim_host {
    pier_sim *sim;
    char name[PIER_NAME_SIZE];
    pier__link by_name;
    uint32_t number;        /* counted from 1 */
    pier__list loops;       /* oldest first */
    size_t crashed_waiters; /* how many crashed loops are being run or freed */
    pier_time paused_until;
    uint8_t partitions[PIER_MAX_SIM_HOSTS / 8]; /* one bit for each other simulated host */
    uint32_t descriptors_left;
    uint32_t mtu; /* 0 for the default */

    pier__list bound;     /* the sockets that are bound to their own port */
    pier__list connected; /* all the other sockets */
    pier__splay ports;    /* the `bound` sockets, sorted by port */
    uint32_t next_port;   /* an offset from the first ephemeral port */
    /* One bit for each ephemeral port, set if the port was in use when `next_port` was last 0. */
    uint8_t taken_ports[PIER__SIM_EPHEMERAL_PORTS / 8];
    struct pier__sim_disk *disk;
};

/* The initial value of the clock. */
#define PIER__SIM_START PIER_SECOND

/* A time that the application requests beyond this limit is never reached. The rest of the range
 * keeps the delays that the simulator adds from overflowing the clock. */
#define PIER__SIM_HORIZON (PIER_FOREVER / 2)

/* prng.c */

static inline bool pier__sim_fault_is_on(const pier_sim *sim, uint32_t fault)
{
    return (sim->opts.faults & fault) != 0;
}

/* Returns true with a probability of 1 in 2 if `fault` is on, and otherwise false. */
bool pier__sim_inject_half(pier_sim *sim, uint32_t fault);

/* Returns true with a probability of 1 in `opts.odds` if `fault` is on, and otherwise false. */
bool pier__sim_inject(pier_sim *sim, uint32_t fault);

/* Returns `typical`, or a random duration based on it if PIER_SIM_DELAYS is on. */
pier_time pier__sim_delay(pier_sim *sim, pier_time typical);

/* Returns how many of `size` bytes or datagrams a call transfers. The count can be less than `size`
 * only if PIER_SIM_SHORT_IO is on. */
size_t pier__sim_short_count(pier_sim *sim, size_t size);

/* trace.c */

/* One line of the trace, which shows the fields in this order. Each field except `subject` is
 * omitted if it is zero. */
typedef struct pier__sim_log_entry {
    const char *subject;
    uint32_t number;
    const char *verb;
    uint64_t bytes;
    const pier_addr *addr;
    const char *text;
    pier_status status;
} pier__sim_log_entry;

/* Adds an entry to the digest, and to the trace if tracing is on. */
void pier__sim_log(const pier_sim_host *host, pier__sim_log_entry entry);

/* events.c */

static inline pier__event pier__event_for(void (*fire)(pier__event *event))
{
    return (pier__event){.entry.at = PIER_FOREVER, .fire = fire};
}

static inline bool pier__event_is_set(const pier__event *event)
{
    return event->entry.at != PIER_FOREVER;
}

/* Schedules the event to fire once, `after` nanoseconds from now. PIER_FOREVER cancels the event.
 * If `after` is 0, the event fires before the back-end call that caused it returns, so it must not
 * run a turn of a loop. */
void pier__event_set(pier_sim *sim, pier__event *event, pier_time after);

/* Fires the events that were scheduled with a delay of 0. */
void pier__events_fire_immediate(pier_sim *sim);

/* Moves the clock to the next event and fires that event. Returns false if there is none. */
bool pier__events_advance(pier_sim *sim);

/* Returns the wall-clock time of every host, in nanoseconds since 1970. */
static inline int64_t pier__sim_date(const pier_sim *sim)
{
    const int64_t start = INT64_C(1893456000) * PIER_SECOND; /* 2030-01-01 */
    pier_time passed = sim->now - PIER__SIM_START;
    return passed < INT64_MAX - start ? start + passed : INT64_MAX;
}

#endif
