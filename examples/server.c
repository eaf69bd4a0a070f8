/* The command line, start-up and shutdown that the example servers share. */
#include "server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* There is one of these for each socket, and only socket activation gives more than one. */
static struct service {
    pier_server *server; /* NULL when serving datagrams */
    pier_op shutdown;
    char address[128]; /* an IP address and a port, or the name of a Unix socket */
} services[PIER_MAX_ACTIVATED];
static size_t service_count, shutdowns_left;
static bool signalled;

static _Noreturn void show_help(const server *self)
{
    char timeout[32];
    snprintf(timeout, sizeof timeout, "%s SECONDS", self->timeout_option);
    printf("usage: %s%s [--host ADDRESS] [--port PORT] [%s]\n\n%s\n\n%s"
           "  --host ADDRESS     a numeric IPv4 or IPv6 address (default: 127.0.0.1)\n"
           "  --port PORT        0 takes any free one (default: 0)\n"
           "  %-17s  how long a connection may stand still, 0 for ever (default: %d)\n\n"
           "Sockets that are passed by LISTEN_FDS and LISTEN_PID replace --host and --port.\n",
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

static pier_status serve_connections(server *self, pier_listener *listener)
{
    struct service *service = &services[service_count++];
    pier_addr addr;
    pier_local_name name;
    if (pier_listener_addr(listener, &addr) == PIER_OK)
        pier_addr_format(&addr, service->address);
    else if (pier_local_listener_name(listener, &name) == PIER_OK)
        snprintf(service->address, sizeof service->address, "%s%.120s",
                 name.flags & PIER_LOCAL_ABSTRACT ? "@" : "", name.text);
    return pier_serve_listener(listener, PIER_OPTS(pier_server_opts, .group = self->group),
                               self->on_connection, NULL, &service->server);
}

static pier_status serve_datagrams(server *self, pier_udp *udp)
{
    pier_addr addr;
    pier_status status = pier_udp_local_addr(udp, &addr);
    if (status == PIER_OK)
        pier_addr_format(&addr, services[service_count++].address);
    self->on_udp(udp);
    return status;
}

static void serve_inherited_sockets(server *self)
{
    pier_native socket;
    for (pier_status status;
         (status = pier_activation_take(loop, NULL, &socket)) != PIER_NOT_FOUND;) {
        if (status == PIER_INVALID)
            fail(EXIT_FAILURE, "LISTEN_FDS", "is not the number of the inherited sockets");
        require(status, EXIT_FAILURE, "LISTEN_FDS");
        pier_udp *udp;
        pier_listener *listener;
        status = self->on_udp ? pier_adopt_udp(loop, socket, &udp)
                              : pier_adopt_listener(loop, socket, &listener);
        if (status == PIER_INVALID)
            fail(EXIT_FAILURE, "LISTEN_FDS",
                 self->on_udp ? "passes something that is not a UDP socket"
                              : "passes something that is not a listening socket");
        require(status, EXIT_FAILURE, "LISTEN_FDS");
        require(self->on_udp ? serve_datagrams(self, udp) : serve_connections(self, listener),
                EXIT_FAILURE, "LISTEN_FDS");
    }
}

static void serve_own_socket(server *self)
{
    pier_addr addr;
    char text[PIER_ADDR_TEXT_SIZE];
    pier_status parsed = pier_addr_parse(self->host, self->port, &addr);
    if (parsed == PIER_BAD_ADDRESS)
        fail(BAD_ARGUMENTS, self->host,
             "not a numeric IPv4 or IPv6 address, or its zone is no interface");
    require(parsed, EXIT_FAILURE, self->host);
    pier_addr_format(&addr, text);
    pier_udp *udp;
    pier_listener *listener;
    require(self->on_udp ? pier_udp_open(loop, self->host, self->port, NULL, &udp)
                         : pier_listen(loop, self->host, self->port, NULL, &listener),
            EXIT_FAILURE, text);
    require(self->on_udp ? serve_datagrams(self, udp) : serve_connections(self, listener),
            EXIT_FAILURE, text);
}

static void on_shut_down(void *trap, const pier_result *result)
{
    (void)result;
    if (--shutdowns_left > 0)
        return;
    pier_trap_close(trap, NULL, NULL); /* so that a further signal can end a slow exit */
    pier_loop_stop(loop);
}

static void on_second_signal(void *user, const pier_result *result)
{
    (void)user;
    for (size_t i = 0; i < service_count; i++)
        pier_cancel(result->loop, services[i].shutdown);
}

static void on_signal(void *user, const pier_result *result)
{
    const server *self = user;
    signalled = result->status == PIER_OK;
    pier_trap_wait(result->trap, on_second_signal, NULL);
    shutdowns_left = service_count;
    for (struct service *each = services; each < services + service_count; each++) {
        each->shutdown = pier_server_shutdown(each->server, on_shut_down, result->trap);
        if (pier_timeout(loop, each->shutdown, self->grace) < 0)
            on_shut_down(result->trap, result);
    }
}

int server_run(server *self)
{
    serve_inherited_sockets(self);
    if (service_count == 0)
        serve_own_socket(self);

    static const int signals[] = {PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_TERMINATE};
    pier_trap *trap;
    require(pier_trap_open(loop, signals, sizeof signals / sizeof *signals, &trap), EXIT_FAILURE,
            "catching signals");
    require(pier_trap_wait(trap, on_signal, self), EXIT_FAILURE, "catching signals");

    for (size_t i = 0; i < service_count; i++)
        printf("listening on %s (%s)\n", services[i].address, pier_loop_backend(loop));
    fflush(stdout);
    pier_loop_run(loop);
    if (!signalled)
        fail(EXIT_FAILURE, "serving", pier_status_message(PIER_NO_MEMORY));
    /* This ends the remaining connections through their callbacks, and joins a group's threads. */
    pier_loop_free(loop);
    return EXIT_SUCCESS;
}
