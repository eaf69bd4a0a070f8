/* The state of a server and of its workers.
 *
 * A server has one worker on each loop that it uses. A worker accepts connections, serves them, or
 * does both. Workers send each other no data directly. A worker changes the state under the
 * server's lock, and then notifies the other worker, which reads the state to find out what to do.
 * A notification needs no allocation, so it is never lost. */
#ifndef PIER_SERVER_SERVER_H
#define PIER_SERVER_SERVER_H

#include "server/group.h"

#include <pier/server.h>

/* A server only ever moves to a later phase. */
typedef enum pier__server_phase {
    PIER__SERVING,
    PIER__DRAINING,      /* has stopped accepting, and waits for its connections to close */
    PIER__FORCE_CLOSING, /* resets the remaining connections */
} pier__server_phase;

typedef enum pier__listen_state {
    PIER__NOT_LISTENING, /* the worker never accepts, or has stopped accepting */
    PIER__LISTEN_BOUND,  /* `socket` shares the server's listener, and `listener` does not exist yet
                          */
    PIER__LISTEN_OPEN,
    PIER__LISTEN_CLOSING,
} pier__listen_state;

typedef struct pier__worker {
    pier_server *server;
    pier_loop *loop;
    pier__request notify;

    /* The server's lock guards this group of fields. */
    bool notified, has_finished;
    size_t load;         /* connections that were assigned to the worker and have not ended */
    pier__list assigned; /* assigned connections that the worker has not picked up yet */
    struct pier__connection *held; /* a connection that it accepted over the limit, or NULL */
    /* In the server's `holders`, while `held` is set. */
    pier__link holder_link;

    /* Only the worker's own thread uses this group of fields. */
    bool is_stopping; /* the worker has seen that the server's phase is past PIER__SERVING */
    pier__listen_state listen_state;
    pier__endpoint socket;
    pier_listener *listener;
    struct pier__connection *accepting; /* allocated in advance for the pending accept */
    pier__list pending;                 /* connections that have no stream yet */
    /* Connections whose stream has been passed to the handler. */
    pier__list connections;
    pier__timer retry;
} pier__worker;

struct pier_server {
    pier__handle handle;
    pier__closing_link closing_link;
    pier__op *keep_alive_op; /* keeps the loop busy; NULL once the server is closing */
    pier_group *group;
    pier__group_member member;
    pier_addr addr; /* all zeros unless the listener is TCP */
    /* These two fields are copies from the server's listener, for the other workers' listeners. */
    pier__handle_kind listener_kind;
    bool is_adopted_tcp;
    pier_handler *handler;
    void *user;
    uint64_t limit;
    /* The group's workers accept. The first worker only keeps the server's listener open. */
    bool shares_listener;
    size_t worker_count;

    /* Guards the fields below, and some fields of each worker. */
    pier__mutex lock;
    pier__server_phase phase;
    pier_server_stats stats;
    pier__list holders; /* workers that have a `held` connection, in order of arrival */
    size_t last_chosen;
    /* The number of events that the first worker must wait for before it finishes the close: the
     * end of each other worker, and the call of the handle type's `close`. */
    size_t close_waits;

    pier__worker workers[]; /* the first is on the handle's loop, the others on the group's loops */
};
PIER__CHECK_CLOSING_LINK(pier_server, closing_link);

void pier__worker_init(pier__worker *worker, pier_server *server, pier_loop *loop);

/* Makes the worker examine the server's state, later and on the worker's own thread. The caller
 * must hold the server's lock. Notifications that the worker has not handled yet are coalesced. */
void pier__worker_notify(pier__worker *worker);

/* Closes the worker's listening socket, if it has one. Call this function on the worker's
 * thread. */
void pier__worker_stop_listening(pier__worker *worker);

#endif
