/* Timers. */
#include "fixture.h"

static void note_time(void *user, const pier_result *result)
{
    *(pier_time *)user = os_clock();
    record(NULL, result);
}

TEST(a_timer_counts_from_its_start_even_after_the_program_has_blocked)
{
    run_for(MS);
    os_sleep(200 * MS);
    pier_time start = os_clock();
    pier_time fired = 0;
    await_ok(pier_timer(loop, 100 * MS, note_time, &fired));
    assert_true(fired - start >= 100 * MS);
}

TEST(no_timer_fires_early_whatever_its_length)
{
    enum { TIMERS = 500 };
    uint64_t seed = 1;
    pier_time *due = scratch(TIMERS * sizeof *due);
    pier_time *fired = scratch(TIMERS * sizeof *fired);
    for (size_t i = 0; i < TIMERS; i++) {
        pier_time after = random_below(&seed, (uint32_t)(50 * MS) >> i % 16);
        due[i] = os_clock() + after;
        pier_timer(loop, after, note_time, &fired[i]);
    }
    pier_loop_run(loop);
    for (size_t i = 0; i < TIMERS; i++)
        assert_true(fired[i] >= due[i]);
}

TEST(timers_with_one_time_fire_in_the_order_started)
{
    pier_op timers[1000];
    pier_time at = pier_now(loop) + 30 * MS;
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        timers[i] = pier_timer_at(loop, at, RECORD);
        if (i % 100 == 0)
            run_for(MS); /* the wheel moves on between them */
    }
    for (size_t i = 1; i < COUNT_OF(timers); i++)
        assert_before(timers[i - 1], timers[i]);
}

TEST(timers_fire_in_the_order_of_their_times)
{
    pier_op timers[200];
    pier_time first = pier_now(loop) + MS;
    for (size_t i = COUNT_OF(timers); i-- > 0;)
        timers[i] = pier_timer_at(loop, first + (pier_time)(i * i * i), RECORD);
    for (size_t i = 1; i < COUNT_OF(timers); i++)
        assert_before(timers[i - 1], timers[i]);
}

TEST(very_long_timers_neither_fire_nor_spin)
{
    const pier_time lengths[] = {(INT64_C(1) << 31) * MS, (INT64_C(1) << 32) * MS, PIER_FOREVER / 2,
                                 PIER_FOREVER - 1, PIER_FOREVER};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        pier_op relative = pier_timer(loop, lengths[i], RECORD);
        pier_op absolute = pier_timer_at(loop, PIER_FOREVER - 1, RECORD);
        assert_loop_sleeps();
        assert_null(outcome_of(relative));
        assert_null(outcome_of(absolute));
        pier_cancel(loop, relative);
        pier_cancel(loop, absolute);
        await_status(relative, PIER_CANCELLED);
    }
}

static void stop_soon(void *target)
{
    os_sleep(50 * MS);
    pier_loop_stop(target);
}

TEST(a_loop_whose_next_timer_is_very_far_sleeps)
{
    for (int bits = 31; bits <= 33; bits++) {
        pier_op timer = pier_timer(loop, (INT64_C(1) << bits) * MS, RECORD);
        uint64_t waits = stats().waits;
        os_thread *thread = os_thread_start(stop_soon, loop);
        pier_loop_run(loop);
        os_thread_join(thread);
        assert_in_range(stats().waits - waits, 0, 4);
        pier_cancel(loop, timer);
        await_status(timer, PIER_CANCELLED);
    }
}

static void start_again_in_the_past(void *is_over, const pier_result *result)
{
    if (!*(bool *)is_over)
        pier_timer_at(result->loop, 0, start_again_in_the_past, is_over);
}

TEST(timers_that_keep_starting_in_the_past_starve_no_other)
{
    bool *is_over = scratch(sizeof *is_over);
    for (int i = 0; i < 3000; i++)
        pier_timer_at(loop, 0, start_again_in_the_past, is_over);
    pier_op timer = pier_timer(loop, MS, RECORD);
    os_sleep(20 * MS);
    for (int i = 0; i < 20; i++)
        pier_loop_step(loop, 0);
    *is_over = true;
    assert_non_null(outcome_of(timer));
}

TEST(a_timer_in_the_past_fires)
{
    await_ok(pier_timer(loop, -PIER_SECOND, RECORD));
    await_ok(pier_timer(loop, INT64_MIN, RECORD));
    await_ok(pier_timer_at(loop, INT64_MIN, RECORD));
}

TEST(a_timer_moves_later_and_sooner_until_it_has_fired)
{
    pier_op timer = pier_timer(loop, 0, RECORD);
    assert_true(pier_timer_move(loop, timer, 3600 * PIER_SECOND));
    run_for(10 * MS);
    assert_null(outcome_of(timer));
    assert_true(pier_timer_move(loop, timer, MS));
    await_ok(timer);
    assert_false(pier_timer_move(loop, timer, MS));
}

TEST(a_timer_moves_to_an_instant)
{
    pier_op timer = pier_timer(loop, PIER_FOREVER, RECORD);
    pier_time due = pier_now(loop) + 5 * MS;
    assert_true(pier_timer_move_to(loop, timer, due));
    await_ok(timer);
    assert_true(pier_now(loop) >= due);
    assert_false(pier_timer_move_to(loop, timer, due));
}

TEST(only_a_timer_can_be_moved)
{
    pier_op receive = pier_recv(connect_pair().server, RECORD);
    assert_false(pier_timer_move(loop, receive, 0));
    run_for(5 * MS);
    assert_null(outcome_of(receive));
}

TEST(a_timer_takes_a_deadline_as_anything_does)
{
    await_status(pier_timeout(loop, pier_timer(loop, PIER_FOREVER, RECORD), MS), PIER_TIMED_OUT);
    await_ok(pier_timeout(loop, pier_timer(loop, MS, RECORD), 3600 * PIER_SECOND));

    pier_op timer = pier_timeout(loop, pier_timer(loop, 20 * MS, RECORD), 0);
    await_ok(pier_timeout(loop, timer, PIER_FOREVER));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_timer_counts_from_its_start_even_after_the_program_has_blocked),
        CASE(no_timer_fires_early_whatever_its_length),
        CASE(timers_with_one_time_fire_in_the_order_started),
        CASE(timers_fire_in_the_order_of_their_times),
        CASE(very_long_timers_neither_fire_nor_spin),
        CASE(a_loop_whose_next_timer_is_very_far_sleeps),
        CASE(timers_that_keep_starting_in_the_past_starve_no_other),
        CASE(a_timer_in_the_past_fires),
        CASE(a_timer_moves_later_and_sooner_until_it_has_fired),
        CASE(a_timer_moves_to_an_instant),
        CASE(only_a_timer_can_be_moved),
        CASE(a_timer_takes_a_deadline_as_anything_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
