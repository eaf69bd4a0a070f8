/* pier-echo: sends back whatever it receives.
 *
 * A connection has no state except its stream. The server receives a buffer, writes the same
 * buffer, and receives again only when the write has completed. This is the backpressure: if a
 * client does not read, the server stops reading from it, and the client costs one buffer. An idle
 * client costs no buffer.
 *
 * Datagrams are handled in the same way, one batch at a time. TLS and compression are layers, so
 * they change none of this. echo_tasks.c serves connections in the same way from tasks. */
#include "echo_tasks.h"
#include "secure.h"
#include "zlib_layer.h"

#include <string.h>

enum { BATCH = 64 };

const char program_name[] = "pier-echo";

static bool compresses, uses_tasks;

static void receive(pier_stream *stream);
static void receive_datagrams(pier_udp *udp);
static pier_handler on_connection;
static bool take_own_option(char ***argument);

static server echo = {
    .usage = " [--udp] [--tasks] [--zlib]" SECURE_USAGE,
    .about = "Sends back whatever it receives.",
    .options = "  --udp              serve datagrams instead of TCP connections\n"
               "  --tasks            serve each connection from a task instead of callbacks\n"
               "  --zlib             speak one zlib stream each way, inside TLS if there is "
               "any\n" SECURE_OPTIONS,
    .take_option = take_own_option,
    .timeout = PIER_FOREVER,
    .on_connection = on_connection,
};

/* Gives `op` its timeout, or resets the stream if `op` did not start. A close would send the
 * layers' end marks, and the client would mistake a truncated reply for a complete one. */
static void reset_unless_started(pier_stream *stream, pier_op op)
{
    if (pier_timeout(loop, op, echo.timeout) < 0)
        pier_reset(stream, NULL, NULL);
}

static void on_written(void *user, const pier_result *result)
{
    (void)user;
    if (result->status == PIER_OK)
        receive(result->stream);
    else
        pier_reset(result->stream, NULL, NULL);
}

static void on_received(void *user, const pier_result *result)
{
    (void)user;
    pier_stream *stream = result->stream;
    if (result->status == PIER_OK)
        reset_unless_started(stream, pier_write_buf(stream, result->buf, on_written, NULL));
    else if (result->status == PIER_END)
        reset_unless_started(stream, pier_flush_close(stream, NULL, NULL));
    else if (result->status == PIER_TIMED_OUT)
        pier_close(stream, NULL, NULL); /* everything that was received has been written */
    else
        pier_reset(stream, NULL, NULL);
}

static void receive(pier_stream *stream)
{
    reset_unless_started(stream, pier_recv(stream, on_received, NULL));
}

static void on_wrapped(void *user, const pier_result *result)
{
    (void)user;
    if (result->status == PIER_OK)
        receive(result->stream);
}

static void on_connection(void *user, pier_stream *stream)
{
    (void)user;
    if (compresses)
        reset_unless_started(stream, zlib_wrap(stream, on_wrapped, NULL));
    else
        receive(stream);
}

static void on_answered(void *buf, const pier_result *result)
{
    (void)result;
    pier_buf_release(buf);
}

static void on_all_answered(void *user, const pier_result *result)
{
    (void)user;
    receive_datagrams(result->udp);
}

static void on_datagrams(void *user, const pier_result *result)
{
    (void)user;
    /* Send each reply separately, so that a failure for one sender does not affect the others. */
    for (size_t i = 0; i < result->count; i++) {
        const pier_datagram *datagram = &result->datagrams[i];
        if (pier_udp_send_batch(result->udp, datagram, 1, on_answered, datagram->buf) > 0)
            pier_buf_retain(datagram->buf);
    }
    /* Sends complete in order, so an empty batch completes when all the replies have been sent. */
    if (pier_udp_send_batch(result->udp, NULL, 0, on_all_answered, NULL) < 0)
        pier_loop_stop(loop);
}

static void receive_datagrams(pier_udp *udp)
{
    if (pier_udp_recv(udp, BATCH, on_datagrams, NULL) < 0)
        pier_loop_stop(loop);
}

static bool take_own_option(char ***argument)
{
    if (strcmp(**argument, "--udp") == 0)
        echo.on_udp = receive_datagrams;
    else if (strcmp(**argument, "--tasks") == 0)
        uses_tasks = true;
    else if (strcmp(**argument, "--zlib") == 0)
        compresses = true;
    else
        return secure_take_option(argument);
    return true;
}

int main(int argc, char **argv)
{
    server_init(&echo, argc, argv);
    if (compresses && echo.on_udp)
        fail(BAD_ARGUMENTS, "--zlib", "does not go with --udp");
    if (compresses && !has_zlib)
        fail(BAD_ARGUMENTS, "--zlib", "needs a build with zlib");
    if (uses_tasks && echo.on_udp)
        fail(BAD_ARGUMENTS, "--tasks", "does not go with --udp");
    if (uses_tasks) {
        echo_tasks_configure(echo.timeout, compresses);
        echo.on_connection = echo_tasks_on_connection;
    }
    return secure_run(&echo, NULL);
}
