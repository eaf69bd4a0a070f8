/* Scenarios of streams: TCP, frames, layers, local streams and relays. */
#include "layers.h"
#include "steps.h"

static void a_tcp_connection_echoes_and_closes(void)
{
    pair ends = open_connection();
    pier_addr addr;
    DO(pier_tcp_set(ends.client, PIER_TCP_KEEP_ALIVE, 60));
    DO(pier_tcp_peer_addr(ends.server, &addr));

    pier_op waiting = START(pier_recv(ends.client, RECORD));
    const pier_bytes pieces[] = {{payload(), 1000}, {payload() + 1000, 1000}};
    START(pier_writev(ends.client, pieces, 2, RECORD));
    DO_ONCE(pier_write_copy(ends.client, payload() + 2000, 1000, RECORD));
    receive_payload(ends.server, 3000);
    DO_ONCE(pier_write(ends.server, payload(), 1, RECORD));
    assert_int_equal(FINISH(waiting)->bytes, 1);

    DO_ONCE(pier_shutdown(ends.client, RECORD));
    DO_FOR(PIER_END, pier_read(ends.server, scratch(1), 1, RECORD));
    DO_ONCE(pier_flush_close(ends.server, RECORD));
    CLOSE(pier_reset, ends.client);
}

static void a_connection_is_made_by_name(void)
{
    uint16_t port;
    open_listener(&port);
    const pier_tcp_opts *opts =
        PIER_OPTS(pier_tcp_opts, .family = PIER_IPV4, .keep_alive_seconds = 60);
    pier_stream *stream = DO(pier_connect(loop, "localhost", port, opts, RECORD))->stream;
    CLOSE(pier_close, stream);
}

/* A single fault costs one attempt. A persistent fault may cost all of them. */
static void a_connection_is_retried(void)
{
    uint16_t port;
    open_listener(&port);
    const pier_retry_opts *retry = PIER_OPTS(pier_retry_opts, .attempts = 3, .first = MS / 10);
    const pier_result *result =
        is_shortage()
            ? DO(pier_connect_retry(loop, "127.0.0.1", port, NULL, retry, RECORD))
            : await_ok(START(pier_connect_retry(loop, "127.0.0.1", port, NULL, retry, RECORD)));
    CLOSE(pier_close, result->stream);
}

static void expect_frame(pier_stream *stream, const pier_framing *framing, size_t size)
{
    const pier_result *frame = DO(pier_read_frame(stream, framing, RECORD));
    assert_int_equal(frame->bytes, size);
    assert_pattern(frame->data, size, 0);
}

static void frames_arrive_whole(void)
{
    pair ends;
    DO(pier_local_pair(loop, &ends.client, &ends.server));
    const pier_framing *counted = PIER_FRAMING(PIER_FRAME_VARINT);
    const pier_framing *ended = PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "-- end --");
    START(pier_write_frame(ends.client, counted, payload(), 2000, RECORD));
    START(pier_write_frame_copy(ends.client, counted, payload(), 5, RECORD));
    DO_ONCE(pier_write(ends.client, payload(), 3000, RECORD));
    expect_frame(ends.server, counted, 2000);
    expect_frame(ends.server, counted, 5);
    DO_ONCE(pier_write_frame(ends.client, ended, payload() + 3000, 3000, RECORD));
    expect_frame(ends.server, ended, 6000);
}

static void a_layer_carries_a_conversation(void)
{
    pair ends;
    DO(pier_local_pair(loop, &ends.client, &ends.server));
    pier_op client = START(wrap_in_blocks(ends.client));
    pier_op server = START(wrap_in_blocks(ends.server));
    ends.client = FINISH(client)->stream;
    ends.server = FINISH(server)->stream;
    exchange_through_layers(ends);
}

static void a_local_name_is_served(void)
{
    const char *name = scenario_path("socket");
    pier_listener *listener = DO(pier_local_listen(loop, name, NULL, RECORD))->listener;
    pier_stream *client = DO_ONCE(pier_local_connect(loop, name, NULL, RECORD))->stream;
    pier_stream *server = DO(pier_accept(listener, RECORD))->stream;
    pass_payload(client, server, 100);
    DO_ONCE(pier_shutdown(server, RECORD));
    DO_FOR(PIER_END, pier_recv(client, RECORD));
    CLOSE(pier_listener_close, listener);
}

static void a_pipe_is_read_to_its_end(void)
{
    pier_stream *reader;
    pier_stream *writer;
    DO(pier_pipe(loop, &reader, &writer));
    pass_payload(writer, reader, 100);
    CLOSE(pier_close, writer);
    DO_FOR(PIER_END, pier_recv(reader, RECORD));
}

static void need_descriptor_passing(void)
{
    SKIP_UNLESS(strcmp(pier_loop_backend(loop), "iocp") != 0, "Windows passes no descriptors");
}

/* Sends `native` over a local stream, and returns the duplicate that arrives. */
static pier_native pass_native(pier_native native)
{
    pair ends;
    DO(pier_local_pair(loop, &ends.client, &ends.server));
    DO_ONCE(pier_write_natives(ends.client, "x", 1, &native, 1, RECORD));
    const pier_result *received = DO(pier_recv_natives(ends.server, RECORD));
    assert_int_equal(received->count, 1);
    return received->natives[0];
}

static void descriptors_are_passed_and_adopted(void)
{
    pair ends;
    DO(pier_local_pair(loop, &ends.client, &ends.server));
    pier_native native = pass_native(pier_stream_native(ends.server));
    DO(pier_adopt_stream(loop, native, &ends.server));
    pass_payload(ends.client, ends.server, 100);

    pier_listener *listener = open_listener(&(uint16_t){0});
    native = pass_native(pier_listener_native(listener));
    DO(pier_adopt_listener(loop, native, &listener));

    pier_udp *udp;
    pier_addr addr;
    DO(pier_udp_open(loop, "127.0.0.1", 0, NULL, &udp));
    DO(pier_udp_local_addr(udp, &addr));
    DO(pier_udp_connect(udp, &addr));
    native = pass_native(pier_udp_native(udp));
    DO(pier_adopt_udp(loop, native, &udp));
    DO(pier_udp_peer_addr(udp, &addr));
    DO(pier_udp_connect(udp, &addr));
}

static void a_relay_passes_bytes_and_ends(void)
{
    pair front;
    pair back;
    DO(pier_local_pair(loop, &front.client, &front.server));
    DO(pier_memory_pair(loop, &back.client, &back.server));
    DO_ONCE(pier_write(front.client, payload(), 3000, RECORD));
    DO_ONCE(pier_shutdown(front.client, RECORD));
    DO_ONCE(pier_write(back.server, payload(), 100, RECORD));
    DO_ONCE(pier_shutdown(back.server, RECORD));
    const pier_relay_opts *opts = PIER_OPTS(pier_relay_opts, .idle = TEST_TIMEOUT);
    assert_int_equal(DO_ONCE(pier_relay(front.server, back.client, opts, RECORD))->bytes, 3000);
    receive_payload(back.server, 3000);
    receive_payload(front.client, 100);
    DO_FOR(PIER_END, pier_recv(front.client, RECORD));
}

static void a_stream_is_limited_and_watched(void)
{
    pair ends;
    pier_limiter *limiter;
    DO(pier_local_pair(loop, &ends.client, &ends.server));
    DO(pier_stream_set_rate(ends.client, PIER_WRITES, GIB));
    DO(pier_limiter_new(loop, GIB, NULL, &limiter));
    DO(pier_stream_set_limiter(ends.server, PIER_BOTH, limiter));
    pier_limiter_free(limiter);
    pass_payload(ends.client, ends.server, 100);
    DO(pier_idle(ends.client, PIER_BOTH, MS / 10, RECORD));
}

static void create_one_file(void)
{
    create_payload_file("file");
}

static void a_file_is_sent_directly(void)
{
    pair ends = open_connection();
    pier_file *file =
        DO(pier_file_open(loop, scenario_path("file"), PIER_FILE_READ, NULL, RECORD))->file;
    DO_ONCE(pier_send_file(ends.client, file, 0, PAYLOAD_SIZE, RECORD));
    receive_payload(ends.server, PAYLOAD_SIZE);
}

static void a_file_is_sent_through_buffers(void)
{
    pair ends;
    DO(pier_memory_pair(loop, &ends.client, &ends.server));
    pier_file *file =
        DO(pier_file_open(loop, scenario_path("file"), PIER_FILE_READ, NULL, RECORD))->file;
    DO_ONCE(pier_send_file(ends.client, file, 0, PAYLOAD_SIZE, RECORD));
    receive_payload(ends.server, PAYLOAD_SIZE);
}

const scenario stream_scenarios[] = {
    SCENARIO(a_tcp_connection_echoes_and_closes, NULL),
    SCENARIO(a_connection_is_made_by_name, NULL),
    SCENARIO(a_connection_is_retried, NULL),
    SCENARIO(frames_arrive_whole, NULL),
    SCENARIO(a_layer_carries_a_conversation, NULL),
    SCENARIO(a_local_name_is_served, NULL),
    SCENARIO(a_pipe_is_read_to_its_end, NULL),
    SCENARIO(descriptors_are_passed_and_adopted, need_descriptor_passing),
    SCENARIO(a_relay_passes_bytes_and_ends, NULL),
    SCENARIO(a_stream_is_limited_and_watched, NULL),
    SCENARIO(a_file_is_sent_directly, NULL, create_one_file, PIER_SEND_FILE_DIRECT),
    SCENARIO(a_file_is_sent_through_buffers, NULL, create_one_file, PIER_SEND_FILE_BUFFERED),
    {0},
};
