/* Creating a simulation for a loop that selects the back end "sim" without a simulated host. */
#ifndef PIER_SIM_SIMULATION_H
#define PIER_SIM_SIMULATION_H

#include <pier/sim.h>

/* Creates a simulation with one simulated host, using the PIER_SIM_ environment variables. The
 * caller owns one reference to the simulation. Returns PIER_INVALID if a variable is not valid. */
pier_status pier__sim_from_environment(pier_sim_host **host);

#endif
