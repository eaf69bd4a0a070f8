/* How a child is created. With any argument, this program acts as the child, and exits at once
 * unless the argument is "wait". */
#include "children.h"
#include "imports_win.h"

static HANDLE job;
static DWORD creation_flags;
static BOOL was_in_job;
static bool hides_windows;

static HANDLE WINAPI note_job(SECURITY_ATTRIBUTES *security, const WCHAR *name)
{
    job = CreateJobObjectW(security, name);
    return job;
}

/* Keeps the child from ending before it has been looked at. */
static BOOL WINAPI look_at_child(const WCHAR *program, WCHAR *line, SECURITY_ATTRIBUTES *of_process,
                                 SECURITY_ATTRIBUTES *of_thread, BOOL inherits, DWORD flags,
                                 void *environment, const WCHAR *directory, STARTUPINFOW *start,
                                 PROCESS_INFORMATION *made)
{
    creation_flags = flags;
    hides_windows = (start->dwFlags & STARTF_USESHOWWINDOW) && start->wShowWindow == SW_HIDE;
    if (!CreateProcessW(program, line, of_process, of_thread, inherits, flags | CREATE_SUSPENDED,
                        environment, directory, start, made))
        return FALSE;
    if (job)
        IsProcessInJob(made->hProcess, job, &was_in_job);
    ResumeThread(made->hThread);
    return TRUE;
}

/* So there is no moment at which the parent's death would leave the child suspended, or outside its
 * job. */
TEST(a_child_is_created_in_its_job_and_not_suspended)
{
    WRAP_IMPORT(CreateJobObjectW, note_job);
    WRAP_IMPORT(CreateProcessW, look_at_child);
    child started = start_child(WORDS(own_program, "child"), SPAWN_OPTS(.flags = PIER_SPAWN_TREE));
    expect_exit(started.process, 0, 0);
    assert_true(was_in_job);
    assert_false(creation_flags & CREATE_SUSPENDED);
}

typedef void WINAPI close_call(void *console);
static close_call *real_close;
static COORD first_size;
static _Atomic DWORD newest_size, thread_of_resize, thread_of_close;
static const char *missing_name;
static HANDLE may_return;

/* This stands in for the function that Wine 8 lacks. It blocks, as Windows' function does while
 * nobody reads the output. */
static HRESULT WINAPI note_resize(void *console, COORD size)
{
    (void)console;
    if (size.X == first_size.X && size.Y == first_size.Y)
        return S_OK;
    thread_of_resize = GetCurrentThreadId();
    newest_size = (DWORD)MAKELONG(size.X, size.Y);
    WaitForSingleObject(may_return, INFINITE);
    return S_OK;
}

static void WINAPI close_slowly(void *console)
{
    thread_of_close = GetCurrentThreadId();
    WaitForSingleObject(may_return, INFINITE);
    real_close(console);
}

static FARPROC WINAPI find_function(HMODULE module, const char *name)
{
    if (missing_name && strcmp(name, missing_name) == 0)
        return NULL;
    if (strcmp(name, "ResizePseudoConsole") == 0)
        return (FARPROC)(any_function *)note_resize;
    if (strcmp(name, "ClosePseudoConsole") != 0)
        return GetProcAddress(module, name);
    real_close = (close_call *)(any_function *)GetProcAddress(module, name);
    return (FARPROC)(any_function *)close_slowly;
}

static child start_on_slow_console(const char *role)
{
    missing_name = NULL;
    first_size = (COORD){80, 24};
    ResetEvent(may_return);
    WRAP_IMPORT(GetProcAddress, find_function);
    return start_child(WORDS(own_program, role), SPAWN_OPTS(.flags = PIER_SPAWN_TERMINAL));
}

TEST(the_newest_size_reaches_the_pseudoconsole_without_blocking_the_loop)
{
    child started = start_on_slow_console("wait");
    assert_status(pier_process_resize(started.process, 132, 43), PIER_OK);
    RUN_UNTIL(newest_size == (DWORD)MAKELONG(132, 43));
    assert_int_not_equal(thread_of_resize, GetCurrentThreadId());
    assert_status(pier_process_resize(started.process, 10, 11), PIER_OK);
    assert_status(pier_process_resize(started.process, PIER_MAX_TERMINAL_SIZE, 1), PIER_OK);
    SetEvent(may_return);
    RUN_UNTIL(newest_size == (DWORD)MAKELONG(PIER_MAX_TERMINAL_SIZE, 1));
    assert_status(pier_process_kill(started.process, PIER_SIGNAL_KILL), PIER_OK);
    read_all(started.output);
}

TEST(a_pseudoconsole_that_is_slow_to_close_delays_neither_the_loop_nor_its_end)
{
    thread_of_close = 0;
    child started = start_on_slow_console("child");
    expect_exit(started.process, 0, 0);
    RUN_UNTIL(thread_of_close != 0);
    assert_int_not_equal(thread_of_close, GetCurrentThreadId());
    free_loop();
    SetEvent(may_return);
}

TEST(a_terminal_is_unsupported_on_a_windows_without_pseudoconsoles)
{
    missing_name = "CreatePseudoConsole";
    WRAP_IMPORT(GetProcAddress, find_function);
    assert_status(try_spawn(WORDS(own_program, "child"), SPAWN_OPTS(.flags = PIER_SPAWN_TERMINAL)),
                  PIER_UNSUPPORTED);
}

static UINT WINAPI lack_console(void)
{
    return 0;
}

TEST(a_hidden_console_leaves_the_other_windows_visible)
{
    job = NULL;
    WRAP_IMPORT(GetConsoleCP, lack_console);
    WRAP_IMPORT(CreateProcessW, look_at_child);
    const uint32_t flags[] = {PIER_SPAWN_HIDDEN_CONSOLE, PIER_SPAWN_HIDDEN};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        child started = start_child(WORDS(own_program, "child"), SPAWN_OPTS(.flags = flags[i]));
        expect_exit(started.process, 0, 0);
        assert_true(creation_flags & CREATE_NO_WINDOW);
        assert_int_equal(hides_windows, flags[i] == PIER_SPAWN_HIDDEN);
    }
}

int main(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "wait") == 0)
        os_sleep(TEST_TIMEOUT);
    if (count > 1)
        return 0;
    may_return = CreateEventW(NULL, TRUE, FALSE, NULL);
    find_programs(arguments[0]);
    memcpy(child_program, own_program, strlen(own_program) + 1);
    const struct CMUnitTest tests[] = {
        CASE(a_child_is_created_in_its_job_and_not_suspended),
        CASE(a_terminal_is_unsupported_on_a_windows_without_pseudoconsoles),
        CASE(a_hidden_console_leaves_the_other_windows_visible),
        SLOW_CLOSE_CASE(the_newest_size_reaches_the_pseudoconsole_without_blocking_the_loop),
        SLOW_CLOSE_CASE(a_pseudoconsole_that_is_slow_to_close_delays_neither_the_loop_nor_its_end),
    };
    return cmocka_run_group_tests_name("windows_children", tests, warm_up_children, NULL);
}
