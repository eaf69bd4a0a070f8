/* A simulation: its hosts, its clock and events, its chance and its history.
 *
 * A history must not depend on the compiler or on where memory lies. So no pointer is ever compared
 * by size or hashed, and no expression draws two random numbers. */
#ifndef PIER_SIM_WORLD_H
#define PIER_SIM_WORLD_H

#include "base/splay.h"
#include "base/thread.h"
#include "base/wheel.h"

#include <pier/name.h>
#include <pier/sim.h>

#include <stdatomic.h>

/* Something that is to happen. It fits a request's scratch. */
typedef struct pier__event {
    pier__alarm alarm;
    void (*fire)(struct pier__event *event);
} pier__event;

struct pier_sim {
    pier_sim_opts opts;
    size_t references; /* the user's, each loop's, and each run's that is in progress */
    uint64_t prng, digest;
    uint32_t last_number; /* of the loops, sockets and files so far */

    pier_sim_host **hosts;
    size_t host_count, host_capacity;
    pier__splay hosts_by_name;
    pier__list loops;   /* oldest first */
    pier__list entered; /* the loops that may be in a call of their own */
    uint64_t last_serial;
    struct pier__sim_loop *exiting_member; /* the innermost loop of a group that is doing so */
    pier__splay deferred;                  /* the loops whose turns wait for that, oldest first */
    bool is_running;                       /* in pier_sim_run() */
    struct pier__sim_loop *last_busy;      /* or NULL */
    pier__list datagrams;                  /* on their way */

    /* Real threads may post to a loop. */
    pier__mutex lock;
    pier__condition woken;
    pier__splay wakes; /* of loops, oldest first */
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
    uint32_t number;        /* from 1 */
    pier__list loops;       /* oldest first */
    size_t crashed_waiters; /* loops from before a crash that are being run or freed */
    pier_time paused_until;
    uint8_t partitions[PIER_MAX_SIM_HOSTS / 8]; /* a bit for each other host */
    uint32_t descriptors_left;

    pier__list bound;     /* sockets that took a port of their own */
    pier__list connected; /* and the rest */
    pier__splay ports;    /* the bound ones again, by port */
    uint32_t next_port;   /* counted from the first free one, as these bits are */
    uint8_t taken_ports[PIER__SIM_EPHEMERAL_PORTS / 8]; /* when `next_port` was last 0 */
    struct pier__sim_disk *disk;
};

/* What the clock reads at first. */
#define PIER__SIM_START PIER_SECOND

/* What a program asks for beyond this never comes, so the clock has room for all that follows. */
#define PIER__SIM_HORIZON (PIER_FOREVER / 2)

/* prng.c */

static inline bool pier__sim_fault_is_on(const pier_sim *sim, uint32_t fault)
{
    return (sim->opts.faults & fault) != 0;
}

/* True if the fault is on, and then one time in two. */
bool pier__sim_inject_half(pier_sim *sim, uint32_t fault);

/* True if the fault is on, and then by the odds. */
bool pier__sim_inject(pier_sim *sim, uint32_t fault);

/* How long something takes this time. */
pier_time pier__sim_delay(pier_sim *sim, pier_time typical);

/* How many of `size` bytes a call moves. */
size_t pier__sim_short_count(pier_sim *sim, size_t size);

/* trace.c */

/* An entry reads as its fields in order. Each but the first two is left out if it is zero. */
typedef struct pier__sim_log_entry {
    const char *subject;
    uint32_t number;
    const char *verb;
    uint64_t bytes;
    const pier_addr *addr;
    const char *text;
    pier_status status;
} pier__sim_log_entry;

void pier__sim_log(const pier_sim_host *host, pier__sim_log_entry entry);

/* events.c */

static inline pier__event pier__event_for(void (*fire)(pier__event *event))
{
    return (pier__event){.alarm.at = PIER_FOREVER, .fire = fire};
}

static inline bool pier__event_is_set(const pier__event *event)
{
    return event->alarm.at != PIER_FOREVER;
}

/* Has it fire once, `after` from now; PIER_FOREVER clears it. One that takes no time must not give
 * a loop its turn, since it fires before the call that caused it returns. */
void pier__event_set(pier_sim *sim, pier__event *event, pier_time after);

/* Fires those that take no time. */
void pier__events_fire_immediate(pier_sim *sim);

/* Moves the clock to the next event and fires it. False if there is none. */
bool pier__events_advance(pier_sim *sim);

#endif
