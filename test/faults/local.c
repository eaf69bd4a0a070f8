/* Scenarios of the identities of local streams, and of passing sockets. */
#include "children.h"
#include "steps.h"

static void a_local_peer_is_identified(void)
{
    const pier_local_opts *opts = PIER_OPTS(pier_local_opts, .backlog = 1);
    pier_listener *listener =
        DO(pier_local_listen(loop, scenario_path("socket"), opts, RECORD))->listener;
    pier_local_name name;
    pier_local_name again;
    DO(pier_local_listener_name(listener, &name));
    pier_stream *client = DO_ONCE(pier_local_connect(loop, name.text, NULL, RECORD))->stream;
    pier_stream *server = DO(pier_accept(listener, RECORD))->stream;
    DO(pier_local_own_name(server, &again));
    assert_string_equal(again.text, name.text);
    DO(pier_local_peer_name(client, &again));
    assert_string_equal(again.text, name.text);

    pier_credentials peer;
    DO(pier_local_peer_credentials(client, &peer));
    assert_true(peer.is_same_user);
    DO(pier_local_peer_credentials(server, &peer));
    assert_true(peer.is_same_user);
}

/* A failed send makes the receive fail too, so the sender's status is checked first. */
static void pass_a_socket(pair ends)
{
    pier_udp *udp;
    DO(pier_udp_open(loop, "127.0.0.1", 0, NULL, &udp));
    pier_op send = START(pier_send_socket(ends.client, pier_udp_native(udp), RECORD));
    pier_op receive = START(pier_recv_socket(ends.server, RECORD));
    AWAIT(outcome_of(receive) || (outcome_of(send) && await(send)->status != PIER_OK));
    if (!outcome_of(receive) || await(receive)->status == PIER_ABORTED)
        FINISH(send);
    pier_native_close(loop, FINISH(receive)->natives[0]);
    FINISH(send);
}

static void a_socket_is_passed(void)
{
    pair ends;
    DO(pier_local_pair(loop, &ends.client, &ends.server));
    pass_a_socket(ends);
}

static pier_status open_standard(int which, pier_stream *over, pier_stream **stream)
{
    os_replace_standard(which, pier_stream_native(over));
    pier_status status = pier_stdio(loop, which, stream);
    os_restore_standard(which);
    return status;
}

static void a_socket_is_passed_over_standard_streams(void)
{
    pair ends;
    pair standard;
    DO(pier_local_pair(loop, &ends.client, &ends.server));
    DO(open_standard(PIER_STDOUT, ends.client, &standard.client));
    DO(open_standard(PIER_STDIN, ends.server, &standard.server));
    pass_a_socket(standard);
}

const scenario local_scenarios[] = {
    SCENARIO(a_local_peer_is_identified, NULL),
    SCENARIO(a_socket_is_passed, NULL),
    SCENARIO(a_socket_is_passed_over_standard_streams, NULL),
    {0},
};
