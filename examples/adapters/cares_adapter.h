/* Runs a c-ares channel on a pier loop. It works with c-ares 1.18 and later. With -std=c11, ares.h
 * needs a feature macro such as _DEFAULT_SOURCE. */
#ifndef CARES_ADAPTER_H
#define CARES_ADAPTER_H

#include <ares.h>
#include <pier.h>

typedef struct cares_adapter {
    /* Set by the program. */
    pier_loop *loop;
    /* Runs once, after the channel has been destroyed and its pending queries have completed with
     * ARES_EDESTRUCTION. It may free the adapter. `status` is PIER_OK after cares_adapter_close(),
     * PIER_CLOSED if the loop is being freed, or another failure of pier. */
    void (*on_end)(struct cares_adapter *self, pier_status status);

    /* Private. */
    ares_channel channel;
    struct cares_socket *sockets;
    pier_op timer;
    bool is_ending;
    pier_status end_status;
} cares_adapter;

/* Creates the channel as ares_init_options() does, and returns its status. After ARES_SUCCESS, the
 * adapter must stay at its address until `on_end` runs. Only pending queries keep the loop
 * running. */
int cares_adapter_open(cares_adapter *self, struct ares_options options, int mask);

/* Returns the channel for one call of c-ares, as in `ares_query(cares_adapter_use(dns), ...)`. Do
 * not keep the channel: c-ares does not announce a new timeout, so this function arranges to look
 * for one. */
ares_channel cares_adapter_use(cares_adapter *self);

/* Destroys the channel in a later turn. Unlike ares_destroy(), it is safe in a query's callback. */
void cares_adapter_close(cares_adapter *self);

#endif
