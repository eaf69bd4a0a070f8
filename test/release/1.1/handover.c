/* Serving a listener, socket activation, putting bytes back, and handing streams over. */
#include "tour.h"

_Static_assert(PIER_MAX_ACTIVATED == 4096, "PIER_MAX_ACTIVATED");
_Static_assert(PIER_MAX_UNREAD == 67108864, "PIER_MAX_UNREAD");

static void keep_stream(void *kept, pier_stream *stream)
{
    *(pier_stream **)kept = stream;
}

void tour_handover(pier_loop *loop)
{
    pier_native native;
    CHECK(pier_activation_take(loop, "web", &native) == PIER_NOT_FOUND);

    pier_listener *listener;
    pier_server *server;
    pier_stream *served = NULL;
    pier_addr addr;
    CHECK(pier_listen(loop, "127.0.0.1", 0, NULL, &listener) == PIER_OK);
    CHECK(pier_serve_listener(listener, NULL, keep_stream, &served, &server) == PIER_OK);
    CHECK(pier_server_addr(server, &addr) == PIER_OK);
    CHECK(wait_for(loop, pier_connect_addr(loop, &addr, NULL, KEEP)) == PIER_OK);
    pier_stream *client = last.stream;
    while (!served)
        CHECK(pier_loop_step(loop, PIER_FOREVER) >= 0);

    pier_detached *detached;
    pier_buf *unread;
    CHECK(pier_unread(served, "back", 4) == PIER_OK);
    CHECK(pier_stream_detach(served, &detached) == PIER_OK);
    CHECK(pier_stream_attach(loop, detached, &served) == PIER_OK);
    CHECK(pier_stream_release(served, &native, &unread) == PIER_OK);
    CHECK(pier_buf_size(unread) == 4 && memcmp(pier_buf_data(unread), "back", 4) == 0);
    pier_buf_release(unread);
    pier_native_close(loop, native);
    CHECK(pier_stream_detach(client, &detached) == PIER_OK);
    pier_detached_close(detached);
    CHECK(wait_for(loop, pier_server_close(server, KEEP)) == PIER_OK);
}
