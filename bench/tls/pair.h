/* A TLS server and its client, each on a thread of its own. */
#ifndef BENCH_TLS_PAIR_H
#define BENCH_TLS_PAIR_H

#include "end.h"

enum { SERVER, CLIENT, SIDES };

typedef enum placement { ANY_CORE, ONE_CORE, TWO_CORES } placement;

typedef struct pair {
    end *ends[SIDES];
    placement where;
    bool checks_all; /* see `checks_all` in `transfer` */
} pair;

/* In microseconds. */
typedef struct cost {
    double elapsed;
    double cpu[SIDES];
} cost;

pair make_pair(setup server, setup client, placement where);

/* Runs a job on both ends. If they hang, SIGALRM ends the program. */
cost run_pair(const pair *self, job what, size_t amount);

void free_pair(const pair *self);

/* Returns the side that this thread belongs to, or SIDES if it belongs to neither. */
int current_side(void);

#endif
