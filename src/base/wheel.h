/* A hierarchical timing wheel. Each entry expires at a given time. Adding and
 * removing an entry take constant time. Entries expire exactly in the order of their times, and
 * entries with equal times expire in the order in which they were added. A zeroed wheel is empty.
 */
#ifndef PIER_BASE_WHEEL_H
#define PIER_BASE_WHEEL_H

#include "base/list.h"

#include <pier/base.h>

enum {
    PIER__WHEEL_DIGIT_BITS = 6,
    PIER__WHEEL_SLOTS = 1 << PIER__WHEEL_DIGIT_BITS,
    PIER__WHEEL_LEVELS = 11, /* the number of digits in a 63-bit time */
    PIER__WHEEL_SUBLISTS = 4,
};

typedef struct pier__wheel_entry {
    pier__link link;
    pier_time at; /* the expiry time, or PIER_FOREVER while the entry is not on the wheel */
} pier__wheel_entry;

typedef struct pier__wheel_slot {
    pier__list
        sublists[PIER__WHEEL_SUBLISTS]; /* entries with equal times are in the same sublist */
    pier_time earliest; /* a lower bound on the times in this slot; a removal does not update it */
} pier__wheel_slot;

typedef struct pier__wheel {
    pier_time position;
    pier__list due; /* the entries whose time is at or before `position` */
    size_t count;   /* the number of entries, including the due ones */
    /* For each level, a bit mask of the slots that are not empty. */
    uint64_t occupied[PIER__WHEEL_LEVELS];
    pier__wheel_slot slots[PIER__WHEEL_LEVELS][PIER__WHEEL_SLOTS];
} pier__wheel;

/* Returns `start` + `after`, saturated at PIER_FOREVER. Neither argument may be negative. */
static inline pier_time pier__time_add(pier_time start, pier_time after)
{
    return after < PIER_FOREVER - start ? start + after : PIER_FOREVER;
}

/* Adds `entry` to the wheel, or changes its time. If `at` is PIER_FOREVER, removes the entry. */
void pier__wheel_set(pier__wheel *wheel, pier__wheel_entry *entry, pier_time at);

/* Call this before a series of pier__wheel_pop() calls. If some entries are already due, it queues
 * the other entries up to `now` behind them. Otherwise a steady supply of entries for times in the
 * past could prevent the wheel from advancing. */
void pier__wheel_catch_up(pier__wheel *wheel, pier_time now);

/* Removes and returns the first entry, if its time is not after `now`. Otherwise returns NULL. */
pier__wheel_entry *pier__wheel_pop(pier__wheel *wheel, pier_time now);

/* Returns a time that is not after the time of the next entry, or PIER_FOREVER if the wheel is
 * empty. */
pier_time pier__wheel_next(const pier__wheel *wheel);

#endif
