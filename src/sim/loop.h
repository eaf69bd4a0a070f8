/* A loop on a simulated host: the back end's state. */
#ifndef PIER_SIM_LOOP_H
#define PIER_SIM_LOOP_H

#include "backend/system.h"
#include "sim/world.h"

typedef struct pier__sim_loop {
    pier__backend base;
    pier_sim_host *host;
    bool has_crashed; /* together with its host */
    uint64_t serial;
    pier__link link, host_link, entered_link, deferred_link;
    pier__fair_queue completed;
    pier_time last_job_start; /* when that begins */

    pier__event turn;
    bool is_stepped;  /* by the simulation, now */
    bool is_waiting;  /* in a call of its owner's */
    bool is_entered;  /* it is among the simulation's `entered` */
    bool is_deferred; /* its turn waits for a group's loop to wind up */

    /* Under the simulation's lock. */
    bool is_woken;
    pier__link wake;
} pier__sim_loop;

extern const pier__fs_calls pier__sim_fs_calls;
extern const pier__name_calls pier__sim_name_calls;
extern const pier__system pier__sim_system;

static inline pier_sim_host *pier__sim_host_of(const pier__backend *backend)
{
    return ((const pier__sim_loop *)backend)->host;
}

/* In the place of the OS's code. */
static inline int32_t pier__sim_os_error_for(pier_status status)
{
    return status <= PIER_INVALID ? -status : 0;
}

/* scheduler.c */

void pier__sim_add_loop(pier__sim_loop *loop);
void pier__sim_remove_loop(pier__sim_loop *loop);
void pier__sim_crash_loops(const pier_sim_host *host);

/* Queues a request for `reap`, and has the loop take a turn. */
void pier__sim_complete(pier__sim_loop *loop, pier__request *request);

/* These are the back end's. */
void pier__sim_wait(pier__backend *backend, pier_time until);
void pier__sim_park(pier__backend *backend, pier_time until);
void pier__sim_wake(pier__backend *backend);

/* work.c */

void pier__sim_work_submit(pier__sim_loop *loop, pier__work_request *work);
void pier__sim_work_cancel(pier__sim_loop *loop, pier__work_request *work);

/* file.c */

/* The back end's. */
void pier__sim_perform(pier__backend *backend, pier__work_request *work);

#endif
