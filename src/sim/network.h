/* The hosts' names and addresses. */
#ifndef PIER_SIM_NETWORK_H
#define PIER_SIM_NETWORK_H

#include "sim/world.h"

enum { PIER__SIM_LOOPBACK_INDEX = 1, PIER__SIM_NETWORK_INDEX = 2 };

/* Names one that is not yet among the hosts. PIER_BAD_ADDRESS, PIER_EXISTS. */
pier_status pier__sim_set_host_name(pier_sim_host *host, const char *name);

/* Lets the resolver find a host that has its name and its place in memory. */
void pier__sim_register_host_name(pier_sim_host *host);

/* The host that `from` reaches at that address, or NULL. */
pier_sim_host *pier__sim_host_at(pier_sim_host *from, const pier_addr *addr);

/* The address that `from` has towards that one, with port 0. */
pier_addr pier__sim_source_for(const pier_sim_host *from, const pier_addr *to);

/* How long a packet takes this time. Within a host that is no time, unless there are delays. */
pier_time pier__sim_latency(const pier_sim_host *from, const pier_sim_host *to);

/* Returns whether a network partition separates two simulated hosts. */
bool pier__sim_is_partitioned(const pier_sim_host *one, const pier_sim_host *other);

/* Creates or heals the partition between `host` and `other`. If `other` is NULL, the change applies
 * between `host` and all other simulated hosts. */
void pier__sim_set_partitioned(pier_sim_host *host, pier_sim_host *other, bool is_partitioned);

#endif
