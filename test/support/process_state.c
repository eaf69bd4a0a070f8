/* Helpers for the tests of signal traps and of inherited process state. */
#include "process_state.h"

#include "files.h"

int process_state_tear_down(void **state)
{
    free_loop();
    os_restore_process_state();
    return files_tear_down(state);
}

pier_trap *open_trap(const int *signals, size_t count)
{
    pier_trap *trap;
    assert_status(pier_trap_open(loop, signals, count, &trap), PIER_OK);
    return trap;
}

void close_trap(pier_trap *trap)
{
    pier_op *closed = new_tag();
    assert_status(pier_trap_close(trap, record_tagged, closed), PIER_OK);
    await_ok(*closed);
}

int next_signal(pier_trap *trap)
{
    const pier_result *result = await_ok(pier_trap_wait(trap, RECORD));
    assert_ptr_equal(result->trap, trap);
    return result->signal;
}

child start_waiting_child(void)
{
    return start_child(WORDS(child_program, "copy"), SPAWN_OPTS(.input = PIPED));
}

void finish_child(child waiting)
{
    close_stream(waiting.input);
    expect_exit(waiting.process, 0, 0);
    close_process(waiting.process);
}
