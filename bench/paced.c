/* pier-paced PORT TARGET_PORT RATE
 *
 * Relays one loopback connection, with a rate limit on the client's stream alone. pier-proxy cannot
 * measure this, because it has only shared rate limits. */
#include "measure.h"

#include <pier.h>
#include <stdlib.h>

static const char host[] = "127.0.0.1";
static uint16_t target;
static uint64_t rate;

static uint64_t number(const char *text, uint64_t most)
{
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    require(!*end && value > 0 && value <= most, "reading a number");
    return value;
}

static void on_relayed(void *user, const pier_result *result)
{
    (void)user;
    pier_loop_stop(result->loop);
}

static void on_connected(void *client, const pier_result *result)
{
    require(result->status == PIER_OK && pier_stream_set_rate(client, PIER_BOTH, rate) == PIER_OK &&
                pier_relay(client, result->stream, NULL, on_relayed, NULL) > 0,
            "relaying");
}

static void on_accepted(void *user, const pier_result *result)
{
    (void)user;
    require(result->status == PIER_OK &&
                pier_connect(result->loop, host, target, NULL, on_connected, result->stream) > 0,
            "accepting");
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: pier-paced PORT TARGET_PORT RATE");
    uint16_t port = (uint16_t)number(argv[1], UINT16_MAX);
    target = (uint16_t)number(argv[2], UINT16_MAX);
    rate = number(argv[3], PIER_MAX_RATE);

    pier_loop *loop = NULL;
    pier_listener *listener = NULL;
    require(pier_loop_new(NULL, &loop) == PIER_OK &&
                pier_listen(loop, host, port, NULL, &listener) == PIER_OK &&
                pier_accept(listener, on_accepted, NULL) > 0,
            "listening");
    pier_loop_run(loop);
    pier_loop_free(loop);
    return EXIT_SUCCESS;
}
