/* From options to an SSL_CTX. */
#include "tls/settings.h"

#include "base/opts.h"
#include "tls/failure.h"
#include "tls/startup.h"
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
    /* A server names the issuers that it trusts, so that a client can choose its certificate. The
     * names of very many would not fit the message. */
    MAX_NAMED_ISSUERS = 64,
};

static pier_status check(const pier_tls_opts *opts, bool is_server)
{
    size_t count = opts->identity_count;
    bool has_role = is_server ? count > 0 || opts->configure : count <= 1;
    /* These would look as if they checked the peer. */
    bool misleads = pier__pem_is_set(&opts->trust)
                        ? opts->flags & PIER_TLS_INSECURE
                        : (opts->flags & PIER_TLS_ANONYMOUS) && !opts->configure;
    if (!has_role || misleads || !count != !opts->identities || opts->timeout < 0 ||
        (opts->flags & (is_server ? CLIENT_FLAGS : SERVER_FLAGS)) ||
        (opts->flags & VERSION_FLAGS) == VERSION_FLAGS)
        return PIER_INVALID;
    if (count > PIER_MAX_IDENTITIES)
        return PIER_LIMIT;
    return pier__check_flags(opts->flags,
                             CLIENT_FLAGS | SERVER_FLAGS | VERSION_FLAGS | PIER_TLS_NO_RESUMPTION);
}

static pier_status set_versions(SSL_CTX *native, uint32_t flags, pier__reader *reader)
{
    SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    /* The system's configuration may ask for more. */
    long least = flags & PIER_TLS_ONLY_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION;
    /* For TLS 1.2, only what is like TLS 1.3's: forward secrecy and authenticated encryption. */
    if ((SSL_CTX_get_min_proto_version(native) >= least ||
         SSL_CTX_set_min_proto_version(native, least)) &&
        (!(flags & PIER_TLS_ONLY_1_2) || SSL_CTX_set_max_proto_version(native, TLS1_2_VERSION)) &&
        SSL_CTX_set_cipher_list(native, "ECDHE+AESGCM:ECDHE+CHACHA20:DHE+aRSA+AESGCM"))
        return PIER_OK;
    return pier__refuse(reader, pier__no_memory_or(PIER_UNSUPPORTED),
                        "OpenSSL lacks the versions or the ciphers that pier uses");
}

/* A server keeps nothing: its tickets carry the sessions. */
static pier_status set_resumption(pier__settings *self, uint32_t flags, bool is_server,
                                  const pier__hooks *hooks)
{
    SSL_CTX_set_session_cache_mode(self->native, SSL_SESS_CACHE_OFF);
    if (flags & PIER_TLS_NO_RESUMPTION) {
        SSL_CTX_set_options(self->native, SSL_OP_NO_TICKET);
        return SSL_CTX_set_num_tickets(self->native, 0) ? PIER_OK : PIER_OS_ERROR;
    }
    if (is_server)
        return pier__tickets_set_up(self->native, &self->ticket_keys);
    SSL_CTX_set_session_cache_mode(self->native,
                                   SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(self->native, hooks->take_ticket);
    self->sessions = pier__sessions_new();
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
        return SSL_CTX_set_alpn_protos(self->native, list, (unsigned)size) ? PIER_NO_MEMORY
                                                                           : PIER_OK;
    self->protocols = OPENSSL_memdup(list, size);
    self->protocols_size = size;
    SSL_CTX_set_alpn_select_cb(self->native, choose_protocol, self);
    return self->protocols ? PIER_OK : PIER_NO_MEMORY;
}

static pier_status read_identities(pier__settings *self, const pier_tls_opts *opts,
                                   pier__reader *reader)
{
    if (opts->identity_count == 0)
        return PIER_OK;
    self->identities = OPENSSL_zalloc(opts->identity_count * sizeof *self->identities);
    if (!self->identities)
        return PIER_NO_MEMORY;
    self->identity_count = opts->identity_count;
    for (size_t i = 0; i < self->identity_count; i++) {
        pier_status status =
            pier__identity_read(reader, &opts->identities[i], &self->identities[i]);
        if (status != PIER_OK)
            return status;
    }
    reader->culprit = NULL;
    reader->path = NULL;
    return PIER_OK;
}

/* It comes after `configure`, which may change the security level. */
static pier_status admit_identities(pier__settings *self, const pier_tls_opts *opts, bool is_server,
                                    pier__reader *reader)
{
    for (size_t i = 0; i < self->identity_count; i++) {
        reader->culprit = &opts->identities[i].certificate;
        reader->path = reader->culprit->path;
        pier_status status = pier__identity_try(&self->identities[i], self->native);
        if (status != PIER_OK)
            return pier__refuse(reader, status,
                                "a key or a signature is too weak, or of no type that TLS uses");
        status = is_server ? pier__hosts_add(&self->hosts, &self->identities[i]) : PIER_OK;
        if (status != PIER_OK)
            return pier__refuse(reader, status, "the certificate's names are damaged");
    }
    pier__hosts_sort(&self->hosts);
    return PIER_OK;
}

static pier_status add_trust(SSL_CTX *native, const pier_pem *pem, bool is_server,
                             pier__reader *reader)
{
    pier__certificates *all;
    pier_status status = pier__certificates_read(reader, pem, SSL_CTX_get_cert_store(native), &all);
    bool names_them = is_server && sk_X509_num(all) <= MAX_NAMED_ISSUERS;
    for (int i = 0; names_them && status == PIER_OK && i < sk_X509_num(all); i++) {
        if (!SSL_CTX_add_client_CA(native, sk_X509_value(all, i)))
            status = PIER_NO_MEMORY;
    }
    pier__certificates_free(all);
    if (status == PIER_OK)
        reader->culprit = NULL;
    return status;
}

static pier_status set_trust(pier__settings *self, const pier_tls_opts *opts, bool is_server,
                             pier__reader *reader)
{
    SSL_CTX *native = self->native;
    bool has_own = pier__pem_is_set(&opts->trust);
    if (is_server ? !has_own : opts->flags & PIER_TLS_INSECURE)
        return PIER_OK;
    int lenience = opts->flags & PIER_TLS_ANONYMOUS ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(native, SSL_VERIFY_PEER | lenience, NULL);
    SSL_CTX_set_cert_verify_callback(native, pier__verify, NULL);
    X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(native),
                                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    /* What is trusted need not be a root. */
    if (!X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(native), X509_V_FLAG_PARTIAL_CHAIN))
        return PIER_OS_ERROR;
    pier_status status = PIER_OK;
    if (!has_own || (opts->flags & PIER_TLS_SYSTEM_TRUST))
        status = pier__trust_system(self, reader, !has_own && !opts->configure);
    return status == PIER_OK && has_own ? add_trust(native, &opts->trust, is_server, reader)
                                        : status;
}

static pier_status set_up(pier__settings *self, const pier_tls_opts *opts, bool is_server,
                          const pier__hooks *hooks, pier__reader *reader)
{
    atomic_init(&self->shares, 1);
    self->timeout = opts->timeout ? opts->timeout : DEFAULT_TIMEOUT;
    self->native = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());
    self->wire = hooks->new_wire();
    if (!self->native || !self->wire)
        return PIER_NO_MEMORY;
    if (is_server && !SSL_CTX_set_tlsext_servername_callback(self->native, hooks->choose_identity))
        return PIER_OS_ERROR;
    pier_status status = set_versions(self->native, opts->flags, reader);
    if (status == PIER_OK)
        status = set_resumption(self, opts->flags, is_server, hooks);
    if (status == PIER_OK)
        status = set_protocols(self, opts->protocols, is_server);
    if (status == PIER_OK)
        status = read_identities(self, opts, reader);
    if (status == PIER_OK)
        status = set_trust(self, opts, is_server, reader);
    pier__reader_close(reader);
    if (status == PIER_OK && opts->configure)
        status = opts->configure(opts->context, self->native);
    if (status == PIER_OK && self->ticket_keys)
        status = pier__tickets_yield(self->native, self->ticket_keys);
    return status == PIER_OK ? admit_identities(self, opts, is_server, reader) : status;
}

/* `opts` is a copy of `given`, and the caller knows only the address of its own `trust`. */
static void explain(const pier_tls_opts *given, const pier_tls_opts *opts, pier_status status,
                    const pier__reader *reader)
{
    const pier_pem *culprit = reader->culprit == &opts->trust ? &given->trust : reader->culprit;
    const char *reason = *reader->reason ? reader->reason : pier_status_message(status);
    if (opts->culprit)
        *opts->culprit = status == PIER_OK ? NULL : culprit;
    if (opts->reason)
        snprintf(opts->reason, PIER_TLS_REASON_SIZE, "%s", status == PIER_OK ? "" : reason);
}

pier_status pier__settings_new(const pier_tls_opts *given, bool is_server, const pier__hooks *hooks,
                               pier__settings **made)
{
    pier_tls_opts opts;
    pier__reader reader = {0};
    pier__settings *self = NULL;
    pier_status status = pier__opts_read(&opts, sizeof opts, given);
    if (status == PIER_OK)
        status = check(&opts, is_server);
    if (status == PIER_OK) {
        self = pier__start_openssl() ? OPENSSL_zalloc(sizeof *self) : NULL;
        status = self ? set_up(self, &opts, is_server, hooks, &reader) : PIER_NO_MEMORY;
        ERR_clear_error();
    }
    explain(given, &opts, status, &reader);
    if (status != PIER_OK)
        pier__settings_release(self);
    *made = status == PIER_OK ? self : NULL;
    return status;
}

void pier__settings_release(pier__settings *settings)
{
    if (!settings || atomic_fetch_sub(&settings->shares, 1) > 1)
        return;
    SSL_CTX_free(settings->native);
    X509_STORE_free(settings->system_store);
    BIO_meth_free(settings->wire);
    for (size_t i = 0; i < settings->identity_count; i++)
        pier__identity_clear(&settings->identities[i]);
    OPENSSL_free(settings->identities);
    pier__hosts_clear(&settings->hosts);
    pier__sessions_free(settings->sessions);
    pier__ticket_keys_free(settings->ticket_keys);
    OPENSSL_free(settings->protocols);
    OPENSSL_free(settings);
}
