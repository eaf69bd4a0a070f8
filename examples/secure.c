/* TLS for the example servers. It stands between accepting and a server's own handler, which gets a
 * stream like any other. */
#include "secure.h"

#include "credentials.h"

#include <stdlib.h>

static credentials files = {.trust_option = "--client-ca"};
static pier_tls *tls;
static pier_handler *handler;
static pier_time timeout;
static pier_trap *hangups;

bool secure_take_option(char ***argument)
{
    return credentials_take_option(&files, argument);
}

/* A handshake that fails has closed its connection. */
static void on_secured(void *user, const pier_result *result)
{
    if (result->status == PIER_OK)
        handler(user, result->stream);
}

static void on_connection(void *user, pier_stream *stream)
{
    pier_op handshake = pier_tls_accept(stream, tls, on_secured, user);
    if (handshake < 0)
        pier_close(stream, NULL, NULL);
    else if (timeout != PIER_FOREVER) /* else the handshake keeps its own deadline */
        pier_timeout(pier_stream_loop(stream), handshake, timeout);
}

/* Reading files blocks, so it is a job. A failure leaves the old ones in use. */
static pier_status reload(void *user, const pier_job *job)
{
    (void)user;
    (void)job;
    return pier_tls_update(tls, &files.opts);
}

static pier_cb on_hangup;

/* A signal that comes during a reload is kept for this wait, so reloads never overlap. */
static void end_reload(int64_t status)
{
    if (status == PIER_CLOSED || status == PIER_CANCELLED)
        return; /* the server is ending */
    if (status != PIER_OK)
        credentials_print_error(&files, "reloading", (pier_status)status);
    files.culprit = NULL;
    *files.reason = '\0';
    pier_trap_wait(hangups, on_hangup, NULL);
}

static void on_reloaded(void *user, const pier_result *result)
{
    (void)user;
    end_reload(result->status);
}

static void on_hangup(void *user, const pier_result *result)
{
    if (result->status != PIER_OK)
        return;
    pier_op job = pier_job_start(loop, reload, on_reloaded, user);
    if (job < 0)
        end_reload(job);
}

int secure_run(server *self, const char *const *protocols)
{
    if (!files.given)
        return server_run(self);
    if (self->on_udp)
        fail(BAD_ARGUMENTS, files.given, "does not go with --udp");
    if (!files.identity.certificate.path)
        fail(BAD_ARGUMENTS, files.given, "needs --cert");
    files.opts.protocols = protocols;
    tls = credentials_load(&files, pier_tls_server_new, "--cert");

    require(pier_trap_open(loop, &(int){PIER_SIGNAL_HANGUP}, 1, &hangups), EXIT_FAILURE,
            "catching signals");
    require(pier_trap_wait(hangups, on_hangup, NULL), EXIT_FAILURE, "catching signals");

    handler = self->on_connection;
    timeout = self->timeout;
    self->on_connection = on_connection;
    int exit_status = server_run(self);
    pier_tls_free(tls); /* only now can no reload be running */
    return exit_status;
}
