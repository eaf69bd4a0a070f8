/* The state of a server. It has a station on each loop that it uses, which accepts connections,
 * serves them, or both. Stations tell each other nothing directly: they change what is under the
 * lock and nudge, and a station that is nudged looks at what there is to do. A nudge needs no
 * memory, so none is ever lost. */
#ifndef PIER_SERVER_SERVER_H
#define PIER_SERVER_SERVER_H

#include "server/group.h"

#include <pier/server.h>

typedef enum pier__server_phase {
    PIER__SERVING,
    PIER__DRAINING, /* no longer accepting */
    PIER__FORCE_CLOSING,
} pier__server_phase;

typedef enum pier__listen_state {
    PIER__NOT_LISTENING, /* it does not accept, or no longer */
    PIER__LISTEN_BOUND,  /* `socket` listens, and is no handle yet */
    PIER__LISTEN_OPEN,
    PIER__LISTEN_CLOSING,
} pier__listen_state;

typedef struct pier__worker {
    pier_server *server;
    pier_loop *loop;
    pier__request notify;

    /* Under the lock. */
    bool notified, has_finished;
    size_t load;                   /* connections that it was given and that have not ended */
    pier__list assigned;           /* those of them that it has yet to pick up */
    struct pier__connection *held; /* one that it accepted, and that is over the limit */
    pier__link holder_link;

    /* Its own. */
    bool is_stopping; /* it has seen that the server's phase is past PIER__SERVING */
    pier__listen_state listen_state;
    pier__endpoint socket;
    pier_listener *listener;
    struct pier__connection *accepting; /* for the accept that is pending */
    pier__list pending;                 /* connections that have no stream yet */
    pier__list connections;
    pier__timer retry;
} pier__worker;

struct pier_server {
    pier__handle handle;
    pier__op *keep_alive_op; /* keeps the loop busy; NULL once it is closing */
    pier_group *group;
    pier__group_member member;
    pier_addr addr;
    pier_handler *handler;
    void *user;
    uint64_t limit;
    bool has_single_acceptor; /* the first station accepts for the others */
    size_t worker_count;

    pier__mutex lock;
    pier__server_phase phase;
    pier_server_stats stats;
    pier__list holders; /* stations with a connection held, the first to be served first */
    size_t last_chosen;
    size_t close_waits; /* the other stations and the handle's release, which the first outlasts */

    pier__worker workers[]; /* the first is on the handle's loop */
};

void pier__worker_init(pier__worker *worker, pier_server *server, pier_loop *loop);

/* Under the lock. */
void pier__worker_notify(pier__worker *worker);

/* Stops accepting. On the station's thread. */
void pier__worker_stop_listening(pier__worker *worker);

#endif
