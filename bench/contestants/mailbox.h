/* A queue of cross-thread calls, for the libraries that offer only a wake-up. It consists of two
 * arrays that are swapped under a lock. */
#ifndef BENCH_MAILBOX_H
#define BENCH_MAILBOX_H

#include <stdbool.h>

/* Queues a call, from any thread. Returns whether the caller must wake the loop. */
bool mailbox_put(void (*call)(void *argument), void *argument);

void mailbox_deliver(void);

#endif
