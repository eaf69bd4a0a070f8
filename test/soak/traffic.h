/* The soak's connections. Both ends of each are on the fixture's loop, and each end checks every
 * byte that the other wrote. */
#ifndef TEST_SOAK_TRAFFIC_H
#define TEST_SOAK_TRAFFIC_H

#include <pier.h>

/* Linux shares an ephemeral port among connections to different listeners, so with several a run
 * leaves ports for the rest of the machine. */
enum { LISTENERS = 8, ACCEPTS_EACH = 16 };

/* What has happened so far. */
typedef struct tally {
    uint64_t bytes;         /* that were read and checked */
    uint64_t connections;   /* that were made */
    uint64_t clean_ends;    /* ends of streams that came after exactly the bytes written */
    uint64_t resets;        /* that a peer saw */
    uint64_t interruptions; /* operations that ended by a cancel or a deadline */
    uint64_t live;          /* connections that carry traffic now */
    uint64_t connecting;    /* and those that are yet to */
} tally;

extern tally so_far;

/* How often each thing is done in one beat. */
typedef struct pace {
    unsigned connects, writes, interruptions, endings;
} pace;

/* Deadlines fall on multiples of `tick`, so that they do not wake the loop between beats. */
void open_traffic(size_t connections, pier_time tick, uint64_t seed);
void tick_traffic(const pace *each_tick);
/* Fails if a connection has been waiting for longer than the tests' patience. */
void assert_nothing_is_stuck(void);
/* Ends up to `most` connections cleanly. Returns whether none is left. */
bool wind_down_traffic(unsigned most);
void close_traffic(void);

#endif
