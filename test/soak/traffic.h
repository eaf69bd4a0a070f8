/* The soak's connections. Both ends of each are on the fixture's loop, and each end checks every
 * byte that the other wrote. */
#ifndef TEST_SOAK_TRAFFIC_H
#define TEST_SOAK_TRAFFIC_H

#include <pier.h>

/* Linux can use one ephemeral port for connections to different listeners. So with several
 * listeners, a run leaves ports for other programs. */
enum { LISTENERS = 8, ACCEPTS_EACH = 16 };

/* What has happened so far. */
typedef struct tally {
    uint64_t bytes;         /* bytes that were read and checked */
    uint64_t connections;   /* connections that were made */
    uint64_t clean_ends;    /* streams that ended after exactly the bytes written */
    uint64_t resets;        /* resets that a peer saw */
    uint64_t interruptions; /* operations that ended by a cancel or a deadline */
    uint64_t live;          /* connections that carry traffic now */
    uint64_t connecting;    /* connections that are still being set up */
} tally;

extern tally so_far;

/* How many times each action is performed in one tick. */
typedef struct pace {
    unsigned connects, writes, interruptions, endings;
} pace;

/* Deadlines fall on multiples of `tick`, so that they do not wake the loop between ticks. */
void open_traffic(size_t connections, pier_time tick, uint64_t seed);
void tick_traffic(const pace *each_tick);
/* Fails if a connection has been waiting for longer than TEST_TIMEOUT. */
void assert_nothing_is_stuck(void);
/* Ends up to `most` connections cleanly. Returns whether none is left. */
bool wind_down_traffic(unsigned most);
void close_traffic(void);

#endif
