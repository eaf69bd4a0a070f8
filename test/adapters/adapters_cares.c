/* The adapter for c-ares. Each channel asks only the test's own servers. */
#define CARES_NO_DEPRECATED /* the replacements of ares_query() are not in c-ares 1.18 */
#include "cares_adapter.h"
#include "dns_server.h"
#include "ports.h"

enum { CLASS_IN = 1, TYPE_A = 1, SOON_MS = 50, NEVER_MS = 600000 };

static cares_adapter *dns; /* on_end frees it, so that a sanitizer finds any later use */
static pier_status end_status;

typedef struct lookup {
    int callbacks, status, timeouts, size;
    uint8_t last_byte;
    void (*then)(void);
} lookup;

static void on_end(cares_adapter *self, pier_status status)
{
    free(self);
    dns = NULL;
    end_status = status;
}

static void open_with(const dns_server *first, const dns_server *second, int timeout_ms, int flags)
{
    static char only_dns[] = "b";
    struct ares_options options = {
        .flags = flags | ARES_FLAG_NOSEARCH | ARES_FLAG_NOALIASES,
        .timeout = timeout_ms,
        .tries = second ? 10 : 2, /* enough for a slow machine to get an answer */
        .lookups = only_dns};
    dns = malloc(sizeof *dns);
    *dns = (cares_adapter){loop, on_end};
    int mask = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS;
    assert_int_equal(cares_adapter_open(dns, options, mask | ARES_OPT_NOROTATE), ARES_SUCCESS);

    struct ares_addr_port_node servers[2] = {{second ? &servers[1] : NULL}};
    for (size_t i = 0; i < (second ? 2 : 1); i++) {
        servers[i].family = AF_INET;
        memcpy(&servers[i].addr, (uint8_t[]){127, 0, 0, 1}, 4);
        servers[i].udp_port = (i ? second : first)->udp_port;
        servers[i].tcp_port = (i ? second : first)->tcp_port;
    }
    assert_int_equal(ares_set_servers_ports(cares_adapter_use(dns), servers), ARES_SUCCESS);
}

static dns_server *open_with_server(int timeout_ms, int flags)
{
    dns_server *server = start_dns_server();
    open_with(server, NULL, timeout_ms, flags);
    return server;
}

static void on_answer(void *user, int status, int timeouts, unsigned char *answer, int size)
{
    lookup *self = user;
    *self = (lookup){self->callbacks + 1,           status,    timeouts, size,
                     answer ? answer[size - 1] : 0, self->then};
    if (self->then)
        self->then();
}

static lookup *look_up(const char *name)
{
    lookup *self = scratch(sizeof *self);
    ares_query(cares_adapter_use(dns), name, CLASS_IN, TYPE_A, on_answer, self);
    return self;
}

static const lookup *expect(const lookup *self, int status)
{
    RUN_UNTIL(self->callbacks > 0);
    assert_string_equal(ares_strerror(self->status), ares_strerror(status));
    assert_int_equal(self->callbacks, 1);
    return self;
}

static void expect_end(pier_status status)
{
    RUN_UNTIL(!dns);
    assert_status(end_status, status);
}

TEST(only_pending_queries_keep_the_loop_running)
{
    open_with_server(NEVER_MS, ARES_FLAG_STAYOPEN);
    for (int round = 0; round < 2; round++) {
        const lookup *found = look_up("four");
        const lookup *missing = look_up("missing");
        assert_status(pier_loop_run(loop), PIER_OK);
        assert_true(found->callbacks && missing->callbacks);
        assert_int_equal(expect(found, ARES_SUCCESS)->last_byte, 4);
        expect(missing, ARES_ENOTFOUND);
    }
    assert_loop_sleeps();
    cares_adapter_close(dns);
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_null(dns);
    assert_status(end_status, PIER_OK);
}

TEST(concurrent_queries_each_get_their_own_answer)
{
    const lookup *lookups[60];
    char name[64] = "";
    open_with_server(NEVER_MS, 0);
    for (size_t i = 0; i < COUNT_OF(lookups); i++) {
        name[i] = 'a';
        lookups[i] = look_up(name);
    }
    for (size_t i = 0; i < COUNT_OF(lookups); i++)
        assert_int_equal(expect(lookups[i], ARES_SUCCESS)->last_byte, i + 1);
}

TEST(a_query_without_an_answer_is_sent_again_and_then_times_out)
{
    dns_server *server = open_with_server(SOON_MS, 0);
    server->drops = SIZE_MAX;
    assert_int_equal(expect(look_up("a"), ARES_ETIMEOUT)->timeouts, 2);
    RUN_UNTIL(server->udp_queries == 2);
}

TEST(a_query_on_a_socket_that_is_already_open_also_times_out)
{
    dns_server *server = open_with_server(SOON_MS, ARES_FLAG_STAYOPEN);
    look_up("a");
    assert_status(pier_loop_run(loop), PIER_OK);
    server->drops = SIZE_MAX;
    expect(look_up("b"), ARES_ETIMEOUT);
}

TEST(a_program_that_uses_the_channel_in_every_turn_does_not_delay_a_timeout)
{
    open_with_server(SOON_MS, 0)->drops = SIZE_MAX;
    const lookup *unanswered = look_up("a");
    RUN_UNTIL(cares_adapter_use(dns) && unanswered->callbacks > 0);
    expect(unanswered, ARES_ETIMEOUT);
}

TEST(a_server_that_is_silent_gives_way_to_the_next_server)
{
    dns_server *silent = start_dns_server();
    dns_server *second = start_dns_server();
    silent->drops = SIZE_MAX;
    open_with(silent, second, SOON_MS, 0);
    assert_true(expect(look_up("a"), ARES_SUCCESS)->timeouts > 0);
    RUN_UNTIL(silent->udp_queries > 0);
}

static void expect_a_refusal_to_give_way(int flags)
{
    dns_server refusing = {REFUSING_UDP_PORT, REFUSING_PORT};
    open_with(&refusing, start_dns_server(), NEVER_MS, flags);
    assert_int_equal(expect(look_up("a"), ARES_SUCCESS)->timeouts, 0);
}

TEST(a_server_that_refuses_a_connection_gives_way_without_a_timeout)
{
    expect_a_refusal_to_give_way(ARES_FLAG_USEVC);
}

TEST(a_server_that_refuses_a_datagram_gives_way_without_a_timeout)
{
    NOT_UNDER_WINE("Wine reports a refused datagram to neither select() nor recv()");
    expect_a_refusal_to_give_way(0);
}

TEST(truncated_answers_are_fetched_again_over_tcp)
{
    const lookup *lookups[10];
    dns_server *server = open_with_server(NEVER_MS, 0);
    server->records = 4000;
    for (size_t i = 0; i < COUNT_OF(lookups); i++)
        lookups[i] = look_up(&"abcdefghij"[i]);
    for (size_t i = 0; i < COUNT_OF(lookups); i++) {
        assert_true(expect(lookups[i], ARES_SUCCESS)->size > 64000);
        assert_int_equal(lookups[i]->last_byte, 10 - i);
    }
    assert_true(server->udp_queries == 10 && server->tcp_queries == 10);
}

TEST(a_server_that_resets_its_connection_gives_way_to_the_next_server)
{
    dns_server *first = start_dns_server();
    dns_server *second = start_dns_server();
    first->records = 2;
    first->resets_tcp = true;
    open_with(first, second, NEVER_MS, 0);
    expect(look_up("a"), ARES_SUCCESS);
    assert_true(first->udp_queries == 1 && first->tcp_queries == 1 && second->tcp_queries == 1);
}

TEST(a_cancelled_query_completes_and_leaves_the_channel_usable)
{
    dns_server *server = open_with_server(NEVER_MS, 0);
    server->drops = 1;
    const lookup *cancelled = look_up("a");
    RUN_UNTIL(server->udp_queries == 1);
    assert_loop_sleeps();
    ares_cancel(cares_adapter_use(dns));
    expect(cancelled, ARES_ECANCELLED);
    expect(look_up("b"), ARES_SUCCESS); /* its socket may have the number of the closed one */
    assert_status(pier_loop_run(loop), PIER_OK);
}

static const lookup *next_lookup;

static void look_up_another(void)
{
    next_lookup = look_up("other");
}

TEST(a_callback_may_start_the_next_query)
{
    open_with_server(NEVER_MS, 0);
    next_lookup = NULL;
    look_up("a")->then = look_up_another;
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_true(next_lookup && next_lookup->last_byte == 5);
}

static void close_channel(void)
{
    cares_adapter_close(dns);
}

TEST(the_callback_of_an_answer_or_of_a_timeout_may_close_the_channel)
{
    open_with_server(NEVER_MS, 0)->drops = 1;
    lookup *unanswered = look_up("a");
    unanswered->then = close_channel;
    look_up("b")->then = close_channel;
    expect_end(PIER_OK);
    expect(unanswered, ARES_EDESTRUCTION);

    open_with_server(SOON_MS, 0)->drops = SIZE_MAX;
    look_up("a")->then = close_channel;
    expect_end(PIER_OK);
}

TEST(freeing_the_loop_completes_the_queries_and_closes_the_sockets)
{
    dns_server *server = open_with_server(NEVER_MS, 0);
    server->records = 2;
    const lookup *over_tcp = look_up("a");
    RUN_UNTIL(server->udp_queries == 1);
    server->drops = SIZE_MAX;
    RUN_UNTIL(server->tcp_queries == 1);
    const lookup *over_udp = look_up("b");
    free_loop();
    assert_true(!dns && over_tcp->callbacks && over_udp->callbacks);
    assert_status(end_status, PIER_CLOSED);
    expect(over_tcp, ARES_EDESTRUCTION);
    expect(over_udp, ARES_EDESTRUCTION);
}

TEST(a_lack_of_memory_ends_the_channel_with_that_status)
{
    open_with_server(NEVER_MS, 0);
    fail_allocations_after(0);
    const lookup *pending = look_up("a");
    assert_true(allow_allocations());
    expect_end(PIER_NO_MEMORY);
    expect(pending, ARES_EDESTRUCTION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_pending_queries_keep_the_loop_running),
        CASE(concurrent_queries_each_get_their_own_answer),
        CASE(a_query_without_an_answer_is_sent_again_and_then_times_out),
        CASE(a_query_on_a_socket_that_is_already_open_also_times_out),
        CASE(a_program_that_uses_the_channel_in_every_turn_does_not_delay_a_timeout),
        CASE(a_server_that_is_silent_gives_way_to_the_next_server),
        CASE(a_server_that_refuses_a_connection_gives_way_without_a_timeout),
        CASE(a_server_that_refuses_a_datagram_gives_way_without_a_timeout),
        CASE(truncated_answers_are_fetched_again_over_tcp),
        CASE(a_server_that_resets_its_connection_gives_way_to_the_next_server),
        CASE(a_cancelled_query_completes_and_leaves_the_channel_usable),
        CASE(a_callback_may_start_the_next_query),
        CASE(the_callback_of_an_answer_or_of_a_timeout_may_close_the_channel),
        CASE(freeing_the_loop_completes_the_queries_and_closes_the_sockets),
        CASE(a_lack_of_memory_ends_the_channel_with_that_status),
    };
    if (ares_library_init(ARES_LIB_INIT_ALL) != ARES_SUCCESS)
        return EXIT_FAILURE;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
