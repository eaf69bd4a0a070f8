/* The simulated network: names, addresses, latency and partitions. */
#ifndef PIER_SIM_NETWORK_H
#define PIER_SIM_NETWORK_H

#include "sim/world.h"

enum { PIER__SIM_LOOPBACK_INDEX = 1, PIER__SIM_NETWORK_INDEX = 2 };

/* Sets the name of a simulated host that has not been added to the simulation yet. Returns
 * PIER_EXISTS if the name is taken or is "localhost". Any other failure is from
 * pier_host_to_ascii(). */
pier_status pier__sim_set_host_name(pier_sim_host *host, const char *name);

/* Makes the simulated host's name known to the resolver. `host` must not move in memory after this
 * call. */
void pier__sim_register_host_name(pier_sim_host *host);

/* Returns the simulated host that `from` reaches at `addr`, or NULL if there is none. */
pier_sim_host *pier__sim_host_at(pier_sim_host *from, const pier_addr *addr);

/* Returns the source address that `from` uses to reach `to`, with port 0. */
pier_addr pier__sim_source_for(const pier_sim_host *from, const pier_addr *to);

/* Returns the latency of one packet, in nanoseconds. Within one simulated host the latency is 0,
 * unless PIER_SIM_DELAYS is on. */
pier_time pier__sim_latency(const pier_sim_host *from, const pier_sim_host *to);

/* Returns the MTU of the link by which `host` reaches `other`, in bytes. */
uint32_t pier__sim_mtu(const pier_sim_host *host, const pier_sim_host *other);

/* Returns whether a network partition separates two simulated hosts. */
bool pier__sim_is_partitioned(const pier_sim_host *one, const pier_sim_host *other);

/* Creates or heals the partition between `host` and `other`. If `other` is NULL, the change applies
 * between `host` and all other simulated hosts. */
void pier__sim_set_partitioned(pier_sim_host *host, pier_sim_host *other, bool is_partitioned);

#endif
