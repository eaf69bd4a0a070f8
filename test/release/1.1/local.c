/* Local streams: names, credentials and passing a socket. */
#include "tour.h"

FIELD(pier_local_opts, name_length, 8);
FIELD(pier_local_opts, backlog, 12);
FIELD(pier_local_name, flags, 0);
FIELD(pier_local_name, length, 4);
FIELD(pier_local_name, text, 8);
HOLDS(sizeof(pier_local_name) == 776 && PIER_LOCAL_NAME_SIZE == 768, "pier_local_name");
FIELD(pier_credentials, process_id, 0);
FIELD(pier_credentials, user_id, 8);
FIELD(pier_credentials, group_id, 16);
FIELD(pier_credentials, sid, 24);
FIELD(pier_credentials, is_same_user, 215);
HOLDS(sizeof(pier_credentials) == 216 && PIER_SID_SIZE == 191, "pier_credentials");
HOLDS(PIER_LOCAL_READ_ONLY == 4 && PIER_LOCAL_WRITE_ONLY == 8, "the flags of pier_local_opts");

static void close_socket(void *user, const pier_result *result)
{
    CHECK(result->status == PIER_OK && result->count == 1);
    pier_native_close(result->loop, result->natives[0]);
    *(bool *)user = true;
}

void tour_local(pier_loop *loop)
{
    pier_stream *one;
    pier_stream *other;
    pier_listener *listener;
    CHECK(pier_local_pair(loop, &one, &other) == PIER_OK);
    CHECK(pier_listen(loop, "127.0.0.1", 0, NULL, &listener) == PIER_OK);

    pier_local_name name;
    pier_credentials peer;
    CHECK(pier_local_own_name(one, &name) == PIER_OK && name.length == 0);
    CHECK(pier_local_peer_name(one, &name) == PIER_OK && name.length == 0);
    CHECK(pier_local_listener_name(listener, &name) == PIER_INVALID);
    CHECK(pier_local_peer_credentials(one, &peer) == PIER_OK && peer.is_same_user);

    bool has_arrived = false;
    CHECK(pier_send_socket(one, pier_listener_native(listener), NULL, NULL) > 0);
    CHECK(pier_recv_socket(other, close_socket, &has_arrived) > 0);
    CHECK(pier_loop_run(loop) == PIER_OK && has_arrived);
    pier_listener_close(listener, NULL, NULL);
    pier_close(one, NULL, NULL);
    pier_close(other, NULL, NULL);
}
