/* pier-cat: copies standard input to standard output, or both ways over TCP.
 *
 * Files, pipes, terminals and sockets are all streams, so each direction is the same relay. The
 * loop runs until neither has anything left to do. */
#include "program.h"

#include <stdio.h>
#include <stdlib.h>

const char program_name[] = "pier-cat";

static const char help[] =
    "usage: pier-cat [HOST PORT]\n\n"
    "Copies standard input to standard output, byte for byte.\n\n"
    "With HOST, a name or an address, and PORT, it connects by TCP, sends standard input there "
    "and\n"
    "writes what comes back. Each direction passes its own end on, and it exits when both have\n"
    "ended. If the input is a terminal, the peer's end is enough.\n";

static pier_stream *input, *output;
static char peer_name[PIER_NAME_SIZE + sizeof " port 65535"];
static int exit_status = EXIT_SUCCESS;

/* Only the first failure is news. */
static void note_failure(pier_status status, const pier_stream *stream)
{
    const char *subject = stream == input    ? "standard input"
                          : stream == output ? "standard output"
                                             : peer_name;
    if (exit_status == EXIT_SUCCESS && status != PIER_CLOSED)
        complain(subject, pier_status_message(status));
    exit_status = EXIT_FAILURE;
}

static void on_sent(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK)
        note_failure(result->status, result->stream);
    /* A peer that has stopped listening may still have replied, so that is left to be read. */
    if (result->stream == input)
        pier_loop_stop(loop);
}

static void on_shown(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK)
        note_failure(result->status, result->stream);
    if (result->status != PIER_OK || pier_is_terminal(input))
        pier_loop_stop(loop);
    /* The stream has a duplicate, and a reader sees the end only when both are closed. */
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

static void on_connected(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK) {
        note_failure(result->status, NULL);
        return;
    }
    relay(input, result->stream, on_sent);
    relay(result->stream, output, on_shown);
}

static void check_arguments(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (is_help(argv[i])) {
            fputs(help, stdout);
            finish(EXIT_SUCCESS);
        }
    }
    if (argc > 1 && argv[1][0] == '-')
        fail(BAD_ARGUMENTS, argv[1], "unknown option; try --help");
    if (argc == 2)
        fail(BAD_ARGUMENTS, "PORT", "is missing; try --help");
    if (argc > 3)
        fail(BAD_ARGUMENTS, argv[3], "unexpected argument; try --help");
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv);
    make_loop();
    require(pier_stdio(loop, PIER_STDIN, &input), EXIT_FAILURE, "standard input");
    require(pier_stdio(loop, PIER_STDOUT, &output), EXIT_FAILURE, "standard output");
    if (argc == 3) {
        uint16_t port = (uint16_t)parse_number("PORT", argv[2], 1, UINT16_MAX);
        snprintf(peer_name, sizeof peer_name, "%.255s port %d", argv[1], port);
        require(pier_connect(loop, argv[1], port, NULL, on_connected, NULL), BAD_ARGUMENTS,
                argv[1]);
    } else {
        relay(input, output, on_shown);
    }
    pier_loop_run(loop);
    finish(exit_status);
}
