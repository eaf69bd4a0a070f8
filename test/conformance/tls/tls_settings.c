/* Loading, rejecting and replacing certificates, keys and trusted roots. */
#include "certificates.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <stdatomic.h>
#include <stdio.h>

static pier_pem in_file(const char *name, const char *text)
{
    make_file(name, text, strlen(text));
    return (pier_pem){.path = path_of(name)};
}

static const char *joined(const char *first, const char *second)
{
    size_t size = strlen(first) + strlen(second) + 1;
    char *both = scratch(size);
    snprintf(both, size, "%s%s", first, second);
    return both;
}

static const char *with_crlf(const char *text)
{
    char *changed = scratch(2 * strlen(text) + 1);
    for (char *end = changed; *text; *end++ = *text++) {
        if (*text == '\n')
            *end++ = '\r';
    }
    return changed;
}

TEST(pem_comes_from_files_or_memory_in_its_ordinary_variants)
{
    pier_identity root = ISSUE("root");
    pier_identity own = ISSUE("a", "DNS:a.test", .issuer = &root);
    const char *certificate = own.certificate.text;
    const char *key = own.key.text;
    const pier_identity variants[] = {
        {in_file("证书 1.pem", certificate), in_file("key", key)},
        {in_file("crlf", with_crlf(joined("\xEF\xBB\xBF", joined(certificate, key))))},
        {{.text = joined(key, joined("A comment\n", certificate))}},
        {{.data = joined(certificate, "-----BEGIN CERTIFICATE-----\n"),
          .size = strlen(certificate) - 1},
         own.key},
        ISSUE("a", "DNS:a.test", .issuer = &root, .password = "sésame"),
    };
    pier_tls *client = CLIENT(.trust = in_file("roots", joined(ISSUE("other").certificate.text,
                                                               root.certificate.text)));
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        check_exchange(handshake_ok(client, "a.test", SERVER(AS(&variants[i]))));
}

static const pier_pem *expect_refusal(pier_tls_opts opts, pier_status status)
{
    const pier_pem *culprit = &opts.trust;
    pier_tls *tls = scratch(1);
    opts.size = sizeof opts;
    opts.culprit = &culprit;
    assert_status(pier_tls_server_new(&opts, &tls), status);
    assert_null(tls);
    assert_int_equal(ERR_peek_error(), 0);
    return culprit;
}

static pier_status demand_strength(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_security_level(native, 4);
    return PIER_OK;
}

TEST(a_bad_certificate_or_key_is_refused_and_named)
{
    pier_identity own = ISSUE("a", "DNS:a.test");
    pier_identity locked = ISSUE("a", "DNS:a.test", .password = "secret");
    const char *damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    const struct {
        pier_identity given;
        pier_status status;
        bool is_about_key;
    } cases[] = {
        {{own.certificate, ISSUE("other").key}, PIER_KEY_MISMATCH, true},
        {{own.certificate, ISSUE("other", .rsa_bits = 1024).key}, PIER_KEY_MISMATCH, true},
        {{own.certificate}, PIER_BAD_CREDENTIAL},
        {{own.key, own.certificate}, PIER_BAD_CREDENTIAL},
        {{own.certificate, in_file("empty", "")}, PIER_BAD_CREDENTIAL, true},
        {{{.text = joined(own.certificate.text, damaged)}, own.key}, PIER_BAD_CREDENTIAL},
        {{locked.certificate, locked.key}, PIER_BAD_CREDENTIAL, true},
        {{locked.certificate, locked.key, "guess"}, PIER_BAD_CREDENTIAL, true},
        {ISSUE("weak", "DNS:a.test", .rsa_bits = 512), PIER_BAD_CREDENTIAL},
        {{own.certificate, {.path = path_of("missing")}}, PIER_NOT_FOUND, true},
        {{{.path = path_of(".")}, own.key}, PIER_IS_DIRECTORY},
        {{{.data = "", .size = PIER_MAX_PEM + 1}, own.key}, PIER_TOO_LARGE},
        {{{.path = "both", .data = "both"}, own.key}, PIER_INVALID},
        {{.key = own.key}, PIER_INVALID},
        {{{.data = own.certificate.text}, own.key}, PIER_BAD_CREDENTIAL},
        {{own.certificate, {.size = 100}}, PIER_INVALID, true},
        {{own.certificate, own.key, .reserved = ""}, PIER_UNSUPPORTED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const pier_identity both[] = {own, cases[i].given};
        assert_ptr_equal(expect_refusal((pier_tls_opts){.identities = both, .identity_count = 2},
                                        cases[i].status),
                         cases[i].is_about_key ? &both[1].key : &both[1].certificate);
    }
    assert_ptr_equal(expect_refusal((pier_tls_opts){AS(&own), .configure = demand_strength},
                                    PIER_BAD_CREDENTIAL),
                     &own.certificate);
    expect_refusal((pier_tls_opts){AS(&own), .trust.size = 100}, PIER_INVALID);
    const pier_pem *culprit;
    pier_tls *tls;
    const pier_tls_opts *opts = PIER_OPTS(pier_tls_opts, .trust = own.key, .culprit = &culprit);
    assert_status(pier_tls_client_new(opts, &tls), PIER_BAD_CREDENTIAL);
    assert_ptr_equal(culprit, &opts->trust);
}

static pier_status refuse(void *context, void *native)
{
    return context && SSL_CTX_get_min_proto_version(native) >= TLS1_2_VERSION ? PIER_DENIED
                                                                              : PIER_OK;
}

TEST(options_that_make_no_sense_are_refused)
{
    pier_identity own[] = {ISSUE("a", "DNS:a.test"), ISSUE("b", "DNS:b.test")};
    const char *many[PIER_MAX_PROTOCOLS + 2] = {NULL};
    for (size_t i = 0; i <= PIER_MAX_PROTOCOLS; i++)
        many[i] = "h2";
    const struct {
        pier_tls_opts opts;
        pier_status status;
    } cases[] = {
        {{0}, PIER_INVALID},
        {{.identity_count = 1}, PIER_INVALID},
        {{.identities = own, .identity_count = PIER_MAX_IDENTITIES + 1}, PIER_LIMIT},
        {{AS(own), .flags = PIER_TLS_INSECURE}, PIER_INVALID},
        {{AS(own), .flags = PIER_TLS_ONLY_1_2 | PIER_TLS_ONLY_1_3}, PIER_INVALID},
        {{AS(own), .flags = PIER_TLS_ANONYMOUS}, PIER_INVALID},
        {{AS(own), .flags = 1U << 30}, PIER_UNSUPPORTED},
        {{AS(own), .timeout = -1}, PIER_INVALID},
        {{AS(own), .protocols = (const char *[]){"", NULL}}, PIER_INVALID},
        {{AS(own), .protocols = (const char *[]){memset(scratch(257), 'x', 256), NULL}},
         PIER_LIMIT},
        {{AS(own), .protocols = many}, PIER_LIMIT},
        {{AS(own), .configure = refuse, .context = own}, PIER_DENIED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_null(expect_refusal(cases[i].opts, cases[i].status));
    pier_tls *tls;
    assert_status(
        pier_tls_client_new(PIER_OPTS(pier_tls_opts, .identities = own, .identity_count = 2), &tls),
        PIER_INVALID);
    assert_status(pier_tls_client_new(PIER_OPTS(pier_tls_opts, .flags = PIER_TLS_ANONYMOUS), &tls),
                  PIER_INVALID);
    assert_status(pier_tls_client_new(PIER_OPTS(pier_tls_opts, .flags = PIER_TLS_INSECURE,
                                                .trust = own[0].certificate),
                                      &tls),
                  PIER_INVALID);
    assert_status(pier_tls_client_new(NULL, NULL), PIER_INVALID);
    assert_status(pier_tls_update(NULL, NULL), PIER_INVALID);
}

TEST(new_certificates_serve_new_connections_and_old_ones_go_on_even_after_the_free)
{
    pier_identity root = ISSUE("root");
    pier_identity old = ISSUE("old", "DNS:a.test", .issuer = &root);
    pier_identity new = ISSUE("new", "DNS:a.test", .issuer = &root);
    pier_identity wrong = {new.certificate, old.key};
    pier_tls *client = CLIENT(.trust = root.certificate);
    pier_tls *server;
    assert_status(pier_tls_server_new(PIER_OPTS(pier_tls_opts, AS(&old)), &server), PIER_OK);
    assert_status(pier_tls_update(server, PIER_OPTS(pier_tls_opts, AS(&wrong))), PIER_KEY_MISMATCH);
    handshakes before = start_handshakes(connect_pair(), client, "a.test", server);
    assert_status(pier_tls_update(server, PIER_OPTS(pier_tls_opts, AS(&new))), PIER_OK);
    handshakes after = start_handshakes(connect_pair(), client, "a.test", server);
    pier_tls_free(server);
    assert_string_equal(info_of(check_exchange(await_pair(before)).client).peer, "CN=old");
    assert_string_equal(info_of(check_exchange(await_pair(after)).client).peer, "CN=new");
}

typedef struct shared_state {
    pier_tls *client, *server;
    atomic_int handshakes_done, left;
} shared_state;

enum { THREADS = 3, ROUNDS = 20 };

static void on_handshake(void *user, const pier_result *result)
{
    ((shared_state *)user)->handshakes_done += result->status == PIER_OK;
    pier_flush_close(result->stream, NULL, NULL);
}

static void handshake_often(void *user)
{
    shared_state *self = user;
    pier_loop *own;
    pier_loop_new(NULL, &own);
    for (int i = 0; i < ROUNDS; i++) {
        pair ends;
        pier_memory_pair(own, &ends.client, &ends.server);
        pier_tls_start(ends.client, self->client, "a.test", on_handshake, self);
        pier_tls_accept(ends.server, self->server, on_handshake, self);
        pier_loop_run(own);
    }
    pier_loop_free(own);
    self->left++;
}

TEST(threads_share_settings_while_another_replaces_them)
{
    pier_identity own = ISSUE("a", "DNS:a.test");
    shared_state all = {CLIENT(.trust = own.certificate), SERVER(AS(&own))};
    os_thread *threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = os_thread_start(handshake_often, &all);
    size_t failures = 0;
    for (; all.left < THREADS; os_sleep(2 * MS))
        failures += pier_tls_update(all.server, PIER_OPTS(pier_tls_opts, AS(&own))) != PIER_OK;
    for (size_t i = 0; i < THREADS; i++)
        os_thread_join(threads[i]);
    assert_int_equal(failures, 0);
    assert_int_equal(all.handshakes_done, 2 * THREADS * ROUNDS);
}

static pier_status replace_store(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_cert_store(native, X509_STORE_new());
    return PIER_OK;
}

TEST(by_default_a_client_trusts_the_systems_roots_and_checks_the_name)
{
    pier_identity root = ISSUE("pier test root");
    pier_identity own = ISSUE("a", "DNS:a.test", .issuer = &root);
    pier_pem other = ISSUE("other").certificate;
    pier_tls *server = SERVER(AS(&own));
    for (int way = 0; way < system_trust_ways; way++) {
        trust_in_system(&root, way, true);
        pier_tls *plain = NULL;
        pier_status status = pier_tls_client_new(NULL, &plain);
        pier_tls *instead = CLIENT(.trust = other);
        pier_tls *beside = CLIENT(.trust = other, .flags = PIER_TLS_SYSTEM_TRUST);
        pier_tls *replaced = CLIENT(.configure = replace_store);
        if (copies_system_roots)
            trust_in_system(&root, way, false); /* the roots have been read by now */
        assert_status(status, PIER_OK);

        check_exchange(handshake_ok(plain, "a.test", server));
        await_status(start_handshakes(connect_pair(), plain, "b.test", server).client,
                     PIER_WRONG_NAME);
        check_exchange(handshake_ok(beside, "a.test", server));
        await_status(start_handshakes(connect_pair(), instead, "a.test", server).client,
                     PIER_UNTRUSTED);
        await_status(start_handshakes(connect_pair(), replaced, "a.test", server).client,
                     PIER_UNTRUSTED);
        pier_tls_free(plain);
        if (!copies_system_roots)
            trust_in_system(&root, way, false);
    }
    await_status(start_handshakes(connect_pair(), CLIENT(0), "a.test", server).client,
                 PIER_UNTRUSTED);
}

TEST(a_root_that_the_system_has_disabled_is_not_trusted)
{
    pier_identity root = ISSUE("pier test root");
    pier_identity own = ISSUE("a", "DNS:a.test", .issuer = &root);
    trust_in_system(&root, DISABLED_TRUST, true);
    pier_op handshake =
        start_handshakes(connect_pair(), CLIENT(0), "a.test", SERVER(AS(&own))).client;
    await_status(handshake, PIER_UNTRUSTED);
    trust_in_system(&root, DISABLED_TRUST, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(pem_comes_from_files_or_memory_in_its_ordinary_variants),
        CASE(a_bad_certificate_or_key_is_refused_and_named),
        CASE(options_that_make_no_sense_are_refused),
        CASE(new_certificates_serve_new_connections_and_old_ones_go_on_even_after_the_free),
        CASE(threads_share_settings_while_another_replaces_them),
        CASE(by_default_a_client_trusts_the_systems_roots_and_checks_the_name),
        CASE(a_root_that_the_system_has_disabled_is_not_trusted),
    };
    return cmocka_run_group_tests(tests, set_up_for_system_trust, NULL);
}
