/* The adapter for llhttp, with the test as the peer of a TCP connection. */
#include "fixture.h"
#include "llhttp_adapter.h"

#define GET "GET /a HTTP/1.1\r\n\r\n"
#define POST "POST /b HTTP/1.1\r\nContent-Length: 3\r\n\r\nxyz"
#define CHUNKED                                                                                    \
    "PUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nde\r\n3;x=y\r\nfgh\r\n0\r\n"        \
    "Trailer: t\r\n\r\n"
#define UNTIL_THE_END "HTTP/1.1 200 OK\r\n\r\nbody"

static struct reading {
    llhttp_adapter *adapter;
    pier_stream *peer;
    /* URLs and bodies. A message ends with ";" if the connection is kept alive, or else ".". */
    char *log;
    size_t logged;
    int after_headers, after_message; /* what those callbacks return */
    bool closes_after_message;
    pier_status status;
    char unparsed[64];
    size_t reads;
} t;

static int on_text(llhttp_t *parser, const char *text, size_t size)
{
    (void)parser;
    memcpy(t.log + t.logged, text, size);
    t.logged += size;
    return 0;
}

static int on_headers(llhttp_t *parser)
{
    (void)parser;
    return t.after_headers;
}

static int on_message(llhttp_t *parser)
{
    on_text(parser, llhttp_should_keep_alive(parser) ? ";" : ".", 1);
    if (t.closes_after_message)
        pier_close(t.adapter->stream, NULL, NULL);
    return t.after_message;
}

static void free_adapter(void *unused)
{
    (void)unused;
    if (t.adapter)
        llhttp_adapter_release(t.adapter);
    free(t.adapter);
    t.adapter = NULL;
}

static void start(llhttp_type_t type)
{
    static const llhttp_settings_t settings = {.on_url = on_text,
                                               .on_body = on_text,
                                               .on_headers_complete = on_headers,
                                               .on_message_complete = on_message};
    free_adapter(NULL);
    pair ends = connect_pair();
    t = (struct reading){calloc(1, sizeof *t.adapter), ends.client, scratch(STALLING_SIZE + KIB)};
    t.adapter->stream = ends.server;
    llhttp_init(&t.adapter->parser, type, &settings);
    at_end_of_test(free_adapter, NULL);
}

static void on_read(void *frees, const pier_result *result)
{
    t.status = result->status;
    t.reads++;
    snprintf(t.unparsed, sizeof t.unparsed, "%.*s", (int)result->bytes,
             result->data ? (const char *)result->data : "");
    if (frees)
        free_adapter(NULL);
}

static pier_status await_read(pier_op read)
{
    size_t before = t.reads;
    assert_true(read > 0);
    RUN_UNTIL(t.reads > before);
    return t.status;
}

static pier_op start_read(void)
{
    return llhttp_adapter_read(t.adapter, on_read, NULL);
}

static void expect_log(const char *log)
{
    while (t.logged < strlen(log))
        assert_status(await_read(start_read()), PIER_OK);
    assert_string_equal(t.log, log);
}

static void expect_end(pier_status status, const char *log)
{
    while (await_read(start_read()) == PIER_OK)
        continue;
    assert_status(t.status, status);
    assert_string_equal(t.log, log);
}

static void send_and_end(const char *text)
{
    send_text(t.peer, text);
    await_ok(pier_shutdown(t.peer, RECORD));
}

TEST(pipelined_and_chunked_requests_are_parsed_in_order)
{
    start(HTTP_REQUEST);
    send_and_end(GET POST CHUNKED GET);
    expect_end(PIER_END, "/a;/bxyz;/cdefgh;/a;");
}

TEST(requests_that_arrive_a_byte_at_a_time_are_the_same)
{
    start(HTTP_REQUEST);
    for (const char *next = GET POST CHUNKED; *next; next++) {
        await_ok(pier_write(t.peer, next, 1, RECORD));
        assert_status(await_read(start_read()), PIER_OK);
    }
    assert_string_equal(t.log, "/a;/bxyz;/cdefgh;");
}

TEST(a_connection_is_kept_alive_until_a_request_says_otherwise)
{
    start(HTTP_REQUEST);
    send_text(t.peer, GET);
    expect_log("/a;");
    send_text(t.adapter->stream, "reply");
    expect_text(t.peer, "reply");
    send_text(t.peer, "GET /z HTTP/1.1\r\nConnection: close\r\n\r\n");
    expect_log("/a;/z.");
}

TEST(a_body_that_fills_the_socket_arrives_whole)
{
    start(HTTP_RESPONSE);
    send_text(t.peer, "HTTP/1.1 200 OK\r\nContent-Length: 8388608\r\n\r\n");
    pier_op write = pier_write(t.peer, patterned(STALLING_SIZE), STALLING_SIZE, RECORD);
    while (t.logged <= STALLING_SIZE)
        assert_status(await_read(start_read()), PIER_OK);
    await_ok(write);
    assert_pattern(t.log, STALLING_SIZE, 0);
    assert_string_equal(t.log + STALLING_SIZE, ";");
}

TEST(the_end_of_the_stream_completes_a_body_without_a_length_once)
{
    for (int pauses = 0; pauses < 2; pauses++) {
        start(HTTP_RESPONSE);
        t.after_message = pauses ? HPE_PAUSED : 0;
        send_and_end(UNTIL_THE_END);
        expect_end(PIER_END, "body.");
        expect_end(PIER_END, "body.");
    }
}

TEST(a_reset_does_not_complete_a_body_without_a_length)
{
    start(HTTP_RESPONSE);
    send_text(t.peer, UNTIL_THE_END);
    expect_log("body");
    reset_stream(t.peer);
    expect_end(PIER_RESET, "body");
}

TEST(a_stream_that_ends_inside_a_message_is_truncated)
{
    const char *cases[][2] = {{"GET /a HT", "/a"},
                              {"POST /b HTTP/1.1\r\nContent-Length: 3\r\n\r\nxy", "/bxy"},
                              {"PUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", "/c"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start(HTTP_REQUEST);
        send_and_end(cases[i][0]);
        expect_end(PIER_TRUNCATED, cases[i][1]);
        expect_end(PIER_TRUNCATED, cases[i][1]);
    }
}

TEST(malformed_input_fails_after_the_messages_before_it_and_stays_failed)
{
    const char *inputs[] = {GET "GET /b HTTP/1.1\r\nContent-Length: x\r\n\r\n",
                            GET "PUT /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
                            GET "GET /b HTTQ/1.1\r\n\r\n"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        start(HTTP_REQUEST);
        send_and_end(inputs[i]);
        expect_end(PIER_BAD_FRAME, "/a;/b");
        assert_non_null(llhttp_get_error_reason(&t.adapter->parser));
        expect_end(PIER_BAD_FRAME, "/a;/b");
    }
}

TEST(a_pause_holds_back_the_next_pipelined_request)
{
    start(HTTP_REQUEST);
    t.after_message = HPE_PAUSED;
    send_and_end(GET POST GET);
    expect_log("/a;");
    assert_string_equal(t.unparsed, POST GET);
    expect_log("/a;/bxyz;");
    assert_string_equal(t.unparsed, GET);
    expect_end(PIER_END, "/a;/bxyz;/a;");
}

TEST(a_paused_parser_resumes_without_further_input)
{
    start(HTTP_REQUEST);
    t.after_headers = HPE_PAUSED;
    send_text(t.peer, GET);
    expect_log("/a");
    expect_log("/a;");
}

TEST(an_upgrade_hands_over_the_bytes_of_the_next_protocol)
{
    start(HTTP_REQUEST);
    send_text(t.peer, "GET /u HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\nfirst");
    expect_log("/u;");
    assert_int_equal(llhttp_get_errno(&t.adapter->parser), HPE_PAUSED_UPGRADE);
    assert_string_equal(t.unparsed, "first");
    send_text(t.peer, "second");
    expect_text(t.adapter->stream, "second");
}

TEST(a_read_that_times_out_or_is_cancelled_loses_nothing)
{
    start(HTTP_REQUEST);
    send_text(t.peer, "GET /a");
    expect_log("/a");
    assert_status(await_read(pier_timeout(loop, start_read(), MS)), PIER_TIMED_OUT);
    pier_op read = start_read();
    assert_status((pier_status)start_read(), PIER_BUSY);
    pier_cancel(loop, read);
    assert_status(await_read(read), PIER_CANCELLED);

    t.after_message = HPE_PAUSED;
    send_and_end("b HTTP/1.1\r\n\r\n" POST);
    expect_log("/ab;");
    pier_deadline(loop, read = start_read(), 0);
    await_read(read);
    expect_end(PIER_END, "/ab;/bxyz;");
}

TEST(the_callbacks_may_close_the_stream_and_free_the_adapter)
{
    start(HTTP_REQUEST);
    t.after_message = HPE_PAUSED;
    send_text(t.peer, GET POST GET);
    expect_log("/a;");
    t.closes_after_message = true;
    t.after_message = -1;
    assert_status(await_read(llhttp_adapter_read(t.adapter, on_read, &t)), PIER_BAD_FRAME);
    assert_string_equal(t.log, "/a;/bxyz;");
    await_status(pier_recv(t.peer, RECORD), PIER_END);
}

TEST(freeing_the_loop_completes_a_pending_read)
{
    start(HTTP_REQUEST);
    assert_true(start_read() > 0);
    free_loop();
    assert_int_equal(t.reads, 1);
    assert_status(t.status, PIER_CLOSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(pipelined_and_chunked_requests_are_parsed_in_order),
        CASE(requests_that_arrive_a_byte_at_a_time_are_the_same),
        CASE(a_connection_is_kept_alive_until_a_request_says_otherwise),
        CASE(a_body_that_fills_the_socket_arrives_whole),
        CASE(the_end_of_the_stream_completes_a_body_without_a_length_once),
        CASE(a_reset_does_not_complete_a_body_without_a_length),
        CASE(a_stream_that_ends_inside_a_message_is_truncated),
        CASE(malformed_input_fails_after_the_messages_before_it_and_stays_failed),
        CASE(a_pause_holds_back_the_next_pipelined_request),
        CASE(a_paused_parser_resumes_without_further_input),
        CASE(an_upgrade_hands_over_the_bytes_of_the_next_protocol),
        CASE(a_read_that_times_out_or_is_cancelled_loses_nothing),
        CASE(the_callbacks_may_close_the_stream_and_free_the_adapter),
        CASE(freeing_the_loop_completes_a_pending_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
