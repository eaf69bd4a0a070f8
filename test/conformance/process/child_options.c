/* The child's PATH, verbatim arguments, extra streams, two-way pipes, and signals by process id. */
#include "children.h"

#include <stdio.h>

static const char *path_to_child(void)
{
    char *text = scratch(2 * KIB);
    int size = (int)(strlen(child_program) - strlen("/child") - strlen(os_program_ending));
    snprintf(text, 2 * KIB, "PATH=%.*s", size, child_program);
    return text;
}

TEST(the_childs_path_is_searched_only_on_request)
{
    const char *const *arguments = WORDS("child", "speak");
    pier_spawn_opts opts = {sizeof opts, .environment = WORDS(path_to_child()),
                            .errors = {PIER_TO_NOTHING}};
    os_set_variable("PATH", path_of(""));
    assert_status(try_spawn(arguments, &opts), PIER_NO_PROGRAM);
    opts.flags = PIER_SPAWN_CHILD_PATH;
    assert_string_equal(output_of(arguments, opts).data, "out");

    os_set_variable("PATH", path_to_child() + strlen("PATH="));
    opts.environment = NULL;
    assert_string_equal(output_of(arguments, opts).data, "out");
    opts.environment = WORDS("PATH");
    assert_status(try_spawn(arguments, &opts), PIER_NO_PROGRAM);
}

TEST(verbatim_arguments_get_no_quotes_on_windows_and_stay_apart_elsewhere)
{
    const pier_spawn_opts opts = {.flags = PIER_SPAWN_VERBATIM};
    if (os_has_batch_files) {
        const char *line = output_of(WORDS(child_program, "line", "a \"b\\\"", "*"), opts).data;
        assert_string_equal(strstr(line, " line "), " line a \"b\\\" *");
        return;
    }
    pier_bytes output = output_of(WORDS(child_program, "arguments", "a \"b\""), opts);
    assert_memory_equal((const char *)output.data + output.size - 7, "\0a \"b\"", 7);
}

TEST(cmd_gets_a_verbatim_command_but_a_batch_file_stays_protected)
{
    SKIP_UNLESS(os_has_batch_files, "only Windows has cmd.exe");
    const pier_spawn_opts opts = {sizeof opts, PIER_SPAWN_VERBATIM};
    os_set_variable("PATH", "C:\\Windows\\System32");
    assert_string_equal(output_of(WORDS("cmd", "/d", "/c", "echo \"a b\"&echo c"), opts).data,
                        "\"a b\"\r\nc\r\n");
    make_file("script.cmd", "@exit 0", 7);
    assert_status(try_spawn(WORDS(path_of("script.cmd"), "a&b"), &opts), PIER_UNSAFE_ARGUMENT);
}

static const pier_result *start_echo(const char *descriptor, const pier_spawn_opts *opts)
{
    return await_ok(pier_spawn(loop, WORDS(child_program, "echo", descriptor), opts, RECORD));
}

static void expect_echo(const pier_result *started, size_t which)
{
    send_text(started->pipes[which], "both ways\n");
    assert_string_equal(read_all(started->pipes[which]).data, "both ways\n");
    expect_exit(started->process, 0, 0);
}

TEST(a_standard_stream_can_be_a_two_way_pipe)
{
    expect_echo(start_echo("0", SPAWN_OPTS(.input = {PIER_TO_DUPLEX_PIPE})), PIER_STDIN);
}

TEST(a_two_way_pipe_is_flushed_and_ended_although_windows_cannot_half_close_it)
{
    child started = start_child(WORDS(child_program, "copy"),
                                SPAWN_OPTS(.input = {PIER_TO_DUPLEX_PIPE}, .output = PIPED));
    pier_write(started.input, "last words", 10, RECORD);
    await_ok(pier_flush_close(started.input, RECORD));
    assert_string_equal(read_all(started.output).data, "last words");
    expect_exit(started.process, 0, 0);
}

TEST(extra_streams_are_the_next_descriptors_of_the_child)
{
    pier_redirect streams[PIER_MAX_EXTRA_STREAMS] = {PIPED, {PIER_TO_FILE, .path = path_of("log")}};
    for (size_t i = 2; i < COUNT_OF(streams); i++)
        streams[i].to = i + 1 < COUNT_OF(streams) ? PIER_TO_NOTHING : PIER_TO_DUPLEX_PIPE;
    const pier_result *started = start_echo(
        "66", SPAWN_OPTS(.extra_streams = streams, .extra_stream_count = COUNT_OF(streams)));
    assert_int_equal(started->count, 3 + COUNT_OF(streams));
    assert_null(started->pipes[4]);
    expect_echo(started, 66);
    assert_int_equal(read_all(started->pipes[3]).size, 0);
    expect_file("log", "", 0);
}

TEST(extra_handles_follow_the_extra_streams)
{
    pier_native writer;
    pier_stream *reader = reader_of_new_pipe(&writer);
    char number[32];
    snprintf(number, sizeof number, "%lld", (long long)os_make_inheritable(writer, 1));
    const pier_redirect nothing = {PIER_TO_NOTHING};
    output_of(WORDS(child_program, "write-to", number),
              (pier_spawn_opts){.extras = &writer, 1, &nothing, 1});
    pier_native_close(loop, writer);
    assert_string_equal(read_all(reader).data, "extra");
}

static pier_status try_options(const pier_spawn_opts *opts)
{
    return try_spawn(WORDS("no-such-program"), opts);
}

static pier_status try_streams(const pier_redirect *streams, size_t count)
{
    return try_options(SPAWN_OPTS(.extra_streams = streams, .extra_stream_count = count));
}

TEST(bad_extra_streams_are_refused)
{
    assert_status(try_streams(NULL, 1), PIER_INVALID);
    assert_status(try_streams(&(pier_redirect)PIPED, PIER_MAX_EXTRA_STREAMS + 1), PIER_LIMIT);
    assert_status(try_streams(&(pier_redirect){PIER_TO_PARENT}, 1), PIER_INVALID);
    assert_status(try_streams(&(pier_redirect){PIER_TO_OUTPUT}, 1), PIER_INVALID);
    assert_status(try_streams(&(pier_redirect){PIER_TO_FILE}, 1), PIER_INVALID);
    assert_status(try_streams(&(pier_redirect){PIER_TO_DUPLEX_PIPE + 1}, 1), PIER_UNSUPPORTED);
}

TEST(ids_that_would_change_nothing_are_refused_and_windows_has_none)
{
    assert_status(try_options(SPAWN_OPTS(.user = 1)), PIER_INVALID);
    assert_status(try_options(SPAWN_OPTS(.group = 1)), PIER_INVALID);
    assert_status(try_options(SPAWN_OPTS(.flags = PIER_SPAWN_USER, .user = UINT32_MAX)),
                  PIER_INVALID);
    assert_status(try_options(SPAWN_OPTS(.flags = PIER_SPAWN_USER, .group = UINT32_MAX)),
                  PIER_INVALID);
    if (os_has_batch_files)
        assert_status(try_options(SPAWN_OPTS(.flags = PIER_SPAWN_USER)), PIER_UNSUPPORTED);
}

static child start_copier(void)
{
    return start_child(WORDS(child_program, "copy"),
                       SPAWN_OPTS(.flags = PIER_SPAWN_TREE, .input = PIPED, .output = PIPED));
}

TEST(signal_0_tells_whether_a_child_runs_and_a_signal_by_id_ends_it)
{
    child started = start_copier();
    int64_t id = pier_process_id(started.process);
    assert_status(pier_process_kill(started.process, 0), PIER_OK);
    assert_status(pier_kill(loop, id, 0), PIER_OK);
    send_text(started.input, "alive");
    expect_text(started.output, "alive");

    assert_status(pier_kill(loop, id, PIER_SIGNAL_TERMINATE), PIER_OK);
    assert_int_equal(await_ok(pier_process_wait(started.process, RECORD))->exit_code, 143);
    assert_status(pier_process_kill(started.process, 0), PIER_NOT_FOUND);
    assert_status(pier_kill(loop, id, 0), PIER_NOT_FOUND);
    assert_status(pier_kill(loop, id, PIER_SIGNAL_KILL), PIER_NOT_FOUND);
}

/* The bad numbers get only signal 0, so a broken check would harm no process. */
TEST(a_number_that_is_not_one_process_is_refused)
{
    child started = start_copier();
    int64_t id = pier_process_id(started.process);
    const int64_t bad[] = {0, -1, -id, (int64_t)INT32_MAX + 1, (INT64_C(1) << 32) + id, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_status(pier_kill(loop, bad[i], 0), PIER_INVALID);
    assert_status(pier_kill(NULL, id, 0), PIER_INVALID);
    assert_status(pier_kill(loop, id, -1), PIER_INVALID);
    assert_status(pier_kill(loop, id, PIER_MAX_SIGNAL + 1), PIER_INVALID);
    assert_status(pier_process_kill_tree(started.process, 0), PIER_INVALID);
    if (os_has_batch_files) { /* Windows would take this number for the child's */
        assert_status(pier_kill(loop, id + 1, 0), PIER_NOT_FOUND);
        assert_status(pier_kill(loop, id, PIER_SIGNAL_INTERRUPT), PIER_UNSUPPORTED);
    }
    close_stream(started.input);
    expect_exit(started.process, 0, 0);
}

int main(int count, char **arguments)
{
    (void)count;
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(the_childs_path_is_searched_only_on_request),
        CASE(verbatim_arguments_get_no_quotes_on_windows_and_stay_apart_elsewhere),
        CASE(cmd_gets_a_verbatim_command_but_a_batch_file_stays_protected),
        CASE(a_standard_stream_can_be_a_two_way_pipe),
        CASE(a_two_way_pipe_is_flushed_and_ended_although_windows_cannot_half_close_it),
        CASE(extra_streams_are_the_next_descriptors_of_the_child),
        CASE(extra_handles_follow_the_extra_streams),
        CASE(bad_extra_streams_are_refused),
        CASE(ids_that_would_change_nothing_are_refused_and_windows_has_none),
        CASE(signal_0_tells_whether_a_child_runs_and_a_signal_by_id_ends_it),
        CASE(a_number_that_is_not_one_process_is_refused),
    };
    return cmocka_run_group_tests_name("child_options", tests, warm_up_children, NULL);
}
