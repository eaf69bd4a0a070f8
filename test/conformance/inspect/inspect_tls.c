/* Listing the operations and streams of TLS. */
#include "certificates.h"
#include "items.h"

TEST(a_handshake_and_its_stream_show_the_peer)
{
    pier_identity identity = ISSUE("server", "IP:127.0.0.1");
    pier_tls *server = SERVER(AS(&identity)), *client = CLIENT(.trust = identity.certificate);
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    const char *peer = loopback(port_of(listener));
    pier_op connect = pier_tls_connect(loop, client, "127.0.0.1", port_of(listener), NULL, RECORD);
    assert_string_equal(item_of(connect)->kind, "connect_wrap");
    assert_string_equal(item_of(connect)->subject, peer);
    pier_stream *accepted = await_ok(pier_accept(listener, RECORD))->stream;
    run_for(10 * MS);
    assert_string_equal(item_of(connect)->subject, peer);
    assert_string_equal(item_of(pier_tls_accept(accepted, server, RECORD))->kind, "wrap");
    assert_string_equal(item_of_handle(await_ok(connect)->stream)->subject, peer);

    pier_op start =
        pier_tls_start(connect_to(listener, "127.0.0.1", NULL).client, client, "127.0.0.1", RECORD);
    assert_string_equal(item_of(start)->kind, "wrap");
    assert_string_equal(item_of(start)->subject, peer);
}

TEST(a_certificate_that_is_refused_is_formatted_with_the_code_of_openssl)
{
    pier_identity identity = ISSUE("server", "IP:127.0.0.1"), other = ISSUE("other");
    handshakes both = start_handshakes(connect_pair(), CLIENT(.trust = other.certificate),
                                       "127.0.0.1", SERVER(AS(&identity)));
    char line[PIER_LINE_SIZE];
    pier_format_result(await_status(both.client, PIER_UNTRUSTED), line, sizeof line);
    assert_string_equal(line, "the peer's certificate is not trusted (certificate error 18)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_handshake_and_its_stream_show_the_peer),
        CASE(a_certificate_that_is_refused_is_formatted_with_the_code_of_openssl),
    };
    return cmocka_run_group_tests(tests, set_up_for_tls, NULL);
}
