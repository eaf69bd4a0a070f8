/* A child process: its streams, the other handles that it inherits, waiting for it, and ending
 * it. */
#include "children.h"

#include <stdio.h>
#include <stdlib.h>

/* Starts a child that runs until its input ends, and waits until it is running. */
static child start_echo(const char *const *arguments, uint32_t flags)
{
    child started =
        start_child(arguments, SPAWN_OPTS(.flags = flags, .input = PIPED, .output = PIPED));
    send_text(started.input, "ready");
    expect_text(started.output, "ready");
    return started;
}

static child start_copier(uint32_t flags)
{
    return start_echo(WORDS(child_program, "copy"), flags);
}

static void assert_still_copies(child copier)
{
    send_text(copier.input, "alive");
    expect_text(copier.output, "alive");
}

static const char *decimal(int64_t number)
{
    char *text = scratch(24);
    snprintf(text, 24, "%lld", (long long)number);
    return text;
}

static void speak(pier_spawn_opts opts)
{
    opts.size = sizeof opts;
    expect_exit(start_child(WORDS(child_program, "speak"), &opts).process, 0, 0);
}

TEST(a_wait_gives_the_exit_code_as_often_as_it_is_asked)
{
    /* 137 is the exit code after a kill, and on Windows 259 means "still running". */
    const int64_t codes[] = {0, 1, 137, 259 & os_max_exit_code, os_max_exit_code};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        child started = start_child(WORDS(child_program, "exit", decimal(codes[i])), NULL);
        assert_true(!started.input && !started.output && !started.errors);
        assert_true(pier_process_id(started.process) > 0);
        expect_exit(started.process, codes[i], 0);
        expect_exit(started.process, codes[i], 0);
    }
}

TEST(waits_end_in_order_and_the_loop_sleeps_meanwhile)
{
    child copier = start_copier(0);
    pier_op first = pier_process_wait(copier.process, RECORD);
    pier_op second = pier_process_wait(copier.process, RECORD);
    assert_loop_sleeps();
    assert_null(outcome_of(first));
    close_stream(copier.input);
    assert_before(first, second);
    await_ok(second);
    assert_loop_sleeps();
}

TEST(each_of_many_children_is_told_apart)
{
    enum { COUNT = 24 };
    pier_op operations[COUNT];
    for (int i = 0; i < COUNT; i++)
        operations[i] = pier_spawn(loop, WORDS(child_program, "exit", decimal(i)), NULL, RECORD);
    for (int i = 0; i < COUNT; i++)
        operations[i] = pier_process_wait(await_ok(operations[i])->process, RECORD);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(await_ok(operations[i])->exit_code, i);
}

TEST(a_cancel_or_a_deadline_ends_the_wait_and_not_the_child)
{
    child copier = start_copier(0);
    pier_op first = pier_process_wait(copier.process, RECORD);
    pier_op second = pier_process_wait(copier.process, RECORD);
    pier_op third = pier_timeout(loop, pier_process_wait(copier.process, RECORD), 20 * MS);
    pier_cancel(loop, second);
    await_status(second, PIER_CANCELLED);
    pier_cancel(loop, first);
    assert_ptr_equal(await_status(first, PIER_CANCELLED)->process, copier.process);
    assert_int_equal(await_status(third, PIER_TIMED_OUT)->exit_code, -1);

    assert_still_copies(copier);
    close_stream(copier.input);
    expect_exit(copier.process, 0, 0);
}

TEST(pipes_carry_bytes_both_ways_at_once_and_a_shutdown_ends_the_input)
{
    child copier = start_copier(0);
    pier_op write = pier_write(copier.input, patterned(2 * MIB), 2 * MIB, RECORD);
    pier_op shutdown = pier_shutdown(copier.input, RECORD);
    assert_int_equal(expect_pattern_until(copier.output, 0, PIER_END), 2 * MIB);
    await_ok(write);
    await_ok(shutdown);
    expect_exit(copier.process, 0, 0);
    assert_false(pier_is_terminal(copier.output));
}

TEST(output_outlasts_the_child_and_input_to_a_dead_one_is_a_status)
{
    child started = start_child(WORDS(child_program, "speak"),
                                SPAWN_OPTS(.input = PIPED, .output = PIPED, .errors = PIPED));
    expect_exit(started.process, 0, 0);
    close_process(started.process);
    assert_string_equal(read_all(started.output).data, "out");
    assert_string_equal(read_all(started.errors).data, "err");
    await_status(pier_write(started.input, patterned(MIB), MIB, RECORD), PIER_RESET);
}

TEST(errors_can_go_wherever_the_output_goes)
{
    const pier_redirect along = {PIER_TO_OUTPUT};
    assert_string_equal(
        output_of(WORDS(child_program, "speak"), (pier_spawn_opts){.errors = along}).data,
        "outerr");
    speak((pier_spawn_opts){.output = {PIER_TO_FILE, .path = path_of("both")}, .errors = along});
    expect_file("both", "outerr", 6);
}

TEST(a_file_is_read_or_emptied_or_added_to)
{
    make_file("\xe2\x82\xac", "longer than the output", 22);
    const pier_redirect emptied = {PIER_TO_FILE, .path = path_of("\xe2\x82\xac")};
    const pier_redirect extended = {PIER_TO_FILE_END, .path = path_of("log")};
    speak((pier_spawn_opts){.output = emptied, .errors = extended});
    expect_file("\xe2\x82\xac", "out", 3);
    speak((pier_spawn_opts){.output = extended, .errors = extended});
    expect_file("log", "errouterr", 9);
    assert_string_equal(
        output_of(WORDS(child_program, "copy"), (pier_spawn_opts){.input = emptied}).data, "out");
}

TEST(nothing_is_an_empty_input_and_an_output_that_takes_all)
{
    const pier_redirect nothing = {PIER_TO_NOTHING};
    assert_int_equal(
        output_of(WORDS(child_program, "copy"), (pier_spawn_opts){.input = nothing}).size, 0);
    speak((pier_spawn_opts){.output = nothing, .errors = nothing});
}

TEST(by_default_a_child_has_this_processs_streams)
{
    pier_native writer;
    pier_stream *reader = reader_of_new_pipe(&writer);
    os_replace_standard(PIER_STDOUT, writer);
    pier_op spawn = pier_spawn(loop, WORDS(child_program, "speak"),
                               SPAWN_OPTS(.errors = {PIER_TO_OUTPUT}), RECORD);
    await(spawn);
    os_restore_standard(PIER_STDOUT);
    pier_native_close(loop, writer);
    expect_exit(await_ok(spawn)->process, 0, 0);
    assert_string_equal(read_all(reader).data, "outerr");
}

TEST(a_process_that_lacks_a_standard_stream_can_still_start_children)
{
    os_replace_standard(PIER_STDIN, PIER_NO_NATIVE);
    pier_bytes spoken =
        output_of(WORDS(child_program, "speak"), (pier_spawn_opts){.errors = {PIER_TO_OUTPUT}});
    child copier = start_copier(0);
    close_stream(copier.input);
    read_all(copier.output);
    expect_exit(copier.process, 0, 0);
    close_process(copier.process);
    os_restore_standard(PIER_STDIN);
    assert_string_equal(spoken.data, "outerr");
}

TEST(a_native_pipe_joins_two_children)
{
    pier_native reader;
    pier_native writer;
    assert_status(pier_native_pipe(loop, &reader, &writer), PIER_OK);
    size_t inheritable = os_count_inheritable();
    child second =
        start_child(WORDS(child_program, "copy"),
                    SPAWN_OPTS(.input = {PIER_TO_NATIVE, .native = reader}, .output = PIPED));
    const pier_redirect onward = {PIER_TO_NATIVE, .native = writer};
    speak((pier_spawn_opts){.output = onward, .errors = onward});
    assert_int_equal(os_count_inheritable(), inheritable);
    pier_native_close(loop, reader);
    pier_native_close(loop, writer);
    assert_string_equal(read_all(second.output).data, "outerr");
    expect_exit(second.process, 0, 0);
}

TEST(extras_reach_the_child_each_in_its_place)
{
    /* There are enough pipes, in such an order, that on POSIX one pipe's number in the parent is
     * another pipe's number in the child. */
    enum { PIPES = 12, COUNT = PIPES + 1 };
    pier_stream *readers[PIPES];
    pier_native extras[COUNT];
    for (size_t i = PIPES; i-- > 0;)
        readers[i] = reader_of_new_pipe(&extras[i]);
    extras[PIPES] = extras[0];

    /* Pipe number i gets i + 1 words, and the first one more through its second place. */
    const char **arguments = scratch((COUNT * COUNT + 3) * sizeof *arguments);
    size_t count = 0;
    arguments[count++] = child_program;
    arguments[count++] = "write-to";
    for (size_t i = 0; i < COUNT; i++) {
        for (size_t times = i % PIPES + 1; times > 0; times--)
            arguments[count++] = decimal(os_make_inheritable(extras[i], i));
    }
    output_of(arguments, (pier_spawn_opts){.extras = extras, .extra_count = COUNT});
    for (size_t i = 0; i < PIPES; i++) {
        pier_native_close(loop, extras[i]);
        assert_int_equal(read_all(readers[i]).size, strlen("extra") * (i == 0 ? 2 : i + 1));
    }
}

enum { SPAWNS_PER_THREAD = 12 };

/* A thread with a loop of its own, where cmocka's assertions cannot be used. */
typedef struct spawner {
    char answer[16];
    size_t clean; /* children that inherited nothing extra */
} spawner;

static void on_inherited_count(void *user, const pier_result *result)
{
    spawner *self = user;
    self->clean += result->status == PIER_END && result->bytes == 1 && self->answer[0] == '0';
}

static void on_ended(void *user, const pier_result *result)
{
    (void)user;
    pier_process_close(result->process, NULL, NULL);
}

static void on_asked(void *user, const pier_result *result)
{
    spawner *self = user;
    if (result->status != PIER_OK)
        return;
    pier_read_exactly(result->pipes[PIER_STDOUT], self->answer, sizeof self->answer,
                      on_inherited_count, self);
    pier_process_wait(result->process, on_ended, NULL);
}

static void spawn_repeatedly(void *argument)
{
    for (int i = 0; i < SPAWNS_PER_THREAD; i++) {
        pier_loop *own;
        pier_listener *listener;
        pier_stream *ends[2];
        if (pier_loop_new(NULL, &own) == PIER_OK &&
            pier_listen(own, "127.0.0.1", 0, NULL, &listener) == PIER_OK &&
            pier_pipe(own, &ends[0], &ends[1]) == PIER_OK) {
            pier_spawn(own, WORDS(child_program, "holdings"),
                       SPAWN_OPTS(.input = PIPED, .output = PIPED, .errors = {PIER_TO_NOTHING}),
                       on_asked, argument);
            pier_loop_run(own);
        }
        pier_loop_free(own);
    }
}

TEST(two_threads_spawn_at_once_and_each_child_holds_only_what_it_was_given)
{
    connect_pair();
    open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE);
    /* Other code in the application may leave its own handles inheritable. */
    pier_native foreign_pipe[2];
    os_two_way_pipe(foreign_pipe);
    os_make_inheritable(foreign_pipe[0], 0);

    spawner spawners[2] = {0};
    os_thread *other = os_thread_start(spawn_repeatedly, &spawners[0]);
    spawn_repeatedly(&spawners[1]);
    os_thread_join(other);
    pier_bytes given = output_of(WORDS(child_program, "holdings"),
                                 (pier_spawn_opts){.extras = foreign_pipe, .extra_count = 1});
    pier_native_close(loop, foreign_pipe[0]);
    pier_native_close(loop, foreign_pipe[1]);

    assert_int_equal(spawners[0].clean, SPAWNS_PER_THREAD);
    assert_int_equal(spawners[1].clean, SPAWNS_PER_THREAD);
    assert_string_equal(given.data, "1");
}

TEST(a_kill_ends_the_child_and_the_wait_says_by_what)
{
    const int signals[] = {PIER_SIGNAL_KILL, PIER_SIGNAL_TERMINATE};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        child copier = start_copier(0);
        pier_op wait = pier_process_wait(copier.process, RECORD);
        assert_status(pier_process_kill(copier.process, signals[i]), PIER_OK);
        assert_status(pier_process_kill(copier.process, signals[i]), PIER_OK);
        assert_int_equal(await_ok(wait)->signal, signals[i]);
        expect_exit(copier.process, 128 + signals[i], signals[i]);
        assert_int_equal(read_all(copier.output).size, 0);
    }
}

TEST(killing_a_child_that_has_ended_succeeds_and_changes_nothing)
{
    child started =
        start_child(WORDS(child_program, "exit", "137"), SPAWN_OPTS(.flags = PIER_SPAWN_TREE));
    expect_exit(started.process, 137, 0);
    assert_status(pier_process_kill(started.process, PIER_SIGNAL_KILL), PIER_OK);
    assert_status(pier_process_kill_tree(started.process, PIER_SIGNAL_KILL), PIER_OK);
    expect_exit(started.process, 137, 0);
}

TEST(other_signals_reach_a_child_where_the_system_has_them)
{
    int signal = os_user_signals[0];
    child copier = start_copier(0);
    if (signal) {
        assert_status(pier_process_kill(copier.process, signal), PIER_OK);
        expect_exit(copier.process, 128 + signal, signal);
        return;
    }
    assert_status(pier_process_kill(copier.process, PIER_SIGNAL_INTERRUPT), PIER_UNSUPPORTED);
    assert_still_copies(copier);
    close_stream(copier.input);
    expect_exit(copier.process, 0, 0);
}

/* Only the last descendant echoes its input. So an echo shows that it is alive, and the end of the
 * output shows that all have died. */
TEST(killing_a_tree_ends_every_generation_and_no_other_child)
{
    child bystander = start_copier(PIER_SPAWN_TREE);
    child eldest = start_echo(
        WORDS(own_program, "stay", own_program, "stay", child_program, "copy"), PIER_SPAWN_TREE);
    assert_status(pier_process_kill_tree(eldest.process, PIER_SIGNAL_TERMINATE), PIER_OK);
    expect_exit(eldest.process, 128 + PIER_SIGNAL_TERMINATE, PIER_SIGNAL_TERMINATE);
    assert_int_equal(read_all(eldest.output).size, 0);
    assert_still_copies(bystander);
    close_stream(bystander.input);
    expect_exit(bystander.process, 0, 0);
}

TEST(a_plain_kill_spares_the_descendants)
{
    child eldest = start_echo(WORDS(own_program, "stay", child_program, "copy"), PIER_SPAWN_TREE);
    assert_status(pier_process_kill(eldest.process, PIER_SIGNAL_KILL), PIER_OK);
    expect_exit(eldest.process, 128 + PIER_SIGNAL_KILL, PIER_SIGNAL_KILL);
    assert_still_copies(eldest);
    close_stream(eldest.input);
    assert_int_equal(read_all(eldest.output).size, 0);
}

TEST(a_tree_can_be_killed_after_the_child_itself_has_ended)
{
    child eldest = start_echo(WORDS(own_program, "leave", child_program, "copy"), PIER_SPAWN_TREE);
    expect_exit(eldest.process, 0, 0);
    assert_still_copies(eldest);
    assert_status(pier_process_kill_tree(eldest.process, PIER_SIGNAL_KILL), PIER_OK);
    assert_int_equal(read_all(eldest.output).size, 0);
    expect_exit(eldest.process, 0, 0);
}

TEST(a_detached_child_is_parted_from_the_terminal_and_a_hidden_one_runs_as_any_other)
{
    const char *const *standing = WORDS(child_program, "standing");
    assert_string_equal(output_of(standing, (pier_spawn_opts){.flags = PIER_SPAWN_DETACHED}).data,
                        "apart");
    assert_string_equal(
        output_of(standing, (pier_spawn_opts){.flags = PIER_SPAWN_DETACHED | PIER_SPAWN_TREE |
                                                       PIER_SPAWN_HIDDEN})
            .data,
        "apart");
    assert_string_equal(output_of(standing, (pier_spawn_opts){.flags = PIER_SPAWN_HIDDEN}).data,
                        "together");
}

TEST(a_close_ends_the_waits_and_the_child_runs_on_and_leaves_no_zombie)
{
    child copier = start_copier(PIER_SPAWN_TREE);
    int64_t id = pier_process_id(copier.process);
    pier_op wait = pier_process_wait(copier.process, RECORD);
    pier_op *closed = new_tag();
    assert_status(pier_process_close(copier.process, record_tagged, closed), PIER_OK);
    assert_status(pier_process_close(copier.process, NULL, NULL), PIER_CLOSED);
    assert_status(pier_process_wait(copier.process, RECORD), PIER_CLOSED);
    assert_status(pier_process_kill(copier.process, PIER_SIGNAL_KILL), PIER_CLOSED);
    assert_before(wait, *closed);
    await_status(wait, PIER_CLOSED);

    assert_still_copies(copier);
    assert_false(os_is_gone(id));
    close_stream(copier.input);
    RUN_UNTIL(os_is_gone(id));
}

TEST(a_child_that_has_ended_is_gone_with_its_handle_whether_or_not_it_was_waited_for)
{
    for (int waits = 0; waits < 2; waits++) {
        child started = start_child(WORDS(child_program, "exit", "0"), SPAWN_OPTS(.output = PIPED));
        int64_t id = pier_process_id(started.process);
        read_all(started.output);
        if (waits)
            expect_exit(started.process, 0, 0);
        close_process(started.process);
        RUN_UNTIL(os_is_gone(id));
    }
}

TEST(freeing_the_loop_ends_the_wait_and_leaves_no_zombie)
{
    child copier = start_copier(0);
    int64_t id = pier_process_id(copier.process);
    pier_op wait = pier_process_wait(copier.process, RECORD);
    free_loop();
    await_status(wait, PIER_CLOSED);
    replace_loop((pier_loop_opts){0});
    RUN_UNTIL(os_is_gone(id));
}

static pier_op spawn_toucher(const char *name)
{
    return pier_spawn(loop, WORDS(child_program, "touch", name),
                      SPAWN_OPTS(.directory = path_of(""), .input = PIPED, .output = PIPED),
                      RECORD);
}

TEST(a_cancelled_spawn_either_delivers_the_child_or_never_started_it)
{
    enum { COUNT = 16 };
    pier_op spawns[COUNT];
    for (int i = 0; i < COUNT; i++) {
        spawns[i] = spawn_toucher(decimal(i));
        for (int turns = i % 4; turns > 0; turns--)
            pier_loop_step(loop, MS * (pier_time)(i / 4));
        pier_cancel(loop, spawns[i]);
    }
    await_status(spawns[0], PIER_CANCELLED);
    for (int i = 0; i < COUNT; i++) {
        if (await(spawns[i])->process)
            expect_exit(await_ok(spawns[i])->process, 0, 0);
        else
            await_status(spawns[i], PIER_CANCELLED);
    }
    for (int i = 0; i < COUNT; i++)
        await_status(pier_fs_stat(loop, path_of(decimal(i)), RECORD),
                     await(spawns[i])->process ? PIER_OK : PIER_NOT_FOUND);
}

TEST(freeing_the_loop_in_the_middle_of_a_spawn_leaks_nothing)
{
    for (int turns = 0; turns < 6; turns++) {
        pier_op spawn = pier_spawn(loop, WORDS(child_program, "copy"),
                                   SPAWN_OPTS(.input = PIPED, .output = PIPED), RECORD);
        for (int i = 0; i < turns; i++)
            pier_loop_step(loop, MS / 4);
        free_loop();
        const pier_result *result = await(spawn);
        assert_status(result->status, result->process ? PIER_OK : PIER_CLOSED);
        assert_int_equal(bytes_allocated(), 0);
        replace_loop((pier_loop_opts){0});
    }
}

static pier_status status_of(pier_op op)
{
    return op < 0 ? (pier_status)op : await(op)->status;
}

TEST(running_out_of_memory_at_any_point_of_a_spawn_is_a_status)
{
    size_t successes = 0;
    for (bool failed = true; failed; successes++) {
        replace_loop((pier_loop_opts){0});
        fail_allocations_after(successes);
        pier_op spawn =
            pier_spawn(loop, WORDS(child_program, "exit", "0"),
                       SPAWN_OPTS(.input = PIPED, .output = PIPED, .errors = PIPED), RECORD);
        pier_status status = status_of(spawn);
        if (status == PIER_OK)
            status = status_of(pier_process_wait(await(spawn)->process, RECORD));
        free_loop();
        failed = allow_allocations();
        assert_true(status == PIER_OK || (failed && status == PIER_NO_MEMORY));
        assert_int_equal(bytes_allocated(), 0);
    }
    assert_true(successes > 3);
}

TEST(running_out_of_descriptors_for_a_spawn_is_a_status)
{
    SKIP_UNLESS(os_forbid_new_descriptors(), "Windows has no limit on handles to lower");
    assert_status(try_spawn(WORDS(child_program, "copy"), SPAWN_OPTS(.input = PIPED)),
                  PIER_NO_DESCRIPTORS);
}

TEST(misuse_of_a_process_is_refused)
{
    child copier = start_copier(0);
    assert_status(pier_process_wait(NULL, RECORD), PIER_INVALID);
    assert_status(pier_process_wait(copier.process, NULL, NULL), PIER_INVALID);
    assert_status(pier_process_kill(NULL, PIER_SIGNAL_KILL), PIER_INVALID);
    assert_status(pier_process_kill(copier.process, -1), PIER_INVALID);
    assert_status(pier_process_kill(copier.process, PIER_MAX_SIGNAL + 1), PIER_INVALID);
    assert_status(pier_process_kill_tree(NULL, PIER_SIGNAL_KILL), PIER_INVALID);
    assert_status(pier_process_kill_tree(copier.process, PIER_SIGNAL_KILL), PIER_INVALID);
    assert_status(pier_process_close(NULL, NULL, NULL), PIER_INVALID);
    assert_int_equal(pier_process_id(NULL), 0);
    assert_still_copies(copier);
    close_stream(copier.input);
    expect_exit(copier.process, 0, 0);
}

static void on_descendant(void *stays, const pier_result *result)
{
    if (result->status != PIER_OK)
        exit(1);
    if (*(bool *)stays)
        pier_process_wait(result->process, on_ended, NULL);
}

/* "process stay COMMAND..." runs a command; with "leave" it does not wait for it. */
static int be_an_ancestor(char **arguments)
{
    bool stays = strcmp(arguments[1], "stay") == 0;
    if (pier_loop_new(NULL, &loop) != PIER_OK ||
        pier_spawn(loop, (const char *const *)arguments + 2, NULL, on_descendant, &stays) < 0)
        return 1;
    pier_loop_run(loop);
    free_loop();
    return 0;
}

int main(int count, char **arguments)
{
    if (count > 2)
        return be_an_ancestor(arguments);
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(a_wait_gives_the_exit_code_as_often_as_it_is_asked),
        CASE(waits_end_in_order_and_the_loop_sleeps_meanwhile),
        CASE(each_of_many_children_is_told_apart),
        CASE(a_cancel_or_a_deadline_ends_the_wait_and_not_the_child),
        CASE(pipes_carry_bytes_both_ways_at_once_and_a_shutdown_ends_the_input),
        CASE(output_outlasts_the_child_and_input_to_a_dead_one_is_a_status),
        CASE(errors_can_go_wherever_the_output_goes),
        CASE(a_file_is_read_or_emptied_or_added_to),
        CASE(nothing_is_an_empty_input_and_an_output_that_takes_all),
        CASE(by_default_a_child_has_this_processs_streams),
        CASE(a_process_that_lacks_a_standard_stream_can_still_start_children),
        CASE(a_native_pipe_joins_two_children),
        CASE(extras_reach_the_child_each_in_its_place),
        CASE(two_threads_spawn_at_once_and_each_child_holds_only_what_it_was_given),
        CASE(a_kill_ends_the_child_and_the_wait_says_by_what),
        CASE(killing_a_child_that_has_ended_succeeds_and_changes_nothing),
        CASE(other_signals_reach_a_child_where_the_system_has_them),
        CASE(killing_a_tree_ends_every_generation_and_no_other_child),
        CASE(a_plain_kill_spares_the_descendants),
        CASE(a_tree_can_be_killed_after_the_child_itself_has_ended),
        CASE(a_detached_child_is_parted_from_the_terminal_and_a_hidden_one_runs_as_any_other),
        CASE(a_close_ends_the_waits_and_the_child_runs_on_and_leaves_no_zombie),
        CASE(a_child_that_has_ended_is_gone_with_its_handle_whether_or_not_it_was_waited_for),
        CASE(freeing_the_loop_ends_the_wait_and_leaves_no_zombie),
        CASE(a_cancelled_spawn_either_delivers_the_child_or_never_started_it),
        CASE(freeing_the_loop_in_the_middle_of_a_spawn_leaks_nothing),
        CASE(running_out_of_memory_at_any_point_of_a_spawn_is_a_status),
        CASE(running_out_of_descriptors_for_a_spawn_is_a_status),
        CASE(misuse_of_a_process_is_refused),
    };
    return cmocka_run_group_tests_name("process", tests, warm_up_children, NULL);
}
