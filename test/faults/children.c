/* A scenario of a child that has a terminal, an extra stream and another user. It is one scenario,
 * because each run of it starts a process. */
#include "children.h"
#include "files.h"
#include "steps.h"

/* Under Wine, a terminal costs two slow process starts, and most runs fail before either of them.
 * So there the second attempt names a missing program, which shows that the loop can still prepare
 * and run a spawn, and the result is NULL. */
static const pier_result *spawn(const pier_spawn_opts *opts)
{
    const char *const *arguments = WORDS(child_program, "echo", "3");
    if (!os_is_wine())
        return DO(pier_spawn(loop, arguments, opts, RECORD));
    if (try_step(pier_spawn(loop, arguments, opts, RECORD), PIER_OK, HERE))
        return latest_result();
    retry_step(pier_spawn(loop, WORDS("./missing"), opts, RECORD), PIER_NO_PROGRAM, HERE);
    return NULL;
}

static void a_child_on_a_terminal_is_killed_by_its_id(void)
{
    static char shown[4096];
    const pier_redirect stream = {PIER_TO_DUPLEX_PIPE};
    pier_spawn_opts opts = {sizeof opts, PIER_SPAWN_TERMINAL | PIER_SPAWN_KILL_WITH_PARENT,
                            .extra_streams = &stream, .extra_stream_count = 1};
    opts.flags |= !os_has_batch_files && os_is_privileged() ? PIER_SPAWN_USER : 0;
    const pier_result *made = spawn(&opts);
    if (!made)
        return;
    int64_t id = pier_process_id(made->process);
    DO(pier_process_kill(made->process, 0));
    if (!os_is_wine()) /* Wine cannot resize */
        DO(pier_process_resize(made->process, 100, 40));
    DO_ONCE(pier_write(made->pipes[PIER_STDIN], "text", 4, RECORD));
    DO_ONCE(pier_shutdown(made->pipes[PIER_STDIN], RECORD));
    DO(pier_kill(loop, id, PIER_SIGNAL_KILL));
    DO_FOR(PIER_END, pier_read_exactly(made->pipes[PIER_STDOUT], shown, sizeof shown, RECORD));
    assert_int_equal(DO(pier_process_wait(made->process, RECORD))->exit_code, 137);
    CLOSE(pier_process_close, made->process);
    AWAIT(os_is_gone(id));
}

const scenario child_scenarios[] = {
    SCENARIO(a_child_on_a_terminal_is_killed_by_its_id, NULL),
    {0},
};
