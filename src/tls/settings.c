/* Building an SSL_CTX and the rest of a pier__settings from a pier_tls_opts. */
#include "tls/settings.h"

#include "base/opts.h"
#include "tls/errors.h"
#include "tls/openssl_init.h"
#include "tls/tickets.h"
#include "tls/verify.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <stdio.h>
#include <string.h>

#define DEFAULT_TIMEOUT (30 * PIER_SECOND)

enum {
    CLIENT_FLAGS = PIER_TLS_SYSTEM_TRUST | PIER_TLS_INSECURE,
    SERVER_FLAGS = PIER_TLS_ANONYMOUS,
    VERSION_FLAGS = PIER_TLS_ONLY_1_2 | PIER_TLS_ONLY_1_3,
    /* A server sends the names of the issuers that it trusts, so that a client can choose its
     * certificate. With more issuers than this it sends none, because the names might not fit in
     * the message. */
    MAX_NAMED_ISSUERS = 64,
};

static pier_status check(const pier_tls_opts *opts, bool is_server)
{
    size_t count = opts->identity_count;
    bool has_role = is_server ? count > 0 || opts->configure : count <= 1;
    /* These combinations would appear to verify the peer, but would not do so. */
    bool is_misleading = pier__pem_is_set(&opts->trust)
                             ? opts->flags & PIER_TLS_INSECURE
                             : (opts->flags & PIER_TLS_ANONYMOUS) && !opts->configure;
    if (!has_role || is_misleading || !count != !opts->identities || opts->timeout < 0 ||
        (opts->flags & (is_server ? CLIENT_FLAGS : SERVER_FLAGS)) ||
        (opts->flags & VERSION_FLAGS) == VERSION_FLAGS)
        return PIER_INVALID;
    if (count > PIER_MAX_IDENTITIES)
        return PIER_LIMIT;
    return pier__check_flags(opts->flags,
                             CLIENT_FLAGS | SERVER_FLAGS | VERSION_FLAGS | PIER_TLS_NO_RESUMPTION);
}

static pier_status set_versions(SSL_CTX *ssl_ctx, uint32_t flags, pier__pem_loader *loader)
{
    SSL_CTX_set_options(ssl_ctx, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_mode(ssl_ctx, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    /* The system's configuration may require a higher minimum version, which is then kept. */
    long least = flags & PIER_TLS_ONLY_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION;
    /* For TLS 1.2, allow only cipher suites that have forward secrecy and authenticated encryption,
     * as those of TLS 1.3 do. */
    if ((SSL_CTX_get_min_proto_version(ssl_ctx) >= least ||
         SSL_CTX_set_min_proto_version(ssl_ctx, least)) &&
        (!(flags & PIER_TLS_ONLY_1_2) || SSL_CTX_set_max_proto_version(ssl_ctx, TLS1_2_VERSION)) &&
        SSL_CTX_set_cipher_list(ssl_ctx, "ECDHE+AESGCM:ECDHE+CHACHA20:DHE+aRSA+AESGCM"))
        return PIER_OK;
    return pier__pem_fail(loader, pier__no_memory_or(PIER_UNSUPPORTED),
                          "OpenSSL lacks the versions or the ciphers that pier uses");
}

/* A server has no session cache, because its tickets contain the sessions. */
static pier_status set_resumption(pier__settings *self, uint32_t flags, bool is_server,
                                  const pier__tls_hooks *hooks)
{
    SSL_CTX_set_session_cache_mode(self->ssl_ctx, SSL_SESS_CACHE_OFF);
    if (flags & PIER_TLS_NO_RESUMPTION) {
        SSL_CTX_set_options(self->ssl_ctx, SSL_OP_NO_TICKET);
        return SSL_CTX_set_num_tickets(self->ssl_ctx, 0) ? PIER_OK : PIER_OS_ERROR;
    }
    if (is_server)
        return pier__tickets_set_up(self->ssl_ctx, &self->ticket_keys);
    SSL_CTX_set_session_cache_mode(self->ssl_ctx,
                                   SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(self->ssl_ctx, hooks->on_new_session);
    self->sessions = pier__session_cache_new();
    return self->sessions ? PIER_OK : PIER_NO_MEMORY;
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *size,
                           const unsigned char *offered, unsigned offered_size, void *settings)
{
    (void)ssl;
    const pier__settings *self = settings;
    unsigned char *found;
    if (SSL_select_next_proto(&found, size, self->protocols, (unsigned)self->protocols_size,
                              offered, offered_size) != OPENSSL_NPN_NEGOTIATED)
        return SSL_TLSEXT_ERR_ALERT_FATAL;
    *chosen = found;
    return SSL_TLSEXT_ERR_OK;
}

static pier_status set_protocols(pier__settings *self, const char *const *names, bool is_server)
{
    uint8_t list[PIER_MAX_PROTOCOLS * (1 + UINT8_MAX)];
    size_t size = 0;
    for (size_t i = 0; names && names[i]; i++) {
        size_t length = strlen(names[i]);
        if (length == 0)
            return PIER_INVALID;
        if (i == PIER_MAX_PROTOCOLS || length > UINT8_MAX)
            return PIER_LIMIT;
        list[size] = (uint8_t)length;
        memcpy(list + size + 1, names[i], length);
        size += 1 + length;
    }
    if (size == 0)
        return PIER_OK;
    if (!is_server)
        return SSL_CTX_set_alpn_protos(self->ssl_ctx, list, (unsigned)size) ? PIER_NO_MEMORY
                                                                            : PIER_OK;
    self->protocols = OPENSSL_memdup(list, size);
    self->protocols_size = size;
    SSL_CTX_set_alpn_select_cb(self->ssl_ctx, choose_protocol, self);
    return self->protocols ? PIER_OK : PIER_NO_MEMORY;
}

static pier_status read_identities(pier__settings *self, const pier_tls_opts *opts,
                                   pier__pem_loader *loader)
{
    if (opts->identity_count == 0)
        return PIER_OK;
    self->identities = OPENSSL_zalloc(opts->identity_count * sizeof *self->identities);
    if (!self->identities)
        return PIER_NO_MEMORY;
    self->identity_count = opts->identity_count;
    for (size_t i = 0; i < self->identity_count; i++) {
        pier_status status =
            pier__identity_read(loader, &opts->identities[i], &self->identities[i]);
        if (status != PIER_OK)
            return status;
    }
    loader->culprit = NULL;
    loader->path = NULL;
    return PIER_OK;
}

/* Checks that OpenSSL accepts each identity, and builds a server's SNI table. This runs after
 * `configure`, which may change the security level. */
static pier_status check_identities(pier__settings *self, const pier_tls_opts *opts, bool is_server,
                                    pier__pem_loader *loader)
{
    for (size_t i = 0; i < self->identity_count; i++) {
        loader->culprit = &opts->identities[i].certificate;
        loader->path = loader->culprit->path;
        pier_status status = pier__identity_check(&self->identities[i], self->ssl_ctx);
        if (status != PIER_OK)
            return pier__pem_fail(loader, status,
                                  "a key or a signature is too weak, or of no type that TLS uses");
        status = is_server ? pier__sni_table_add(&self->sni_table, &self->identities[i]) : PIER_OK;
        if (status != PIER_OK)
            return pier__pem_fail(loader, status, "the certificate's names are damaged");
    }
    pier__sni_table_sort(&self->sni_table);
    return PIER_OK;
}

static pier_status add_trust(SSL_CTX *ssl_ctx, const pier_pem *pem, bool is_server,
                             pier__pem_loader *loader)
{
    pier__certificates *all;
    pier_status status =
        pier__certificates_read(loader, pem, SSL_CTX_get_cert_store(ssl_ctx), &all);
    bool sends_issuer_names = is_server && sk_X509_num(all) <= MAX_NAMED_ISSUERS;
    for (int i = 0; sends_issuer_names && status == PIER_OK && i < sk_X509_num(all); i++) {
        if (!SSL_CTX_add_client_CA(ssl_ctx, sk_X509_value(all, i)))
            status = PIER_NO_MEMORY;
    }
    pier__certificates_free(all);
    if (status == PIER_OK)
        loader->culprit = NULL;
    return status;
}

static pier_status set_trust(pier__settings *self, const pier_tls_opts *opts, bool is_server,
                             pier__pem_loader *loader)
{
    SSL_CTX *ssl_ctx = self->ssl_ctx;
    bool has_own = pier__pem_is_set(&opts->trust);
    if (is_server ? !has_own : opts->flags & PIER_TLS_INSECURE)
        return PIER_OK;
    int require_certificate =
        opts->flags & PIER_TLS_ANONYMOUS ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(ssl_ctx, SSL_VERIFY_PEER | require_certificate, NULL);
    SSL_CTX_set_cert_verify_callback(ssl_ctx, pier__verify, NULL);
    X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(ssl_ctx),
                                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    /* A trusted certificate does not have to be a root. */
    if (!X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(ssl_ctx), X509_V_FLAG_PARTIAL_CHAIN))
        return PIER_OS_ERROR;
    pier_status status = PIER_OK;
    if (!has_own || (opts->flags & PIER_TLS_SYSTEM_TRUST))
        status = pier__trust_system(self, loader, !has_own && !opts->configure);
    return status == PIER_OK && has_own ? add_trust(ssl_ctx, &opts->trust, is_server, loader)
                                        : status;
}

static pier_status set_up(pier__settings *self, const pier_tls_opts *opts, bool is_server,
                          const pier__tls_hooks *hooks, pier__pem_loader *loader)
{
    atomic_init(&self->references, 1);
    self->timeout = opts->timeout ? opts->timeout : DEFAULT_TIMEOUT;
    self->ssl_ctx = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());
    self->bio_method = hooks->new_bio_method();
    if (!self->ssl_ctx || !self->bio_method)
        return PIER_NO_MEMORY;
    if (is_server && !SSL_CTX_set_tlsext_servername_callback(self->ssl_ctx, hooks->on_server_name))
        return PIER_OS_ERROR;
    pier_status status = set_versions(self->ssl_ctx, opts->flags, loader);
    if (status == PIER_OK)
        status = set_resumption(self, opts->flags, is_server, hooks);
    if (status == PIER_OK)
        status = set_protocols(self, opts->protocols, is_server);
    if (status == PIER_OK)
        status = read_identities(self, opts, loader);
    if (status == PIER_OK)
        status = set_trust(self, opts, is_server, loader);
    pier__pem_loader_close(loader);
    if (status == PIER_OK && opts->configure)
        status = opts->configure(opts->context, self->ssl_ctx);
    if (status == PIER_OK && self->ticket_keys)
        status = pier__tickets_use_custom_keys(self->ssl_ctx, self->ticket_keys);
    return status == PIER_OK ? check_identities(self, opts, is_server, loader) : status;
}

/* Sets the application's `culprit` and `reason`. `opts` is a copy of `given`, so a pointer to the
 * copy's `trust` is translated to the address that the application knows. */
static void report_result(const pier_tls_opts *given, const pier_tls_opts *opts, pier_status status,
                          const pier__pem_loader *loader)
{
    const pier_pem *culprit = loader->culprit == &opts->trust ? &given->trust : loader->culprit;
    const char *reason = *loader->reason ? loader->reason : pier_status_message(status);
    if (opts->culprit)
        *opts->culprit = status == PIER_OK ? NULL : culprit;
    if (opts->reason)
        snprintf(opts->reason, PIER_TLS_REASON_SIZE, "%s", status == PIER_OK ? "" : reason);
}

pier_status pier__settings_new(const pier_tls_opts *given, bool is_server,
                               const pier__tls_hooks *hooks, pier__settings **made)
{
    pier_tls_opts opts;
    pier__pem_loader loader = {0};
    pier__settings *self = NULL;
    pier_status status = pier__opts_read(&opts, sizeof opts, given);
    if (status == PIER_OK)
        status = check(&opts, is_server);
    if (status == PIER_OK) {
        self = pier__init_openssl() ? OPENSSL_zalloc(sizeof *self) : NULL;
        status = self ? set_up(self, &opts, is_server, hooks, &loader) : PIER_NO_MEMORY;
        ERR_clear_error();
    }
    report_result(given, &opts, status, &loader);
    if (status != PIER_OK)
        pier__settings_release(self);
    *made = status == PIER_OK ? self : NULL;
    return status;
}

void pier__settings_release(pier__settings *settings)
{
    if (!settings || atomic_fetch_sub(&settings->references, 1) > 1)
        return;
    SSL_CTX_free(settings->ssl_ctx);
    X509_STORE_free(settings->system_store);
    BIO_meth_free(settings->bio_method);
    for (size_t i = 0; i < settings->identity_count; i++)
        pier__identity_clear(&settings->identities[i]);
    OPENSSL_free(settings->identities);
    pier__sni_table_clear(&settings->sni_table);
    pier__session_cache_free(settings->sessions);
    pier__ticket_keys_free(settings->ticket_keys);
    OPENSSL_free(settings->protocols);
    OPENSSL_free(settings);
}
