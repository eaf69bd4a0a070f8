/* The start functions of TLS: they create a connection's state, and add the TLS layer to a
 * stream. */
#include "tls/connection.h"
#include "tls/names.h"

#include <pier/loop.h>
#include <pier/stream.h>

#include <openssl/err.h>

#include <string.h>

/* This function, new_client() and new_server() store the connection in `*made` even after a
 * failure. It may then be partly initialised, or NULL. */
static pier_status new_connection(pier_tls *tls, bool is_server, pier__connection **made)
{
    pier__connection *self = *made = OPENSSL_zalloc(sizeof *self);
    if (!self)
        return PIER_NO_MEMORY;
    self->settings = pier__settings_acquire(tls, is_server);
    if (!self->settings)
        return PIER_INVALID;
    self->ssl = SSL_new(self->settings->ssl_ctx);
    BIO *bio = self->ssl ? BIO_new(self->settings->bio_method) : NULL;
    if (!bio)
        return PIER_NO_MEMORY;
    BIO_set_data(bio, self);
    BIO_set_init(bio, 1);
    SSL_set_bio(self->ssl, bio, bio);
    (is_server ? SSL_set_accept_state : SSL_set_connect_state)(self->ssl);
    return SSL_set_app_data(self->ssl, self) ? PIER_OK : PIER_NO_MEMORY;
}

/* pier__verify() checks the name by pier's own rule. OpenSSL is given the name too, so that the
 * name is still checked if `configure` replaces that callback. OpenSSL 4 rejects some names, such
 * as "a" and "a-.test". In that case OpenSSL is given a reserved name, which no server has. */
static bool set_verify_host(SSL *ssl, const char *host, const char *name)
{
    static const char reserved[] = "no-such-host.invalid";
    X509_VERIFY_PARAM *params = SSL_get0_param(ssl);
    pier_addr addr;
    if (pier__address_of_host(host, &addr))
        return X509_VERIFY_PARAM_set1_ip(params, addr.ip,
                                         addr.family == PIER_IPV4 ? 4 : sizeof addr.ip);
    return X509_VERIFY_PARAM_set1_host(params, name, strlen(name)) ||
           X509_VERIFY_PARAM_set1_host(params, reserved, strlen(reserved));
}

/* Sets the name that the server's certificate must match, and sends it with SNI unless it is an
 * address. */
static pier_status expect_host(pier__connection *self, const char *host)
{
    char name[PIER_NAME_SIZE];
    pier_status status = pier__name_of_host(host, name);
    if (status != PIER_OK)
        return status;
    self->host = OPENSSL_strdup(name);
    if (!self->host || !set_verify_host(self->ssl, host, name))
        return PIER_NO_MEMORY;
    ERR_clear_error();
    if (pier__name_is_address(name) || SSL_set_tlsext_host_name(self->ssl, name))
        return PIER_OK;
    unsigned long error = ERR_peek_last_error();
    return error && !ERR_COMMON_ERROR(error) ? PIER_BAD_ADDRESS : PIER_NO_MEMORY;
}

static pier_status new_client(pier_tls *tls, const char *host, uint16_t port,
                              pier__connection **made)
{
    pier_status status = new_connection(tls, false, made);
    pier__connection *self = *made;
    if (status == PIER_OK)
        status = expect_host(self, host);
    if (status != PIER_OK)
        return status;
    self->port = port;
    if (self->settings->identities && !pier__identity_use(self->settings->identities, self->ssl))
        return PIER_NO_MEMORY;
    pier__session_cache *sessions = self->settings->sessions;
    return sessions ? pier__session_cache_resume(sessions, self->host, port, self->ssl) : PIER_OK;
}

/* The steps of a layer cannot query the loop or the stream, so this records the time and the local
 * address for them. */
static pier_status new_server(pier_tls *tls, pier_stream *stream, pier__connection **made)
{
    pier_status status = new_connection(tls, true, made);
    pier__connection *self = *made;
    if (status != PIER_OK || !stream)
        return status;
    self->began_at = pier_now(pier_stream_loop(stream));
    pier_addr local;
    if (!self->settings->sni_table.has_addresses || pier_tcp_local_addr(stream, &local) != PIER_OK)
        return PIER_OK;
    char name[PIER_NAME_SIZE];
    pier__name_of_address(local, name);
    self->host = OPENSSL_strdup(name);
    return self->host ? PIER_OK : PIER_NO_MEMORY;
}

/* Call this before the layer starts. Once started, the layer may already have failed and freed the
 * connection. */
static pier_time timeout_of(const pier__connection *self)
{
    return self && self->settings ? self->settings->timeout : 0;
}

static pier_op finish_start(pier_loop *loop, pier__connection *self, pier_time timeout, pier_op op)
{
    if (op < 0 && self)
        pier__tls_layer.free(self);
    ERR_clear_error();
    return pier_timeout(loop, op, timeout);
}

static pier_op wrap(pier_stream *stream, pier__connection *self, pier_status status, pier_cb *cb,
                    void *user)
{
    pier_loop *loop = pier_stream_loop(stream);
    pier_time timeout = timeout_of(self);
    return finish_start(loop, self, timeout,
                        status == PIER_OK ? pier_wrap(stream, &pier__tls_layer, self, cb, user)
                                          : status);
}

pier_op pier_tls_connect(pier_loop *loop, pier_tls *tls, const char *host, uint16_t port,
                         const pier_tcp_opts *opts, pier_cb *cb, void *user)
{
    pier__connection *self;
    pier_op op = new_client(tls, host, port, &self);
    pier_time timeout = timeout_of(self);
    if (op == PIER_OK)
        op = pier_connect_wrap(loop, host, port, opts, &pier__tls_layer, self, cb, user);
    return finish_start(loop, self, timeout, op);
}

pier_op pier_tls_start(pier_stream *stream, pier_tls *tls, const char *host, pier_cb *cb,
                       void *user)
{
    pier_addr peer;
    uint16_t port = pier_tcp_peer_addr(stream, &peer) == PIER_OK ? peer.port : 0;
    pier__connection *self;
    pier_status status = new_client(tls, host, port, &self);
    return wrap(stream, self, status, cb, user);
}

pier_op pier_tls_accept(pier_stream *stream, pier_tls *tls, pier_cb *cb, void *user)
{
    pier__connection *self;
    pier_status status = new_server(tls, stream, &self);
    return wrap(stream, self, status, cb, user);
}
