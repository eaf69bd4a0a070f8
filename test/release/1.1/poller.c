/* The pollers of release 1.1. */
#include "tour.h"

_Static_assert(PIER_HANG_UP == 8 && PIER_PRIORITY == 16, "the events of a poller");
FIELD(pier_result, poller, 224);

void tour_poller(pier_loop *loop)
{
    pier_udp *udp;
    pier_poller *poller;
    CHECK(pier_udp_open(loop, "127.0.0.1", 0, NULL, &udp) == PIER_OK);
    CHECK(pier_poller_open(loop, pier_udp_native(udp), &poller) == PIER_OK);
    CHECK(pier_poller_set(poller, PIER_WRITABLE | PIER_HANG_UP | PIER_PRIORITY) == PIER_OK);
    CHECK(wait_for(loop, pier_poller_wait(poller, KEEP)) == PIER_OK);
    CHECK(last.poller == poller && last.events == PIER_WRITABLE);
    CHECK(wait_for(loop, pier_poller_close(poller, KEEP)) == PIER_OK);
    CHECK(wait_for(loop, pier_udp_close(udp, KEEP)) == PIER_OK);
}
