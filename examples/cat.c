/* pier-cat: copies standard input to standard output, or copies both ways over TCP.
 *
 * Files, pipes, terminals, sockets and the layers on them are all streams, so each direction uses
 * the same pier_relay() call. The loop runs until both directions have finished. */
#include "credentials.h"
#include "zlib_layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char program_name[] = "pier-cat";

static const char help[] =
    "usage: pier-cat [[--tls [--ca FILE] [--cert FILE [--key FILE]]] [--zlib] HOST PORT]\n\n"
    "Copies standard input to standard output, byte for byte.\n\n"
    "With HOST, a name or an address, and PORT, it connects by TCP, sends standard input there "
    "and\n"
    "writes what comes back. Each direction passes its own end on, and it exits when both have\n"
    "ended. If the input is a terminal, the peer's end is enough.\n\n"
    "  --tls        speak TLS; the server's certificate must be for HOST\n"
    "  --ca FILE    and lead to one of these, in PEM form (default: the system's roots)\n"
    "  --cert FILE  a chain to show if the server asks for one\n"
    "  --key FILE   its private key (default: in the --cert file)\n"
    "  --zlib       speak one zlib stream each way, inside TLS if there is any\n";

static const char *host, *port_text;
static bool encrypts, compresses;
static credentials files = {.trust_option = "--ca"};

static pier_stream *input, *output, *peer;
static char peer_name[PIER_NAME_SIZE + sizeof " port 65535"];
static int exit_status = EXIT_SUCCESS;

/* Records a failure. Only the first failure is printed. */
static void note_failure(pier_status status, const pier_stream *stream)
{
    const char *subject = stream == input    ? "standard input"
                          : stream == output ? "standard output"
                                             : peer_name;
    if (exit_status == EXIT_SUCCESS && status != PIER_CLOSED)
        print_error(subject, pier_status_message(status));
    exit_status = EXIT_FAILURE;
}

static void on_sent(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK)
        note_failure(result->status, result->stream);
    /* If sending failed, keep running: a peer that has stopped reading may still have replied. */
    if (result->stream == input)
        pier_loop_stop(loop);
}

static void on_output_done(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK)
        note_failure(result->status, result->stream);
    if (result->status != PIER_OK || pier_is_terminal(input))
        pier_loop_stop(loop);
    /* The stream holds a duplicate of standard output. The program that reads our output sees its
     * end only when both are closed. */
    pier_close(output, NULL, NULL);
    fclose(stdout);
}

static void relay(pier_stream *from, pier_stream *to, pier_cb *cb)
{
    uint32_t flags = PIER_RELAY_ONE_WAY | (to == output ? PIER_RELAY_KEEP_OPEN : 0);
    pier_op op = pier_relay(from, to, PIER_OPTS(pier_relay_opts, .flags = flags), cb, NULL);
    if (op < 0) {
        note_failure((pier_status)op, from);
        pier_loop_stop(loop);
    }
}

static void on_ready(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK) {
        note_failure(result->status, NULL);
        return;
    }
    peer = result->stream;
    relay(input, peer, on_sent);
    relay(peer, output, on_output_done);
}

static void on_connected(void *user, const pier_result *result)
{
    if (result->status != PIER_OK || !compresses) {
        on_ready(user, result);
        return;
    }
    pier_op op = zlib_wrap(result->stream, on_ready, NULL);
    if (op < 0)
        note_failure((pier_status)op, NULL);
}

static void connect_to_peer(void)
{
    uint16_t port = (uint16_t)parse_number("PORT", port_text, 1, UINT16_MAX);
    snprintf(peer_name, sizeof peer_name, "%.255s port %d", host, port);
    pier_tls *tls = encrypts ? credentials_load(&files, pier_tls_client_new, "--tls") : NULL;
    pier_op op = tls ? pier_tls_connect(loop, tls, host, port, NULL, on_connected, NULL)
                     : pier_connect(loop, host, port, NULL, on_connected, NULL);
    pier_tls_free(tls); /* the connection keeps the settings that it needs */
    require(op, BAD_ARGUMENTS, host);
}

static void parse_arguments(char **argument)
{
    for (; *argument; argument++) {
        if (**argument != '-') {
            if (port_text)
                fail(BAD_ARGUMENTS, *argument, "unexpected argument; try --help");
            *(host ? &port_text : &host) = *argument;
        } else if (is_help(*argument)) {
            fputs(help, stdout);
            finish(EXIT_SUCCESS);
        } else if (strcmp(*argument, "--tls") == 0) {
            encrypts = true;
        } else if (strcmp(*argument, "--zlib") == 0) {
            compresses = true;
        } else if (!credentials_take_option(&files, &argument)) {
            fail(BAD_ARGUMENTS, *argument, "unknown option; try --help");
        }
    }
}

static void check_arguments(void)
{
    if (files.given && !encrypts)
        fail(BAD_ARGUMENTS, files.given, "needs --tls");
    if (!host && (encrypts || compresses))
        fail(BAD_ARGUMENTS, encrypts ? "--tls" : "--zlib", "needs HOST and PORT");
    if (host && !port_text)
        fail(BAD_ARGUMENTS, "PORT", "is missing; try --help");
    if (compresses && !has_zlib)
        fail(BAD_ARGUMENTS, "--zlib", "needs a build with zlib");
}

int main(int argc, char **argv)
{
    parse_arguments(argc > 0 ? argv + 1 : argv);
    check_arguments();
    make_loop();
    require(pier_stdio(loop, PIER_STDIN, &input), EXIT_FAILURE, "standard input");
    require(pier_stdio(loop, PIER_STDOUT, &output), EXIT_FAILURE, "standard output");
    if (host)
        connect_to_peer();
    else
        relay(input, output, on_output_done);
    pier_loop_run(loop);
    /* After a failure, reset the connection. A close would send the layers' end marks, and the peer
     * would mistake truncated data for complete data. */
    if (exit_status != EXIT_SUCCESS)
        pier_reset(peer, NULL, NULL);
    finish(exit_status);
}
