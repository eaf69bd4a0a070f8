/* The back end's state for a loop on a simulated host. */
#ifndef PIER_SIM_LOOP_H
#define PIER_SIM_LOOP_H

#include "backend/system.h"
#include "sim/world.h"

typedef struct pier__sim_loop {
    pier__backend base;
    pier_sim_host *host;
    bool has_crashed; /* its simulated host crashed during the loop's life */
    uint64_t serial;
    pier__link link, host_link, entered_link, deferred_link;
    pier__fair_queue completed;
    pier_time last_job_start; /* the time at which the last submitted job starts */

    pier__event turn;
    bool is_stepped;  /* the scheduler is calling pier_loop_step() on it */
    bool is_waiting;  /* it is in pier__sim_wait() until its `turn` fires */
    bool is_entered;  /* it is in the simulation's `entered` list */
    bool is_deferred; /* it is in the simulation's `deferred` tree */

    /* The simulation's lock protects these fields. */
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

/* Returns the `os_error` for a status. The simulator has no OS error codes, so it uses the negated
 * status. */
static inline int32_t pier__sim_os_error_for(pier_status status)
{
    return status <= PIER_INVALID ? -status : 0;
}

/* scheduler.c */

/* Registers a loop with its simulation, and unregisters it. A registered loop holds a reference to
 * the simulation, so removing the loop may free the simulation. */
void pier__sim_add_loop(pier__sim_loop *loop);
void pier__sim_remove_loop(pier__sim_loop *loop);
void pier__sim_crash_loops(const pier_sim_host *host);

/* Queues a completed request for `reap`, and schedules a turn of the loop. */
void pier__sim_complete(pier__sim_loop *loop, pier__request *request);

/* These implement the back end's `wait`, `park` and `wake`. */
void pier__sim_wait(pier__backend *backend, pier_time until);
void pier__sim_park(pier__backend *backend, pier_time until);
void pier__sim_wake(pier__backend *backend);

/* work.c */

/* These implement the back end's `submit` and `cancel` for work requests. */
void pier__sim_work_submit(pier__sim_loop *loop, pier__work_request *work);
void pier__sim_work_cancel(pier__sim_loop *loop, pier__work_request *work);

/* file.c */

/* Implements the back end's `perform`. */
void pier__sim_perform(pier__backend *backend, pier__work_request *work);

#endif
