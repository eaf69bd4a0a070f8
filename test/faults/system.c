/* Scenarios of children, signals and other code's descriptors. */
#include "children.h"
#include "steps.h"

static void a_child_copies_its_input_and_is_waited_for(void)
{
    const pier_spawn_opts *opts =
        SPAWN_OPTS(.flags = PIER_SPAWN_TREE, .directory = scenario_path(""),
                   .environment = WORDS("A=b"), .input = PIPED, .output = PIPED,
                   .errors = {PIER_TO_NOTHING});
    const pier_result *made = DO(pier_spawn(loop, WORDS(child_program, "copy"), opts, RECORD));
    int64_t id = pier_process_id(made->process);
    pass_payload(made->pipes[PIER_STDIN], made->pipes[PIER_STDOUT], 100);
    CLOSE(pier_close, made->pipes[PIER_STDIN]);
    assert_int_equal(DO(pier_process_wait(made->process, RECORD))->exit_code, 0);
    CLOSE(pier_process_close, made->process);
    AWAIT(os_is_gone(id));
}

static void a_signal_is_trapped(void)
{
    pier_trap *trap;
    DO(pier_trap_open(loop, (int[]){PIER_SIGNAL_INTERRUPT}, 1, &trap));
    os_raise(PIER_SIGNAL_INTERRUPT);
    assert_int_equal(DO(pier_trap_wait(trap, RECORD))->signal, PIER_SIGNAL_INTERRUPT);
    CLOSE(pier_trap_close, trap);
}

static void a_blocking_pipe_is_adopted(void)
{
    pier_native ends[2];
    pier_stream *reader;
    pier_stream *writer;
    DO(pier_native_pipe(loop, &ends[0], &ends[1]));
    DO(pier_adopt_stream(loop, ends[0], &reader));
    DO(pier_adopt_stream(loop, ends[1], &writer));
    pass_payload(writer, reader, 100);
    DO_ONCE(pier_shutdown(writer, RECORD));
    DO_FOR(PIER_END, pier_recv(reader, RECORD));
}

static void a_socket_is_polled(void)
{
    pier_udp *udp;
    pier_addr addr;
    DO(pier_udp_open(loop, "127.0.0.1", 0, NULL, &udp));
    DO(pier_udp_local_addr(udp, &addr));
    DO(pier_udp_send(udp, "x", 1, &addr, RECORD));
    uint32_t events = DO(pier_poll(loop, pier_udp_native(udp), PIER_READABLE, RECORD))->events;
    assert_int_equal(events, PIER_READABLE);
}

const scenario system_scenarios[] = {
    SCENARIO(a_child_copies_its_input_and_is_waited_for, NULL),
    SCENARIO(a_signal_is_trapped, NULL),
    SCENARIO(a_blocking_pipe_is_adopted, NULL),
    SCENARIO(a_socket_is_polled, NULL),
    {0},
};
