/* The adapter for libpq, against a real PostgreSQL server and against servers that misbehave. */
#include "libpq_adapter.h"
#include "ports.h"

typedef struct client client;
typedef struct owned_adapter {
    libpq_adapter adapter;
    client *owner;
} owned_adapter;

struct client {
    libpq_adapter *adapter; /* on_end frees it, so that a sanitizer finds any later use */
    bool is_connected;
    /* The first value or the SQLSTATE of each result, "sync", "!" and the payload of a
     * notification, and ";" for the end of a query. */
    char log[256];
    size_t queries, value_bytes;
    pier_status status;
    char message[512];
    void (*after_connect)(client *self);
    void (*after_result)(client *self);
};

static client *client_of(libpq_adapter *adapter)
{
    return ((owned_adapter *)adapter)->owner;
}

static void note(client *self, const char *text)
{
    size_t used = strlen(self->log);
    snprintf(self->log + used, sizeof self->log - used, "%.32s", text ? text : "error");
}

static void on_connect(libpq_adapter *adapter)
{
    client *self = client_of(adapter);
    self->is_connected = true;
    if (self->after_connect)
        self->after_connect(self);
}

static void on_result(libpq_adapter *adapter, PGresult *result)
{
    client *self = client_of(adapter);
    self->queries += !result;
    if (!result) {
        note(self, ";");
    } else if (PQntuples(result) > 0 && PQbinaryTuples(result)) {
        assert_pattern(PQgetvalue(result, 0, 0), (size_t)PQgetlength(result, 0, 0), 0);
        self->value_bytes += (size_t)PQgetlength(result, 0, 0);
    } else if (PQntuples(result) > 0) {
        note(self, PQgetvalue(result, 0, 0));
    } else if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        note(self, PQresultErrorField(result, PG_DIAG_SQLSTATE));
    } else if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
        note(self, "sync");
    }
    PQclear(result);
    if (self->after_result)
        self->after_result(self);
}

static void on_notify(libpq_adapter *adapter, const PGnotify *notification)
{
    note(client_of(adapter), "!");
    note(client_of(adapter), notification->extra);
}

static void on_end(libpq_adapter *adapter, pier_status status, const char *message)
{
    client *self = client_of(adapter);
    free(adapter);
    self->adapter = NULL;
    self->status = status;
    snprintf(self->message, sizeof self->message, "%s", message);
}

/* Starts to connect to each port in turn. `more` has further settings. */
static client *start_client(const uint16_t *ports, size_t count, const char *more)
{
    char hosts[64] = "";
    char numbers[64] = "";
    char settings[320];
    for (size_t i = 0; i < count; i++) {
        sprintf(hosts + strlen(hosts), ",%s", HOST);
        sprintf(numbers + strlen(numbers), ",%d", ports[i]);
    }
    snprintf(settings, sizeof settings,
             "hostaddr=%s port=%s user=pier dbname=postgres sslmode=disable gssencmode=disable %s",
             hosts + 1, numbers + 1, more);
    client *self = scratch(sizeof *self);
    owned_adapter *made = malloc(sizeof *made);
    *made = (owned_adapter){{loop, on_connect, on_result, on_notify, on_end}, self};
    self->adapter = &made->adapter;
    assert_status(libpq_adapter_open(self->adapter, PQconnectStart(settings)), PIER_OK);
    return self;
}

static client *start_with(const char *more)
{
    return start_client(&(uint16_t){SERVER_PORT}, 1, more);
}

static client *connected(client *self)
{
    RUN_UNTIL(self->is_connected || !self->adapter);
    assert_string_equal(self->message, "");
    assert_true(self->is_connected);
    return self;
}

static client *connect_client(void)
{
    return connected(start_with(""));
}

static PGconn *use(client *self)
{
    return libpq_adapter_use(self->adapter);
}

static void send_query(client *self, const char *query)
{
    assert_true(PQsendQuery(use(self), query));
}

static void expect_log(client *self, const char *log)
{
    RUN_UNTIL(strlen(self->log) >= strlen(log) || !self->adapter);
    assert_string_equal(self->log, log);
    self->log[0] = '\0';
}

static void ask(client *self, const char *query, const char *log)
{
    send_query(self, query);
    expect_log(self, log);
}

static void expect_end(client *self, pier_status status)
{
    RUN_UNTIL(!self->adapter);
    assert_status(self->status, status);
}

/* Starts a query that never ends by itself, and returns another connection once the query runs. */
static client *start_endless_query(client *self)
{
    char query[128];
    client *other = connect_client();
    snprintf(query, sizeof query,
             "SELECT count(*) FROM pg_stat_activity WHERE pid = %d AND wait_event = 'PgSleep'",
             PQbackendPID(use(self)));
    send_query(self, "SELECT pg_sleep(600)");
    for (bool is_running = false; !is_running; other->log[0] = '\0') {
        size_t before = other->queries;
        send_query(other, query);
        RUN_UNTIL(other->queries > before);
        is_running = other->log[0] == '1';
    }
    return other;
}

static void send_echo(client *self, const uint8_t *data, size_t size)
{
    assert_true(PQsendQueryParams(use(self), "SELECT $1::bytea", 1, NULL,
                                  (const char *[]){(const char *)data}, (int[]){(int)size},
                                  (int[]){1}, 1));
}

TEST(a_query_gives_its_results_and_then_null_and_an_error_leaves_the_connection_usable)
{
    client *self = connect_client();
    ask(self, "SELECT 'a'; SELECT 'b'", "ab;");
    ask(self, "SELECT 1/0", "22012;");
    assert_loop_sleeps();
    ask(self, "SELECT 'c'", "c;");
    libpq_adapter_close(self->adapter);
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_null(self->adapter);
    assert_status(self->status, PIER_OK);
}

static void send_next(client *self)
{
    if (self->queries < 3 && strlen(self->log) == 2 * self->queries) /* between two queries */
        send_query(self, "SELECT 'x'");
}

TEST(the_callbacks_may_send_the_next_query)
{
    client *self = start_with("");
    self->after_connect = self->after_result = send_next;
    expect_log(self, "x;x;x;");
}

TEST(a_program_that_uses_the_connection_in_every_turn_still_gets_its_result)
{
    client *self = connect_client();
    send_query(self, "SELECT 'a'");
    RUN_UNTIL(use(self) && self->queries == 1);
}

TEST(rows_can_arrive_one_at_a_time)
{
    client *self = connect_client();
    send_query(self, "SELECT generate_series(1, 5)");
    assert_true(PQsetSingleRowMode(use(self)));
    expect_log(self, "12345;");
}

TEST(a_request_and_a_reply_that_fill_the_socket_arrive_whole)
{
    client *self = connect_client();
    send_echo(self, patterned(STALLING_SIZE), STALLING_SIZE);
    expect_log(self, ";");
    assert_int_equal(self->value_bytes, STALLING_SIZE);
}

TEST(a_pipeline_gives_its_results_in_order_and_recovers_at_a_sync)
{
    client *self = connect_client();
    assert_true(PQenterPipelineMode(use(self)));
    const char *queries[] = {"SELECT 'a'", "SELECT 1/0", "SELECT 'skipped'",
                             NULL,         "SELECT 'b'", NULL};
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        assert_true(queries[i]
                        ? PQsendQueryParams(use(self), queries[i], 0, NULL, NULL, NULL, NULL, 0)
                        : PQpipelineSync(use(self)));
    expect_log(self, "a;22012;;syncb;sync");
}

TEST(a_pipeline_that_fills_the_socket_in_both_directions_does_not_deadlock)
{
    const uint8_t *data = patterned(128 * KIB);
    client *self = connect_client();
    assert_true(PQenterPipelineMode(use(self)));
    for (int i = 0; i < 100; i++)
        send_echo(self, data, 128 * KIB);
    assert_true(PQpipelineSync(use(self)));
    RUN_UNTIL(strstr(self->log, "sync") || !self->adapter);
    assert_int_equal(self->queries, 100);
    assert_int_equal(self->value_bytes, 100 * (128 * KIB));
}

TEST(a_listener_gets_notifications_while_it_is_idle_and_with_a_result)
{
    client *listener = connect_client();
    ask(listener, "LISTEN news", ";");
    ask(connect_client(), "NOTIFY news, 'one'; NOTIFY news, 'two'", ";");
    expect_log(listener, "!one!two");
    send_query(listener, "NOTIFY news, 'own'");
    RUN_UNTIL(strstr(listener->log, "!own") && listener->queries == 2);
}

TEST(a_cancelled_query_fails_and_leaves_the_connection_usable)
{
    client *self = start_with("");
    assert_status((pier_status)libpq_adapter_cancel(self->adapter, RECORD), PIER_INVALID);
    start_endless_query(connected(self));
    await_ok(libpq_adapter_cancel(self->adapter, RECORD));
    expect_log(self, "57014;");
    ask(self, "SELECT 'a'", "a;");
}

TEST(a_connection_that_the_server_ends_fails_its_query_and_then_ends)
{
    char query[64];
    client *self = connect_client();
    snprintf(query, sizeof query, "SELECT pg_terminate_backend(%d)", PQbackendPID(use(self)));
    ask(start_endless_query(self), query, "t;");
    expect_end(self, PIER_RESET);
    assert_int_equal(self->queries, 1);
    assert_string_not_equal(self->log, ";");
}

TEST(an_idle_connection_that_the_server_ends_is_noticed)
{
    client *self = connect_client();
    send_query(self, "SET idle_session_timeout = 1");
    expect_end(self, PIER_RESET);
    assert_string_not_equal(self->message, "");
}

/* Plays a server that replies to the client's first message, and then reads nothing. */
static pier_stream *greet(pier_listener *listener, const char *reply, size_t size)
{
    pier_stream *server = await_ok(pier_accept(listener, RECORD))->stream;
    await_ok(pier_recv(server, RECORD));
    assert_loop_sleeps();
    await_ok(pier_write(server, reply, size, RECORD));
    return server;
}

static const char welcome[] = "R\0\0\0\10\0\0\0\0Z\0\0\0\5I"; /* needs no password */

static client *connect_to_mock(pier_stream **server)
{
    pier_listener *listener = listen_on(HOST, PIER_OPTS(pier_tcp_opts, .receive_buffer = 64 * KIB));
    client *self = start_client(&(uint16_t){port_of(listener)}, 1, "");
    *server = greet(listener, welcome, sizeof welcome - 1);
    return connected(self);
}

TEST(a_reset_fails_a_request_that_has_filled_the_socket)
{
    pier_stream *server;
    client *self = connect_to_mock(&server);
    send_echo(self, patterned(STALLING_SIZE), STALLING_SIZE);
    await_ok(pier_recv(server, RECORD));
    reset_stream(server);
    expect_end(self, PIER_RESET);
    assert_string_equal(self->log, "error;");
}

TEST(a_connection_goes_on_to_the_next_host_with_a_new_socket)
{
    uint16_t ports[] = {REFUSING_PORT, REFUSING_PORT, SERVER_PORT};
    ask(connected(start_client(ports, COUNT_OF(ports), "")), "SELECT 'a'", "a;");

    /* Here libpq connects to the first host, rejects it, and comes back to it in a second pass. */
    client *self = start_client(ports + 1, 2, "target_session_attrs=prefer-standby");
    ask(connected(self), "SELECT 'b'", "b;");
}

TEST(a_socket_that_has_waited_for_input_is_replaced_by_one_with_the_same_number)
{
    static const char starting_up[] = "E\0\0\0\17C57P03\0Mx\0"; /* and the final zero */
    pier_listener *first = listen_on(HOST, NULL);
    pier_listener *second = listen_on(HOST, NULL);
    client *self = start_client((uint16_t[]){port_of(first), port_of(second)}, 2, "");
    greet(first, starting_up, sizeof starting_up);
    greet(second, welcome, sizeof welcome - 1);
    connected(self);
}

TEST(a_connection_that_cannot_be_made_ends_with_the_reason)
{
    client *clients[] = {start_client(&(uint16_t){REFUSING_PORT}, 1, ""),
                         start_with("password=wrong"), start_with("nonsense=1")};
    const char *reasons[] = {"failed", "password authentication failed", "nonsense"};
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        expect_end(clients[i], PIER_REFUSED);
        assert_false(clients[i]->is_connected);
        assert_non_null(strstr(clients[i]->message, reasons[i]));
    }
}

static void close_client(client *self)
{
    libpq_adapter_close(self->adapter);
}

TEST(a_connection_to_a_silent_server_lets_the_loop_sleep_and_can_be_closed)
{
    pier_listener *listener = listen_on(HOST, NULL);
    client *self = start_client(&(uint16_t){port_of(listener)}, 1, "");
    await_ok(pier_recv(await_ok(pier_accept(listener, RECORD))->stream, RECORD));
    assert_int_equal(PQstatus(use(self)), CONNECTION_AWAITING_RESPONSE);
    assert_loop_sleeps();
    close_client(self);
    expect_end(self, PIER_OK);
}

TEST(after_a_callback_closes_the_connection_only_the_end_is_reported)
{
    client *self = connect_client();
    self->after_result = close_client;
    send_query(self, "SELECT 'a'; SELECT 'b'");
    expect_end(self, PIER_OK);
    assert_string_equal(self->log, "a");

    self = start_with("");
    self->after_connect = close_client;
    expect_end(self, PIER_OK);
}

TEST(a_copy_ends_the_connection_as_unsupported)
{
    client *self = connect_client();
    send_query(self, "COPY (SELECT 1) TO STDOUT");
    expect_end(self, PIER_UNSUPPORTED);
}

TEST(freeing_the_loop_ends_connections_in_every_state)
{
    pier_stream *server;
    client *clients[] = {connect_client(), connect_client(), connect_to_mock(&server), NULL};
    send_query(clients[1], "SELECT pg_sleep(600)");
    pier_op cancel = libpq_adapter_cancel(clients[1]->adapter, RECORD);
    send_echo(clients[2], patterned(STALLING_SIZE), STALLING_SIZE);
    clients[3] = start_with("");
    free_loop();
    assert_non_null(outcome_of(cancel));
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        assert_null(clients[i]->adapter);
        assert_status(clients[i]->status, PIER_CLOSED);
    }
}

TEST(a_lack_of_memory_ends_the_connection_with_that_status)
{
    client *self = start_with("");
    fail_allocations_after(0);
    expect_end(self, PIER_NO_MEMORY);
    assert_true(allow_allocations());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_query_gives_its_results_and_then_null_and_an_error_leaves_the_connection_usable),
        CASE(the_callbacks_may_send_the_next_query),
        CASE(a_program_that_uses_the_connection_in_every_turn_still_gets_its_result),
        CASE(rows_can_arrive_one_at_a_time),
        CASE(a_request_and_a_reply_that_fill_the_socket_arrive_whole),
        CASE(a_pipeline_gives_its_results_in_order_and_recovers_at_a_sync),
        CASE(a_pipeline_that_fills_the_socket_in_both_directions_does_not_deadlock),
        CASE(a_listener_gets_notifications_while_it_is_idle_and_with_a_result),
        CASE(a_cancelled_query_fails_and_leaves_the_connection_usable),
        CASE(a_connection_that_the_server_ends_fails_its_query_and_then_ends),
        CASE(an_idle_connection_that_the_server_ends_is_noticed),
        CASE(a_reset_fails_a_request_that_has_filled_the_socket),
        CASE(a_connection_goes_on_to_the_next_host_with_a_new_socket),
        CASE(a_socket_that_has_waited_for_input_is_replaced_by_one_with_the_same_number),
        CASE(a_connection_that_cannot_be_made_ends_with_the_reason),
        CASE(a_connection_to_a_silent_server_lets_the_loop_sleep_and_can_be_closed),
        CASE(after_a_callback_closes_the_connection_only_the_end_is_reported),
        CASE(a_copy_ends_the_connection_as_unsupported),
        CASE(freeing_the_loop_ends_connections_in_every_state),
        CASE(a_lack_of_memory_ends_the_connection_with_that_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
