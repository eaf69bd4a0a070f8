/* One loop sends a batch of datagrams to itself, and sends the next batch when all have arrived. */
#include "workloads.h"

#include <string.h>

static char batch[BATCH][DATAGRAM];
static size_t received;

static void send_batch(void)
{
    for (size_t i = 0; i < BATCH; i++) {
        if (!may_start())
            return;
        memcpy(batch[i], &(size_t){received + i}, sizeof(size_t));
    }
    library.send_batch(batch);
}

void datagram_came(const void *data, size_t size)
{
    require(size == DATAGRAM && memcmp(data, batch[received % BATCH], size) == 0,
            "getting the same datagrams in order");
    finish_one();
    if (++received % BATCH == 0)
        send_batch();
}

void send_datagrams(void)
{
    for (size_t i = 0; i < sizeof batch; i++)
        batch[i / DATAGRAM][i % DATAGRAM] = (char)random_below(128);
    library.open_udp();
    while (next_command()) {
        begin_turn(setting("count") / BATCH * BATCH);
        send_batch();
        run_to_end();
        end_turn();
    }
}
