/* The peer: OpenSSL on blocking sockets. */
#include "end.h"
#include "measure.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct blocking_end {
    end base;
    SSL_CTX *context;
    int listener;
    SSL_SESSION *session; /* to resume */
    SSL *kept[MAX_STAYING];
    size_t kept_count;
    char room[SSL3_RT_MAX_PLAIN_LENGTH]; /* a read returns at most one record */
} blocking_end;

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

/* A listener's connections inherit the option. */
static int new_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0,
            "making a socket");
    return fd;
}

static void set_up_server(blocking_end *self)
{
    struct sockaddr_in addr = loopback(0);
    socklen_t size = sizeof addr;
    self->listener = new_socket();
    require(bind(self->listener, (struct sockaddr *)&addr, size) == 0 &&
                listen(self->listener, SOMAXCONN) == 0 &&
                getsockname(self->listener, (struct sockaddr *)&addr, &size) == 0 &&
                SSL_CTX_use_certificate(self->context, the_credentials()->certificate) &&
                SSL_CTX_use_PrivateKey(self->context, the_credentials()->key),
            "listening with OpenSSL");
    self->base.port = ntohs(addr.sin_port);
    /* pier also does without the session cache and the automatic chain: tickets carry the sessions,
     * and the certificate chain is sent as it was given. */
    SSL_CTX_set_session_cache_mode(self->context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(self->context, SSL_MODE_NO_AUTO_CHAIN);
}

static void set_up_client(blocking_end *self)
{
    SSL_CTX_set_verify(self->context, SSL_VERIFY_PEER, NULL);
    require(
        X509_STORE_add_cert(SSL_CTX_get_cert_store(self->context), the_credentials()->certificate),
        "trusting the certificate");
}

static end *make(end base)
{
    blocking_end *self = allocate(1, sizeof *self);
    self->base = base;
    self->context = SSL_CTX_new(base.is_server ? TLS_server_method() : TLS_client_method());
    require(self->context != NULL, "making an SSL_CTX");
    impose_suite(self->context, base.how.suite);
    if (base.how.releases_buffers)
        SSL_CTX_set_mode(self->context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(self->context, base.how.tuning.read_ahead > 0);
    SSL_CTX_set_default_read_buffer_len(self->context, base.how.tuning.read_ahead);
    (base.is_server ? set_up_server : set_up_client)(self);
    return &self->base;
}

static SSL *accept_one(blocking_end *self)
{
    int fd = accept(self->listener, NULL, NULL);
    SSL *ssl = SSL_new(self->context);
    require(fd >= 0 && ssl && SSL_set_fd(ssl, fd) && SSL_accept(ssl) == 1,
            "accepting with OpenSSL");
    return ssl;
}

/* The client does the checks, so that they do not count towards any server's cost. */
static SSL *connect_one(blocking_end *self)
{
    struct sockaddr_in addr = loopback(self->base.port);
    char name[] = SERVER_NAME;
    int fd = new_socket();
    SSL *ssl = SSL_new(self->context);
    /* Close with a reset, to avoid leaving thousands of ports in TIME_WAIT. */
    struct linger reset = {1, 0};
    require(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) == 0 &&
                connect(fd, (struct sockaddr *)&addr, sizeof addr) == 0 && ssl &&
                SSL_set_fd(ssl, fd) && SSL_set_tlsext_host_name(ssl, name) &&
                SSL_set1_host(ssl, name) && SSL_set_session(ssl, self->session) &&
                SSL_connect(ssl) == 1,
            "connecting with OpenSSL");
    check_suite(self->base.how.suite, SSL_get_version(ssl),
                SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl)));
    require(SSL_get_negotiated_group(ssl) == NID_X25519, "exchanging keys by X25519");
    require(SSL_session_reused(ssl) == (self->session != NULL), "resuming a session");
    return ssl;
}

static SSL *open_one(blocking_end *self)
{
    return self->base.is_server ? accept_one(self) : connect_one(self);
}

static void close_one(SSL *ssl)
{
    close(SSL_get_fd(ssl));
    SSL_free(ssl);
}

static void keep(blocking_end *self, SSL *ssl)
{
    require(self->kept_count < MAX_STAYING, "keeping a connection");
    self->kept[self->kept_count++] = ssl;
}

static void write_bytes(SSL *ssl, const void *data, size_t size)
{
    require(SSL_write_ex(ssl, data, size, &(size_t){0}), "writing with OpenSSL");
}

static void read_bytes(blocking_end *self, SSL *ssl, transfer *expected)
{
    for (size_t got; expected->done < expected->size;) {
        require(SSL_read_ex(ssl, self->room, sizeof self->room, &got), "reading with OpenSSL");
        take_bytes(expected, self->room, got);
    }
}

static void write_end(SSL *ssl)
{
    require(SSL_shutdown(ssl) >= 0, "ending with OpenSSL");
}

static void read_end(blocking_end *self, SSL *ssl)
{
    require(SSL_get_error(ssl, SSL_read(ssl, self->room, 1)) == SSL_ERROR_ZERO_RETURN,
            "reading the end with OpenSSL");
}

static void open_for_transfers(end *base, size_t amount)
{
    (void)amount;
    blocking_end *self = (blocking_end *)base;
    SSL *ssl = open_one(self);
    keep(self, ssl);
    if (!base->how.tuning.buffer)
        return;
    BIO *buffer = BIO_new(BIO_f_buffer());
    BIO *wire = SSL_get_rbio(ssl);
    require(buffer && BIO_set_buffer_size(buffer, (long)base->how.tuning.buffer) > 0 &&
                BIO_up_ref(wire),
            "making a buffer");
    BIO_push(buffer, wire);
    SSL_set_bio(ssl, buffer, buffer);
}

static void move(end *base, size_t amount)
{
    blocking_end *self = (blocking_end *)base;
    SSL *ssl = self->kept[0];
    if (!base->is_server) {
        read_bytes(self, ssl, &base->transfer);
        return;
    }
    size_t size = base->how.tuning.write_size ? base->how.tuning.write_size : NOISE_SIZE;
    for (size_t sent = 0; sent < amount; sent += size)
        write_bytes(ssl, noise_at(sent), size);
    require(BIO_flush(SSL_get_wbio(ssl)) == 1, "flushing");
}

static void end_transfers(end *base, size_t amount)
{
    (void)amount;
    blocking_end *self = (blocking_end *)base;
    if (base->is_server)
        write_end(self->kept[0]);
    else
        read_end(self, self->kept[0]);
}

static SSL *open_and_echo(blocking_end *self)
{
    SSL *ssl = open_one(self);
    if (!self->base.is_server)
        write_bytes(ssl, noise_at(0), MESSAGE_SIZE);
    read_bytes(self, ssl, &(transfer){.size = MESSAGE_SIZE, .checks_all = true});
    if (self->base.is_server)
        write_bytes(ssl, self->room, MESSAGE_SIZE);
    return ssl;
}

static void visit(end *base, size_t amount)
{
    blocking_end *self = (blocking_end *)base;
    for (size_t i = 0; i < amount; i++) {
        SSL *ssl = open_and_echo(self);
        if (!base->is_server)
            write_end(ssl);
        read_end(self, ssl);
        if (base->is_server)
            write_end(ssl);
        if (base->how.resumes) {
            SSL_SESSION_free(self->session);
            self->session = SSL_get1_session(ssl);
            require(self->session != NULL, "getting a session");
        }
        close_one(ssl);
    }
}

/* The idle connections have no pending read. A blocking read would need a thread, and would hold a
 * buffer in every mode. */
static void stay(end *base, size_t amount)
{
    blocking_end *self = (blocking_end *)base;
    for (size_t i = 0; i < amount; i++)
        keep(self, open_and_echo(self));
}

static void free_end(end *base)
{
    blocking_end *self = (blocking_end *)base;
    for (size_t i = 0; i < self->kept_count; i++)
        close_one(self->kept[i]);
    if (base->is_server)
        close(self->listener);
    SSL_SESSION_free(self->session);
    SSL_CTX_free(self->context);
    free(self);
}

const kit with_openssl = {
    make,
    {[OPEN] = open_for_transfers,
     [MOVE] = move,
     [END] = end_transfers,
     [VISIT] = visit,
     [STAY] = stay},
    free_end,
};
