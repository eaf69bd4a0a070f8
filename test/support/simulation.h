/* What the tests of the simulator start with: two hosts, with the fixture's loop on the first and
 * another loop on the second. */
#ifndef TEST_SIMULATION_H
#define TEST_SIMULATION_H

#include "network.h"

extern pier_sim *sim;
extern pier_sim_host *near_host, *far_host;
extern pier_loop *far_loop;

/* Ends the last simulation, and begins one. `far_opts` may be NULL. */
void simulate(pier_sim_opts opts, const pier_sim_host_opts *far_opts);
#define SIMULATE(...) simulate((pier_sim_opts){__VA_ARGS__}, NULL)

int simulation_tear_down(void **state);
#define SIM_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, simulation_tear_down)

pier_loop *loop_on(pier_sim_host *host);

/* The ids of two loops overlap, so what starts on the far one has RECORD_FAR as its callback, and
 * is awaited by far_op(). */
#define RECORD_FAR record_tagged, far_tag = new_tag()
extern pier_op *far_tag;
pier_op far_op(pier_op op);

/* The client is near and the server far. */
pair connect_across(const pier_tcp_opts *opts);

/* Crashes the near host, and gives the fixture a new loop on it. */
void crash_near_host(void);

#endif
