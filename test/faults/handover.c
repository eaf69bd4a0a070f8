/* Scenarios in which a stream or a listener changes its owner. */
#include "steps.h"

enum { PEEKED = 100 };

/* Leaves the whole payload unread at the server's end, some of it in the read-ahead. */
static pair connect_and_peek(void)
{
    pair ends = open_connection();
    DO_ONCE(pier_write(ends.client, payload(), PAYLOAD_SIZE, RECORD));
    void *room = scratch(PEEKED);
    size_t got = (size_t)DO(pier_read(ends.server, room, PEEKED, RECORD))->bytes;
    DO(pier_unread(ends.server, room, got));
    return ends;
}

static void a_stream_is_detached_and_attached(void)
{
    pair ends = connect_and_peek();
    pier_detached *detached;
    DO(pier_stream_detach(ends.server, &detached));
    DO(pier_stream_attach(loop, detached, &ends.server));
    receive_payload(ends.server, PAYLOAD_SIZE);
    pass_payload(ends.client, ends.server, PAYLOAD_SIZE);
}

static void an_adopted_pipe_moves_and_is_closed_while_detached(void)
{
    pier_native natives[2];
    pier_stream *reader;
    pier_detached *detached;
    DO(pier_native_pipe(loop, &natives[0], &natives[1]));
    pier_native_close(loop, natives[1]);
    DO(pier_adopt_stream(loop, natives[0], &reader));
    DO(pier_unread(reader, payload(), PEEKED));
    DO(pier_stream_detach(reader, &detached));
    DO(pier_stream_attach(loop, detached, &reader));
    receive_payload(reader, PEEKED);
    DO(pier_stream_detach(reader, &detached));
    pier_detached_close(detached);
}

static void a_socket_is_released(void)
{
    pair ends = connect_and_peek();
    pier_native socket;
    pier_buf *unread;
    DO(pier_stream_release(ends.server, &socket, &unread));
    assert_non_null(unread);
    assert_pattern(pier_buf_data(unread), pier_buf_size(unread), 0);
    pier_buf_release(unread);
    pier_native_close(loop, socket);
}

static pier_stream *served;

static void keep(void *user, pier_stream *stream)
{
    (void)user;
    served = stream;
}

static void a_local_listener_is_served(void)
{
    const char *name = scenario_path("socket");
    pier_listener *listener = DO(pier_local_listen(loop, name, NULL, RECORD))->listener;
    pier_server *server;
    served = NULL;
    DO(pier_serve_listener(listener, NULL, keep, NULL, &server));
    pier_stream *client = DO(pier_local_connect(loop, name, NULL, RECORD))->stream;
    pier_server_stats stats = {sizeof stats};
    AWAIT(served || (pier_server_get_stats(server, &stats) == PIER_OK && stats.failures > 0));
    pier_server_get_stats(server, &stats);
    note_status(stats.last_failure);
    if (served)
        pass_payload(client, served, PAYLOAD_SIZE);
    CLOSE(pier_server_close, server);
}

const scenario handover_scenarios[] = {
    SCENARIO(a_stream_is_detached_and_attached, NULL),
    SCENARIO(an_adopted_pipe_moves_and_is_closed_while_detached, NULL),
    SCENARIO(a_socket_is_released, NULL),
    SCENARIO(a_local_listener_is_served, NULL),
    {0},
};
