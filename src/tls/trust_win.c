/* Verifying a server against the system's roots on Windows. The Windows chain engine finds the path
 * to a root, and can reject that path. OpenSSL then verifies the path as on every other platform.
 * The host name, the dates, the security level and the settings of `configure` therefore have the
 * same effect everywhere.
 *
 * No system root is ever added to the SSL_CTX's store, where it would count as trusted by the
 * application. */
#include "tls/chain_win.h"
#include "tls/errors.h"
#include "tls/verify.h"

#include <openssl/err.h>

static int ignore_names(int is_valid, X509_STORE_CTX *trial)
{
    int error = X509_STORE_CTX_get_error(trial);
    return is_valid || error == X509_V_ERR_HOSTNAME_MISMATCH ||
           error == X509_V_ERR_IP_ADDRESS_MISMATCH;
}

/* Returns PIER_OK if the certificates that the application trusts are enough to verify the chain,
 * and otherwise PIER_UNTRUSTED or PIER_NO_MEMORY. The trial uses a separate X509_STORE_CTX, so that
 * the application's verify callback sees only the final verification. */
static pier_status try_own_trust(X509_STORE_CTX *store_ctx)
{
    X509_STORE_CTX *trial = X509_STORE_CTX_new();
    pier_status status = PIER_NO_MEMORY;
    ERR_set_mark();
    if (trial &&
        X509_STORE_CTX_init(trial, X509_STORE_CTX_get0_store(store_ctx),
                            X509_STORE_CTX_get0_cert(store_ctx),
                            X509_STORE_CTX_get0_untrusted(store_ctx)) &&
        X509_VERIFY_PARAM_set1(X509_STORE_CTX_get0_param(trial),
                               X509_STORE_CTX_get0_param(store_ctx))) {
        X509_STORE_CTX_set_verify_cb(trial, ignore_names);
        if (X509_verify_cert(trial) > 0)
            status = PIER_OK;
        else if (X509_STORE_CTX_get_error(trial) != X509_V_ERR_OUT_OF_MEM)
            status = PIER_UNTRUSTED;
    }
    ERR_pop_to_mark();
    X509_STORE_CTX_free(trial);
    return status;
}

/* Returns NULL if memory runs out. On a client, OpenSSL's list of untrusted certificates begins
 * with the leaf. */
static pier__chain_query *new_query(X509_STORE_CTX *store_ctx)
{
    const pier__certificates *presented = X509_STORE_CTX_get0_untrusted(store_ctx);
    pier__chain_query *query = pier__chain_query_new();
    for (int i = 0; query && i < sk_X509_num(presented); i++) {
        unsigned char *encoded = NULL;
        int size = i2d_X509(sk_X509_value(presented, i), &encoded);
        if (size <= 0) {
            pier__chain_query_free(query);
            return NULL;
        }
        pier__chain_query_add(query, (pier_bytes){encoded, (size_t)size});
        OPENSSL_free(encoded);
    }
    return query;
}

/* Appends the chain that Windows built to `path`. Returns PIER_UNTRUSTED if OpenSSL cannot decode
 * one of the certificates. */
static pier_status decode_chain(const pier__chain_query *query, pier__certificates *path)
{
    pier_bytes element;
    for (size_t i = 0; (element = pier__chain_query_element(query, i)).size > 0; i++) {
        const unsigned char *encoded = element.data;
        X509 *decoded = d2i_X509(NULL, &encoded, (long)element.size);
        if (!decoded)
            return pier__no_memory_or(PIER_UNTRUSTED);
        if (!sk_X509_push(path, decoded)) {
            X509_free(decoded);
            return PIER_NO_MEMORY;
        }
    }
    return PIER_OK;
}

/* Verifies with `path` instead of the server's intermediates, and trusts only the last certificate
 * of `path`. Revocation lists are still taken from the store. */
static int verify_path(X509_STORE_CTX *store_ctx, pier__certificates *path)
{
    pier__certificates *presented = X509_STORE_CTX_get0_untrusted(store_ctx);
    pier__certificates *root = sk_X509_new_null();
    if (!root || !sk_X509_push(root, sk_X509_value(path, sk_X509_num(path) - 1))) {
        sk_X509_free(root);
        return pier__verify_fail(store_ctx, PIER_NO_MEMORY, 0);
    }
    X509_STORE_CTX_set0_untrusted(store_ctx, path);
    X509_STORE_CTX_set0_trusted_stack(store_ctx, root);
    int result = pier__verify(store_ctx, NULL);
    X509_STORE_CTX_set0_trusted_stack(store_ctx, NULL);
    X509_STORE_CTX_set0_untrusted(store_ctx, presented);
    sk_X509_free(root);
    return result;
}

/* Finishes the verification with the result of a query. If Windows found no trusted root, OpenSSL
 * verifies against the certificates that the application trusts, and reports the exact error. */
static int verify_with_result(X509_STORE_CTX *store_ctx, const pier__chain_query *query)
{
    pier__chain_result chain = pier__chain_query_result(query);
    if (chain.status != PIER_OK)
        return pier__verify_fail(store_ctx, chain.status, chain.os_error);
    if (chain.trust == PIER__CHAIN_UNTRUSTED)
        return pier__verify(store_ctx, NULL);

    pier__certificates *path = sk_X509_new_null();
    pier_status status = path ? decode_chain(query, path) : PIER_NO_MEMORY;
    int result;
    if (status == PIER_OK)
        result = verify_path(store_ctx, path) &&
                 (chain.trust == PIER__CHAIN_TRUSTED ||
                  pier__verify_reject(store_ctx, X509_V_ERR_CERT_REJECTED));
    else
        result = status == PIER_UNTRUSTED ? pier__verify(store_ctx, NULL)
                                          : pier__verify_fail(store_ctx, status, 0);
    pier__certificates_free(path);
    return result;
}

/* Only the layer's handshake step can pause. If `configure` has allowed renegotiation, other steps
 * verify certificates too. */
static bool is_in_handshake_step(const pier__connection *connection)
{
    return connection->has_input && connection->passage->output.size == 0;
}

/* The certificate verification callback. After a cache miss in Windows, it pauses the handshake
 * while a pool thread fetches certificates. OpenSSL then calls it a second time. */
static int verify_with_windows(X509_STORE_CTX *store_ctx, void *unused)
{
    (void)unused;
    const pier__connection *connection = pier__connection_of(store_ctx);
    pier_passage *passage = connection->passage;
    if (passage->work_done)
        return verify_with_result(store_ctx, passage->work_done);
    if (X509_STORE_CTX_get0_store(store_ctx) != connection->settings->system_store)
        return pier__verify(store_ctx, NULL);
    pier_status status = try_own_trust(store_ctx);
    if (status == PIER_OK)
        return pier__verify(store_ctx, NULL);
    pier__chain_query *query = status == PIER_UNTRUSTED ? new_query(store_ctx) : NULL;
    if (!query)
        return pier__verify_fail(store_ctx, PIER_NO_MEMORY, 0);

    pier__chain_query_offline(query);
    if (pier__chain_query_result(query).is_cache_miss && is_in_handshake_step(connection) &&
        SSL_set_retry_verify(connection->ssl)) {
        passage->work = (pier_layer_work){pier__chain_query_fetch, pier__chain_query_free, query};
        return 1;
    }
    int result = verify_with_result(store_ctx, query);
    pier__chain_query_free(query);
    return result;
}

/* No roots are copied, so `is_only_trust` has nothing to check. Windows may download roots even if
 * it has none yet. */
pier_status pier__trust_system(pier__settings *settings, pier__pem_loader *loader,
                               bool is_only_trust)
{
    (void)loader, (void)is_only_trust;
    X509_STORE *store = SSL_CTX_get_cert_store(settings->ssl_ctx);
    if (!X509_STORE_up_ref(store))
        return PIER_NO_MEMORY;
    settings->system_store = store;
    SSL_CTX_set_cert_verify_callback(settings->ssl_ctx, verify_with_windows, NULL);
    pier__chain_engine_load();
    return PIER_OK;
}
