/* Servers on a listener that exists already: TCP, adopted and local. */
#include "foreign.h"

#include <stdatomic.h>

#define HOST "127.0.0.1"

typedef enum shape { ONE_LOOP, ACCEPTOR, EVERY_LOOP } shape;
#define IN_EACH_SHAPE(which)                                                                       \
    for (shape which = ONE_LOOP; which <= (os_spreads_connections ? EVERY_LOOP : ACCEPTOR); which++)

static pier_group *group;
static pier_server *server;
static atomic_size_t faults, cut_off;

static void on_echoed(void *stream, const pier_result *result)
{
    cut_off += result->status == PIER_CLOSED;
    pier_close(stream, NULL, NULL);
}

static void echo(void *user, pier_stream *stream)
{
    (void)user;
    uint32_t no_delay = 1;
    pier_tcp_get(stream, PIER_TCP_NO_DELAY, &no_delay);
    faults += !no_delay || (group && pier_stream_loop(stream) == loop) ||
              pier_relay(stream, stream, PIER_OPTS(pier_relay_opts, .flags = PIER_RELAY_ONE_WAY),
                         on_echoed, stream) < 0;
}

static void serve(pier_listener *listener, shape which)
{
    group = NULL;
    cut_off = 0;
    if (which != ONE_LOOP)
        assert_status(pier_group_open(loop, 2, &group), PIER_OK);
    const pier_server_opts *opts = PIER_OPTS(
        pier_server_opts, .group = group, .flags = which == EVERY_LOOP ? PIER_SERVE_EVERY_LOOP : 0);
    assert_status(pier_serve_listener(listener, opts, echo, NULL, &server), PIER_OK);
}

static pier_stream *check_echo(pier_op connect)
{
    pier_stream *client = await_ok(connect)->stream;
    send_text(client, "hello");
    expect_text(client, "hello");
    assert_int_equal(faults, 0);
    return client;
}

static void close_server(void)
{
    pier_op *closed = new_tag();
    assert_status(pier_server_close(server, record_tagged, closed), PIER_OK);
    await_ok(*closed);
}

static void check_tcp(pier_listener *listener, shape which)
{
    uint16_t port = port_of(listener);
    pier_op early = pier_connect(loop, HOST, port, NULL, RECORD);
    await_ok(early);
    serve(listener, which);
    pier_addr addr;
    assert_status(pier_server_addr(server, &addr), PIER_OK);
    assert_int_equal(addr.port, port);
    check_echo(early);
    pier_stream *client = check_echo(pier_connect(loop, HOST, port, NULL, RECORD));
    close_server();
    await_status(pier_recv(client, RECORD), PIER_RESET);
    await_status(pier_connect(loop, HOST, port, NULL, RECORD), PIER_REFUSED);
    replace_loop((pier_loop_opts){0});
}

TEST(a_tcp_listener_is_served_with_the_clients_that_wait)
{
    IN_EACH_SHAPE(which)
        check_tcp(listen_on(HOST, NULL), which);
}

TEST(an_adopted_listener_is_served_with_piers_options)
{
    NOT_SIMULATED("the simulator has no native handles");
    IN_EACH_SHAPE(which) {
        pier_native socket = give_away(foreign_listener());
        foreign_client(foreign_port(socket)); /* it arrives before pier sets any option */
        pier_listener *listener;
        assert_status(pier_adopt_listener(loop, socket, &listener), PIER_OK);
        check_tcp(listener, which);
    }
}

static pier_op dial_local(void)
{
    return pier_local_connect(loop, path_of("socket"), NULL, RECORD);
}

TEST(a_local_listener_is_served_and_its_name_ends_with_the_server)
{
    NOT_SIMULATED("the simulator has no local streams");
    IN_EACH_SHAPE(which) {
        serve(await_ok(pier_local_listen(loop, path_of("socket"), NULL, RECORD))->listener, which);
        assert_status(pier_server_addr(server, &(pier_addr){0}), PIER_INVALID);
        pier_stream *clients[6];
        for (size_t i = 0; i < COUNT_OF(clients); i++)
            clients[i] = check_echo(dial_local());
        close_server();
        RUN_UNTIL(cut_off == COUNT_OF(clients));
        for (size_t i = 0; i < COUNT_OF(clients); i++) {
            await_status(pier_recv(clients[i], RECORD), PIER_END);
            close_stream(clients[i]);
        }
        await_status(dial_local(), PIER_REFUSED);
        replace_loop((pier_loop_opts){0});
    }
}

TEST(a_local_server_shuts_down_when_its_clients_have_left)
{
    NOT_SIMULATED("the simulator has no local streams");
    serve(await_ok(pier_local_listen(loop, path_of("socket"), NULL, RECORD))->listener, ONE_LOOP);
    pier_stream *client = check_echo(dial_local());
    pier_op shutdown = pier_server_shutdown(server, RECORD);
    send_text(client, "more");
    expect_text(client, "more");
    assert_null(outcome_of(shutdown));
    close_stream(client);
    await_ok(shutdown);
}

TEST(a_connection_that_an_overdue_accept_left_is_served)
{
    IN_EACH_SHAPE(which) {
        pier_listener *listener = listen_on(HOST, NULL);
        pier_op early = pier_connect(loop, HOST, port_of(listener), NULL, RECORD);
        await_ok(early);
        await_status(pier_timeout(loop, pier_accept(listener, RECORD), -1), PIER_TIMED_OUT);
        serve(listener, which);
        check_echo(early);
        replace_loop((pier_loop_opts){0});
    }
}

TEST(the_server_takes_the_listener_from_its_scope)
{
    pier_scope *scope;
    pier_op *closed = new_tag();
    assert_status(pier_scope_open(loop, NULL, record_tagged, closed, &scope), PIER_OK);
    pier_listener *listener = pier_scope_own(scope, listen_on(HOST, NULL));
    uint16_t port = port_of(listener);
    serve(listener, ONE_LOOP);
    pier_scope_close(scope);
    await_ok(*closed);
    check_echo(pier_connect(loop, HOST, port, NULL, RECORD));
}

TEST(after_a_refusal_the_caller_still_has_the_listener)
{
    pier_listener *listener = listen_on(HOST, NULL);
    assert_status(pier_serve_listener(NULL, NULL, echo, NULL, &server), PIER_INVALID);
    assert_status(pier_serve_listener(listener, NULL, NULL, NULL, &server), PIER_INVALID);
    assert_status(pier_serve_listener(listener, NULL, echo, NULL, NULL), PIER_INVALID);
    const pier_server_opts *with_tcp =
        PIER_OPTS(pier_server_opts, .tcp = PIER_OPTS(pier_tcp_opts, .backlog = 1));
    assert_status(pier_serve_listener(listener, with_tcp, echo, NULL, &server), PIER_INVALID);
    fail_allocations_after(0);
    assert_status(pier_serve_listener(listener, NULL, echo, NULL, &server), PIER_NO_MEMORY);
    allow_allocations();
    pier_op accept = pier_accept(listener, RECORD);
    assert_status(pier_serve_listener(listener, NULL, echo, NULL, &server), PIER_BUSY);
    assert_null(server);
    await_ok(pier_connect(loop, HOST, port_of(listener), NULL, RECORD));
    await_ok(accept);
    pier_listener_close(listener, NULL, NULL);
    assert_status(pier_serve_listener(listener, NULL, echo, NULL, &server), PIER_CLOSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOREIGN_CASE(a_tcp_listener_is_served_with_the_clients_that_wait),
        FOREIGN_CASE(an_adopted_listener_is_served_with_piers_options),
        FOREIGN_CASE(a_local_listener_is_served_and_its_name_ends_with_the_server),
        FOREIGN_CASE(a_local_server_shuts_down_when_its_clients_have_left),
        FOREIGN_CASE(a_connection_that_an_overdue_accept_left_is_served),
        FOREIGN_CASE(the_server_takes_the_listener_from_its_scope),
        FOREIGN_CASE(after_a_refusal_the_caller_still_has_the_listener),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
