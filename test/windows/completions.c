/* Completions that other code causes on the loop's port. */
#include "imports_win.h"

#include "foreign.h"

#include <mswsock.h>

/* An OVERLAPPED with nothing else on its page, which can be made to fault at any touch. */
static OVERLAPPED *new_call(void)
{
    OVERLAPPED *call = VirtualAlloc(NULL, sizeof *call, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
    assert_non_null(call);
    return call;
}

static OVERLAPPED *foreign_call;
static size_t foreign_packets;

/* Frees the foreign call's memory as soon as the kernel has finished with it. */
static BOOL WINAPI take_and_free(HANDLE port, OVERLAPPED_ENTRY *packets, ULONG most, ULONG *count,
                                 DWORD timeout, BOOL alertable)
{
    BOOL took = GetQueuedCompletionStatusEx(port, packets, most, count, timeout, alertable);
    for (ULONG i = 0; took && i < *count; i++) {
        if (foreign_call && packets[i].lpOverlapped == foreign_call) {
            foreign_packets++;
            VirtualFree(foreign_call, 0, MEM_RELEASE);
            foreign_call = NULL;
        }
    }
    return took;
}

static OVERLAPPED *begin_foreign_call(void)
{
    WRAP_IMPORT(GetQueuedCompletionStatusEx, take_and_free);
    foreign_packets = 0;
    return foreign_call = new_call();
}

static void await_foreign_packet(void)
{
    RUN_UNTIL(foreign_packets == 1);
    assert_loop_sleeps();
}

static void assert_pending(bool succeeded)
{
    assert_false(succeeded);
    assert_int_equal(GetLastError(), ERROR_IO_PENDING);
}

static void begin_foreign_receive(SOCKET socket, char *byte)
{
    assert_pending(
        !WSARecv(socket, &(WSABUF){1, byte}, 1, NULL, &(DWORD){0}, begin_foreign_call(), NULL));
}

TEST(a_foreign_call_on_a_socket_is_ignored_and_piers_own_read_goes_on)
{
    pair ends = connect_pair();
    char *byte = scratch(1);
    begin_foreign_receive((SOCKET)pier_stream_native(ends.client), byte);
    send_text(ends.server, "x");
    RUN_UNTIL(*byte == 'x');
    pier_op read = pier_recv(ends.client, RECORD);
    await_foreign_packet();
    assert_null(outcome_of(read));
    send_text(ends.server, "pier's");
    assert_memory_equal(await_ok(read)->data, "pier's", 6);
}

TEST(a_foreign_call_on_a_duplicate_is_ignored_after_its_stream_has_closed)
{
    pair ends = connect_pair();
    WSAPROTOCOL_INFOW info;
    assert_int_equal(
        WSADuplicateSocketW((SOCKET)pier_stream_native(ends.client), GetCurrentProcessId(), &info),
        0);
    SOCKET duplicate = WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, &info,
                                  0, WSA_FLAG_OVERLAPPED);
    close_stream(ends.client);
    pair successors = connect_pair();
    pier_op reads[] = {pier_recv(successors.client, RECORD), pier_recv(successors.server, RECORD)};

    begin_foreign_receive(duplicate, scratch(1));
    send_text(ends.server, "x");
    await_foreign_packet();
    closesocket(duplicate);
    assert_null(outcome_of(reads[0]));
    assert_null(outcome_of(reads[1]));
}

TEST(a_foreign_call_on_a_listener_is_ignored)
{
    enum { ADDRESS_SIZE = 64 };
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    connect_to(listener, "127.0.0.1", NULL);
    SOCKET native = (SOCKET)pier_listener_native(listener);
    LPFN_ACCEPTEX accept_ex;
    assert_int_equal(WSAIoctl(native, SIO_GET_EXTENSION_FUNCTION_POINTER, &(GUID)WSAID_ACCEPTEX,
                              sizeof(GUID), (void *)&accept_ex, sizeof accept_ex, &(DWORD){0}, NULL,
                              NULL),
                     0);
    assert_pending(accept_ex(native, (SOCKET)foreign_unconnected(), scratch(2 * ADDRESS_SIZE), 0,
                             ADDRESS_SIZE, ADDRESS_SIZE, &(DWORD){0}, begin_foreign_call()));
    foreign_client(port_of(listener));
    await_foreign_packet();
    connect_to(listener, "127.0.0.1", NULL);
}

TEST(a_foreign_call_on_a_pipe_is_ignored)
{
    pair ends;
    assert_status(pier_local_pair(loop, &ends.client, &ends.server), PIER_OK);
    send_text(ends.client, "first");
    assert_pending(ReadFile((HANDLE)pier_stream_native(ends.client), scratch(1), 1, NULL,
                            begin_foreign_call()));
    send_text(ends.server, "x");
    await_foreign_packet();
    send_text(ends.server, "pier's");
    expect_text(ends.client, "pier's");
}

static struct {
    HANDLE port;
    ULONG_PTR key;
    OVERLAPPED *overlapped;
} last;

static HANDLE WINAPI note_key(HANDLE handle, HANDLE port, ULONG_PTR key, DWORD threads)
{
    last.port = port;
    last.key = key;
    return CreateIoCompletionPort(handle, port, key, threads);
}

static int WSAAPI note_receive(SOCKET socket, WSABUF *buffers, DWORD count, DWORD *bytes,
                               DWORD *flags, OVERLAPPED *overlapped,
                               LPWSAOVERLAPPED_COMPLETION_ROUTINE routine)
{
    last.overlapped = overlapped;
    return WSARecv(socket, buffers, count, bytes, flags, overlapped, routine);
}

/* The packet is what a process that has a duplicate of the socket would cause. */
TEST(a_call_in_another_process_can_have_the_address_of_one_of_piers)
{
    pair ends = connect_pair();
    WRAP_IMPORT(CreateIoCompletionPort, note_key);
    WRAP_IMPORT(WSARecv, note_receive);
    pier_op read = pier_read(ends.server, scratch(100), 100, RECORD);
    assert_true(PostQueuedCompletionStatus(last.port, 99, last.key, last.overlapped));
    assert_loop_sleeps();
    assert_null(outcome_of(read));

    assert_true(PostQueuedCompletionStatus(last.port, 99, last.key, last.overlapped));
    send_text(ends.client, "abc");
    assert_int_equal(await_ok(read)->bytes, 3);
    assert_loop_sleeps();
}

TEST(a_foreign_call_at_piers_address_does_not_bring_the_bytes_of_its_own_socket)
{
    pair one = connect_pair();
    pair other = connect_pair();
    WRAP_IMPORT(CreateIoCompletionPort, note_key);
    WRAP_IMPORT(WSARecv, note_receive);
    await_status(pier_timeout(loop, pier_recv(other.server, RECORD), 0), PIER_TIMED_OUT);
    ULONG_PTR others_key = last.key;
    send_text(other.client, "wrong");

    pier_op read = pier_recv(one.server, RECORD);
    assert_true(PostQueuedCompletionStatus(last.port, 0, others_key, last.overlapped));
    assert_int_equal(send((SOCKET)pier_stream_native(one.client), "right", 5, 0), 5);
    for (pier_time start = os_clock();
         !HasOverlappedIoCompleted((volatile OVERLAPPED *)last.overlapped); os_sleep(MS))
        assert_true(os_clock() - start < TEST_TIMEOUT);
    assert_memory_equal(await_ok(read)->data, "right", 5);
    expect_text(other.server, "wrong");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_foreign_call_on_a_socket_is_ignored_and_piers_own_read_goes_on),
        CASE(a_foreign_call_on_a_duplicate_is_ignored_after_its_stream_has_closed),
        FOREIGN_CASE(a_foreign_call_on_a_listener_is_ignored),
        CASE(a_foreign_call_on_a_pipe_is_ignored),
        CASE(a_call_in_another_process_can_have_the_address_of_one_of_piers),
        CASE(a_foreign_call_at_piers_address_does_not_bring_the_bytes_of_its_own_socket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
