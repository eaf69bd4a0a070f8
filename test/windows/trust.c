/* TLS trusts what the Windows chain engine trusts, and the loop never waits while that engine
 * fetches from the network. */
#include "roots_win.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <errno.h>
#include <process.h>
#include <stdatomic.h>
#include <stdio.h>

/* The default pool's number of look-up threads. */
enum { LOOKUP_THREADS = 4 };

/* What pier has asked of the engine in this test. A fetch is a call that may use the network. */
static struct {
    DWORD loop_thread;
    atomic_bool blocks; /* a fetch blocks while this is set */
    atomic_size_t cached, fetches, fetches_on_loop;
    atomic_long chains, stores; /* that pier has not freed */
} seen;

/* Among the calls that can fail, the call with this number is made to fail. */
static atomic_long calls_before_failure;

static bool fails_now(void)
{
    if (calls_before_failure-- != 0)
        return false;
    SetLastError((DWORD)E_OUTOFMEMORY);
    return true;
}

static BOOL WINAPI watch_chain(HCERTCHAINENGINE engine, const CERT_CONTEXT *leaf, FILETIME *time,
                               HCERTSTORE others, CERT_CHAIN_PARA *wanted, DWORD flags,
                               void *reserved, const CERT_CHAIN_CONTEXT **chain)
{
    if (flags & CERT_CHAIN_CACHE_ONLY_URL_RETRIEVAL &&
        flags & CERT_CHAIN_DISABLE_AUTH_ROOT_AUTO_UPDATE) {
        seen.cached++;
    } else if (GetCurrentThreadId() == seen.loop_thread) {
        seen.fetches_on_loop++;
    } else {
        seen.fetches++;
        while (seen.blocks)
            os_sleep(MS);
    }
    BOOL is_built = !fails_now() &&
                    build_test_chain(engine, leaf, time, others, wanted, flags, reserved, chain);
    seen.chains += is_built;
    return is_built;
}

static void WINAPI watch_free_chain(const CERT_CHAIN_CONTEXT *chain)
{
    CertFreeCertificateChain(chain);
    seen.chains--;
}

static HCERTSTORE WINAPI watch_open_store(const char *provider, DWORD encoding,
                                          HCRYPTPROV_LEGACY keys, DWORD flags, const void *name)
{
    HCERTSTORE store = fails_now() ? NULL : CertOpenStore(provider, encoding, keys, flags, name);
    seen.stores += store != NULL;
    return store;
}

static BOOL WINAPI watch_close_store(HCERTSTORE store, DWORD flags)
{
    BOOL is_closed = CertCloseStore(store, flags);
    seen.stores--;
    return is_closed;
}

/* An abandoned fetch frees its store last. */
static void end_fetches(void *unused)
{
    (void)unused;
    seen.blocks = false;
    for (pier_time start = os_clock(); seen.stores > 0; os_sleep(MS))
        assert_true(os_clock() - start < TEST_TIMEOUT);
    assert_true(seen.stores == 0 && seen.chains == 0);
    assert_int_equal(seen.fetches_on_loop, 0);
}

/* The certificates of a test, and a server that presents the leaf and the intermediate. */
typedef struct site {
    pier_identity root, middle, leaf;
    pier_tls *server;
} site;

/* A test begins with this. */
static site new_site(trust_state of_root)
{
    memset(&seen, 0, sizeof seen);
    seen.loop_thread = GetCurrentThreadId();
    calls_before_failure = -1;
    use_test_roots();
    WRAP_IMPORT(CertGetCertificateChain, watch_chain);
    WRAP_IMPORT(CertFreeCertificateChain, watch_free_chain);
    WRAP_IMPORT(CertOpenStore, watch_open_store);
    WRAP_IMPORT(CertCloseStore, watch_close_store);
    at_end_of_test(end_fetches, NULL);

    site made = {ISSUE("root")};
    made.middle = ISSUE("middle", .issuer = &made.root);
    made.leaf = ISSUE("a", "DNS:a.test,IP:127.0.0.1", .issuer = &made.middle);
    made.server = SERVER(AS(&made.leaf), .flags = PIER_TLS_NO_RESUMPTION);
    set_trust_state(&made.root, of_root);
    return made;
}

/* Returns the client's result, once the server has its own. */
static const pier_result *visit(pier_tls *client, const char *host, pier_tls *server)
{
    handshakes both = start_handshakes(memory_pair(), client, host, server);
    await(both.server);
    return await(both.client);
}

#define expect_visit(client, server, expected)                                                     \
    assert_status(visit(client, "a.test", server)->status, expected)

TEST(a_root_that_windows_has_is_trusted_with_no_trip_to_the_pool)
{
    site at = new_site(INSTALLED);
    IN_EACH_VERSION(version) {
        pier_tls *client = CLIENT(.flags = *version);
        size_t before = seen.cached;
        pair ends = check_exchange(handshake_ok(client, "a.test", at.server));
        assert_string_equal(info_of(ends.client).peer, "CN=a");
        assert_int_equal(seen.cached - before, 1);
        check_exchange(handshake_ok(client, "127.0.0.1", at.server));
    }
    assert_true(seen.fetches == 0 && stats().pool_threads == 0);
}

TEST(a_root_that_windows_lacks_is_fetched_once_while_the_loop_goes_on)
{
    site at = new_site(ON_DEMAND);
    IN_EACH_VERSION(version) {
        set_trust_state(&at.root, ON_DEMAND);
        seen.fetches = 0;
        seen.blocks = true;
        pier_tls *client = CLIENT(.flags = *version);
        handshakes both = start_handshakes(connect_pair(), client, "a.test", at.server);
        RUN_UNTIL(seen.fetches == 1);
        check_exchange(with_tls(connect_pair()));
        assert_loop_sleeps();
        assert_null(outcome_of(both.client));

        seen.blocks = false;
        assert_string_equal(info_of(check_exchange(await_pair(both)).client).peer, "CN=a");
        expect_visit(client, at.server, PIER_OK);
        assert_int_equal(seen.fetches, 1);
    }
}

TEST(a_root_that_no_fetch_brings_is_untrusted_after_one_try)
{
    site at = new_site(UNKNOWN);
    pier_identity alone = ISSUE("a", "DNS:a.test");
    expect_visit(CLIENT(0), at.server, PIER_UNTRUSTED);
    expect_visit(CLIENT(0), SERVER(AS(&alone)), PIER_UNTRUSTED);
    assert_int_equal(seen.fetches, 2);
}

static void remove_from_store(void *certificate)
{
    HCERTSTORE store = ((const CERT_CONTEXT *)certificate)->hCertStore;
    assert_true(CertDeleteCertificateFromStore(certificate));
    CertCloseStore(store, 0);
}

static void add_to_disallowed_store(const pier_identity *identity)
{
    HCERTSTORE store = CertOpenStore(CERT_STORE_PROV_SYSTEM_REGISTRY_W, 0, 0,
                                     CERT_SYSTEM_STORE_CURRENT_USER, L"Disallowed");
    const CERT_CONTEXT *certificate = context_of(identity);
    const CERT_CONTEXT *added;
    assert_true(CertAddCertificateContextToStore(store, certificate,
                                                 CERT_STORE_ADD_REPLACE_EXISTING, &added));
    at_end_of_test(remove_from_store, (void *)(uintptr_t)added);
    CertFreeCertificateContext(certificate);
    assert_true(CertControlStore(store, 0, CERT_STORE_CTRL_COMMIT, NULL));
}

TEST(an_entry_in_the_real_disallowed_store_counts)
{
    SKIP_UNLESS(os_is_wine(), "only under Wine are the user's stores the tests' own");
    site at = new_site(INSTALLED);
    /* Other tests share the store, which tells certificates apart by issuer and number. */
    pier_identity upper = ISSUE("issuer of a disallowed one", .issuer = &at.root);
    pier_identity leaf = ISSUE("a", "DNS:a.test", .issuer = &upper);
    pier_tls *server = SERVER(AS(&leaf), .flags = PIER_TLS_NO_RESUMPTION);
    pier_tls *client = CLIENT(0);
    expect_visit(client, server, PIER_OK);
    add_to_disallowed_store(&leaf);
    expect_visit(client, server, PIER_UNTRUSTED);
}

TEST(a_distrusted_leaf_intermediate_or_root_is_refused_from_then_on_with_no_fetch)
{
    site at = new_site(INSTALLED);
    pier_tls *client = CLIENT(0);
    const pier_identity *const all[] = {&at.leaf, &at.middle, &at.root};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        expect_visit(client, at.server, PIER_OK);
        set_trust_state(all[i], DISTRUSTED);
        expect_visit(client, at.server, PIER_UNTRUSTED);
        assert_status(visit(client, "b.test", at.server)->status, PIER_UNTRUSTED);
        set_trust_state(all[i], UNKNOWN);
    }
    set_trust_state(&at.middle, DISTRUSTED); /* and now its root is missing too */
    expect_visit(client, at.server, PIER_UNTRUSTED);
    assert_int_equal(seen.fetches, 0);
}

TEST(a_root_that_is_not_for_servers_is_not_trusted)
{
    site at = new_site(NOT_FOR_SERVERS);
    expect_visit(CLIENT(0), at.server, PIER_UNTRUSTED);
}

static BOOL WINAPI refuse_by_policy(const char *policy, const CERT_CHAIN_CONTEXT *chain,
                                    CERT_CHAIN_POLICY_PARA *parameters,
                                    CERT_CHAIN_POLICY_STATUS *status)
{
    BOOL is_checked = CertVerifyCertificateChainPolicy(policy, chain, parameters, status);
    if (policy == CERT_CHAIN_POLICY_SSL)
        status->dwError = (DWORD)TRUST_E_CERT_SIGNATURE;
    return is_checked;
}

TEST(a_chain_that_only_windows_policy_refuses_is_not_trusted)
{
    site at = new_site(INSTALLED);
    WRAP_IMPORT(CertVerifyCertificateChainPolicy, refuse_by_policy);
    const pier_result *result = visit(CLIENT(0), "a.test", at.server);
    assert_status(result->status, PIER_UNTRUSTED);
    assert_int_equal(result->os_error, X509_V_ERR_CERT_REJECTED);
}

TEST(an_intermediate_that_windows_has_completes_the_chain)
{
    site at = new_site(INSTALLED);
    const char *text = at.leaf.certificate.text;
    pier_identity bare = {{.data = text, .size = strlen(text) - strlen(at.middle.certificate.text)},
                          at.leaf.key};
    expect_visit(CLIENT(0), SERVER(AS(&bare)), PIER_UNTRUSTED);
    set_trust_state(&at.middle, INTERMEDIATE);
    expect_visit(CLIENT(0), SERVER(AS(&bare)), PIER_OK);
}

TEST(an_expired_root_does_not_hide_the_current_one_that_it_cross_signed)
{
    site at = new_site(ON_DEMAND);
    pier_identity old = ISSUE("old", .begins_in_days = -20);
    pier_identity crossed = ISSUE("root", .issuer = &old, .key_of = &at.root);
    pier_identity own = ISSUE("a", "DNS:a.test", .issuer = &crossed);
    set_trust_state(&old, INSTALLED);
    expect_visit(CLIENT(0), SERVER(AS(&own)), PIER_OK);
    assert_int_equal(seen.fetches, 1);
}

static pier_status set_level(void *level, void *native)
{
    SSL_CTX_set_security_level(native, *(int *)level);
    return PIER_OK;
}

/* A client that has the root as its own trust behaves as a client on POSIX does. */
TEST(each_fault_has_the_status_and_the_code_that_it_has_without_windows)
{
    static int low = 1, high = 2;
    site at = new_site(INSTALLED);
    pier_identity held =
        ISSUE("held", .issuer = &at.root, .constraints = "permitted;DNS:team.test");
    pier_identity lapsed = ISSUE("lapsed", .issuer = &at.root, .begins_in_days = -20);
    pier_identity weak = ISSUE("weak", .issuer = &at.root, .rsa_bits = 1024);
    const struct {
        pier_identity own;
        const char *host;
        pier_status status;
    } cases[] = {
        {at.leaf, "b.test", PIER_WRONG_NAME},
        {at.leaf, "127.0.0.2", PIER_WRONG_NAME},
        {ISSUE("a.test", "email:a@a.test", .issuer = &at.root), "a.test", PIER_WRONG_NAME},
        {ISSUE("a", "DNS:w*.a.test", .issuer = &at.root), "www.a.test", PIER_WRONG_NAME},
        {ISSUE("localhost", .is_leaf = true, .issuer = &held), "localhost", PIER_WRONG_NAME},
        {ISSUE("a", "DNS:a.test", .issuer = &held), "a.test", PIER_UNTRUSTED},
        {ISSUE("b", "DNS:a.test", .issuer = &at.leaf), "a.test", PIER_UNTRUSTED},
        {ISSUE("a", "DNS:a.test", .issuer = &weak), "a.test", PIER_UNTRUSTED},
        {ISSUE("a", "DNS:a.test"), "a.test", PIER_UNTRUSTED},
        {ISSUE("a", "DNS:a.test", .issuer = &lapsed), "a.test", PIER_EXPIRED},
        {ISSUE("a", "DNS:a.test", .issuer = &at.root, .begins_in_days = -20), "a.test",
         PIER_EXPIRED},
        {ISSUE("a", "DNS:a.test", .issuer = &at.root, .begins_in_days = 5), "a.test", PIER_EXPIRED},
        {ISSUE("a.test", .is_leaf = true, .issuer = &at.root), "a.test", PIER_OK},
    };
    pier_tls *own = CLIENT(.trust = at.root.certificate, .configure = set_level, .context = &high);
    pier_tls *system = CLIENT(.configure = set_level, .context = &high);
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        set_trust_state(&at.root, i % 2 ? ON_DEMAND : INSTALLED);
        pier_tls *server = SERVER(AS(&cases[i / 2].own), .configure = set_level, .context = &low);
        const pier_result *result = visit(system, cases[i / 2].host, server);
        assert_status(result->status, cases[i / 2].status);
        assert_int_equal(result->os_error, visit(own, cases[i / 2].host, server)->os_error);
    }
}

TEST(the_users_own_trust_counts_beside_windows_and_needs_no_fetch)
{
    site at = new_site(INSTALLED);
    pier_identity own = ISSUE("a", "DNS:a.test");
    pier_tls *client = CLIENT(.trust = own.certificate, .flags = PIER_TLS_SYSTEM_TRUST);
    expect_visit(client, at.server, PIER_OK);
    size_t before = seen.cached;
    expect_visit(client, SERVER(AS(&own)), PIER_OK);
    assert_status(visit(client, "b.test", SERVER(AS(&own)))->status, PIER_WRONG_NAME);
    expect_visit(CLIENT(.trust = own.certificate), at.server, PIER_UNTRUSTED);
    expect_visit(CLIENT(.flags = PIER_TLS_INSECURE), at.server, PIER_OK);
    assert_true(seen.cached == before && seen.fetches == 0);
}

TEST(a_server_never_asks_windows_about_a_client)
{
    site at = new_site(INSTALLED);
    pier_tls *server = SERVER(AS(&at.leaf), .trust = ISSUE("other").certificate);
    pier_tls *client = CLIENT(AS(&at.leaf), .trust = at.root.certificate);
    await_status(start_handshakes(memory_pair(), client, "a.test", server).server, PIER_UNTRUSTED);
    assert_true(seen.cached == 0 && seen.fetches == 0);
}

TEST(a_session_that_began_with_a_fetch_is_resumed_without_windows)
{
    site at = new_site(ON_DEMAND);
    pier_identity member = ISSUE("member", .is_leaf = true);
    pier_tls *server = SERVER(AS(&at.leaf), .trust = member.certificate);
    IN_EACH_VERSION(version) {
        set_trust_state(&at.root, ON_DEMAND);
        pier_tls *client = CLIENT(AS(&member), .flags = *version);
        pair ends =
            check_exchange(await_pair(start_handshakes(memory_pair(), client, "a.test", server)));
        assert_string_equal(info_of(ends.server).peer, "CN=member");
        size_t before = seen.cached;
        ends =
            check_exchange(await_pair(start_handshakes(memory_pair(), client, "a.test", server)));
        assert_true(info_of(ends.client).resumed && seen.cached == before);
    }
    assert_int_equal(seen.fetches, COUNT_OF(versions));
}

static pier_status replace_store(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_cert_store(native, X509_STORE_new());
    return PIER_OK;
}

static pier_status limit_depth(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_verify_depth(native, 0);
    return PIER_OK;
}

static pier_status demand_revocation_list(void *context, void *native)
{
    (void)context;
    X509_STORE_set_flags(SSL_CTX_get_cert_store(native), X509_V_FLAG_CRL_CHECK);
    return PIER_OK;
}

TEST(the_store_the_depth_and_the_flags_that_configure_sets_hold)
{
    site at = new_site(INSTALLED);
    assert_int_equal(visit(CLIENT(.configure = replace_store), "a.test", at.server)->os_error,
                     X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY);
    assert_int_equal(visit(CLIENT(.configure = limit_depth), "a.test", at.server)->os_error,
                     X509_V_ERR_CERT_CHAIN_TOO_LONG);
    assert_int_equal(
        visit(CLIENT(.configure = demand_revocation_list), "a.test", at.server)->os_error,
        X509_V_ERR_UNABLE_TO_GET_CRL);
}

static struct {
    int answer;
    size_t passes, faults;
} callback;

static int answer_for_the_leaf(int is_valid, X509_STORE_CTX *check)
{
    callback.passes += is_valid == 1;
    callback.faults += is_valid == 0;
    return X509_STORE_CTX_get_error_depth(check) > 0 || callback.answer;
}

static pier_status set_callback(void *context, void *native)
{
    (void)context;
    SSL_CTX_set_verify(native, SSL_VERIFY_PEER, answer_for_the_leaf);
    return PIER_OK;
}

TEST(a_verify_callback_sees_each_certificate_once_and_has_the_last_word)
{
    site at = new_site(ON_DEMAND);
    pier_tls *client = CLIENT(.configure = set_callback);
    callback.answer = 1;
    expect_visit(client, at.server, PIER_OK);
    assert_true(callback.passes == 3 && callback.faults == 0);
    callback.answer = 0;
    expect_visit(client, at.server, PIER_UNTRUSTED);

    callback.answer = 1;
    WRAP_IMPORT(CertVerifyCertificateChainPolicy, refuse_by_policy);
    expect_visit(client, at.server, PIER_OK);
    assert_int_equal(callback.faults, 1);
    set_trust_state(&at.root, UNKNOWN);
    expect_visit(client, at.server, PIER_OK);
    assert_int_equal(callback.faults, 2);
}

TEST(a_cancel_a_deadline_a_reset_and_freeing_everything_do_not_wait_for_a_fetch)
{
    site at = new_site(ON_DEMAND);
    seen.blocks = true;
    const pier_status ways[] = {PIER_CANCELLED, PIER_TIMED_OUT, PIER_RESET, PIER_CLOSED};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        pier_tls *client;
        assert_status(pier_tls_client_new(NULL, &client), PIER_OK);
        pair ends = connect_pair();
        if (ways[i] == PIER_RESET) /* so that the server's close resets the connection */
            assert_int_equal(setsockopt((SOCKET)pier_stream_native(ends.server), SOL_SOCKET,
                                        SO_LINGER, (const char *)&(LINGER){1, 0}, sizeof(LINGER)),
                             0);
        handshakes both = start_handshakes(ends, client, "a.test", at.server);
        pier_tls_free(client);
        RUN_UNTIL(seen.fetches > i);
        if (ways[i] == PIER_TIMED_OUT)
            pier_timeout(loop, both.client, MS);
        else if (ways[i] == PIER_CLOSED)
            free_loop();
        else
            pier_cancel(loop, ways[i] == PIER_RESET ? both.server : both.client);
        assert_null(await_status(both.client, ways[i])->stream);
    }
    assert_int_equal(seen.stores, COUNT_OF(ways));
    assert_int_equal(bytes_allocated(), 0);
}

TEST(many_handshakes_wait_for_fetches_on_few_threads_and_others_pass_them)
{
    site at = new_site(ON_DEMAND);
    pier_identity known = ISSUE("known");
    pier_identity other = ISSUE("a", "DNS:a.test", .issuer = &known);
    set_trust_state(&known, INSTALLED);
    seen.blocks = true;
    pier_tls *client = CLIENT(0);
    handshakes all[30];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = start_handshakes(memory_pair(), client, "a.test", at.server);
    RUN_UNTIL(seen.fetches == LOOKUP_THREADS &&
              stats().pool_backlog == COUNT_OF(all) - LOOKUP_THREADS);
    expect_visit(client, SERVER(AS(&other)), PIER_OK);
    make_file("file", "data", 4);
    seen.blocks = false;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        check_exchange(await_pair(all[i]));
}

static uintptr_t refuse_thread(void *security, unsigned stack, _beginthreadex_proc_type main,
                               void *argument, unsigned flags, unsigned *id)
{
    (void)security, (void)stack, (void)main, (void)argument, (void)flags, (void)id;
    SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    errno = EAGAIN;
    return 0;
}

TEST(without_a_thread_a_miss_says_so)
{
    site at = new_site(ON_DEMAND);
    WRAP_IMPORT(_beginthreadex, refuse_thread);
    expect_visit(CLIENT(0), at.server, PIER_NO_THREADS);
}

static BOOL WINAPI fallible_add(HCERTSTORE store, DWORD encoding, const BYTE *encoded, DWORD size,
                                DWORD disposition, const CERT_CONTEXT **added)
{
    return !fails_now() &&
           CertAddEncodedCertificateToStore(store, encoding, encoded, size, disposition, added);
}

static BOOL WINAPI fallible_policy(const char *policy, const CERT_CHAIN_CONTEXT *chain,
                                   CERT_CHAIN_POLICY_PARA *parameters,
                                   CERT_CHAIN_POLICY_STATUS *status)
{
    return !fails_now() && CertVerifyCertificateChainPolicy(policy, chain, parameters, status);
}

static void *fallible_calloc(size_t count, size_t size)
{
    return fails_now() ? NULL : calloc(count, size);
}

static void *fallible_malloc(size_t size)
{
    return fails_now() ? NULL : malloc(size);
}

static X509_STORE_CTX *fallible_context(void)
{
    return fails_now() ? NULL : X509_STORE_CTX_new();
}

static int fallible_encode(const X509 *certificate, unsigned char **encoded)
{
    return fails_now() ? -1 : i2d_X509(certificate, encoded);
}

static X509 *fallible_decode(X509 **into, const unsigned char **encoded, long size)
{
    if (!fails_now())
        return d2i_X509(into, encoded, size);
    ERR_raise(ERR_LIB_CRYPTO, ERR_R_MALLOC_FAILURE);
    return NULL;
}

static int fallible_push(OPENSSL_STACK *stack, const void *item)
{
    return fails_now() ? 0 : OPENSSL_sk_push(stack, item);
}

TEST(a_lack_of_memory_at_any_point_is_that_status_and_no_certificate_error)
{
    site at = new_site(ON_DEMAND);
    pier_tls *client = CLIENT(0);
    expect_visit(client, at.server, PIER_OK); /* so that the loop has its pool and its buffers */
    WRAP_IMPORT(CertAddEncodedCertificateToStore, fallible_add);
    WRAP_IMPORT(CertVerifyCertificateChainPolicy, fallible_policy);
    WRAP_IMPORT(calloc, fallible_calloc);
    WRAP_IMPORT(malloc, fallible_malloc);
    WRAP_IMPORT(X509_STORE_CTX_new, fallible_context);
    WRAP_IMPORT(i2d_X509, fallible_encode);
    WRAP_IMPORT(d2i_X509, fallible_decode);
    WRAP_IMPORT(OPENSSL_sk_push, fallible_push);
    long successes = 0;
    for (bool failed = true; failed; successes++) {
        set_trust_state(&at.root, ON_DEMAND);
        calls_before_failure = successes;
        pier_status status = visit(client, "a.test", at.server)->status;
        failed = atomic_exchange(&calls_before_failure, -1) < 0;
        assert_status(status, failed ? PIER_NO_MEMORY : PIER_OK);
    }
    assert_true(successes > 15);
}

/* Under Wine the user's ROOT store is the tests' own. Wine's default engine reads it only once, so
 * this root is there before the first test. */
static const CERT_CONTEXT *stored_root;
static char stored_certificate[4096], stored_key[4096];

static int store_root(void **state)
{
    if (os_is_wine()) {
        pier_identity root = ISSUE("pier's stored test root");
        snprintf(stored_certificate, sizeof stored_certificate, "%s", root.certificate.text);
        snprintf(stored_key, sizeof stored_key, "%s", root.key.text);
        const CERT_CONTEXT *certificate = context_of(&root);
        HCERTSTORE store = CertOpenStore(
            CERT_STORE_PROV_SYSTEM_REGISTRY_W, 0, 0,
            CERT_SYSTEM_STORE_CURRENT_USER | CERT_SYSTEM_STORE_UNPROTECTED_FLAG, L"ROOT");
        assert_true(CertAddCertificateContextToStore(store, certificate, CERT_STORE_ADD_ALWAYS,
                                                     &stored_root));
        assert_true(CertControlStore(store, 0, CERT_STORE_CTRL_COMMIT, NULL));
        CertFreeCertificateContext(certificate);
    }
    return set_up_for_system_trust(state);
}

static int remove_root(void **state)
{
    (void)state;
    HCERTSTORE store = stored_root ? stored_root->hCertStore : NULL;
    return store && !(CertDeleteCertificateFromStore(stored_root) && CertCloseStore(store, 0));
}

TEST(the_default_engine_trusts_the_users_root_store_and_nothing_else)
{
    SKIP_UNLESS(stored_root, "this would change the user's own roots");
    pier_identity root = {{.text = stored_certificate}, {.text = stored_key}};
    pier_identity middle = ISSUE("middle", .issuer = &root);
    pier_identity impostor = ISSUE("pier's stored test root");
    pier_identity own = ISSUE("a", "DNS:a.test", .issuer = &middle);
    pier_identity forged = ISSUE("a", "DNS:a.test", .issuer = &impostor);
    pier_identity stranger = ISSUE("a", "DNS:a.test");
    pier_tls *client = CLIENT(0);
    check_exchange(handshake_ok(client, "a.test", SERVER(AS(&own))));
    assert_int_equal(stats().pool_threads, 0);
    expect_visit(client, SERVER(AS(&stranger)), PIER_UNTRUSTED);
    assert_int_equal(stats().pool_threads, 1);
    expect_visit(client, SERVER(AS(&forged)), PIER_UNTRUSTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_root_that_windows_has_is_trusted_with_no_trip_to_the_pool),
        CASE(a_root_that_windows_lacks_is_fetched_once_while_the_loop_goes_on),
        CASE(a_root_that_no_fetch_brings_is_untrusted_after_one_try),
        CASE(an_entry_in_the_real_disallowed_store_counts),
        CASE(a_distrusted_leaf_intermediate_or_root_is_refused_from_then_on_with_no_fetch),
        CASE(a_root_that_is_not_for_servers_is_not_trusted),
        CASE(a_chain_that_only_windows_policy_refuses_is_not_trusted),
        CASE(an_intermediate_that_windows_has_completes_the_chain),
        CASE(an_expired_root_does_not_hide_the_current_one_that_it_cross_signed),
        CASE(each_fault_has_the_status_and_the_code_that_it_has_without_windows),
        CASE(the_users_own_trust_counts_beside_windows_and_needs_no_fetch),
        CASE(a_server_never_asks_windows_about_a_client),
        CASE(a_session_that_began_with_a_fetch_is_resumed_without_windows),
        CASE(the_store_the_depth_and_the_flags_that_configure_sets_hold),
        CASE(a_verify_callback_sees_each_certificate_once_and_has_the_last_word),
        CASE(a_cancel_a_deadline_a_reset_and_freeing_everything_do_not_wait_for_a_fetch),
        CASE(many_handshakes_wait_for_fetches_on_few_threads_and_others_pass_them),
        CASE(without_a_thread_a_miss_says_so),
        CASE(a_lack_of_memory_at_any_point_is_that_status_and_no_certificate_error),
        CASE(the_default_engine_trusts_the_users_root_store_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, store_root, remove_root);
}
