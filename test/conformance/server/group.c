/* Loop groups. The group's threads only update counters, because an assertion may fail only on the
 * test's own thread. */
#include "network.h"

enum { LOOPS = 3 };

static pier_group *group;
static atomic_size_t calls[LOOPS + 1], faults;
static _Thread_local pier_loop *loop_of_this_thread;

static void start_group(size_t count)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        calls[i] = 0;
    faults = 0;
    assert_status(pier_group_open(loop, count, &group), PIER_OK);
}

static pier_op close_group(void)
{
    pier_op *closed = new_tag();
    assert_status(pier_group_close(group, record_tagged, closed), PIER_OK);
    return *closed;
}

static void count_call(void *user, const pier_result *result)
{
    (void)user;
    faults += !os_sim_host() && loop_of_this_thread && loop_of_this_thread != result->loop;
    loop_of_this_thread = result->loop;
    calls[pier_group_index(group, result->loop)]++;
}

static void post_to_all(pier_cb *cb, void *user)
{
    for (size_t i = 0; i < pier_group_size(group); i++)
        assert_status(pier_post(pier_group_loop(group, i), cb, user), PIER_OK);
}

static bool each_has_had(size_t count)
{
    return calls[0] == count && calls[1] == count && calls[2] == count;
}

TEST(each_loop_runs_on_a_thread_of_its_own_with_the_homes_back_end)
{
    NEEDS_THREADS();
    start_group(LOOPS);
    assert_false(pier_loop_busy(loop));
    assert_null(pier_group_loop(group, LOOPS));
    assert_int_equal(pier_group_index(group, loop), LOOPS);
    assert_string_equal(pier_loop_backend(pier_group_loop(group, 1)), pier_loop_backend(loop));
    for (size_t round = 1; round <= 3; round++) {
        pier_loop_stop(pier_group_loop(group, 0)); /* this does not end the loop's thread */
        post_to_all(count_call, NULL);
        RUN_UNTIL(each_has_had(round));
    }
    assert_int_equal(faults, 0);
    assert_null(loop_of_this_thread);
    await_ok(close_group());
}

TEST(by_default_there_is_a_loop_for_each_core)
{
    NEEDS_THREADS();
    start_group(0);
    assert_in_range(pier_cores(), 1, 65536);
    assert_int_equal(pier_group_size(group), pier_cores());
    pier_group *refused;
    assert_status(pier_group_open(loop, PIER_MAX_LOOPS + 1, &refused), PIER_LIMIT);
    assert_null(refused);
}

static atomic_bool may_finish;

static pier_status wait_for_leave(void *user, const pier_job *job)
{
    (void)user;
    (void)job;
    calls[LOOPS]++;
    for (pier_time give_up = os_clock() + TEST_TIMEOUT; !may_finish && os_clock() < give_up;)
        os_sleep(MS);
    return PIER_OK;
}

static void start_job(void *user, const pier_result *result)
{
    faults += pier_job_start(result->loop, wait_for_leave, count_call, user) < 0;
}

TEST(the_loops_share_the_homes_pool_and_a_close_waits_for_their_jobs_without_blocking)
{
    NEEDS_THREADS();
    may_finish = false;
    start_group(LOOPS);
    post_to_all(start_job, NULL);
    RUN_UNTIL(calls[LOOPS] == LOOPS);
    assert_int_equal(stats().pool_threads, LOOPS);
    pier_op closed = close_group();
    assert_status(pier_group_close(group, NULL, NULL), PIER_CLOSED);
    assert_status(pier_group_shutdown(group, RECORD), PIER_CLOSED);
    assert_loop_sleeps();
    assert_null(outcome_of(closed));
    may_finish = true;
    await_ok(closed);
    assert_true(each_has_had(1));
    assert_int_equal(faults, 0);
}

static void pass_around(void *user, const pier_result *result)
{
    count_call(user, result);
    size_t next = (pier_group_index(group, result->loop) + 1) % LOOPS;
    pier_status status = pier_post(pier_group_loop(group, next), pass_around, user);
    faults += status != PIER_OK && status != PIER_CLOSED;
}

static void count_closed(void *user, const pier_result *result)
{
    faults += result->status != PIER_CLOSED;
    calls[LOOPS]++;
    pass_around(user, result);
}

static atomic_size_t loops_with_work;

static void leave_work_pending(void *user, const pier_result *result)
{
    pair ends;
    faults += pier_memory_pair(result->loop, &ends.client, &ends.server) != PIER_OK;
    faults += pier_recv(ends.server, count_closed, user) < 0;
    faults += pier_timer(result->loop, PIER_FOREVER, count_closed, user) < 0;
    loops_with_work++;
    pass_around(user, result);
}

TEST(however_it_ends_pending_work_gets_its_callbacks_which_may_post_to_each_other)
{
    for (int round = 0; round < 12; round++) {
        start_group(LOOPS);
        loops_with_work = 0;
        post_to_all(leave_work_pending, NULL);
        RUN_UNTIL(loops_with_work == LOOPS && calls[0] > 20 && calls[1] > 20 && calls[2] > 20);
        if (round % 3 == 0)
            await_ok(close_group());
        else if (round % 3 == 1)
            await_ok(pier_timeout(loop, pier_group_shutdown(group, RECORD), 0));
        else
            replace_loop((pier_loop_opts){0});
        assert_int_equal(calls[LOOPS], 2 * LOOPS);
        assert_int_equal(faults, 0);
    }
}

static void resolve_name(void *user, const pier_result *result)
{
    faults += pier_resolve(result->loop, "hooked.test", 80, 0, count_call, user) < 0;
}

TEST(the_loops_use_the_homes_resolver)
{
    answer_with(&resolver->both, "127.0.0.1");
    start_group(LOOPS);
    post_to_all(resolve_name, NULL);
    RUN_UNTIL(each_has_had(1));
    assert_int_equal(resolver->both.asked, LOOPS);
}

TEST(without_memory_or_threads_there_is_no_group_and_nothing_is_left)
{
    size_t successes = 0;
    for (bool failed = true; failed; successes++) {
        replace_loop((pier_loop_opts){0});
        fail_allocations_after(successes);
        pier_status status = pier_group_open(loop, LOOPS, &group);
        free_loop();
        failed = allow_allocations();
        assert_status(status, failed ? PIER_NO_MEMORY : PIER_OK);
        assert_int_equal(bytes_allocated(), 0);
    }
    replace_loop((pier_loop_opts){0});
    if (os_forbid_new_threads()) {
        assert_status(pier_group_open(loop, LOOPS, &group), PIER_NO_THREADS);
        assert_null(group);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_CASE(each_loop_runs_on_a_thread_of_its_own_with_the_homes_back_end),
        SCRIPTED_CASE(by_default_there_is_a_loop_for_each_core),
        SCRIPTED_CASE(
            the_loops_share_the_homes_pool_and_a_close_waits_for_their_jobs_without_blocking),
        SCRIPTED_CASE(however_it_ends_pending_work_gets_its_callbacks_which_may_post_to_each_other),
        SCRIPTED_CASE(the_loops_use_the_homes_resolver),
        SCRIPTED_CASE(without_memory_or_threads_there_is_no_group_and_nothing_is_left),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
