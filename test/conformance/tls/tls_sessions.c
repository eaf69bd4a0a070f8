/* When a session is resumed. The rotation of ticket keys is tested on the simulator's clock. */
#include "certificates.h"

#include <openssl/ssl.h>

static pier_tls_info visit(pier_listener *listener, pier_tls *client, const char *host,
                           pier_tls *server)
{
    pair ends = check_exchange(await_pair(
        start_handshakes(connect_to(listener, "127.0.0.1", NULL), client, host, server)));
    assert_int_equal(info_of(ends.client).resumed, info_of(ends.server).resumed);
    return info_of(ends.server);
}

TEST(a_session_is_resumed_only_with_its_own_host_port_and_settings)
{
    pier_identity own = ISSUE("a", "DNS:a.test,DNS:b.test");
    pier_identity member = ISSUE("member", .is_leaf = true);
    const pier_tls_opts serving = {sizeof serving, AS(&own), .trust = member.certificate};
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    IN_EACH_VERSION(version) {
        pier_tls *server = new_server(serving);
        pier_tls *client = CLIENT(AS(&member), .trust = own.certificate, .flags = *version);
        assert_false(visit(listener, client, "a.test", server).resumed);
        for (int i = 0; i < 4; i++) {
            pier_tls_info again = visit(listener, client, "a.test", server);
            assert_true(again.resumed);
            assert_string_equal(again.peer, "CN=member");
        }
        assert_false(visit(listener, client, "b.test", server).resumed);
        assert_false(visit(listen_on("127.0.0.1", NULL), client, "a.test", server).resumed);
        await_status(
            start_handshakes(connect_to(listener, "127.0.0.1", NULL), client, "c.test", server)
                .client,
            PIER_WRONG_NAME);
        assert_status(pier_tls_update(server, &serving), PIER_OK);
        assert_false(visit(listener, client, "a.test", server).resumed);
        assert_true(visit(listener, client, "a.test", server).resumed);

        pier_tls *forgetful_server = SERVER(AS(&own), .flags = PIER_TLS_NO_RESUMPTION);
        pier_tls *forgetful = CLIENT(AS(&member), .trust = own.certificate,
                                     .flags = *version | PIER_TLS_NO_RESUMPTION);
        for (int i = 0; i < 2; i++) {
            assert_false(visit(listener, client, "b.test", forgetful_server).resumed);
            assert_false(visit(listener, forgetful, "a.test", server).resumed);
        }
    }
}

TEST(no_session_outlasts_a_certificate_of_the_peers)
{
    NOT_SIMULATED("OpenSSL reads the real date");
    time_t end = time(NULL) + 6;
    pier_identity root = ISSUE("root");
    pier_identity expiring = ISSUE("fading", .issuer = &root, .ends_at = end);
    const pier_identity all[] = {ISSUE("a", "DNS:a.test", .issuer = &root),
                                 ISSUE("a", "DNS:a.test", .issuer = &expiring)};
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    pier_tls *clients[4];
    pier_tls *servers[4];
    for (size_t i = 0; i < 4; i++) {
        clients[i] = CLIENT(AS(&all[i % 2]), .trust = root.certificate, .flags = versions[i / 2]);
        servers[i] = SERVER(AS(&all[1 - i % 2]), .trust = root.certificate);
        visit(listener, clients[i], "a.test", servers[i]);
        assert_true(visit(listener, clients[i], "a.test", servers[i]).resumed);
        assert_true(visit(listener, clients[i], "a.test", servers[i]).resumed);
    }
    RUN_UNTIL(time(NULL) > end);
    for (size_t i = 0; i < 4; i++) {
        handshakes both = start_handshakes(connect_to(listener, "127.0.0.1", NULL), clients[i],
                                           "a.test", servers[i]);
        await_status(i % 2 ? both.server : both.client, PIER_EXPIRED);
    }
}

TEST(a_session_that_is_offered_does_not_change_what_a_failure_is_called)
{
    static char other[] = "TLS_AES_128_CCM_SHA256";
    pier_identity own = ISSUE("a", "DNS:a.test");
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    pier_tls *client = CLIENT(.trust = own.certificate, .flags = PIER_TLS_ONLY_1_3);
    visit(listener, client, "a.test", SERVER(AS(&own)));
    pier_tls *server = SERVER(AS(&own), .configure = take_suite, .context = other);
    await_status(
        start_handshakes(connect_to(listener, "127.0.0.1", NULL), client, "a.test", server).client,
        PIER_NO_PROTOCOL);
}

/* The client keeps its sessions under "a.test", whatever name it sends. */
TEST(a_server_resumes_a_session_only_under_the_name_that_it_was_made_for)
{
    pier_identity own = ISSUE("a", "DNS:a.test,DNS:b.test,DNS:a.test.example");
    pier_tls *server = SERVER(AS(&own));
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    const char *const names[] = {"a.test", "b.test", "a.test.example", "a.test", NULL, "a.test"};
    IN_EACH_VERSION(version) {
        pier_tls *client =
            CLIENT(.trust = own.certificate, .flags = *version, .configure = send_other_name);
        for (size_t i = 0; i < 3 * COUNT_OF(names); i++) {
            other_name = names[i / 3];
            pier_tls_info seen = visit(listener, client, "a.test", server);
            assert_int_equal(seen.resumed, i % 3 != 0);
            assert_string_equal(seen.server_name ? seen.server_name : "none",
                                other_name ? other_name : "none");
        }
    }
}

static pier_tls_info exchange_over(pair ends, pier_tls *client, pier_tls *server)
{
    return info_of(
        check_exchange(await_pair(start_handshakes(ends, client, "127.0.0.1", server))).client);
}

/* A stream in memory has no address, and a relay hides the port from the client. */
static pair relayed_to_tcp(void)
{
    pair front = memory_pair();
    pair back = connect_pair();
    pier_relay(front.server, back.client, NULL, NULL, NULL);
    return (pair){front.client, back.server};
}

TEST(a_session_without_a_name_is_resumed_only_where_it_would_get_the_same_certificate)
{
    const pier_identity all[] = {ISSUE("first", "DNS:a.test"), ISSUE("near", "IP:127.0.0.1")};
    pier_tls *server = SERVER(.identities = all, .identity_count = COUNT_OF(all));
    IN_EACH_VERSION(version) {
        pier_tls *client = CLIENT(.flags = *version | PIER_TLS_INSECURE);
        assert_string_equal(exchange_over(memory_pair(), client, server).peer, "CN=first");
        assert_string_equal(exchange_over(relayed_to_tcp(), client, server).peer, "CN=near");
        assert_true(exchange_over(relayed_to_tcp(), client, server).resumed);
    }
}

static pier_status set_ticket_keys(void *keys, void *native)
{
    return SSL_CTX_set_tlsext_ticket_keys(native, keys, 80) ? PIER_OK : PIER_INVALID;
}

TEST(servers_that_configure_gives_the_same_ticket_keys_resume_each_others_sessions)
{
    pier_identity own = ISSUE("a", "IP:127.0.0.1");
    const pier_tls_opts sharing = {AS(&own), .configure = set_ticket_keys,
                                   .context = patterned(80)};
    IN_EACH_VERSION(version) {
        pier_tls *client = CLIENT(.trust = own.certificate, .flags = *version);
        assert_false(exchange_over(memory_pair(), client, new_server(sharing)).resumed);
        assert_true(exchange_over(memory_pair(), client, new_server(sharing)).resumed);
        assert_false(exchange_over(memory_pair(), client, SERVER(AS(&own))).resumed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_session_is_resumed_only_with_its_own_host_port_and_settings),
        CASE(no_session_outlasts_a_certificate_of_the_peers),
        CASE(a_session_that_is_offered_does_not_change_what_a_failure_is_called),
        CASE(a_server_resumes_a_session_only_under_the_name_that_it_was_made_for),
        CASE(a_session_without_a_name_is_resumed_only_where_it_would_get_the_same_certificate),
        CASE(servers_that_configure_gives_the_same_ticket_keys_resume_each_others_sessions),
    };
    return cmocka_run_group_tests(tests, set_up_for_tls, NULL);
}
