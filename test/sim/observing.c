/* What a program observes of its simulated machine replays from the seed, and observing the loop
 * changes nothing. */
#include "simulation.h"

#define HOUR (3600 * PIER_SECOND)

typedef struct history {
    int64_t date;
    uint8_t random[300];
    uint64_t digest;
    size_t items;
} history;

static void count_item(void *items, const pier_item *item)
{
    (void)item;
    ++*(size_t *)items;
}

static history live(uint64_t seed, bool inspects)
{
    history seen = {0};
    SIMULATE(.seed = seed);
    pair ends = connect_across(NULL);
    pier_loop_on_slow(loop, 0, inspects ? count_item : NULL, &seen.items);
    for (int round = 0; round < 10; round++) {
        pier_write(ends.server, "x", 1, NULL, NULL);
        pier_op read = pier_recv(ends.client, RECORD);
        if (inspects)
            assert_status(pier_loop_list(loop, count_item, &seen.items), PIER_OK);
        await_ok(read);
    }
    pier_loop_on_slow(loop, 0, NULL, NULL);
    assert_status(pier_random(loop, seen.random, sizeof seen.random), PIER_OK);
    seen.date = pier_wall_time(loop);
    seen.digest = pier_sim_digest(sim);
    return seen;
}

TEST(the_date_and_random_bytes_replay_from_the_seed)
{
    history first = live(1, false), again = live(1, false), other = live(2, false);
    assert_int_equal(first.date, again.date);
    assert_memory_equal(first.random, again.random, sizeof first.random);
    assert_memory_not_equal(first.random, other.random, sizeof first.random);
}

TEST(the_date_starts_in_2030_and_follows_the_clock_on_every_host)
{
    SIMULATE(0);
    int64_t offset = pier_wall_time(loop) - pier_now(loop);
    assert_int_equal(pier_wall_time(loop) / PIER_SECOND, 1893456000);
    await_ok(pier_timer(loop, HOUR, RECORD));
    assert_int_equal(pier_wall_time(loop), pier_now(loop) + offset);
    assert_int_equal(pier_wall_time(far_loop), pier_wall_time(loop));
}

TEST(diagnostics_do_not_change_the_history)
{
    history plain = live(1, false), inspected = live(1, true);
    assert_int_equal(inspected.items, 20);
    assert_int_equal(plain.digest, inspected.digest);
    assert_int_equal(plain.date, inspected.date);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_CASE(the_date_and_random_bytes_replay_from_the_seed),
        SIM_CASE(the_date_starts_in_2030_and_follows_the_clock_on_every_host),
        SIM_CASE(diagnostics_do_not_change_the_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
