/* pier_tls_get_info(), which reports what a handshake negotiated. The strings are built at the
 * first call, so they cost nothing if the application never asks for them. */
#include "base/opts.h"
#include "tls/connection.h"

#include <pier/name.h>

#include <openssl/err.h>

/* Returns the subject in the format of RFC 4514, in UTF-8. Returns NULL if memory runs out. */
static char *subject_of(const X509 *certificate)
{
    BIO *text = BIO_new(BIO_s_mem());
    char *data = NULL;
    if (text &&
        X509_NAME_print_ex(text, X509_get_subject_name(certificate), 0,
                           XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) >= 0 &&
        BIO_write(text, "", 1) == 1)
        BIO_get_mem_data(text, &data);
    char *copy = OPENSSL_strdup(data);
    BIO_free(text);
    return copy;
}

static bool cache_peer(pier__connection *self)
{
    const X509 *certificate = SSL_get0_peer_certificate(self->ssl);
    if (!certificate)
        return true;
    if (!self->peer)
        self->peer = subject_of(certificate);
    int size = self->certificate ? 0 : i2d_X509(certificate, &self->certificate);
    if (size > 0)
        self->certificate_size = (size_t)size;
    return self->peer && self->certificate_size > 0;
}

static bool cache_protocol(pier__connection *self)
{
    const unsigned char *name;
    unsigned size;
    SSL_get0_alpn_selected(self->ssl, &name, &size);
    if (size > 0 && !self->protocol)
        self->protocol = OPENSSL_strndup((const char *)name, size);
    return size == 0 || self->protocol;
}

/* Returns the SNI name only if it is a valid host name. A client can send any bytes, and a server
 * may put the name in a path or a log line. */
static const char *server_name_of(const SSL *ssl)
{
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    char ascii[PIER_NAME_SIZE];
    return name && pier_host_to_ascii(name, ascii) == PIER_OK ? name : NULL;
}

pier_status pier_tls_get_info(const pier_stream *stream, pier_tls_info *info)
{
    pier__connection *self = pier_layer_state(stream, &pier__tls_layer);
    if (!self)
        return PIER_INVALID;
    if (!cache_peer(self) || !cache_protocol(self)) {
        ERR_clear_error();
        return PIER_NO_MEMORY;
    }
    pier_tls_info all = {
        .version = SSL_get_version(self->ssl),
        .cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(self->ssl)),
        .protocol = self->protocol,
        .server_name = server_name_of(self->ssl),
        .peer = self->peer,
        .certificate = {self->certificate, self->certificate_size},
        .resumed = SSL_session_reused(self->ssl) == 1,
    };
    return pier__stats_write(info, &all, sizeof all);
}
