/* The workloads, and the helpers that time one measurement turn. Each workload runs until the
 * program's input ends. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "contestant.h"
#include "measure.h"
#include "settings.h"

void move_timers(void);
void fire_timers(void);
void time_lateness(void);
void post_from_thread(void);
void run_jobs(void);
void read_blocks(void);
void read_files(void);
void send_datagrams(void);

/* Starts timing a turn that consists of `operations` operations. */
void begin_turn(size_t operations);

/* Counts an operation as started. Returns false if the turn has already started all its
 * operations. */
bool may_start(void);

/* Counts an operation as finished. The last operation stops the loop. */
void finish_one(void);

/* Runs the loop until the turn's last operation has finished. */
void run_to_end(void);

/* Prints the costs per operation, in microseconds. */
void end_turn(void);

/* Returns a pseudo-random number. The sequence is the same for every library. */
uint32_t random_below(uint32_t limit);

#endif
