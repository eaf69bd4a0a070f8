/* TLS handshakes: which peers are accepted, and what the two sides negotiate. */
#include "certificates.h"

#include <openssl/ssl.h>

TEST(one_call_connects_by_name_or_address_and_checks_the_chain)
{
    pier_identity root = ISSUE("root");
    pier_identity middle = ISSUE("middle", .issuer = &root);
    pier_identity own = ISSUE("Zoë", "DNS:localhost,IP:127.0.0.1", .issuer = &middle);
    pier_tls *server = SERVER(AS(&own));
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    const char *const hosts[] = {"localhost", "127.0.0.1"};
    for (size_t i = 0; i < 4; i++) {
        pier_tls *client = CLIENT(.flags = versions[i / 2], .trust = root.certificate);
        pier_op connect =
            pier_tls_connect(loop, client, hosts[i % 2], port_of(listener), NULL, RECORD);
        pier_op accept =
            pier_tls_accept(await_ok(pier_accept(listener, RECORD))->stream, server, RECORD);
        pair ends = check_exchange((pair){await_ok(connect)->stream, await_ok(accept)->stream});

        pier_tls_info seen = info_of(ends.client);
        assert_string_equal(seen.version, i / 2 ? "TLSv1.3" : "TLSv1.2");
        assert_string_equal(seen.cipher, info_of(ends.server).cipher);
        assert_string_equal(seen.peer, "CN=Zoë");
        const unsigned char *encoded = seen.certificate.data;
        X509 *decoded = d2i_X509(NULL, &encoded, (long)seen.certificate.size);
        assert_non_null(decoded);
        X509_free(decoded);
        assert_true(!seen.protocol && !seen.resumed && !info_of(ends.server).peer);
        const char *asked = info_of(ends.server).server_name;
        assert_string_equal(asked ? asked : "none", i % 2 ? "none" : "localhost");
    }
}

static pier_status deny(void *context, pier_native socket, const pier_addr *addr)
{
    (void)context, (void)socket, (void)addr;
    return PIER_DENIED;
}

TEST(the_socket_hook_can_fail_a_tls_connect)
{
    pier_identity root = ISSUE("root");
    await_status(pier_tls_connect(loop, CLIENT(.trust = root.certificate), "127.0.0.1", 1,
                                  PIER_OPTS(pier_tcp_opts, .configure = deny), RECORD),
                 PIER_DENIED);
}

TEST(each_fault_of_a_certificate_has_its_status_and_no_stream_comes_of_it)
{
    pier_identity root = ISSUE("root");
    pier_identity impostor = ISSUE("root");
    pier_identity leaf = ISSUE("leaf", "DNS:leaf.test", .issuer = &root);
    pier_identity held = ISSUE("held", .issuer = &root, .constraints = "permitted;DNS:team.test");
    const struct {
        pier_identity own;
        const char *host;
        pier_status status;
    } cases[] = {
        {ISSUE("a", "DNS:other.test", .issuer = &root), "a.test", PIER_WRONG_NAME},
        {ISSUE("a.test", "DNS:other.test", .issuer = &root), "a.test", PIER_WRONG_NAME},
        {ISSUE("a.test", "email:a@a.test", .issuer = &root), "a.test", PIER_WRONG_NAME},
        {ISSUE("localhost", .is_leaf = true, .issuer = &held), "localhost", PIER_WRONG_NAME},
        {ISSUE("a", "DNS:*.a.test", .issuer = &root), "x.y.a.test", PIER_WRONG_NAME},
        {ISSUE("a", "DNS:w*.a.test", .issuer = &root), "www.a.test", PIER_WRONG_NAME},
        {ISSUE("a", "DNS:127.0.0.1,IP:127.0.0.2", .issuer = &root), "127.0.0.1", PIER_WRONG_NAME},
        {ISSUE("a", "DNS:a.test"), "a.test", PIER_UNTRUSTED},
        {ISSUE("a", "DNS:a.test", .issuer = &impostor), "a.test", PIER_UNTRUSTED},
        {ISSUE("a", "DNS:a.test", .issuer = &leaf), "a.test", PIER_UNTRUSTED},
        {ISSUE("a", "DNS:a.test", .issuer = &root, .begins_in_days = -20), "a.test", PIER_EXPIRED},
        {ISSUE("a", "DNS:a.test", .issuer = &root, .begins_in_days = 5), "a.test", PIER_EXPIRED},
    };
    IN_EACH_VERSION(version) {
        pier_tls *client = CLIENT(.flags = *version, .trust = root.certificate);
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            handshakes both =
                start_handshakes(connect_pair(), client, cases[i].host, SERVER(AS(&cases[i].own)));
            const pier_result *failed = await_status(both.client, cases[i].status);
            assert_true(!failed->stream && failed->os_error != 0);
            await_status(both.server, PIER_REJECTED);
            assert_int_equal(stats().handles, 0);
        }
    }
    pier_tls *insecure = CLIENT(.flags = PIER_TLS_INSECURE);
    check_exchange(handshake_ok(insecure, "b.test", SERVER(AS(&cases[10].own))));
    pier_identity common = ISSUE("a.test", .is_leaf = true, .issuer = &root);
    check_exchange(handshake_ok(CLIENT(.trust = root.certificate), "a.test", SERVER(AS(&common))));
}

TEST(names_match_however_people_write_them)
{
    pier_identity root = ISSUE("root");
    pier_identity middle = ISSUE("middle", .issuer = &root);
    pier_identity own =
        ISSUE("a", "DNS:a.test,DNS:*.b.test,DNS:xn--bcher-kva.test,IP:::1", .issuer = &middle);
    pier_tls *client = CLIENT(.trust = middle.certificate);
    pier_tls *server = SERVER(AS(&own));
    const char *const cases[][2] = {{"A.Test", "a.test"},     {"a.test.", "a.test"},
                                    {"x.b.test", "x.b.test"}, {"bücher.test", "xn--bcher-kva.test"},
                                    {"[::1]", "none"},        {"::1", "none"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *asked = info_of(handshake_ok(client, cases[i][0], server).server).server_name;
        assert_string_equal(asked ? asked : "none", cases[i][1]);
    }
    pier_stream *stream = connect_pair().client;
    const char *const no_names[] = {"", ".a.test", "*.b.test", "a test"};
    for (size_t i = 0; i < COUNT_OF(no_names); i++)
        assert_status(pier_tls_start(stream, client, no_names[i], RECORD), PIER_BAD_ADDRESS);
    assert_status(pier_tls_start(stream, client, NULL, RECORD), PIER_INVALID);
    assert_status(pier_tls_start(stream, server, "a.test", RECORD), PIER_INVALID);
    assert_status(pier_tls_accept(stream, client, RECORD), PIER_INVALID);
    assert_status(pier_tls_accept(NULL, server, RECORD), PIER_INVALID);
    assert_status(pier_tls_connect(loop, NULL, "localhost", 1, NULL, RECORD), PIER_INVALID);
    assert_status(pier_tls_get_info(stream, &(pier_tls_info){.size = 8}), PIER_INVALID);
    send_text(stream, "still the caller's");
}

TEST(a_server_shows_the_certificate_for_the_name_then_a_wildcard_then_its_first)
{
    const pier_identity all[] = {ISSUE("first", "DNS:first.test"),
                                 ISSUE("wild", "DNS:*.a.test"),
                                 ISSUE("exact", "DNS:b.test,DNS:WWW.a.test"),
                                 ISSUE("later", "DNS:www.a.test"),
                                 ISSUE("rsa", "DNS:b.test", .rsa_bits = 2048),
                                 ISSUE("common.test", .is_leaf = true)};
    const char *const cases[][2] = {{"www.a.test", "CN=exact"},       {"b.test", "CN=exact"},
                                    {"x.a.test", "CN=wild"},          {"x.y.a.test", "CN=first"},
                                    {"a.test", "CN=first"},           {"127.0.0.1", "CN=first"},
                                    {"common.test", "CN=common.test"}};
    pier_tls *server = SERVER(.identities = all, .identity_count = COUNT_OF(all));
    IN_EACH_VERSION(version) {
        pier_tls *client = CLIENT(.flags = *version | PIER_TLS_INSECURE);
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            assert_string_equal(info_of(handshake_ok(client, cases[i][0], server).client).peer,
                                cases[i][1]);
        client = CLIENT(.flags = *version | PIER_TLS_INSECURE, .configure = take_only_rsa);
        assert_string_equal(info_of(handshake_ok(client, "b.test", server).client).peer, "CN=rsa");
    }
}

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(the_server_chooses_the_protocol_by_its_own_order)
{
    pier_identity own = ISSUE("a", "DNS:a.test");
    pier_tls *server = SERVER(AS(&own), .protocols = LIST("h2", "a,b c"));
    pier_tls *client = CLIENT(.trust = own.certificate, .protocols = LIST("x", "a,b c", "h2"));
    pair ends = handshake_ok(client, "a.test", server);
    assert_string_equal(info_of(ends.client).protocol, "h2");
    assert_string_equal(info_of(ends.server).protocol, "h2");
    ends = handshake_ok(CLIENT(.trust = own.certificate, .protocols = LIST("a,b c")), "a.test",
                        server);
    assert_string_equal(info_of(ends.client).protocol, "a,b c");
    assert_null(
        info_of(handshake_ok(CLIENT(.trust = own.certificate), "a.test", server).server).protocol);
    assert_null(info_of(handshake_ok(client, "a.test", SERVER(AS(&own))).client).protocol);
}

static pier_status take_old_suite(void *name, void *native)
{
    return SSL_CTX_set_cipher_list(native, name) ? PIER_OK : PIER_INVALID;
}

static pier_status be_old(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_security_level(native, 0);
    SSL_CTX_set_cipher_list(native, "ALL");
    SSL_CTX_set_min_proto_version(native, TLS1_VERSION);
    SSL_CTX_set_max_proto_version(native, TLS1_1_VERSION);
    return PIER_OK;
}

static pier_status allow_weak_settings(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_security_level(native, 0);
    return PIER_OK;
}

TEST(no_shared_version_cipher_or_protocol_is_one_status_on_both_sides)
{
    static char aes[] = "TLS_AES_128_GCM_SHA256";
    static char chacha[] = "TLS_CHACHA20_POLY1305_SHA256";
    static char weak[] = "AES128-GCM-SHA256:ECDHE-RSA-AES128-SHA";
    pier_identity own = ISSUE("a", "DNS:a.test", .rsa_bits = 2048);
    const pier_pem trust = own.certificate;
    pier_tls *const cases[][2] = {
        {CLIENT(.trust = trust, .flags = PIER_TLS_ONLY_1_2),
         SERVER(AS(&own), .flags = PIER_TLS_ONLY_1_3)},
        {CLIENT(.trust = trust, .flags = PIER_TLS_ONLY_1_3),
         SERVER(AS(&own), .flags = PIER_TLS_ONLY_1_2)},
        {CLIENT(.trust = trust, .configure = be_old),
         SERVER(AS(&own), .configure = allow_weak_settings)},
        {CLIENT(.trust = trust, .configure = allow_weak_settings),
         SERVER(AS(&own), .configure = be_old)},
        {CLIENT(.trust = trust, .configure = take_suite, .context = aes),
         SERVER(AS(&own), .configure = take_suite, .context = chacha)},
        {CLIENT(.trust = trust, .flags = PIER_TLS_ONLY_1_2, .configure = take_old_suite,
                .context = weak),
         SERVER(AS(&own))},
        {CLIENT(.trust = trust, .protocols = LIST("h2")),
         SERVER(AS(&own), .protocols = LIST("h3"))},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        handshakes both = start_handshakes(connect_pair(), cases[i][0], "a.test", cases[i][1]);
        await_status(both.client, PIER_NO_PROTOCOL);
        await_status(both.server, PIER_NO_PROTOCOL);
    }
}

/* In TLS 1.3 the client's handshake is over before the server has looked at its certificate. */
static void expect_rejection(pier_op handshake, uint32_t version)
{
    await_status(version == PIER_TLS_ONLY_1_2 ? handshake
                                              : pier_recv(await_ok(handshake)->stream, RECORD),
                 PIER_REJECTED);
}

TEST(a_server_with_trust_of_its_own_lets_in_only_clients_that_it_trusts)
{
    pier_identity root = ISSUE("root");
    pier_identity middle = ISSUE("middle", .issuer = &root);
    pier_identity own = ISSUE("a", "DNS:a.test");
    pier_identity member = ISSUE("member", .is_leaf = true, .issuer = &middle);
    pier_identity stranger = ISSUE("stranger", .is_leaf = true);
    pier_identity former = ISSUE("former", .is_leaf = true, .issuer = &root, .begins_in_days = -20);
    pier_tls *strict = SERVER(AS(&own), .trust = root.certificate);
    pier_tls *open = SERVER(AS(&own), .trust = root.certificate, .flags = PIER_TLS_ANONYMOUS);
    IN_EACH_VERSION(version) {
        pier_tls *known = CLIENT(AS(&member), .trust = own.certificate, .flags = *version);
        pier_tls *nobody = CLIENT(.trust = own.certificate, .flags = *version);
        const struct {
            pier_tls *client, *server;
            pier_status status;
        } refusals[] = {{nobody, strict, PIER_NO_CERTIFICATE},
                        {CLIENT(AS(&stranger), .trust = own.certificate, .flags = *version), open,
                         PIER_UNTRUSTED},
                        {CLIENT(AS(&former), .trust = own.certificate, .flags = *version), strict,
                         PIER_EXPIRED}};
        for (size_t i = 0; i < COUNT_OF(refusals); i++) {
            handshakes both =
                start_handshakes(connect_pair(), refusals[i].client, "a.test", refusals[i].server);
            await_status(both.server, refusals[i].status);
            expect_rejection(both.client, *version);
        }
        assert_string_equal(info_of(handshake_ok(known, "a.test", strict).server).peer,
                            "CN=member");
        assert_null(info_of(handshake_ok(nobody, "a.test", open).server).peer);
        assert_null(info_of(handshake_ok(known, "a.test", SERVER(AS(&own))).server).peer);
    }
}

TEST(a_server_is_told_no_name_that_is_not_a_hosts)
{
    pier_identity own = ISSUE("a", "DNS:a.test");
    pier_tls *client = CLIENT(.trust = own.certificate, .configure = send_other_name);
    other_name = "../../etc";
    assert_null(info_of(handshake_ok(client, "a.test", SERVER(AS(&own))).server).server_name);
}

/* Starts one side's handshake, and returns the other end, which has no TLS. */
static pier_stream *face(bool is_server, pier_time timeout, pier_op *handshake)
{
    pier_identity own = ISSUE("a", "DNS:a.test");
    pair ends = connect_pair();
    *handshake =
        is_server
            ? pier_tls_accept(ends.server, SERVER(AS(&own), .timeout = timeout), RECORD)
            : pier_tls_start(ends.server, CLIENT(.trust = own.certificate, .timeout = timeout),
                             "a.test", RECORD);
    if (!is_server && timeout == 0)
        await_ok(pier_recv(ends.client, RECORD));
    return ends.client;
}

TEST(garbage_is_refused_at_once_and_silence_at_the_deadline_and_an_end_is_cut_short)
{
    /* The last item announces a hello message of 16 MiB. */
    const pier_bytes garbage[] = {{"GET / HTTP/1.1\r\n\r\n", 18},
                                  {"220 ready\r\n", 11},
                                  {patterned(MIB), MIB},
                                  {"\26\3\3\0\10\1\377\377\377\3\3\0\0", 13}};
    pier_op handshake;
    for (int is_server = 0; is_server < 2; is_server++) {
        for (size_t i = 0; i < COUNT_OF(garbage); i++) {
            pier_write(face(is_server, 0, &handshake), garbage[i].data, garbage[i].size, NULL,
                       NULL);
            await_status(handshake, PIER_BAD_TLS);
        }
        pier_stream *peer = face(is_server, 0, &handshake);
        send_text(peer, "\26\3\3");
        pier_shutdown(peer, NULL, NULL);
        await_status(handshake, PIER_TRUNCATED);

        pier_time start = os_clock();
        face(is_server, 30 * MS, &handshake);
        await_status(handshake, PIER_TIMED_OUT);
        assert_true(os_clock() - start >= 30 * MS);
        send_text(face(is_server, 0, &handshake), "\26\3\3");
        await_status(pier_timeout(loop, handshake, MS), PIER_TIMED_OUT);
    }
}

TEST(one_deadline_covers_a_connect_and_a_server_that_never_answers)
{
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    pier_tls *client = CLIENT(.flags = PIER_TLS_INSECURE, .timeout = 100 * MS);
    await_status(pier_tls_connect(loop, client, "localhost", port_of(listener), NULL, RECORD),
                 PIER_TIMED_OUT);
    pier_loop_run(loop);
    assert_int_equal(stats().handles, 1);
}

TEST(a_running_stream_is_upgraded_and_text_slipped_in_behind_the_command_is_never_read)
{
    pier_identity own = ISSUE("a", "DNS:a.test");
    pier_tls *client = CLIENT(.trust = own.certificate);
    pier_tls *server = SERVER(AS(&own));
    const pier_framing *line = PIER_FRAMING(PIER_FRAME_LINE);
    enum { HONEST, TO_SERVER, TO_CLIENT };
    for (int way = HONEST; way <= TO_CLIENT; way++) {
        pair ends = connect_pair();
        send_text(ends.client, way == TO_SERVER ? "STARTTLS\r\nslipped in\r\n" : "STARTTLS\r\n");
        await_ok(pier_read_frame(ends.server, line, RECORD));
        const char *reply = way == TO_CLIENT ? "220 go\r\nslipped in\r\n" : "220 go\r\n";
        pier_write(ends.server, reply, strlen(reply), NULL, NULL);
        pier_op accept = pier_tls_accept(ends.server, server, RECORD);
        assert_memory_equal(await_ok(pier_read_frame(ends.client, line, RECORD))->data, "220 go",
                            6);
        handshakes both = {pier_tls_start(ends.client, client, "a.test", RECORD), accept};
        if (way == HONEST)
            check_exchange(await_pair(both));
        else
            await_status(way == TO_SERVER ? both.server : both.client, PIER_BAD_TLS);
    }
}

TEST(a_port_can_look_at_the_first_bytes_before_it_chooses_tls)
{
    pier_identity own = ISSUE("a", "DNS:a.test");
    pair ends = connect_pair();
    pier_op start = pier_tls_start(ends.client, CLIENT(.trust = own.certificate), "a.test", RECORD);
    await_status(
        pier_read_frame(ends.server, PIER_FRAMING(PIER_FRAME_LENGTH, .limit = 100), RECORD),
        PIER_TOO_LARGE);
    check_exchange(
        await_pair((handshakes){start, pier_tls_accept(ends.server, SERVER(AS(&own)), RECORD)}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(one_call_connects_by_name_or_address_and_checks_the_chain),
        CASE(the_socket_hook_can_fail_a_tls_connect),
        CASE(each_fault_of_a_certificate_has_its_status_and_no_stream_comes_of_it),
        CASE(names_match_however_people_write_them),
        CASE(a_server_shows_the_certificate_for_the_name_then_a_wildcard_then_its_first),
        CASE(the_server_chooses_the_protocol_by_its_own_order),
        CASE(no_shared_version_cipher_or_protocol_is_one_status_on_both_sides),
        CASE(a_server_with_trust_of_its_own_lets_in_only_clients_that_it_trusts),
        CASE(a_server_is_told_no_name_that_is_not_a_hosts),
        CASE(garbage_is_refused_at_once_and_silence_at_the_deadline_and_an_end_is_cut_short),
        CASE(one_deadline_covers_a_connect_and_a_server_that_never_answers),
        CASE(a_running_stream_is_upgraded_and_text_slipped_in_behind_the_command_is_never_read),
        CASE(a_port_can_look_at_the_first_bytes_before_it_chooses_tls),
    };
    return cmocka_run_group_tests(tests, set_up_for_tls, NULL);
}
