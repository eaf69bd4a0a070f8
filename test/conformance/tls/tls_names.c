/* Which host names a certificate matches. The same rule applies when a client verifies a
 * certificate and when a server selects one. */
#include "certificates.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

typedef struct example {
    certificate_spec certificate;
    const char *host;
    bool matches;
} example;

#define NAMES(list)                                                                                \
    {                                                                                              \
        "site", list                                                                               \
    }
#define COMMON(...)                                                                                \
    {                                                                                              \
        __VA_ARGS__, .is_leaf = true                                                               \
    }

static const example examples[] = {
    {NAMES("DNS:a.test"), "A.Test.", true},
    {NAMES("DNS:A.TEST"), "a.test", true},
    {NAMES("DNS:a.test."), "a.test", true},
    {NAMES("DNS:a.test.."), "a.test"},
    {NAMES("DNS:a.test"), "www.a.test"},
    {NAMES("DNS:.a.test"), "www.a.test"},
    {NAMES("DNS:a"), "a", true},
    {NAMES("DNS:my_db"), "my_db", true},
    {NAMES("DNS:a-.test"), "a-.test", true},
    {NAMES("DNS:-a.test"), "a-.test"},
    {NAMES("DNS:no-such-host.invalid"), "a"},
    {NAMES("DNS:not a name,URI:https://b.test,DNS:a.test"), "a.test", true},
    {NAMES("URI:a.test"), "a.test"},
    {NAMES("DER:30:0a:82:08:61:2e:74:65:73:74:00:78"), "a.test"}, /* "a.test", a zero, and "x" */

    {NAMES("DNS:*.a.test"), "x.a.test", true},
    {NAMES("DNS:*.a.test"), "my_site.a.test", true},
    {NAMES("DNS:*.my_zone.test"), "x.my_zone.test", true},
    {NAMES("DNS:*.a-.test"), "x.a-.test", true},
    {NAMES("DNS:*.A.Test."), "X.a.test", true},
    {NAMES("DNS:*.a.test"), "a.test"},
    {NAMES("DNS:*.a.test"), "x.y.a.test"},
    {NAMES("DNS:*.test"), "a.test"},
    {NAMES("DNS:*.test."), "a.test."},
    {NAMES("DNS:*"), "localhost"},
    {NAMES("DNS:*.*.test"), "x.a.test"},
    {NAMES("DNS:x.*.test"), "x.a.test"},
    {NAMES("DNS:*x.a.test"), "xx.a.test"},

    {NAMES("DNS:XN--BCHER-KVA.test"), "bücher.test", true},
    {NAMES("DNS:*.a.test"), "bücher.a.test", true},
    {NAMES("DNS:*.xn--bcher-kva.test"), "www.bücher.test", true},
    {NAMES("DNS:bücher.test"), "bücher.test"},
    {NAMES("DNS:xn--bcher-kva.test"), "BU\u0308CHER。ｔｅｓｔ。", true},
    {NAMES("DNS:*.a.test"), "x。y.a.test"},
    {NAMES("DNS:strasse.test"), "Straße.test"},

    {NAMES("IP:127.0.0.1"), "127.0.0.1", true},
    {NAMES("IP:127.0.0.1"), "::ffff:127.0.0.1", true},
    {NAMES("IP:2001:db8::a"), "[2001:DB8:0::A]", true},
    {NAMES("IP:fe80::1"), "fe80::1%2", true},
    {NAMES("IP:fe80::1"), "fe80::1%eth0", true},
    {NAMES("IP:fe80::1"), "[fe80::1%25Wi-Fi]", true},
    {NAMES("IP:7f00:1::"), "127.0.0.1"},
    {NAMES("DNS:127.0.0.1"), "127.0.0.1"},
    {NAMES("DNS:127.0.0.1:0"), "127.0.0.1"},
    {NAMES("DNS:*.0.0.1"), "127.0.0.1"},

    {COMMON("A.Test."), "a.test", true},
    {COMMON("*.a.test"), "my_site.a.test", true},
    {COMMON("127.0.0.1"), "127.0.0.1", true},
    {COMMON("a.test", .is_subject_wide = true), "a.test", true},
    {COMMON("a.test", .earlier_subject = "b.test"), "a.test", true},
    {COMMON("a.test", .earlier_subject = "b.test"), "b.test"},
    {{"a.test", "IP:127.0.0.1"}, "a.test"},
    {{"a.test", "email:a@a.test"}, "a.test"},
    {{"127.0.0.1", "DNS:a.test"}, "127.0.0.1"},
};

static pier_status outcome_for(pier_tls *client, const char *host, const pier_identity *own)
{
    return await(start_handshakes(memory_pair(), client, host, SERVER(AS(own))).client)->status;
}

static void expect_statuses(const pier_identity *root, pier_tls *client)
{
    for (const example *each = examples; each < examples + COUNT_OF(examples); each++) {
        certificate_spec wanted = each->certificate;
        wanted.issuer = root;
        pier_identity own = issue(wanted);
        pier_status status = outcome_for(client, each->host, &own);
        if (status != (each->matches ? PIER_OK : PIER_WRONG_NAME))
            fail_msg("example %d, for %s: %s", (int)(each - examples), each->host,
                     pier_status_name(status));
    }
}

TEST(a_client_accepts_a_certificate_for_exactly_the_hosts_that_it_names)
{
    pier_identity root = ISSUE("root");
    expect_statuses(&root, CLIENT(.trust = root.certificate, .flags = PIER_TLS_NO_RESUMPTION));
}

TEST(the_rule_is_the_same_under_the_systems_trust)
{
    pier_identity root = ISSUE("pier test root");
    trust_in_system(&root, 0, true);
    expect_statuses(&root, CLIENT(.flags = PIER_TLS_NO_RESUMPTION));
    trust_in_system(&root, 0, false);
}

static const char *shown_to(pair ends, pier_tls *client, const char *host, pier_tls *server)
{
    return info_of(await_pair(start_handshakes(ends, client, host, server)).client).peer;
}

/* Some clients send an address as the server name, though they should not. */
TEST(a_server_chooses_a_certificate_for_exactly_the_hosts_that_a_client_accepts_it_for)
{
    pier_identity all[2] = {ISSUE("first", "DNS:first.test")};
    pier_tls *client =
        CLIENT(.flags = PIER_TLS_INSECURE | PIER_TLS_NO_RESUMPTION, .configure = send_other_name);
    for (const example *each = examples; each < examples + COUNT_OF(examples); each++) {
        all[1] = issue(each->certificate);
        other_name = each->host;
        const char *shown = shown_to(memory_pair(), client, "first.test",
                                     SERVER(.identities = all, .identity_count = 2));
        if (each->matches == (strcmp(shown, "CN=first") == 0))
            fail_msg("example %d, for %s: %s", (int)(each - examples), each->host, shown);
    }
}

TEST(without_a_server_name_a_server_chooses_by_the_address_that_was_connected_to)
{
    const pier_identity all[] = {ISSUE("first", "DNS:first.test"), ISSUE("far", "IP:192.0.2.1"),
                                 ISSUE("near", "IP:127.0.0.1"), ISSUE("named", "DNS:a.test")};
    pier_tls *server = SERVER(.identities = all, .identity_count = COUNT_OF(all));
    IN_EACH_VERSION(version) {
        pier_tls *client = CLIENT(.flags = *version, .trust = all[2].certificate);
        assert_string_equal(shown_to(connect_pair(), client, "127.0.0.1", server), "CN=near");
        client = CLIENT(.flags = *version | PIER_TLS_INSECURE | PIER_TLS_NO_RESUMPTION);
        assert_string_equal(shown_to(connect_pair(), client, "a.test", server), "CN=named");
        assert_string_equal(shown_to(connect_pair(), client, "b.test", server), "CN=first");
        assert_string_equal(shown_to(memory_pair(), client, "127.0.0.1", server), "CN=first");
    }
}

TEST(the_default_site_has_each_type_of_key_for_clients_that_send_no_known_name)
{
    const pier_identity all[] = {ISSUE("first", "DNS:a.test,DNS:b.test"),
                                 ISSUE("part", "DNS:a.test", .rsa_bits = 2048),
                                 ISSUE("twin", "DNS:B.test,DNS:a.test", .rsa_bits = 2048)};
    pier_tls *server = SERVER(.identities = all, .identity_count = COUNT_OF(all));
    IN_EACH_VERSION(version) {
        pier_tls *client =
            CLIENT(.flags = *version | PIER_TLS_INSECURE, .configure = take_only_rsa);
        assert_string_equal(shown_to(connect_pair(), client, "127.0.0.1", server), "CN=twin");
        assert_string_equal(shown_to(connect_pair(), client, "c.test", server), "CN=twin");
    }
}

TEST(a_final_dot_does_not_get_a_name_past_its_issuers_constraints)
{
    pier_identity root = ISSUE("root", .constraints = "excluded;DNS:a.test");
    pier_identity dotted = ISSUE("a", "DNS:a.test.", .issuer = &root);
    pier_identity allowed = ISSUE("b", "DNS:*.b.test", .issuer = &root);
    pier_tls *client = CLIENT(.trust = root.certificate);
    pier_status status = outcome_for(client, "a.test", &dotted);
    assert_true(status == PIER_WRONG_NAME || status == PIER_UNTRUSTED);
    assert_status(outcome_for(client, "my_site.b.test", &allowed), PIER_OK);
}

TEST(a_wildcard_does_not_stand_for_a_host_that_an_issuer_excludes)
{
    pier_identity root = ISSUE("pier test root", .constraints = "excluded;DNS:Secret.a.test");
    pier_identity middle = ISSUE("middle", .issuer = &root);
    pier_identity own = ISSUE("a", "DNS:*.a.test", .issuer = &middle);
    trust_in_system(&root, 0, true);
    pier_tls *const clients[] = {CLIENT(.trust = root.certificate), CLIENT(0)};
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        assert_status(outcome_for(clients[i], "secret.a.test", &own), PIER_UNTRUSTED);
    trust_in_system(&root, 0, false);
    assert_status(outcome_for(clients[0], "no-secret.a.test", &own), PIER_OK);
}

static int verify_with_openssl(X509_STORE_CTX *check, void *unused)
{
    (void)unused;
    return X509_verify_cert(check) > 0;
}

static pier_status replace_verification(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_cert_verify_callback(native, verify_with_openssl, NULL);
    return PIER_OK;
}

TEST(the_name_is_still_checked_if_configure_replaces_the_verification)
{
    pier_identity own = ISSUE("a", "DNS:a.test,IP:127.0.0.1");
    pier_tls *client = CLIENT(.trust = own.certificate, .configure = replace_verification);
    assert_status(outcome_for(client, "a.test", &own), PIER_OK);
    assert_status(outcome_for(client, "127.0.0.1", &own), PIER_OK);
    const char *const others[] = {"b.test", "b", "b-.test", "127.0.0.2"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_status(outcome_for(client, others[i], &own), PIER_WRONG_NAME);
}

static int allow_other_names(int is_valid, X509_STORE_CTX *check)
{
    return is_valid || X509_STORE_CTX_get_error(check) == X509_V_ERR_HOSTNAME_MISMATCH;
}

static pier_status be_lenient(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_verify(native, SSL_VERIFY_PEER, allow_other_names);
    return PIER_OK;
}

static pier_status be_strict(void *context, void *native)
{
    (void)context;
    X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(native),
                                    X509_CHECK_FLAG_NO_WILDCARDS |
                                        X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return PIER_OK;
}

TEST(a_verify_callback_and_the_host_flags_of_configure_apply_to_names)
{
    pier_identity root = ISSUE("root");
    pier_identity wild = ISSUE("a", "DNS:a.test,DNS:*.a.test", .issuer = &root);
    pier_identity common = ISSUE("b.test", .is_leaf = true, .issuer = &root);
    pier_tls *lenient = CLIENT(.trust = root.certificate, .configure = be_lenient);
    assert_status(outcome_for(lenient, "b.test", &wild), PIER_OK);
    pier_tls *strict = CLIENT(.trust = root.certificate, .configure = be_strict);
    assert_status(outcome_for(strict, "a.test", &wild), PIER_OK);
    assert_status(outcome_for(strict, "x.a.test", &wild), PIER_WRONG_NAME);
    assert_status(outcome_for(strict, "b.test", &common), PIER_WRONG_NAME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_client_accepts_a_certificate_for_exactly_the_hosts_that_it_names),
        CASE(the_rule_is_the_same_under_the_systems_trust),
        CASE(a_server_chooses_a_certificate_for_exactly_the_hosts_that_a_client_accepts_it_for),
        CASE(without_a_server_name_a_server_chooses_by_the_address_that_was_connected_to),
        CASE(the_default_site_has_each_type_of_key_for_clients_that_send_no_known_name),
        CASE(a_final_dot_does_not_get_a_name_past_its_issuers_constraints),
        CASE(a_wildcard_does_not_stand_for_a_host_that_an_issuer_excludes),
        CASE(the_name_is_still_checked_if_configure_replaces_the_verification),
        CASE(a_verify_callback_and_the_host_flags_of_configure_apply_to_names),
    };
    return cmocka_run_group_tests(tests, set_up_for_system_trust, NULL);
}
