/* The adapter for hiredis, against a real Redis server and against a server that never replies. */
#include "hiredis_adapter.h"
#include "ports.h"

typedef struct client {
    redisAsyncContext *context; /* NULL after hiredis has freed it */
    bool is_connected, has_failed;
    char error[128];
    size_t replies, missing_replies;
    long long integer, out_of_order;
    char text[64]; /* of the last reply, or of its last element */
    void (*after_reply)(struct client *self);
} client;

static void note_end(const redisAsyncContext *context, int status)
{
    client *self = context->data;
    self->context = NULL;
    self->has_failed = status != REDIS_OK;
    snprintf(self->error, sizeof self->error, "%s", context->c.errstr);
}

static void on_connect(const redisAsyncContext *context, int status)
{
    ((client *)context->data)->is_connected = status == REDIS_OK;
    if (status != REDIS_OK)
        note_end(context, status);
}

static client *attach(redisAsyncContext *context)
{
    client *self = scratch(sizeof *self);
    assert_status(hiredis_adapter_attach(context, loop), PIER_OK);
    self->context = context;
    context->data = self;
    redisAsyncSetConnectCallback(context, on_connect);
    redisAsyncSetDisconnectCallback(context, note_end);
    return self;
}

static client *connect_client(void)
{
    return attach(redisAsyncConnect(HOST, SERVER_PORT));
}

/* Connects to a server that is the test itself, and that does not read. */
static client *connect_to_mock(pier_stream **server)
{
    pier_listener *listener = listen_on(HOST, PIER_OPTS(pier_tcp_opts, .receive_buffer = 64 * KIB));
    client *self = attach(redisAsyncConnect(HOST, port_of(listener)));
    *server = await_ok(pier_accept(listener, RECORD))->stream;
    RUN_UNTIL(self->is_connected);
    return self;
}

static void on_reply(redisAsyncContext *context, void *untyped, void *pattern_size)
{
    client *self = context->data;
    const redisReply *reply = untyped;
    if (!reply) {
        self->missing_replies++;
        return;
    }
    if (reply->elements > 0)
        reply = reply->element[reply->elements - 1];
    if (pattern_size) {
        assert_int_equal(reply->len, *(size_t *)pattern_size);
        assert_pattern(reply->str, reply->len, 0);
    }
    self->replies++;
    self->out_of_order += reply->integer != self->integer + 1;
    self->integer = reply->integer;
    snprintf(self->text, sizeof self->text, "%.*s", (int)reply->len, reply->str ? reply->str : "");
    if (self->after_reply)
        self->after_reply(self);
}

#define SEND(self, ...)                                                                            \
    assert_int_equal(redisAsyncCommand((self)->context, on_reply, NULL, __VA_ARGS__), REDIS_OK)

static void expect_reply(client *self, size_t count, const char *text)
{
    RUN_UNTIL(self->replies >= count || !self->context);
    assert_int_equal(self->replies, count);
    assert_string_equal(self->text, text);
}

static void expect_failure(client *self, size_t missing_replies)
{
    RUN_UNTIL(!self->context);
    assert_true(self->has_failed);
    assert_int_equal(self->missing_replies, missing_replies);
}

TEST(a_disconnect_waits_for_the_replies_and_then_lets_the_loop_end)
{
    client *self = connect_client();
    SEND(self, "SET greeting %s", "two words");
    SEND(self, "GET greeting");
    redisAsyncDisconnect(self->context);
    assert_status(pier_loop_run(loop), PIER_OK);
    expect_reply(self, 2, "two words");
    assert_true(self->is_connected && !self->context && !self->has_failed);
}

TEST(an_idle_connection_lets_the_loop_sleep_and_stays_usable)
{
    client *self = connect_client();
    SEND(self, "PING");
    expect_reply(self, 1, "PONG");
    assert_loop_sleeps();
    SEND(self, "ECHO again");
    expect_reply(self, 2, "again");
}

TEST(pipelined_commands_get_their_replies_in_order)
{
    client *self = connect_client();
    for (int i = 0; i < 10000; i++)
        SEND(self, "INCR counter");
    expect_reply(self, 10000, "");
    assert_int_equal(self->out_of_order, 0);
}

TEST(a_request_and_a_reply_that_fill_the_socket_arrive_whole)
{
    size_t size = STALLING_SIZE;
    client *self = connect_client();
    SEND(self, "SET large %b", patterned(size), size);
    redisAsyncCommand(self->context, on_reply, &size, "GET large");
    SEND(self, "ECHO after");
    expect_reply(self, 3, "after");
}

TEST(a_subscriber_receives_what_another_connection_publishes)
{
    client *subscriber = connect_client();
    client *publisher = connect_client();
    SEND(subscriber, "SUBSCRIBE news");
    expect_reply(subscriber, 1, "");
    for (size_t i = 0; i < 3; i++) {
        const char *message = (const char *[]){"one", "two", "three"}[i];
        SEND(publisher, "PUBLISH news %s", message);
        expect_reply(subscriber, 2 + i, message);
    }
}

TEST(a_refused_connection_fails_its_commands)
{
    client *self = attach(redisAsyncConnect(HOST, REFUSING_PORT));
    SEND(self, "PING");
    expect_failure(self, 1);
    assert_false(self->is_connected);
}

TEST(a_connection_that_the_server_ends_fails_its_commands)
{
    client *victim = connect_client();
    SEND(victim, "CLIENT ID");
    expect_reply(victim, 1, "");
    client *killer = connect_client();
    SEND(victim, "BLPOP nothing 0");
    SEND(killer, "CLIENT KILL ID %lld", victim->integer);
    expect_failure(victim, 1);
}

TEST(a_reset_fails_a_request_that_has_filled_the_socket)
{
    pier_stream *server;
    client *self = connect_to_mock(&server);
    SEND(self, "SET large %b", patterned(STALLING_SIZE), STALLING_SIZE);
    await_ok(pier_recv(server, RECORD));
    reset_stream(server);
    expect_failure(self, 1);
}

TEST(a_malformed_reply_fails_the_connection)
{
    pier_stream *server;
    client *self = connect_to_mock(&server);
    SEND(self, "PING");
    send_text(server, "?what\r\n");
    expect_failure(self, 1);
}

static void free_context(client *self)
{
    redisAsyncFree(self->context);
}

TEST(a_callback_may_free_its_context_while_more_replies_are_pending)
{
    client *self = connect_client();
    self->after_reply = free_context;
    for (int i = 0; i < 3; i++)
        SEND(self, "PING");
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_true(!self->context && self->replies == 1 && self->missing_replies == 2);
}

TEST(a_new_context_may_reuse_the_socket_number_of_one_that_was_just_freed)
{
    for (int i = 0; i < 20; i++) {
        client *self = connect_client();
        SEND(self, "PING");
        if (i % 2)
            expect_reply(self, 1, "PONG");
        free_context(self);
        assert_int_equal(self->replies + self->missing_replies, 1);
    }
    assert_status(pier_loop_run(loop), PIER_OK);
}

static void free_the_loop(client *self)
{
    (void)self;
    pier_loop_free(loop);
}

TEST(freeing_the_loop_from_a_callback_fails_the_commands_of_every_context)
{
    client *self = connect_client();
    self->after_reply = free_the_loop;
    SEND(self, "PING");
    SEND(self, "BLPOP nothing 0");
    pier_loop_run(loop);
    loop = NULL;
    assert_true(!self->context && self->has_failed && self->missing_replies == 1);
    assert_string_equal(self->error, pier_status_message(PIER_CLOSED));
}

TEST(freeing_the_loop_reports_the_end_of_a_context_that_is_still_connecting)
{
    client *self = connect_client();
    SEND(self, "PING");
    free_loop();
    assert_true(!self->context && self->has_failed && self->missing_replies == 1);
}

TEST(a_context_that_is_refused_is_unchanged)
{
    redisAsyncContext *context = redisAsyncConnect(HOST, SERVER_PORT);
    assert_status(hiredis_adapter_attach(NULL, loop), PIER_INVALID);
    assert_status(hiredis_adapter_attach(context, NULL), PIER_INVALID);
    pier_status status = PIER_NO_MEMORY;
    for (size_t successes = 0; status == PIER_NO_MEMORY; successes++) {
        assert_null(context->ev.data);
        fail_allocations_after(successes);
        status = hiredis_adapter_attach(context, loop);
        allow_allocations();
    }
    assert_status(status, PIER_OK);
    assert_status(hiredis_adapter_attach(context, loop), PIER_INVALID);
}

#if HIREDIS_MAJOR >= 1
/* Sets a timeout of 20 ms, and starts it as hiredis does after each read or write. */
static void set_timeout(client *self)
{
    struct timeval timeout = {0, 20000};
    assert_int_equal(redisAsyncSetTimeout(self->context, timeout), REDIS_OK);
    self->context->ev.scheduleTimer(self->context->ev.data, timeout);
}

TEST(a_command_times_out_and_an_idle_connection_does_not)
{
    pier_stream *server;
    client *self = connect_to_mock(&server);
    set_timeout(self);
    assert_loop_sleeps();
    assert_non_null(self->context);
    pier_time start = pier_now(loop);
    SEND(self, "PING");
    expect_failure(self, 1);
    assert_string_equal(self->error, "Timeout");
    assert_true(pier_now(loop) - start >= 20 * MS);
}

static void outlast_the_timeout(client *self)
{
    set_timeout(self);
    os_sleep(30 * MS);
}

TEST(a_reply_that_arrived_during_a_slow_callback_does_not_time_out)
{
    /* hiredis reads 16 KiB at a time, so the end of the second reply waits in the socket. */
    char *replies = scratch(21 * KIB);
    snprintf(replies, 21 * KIB, "+first\r\n+%020000d\r\n", 0);
    pier_stream *server;
    client *self = connect_to_mock(&server);
    self->after_reply = outlast_the_timeout;
    SEND(self, "PING");
    SEND(self, "PING");
    await_ok(pier_recv(server, RECORD));
    send_text(server, replies);
    RUN_UNTIL(self->replies == 2 || !self->context);
    assert_int_equal(self->replies, 2);
}

TEST(a_context_that_hiredis_keeps_after_a_failure_no_longer_uses_the_adapter)
{
    redisOptions options = {.options = REDIS_OPT_NOAUTOFREE};
    REDIS_OPTIONS_SET_TCP(&options, HOST, SERVER_PORT);
    redisAsyncContext *context = redisAsyncConnectWithOptions(&options);
    client *self = attach(context);
    SEND(self, "QUIT");
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_true(context->err && !context->ev.data && !context->ev.addWrite);
    redisAsyncFree(context);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_disconnect_waits_for_the_replies_and_then_lets_the_loop_end),
        CASE(an_idle_connection_lets_the_loop_sleep_and_stays_usable),
        CASE(pipelined_commands_get_their_replies_in_order),
        CASE(a_request_and_a_reply_that_fill_the_socket_arrive_whole),
        CASE(a_subscriber_receives_what_another_connection_publishes),
        CASE(a_refused_connection_fails_its_commands),
        CASE(a_connection_that_the_server_ends_fails_its_commands),
        CASE(a_reset_fails_a_request_that_has_filled_the_socket),
        CASE(a_malformed_reply_fails_the_connection),
        CASE(a_callback_may_free_its_context_while_more_replies_are_pending),
        CASE(a_new_context_may_reuse_the_socket_number_of_one_that_was_just_freed),
        CASE(freeing_the_loop_from_a_callback_fails_the_commands_of_every_context),
        CASE(freeing_the_loop_reports_the_end_of_a_context_that_is_still_connecting),
        CASE(a_context_that_is_refused_is_unchanged),
#if HIREDIS_MAJOR >= 1
        CASE(a_command_times_out_and_an_idle_connection_does_not),
        CASE(a_reply_that_arrived_during_a_slow_callback_does_not_time_out),
        CASE(a_context_that_hiredis_keeps_after_a_failure_no_longer_uses_the_adapter),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
