/* Socket passing across a fork. The child lives on, as a new worker of a server would. */
#include "forking.h"

#include "network.h"

#include <signal.h>

/* Starts a child that frees the inherited loop, and then waits for stop(). */
static pid_t start_idle_child(void)
{
    pid_t id = fork_child();
    if (id == 0) {
        pier_loop_free(loop);
        alarm((unsigned)(2 * TEST_TIMEOUT / PIER_SECOND)); /* its exit must not end a test's wait */
        for (;;)
            pause();
    }
    return id;
}

static void stop(pid_t id)
{
    assert_int_equal(kill(id, SIGKILL), 0);
    assert_int_equal(waitpid(id, NULL, 0), id);
}

TEST(a_forked_child_holds_nothing_of_a_pending_send)
{
    pair ends;
    assert_status(pier_local_pair(loop, &ends.client, &ends.server), PIER_OK);
    pair tcp = connect_pair();
    pier_op send = pier_send_socket(ends.client, pier_stream_native(tcp.server), RECORD);
    pid_t child = start_idle_child();
    await_ok(pier_recv(ends.server, RECORD)); /* it discards the offer */
    await_status(send, PIER_RESET);
    close_stream(tcp.server);
    await_status(pier_recv(tcp.client, RECORD), PIER_END);
    stop(child);
}

TEST(a_forked_child_holds_no_socket_that_has_yet_to_be_received)
{
    pair ends;
    assert_status(pier_local_pair(loop, &ends.client, &ends.server), PIER_OK);
    pair tcp = connect_pair();
    pier_op send = pier_send_socket(ends.client, pier_stream_native(tcp.server), RECORD);
    send_text(ends.client, "x");
    pier_op receive = pier_recv_socket(ends.server, RECORD);
    pier_cancel(loop, receive);
    await_status(receive, PIER_CANCELLED);
    await_ok(send);

    pid_t child = start_idle_child();
    close_stream(ends.server);
    close_stream(tcp.server);
    await_status(pier_recv(tcp.client, RECORD), PIER_END);
    stop(child);
}

TEST(a_forked_child_holds_no_offer_that_a_frame_has_read_ahead)
{
    pair ends;
    assert_status(pier_local_pair(loop, &ends.client, &ends.server), PIER_OK);
    pier_write(ends.client, "line\n", 5, NULL, NULL);
    pier_op send = pier_send_socket(ends.client, pier_stream_native(connect_pair().server), RECORD);
    send_text(ends.client, "behind");
    await_ok(pier_read_frame(ends.server, PIER_FRAMING(PIER_FRAME_LINE), RECORD));

    pid_t child = start_idle_child();
    close_stream(ends.server);
    await_status(send, PIER_RESET);
    stop(child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_forked_child_holds_nothing_of_a_pending_send),
        CASE(a_forked_child_holds_no_socket_that_has_yet_to_be_received),
        CASE(a_forked_child_holds_no_offer_that_a_frame_has_read_ahead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
