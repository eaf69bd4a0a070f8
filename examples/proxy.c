/* pier-proxy: forwards TCP connections to another server.
 *
 * The main loop accepts connections, and distributes them among the loops of a group. A connection
 * has no state except its two streams. Connections share only the rate limiters, so the program
 * needs no lock. */
#include "server.h"

#include <stdlib.h>

#define CONNECT_TIMEOUT (30 * PIER_SECOND)

const char program_name[] = "pier-proxy";

static const char *target; /* the value of --to */
static char host[PIER_HOST_SIZE];
static uint16_t port;
static uint64_t loops, rate;
static pier_limiter *uploads, *downloads; /* NULL without --rate */

static pier_handler on_connection;
static bool take_own_option(char ***argument);

static server proxy = {
    .usage = " --to HOST:PORT [--loops N] [--rate BYTES_PER_SECOND]",
    .about =
        "Passes each connection on to HOST:PORT. After an interrupt it takes no more, and gives\n"
        "the open ones 10 seconds to finish, or until a second interrupt.",
    .options = "  --to HOST:PORT     a name or an address; IPv6 goes in brackets\n"
               "  --loops N          how many threads serve (default: one for each core)\n"
               "  --rate N           bytes a second each way, for all connections together\n",
    .take_option = take_own_option,
    .timeout_option = "--idle",
    .timeout = PIER_FOREVER,
    .grace = 10 * PIER_SECOND,
    .on_connection = on_connection,
};

typedef struct tunnel {
    pier_stream *client, *upstream;
} tunnel;

/* After a failure, reset both streams, so that each peer knows that its data may be incomplete. */
static void end_tunnel(tunnel *self, int64_t status)
{
    (status == PIER_OK ? pier_close : pier_reset)(self->client, NULL, NULL);
    (status == PIER_OK ? pier_close : pier_reset)(self->upstream, NULL, NULL);
    free(self);
}

static void on_relayed(void *user, const pier_result *result)
{
    end_tunnel(user, result->status);
}

static void on_connected(void *user, const pier_result *result)
{
    tunnel *self = user;
    self->upstream = result->stream;
    pier_op relay = result->status;
    if (result->status == PIER_OK)
        relay = pier_relay(self->client, self->upstream,
                           PIER_OPTS(pier_relay_opts, .idle = proxy.timeout), on_relayed, self);
    if (relay < 0)
        end_tunnel(self, relay);
}

static pier_op begin_tunnel(tunnel *self)
{
    pier_loop *own = pier_stream_loop(self->client);
    if (rate && (pier_stream_set_limiter(self->client, PIER_READS, uploads) != PIER_OK ||
                 pier_stream_set_limiter(self->client, PIER_WRITES, downloads) != PIER_OK))
        return PIER_NO_MEMORY;
    return pier_timeout(own, pier_connect(own, host, port, NULL, on_connected, self),
                        CONNECT_TIMEOUT);
}

static void on_connection(void *user, pier_stream *client)
{
    (void)user;
    tunnel *self = calloc(1, sizeof *self);
    if (self)
        self->client = client;
    if (!self || begin_tunnel(self) < 0) {
        pier_reset(client, NULL, NULL);
        free(self);
    }
}

static bool take_own_option(char ***argument)
{
    const char *value;
    if (take_option(argument, "--loops", &value))
        loops = parse_number("--loops", value, 1, PIER_MAX_LOOPS);
    else if (take_option(argument, "--rate", &value))
        rate = parse_number("--rate", value, 0, PIER_MAX_RATE);
    else
        return take_option(argument, "--to", &target);
    return true;
}

int main(int argc, char **argv)
{
    server_init(&proxy, argc, argv);
    if (!target)
        fail(BAD_ARGUMENTS, "--to", "is missing; try --help");
    if (pier_host_split(target, 0, host, &port) != PIER_OK || port == 0)
        fail(BAD_ARGUMENTS, target, "needs to be HOST:PORT, with a port from 1 to 65535");
    require(pier_group_open(loop, (size_t)loops, &proxy.group), EXIT_FAILURE, "starting the loops");
    if (rate) {
        require(pier_limiter_new(loop, rate, NULL, &uploads), EXIT_FAILURE, "--rate");
        require(pier_limiter_new(loop, rate, NULL, &downloads), EXIT_FAILURE, "--rate");
    }
    int exit_status = server_run(&proxy);
    pier_limiter_free(uploads);
    pier_limiter_free(downloads);
    return exit_status;
}
