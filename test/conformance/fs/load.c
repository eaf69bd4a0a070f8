/* pier_file_load() reads whatever `cat` can read: pipes and devices as well as files. */
#include "files.h"
#include "named_pipe.h"

static pier_op start_load(const char *path, size_t limit)
{
    return pier_file_load(loop, path, limit, NULL, RECORD);
}

static void expect_pattern_from(pier_op load, size_t size)
{
    const pier_result *loaded = await_ok(load);
    assert_int_equal(loaded->bytes, size);
    assert_pattern(loaded->data, size, 0);
    assert_int_equal(((const char *)loaded->data)[size], 0);
}

static pipe_writer *write_pattern(named_pipe pipe, size_t size, size_t part)
{
    return start_pipe_writer(pipe, (pier_bytes){patterned(size + 1), size}, part, false);
}

TEST(a_pipe_is_loaded_up_to_the_limit_and_refused_one_byte_past_it)
{
    const size_t sizes[] = {0, 1, 4095, 4096, 8192, 8193, MIB + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        pipe_writer *fits = write_pattern(os_make_named_pipe(numbered("fits", i)), sizes[i], 0);
        expect_pattern_from(start_load(fits->pipe.path, sizes[i]), sizes[i]);
        os_thread_join(fits->thread);
        pipe_writer *over = write_pattern(os_make_named_pipe(numbered("over", i)), sizes[i] + 1, 0);
        await_status(start_load(over->pipe.path, sizes[i]), PIER_TOO_LARGE);
        os_thread_join(over->thread);
    }
}

TEST(a_load_sleeps_until_a_late_and_slow_writer_has_finished)
{
    named_pipe pipe = os_make_named_pipe("late");
    pier_op load = start_load(pipe.path, SIZE_MAX);
    RUN_UNTIL(stats().handles == 1 || outcome_of(load));
    assert_loop_sleeps();
    assert_null(outcome_of(load));
    pipe_writer *writer = write_pattern(pipe, 10000, 700);
    expect_pattern_from(load, 10000);
    os_thread_join(writer->thread);
}

TEST(a_writer_that_never_stops_is_refused)
{
    pipe_writer *writer = start_pipe_writer(os_make_named_pipe("endless"),
                                            (pier_bytes){patterned(64 * KIB), 64 * KIB}, 0, true);
    await_status(start_load(writer->pipe.path, MIB), PIER_TOO_LARGE);
    os_thread_join(writer->thread);
}

TEST(loads_that_wait_hold_no_thread_and_end_by_a_cancel_a_deadline_or_a_free)
{
    enum { LOADS = 60 };
    named_pipe pipes[LOADS];
    pier_op loads[LOADS];
    for (size_t i = 0; i < LOADS; i++) {
        pipes[i] = os_make_named_pipe(numbered("silent", i));
        loads[i] = start_load(pipes[i].path, SIZE_MAX);
    }
    RUN_UNTIL(stats().handles == LOADS || outcome_of(loads[0]));
    make_text("file", "served");
    expect_text_in("file", "served");
    assert_int_equal(stats().pool_backlog, 0);
    assert_in_range(bytes_allocated(), 0, MIB);

    pier_cancel(loop, loads[0]);
    await_status(loads[0], PIER_CANCELLED);
    await_status(pier_timeout(loop, loads[1], MS), PIER_TIMED_OUT);
    free_loop();
    for (size_t i = 0; i < LOADS; i++) {
        if (i > 1)
            await_status(loads[i], PIER_CLOSED);
        os_close_pipe(&pipes[i]);
    }
}

TEST(a_load_of_a_pipe_can_be_ended_at_any_moment)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < 40; i++) {
        named_pipe pipe = os_make_named_pipe(numbered("silent", i));
        pier_op load = start_load(pipe.path, SIZE_MAX);
        for (uint32_t steps = random_below(&seed, 5); steps > 0; steps--)
            pier_loop_step(loop, MS / 10);
        pier_cancel(loop, load);
        await_status(load, PIER_CANCELLED);
        assert_int_equal(stats().handles, 0);
        os_close_pipe(&pipe);
    }
}

TEST(an_open_that_refuses_a_pipe_leaves_its_writer_waiting)
{
    pipe_writer *writer = write_pattern(os_make_named_pipe("pipe"), 100, 0);
    const pier_file_opts *confined = PIER_OPTS(pier_file_opts, .beneath = path_of(""));
    run_for(20 * MS);
    await_status(pier_file_open(loop, writer->pipe.path, PIER_FILE_READ, NULL, RECORD),
                 PIER_NOT_A_FILE);
    await_status(pier_file_load(loop, "pipe", MIB, confined, RECORD),
                 type_of("pipe") ? PIER_NOT_A_FILE : PIER_NOT_FOUND);
    run_for(20 * MS);
    assert_false(writer->has_reader);
    expect_pattern_from(start_load(writer->pipe.path, MIB), 100);
    os_thread_join(writer->thread);
}

TEST(the_null_device_loads_as_nothing)
{
    expect_pattern_from(start_load(os_null_device, 0), 0);
}

TEST(a_load_without_memory_is_a_status_and_leaks_nothing)
{
    bool failed = true;
    for (size_t successes = 0; failed; successes++) {
        named_pipe pipe = os_make_named_pipe(numbered("silent", successes));
        replace_loop((pier_loop_opts){0});
        fail_allocations_after(successes);
        pier_op loads[] = {start_load(os_null_device, 0),
                           pier_timeout(loop, start_load(pipe.path, MIB), 5 * MS)};
        for (size_t i = 0; i < COUNT_OF(loads); i++) {
            pier_status status = loads[i] > 0 ? await(loads[i])->status : (pier_status)loads[i];
            if (status != PIER_NO_MEMORY)
                assert_status(status, i == 0 ? PIER_OK : PIER_TIMED_OUT);
        }
        assert_int_equal(stats().handles, 0);
        failed = allow_allocations();
        os_close_pipe(&pipe);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_pipe_is_loaded_up_to_the_limit_and_refused_one_byte_past_it),
        CASE(a_load_sleeps_until_a_late_and_slow_writer_has_finished),
        CASE(a_writer_that_never_stops_is_refused),
        CASE(loads_that_wait_hold_no_thread_and_end_by_a_cancel_a_deadline_or_a_free),
        CASE(a_load_of_a_pipe_can_be_ended_at_any_moment),
        CASE(an_open_that_refuses_a_pipe_leaves_its_writer_waiting),
        CASE(the_null_device_loads_as_nothing),
        CASE(a_load_without_memory_is_a_status_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
