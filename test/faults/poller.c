/* Scenarios of pollers. */
#include "steps.h"

/* The first wait only polls the socket, and the second registers it. */
static void a_poller_waits_while_its_interest_changes(void)
{
    pier_udp *udp;
    pier_poller *poller;
    pier_addr addr;
    DO(pier_udp_open(loop, "127.0.0.1", 0, NULL, &udp));
    DO(pier_udp_local_addr(udp, &addr));
    DO(pier_poller_open(loop, pier_udp_native(udp), &poller));
    DO(pier_poller_set(poller, PIER_WRITABLE));
    for (int i = 0; i < 2; i++)
        assert_int_equal(DO(pier_poller_wait(poller, RECORD))->events, PIER_WRITABLE);
    DO(pier_poller_set(poller, PIER_READABLE));
    DO(pier_udp_send(udp, "x", 1, &addr, RECORD));
    assert_int_equal(DO(pier_poller_wait(poller, RECORD))->events, PIER_READABLE);
    CLOSE(pier_poller_close, poller);
}

const scenario poller_scenarios[] = {
    SCENARIO(a_poller_waits_while_its_interest_changes, NULL),
    {0},
};
