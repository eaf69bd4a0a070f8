/* TLS as a stream layer. OpenSSL never uses a socket. A custom BIO reads directly from the `input`
 * of the layer's pier_passage, and appends to its `wire`. The BIO therefore needs no buffer of its
 * own. */
#include "tls/connection.h"

#include "tls/errors.h"
#include "tls/names.h"

#include <openssl/err.h>

#include <string.h>

/* The most sessions that one connection caches. Without a limit, one server could evict the
 * sessions of all other servers. */
enum { MAX_TICKETS = 8 };

static size_t input_left(const pier__connection *self)
{
    return self->has_input ? self->passage->input.size - self->passage->used : 0;
}

static int bio_read(BIO *bio, char *into, size_t room, size_t *got)
{
    const pier__connection *self = BIO_get_data(bio);
    pier_passage *passage = self->passage;
    *got = input_left(self) < room ? input_left(self) : room;
    BIO_clear_retry_flags(bio);
    if (*got == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(into, (const char *)passage->input.data + passage->used, *got);
    passage->used += *got;
    return 1;
}

static int bio_write(BIO *bio, const char *data, size_t size, size_t *written)
{
    pier__connection *self = BIO_get_data(bio);
    pier_status status = pier_bytebuf_put(self->passage->wire, data, size);
    BIO_clear_retry_flags(bio);
    if (status != PIER_OK)
        self->failure = status;
    *written = status == PIER_OK ? size : 0;
    return status == PIER_OK;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *new_bio_method(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "pier");
    if (method && BIO_meth_set_read_ex(method, bio_read) &&
        BIO_meth_set_write_ex(method, bio_write) && BIO_meth_set_ctrl(method, bio_control))
        return method;
    BIO_meth_free(method);
    return NULL;
}

static void cache_session(pier__connection *self, SSL_SESSION *session)
{
    if (self->settings->sessions && self->tickets < MAX_TICKETS &&
        SSL_SESSION_is_resumable(session) &&
        pier__session_set_limits(session, self->ssl, (pier_bytes){0})) {
        self->tickets++;
        pier__session_cache_put(self->settings->sessions, self->host, self->port, session);
    }
}

static int on_new_session(SSL *ssl, SSL_SESSION *session)
{
    if (SSL_version(ssl) == TLS1_3_VERSION)
        cache_session(SSL_get_app_data(ssl), session);
    return 0; /* OpenSSL keeps ownership of the session */
}

static int on_server_name(SSL *ssl, int *alert, void *unused)
{
    (void)unused;
    const pier__connection *self = SSL_get_app_data(ssl);
    const char *asked = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    char normal[PIER_NAME_SIZE];
    const char *name = self->host;
    if (asked)
        name = pier__name_of_host(asked, normal) == PIER_OK ? normal : NULL;
    if (pier__sni_table_select(&self->settings->sni_table, name, ssl))
        return SSL_TLSEXT_ERR_OK;
    *alert = SSL_AD_INTERNAL_ERROR;
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

const pier__tls_hooks pier__connection_hooks = {new_bio_method, on_new_session, on_server_name};

/* Begins a step of the layer. Returns false if the connection has already failed. */
static bool begin_step(pier__connection *self, pier_passage *passage, bool has_input)
{
    self->passage = passage;
    self->has_input = has_input;
    ERR_clear_error();
    return self->failure == PIER_OK;
}

/* Returns the status of a step whose OpenSSL call failed with `result`, or was skipped because the
 * connection had already failed. */
static pier_status status_of_failed_call(pier__connection *self, int result)
{
    if (self->failure == PIER_OK) {
        int error = SSL_get_error(self->ssl, result);
        if (error == SSL_ERROR_WANT_READ || self->passage->work.run)
            return PIER_INCOMPLETE;
        if (error == SSL_ERROR_ZERO_RETURN && self->has_input)
            return PIER_END;
        self->failure = pier__tls_failure(self->ssl, &self->failure_code);
    }
    ERR_clear_error();
    self->passage->os_error = self->failure_code;
    self->passage->is_fatal = true;
    return self->failure;
}

/* OpenSSL frees its buffers by itself after application data, but not after a message such as a
 * session ticket. pier asks it to free them only between records, because before 3.0.14 OpenSSL
 * would free a buffer that held part of a record. */
static void release_idle_buffers(const pier__connection *self)
{
    if (!SSL_has_pending(self->ssl) && strcmp(SSL_rstate_string(self->ssl), "RH") == 0)
        SSL_free_buffers(self->ssl);
}

static pier_status handshake(void *state, pier_passage *passage)
{
    pier__connection *self = state;
    int result = begin_step(self, passage, true) ? SSL_do_handshake(self->ssl) : 0;
    if (result != 1 || self->failure != PIER_OK)
        return status_of_failed_call(self, result);
    /* A TLS 1.2 session can be used again, but OpenSSL does not call the new-session callback after
     * a resumption. The session is therefore cached here. */
    if (SSL_version(self->ssl) == TLS1_2_VERSION)
        cache_session(self, SSL_get_session(self->ssl));
    else
        passage->expects_more = !SSL_is_server(self->ssl); /* session tickets may follow */
    release_idle_buffers(self);
    return PIER_OK;
}

/* OpenSSL writes nothing while it has received only part of a message, such as a session ticket. In
 * that case encode() and finish() return PIER_INCOMPLETE, and handshake() receives the rest of the
 * message. */
static pier_status encode(void *state, pier_passage *passage)
{
    pier__connection *self = state;
    bool is_written =
        begin_step(self, passage, false) &&
        SSL_write_ex(self->ssl, passage->input.data, passage->input.size, &(size_t){0});
    return is_written ? PIER_OK : status_of_failed_call(self, 0);
}

static pier_status read_records(pier__connection *self, pier_passage *passage)
{
    for (size_t got; passage->made < passage->output.size; passage->made += got) {
        if (input_left(self) == 0 && !SSL_has_pending(self->ssl))
            return PIER_INCOMPLETE;
        if (!SSL_read_ex(self->ssl, (char *)passage->output.data + passage->made,
                         passage->output.size - passage->made, &got))
            return status_of_failed_call(self, 0);
    }
    return PIER_OK;
}

static pier_status decode(void *state, pier_passage *passage)
{
    pier__connection *self = state;
    pier_status status = begin_step(self, passage, true) ? read_records(self, passage)
                                                         : status_of_failed_call(self, 0);
    if (status == PIER_INCOMPLETE)
        release_idle_buffers(self);
    return status;
}

static pier_status finish(void *state, pier_passage *passage)
{
    pier__connection *self = state;
    int result = begin_step(self, passage, false) ? SSL_do_handshake(self->ssl) : 0;
    if (result != 1)
        return status_of_failed_call(self, result);
    result = SSL_shutdown(self->ssl);
    return result >= 0 ? PIER_OK : status_of_failed_call(self, result);
}

static void free_connection(void *state)
{
    pier__connection *self = state;
    SSL_free(self->ssl);
    pier__settings_release(self->settings);
    OPENSSL_free(self->host);
    OPENSSL_free(self->protocol);
    OPENSSL_free(self->peer);
    OPENSSL_free(self->certificate);
    OPENSSL_free(self);
}

const pier_layer pier__tls_layer = {sizeof(pier_layer), 0, handshake, encode, decode, finish,
                                    free_connection};
