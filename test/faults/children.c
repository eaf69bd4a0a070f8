/* Scenarios of children that have a terminal, extra streams or another user. */
#include "children.h"
#include "files.h"
#include "steps.h"

static void read_to_the_end(pier_stream *stream)
{
    for (pier_status status = PIER_OK; status != PIER_END;) {
        status = await(START(pier_recv(stream, RECORD)))->status;
        if (status != PIER_OK && status != PIER_END)
            note_status(status);
    }
}

static void a_child_on_a_terminal_is_typed_to(void)
{
    const pier_result *made = DO(pier_spawn(loop, WORDS(child_program, "lines"),
                                            SPAWN_OPTS(.flags = PIER_SPAWN_TERMINAL), RECORD));
    int64_t id = pier_process_id(made->process);
    DO_ONCE(pier_write(made->pipes[PIER_STDIN], "text", 4, RECORD));
    DO_ONCE(pier_shutdown(made->pipes[PIER_STDIN], RECORD));
    read_to_the_end(made->pipes[PIER_STDOUT]);
    assert_int_equal(DO(pier_process_wait(made->process, RECORD))->exit_code, 0);
    CLOSE(pier_process_close, made->process);
    AWAIT(os_is_gone(id));
}

static void a_child_with_an_extra_stream_is_killed_by_its_id(void)
{
    const pier_redirect stream = {PIER_TO_DUPLEX_PIPE};
    pier_spawn_opts opts = {sizeof opts, PIER_SPAWN_KILL_WITH_PARENT, .extra_streams = &stream,
                            .extra_stream_count = 1};
    opts.flags |= !os_has_batch_files && os_is_privileged() ? PIER_SPAWN_USER : 0;
    const pier_result *made =
        DO(pier_spawn(loop, WORDS(child_program, "echo", "3"), &opts, RECORD));
    int64_t id = pier_process_id(made->process);
    DO(pier_kill(loop, id, PIER_SIGNAL_KILL));
    assert_int_equal(DO(pier_process_wait(made->process, RECORD))->exit_code, 137);
    CLOSE(pier_process_close, made->process);
    AWAIT(os_is_gone(id));
}

const scenario child_scenarios[] = {
    SCENARIO(a_child_on_a_terminal_is_typed_to, NULL),
    SCENARIO(a_child_with_an_extra_stream_is_killed_by_its_id, NULL),
    {0},
};
