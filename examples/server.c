/* The command line, start-up and shutdown that the example servers share. */
#include "server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pier_server *tcp; /* NULL when serving datagrams */
static pier_op shutdown_op;
static bool signalled;

static _Noreturn void show_help(const server *self)
{
    char timeout[32];
    snprintf(timeout, sizeof timeout, "%s SECONDS", self->timeout_option);
    printf("usage: %s%s [--host ADDRESS] [--port PORT] [%s]\n\n%s\n\n%s"
           "  --host ADDRESS     a numeric IPv4 or IPv6 address (default: 127.0.0.1)\n"
           "  --port PORT        0 takes any free one (default: 0)\n"
           "  %-17s  how long a connection may stand still, 0 for ever (default: %d)\n",
           program_name, self->usage, timeout, self->about, self->options, timeout,
           self->timeout == PIER_FOREVER ? 0 : (int)(self->timeout / PIER_SECOND));
    finish(EXIT_SUCCESS);
}

static void parse_arguments(server *self, char **argument)
{
    const char *value;
    for (bool options = true; *argument; argument++) {
        if (!options || **argument != '-') {
            if (!self->operand_name || self->operand)
                fail(BAD_ARGUMENTS, *argument, "unexpected argument; try --help");
            self->operand = *argument;
        } else if (strcmp(*argument, "--") == 0) {
            options = false;
        } else if (is_help(*argument)) {
            show_help(self);
        } else if (take_option(&argument, "--host", &value)) {
            self->host = value;
        } else if (take_option(&argument, "--port", &value)) {
            self->port = (uint16_t)parse_number("--port", value, 0, UINT16_MAX);
        } else if (take_option(&argument, self->timeout_option, &value)) {
            self->timeout = parse_timeout(self->timeout_option, value);
        } else if (!self->take_option || !self->take_option(&argument)) {
            fail(BAD_ARGUMENTS, *argument, "unknown option; try --help");
        }
    }
    if (self->operand_name && !self->operand)
        fail(BAD_ARGUMENTS, self->operand_name, "is missing; try --help");
}

void server_init(server *self, int argc, char **argv)
{
    self->host = "127.0.0.1";
    self->timeout_option = self->timeout_option ? self->timeout_option : "--timeout";
    parse_arguments(self, argc > 0 ? argv + 1 : argv);
    make_loop();
}

/* These two store the address that they are bound to in `addr`. */
static pier_status serve_tcp(server *self, pier_addr *addr)
{
    const pier_server_opts *opts = PIER_OPTS(pier_server_opts, .group = self->group);
    pier_status status =
        pier_serve(loop, self->host, self->port, opts, self->on_connection, NULL, &tcp);
    return status == PIER_OK ? pier_server_addr(tcp, addr) : status;
}

static pier_status serve_udp(server *self, pier_addr *addr)
{
    pier_udp *udp;
    pier_status status = pier_udp_open(loop, self->host, self->port, NULL, &udp);
    if (status != PIER_OK)
        return status;
    self->on_udp(udp);
    return pier_udp_local_addr(udp, addr);
}

static void on_shut_down(void *trap, const pier_result *result)
{
    (void)result;
    pier_trap_close(trap, NULL, NULL); /* so that a further signal can end a slow exit */
    pier_loop_stop(loop);
}

static void on_second_signal(void *user, const pier_result *result)
{
    (void)user;
    pier_cancel(result->loop, shutdown_op);
}

static void on_signal(void *user, const pier_result *result)
{
    const server *self = user;
    signalled = result->status == PIER_OK;
    shutdown_op = pier_server_shutdown(tcp, on_shut_down, result->trap);
    if (pier_timeout(loop, shutdown_op, self->grace) > 0)
        pier_trap_wait(result->trap, on_second_signal, NULL);
    else
        on_shut_down(result->trap, result);
}

int server_run(server *self)
{
    pier_addr addr;
    char text[PIER_ADDR_TEXT_SIZE];
    pier_status parsed = pier_addr_parse(self->host, self->port, &addr);
    if (parsed == PIER_BAD_ADDRESS)
        fail(BAD_ARGUMENTS, self->host,
             "not a numeric IPv4 or IPv6 address, or its zone is no interface");
    require(parsed, EXIT_FAILURE, self->host);
    pier_addr_format(&addr, text);
    require(self->on_udp ? serve_udp(self, &addr) : serve_tcp(self, &addr), EXIT_FAILURE, text);

    static const int signals[] = {PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_TERMINATE};
    pier_trap *trap;
    require(pier_trap_open(loop, signals, sizeof signals / sizeof *signals, &trap), EXIT_FAILURE,
            "catching signals");
    require(pier_trap_wait(trap, on_signal, self), EXIT_FAILURE, "catching signals");

    printf("listening on %s (%s)\n", pier_addr_format(&addr, text), pier_loop_backend(loop));
    fflush(stdout);
    pier_loop_run(loop);
    if (!signalled)
        fail(EXIT_FAILURE, "serving", pier_status_message(PIER_NO_MEMORY));
    /* This ends the remaining connections through their callbacks, and joins a group's threads. */
    pier_loop_free(loop);
    return EXIT_SUCCESS;
}
