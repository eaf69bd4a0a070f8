/* TLS for the example servers. This code runs the handshake on each accepted connection, and then
 * passes an ordinary stream to the server's own handler. */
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

/* If the handshake failed, pier has already closed the connection. */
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
    else if (timeout != PIER_FOREVER) /* otherwise the handshake's default deadline applies */
        pier_timeout(pier_stream_loop(stream), handshake, timeout);
}

/* Reading files blocks, so the reload runs as a job on the thread pool. If it fails, the old
 * certificates stay in use. */
static pier_status reload(void *user, const pier_job *job)
{
    (void)user;
    (void)job;
    return pier_tls_update(tls, &files.opts);
}

static pier_cb on_hangup;

/* Waits for the next signal only after the reload has ended, so reloads never overlap. The trap
 * keeps a signal that arrives during a reload. */
static void end_reload(int64_t status)
{
    if (status == PIER_CLOSED || status == PIER_CANCELLED)
        return; /* the server is shutting down */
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
    pier_tls_free(tls); /* the loop has been freed, so no reload is running */
    return exit_status;
}
