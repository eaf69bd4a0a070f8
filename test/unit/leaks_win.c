/* The fixture's check for leaked handles. Each test runs the fixture itself.
 *
 * A leak is planted by dropping one of pier's calls that close a handle. Each such call of a
 * scenario is dropped in turn, so every handle that pier makes for the scenario is leaked once. */
#include "children.h"
#include "handles_win.h"
#include "imports_win.h"

#include <stdatomic.h>

static atomic_int closes_before_leak;
static _Atomic(HANDLE) leaked_handle;
static _Atomic(SOCKET) leaked_socket;

static BOOL WINAPI close_or_leak_handle(HANDLE handle)
{
    if (closes_before_leak-- != 0)
        return CloseHandle(handle);
    leaked_handle = handle;
    return TRUE;
}

static int WSAAPI close_or_leak_socket(SOCKET socket)
{
    if (closes_before_leak-- != 0)
        return closesocket(socket);
    leaked_socket = socket;
    return 0;
}

/* Returns false if the scenario closes fewer handles than `index` + 1, and so leaks none. */
static bool leak_one(void (*scenario)(void), int index)
{
    fixture_set_up(NULL);
    closes_before_leak = index;
    leaked_handle = NULL;
    leaked_socket = INVALID_SOCKET;
    WRAP_IMPORT(CloseHandle, close_or_leak_handle);
    WRAP_IMPORT(closesocket, close_or_leak_socket);
    scenario();
    free_loop();
    bool has_leaked = atomic_exchange(&closes_before_leak, -1) < 0;

    int patience = close_timeout_ms;
    if (has_leaked) {
        close_timeout_ms = 20;
        expect_assert_failure(fixture_tear_down(NULL));
        close_timeout_ms = patience;
        assert_true(leaked_handle ? CloseHandle(leaked_handle) : closesocket(leaked_socket) == 0);
    } else {
        fixture_tear_down(NULL);
    }
    return has_leaked;
}

static int count_caught_leaks(void (*scenario)(void))
{
    int count = 0;
    while (leak_one(scenario, count))
        count++;
    return count;
}

static void do_nothing(void)
{
}

/* The scenario has at least so many handles beside those of the loop. */
static void expect_leaks_caught(void (*scenario)(void), int at_least)
{
    int of_the_loop = count_caught_leaks(do_nothing);
    assert_in_range(count_caught_leaks(scenario), of_the_loop + at_least, 100);
}

static void wait_for_a_timer(void)
{
    run_for(MS);
}

TEST(a_leaked_handle_of_the_loop_is_caught)
{
    assert_in_range(count_caught_leaks(wait_for_a_timer), 1, 100);
}

static void open_sockets(void)
{
    connect_pair();
    pier_udp *udp;
    assert_status(pier_udp_open(loop, "127.0.0.1", 0, NULL, &udp), PIER_OK);
    await_ok(pier_poll(loop, pier_udp_native(udp), PIER_WRITABLE, RECORD));
}

TEST(a_leaked_socket_is_caught)
{
    expect_leaks_caught(open_sockets, 4);
}

static void open_files(void)
{
    open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE);
    await_ok(pier_dir_open(loop, path_of(""), RECORD));
    await_ok(pier_watch_open(loop, path_of(""), NULL, RECORD));
}

TEST(a_leaked_file_directory_watch_or_thread_is_caught)
{
    expect_leaks_caught(open_files, 4);
}

static void open_pipes(void)
{
    pier_stream *one;
    pier_stream *other;
    assert_status(pier_local_pair(loop, &one, &other), PIER_OK);
    pier_native reader;
    writer_of_new_pipe(&reader);
    standard_from(PIER_STDIN, reader);
}

TEST(a_leaked_pipe_or_standard_stream_is_caught)
{
    expect_leaks_caught(open_pipes, 5);
}

static void run_a_child(void)
{
    const pier_spawn_opts *opts = SPAWN_OPTS(.flags = PIER_SPAWN_TREE, .output = {PIER_TO_NOTHING});
    expect_exit(start_child(WORDS(child_program, "exit", "0"), opts).process, 0, 0);
}

TEST(a_leaked_process_or_job_is_caught)
{
    expect_leaks_caught(run_a_child, 3);
}

static void ask_for_the_waitable(void)
{
    pier_native waitable;
    assert_status(pier_loop_waitable(loop, &waitable), PIER_OK);
}

TEST(a_leaked_waitable_is_caught)
{
    expect_leaks_caught(ask_for_the_waitable, 1);
}

TEST(a_handle_that_the_test_left_open_is_caught)
{
    fixture_set_up(NULL);
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    int patience = close_timeout_ms;
    close_timeout_ms = 0;
    expect_assert_failure(fixture_tear_down(NULL));
    close_timeout_ms = patience;
    assert_true(CloseHandle(event));
}

/* The C runtime stands for any of the system's DLLs. */
TEST(a_handle_that_the_system_opens_for_itself_is_no_leak)
{
    fixture_set_up(NULL);
    FILE *file = fopen(os_null_device, "r");
    fixture_tear_down(NULL);
    assert_true(file && fclose(file) == 0);
}

static void note_if_untracked(const char *name, any_function **entry, void *count)
{
    static const char *const verbs[] = {"Create",   "Open",   "Duplicate",
                                        "Socket",   "socket", "FindFirst",
                                        "Register", "accept", "beginthread"};
    static const char *const make_no_handle[] = {
        "CreateDirectoryW",
        "CreateFiberEx",
        "CreateHardLinkW",
        "CreateSymbolicLinkW",
        "CreateWellKnownSid",
        "CertCreateCertificateContext",
        "CertDuplicateCertificateContext",
        "WSADuplicateSocketW",
        "ioctlsocket",
    };
    (void)entry;
    if (strchr(name + 1, '_')) /* one of OpenSSL's functions, or of pier's */
        return;
    bool may_make_one = false;
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        may_make_one |= strstr(name, verbs[i]) != NULL;
    for (size_t i = 0; i < COUNT_OF(make_no_handle); i++)
        may_make_one &= strcmp(name, make_no_handle[i]) != 0;
    if (may_make_one && !is_tracked_call(name)) {
        print_error("Add %s to handles_win.c, or here if it makes no handle.\n", name);
        ++*(int *)count;
    }
}

TEST(every_call_with_which_pier_may_make_a_handle_is_tracked)
{
    int untracked = 0;
    visit_piers_imports(note_if_untracked, &untracked);
    assert_int_equal(untracked, 0);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leaked_handle_of_the_loop_is_caught),
        cmocka_unit_test(a_leaked_socket_is_caught),
        cmocka_unit_test(a_leaked_file_directory_watch_or_thread_is_caught),
        cmocka_unit_test(a_leaked_pipe_or_standard_stream_is_caught),
        cmocka_unit_test(a_leaked_process_or_job_is_caught),
        cmocka_unit_test(a_leaked_waitable_is_caught),
        cmocka_unit_test(a_handle_that_the_test_left_open_is_caught),
        cmocka_unit_test(a_handle_that_the_system_opens_for_itself_is_no_leak),
        cmocka_unit_test(every_call_with_which_pier_may_make_a_handle_is_tracked),
    };
    (void)count;
    /* Otherwise pier's own WSACleanup() would be the last, and would close the leaked socket. */
    if (WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}) != 0)
        return 1;
    find_programs(arguments[0]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
