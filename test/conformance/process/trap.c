/* Signal traps. Each signal is sent only to this process, or by a child to itself. */
#include "process_state.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_silent(pier_trap *trap)
{
    assert_int_equal(
        await_status(pier_timeout(loop, pier_trap_wait(trap, RECORD), 30 * MS), PIER_TIMED_OUT)
            ->signal,
        0);
}

TEST(a_signal_ends_one_wait_and_the_loop_sleeps_before_and_after)
{
    pier_trap *trap = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_QUIT));
    pier_op first = pier_trap_wait(trap, RECORD);
    pier_op second = pier_trap_wait(trap, RECORD);
    assert_loop_sleeps();
    os_raise(PIER_SIGNAL_QUIT);
    assert_int_equal(await_ok(first)->signal, PIER_SIGNAL_QUIT);
    assert_loop_sleeps();
    assert_null(outcome_of(second));
    os_raise(PIER_SIGNAL_INTERRUPT);
    assert_int_equal(await_ok(second)->signal, PIER_SIGNAL_INTERRUPT);
}

TEST(a_signal_that_comes_while_nothing_waits_is_kept_and_repeats_count_as_one)
{
    pier_trap *trap = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_QUIT, PIER_SIGNAL_QUIT));
    for (int i = 0; i < 3; i++)
        os_raise(PIER_SIGNAL_INTERRUPT);
    os_raise(PIER_SIGNAL_QUIT);
    assert_loop_sleeps();
    assert_false(pier_loop_busy(loop));
    assert_int_equal(next_signal(trap), PIER_SIGNAL_INTERRUPT);
    assert_int_equal(next_signal(trap), PIER_SIGNAL_QUIT);
    assert_silent(trap);
}

TEST(a_repeat_counts_as_one_while_the_first_waits_behind_another_signal)
{
    pier_trap *trap = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_QUIT));
    os_raise(PIER_SIGNAL_INTERRUPT);
    os_raise(PIER_SIGNAL_QUIT);
    assert_int_equal(next_signal(trap), PIER_SIGNAL_INTERRUPT);
    os_raise(PIER_SIGNAL_QUIT);
    assert_int_equal(next_signal(trap), PIER_SIGNAL_QUIT);
    assert_silent(trap);
}

TEST(a_flood_of_one_signal_does_not_hide_another)
{
    pier_trap *trap = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_QUIT));
    os_raise(PIER_SIGNAL_QUIT);
    int quits = 0;
    for (int waits = 0; waits < 2; waits++) {
        for (int i = 0; i < 100; i++)
            os_raise(PIER_SIGNAL_INTERRUPT);
        quits += next_signal(trap) == PIER_SIGNAL_QUIT;
    }
    assert_int_equal(quits, 1);
}

TEST(each_trap_gets_each_of_its_signals_and_no_other)
{
    pier_trap *traps[40];
    for (size_t i = 0; i < COUNT_OF(traps); i++)
        traps[i] = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT));
    pier_trap *other = open_trap(SIGNALS(PIER_SIGNAL_QUIT));
    os_raise(PIER_SIGNAL_INTERRUPT);
    for (size_t i = 0; i < COUNT_OF(traps); i++)
        assert_int_equal(next_signal(traps[i]), PIER_SIGNAL_INTERRUPT);
    assert_silent(other);
    assert_silent(open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT)));
}

/* State that the test shares with threads that run their own loops. */
typedef struct shared_state {
    atomic_int ready, caught;
    atomic_bool should_stop;
} shared_state;

static void on_caught(void *user, const pier_result *result)
{
    shared_state *self = user;
    self->caught += result->status == PIER_OK && result->signal == PIER_SIGNAL_INTERRUPT;
}

static void catch_one(void *argument)
{
    shared_state *self = argument;
    pier_loop *own;
    pier_trap *trap;
    if (pier_loop_new(NULL, &own) == PIER_OK &&
        pier_trap_open(own, SIGNALS(PIER_SIGNAL_INTERRUPT), &trap) == PIER_OK) {
        pier_timeout(own, pier_trap_wait(trap, on_caught, self), TEST_TIMEOUT);
        self->ready++;
        pier_loop_run(own);
    }
    pier_loop_free(own);
}

TEST(one_signal_reaches_the_loops_of_several_threads)
{
    shared_state *all = scratch(sizeof *all);
    os_thread *threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = os_thread_start(catch_one, all);
    RUN_UNTIL(all->ready == COUNT_OF(threads));
    os_raise(PIER_SIGNAL_INTERRUPT);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        os_thread_join(threads[i]);
    assert_int_equal(all->caught, COUNT_OF(threads));
}

static void come_and_go(void *argument)
{
    shared_state *self = argument;
    pier_loop *own;
    pier_trap *trap;
    if (pier_loop_new(NULL, &own) != PIER_OK)
        return;
    while (!self->should_stop &&
           pier_trap_open(own, SIGNALS(PIER_SIGNAL_INTERRUPT), &trap) == PIER_OK) {
        pier_trap_wait(trap, on_caught, self);
        pier_loop_step(own, 0);
        pier_trap_close(trap, NULL, NULL);
        pier_loop_run(own);
        self->ready++;
    }
    pier_loop_free(own);
}

TEST(no_signal_is_lost_while_other_threads_open_and_close_traps)
{
    pier_trap *trap = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT));
    shared_state *all = scratch(sizeof *all);
    os_thread *threads[] = {os_thread_start(come_and_go, all), os_thread_start(come_and_go, all)};
    RUN_UNTIL(all->ready > 0);
    int delivered = 0;
    for (int i = 0; i < 100; i++) {
        os_raise(PIER_SIGNAL_INTERRUPT);
        delivered += await(pier_trap_wait(trap, RECORD))->status == PIER_OK;
    }
    all->should_stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        os_thread_join(threads[i]);
    assert_int_equal(delivered, 100);
}

TEST(after_the_last_trap_a_signal_does_again_what_it_did_before)
{
    os_count_interrupts(true);
    pier_trap *first = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT));
    pier_trap *last = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT));
    open_trap(SIGNALS(PIER_SIGNAL_QUIT));
    close_trap(first);
    os_raise(PIER_SIGNAL_INTERRUPT);
    assert_int_equal(next_signal(last), PIER_SIGNAL_INTERRUPT);
    assert_int_equal(os_interrupts_counted(), 0);

    close_trap(last);
    os_raise(PIER_SIGNAL_INTERRUPT);
    RUN_UNTIL(os_interrupts_counted() == 1);
    os_count_interrupts(false);
}

TEST(a_cancelled_wait_loses_no_signal)
{
    pier_trap *trap = open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT));
    for (int turns = 0; turns < 8; turns++) {
        pier_op wait = pier_trap_wait(trap, RECORD);
        pier_loop_step(loop, 0);
        os_raise(PIER_SIGNAL_INTERRUPT);
        if (turns % 2)
            pier_loop_step(loop, 0);
        pier_cancel(loop, wait);
        if (await(wait)->status != PIER_OK) {
            await_status(wait, PIER_CANCELLED);
            assert_int_equal(next_signal(trap), PIER_SIGNAL_INTERRUPT);
        }
    }
    assert_silent(trap);
}

TEST(a_close_ends_the_waits_first)
{
    pier_trap *trap = open_trap(SIGNALS(PIER_SIGNAL_TERMINATE));
    pier_op waits[] = {pier_trap_wait(trap, RECORD), pier_trap_wait(trap, RECORD)};
    pier_loop_step(loop, 0);
    pier_op *closed = new_tag();
    assert_status(pier_trap_close(trap, record_tagged, closed), PIER_OK);
    assert_status(pier_trap_close(trap, NULL, NULL), PIER_CLOSED);
    assert_status(pier_trap_wait(trap, RECORD), PIER_CLOSED);
    assert_before(waits[0], waits[1]);
    assert_before(waits[1], *closed);
    await_status(waits[0], PIER_CLOSED);
    await_status(waits[1], PIER_CLOSED);
}

TEST(freeing_the_loop_ends_the_wait_and_gives_the_signal_back)
{
    os_count_interrupts(true);
    pier_op wait = pier_trap_wait(open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT)), RECORD);
    pier_loop_step(loop, 0);
    free_loop();
    await_status(wait, PIER_CLOSED);
    replace_loop((pier_loop_opts){0});
    os_raise(PIER_SIGNAL_INTERRUPT);
    RUN_UNTIL(os_interrupts_counted() == 1);
    os_count_interrupts(false);
}

TEST(a_background_wait_does_not_keep_the_loop_running)
{
    pier_op wait = pier_background(
        loop, pier_trap_wait(open_trap(SIGNALS(PIER_SIGNAL_INTERRUPT)), RECORD), true);
    assert_status(pier_loop_run(loop), PIER_OK);
    os_raise(PIER_SIGNAL_INTERRUPT);
    await_ok(wait);
}

TEST(the_systems_other_signals_can_be_caught_where_it_has_any)
{
    pier_trap *trap;
    if (!os_user_signals[0]) {
        assert_status(pier_trap_open(loop, SIGNALS(PIER_SIGNAL_INTERRUPT, 10), &trap),
                      PIER_UNSUPPORTED);
        assert_null(trap);
        return;
    }
    trap = open_trap(os_user_signals, 2);
    for (size_t i = 0; i < 2; i++) {
        os_raise(os_user_signals[i]);
        assert_int_equal(next_signal(trap), os_user_signals[i]);
    }
}

/* Returns the output of a child that traps the signal `caught`, and sends itself the signal
 * `sent`. */
static const char *caught_by_child(const char *caught, const char *sent)
{
    return output_of(WORDS(own_program, caught, sent), (pier_spawn_opts){0}).data;
}

TEST(a_program_outlives_a_request_to_end_for_long_enough_to_tidy_up)
{
    assert_string_equal(caught_by_child("15", "15"), "15, and tidied up");
    assert_string_equal(caught_by_child("1", "1"), "1, and tidied up");
    if (os_hangup_falls_back)
        assert_string_equal(caught_by_child("15", "1"), "15, and tidied up");
}

TEST(a_child_does_not_inherit_the_catching)
{
    open_trap(SIGNALS(PIER_SIGNAL_TERMINATE));
    child copier = start_child(WORDS(child_program, "copy"), SPAWN_OPTS(.input = PIPED));
    assert_status(pier_process_kill(copier.process, PIER_SIGNAL_TERMINATE), PIER_OK);
    expect_exit(copier.process, 128 + PIER_SIGNAL_TERMINATE, PIER_SIGNAL_TERMINATE);
}

static pier_status try_trap(pier_loop *on, const int *signals, size_t count)
{
    pier_trap *trap = scratch(1);
    pier_status status = pier_trap_open(on, signals, count, &trap);
    assert_true((status == PIER_OK) == (trap != NULL));
    return status;
}

TEST(a_trap_that_is_refused_catches_nothing)
{
    os_count_interrupts(true);
    const int bad[] = {0, -1, PIER_SIGNAL_KILL, PIER_MAX_SIGNAL + 1, os_crash_signal};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_status(try_trap(loop, SIGNALS(PIER_SIGNAL_INTERRUPT, bad[i])), PIER_INVALID);
    assert_status(try_trap(NULL, SIGNALS(PIER_SIGNAL_INTERRUPT)), PIER_INVALID);
    assert_status(try_trap(loop, NULL, 1), PIER_INVALID);
    assert_status(try_trap(loop, bad, 0), PIER_INVALID);
    assert_status(pier_trap_open(loop, SIGNALS(PIER_SIGNAL_INTERRUPT), NULL), PIER_INVALID);
    replace_loop((pier_loop_opts){0}); /* a new loop has no cached memory */
    fail_allocations_after(0);
    assert_status(try_trap(loop, SIGNALS(PIER_SIGNAL_INTERRUPT)), PIER_NO_MEMORY);
    allow_allocations();
    if (os_forbid_new_descriptors())
        assert_status(try_trap(loop, SIGNALS(PIER_SIGNAL_INTERRUPT)), PIER_NO_DESCRIPTORS);

    os_raise(PIER_SIGNAL_INTERRUPT);
    RUN_UNTIL(os_interrupts_counted() == 1);
    os_count_interrupts(false);
}

TEST(misuse_of_a_trap_is_refused)
{
    assert_status(pier_trap_wait(NULL, RECORD), PIER_INVALID);
    assert_status(pier_trap_wait(open_trap(SIGNALS(PIER_SIGNAL_QUIT)), NULL, NULL), PIER_INVALID);
    assert_status(pier_trap_close(NULL, NULL, NULL), PIER_INVALID);
}

static void report(void *user, const pier_result *result)
{
    (void)user;
    printf("%d", result->signal);
    pier_trap_close(result->trap, NULL, NULL);
    pier_timer(result->loop, 50 * MS, NULL, NULL);
}

/* Runs as "trap CAUGHT SENT". On Windows a process ends soon after these signals, so a child
 * receives them. */
static int run_trapping_child(char **arguments)
{
    pier_trap *trap;
    if (pier_loop_new(NULL, &loop) != PIER_OK ||
        pier_trap_open(loop, &(int){(int)strtol(arguments[1], NULL, 10)}, 1, &trap) != PIER_OK)
        return 1;
    pier_timeout(loop, pier_trap_wait(trap, report, NULL), TEST_TIMEOUT);
    os_raise((int)strtol(arguments[2], NULL, 10));
    pier_loop_run(loop);
    free_loop();
    printf(", and tidied up");
    return 0;
}

int main(int count, char **arguments)
{
    if (count == 3)
        return run_trapping_child(arguments);
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(a_signal_ends_one_wait_and_the_loop_sleeps_before_and_after),
        CASE(a_signal_that_comes_while_nothing_waits_is_kept_and_repeats_count_as_one),
        CASE(a_repeat_counts_as_one_while_the_first_waits_behind_another_signal),
        CASE(a_flood_of_one_signal_does_not_hide_another),
        CASE(each_trap_gets_each_of_its_signals_and_no_other),
        CASE(one_signal_reaches_the_loops_of_several_threads),
        CASE(no_signal_is_lost_while_other_threads_open_and_close_traps),
        CASE(after_the_last_trap_a_signal_does_again_what_it_did_before),
        CASE(a_cancelled_wait_loses_no_signal),
        CASE(a_close_ends_the_waits_first),
        CASE(freeing_the_loop_ends_the_wait_and_gives_the_signal_back),
        CASE(a_background_wait_does_not_keep_the_loop_running),
        CASE(the_systems_other_signals_can_be_caught_where_it_has_any),
        CASE(a_program_outlives_a_request_to_end_for_long_enough_to_tidy_up),
        CASE(a_child_does_not_inherit_the_catching),
        CASE(a_trap_that_is_refused_catches_nothing),
        CASE(misuse_of_a_trap_is_refused),
    };
    return cmocka_run_group_tests_name("trap", tests, warm_up_children, NULL);
}
