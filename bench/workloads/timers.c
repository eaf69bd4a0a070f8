/* Measures rescheduling and firing one of many timers, and how late a short timer fires. */
#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOVES_A_STEP = 1000, SPREAD_MS = 100, SHORT_US = 100 };

static void (*on_fired)(void) = finish_one;

void timer_fired(void)
{
    on_fired();
}

static uint32_t ten_to_twenty_minutes(void)
{
    return 1000 * (600000 + random_below(600000));
}

void move_timers(void)
{
    uint32_t timers = (uint32_t)setting("timers");
    size_t moves = setting("count");
    library.make_timers(timers);
    for (size_t i = 0; i < timers; i++)
        library.start_timer(i, ten_to_twenty_minutes());
    while (next_command()) {
        begin_turn(moves);
        for (size_t i = 1; i <= moves; i++) {
            size_t index = random_below(timers);
            library.move_timer(index, ten_to_twenty_minutes());
            if (i % MOVES_A_STEP == 0)
                library.step(); /* so that work which a library defers is counted */
        }
        end_turn();
    }
}

/* All the timers are due before the loop runs. Otherwise this would measure sleeping and waking. */
void fire_timers(void)
{
    size_t timers = setting("timers");
    library.make_timers(timers);
    while (next_command()) {
        for (size_t i = 0; i < timers; i++)
            library.start_timer(i, 1000 * (1 + random_below(SPREAD_MS)));
        usleep(1000 * (SPREAD_MS + 5));
        begin_turn(timers);
        run_to_end();
        end_turn();
    }
}

static double *lateness, due;
static size_t fired;

static void start_short_timer(void)
{
    if (may_start()) {
        due = microseconds(CLOCK_MONOTONIC) + SHORT_US;
        library.start_timer(0, SHORT_US);
    }
}

static void note_lateness(void)
{
    lateness[fired++] = microseconds(CLOCK_MONOTONIC) - due;
    finish_one();
    start_short_timer();
}

void time_lateness(void)
{
    size_t count = setting("count");
    lateness = allocate(count, sizeof *lateness);
    on_fired = note_lateness;
    library.make_timers(1);
    while (next_command()) {
        fired = 0;
        begin_turn(count);
        start_short_timer();
        run_to_end();
        printf("p50=%g p99=%g\n", quantile(lateness, count, 0.5), quantile(lateness, count, 0.99));
    }
    free(lateness);
}
