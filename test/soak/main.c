/* The soak test: many connections are opened, used and closed for a long time, at a steady pace.
 *
 *   soak [CONNECTIONS SECONDS [SEED]]
 *
 * Once every slot has had time to connect, the process's use of resources must stay level. The run
 * is divided into quarters, and the last is compared with the second. The lowest sample of each
 * quarter is used, because traffic raises a sample only for a moment, and a leak raises all later
 * ones. */
#include "traffic.h"

#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

enum { QUARTERS = 4, SAMPLES_PER_QUARTER = 8, MAX_ARGUMENT = 1000000 };

/* In a long run, the ticks between a connection's writes, and the ticks that a connection lives. */
enum { TICKS_PER_WRITE = 20, TICKS_PER_LIFE = 400 };
#define LONGEST_TICK (100 * MS)
enum { LEAST_TICKS = 400 };

static struct {
    unsigned long connections, seconds, seed;
} asked = {40, 2, 1};

typedef enum gauge { MEMORY, RESIDENT, DESCRIPTORS, GAUGES } gauge;

typedef struct quarter {
    uint64_t lowest[GAUGES];
    uint64_t most_live;
    tally at_end;
} quarter;

/* Descriptors are counted as if every slot were connected, so that churn hides no leak. A handle
 * that leaked with its descriptor is found at the end. */
static void take_sample(quarter *into, bool is_first)
{
    while (pier_loop_step(loop, 0) > 0)
        continue;
    pier_loop_stats now = stats();
    uint64_t when_full = 2 * asked.connections + LISTENERS;
    const uint64_t sample[GAUGES] = {bytes_allocated() - now.cached_bytes,
                                     os_is_wine() ? 0 : os_resident_bytes(),
                                     os_count_descriptors() + when_full - now.handles};
    for (size_t i = 0; i < GAUGES; i++) {
        if (is_first || sample[i] < into->lowest[i])
            into->lowest[i] = sample[i];
    }
    if (so_far.live > into->most_live)
        into->most_live = so_far.live;
    assert_nothing_is_stuck();
}

static void on_beat(void *user, const pier_result *result)
{
    (void)user;
    pier_loop_stop(result->loop);
}

/* A tick lasts until its connects have completed, so a slow machine takes longer and no work piles
 * up. */
static void await_tick(pier_time tick)
{
    pier_time next = (pier_now(loop) / tick + 1) * tick;
    RUN_UNTIL(so_far.connecting == 0);
    assert_true(pier_timer_at(loop, next, on_beat, NULL) > 0);
    assert_status(pier_loop_run(loop), PIER_OK);
}

static void print_quarter(size_t number, const quarter *each)
{
    const tally *sum = &each->at_end;
    print_message(
        "quarter %u: %lu live, %lu KiB held, %lu KiB resident, %lu descriptors; "
        "so far %lu MiB, %lu connections, %lu clean ends, %lu resets, %lu interruptions\n",
        (unsigned)number + 1, (unsigned long)each->most_live,
        (unsigned long)(each->lowest[MEMORY] / KIB), (unsigned long)(each->lowest[RESIDENT] / KIB),
        (unsigned long)each->lowest[DESCRIPTORS], (unsigned long)(sum->bytes / MIB),
        (unsigned long)sum->connections, (unsigned long)sum->clean_ends, (unsigned long)sum->resets,
        (unsigned long)sum->interruptions);
}

static void run_quarter(quarter *into, const pace *each_tick, pier_time tick, uint64_t ticks)
{
    for (size_t sample = 0; sample < SAMPLES_PER_QUARTER; sample++) {
        uint64_t share =
            ticks * (sample + 1) / SAMPLES_PER_QUARTER - ticks * sample / SAMPLES_PER_QUARTER;
        for (; share > 0; share--) {
            tick_traffic(each_tick);
            await_tick(tick);
        }
        take_sample(into, sample == 0);
    }
    into->at_end = so_far;
}

static void assert_level(const quarter *early, const quarter *late)
{
    const uint64_t *before = early->lowest, *after = late->lowest;
    /* The slabs stay at their peak size, which a longer run can raise by one step. */
    assert_in_range(after[MEMORY], 0, before[MEMORY] + before[MEMORY] / 20 + 128 * KIB);
    assert_in_range(after[RESIDENT], 0, before[RESIDENT] + before[RESIDENT] / 10 + 8 * MIB);
    assert_in_range(after[DESCRIPTORS], 0, before[DESCRIPTORS] + 4);
}

/* Each bound is a small fraction of what the pace asks for. */
static void assert_progress(const quarter *last, const quarter *now, const pace *each_tick,
                            uint64_t ticks)
{
    const tally *before = &last->at_end, *after = &now->at_end;
    uint64_t endings = ticks * each_tick->endings;
    assert_in_range(now->most_live, asked.connections * 9 / 10, asked.connections);
    assert_true(after->bytes - before->bytes > ticks * each_tick->writes * 100);
    assert_true(after->connections - before->connections > endings / 4);
    assert_true(after->clean_ends - before->clean_ends > endings / 16);
    assert_true(after->resets - before->resets > endings / 16);
    assert_true(after->interruptions - before->interruptions >
                ticks * each_tick->interruptions / 8);
}

TEST(churned_connections_keep_their_bytes_and_leave_memory_and_descriptors_level)
{
    pier_time length = (pier_time)asked.seconds * PIER_SECOND;
    pier_time tick = length / LEAST_TICKS < LONGEST_TICK ? length / LEAST_TICKS : LONGEST_TICK;
    uint64_t ticks = (uint64_t)(length / tick) / QUARTERS;
    unsigned count = (unsigned)asked.connections;
    const pace each_tick = {.connects = 4 + count / 40,
                            .writes = 4 + count / TICKS_PER_WRITE,
                            .interruptions = 2 + count / TICKS_PER_WRITE / 4,
                            .endings = 1 + count / TICKS_PER_LIFE};
    print_message("%u connections for %lu s on %s, seed %lu\n", count, asked.seconds,
                  pier_loop_backend(loop), asked.seed);

    open_traffic(count, tick, asked.seed);
    quarter quarters[QUARTERS] = {{{0}}};
    for (size_t i = 0; i < QUARTERS; i++) {
        run_quarter(&quarters[i], &each_tick, tick, ticks);
        print_quarter(i, &quarters[i]);
        if (i > 0)
            assert_progress(&quarters[i - 1], &quarters[i], &each_tick, ticks);
    }
    assert_level(&quarters[1], &quarters[QUARTERS - 1]);

    while (!wind_down_traffic(4 * each_tick.connects)) {
        await_tick(tick);
        assert_nothing_is_stuck();
    }
    close_traffic();
    RUN_UNTIL(!pier_loop_busy(loop));
    pier_loop_stats left = stats();
    assert_int_equal(left.operations + left.handles + left.buffers, 0);
}

static bool parse(const char *text, unsigned long *value)
{
    char *rest;
    *value = strtoul(text, &rest, 10);
    return !*rest && *value > 0 && *value <= MAX_ARGUMENT;
}

int main(int argc, char **argv)
{
    bool is_valid =
        argc == 1 || ((argc == 3 || argc == 4) && parse(argv[1], &asked.connections) &&
                      parse(argv[2], &asked.seconds) && (argc == 3 || parse(argv[3], &asked.seed)));
    if (!is_valid) {
        fprintf(stderr, "usage: soak [CONNECTIONS SECONDS [SEED]], each from 1 to %d\n",
                MAX_ARGUMENT);
        return 2;
    }
    const struct CMUnitTest tests[] = {
        CASE(churned_connections_keep_their_bytes_and_leave_memory_and_descriptors_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
