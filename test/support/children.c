/* Starting children in tests. */
#include "children.h"

#include <stdio.h>
#include <stdlib.h>

char own_program[1024], child_program[1024];

static void on_real_path(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK)
        abort();
    snprintf(own_program, sizeof own_program, "%s", result->text);
}

void find_programs(const char *first_argument)
{
    pier_loop *finder;
    if (pier_loop_new(NULL, &finder) != PIER_OK)
        abort();
    pier_fs_real_path(finder, first_argument, on_real_path, NULL);
    pier_loop_run(finder);
    pier_loop_free(finder);

    int length = (int)strlen(own_program);
    while (length > 0 && !strchr("/\\", own_program[length - 1]))
        length--;
    snprintf(child_program, sizeof child_program, "%.*schild%s", length, own_program,
             os_program_ending);
}

static void on_warmed(void *user, const pier_result *result)
{
    if (result->pipes)
        pier_process_wait(result->process, on_warmed, user);
}

int warm_up_children(void **state)
{
    (void)state;
    pier_loop *warm_up_loop;
    if (pier_loop_new(NULL, &warm_up_loop) != PIER_OK)
        return -1;
    pier_spawn(warm_up_loop, WORDS(child_program, "exit", "0"),
               SPAWN_OPTS(.flags = PIER_SPAWN_TREE | PIER_SPAWN_KILL_WITH_PARENT, .output = PIPED),
               on_warmed, NULL);
    pier_loop_run(warm_up_loop);
    pier_loop_free(warm_up_loop);
    return 0;
}

child start_child(const char *const *arguments, const pier_spawn_opts *opts)
{
    const pier_result *started = await_ok(pier_spawn(loop, arguments, opts, RECORD));
    return (child){started->process, started->pipes[PIER_STDIN], started->pipes[PIER_STDOUT],
                   started->pipes[PIER_STDERR]};
}

pier_status try_spawn(const char *const *arguments, const pier_spawn_opts *opts)
{
    pier_op spawn = pier_spawn(loop, arguments, opts, RECORD);
    if (spawn < 0)
        return (pier_status)spawn;
    const pier_result *result = await(spawn);
    assert_true((result->status == PIER_OK) == (result->process != NULL));
    assert_true((result->status == PIER_OK) == (result->pipes != NULL));
    return result->status;
}

void expect_exit(pier_process *process, int64_t code, int signal)
{
    const pier_result *ended = await_ok(pier_process_wait(process, RECORD));
    assert_ptr_equal(ended->process, process);
    assert_int_equal(ended->exit_code, code);
    assert_int_equal(ended->signal, signal);
}

void close_process(pier_process *process)
{
    pier_op *closed = new_tag();
    assert_status(pier_process_close(process, record_tagged, closed), PIER_OK);
    await_ok(*closed);
}

pier_bytes read_all(pier_stream *stream)
{
    char *bytes = scratch(MIB);
    size_t size =
        (size_t)await_status(pier_read_exactly(stream, bytes, MIB - 1, RECORD), PIER_END)->bytes;
    close_stream(stream);
    return (pier_bytes){bytes, size};
}

pier_bytes output_of(const char *const *arguments, pier_spawn_opts opts)
{
    opts.size = sizeof opts;
    opts.output.to = PIER_TO_PIPE;
    child started = start_child(arguments, &opts);
    pier_bytes output = read_all(started.output);
    expect_exit(started.process, 0, 0);
    close_process(started.process);
    return output;
}

static pier_stream *adopt_end_of_new_pipe(pier_native *other, bool reads)
{
    pier_native ends[2];
    pier_stream *stream;
    assert_status(pier_native_pipe(loop, &ends[0], &ends[1]), PIER_OK);
    assert_status(pier_adopt_stream(loop, ends[!reads], &stream), PIER_OK);
    *other = ends[reads];
    return stream;
}

pier_stream *reader_of_new_pipe(pier_native *writer)
{
    return adopt_end_of_new_pipe(writer, true);
}

pier_stream *writer_of_new_pipe(pier_native *reader)
{
    return adopt_end_of_new_pipe(reader, false);
}

pier_stream *standard_on(int which, pier_native native)
{
    pier_stream *stream;
    os_replace_standard(which, native);
    pier_status status = pier_stdio(loop, which, &stream);
    os_restore_standard(which);
    assert_status(status, PIER_OK);
    return stream;
}

pier_stream *standard_from(int which, pier_native native)
{
    pier_stream *stream = standard_on(which, native);
    pier_native_close(loop, native);
    return stream;
}

static size_t descriptors_before;

int slow_close_tear_down(void **state)
{
    allow_allocations();
    free_loop();
    for (pier_time give_up = os_clock() + TEST_TIMEOUT;
         os_count_descriptors() > descriptors_before && os_clock() < give_up;)
        os_sleep(MS);
    return fixture_tear_down(state);
}

int slow_close_set_up(void **state)
{
    int failed = fixture_set_up(state);
    free_loop();
    descriptors_before = os_count_descriptors();
    replace_loop((pier_loop_opts){0});
    return failed;
}
