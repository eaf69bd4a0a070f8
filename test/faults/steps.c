/* Steps that several scenarios take. */
#include "steps.h"

#include <stdio.h>

const uint8_t *payload(void)
{
    static uint8_t bytes[PAYLOAD_SIZE];
    static bool is_filled;
    if (!is_filled)
        memcpy(bytes, patterned(sizeof bytes), sizeof bytes);
    is_filled = true;
    return bytes;
}

pier_listener *open_listener(uint16_t *port)
{
    pier_listener *listener;
    pier_addr addr;
    DO(pier_listen(loop, "127.0.0.1", 0, NULL, &listener));
    DO(pier_listener_addr(listener, &addr));
    *port = addr.port;
    return listener;
}

/* On Windows the connection has already been accepted when setting its options can fail, so a
 * failure drops it. */
pier_stream *accept_one(pier_listener *listener)
{
    if (strcmp(pier_loop_backend(loop), "iocp") == 0)
        return DO_ONCE(pier_accept(listener, RECORD))->stream;
    return DO(pier_accept(listener, RECORD))->stream;
}

/* A failed connect may already be in the listener's backlog, so it is not retried. */
pair open_connection(void)
{
    uint16_t port;
    pier_listener *listener = open_listener(&port);
    pier_stream *client = DO_ONCE(pier_connect(loop, "127.0.0.1", port, NULL, RECORD))->stream;
    return (pair){client, accept_one(listener)};
}

static size_t check_payload(const pier_result *result, size_t offset, size_t size)
{
    assert_in_range(result->bytes, 1, size - offset);
    assert_pattern(result->data, (size_t)result->bytes, offset);
    return (size_t)result->bytes;
}

void receive_payload(pier_stream *stream, size_t size)
{
    for (size_t got = 0; got < size;)
        got += check_payload(DO(pier_recv(stream, RECORD)), got, size);
}

void receive_payload_or_end(pier_stream *stream, size_t size)
{
    for (size_t got = 0; got < size;)
        got += check_payload(DO_ONCE(pier_recv(stream, RECORD)), got, size);
}

void pass_payload(pier_stream *from, pier_stream *to, size_t size)
{
    DO_ONCE(pier_write(from, payload(), size, RECORD));
    receive_payload(to, size);
}

void exchange_through_layers(pair ends)
{
    DO_ONCE(pier_write(ends.client, payload(), PAYLOAD_SIZE, RECORD));
    receive_payload_or_end(ends.server, PAYLOAD_SIZE);
    DO_ONCE(pier_write(ends.server, payload(), 10, RECORD));
    receive_payload_or_end(ends.client, 10);
    DO_ONCE(pier_shutdown(ends.client, RECORD));
    FINISH_FOR(PIER_END, START(pier_recv(ends.server, RECORD)));
    CLOSE(pier_close, ends.server);
    CLOSE(pier_close, ends.client);
}

void create_payload_file(const char *name)
{
    FILE *file = fopen(scenario_path(name), "wb");
    if (!file) {
        fail_msg("cannot create %s", name);
        return;
    }
    assert_int_equal(fwrite(payload(), 1, PAYLOAD_SIZE, file), PAYLOAD_SIZE);
    assert_int_equal(fclose(file), 0);
}
