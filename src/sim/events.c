/* The simulated clock and its event queue. The clock moves only by jumping to the next event. */
#include "sim/world.h"

/* An entry with this time is in the `immediate` list, not on the timer wheel. */
enum { IMMEDIATE = 0 };

void pier__event_set(pier_sim *sim, pier__event *event, pier_time after)
{
    if (event->entry.at == IMMEDIATE) {
        pier__list_remove(&sim->immediate, &event->entry.link);
        event->entry.at = PIER_FOREVER;
    }
    pier__wheel_set(&sim->events, &event->entry,
                    after ? pier__time_add(sim->now, after) : PIER_FOREVER);
    if (after == 0) {
        event->entry.at = IMMEDIATE;
        pier__list_push(&sim->immediate, &event->entry.link);
    }
}

void pier__events_fire_immediate(pier_sim *sim)
{
    while (!pier__list_empty(&sim->immediate)) {
        pier__event *event = PIER__CONTAINER_OF(sim->immediate.first, pier__event, entry.link);
        pier__event_set(sim, event, PIER_FOREVER);
        event->fire(event);
    }
}

bool pier__events_advance(pier_sim *sim)
{
    pier__wheel_entry *entry;
    while (!(entry = pier__wheel_pop(&sim->events, sim->now))) {
        if (sim->events.count == 0)
            return false;
        sim->now = pier__wheel_next(&sim->events);
    }
    pier__event *event = PIER__CONTAINER_OF(entry, pier__event, entry);
    event->fire(event);
    pier__events_fire_immediate(sim);
    return true;
}
