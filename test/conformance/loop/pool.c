/* The thread pool and jobs. */
#include "fixture.h"

#include <stdatomic.h>

static _Thread_local bool on_test_thread;

static pier_status report_thread(void *user, const pier_job *job)
{
    (void)job;
    *(bool *)user = on_test_thread;
    return -100000;
}

TEST(a_job_runs_on_another_thread_and_its_status_comes_back)
{
    on_test_thread = true;
    bool ran_here = true;
    assert_int_equal(await(pier_job_start(loop, report_thread, record, &ran_here))->status,
                     -100000);
    assert_false(ran_here);
}

/* Jobs that block their threads until the gate opens or they are cancelled. */
typedef struct gate {
    atomic_size_t inside;
    atomic_bool open;
} gate;

static pier_status wait_at_gate(void *user, const pier_job *job)
{
    gate *self = user;
    self->inside++;
    while (!self->open && !pier_job_cancelled(job))
        os_sleep(MS);
    return self->open ? PIER_OK : PIER_CANCELLED;
}

/* Of the default four threads, one is reserved for file calls. */
enum { JOB_THREADS = 3 };

static gate *fill_pool(pier_op *jobs, size_t count)
{
    gate *made = scratch(sizeof *made);
    for (size_t i = 0; i < count; i++)
        jobs[i] = pier_job_start(loop, wait_at_gate, record, made);
    RUN_UNTIL(made->inside >= JOB_THREADS);
    return made;
}

TEST(file_calls_finish_while_jobs_fill_the_pool)
{
    pier_op jobs[50];
    gate *held = fill_pool(jobs, COUNT_OF(jobs));
    make_file("file", "still served", 12);
    expect_file("file", "still served", 12);
    assert_int_equal(held->inside, JOB_THREADS);
    assert_int_equal(stats().pool_threads, 4);
    assert_int_equal(stats().pool_backlog, COUNT_OF(jobs) - JOB_THREADS);

    held->open = true;
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        await_ok(jobs[i]);
    assert_int_equal(stats().pool_backlog, 0);
}

TEST(sleeping_threads_all_wake_for_jobs_that_come_together)
{
    pier_pool *pool; /* its threads do not wake by themselves */
    assert_status(pier_pool_new(PIER_OPTS(pier_pool_opts, .idle = 3600000 * MS), &pool), PIER_OK);
    replace_loop((pier_loop_opts){.pool = pool});
    pier_pool_free(pool);
    for (int round = 0; round < 20; round++) {
        pier_op jobs[JOB_THREADS];
        fill_pool(jobs, COUNT_OF(jobs))->open = true;
        for (size_t i = 0; i < COUNT_OF(jobs); i++)
            await_ok(jobs[i]);
    }
}

static pier_status count(void *user, const pier_job *job)
{
    (void)job;
    ++*(atomic_size_t *)user;
    return PIER_OK;
}

static void open_for_ever(void *path, const pier_result *result)
{
    if (result->status == PIER_NOT_FOUND)
        pier_file_open(loop, path, PIER_FILE_READ, NULL, open_for_ever, path);
}

TEST(jobs_finish_while_file_calls_flood_the_pool)
{
    char *path = scratch(2048);
    memmove(path, path_of("missing"), strlen(path_of("missing")));
    for (int i = 0; i < 200; i++)
        pier_file_open(loop, path, PIER_FILE_READ, NULL, open_for_ever, path);
    atomic_size_t *runs = scratch(sizeof *runs);
    for (int i = 0; i < 20; i++)
        await_ok(pier_job_start(loop, count, record, runs));
}

TEST(a_job_that_has_not_begun_is_removed_at_its_deadline)
{
    pier_op jobs[JOB_THREADS];
    gate *held = fill_pool(jobs, COUNT_OF(jobs));
    atomic_size_t *runs = scratch(sizeof *runs);
    await_status(pier_timeout(loop, pier_job_start(loop, count, record, runs), 10 * MS),
                 PIER_TIMED_OUT);
    pier_op at_once = pier_job_start(loop, count, record, runs);
    pier_cancel(loop, at_once);
    await_status(at_once, PIER_CANCELLED);
    held->open = true;
    pier_loop_run(loop);
    assert_int_equal(*runs, 0);
}

TEST(a_running_job_is_told_of_its_cancel_or_deadline)
{
    pier_op jobs[JOB_THREADS];
    fill_pool(jobs, COUNT_OF(jobs));
    pier_cancel(loop, jobs[0]);
    await_status(jobs[0], PIER_CANCELLED);
    await_status(pier_timeout(loop, jobs[1], MS), PIER_TIMED_OUT);
    assert_null(outcome_of(jobs[2]));
}

static pier_status finish_regardless(void *user, const pier_job *job)
{
    (void)job;
    return wait_at_gate(user, NULL);
}

TEST(a_job_that_ignores_its_cancel_is_waited_for_and_its_result_delivered)
{
    gate *held = scratch(sizeof *held);
    pier_op job = pier_job_start(loop, finish_regardless, record, held);
    RUN_UNTIL(held->inside == 1);
    pier_cancel(loop, job);
    assert_loop_sleeps();
    const outcome *early = outcome_of(job);
    held->open = true;
    assert_null(early);
    await_ok(job);
}

TEST(threads_start_on_demand_retire_when_idle_and_start_again)
{
    pier_pool *pool;
    assert_status(pier_pool_new(PIER_OPTS(pier_pool_opts, .threads = 6, .idle = 5 * MS), &pool),
                  PIER_OK);
    replace_loop((pier_loop_opts){.pool = pool});
    pier_pool_free(pool);
    for (int round = 0; round < 3; round++) {
        assert_int_equal(stats().pool_threads, 0);
        pier_op jobs[8];
        gate *held = fill_pool(jobs, COUNT_OF(jobs));
        RUN_UNTIL(held->inside == 5);
        assert_int_equal(stats().pool_threads, 5);
        held->open = true;
        pier_loop_run(loop);
        RUN_UNTIL(stats().pool_threads == 0);
    }
}

enum { JOBS_PER_LOOP = 5000 };

typedef struct pool_user {
    pier_loop *loop;
    atomic_size_t runs;
    size_t callbacks;
} pool_user;

static pier_status count_for_pool_user(void *user, const pier_job *job)
{
    return count(&((pool_user *)user)->runs, job);
}

static void on_pool_user_job(void *user, const pier_result *result)
{
    pool_user *self = user;
    self->callbacks += result->status == PIER_OK && result->loop == self->loop;
}

static void run_pool_user(void *argument)
{
    pool_user *self = argument;
    for (int i = 0; i < JOBS_PER_LOOP; i++)
        pier_job_start(self->loop, count_for_pool_user, on_pool_user_job, self);
    pier_loop_run(self->loop);
    pier_loop_free(self->loop);
}

TEST(loops_on_different_threads_share_a_pool_which_ends_with_the_last)
{
    pier_pool *pool;
    assert_status(pier_pool_new(PIER_OPTS(pier_pool_opts, .allocator = &counting_allocator), &pool),
                  PIER_OK);
    pool_user pool_users[3] = {0};
    os_thread *threads[COUNT_OF(pool_users)];
    for (size_t i = 0; i < COUNT_OF(pool_users); i++) {
        assert_status(pier_loop_new(PIER_OPTS(pier_loop_opts, .pool = pool), &pool_users[i].loop),
                      PIER_OK);
        threads[i] = os_thread_start(run_pool_user, &pool_users[i]);
    }
    pier_pool_free(pool);
    for (size_t i = 0; i < COUNT_OF(pool_users); i++) {
        os_thread_join(threads[i]);
        assert_int_equal(pool_users[i].runs, JOBS_PER_LOOP);
        assert_int_equal(pool_users[i].callbacks, JOBS_PER_LOOP);
    }
}

TEST(bad_pool_options_are_refused)
{
    pier_pool *pool;
    assert_status(pier_pool_new(NULL, NULL), PIER_INVALID);
    assert_status(pier_pool_new(PIER_OPTS(pier_pool_opts, .threads = 1), &pool), PIER_INVALID);
    assert_status(pier_pool_new(PIER_OPTS(pier_pool_opts, .idle = -1), &pool), PIER_INVALID);
    assert_status(pier_pool_new(PIER_OPTS(pier_pool_opts, .reserved = 1), &pool), PIER_UNSUPPORTED);
    assert_status(pier_pool_new(PIER_OPTS(pier_pool_opts, .threads = PIER_MAX_THREADS + 1), &pool),
                  PIER_LIMIT);
    assert_null(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_job_runs_on_another_thread_and_its_status_comes_back),
        CASE(file_calls_finish_while_jobs_fill_the_pool),
        CASE(sleeping_threads_all_wake_for_jobs_that_come_together),
        CASE(jobs_finish_while_file_calls_flood_the_pool),
        CASE(a_job_that_has_not_begun_is_removed_at_its_deadline),
        CASE(a_running_job_is_told_of_its_cancel_or_deadline),
        CASE(a_job_that_ignores_its_cancel_is_waited_for_and_its_result_delivered),
        CASE(threads_start_on_demand_retire_when_idle_and_start_again),
        CASE(loops_on_different_threads_share_a_pool_which_ends_with_the_last),
        CASE(bad_pool_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
