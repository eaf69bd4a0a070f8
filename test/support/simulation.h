/* The fixture of the simulator's tests. It has two simulated hosts: the near one runs the fixture's
 * loop, and the far one runs `far_loop`. */
#ifndef TEST_SIMULATION_H
#define TEST_SIMULATION_H

#include "network.h"

extern pier_sim *sim;
extern pier_sim_host *near_host, *far_host;
extern pier_loop *far_loop;

/* Ends the previous simulation, and starts a new one. `far_opts` may be NULL. */
void simulate(pier_sim_opts opts, const pier_sim_host_opts *far_opts);
#define SIMULATE(...) simulate((pier_sim_opts){__VA_ARGS__}, NULL)

int simulation_tear_down(void **state);
#define SIM_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, simulation_tear_down)

pier_loop *loop_on(pier_sim_host *host);

/* Two loops can use the same ids. So start an operation on the far loop with RECORD_FAR as its
 * callback, and await the id that far_op() returns. */
#define RECORD_FAR record_tagged, far_tag = new_tag()
extern pier_op *far_tag;
pier_op far_op(pier_op op);

/* Connects a client on the near host to a server on the far host. */
pair connect_across(const pier_tcp_opts *opts);

/* Crashes the near host, and gives the fixture a new loop on it. */
void crash_near_host(void);

#endif
