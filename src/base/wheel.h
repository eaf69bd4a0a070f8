/* A hierarchical timing wheel: adding and removing take constant time, and alarms come out exactly
 * in the order of their times, ties in the order added. A zeroed wheel is empty. */
#ifndef PIER_BASE_WHEEL_H
#define PIER_BASE_WHEEL_H

#include "base/list.h"

#include <pier/base.h>

enum {
    PIER__WHEEL_DIGIT_BITS = 6,
    PIER__WHEEL_SLOTS = 1 << PIER__WHEEL_DIGIT_BITS,
    PIER__WHEEL_LEVELS = 11, /* digits in a 63-bit time */
    PIER__WHEEL_SUBLISTS = 4,
};

typedef struct pier__alarm {
    pier__link link;
    pier_time at; /* PIER_FOREVER while not on the wheel */
} pier__alarm;

typedef struct pier__wheel_slot {
    pier__list sublists[PIER__WHEEL_SUBLISTS]; /* alarms with one time share a strand */
    pier_time earliest; /* no alarm here is earlier, though that one may have been removed */
} pier__wheel_slot;

typedef struct pier__wheel {
    pier_time position;
    pier__list due; /* alarms at or before the position */
    size_t count;   /* alarms, due or not */
    uint64_t occupied[PIER__WHEEL_LEVELS];
    pier__wheel_slot slots[PIER__WHEEL_LEVELS][PIER__WHEEL_SLOTS];
} pier__wheel;

/* The instant `after` from `start`, saturated at PIER_FOREVER. Neither is negative. */
static inline pier_time pier__time_add(pier_time start, pier_time after)
{
    return after < PIER_FOREVER - start ? start + after : PIER_FOREVER;
}

/* Adds or moves an alarm; PIER_FOREVER removes it. */
void pier__wheel_set(pier__wheel *wheel, pier__alarm *alarm, pier_time at);

/* For before a round of pops. If alarms are due already, it queues those up to `now` behind them,
 * so that a stream of alarms for the past cannot keep the wheel from turning. */
void pier__wheel_catch_up(pier__wheel *wheel, pier_time now);

/* Removes the first alarm and returns it, if it is not after `now`; else NULL. */
pier__alarm *pier__wheel_pop(pier__wheel *wheel, pier_time now);

/* A time that is not after the next alarm's; PIER_FOREVER if there is none. */
pier_time pier__wheel_next(const pier__wheel *wheel);

#endif
