/* Socket passing with a peer that does not keep to pier's protocol. The test plays that peer. */
#include "imports_win.h"

#include "../../src/win/socket_passing.h"
#include "network.h"

static pair make_pair(void)
{
    pair made;
    assert_status(pier_local_pair(loop, &made.client, &made.server), PIER_OK);
    return made;
}

/* Returns the offer of a send that no receiver has seen. */
static pier__pipe_offer *intercept_offer(pair ends, pier_native socket, pier_op *send)
{
    pier__pipe_offer *offer = scratch(sizeof *offer);
    *send = pier_send_socket(ends.client, socket, RECORD);
    await_ok(pier_read_exactly(ends.server, offer, sizeof *offer, RECORD));
    return offer;
}

static size_t sockets_opened, sockets_duplicated;

static SOCKET WSAAPI count_open(int family, int type, int protocol, WSAPROTOCOL_INFOW *info,
                                GROUP group, DWORD flags)
{
    sockets_opened++;
    return WSASocketW(family, type, protocol, info, group, flags);
}

static int WSAAPI refuse_duplicate(SOCKET socket, DWORD process, WSAPROTOCOL_INFOW *info)
{
    (void)socket, (void)process, (void)info;
    sockets_duplicated++;
    SetLastError(WSAEACCES);
    return SOCKET_ERROR;
}

TEST(a_reply_from_a_sender_that_has_not_taken_the_permit_never_reaches_winsock)
{
    pier_native socket = pier_udp_native(open_udp("127.0.0.1", NULL));
    WSAPROTOCOL_INFOW *reply = scratch(2 * sizeof *reply);
    assert_int_equal(getsockopt((SOCKET)socket, SOL_SOCKET, SO_PROTOCOL_INFOW, (char *)reply,
                                &(int){sizeof *reply}),
                     0);
    WRAP_IMPORT(WSASocketW, count_open);
    const size_t sizes[] = {sizeof *reply, sizeof *reply - 1, sizeof *reply + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        pair ends = make_pair();
        pier_op send;
        pier__pipe_offer *offer = intercept_offer(ends, socket, &send);
        await_status(pier_timeout(loop, send, 0), PIER_TIMED_OUT);
        char name[64];
        snprintf(name, sizeof name, "pier-%016llx-%016llx", offer->id[0], offer->id[1]);
        pier_listener *door = await_ok(pier_local_listen(loop, name, NULL, RECORD))->listener;

        sockets_opened = 0; /* the send has opened its own duplicate */
        pier_write(ends.client, offer, sizeof *offer, NULL, NULL);
        pier_op receive = pier_recv_socket(ends.server, RECORD);
        pier_stream *channel = await_ok(pier_accept(door, RECORD))->stream;
        pier_write(channel, reply, sizes[i], NULL, NULL);
        assert_null(await_status(receive, PIER_BAD_FRAME)->natives);
        close_stream(ends.server);
        assert_int_equal(sockets_opened, 0);
    }
}

TEST(a_receiver_that_knows_only_the_name_of_the_pipe_gets_no_socket)
{
    pair ends = make_pair();
    pier_op send;
    pier__pipe_offer *offer =
        intercept_offer(ends, pier_udp_native(open_udp("127.0.0.1", NULL)), &send);
    offer->secret[1] ^= 1;
    pier_write(ends.client, offer, sizeof *offer, NULL, NULL);
    await_status(pier_recv_socket(ends.server, RECORD), PIER_ABORTED);
    await_status(send, PIER_RESET);
}

TEST(an_offer_can_arrive_in_parts_and_works_only_once)
{
    pair ends = make_pair();
    pier_op send;
    const char *offer =
        (char *)intercept_offer(ends, pier_udp_native(open_udp("127.0.0.1", NULL)), &send);
    await_ok(pier_write(ends.client, offer, 7, RECORD));
    await_status(pier_timeout(loop, pier_recv_socket(ends.server, RECORD), 0), PIER_TIMED_OUT);
    pier_write(ends.client, offer + 7, sizeof(pier__pipe_offer) - 7, NULL, NULL);
    pier_write(ends.client, offer, sizeof(pier__pipe_offer), NULL, NULL);
    pier_native_close(loop, await_ok(pier_recv_socket(ends.server, RECORD))->natives[0]);
    await_ok(send);
    await_status(pier_recv_socket(ends.server, RECORD), PIER_ABORTED);
}

TEST(both_sides_learn_that_windows_refused_the_duplicate)
{
    pair ends = make_pair();
    pier_native socket = pier_udp_native(open_udp("127.0.0.1", NULL));
    pier_op send = pier_send_socket(ends.client, socket, RECORD);
    WRAP_IMPORT(WSADuplicateSocketW, refuse_duplicate);
    await_status(pier_recv_socket(ends.server, RECORD), PIER_ABORTED);
    assert_int_equal(await_status(send, PIER_DENIED)->os_error, WSAEACCES);
    assert_int_equal(sockets_duplicated, 1);
}

static size_t queries;

static int WSAAPI count_query(SOCKET socket, int level, int name, char *value, int *size)
{
    queries++;
    return getsockopt(socket, level, name, value, size);
}

/* Winsock's query of a synchronous pipe would wait for any read that is in progress on it. */
TEST(a_pipe_that_is_sent_as_a_socket_never_reaches_winsock)
{
    pair ends = make_pair();
    pier_native reader, writer;
    assert_status(pier_native_pipe(loop, &reader, &writer), PIER_OK);
    WRAP_IMPORT(getsockopt, count_query);
    await_status(pier_send_socket(ends.client, reader, RECORD), PIER_INVALID);
    pier_native_close(loop, reader);
    pier_native_close(loop, writer);
    assert_int_equal(queries, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_reply_from_a_sender_that_has_not_taken_the_permit_never_reaches_winsock),
        CASE(a_receiver_that_knows_only_the_name_of_the_pipe_gets_no_socket),
        CASE(an_offer_can_arrive_in_parts_and_works_only_once),
        CASE(both_sides_learn_that_windows_refused_the_duplicate),
        CASE(a_pipe_that_is_sent_as_a_socket_never_reaches_winsock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
