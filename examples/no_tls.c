/* Stubs for the functions of pier-tls that the examples call, for a build without OpenSSL. */
#include <pier.h>

pier_status pier_tls_client_new(const pier_tls_opts *opts, pier_tls **tls)
{
    (void)opts;
    *tls = NULL;
    return PIER_UNSUPPORTED;
}

pier_status pier_tls_server_new(const pier_tls_opts *opts, pier_tls **tls)
{
    return pier_tls_client_new(opts, tls);
}

pier_status pier_tls_update(pier_tls *tls, const pier_tls_opts *opts)
{
    (void)tls, (void)opts;
    return PIER_UNSUPPORTED;
}

void pier_tls_free(pier_tls *tls)
{
    (void)tls;
}

pier_op pier_tls_connect(pier_loop *loop, pier_tls *tls, const char *host, uint16_t port,
                         const pier_tcp_opts *opts, pier_cb *cb, void *user)
{
    (void)loop, (void)tls, (void)host, (void)port, (void)opts, (void)cb, (void)user;
    return PIER_UNSUPPORTED;
}

pier_op pier_tls_accept(pier_stream *stream, pier_tls *tls, pier_cb *cb, void *user)
{
    (void)stream, (void)tls, (void)cb, (void)user;
    return PIER_UNSUPPORTED;
}
